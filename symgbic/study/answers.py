"""What a study says: its evidence, its posterior, and whether GBIC can be trusted on it."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from symgbic.document.canvas import check_output
from symgbic.document.figures import assigned
from symgbic.document.spreadsheet import as_csv
from symgbic.engine.base import InputError
from symgbic.files import refuse_overwriting, write_atomically
from symgbic.report.check import CheckReport
from symgbic.report.comparisons import with_contrasts
from symgbic.report.estimates import Columns
from symgbic.report.evidence import EvidenceReport, VerdictReport, fields_of, findings, is_binary
from symgbic.report.posterior import PosteriorReport
from symgbic.report.wording import Wording, groups_of, quantity_of
from symgbic.study.designs import TermsFit, by_level
from symgbic.study.dispersion import with_effect
from symgbic.study.grouped import Study
from symgbic.study.settings import fix_constants
lazy from symgbic.planning.guarantees import guaranteed_interval
lazy from symgbic.report.effects import EffectsReport
lazy from symgbic.report.page.writing import write_report, write_terms_report
lazy from symgbic.report.terms import TermsReport

#: With more distinct groups than this, the size of their differences is left to `posterior`.
_MOST_FOR_SIZE = 2000
_PAGE_LEVEL = 0.9


def evidence(
    study: Study,
    page: Path | None = None,
    details: bool = False,
    keep_rows: bool = False,
    versus: Any = None,
    margin: float | None = None,
) -> VerdictReport:
    """With `page`, the HTML report is written there too. Unless it must `keep_rows` for a later
    question, the summary may count equal rows as one.
    """
    if page is not None:
        refuse_overwriting(page, study.data)
        check_output(page)
        # Otherwise a slip, such as --report before two data files, would overwrite one of them.
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write a report to {page}. End its name in .html.")
    elif versus is not None or margin is not None:
        raise InputError("--versus and --margin are for the page. Add --report, or run posterior.")
    general = study.source.is_general
    if general and study.hyperprior != "half-cauchy":
        raise InputError(
            f"{study.family} states its own hyperprior. Leave out --hyperprior and --scale."
        )
    if study.terms is not None and (fit := study.terms_fit):
        return _evidence_for_terms(study, fit, page, versus, margin)
    module = study.module
    # The report on a density lists each group's estimate.
    counted = not keep_rows and page is None and module.MODEL.parameters is None
    result = study.evidence(counted=counted, scatter=not general)
    found = None if general else study.scatter.dispersion()
    wording = Wording(
        quantity_of(module.MODEL, study.columns, study.success, general),
        groups_of(study.factors),
        with_effect(found, module, result, study.hyperprior, study.theta_0),
    )
    if (fit := study.terms_fit) and wording.dispersion:
        found = replace(wording.dispersion, rows_differ=True)
        wording = replace(wording, dispersion=found, terms=fit.evidence.terms)
    binary = is_binary(module.MODEL, general)
    if page is not None and fit:
        shown = TermsReport(fit.evidence, wording, findings(fields_of(result), binary, wording))
        effects = _effects(study, fit, _PAGE_LEVEL, versus, margin)
        write_terms_report(module, shown, effects, page, _about(study))
    elif page is not None:
        write_report(
            module,
            study.summary(),
            page,
            study.hyperprior,
            study.theta_0,
            about=_about(study),
            versus=versus,
            margin=margin,
            wording=wording,
            columns=_columns(study),
        )
    return EvidenceReport(
        result,
        wording,
        binary,
        _null_in_words(study),
        cache(lambda: None if fit else _typical(study, result, wording.level)),
        [] if general else _scale_of_y(study, result),
        details,
    )


def _evidence_for_terms(
    study: Study, fit: TermsFit, page: Path | None, versus: Any, margin: float | None
) -> TermsReport:
    quantity = quantity_of(study.module.MODEL, study.columns, study.success, False)
    groups = groups_of(() if fit.rows_differ else study.factors)
    wording = Wording(quantity, groups, fit.dispersion, terms=fit.evidence.terms)
    shown = TermsReport(fit.evidence, wording)
    if page is not None:
        effects = _effects(study, fit, _PAGE_LEVEL, versus, margin)
        write_terms_report(study.module, shown, effects, page, _about(study))
    return shown


def _effects(
    study: Study, fit: TermsFit, level: float, versus: Any, margin: float | None
) -> EffectsReport:
    result = study.module.posterior(
        fit.groups, study.hyperprior, level=level, terms=fit.terms, versus=versus, margin=margin
    )
    if study.terms is None:
        result.groups = by_level(fit, result)
    shared = {name: each["median"] for name, each in result.shared.items()}
    scale = study.module.Response(fit.evidence.prior.groups, shared)
    return EffectsReport(result, scale, _columns(study), fit.dispersion, study.terms is None)


def _typical(study: Study, result: Any, level: float) -> dict[str, Any] | None:
    """None where it does not exist, or would cost far more than the evidence did."""
    module, groups = study.module, result.groups
    if study.source.is_general or module.MODEL.k > 1 or module.MODEL.closed_marginal is None:
        return None
    if groups.p < 2 or (
        len(groups) > _MOST_FOR_SIZE and (groups.unknowns or not module.MODEL.terms)
    ):
        return None
    # The verdict stands without it, and `posterior` says what goes wrong.
    with suppress(module.ConvergenceError, module.InputError):
        posterior = module.posterior(groups, study.hyperprior, study.theta_0, level)
        found: dict[str, Any] | None = posterior.typical
        return found
    return None


def _scale_of_y(study: Study, result: Any) -> list[str]:
    """The default hyperprior's scale, where its unit is a typical standard error."""
    module, model = study.module, study.module.MODEL
    if not (model.gaussian and model.linear and model.k == 1) or result.groups.unknowns:
        return []
    if not isinstance(result.prior, module.HalfCauchy):
        return []
    groups, spread = result.data, result.prior.spread
    step = spread / np.sqrt(model.variance(result.prior.mode).item() * groups.median_unit)
    theta = np.array([[0, step]])
    size = abs(np.diff(module.Response(groups, {})(theta, model.mean(theta))).item())
    return [
        f"Its scale, {spread:g} of a typical row's standard deviation, is {size:.3g} in the units "
        f"of {study.columns[0]}."
    ]


def posterior(
    study: Study,
    level: float,
    table: Path | None,
    details: bool,
    versus: Any = None,
    margin: float | None = None,
) -> PosteriorReport | EffectsReport:
    """With `table`, each group's estimate and contrast is written there too, as CSV."""
    study.source.require_exponential("posterior")
    refuse_overwriting(table, study.data)
    if study.terms is None:
        study.summary(scatter=bool(study.factors))
    if fit := study.terms_fit:
        shown = _effects(study, fit, level, versus, margin)
        if table is not None:
            write_atomically(table, as_csv(shown.by_group()))
        return shown
    result = study.module.posterior(
        study.summary(), study.hyperprior, study.theta_0, level, versus=versus, margin=margin
    )
    if table is not None:
        write_atomically(table, as_csv(with_contrasts(result)))
    found, misfit = study.scatter.dispersion(), []
    if found and not found.fits:
        fault = "narrow" if found.ratio > 1 else "wide"
        misfit = [f"{found.seen(result.family)}, so the groups' intervals are too {fault}."]
    return PosteriorReport(result, details, _columns(study), misfit)


def _columns(study: Study) -> Columns:
    y = [f"{name} = {study.success}" if study.success else name for name in study.columns]
    return Columns(y, ", ".join(study.factors) or "row")


def check(study: Study, details: bool = False) -> CheckReport:
    study.source.require_exponential("check")
    groups = study.summary(counted=True)
    result = study.module.check(groups, study.hyperprior, study.theta_0)
    reason: str | None = "GBIC is undefined"
    ends = None
    if result.gbic is not None:
        hyper = study.evidence(counted=True).approximations.hyper
        ends, reason = guaranteed_interval(fix_constants(study.source, study.known), groups, hyper)
    guarantee = {"guaranteed_interval": ends, "no_guarantee": reason}
    return CheckReport(result.as_dict() | guarantee, details)


def _about(study: Study) -> dict[str, str]:
    others = f" and {len(study.data) - 1:,} more" if study.data[1:] else ""
    about = {
        "Data": study.data[0].name + others,
        "Observations": ", ".join(study.columns),
        "Groups": study.group or "one for each row",
    }
    for name, value in study.known.items():
        about[name] = f"column {value}" if isinstance(value, str) else f"{value:.15g}"
    about |= {name: x for name, x in [("Weights", study.weights), ("Success", study.success)] if x}
    if study.terms is not None:
        about["Terms"] = study.terms
    if notes := study.reading.log.notes:
        about["Reading"] = " ".join(notes)
    return about


def _null_in_words(study: Study) -> str | None:
    """With its mean, which shows up a θ₀ that was given on the wrong scale."""
    null, own = study.theta_0, study.module.MODEL.parameters
    if null is None:
        return None
    if isinstance(null, dict):
        return assigned(null)
    if study.source.is_general:
        return assigned(dict(zip(own.names, null, strict=True)))
    words = f"θ = {study.null}"
    if len(null) == 1:
        words += f", where the mean −A′(θ) is {-float(study.module.dA(null[0])):z.6g}"
    if own is None and len(null) == 1:
        words += " (θ is the natural parameter; to give y's mean, write mean=VALUE)"
    if own is not None:
        name = own.names[0]
        words += f" (θ is the natural parameter; to give {name}, write {name}=VALUE)"
    return words
