"""From a summary of the data to the page on disk."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.document.canvas import check_output
from symgbic.document.figures import assigned, counted, interval_name
from symgbic.document.html import fill
from symgbic.document.parts import Document, Section
from symgbic.engine.base import InputError
from symgbic.files import write_atomically
from symgbic.report import evidence as words
from symgbic.report.check import CheckReport
from symgbic.report.effects import EffectsReport
from symgbic.report.estimates import UNNAMED, Columns
from symgbic.report.page import posterior as sections
from symgbic.report.page.evidence import approximation_section, evidence_section
from symgbic.report.page.methods import formulas, methods, methods_with_terms
from symgbic.report.page.parts import picture, with_powers
from symgbic.report.plots.effects import effects as forest
from symgbic.report.terms import TermsReport
from symgbic.report.wording import Wording

_ON_GROUPS, _ON_TERMS = "Do the groups differ?", "Which terms matter?"
#: In inches: the forest plot's axis and legend, and one line of an effect's label.
_FRAME, _LINE = 1.1, 0.22


def write_report(
    module: ModuleType,
    groups: Any,
    path: str | os.PathLike[str],
    hyperprior: Any = "half-cauchy",
    null: Any = None,
    level: float = 0.9,
    *,
    about: Mapping[str, str] | None = None,
    versus: Any = None,
    margin: float | None = None,
    wording: Wording | None = None,
    columns: Columns = UNNAMED,
) -> Any:
    """Write one self-contained HTML page on `groups`, and return their evidence.

    `module` is the built family that summarised them. `about` holds facts to list under the
    title, such as where the data came from. `versus` and `margin` are those of `posterior`.
    """
    check_output(path := Path(path))
    if not hasattr(module, "evidence"):
        raise InputError("A report needs a family or a general model. Give symgbic.build(FAMILY).")
    spec = tomllib.loads(module.SPEC)
    if is_general := "prior" in spec:
        if hyperprior != "half-cauchy":
            raise InputError(f"{spec['name']} states its own hyperprior. Leave out `hyperprior`.")
        if versus is not None or margin is not None:
            raise InputError(f"{spec['name']} has no contrasts. Leave out versus and margin.")
        result = module.evidence(groups, null=null)
    else:
        result = module.evidence(groups, hyperprior, null)
    fields, stated = words.fields_of(result), _null_in_words(null)
    binary = words.is_binary(module.MODEL, is_general)
    wording = wording or Wording()
    if is_general:
        reason = "This needs a conjugate prior, and is left out."
        others = [sections.maxima_section(fields), *_left_out(reason)]
    else:
        try:
            posterior = module.posterior(
                groups, hyperprior, null, level, versus=versus, margin=margin
            )
            others = _posterior_sections(posterior, fields, spec, binary, wording, columns)
            wording = replace(wording, typical=posterior.typical, level=level)
        except module.ConvergenceError as error:
            reason = f"This is left out, because the posterior did not converge. {error}"
            others = _left_out(reason, sections.ESTIMATES)
    can_check = not is_general and result.exact is not None and not result.shared
    check = CheckReport(module.check(groups, hyperprior, null).as_dict()) if can_check else None
    findings = words.findings(fields, binary, wording)
    if fields["log_bf_pooled"] is None:
        findings = [[f"There is no verdict, {words.because(fields, 'log_bf_pooled')}"]]
    shown = [evidence_section(fields, stated), *others, approximation_section(result, check)]
    how = methods(fields, spec, module.MODEL, stated, level)
    write_atomically(path, _page(_ON_GROUPS, fields, spec, findings, shown, how, about or {}))
    return result


def write_terms_report(
    module: ModuleType,
    evidence: TermsReport,
    effects: EffectsReport,
    path: Path,
    about: Mapping[str, str],
) -> None:
    fields, posterior, spec = evidence.fields, effects.result, tomllib.loads(module.SPEC)
    lines = len(posterior.effects) * max(len(each["levels"]) for each in posterior.effects)
    caption = f"Each {posterior.kind}, with its {interval_name(posterior.level)}."
    shown = [
        Section(title="Evidence", tables=evidence.tables(), notes=evidence.notes()),
        Section(
            title="Effects",
            pictures=[picture(forest, posterior, caption, _FRAME + _LINE * lines)],
            tables=[effects.effect_table(), *effects.other_tables()],
            notes=effects.notes(),
        ),
    ]
    title = _ON_GROUPS if effects.of_groups else _ON_TERMS
    how = [*effects.lead(), *methods_with_terms(fields, module.MODEL, posterior.level)]
    write_atomically(path, _page(title, fields, spec, evidence.findings(), shown, how, about))


def _page(
    title: str,
    fields: words.Fields,
    spec: words.Fields,
    findings: Sequence[Sequence[str]],
    shown: Sequence[Section],
    how: Sequence[str],
    about: Mapping[str, str],
) -> str:
    # A claim holds the user's names, which might look like numbers.
    findings = [[claim, *map(with_powers, grounds)] for claim, *grounds in findings]
    return fill(
        "evidence",
        Document(title, f"{fields['family']}: {words.sample_size(fields)}", shown, findings),
        family=fields["family"],
        groups=counted(fields["groups"], "group"),
        description=spec.get("description", ""),
        about=about,
        methods=how,
        formulas=formulas(spec),
    )


def _posterior_sections(
    posterior: Any,
    fields: words.Fields,
    spec: words.Fields,
    binary: bool,
    wording: Wording,
    columns: Columns,
) -> list[Section]:
    found = [sections.estimates_section(posterior, fields, spec, columns)]
    if posterior.versus is not None:
        found.append(sections.contrasts_section(posterior, columns))
    if words.obstacle_to_verdict(fields, binary):
        return [*found, *_left_out("These data cannot show a difference, so this is left out.")]
    spread = sections.heterogeneity_section(posterior, columns)
    return [*found, spread, sections.sensitivity_section(posterior, fields, wording)]


def _left_out(reason: str, *also: str) -> list[Section]:
    titles = (*also, sections.HETEROGENEITY, sections.SENSITIVITY)
    return [Section(title=title, lead=[reason]) for title in titles]


def _null_in_words(null: Any) -> str | None:
    if null is None:
        return None
    if isinstance(null, Mapping):
        return assigned(null)
    listed = ", ".join(f"{value:g}" for value in np.ravel(null).astype(float))
    return f"θ = ({listed})" if np.size(null) > 1 else f"θ = {listed}"
