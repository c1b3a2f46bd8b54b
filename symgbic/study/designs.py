"""Models with terms: the user's own, and the one that stands in when rows vary too much."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symgbic.engine.base import Array
from symgbic.report.wording import Dispersion
from symgbic.study.grouped import Design, Study
lazy from symgbic.tables.terms import TooManyRows

#: With more groups than this, their own spread takes up the rows', and a factor would be costly.
MOST_LEVELS = 50
#: Distinct rows times groups, beyond which a model that was not asked for would take minutes.
_MOST_WORK = 400_000
#: How many times as costly a row is without a closed form.
_NUMERIC_COST = 100
#: The hyperprior under which there are terms.
_DEFAULT = ("half", "default")


@dataclass(frozen=True)
class Fit:
    design: Design
    #: The result of the module's `evidence`.
    evidence: Any
    dispersion: Dispersion | None

    @property
    def rows_differ(self) -> bool:
        return self.dispersion is not None and self.dispersion.rows_differ


def _fitted(study: Study, design: Design, found: Dispersion | None) -> Fit:
    result = study.module.evidence(design.groups, study.hyperprior, terms=design.terms)
    return Fit(design, result, found)


def _too_variable(found: Dispersion) -> bool:
    return not found.fits and found.ratio > 1


def with_terms(study: Study) -> Fit:
    if "terms" not in study.kept:
        design = study.design
        fit = _fitted(study, design, found := study.scatter.dispersion())
        # With τ free, the groups' spread takes up the rows'. At τ = 0 nothing would.
        if found and _too_variable(found) and fit.evidence.saturated:
            fit = _fitted(study, study.design_by_row(), replace(found, rows_differ=True))
        study.kept["terms"] = fit
    kept: Fit = study.kept["terms"]
    return kept


def rows_as_groups(study: Study) -> Fit | None:
    """With the groups as a factor, if the rows that were read vary too much for the family."""
    if "rows" not in study.kept:
        study.kept["rows"] = None if study.source.is_general else _rows_as_groups(study)
    kept: Fit | None = study.kept["rows"]
    return kept


def _rows_as_groups(study: Study) -> Fit | None:
    if not ((found := study.scatter.dispersion()) and _too_variable(found)):
        return None
    module, count = study.module, study.scatter.groups
    if not 2 <= count <= MOST_LEVELS:
        return None
    most = _MOST_WORK // count // (1 if module.MODEL.closed_marginal else _NUMERIC_COST)
    # Without this model, the output says that the family does not fit.
    with suppress(TooManyRows, module.InputError, module.ConvergenceError):
        if isinstance(study.hyperprior, str) and study.hyperprior.lower().startswith(_DEFAULT):
            fit = _fitted(study, study.design_by_row(most), replace(found, rows_differ=True))
            return fit if fit.evidence.terms else None
    return None


def by_level(fit: Fit, effects: Any) -> dict[str, Array]:
    """The table of the user's groups, where the model's own groups are rows."""
    (name,), rows = fit.design.terms, fit.design.groups
    labels, codes = np.unique(fit.design.terms[name], return_inverse=True)
    counts = np.bincount(codes, rows.n * (1 if rows.copies is None else rows.copies))
    predicted = {each["at"][name]: each for each in effects.predicted}
    held = np.isin(labels, [*predicted])
    return {"group": labels[held], "observations": counts[held]} | {
        f"{end}_y": np.array([predicted[label][end] for label in labels[held].tolist()])
        for end in ("median", "lower", "upper")
    }
