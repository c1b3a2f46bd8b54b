"""From a summary of the data to the page on disk."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.document.canvas import check_output
from symgbic.document.figures import assigned, counted
from symgbic.document.html import fill
from symgbic.document.parts import Document, Section
from symgbic.engine.base import InputError
from symgbic.files import write_atomically
from symgbic.report import evidence as words
from symgbic.report.check import CheckReport
from symgbic.report.estimates import UNNAMED, Columns
from symgbic.report.page import posterior as sections
from symgbic.report.page.evidence import approximation_section, evidence_section
from symgbic.report.page.methods import formulas, methods
from symgbic.report.page.parts import with_powers
from symgbic.report.wording import Wording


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
    document = Document(
        "Do the groups differ?",
        f"{fields['family']}: {words.sample_size(fields)}",
        [evidence_section(fields, stated), *others, approximation_section(result, check)],
        [[*map(with_powers, finding)] for finding in findings],
    )
    page = fill(
        "evidence",
        document,
        family=fields["family"],
        groups=counted(fields["groups"], "group"),
        description=spec.get("description", ""),
        about=about or {},
        methods=methods(fields, spec, module.MODEL, stated, level),
        formulas=formulas(spec),
    )
    write_atomically(path, page)
    return result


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
