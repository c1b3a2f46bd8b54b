"""What a study says: its evidence, its posterior, and whether GBIC can be trusted on it."""

from pathlib import Path
from typing import Any

from symgbic.document.canvas import check_output
from symgbic.document.figures import assigned
from symgbic.document.spreadsheet import as_csv
from symgbic.engine.base import InputError
from symgbic.files import refuse_overwriting, write_atomically
from symgbic.report.check import CheckReport
from symgbic.report.evidence import EvidenceReport, is_binary
from symgbic.report.posterior import PosteriorReport
from symgbic.study.grouped import Study
lazy from symgbic.report.page.writing import write_report


def evidence(study: Study, page: Path | None = None) -> EvidenceReport:
    """With `page`, the HTML report is written there too."""
    if page is not None:
        refuse_overwriting(page, study.data)
        check_output(page)
        # Otherwise a slip, such as --report before two data files, would overwrite one of them.
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write a report to {page}. End its name in .html.")
    general = study.source.is_general
    if general and study.hyperprior != "half-cauchy":
        raise InputError(f"{study.family} states its own hyperprior. Leave out --hyperprior.")
    if page is None:
        # The report on a density lists each group's estimate.
        result = study.evidence(counted=study.module.MODEL.parameters is None)
    else:
        result = _reported(study, page)
    binary = is_binary(study.module.MODEL, general)
    return EvidenceReport(result.as_dict(), binary, _null_in_words(study))


def posterior(study: Study, level: float, table: Path | None, details: bool) -> PosteriorReport:
    """With `table`, each group's estimate is written there too, as CSV."""
    study.source.require_exponential("posterior")
    refuse_overwriting(table, study.data)
    result = study.module.posterior(study.summary(), study.hyperprior, study.theta_0, level)
    if table is not None:
        write_atomically(table, as_csv({name: x.tolist() for name, x in result.groups.items()}))
    return PosteriorReport(result, details)


def check(study: Study) -> CheckReport:
    study.source.require_exponential("check")
    groups = study.summary(counted=True)
    return CheckReport(study.module.check(groups, study.hyperprior, study.theta_0).as_dict())


def _reported(study: Study, page: Path) -> Any:
    """The evidence, once its report is written."""
    groups = study.summary()
    others = f" and {len(study.data) - 1:,} more" if study.data[1:] else ""
    about = {
        "Data": study.data[0].name + others,
        "Observations": ", ".join(study.columns),
        "Groups": study.group or "one for each row",
    }
    for name, value in study.known.items():
        about[name] = f"column {value}" if isinstance(value, str) else f"{value:.15g}"
    about |= {name: x for name, x in [("Weights", study.weights), ("Success", study.success)] if x}
    if notes := study.reading.log.notes:
        about["Reading"] = " ".join(notes)
    return write_report(study.module, groups, page, study.hyperprior, study.theta_0, about=about)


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
    if own is not None:
        name = own.names[0]
        words += f" (θ is the natural parameter; to give {name}, write {name}=VALUE)"
    return words
