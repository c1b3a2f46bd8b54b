"""From a summary of the data to the page on disk."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.document.canvas import check_output
from symgbic.document.html import fill
from symgbic.document.parts import Document, Section
from symgbic.engine.base import InputError
from symgbic.files import write_atomically
from symgbic.report import evidence as words
from symgbic.report import general
from symgbic.report.page import posterior as sections
from symgbic.report.page.evidence import approximation_part, evidence_part
from symgbic.report.page.methods import formulas, methods
from symgbic.report.page.parts import Part, with_powers


def write_report(
    module: ModuleType,
    groups: Any,
    path: str | os.PathLike[str],
    hyperprior: Any = "shrinkage",
    null: Any = None,
    level: float = 0.9,
    *,
    about: Mapping[str, str] | None = None,
) -> Any:
    """Write one self-contained HTML page on `groups`, and return their evidence.

    `module` is the built family that summarised them. `about` holds facts to list under the
    title, such as where the data came from.
    """
    check_output(path := Path(path))
    if not hasattr(module, "evidence"):
        raise InputError("A report needs a family or a general model. Give symgbic.build(FAMILY).")
    spec = tomllib.loads(module.SPEC)
    if is_general := "prior" in spec:
        if hyperprior != "shrinkage":
            raise InputError(f"{spec['name']} states its own hyperprior. Leave out `hyperprior`.")
        result = module.evidence(groups, null=null)
    else:
        result = module.evidence(groups, hyperprior, null)
    fields, stated = result.as_dict(), _null_in_words(null)
    binary = (general if is_general else words).is_binary(module.MODEL)
    if is_general:
        reason = "This needs a conjugate prior, and is left out."
        others = [sections.maxima_part(fields), *_left_out(reason)]
    else:
        try:
            posterior = module.posterior(groups, hyperprior, null, level)
            others = _posterior_parts(posterior, fields, spec, binary)
        except module.ConvergenceError as error:
            reason = f"This is left out, because the posterior did not converge. {error}"
            others = [Part(sections.ESTIMATES, [reason]), *_left_out(reason)]
    can_check = not is_general and result.exact is not None and not result.shared
    checked = module.check(groups, hyperprior, null) if can_check else None
    if fields["log_bf_pooled"] is None:
        verdict = [f"There is no verdict{fields['notes']['log_bf_pooled'].removeprefix('None')}"]
    else:
        verdict = words.conclusions(fields, binary)
    lines = [with_powers(line.removeprefix("Verdict:").strip()) for line in verdict]
    counts = [words.counted(fields[f"{noun}s"], noun) for noun in ("group", "observation")]
    parts = [evidence_part(fields, stated), *others, approximation_part(result, checked)]
    document = Document(
        "Do the groups differ?",
        f"{fields['family']}: {', '.join(counts)}",
        [Section(**vars(part)) for part in parts],
        [lines[i : i + 2] for i in range(0, len(lines), 2)],
    )
    page = fill(
        "evidence",
        document,
        family=fields["family"],
        groups=counts[0],
        description=spec.get("description", ""),
        about=about or {},
        methods=methods(fields, spec, stated, level),
        formulas=formulas(spec),
    )
    write_atomically(path, page)
    return result


def _posterior_parts(
    posterior: Any, fields: words.Fields, spec: words.Fields, binary: bool
) -> list[Part]:
    estimates = sections.estimates_part(posterior, fields, spec)
    if words.obstacle_to_verdict(fields, binary):
        return [estimates, *_left_out("These data cannot show a difference, so this is left out.")]
    spread = sections.heterogeneity_part(posterior)
    return [estimates, spread, sections.sensitivity_part(posterior, fields)]


def _left_out(reason: str) -> list[Part]:
    return [Part(title, [reason]) for title in (sections.HETEROGENEITY, sections.SENSITIVITY)]


def _null_in_words(null: Any) -> str | None:
    if null is None:
        return None
    if isinstance(null, Mapping):
        return ", ".join(f"{name} = {float(value):g}" for name, value in null.items())
    listed = ", ".join(f"{value:g}" for value in np.ravel(null).astype(float))
    return f"θ = ({listed})" if np.size(null) > 1 else f"θ = {listed}"
