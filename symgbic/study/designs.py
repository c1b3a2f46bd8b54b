"""Models with terms: the user's own, and the one that stands in when rows vary too much."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.report.wording import Dispersion
lazy from symgbic.study.grouped import Study
lazy from symgbic.tables.terms import GroupValues, RowValues, TooManyRows

#: With more groups than this, their own spread takes up the rows', and a factor would be costly.
MOST_LEVELS = 50
#: Distinct rows times groups, beyond which a model that was not asked for would take minutes.
_MOST_WORK = 400_000
#: How many times as costly a row is without a closed form.
_NUMERIC_COST = 100
#: The hyperprior under which there are terms.
_DEFAULT = ("half", "default")


@dataclass(frozen=True)
class TermsFit:
    #: A summary and its terms, as a module's `evidence` takes them.
    groups: Any
    terms: dict[str, Any]
    #: The result of the module's `evidence`.
    evidence: Any
    dispersion: Dispersion | None

    @property
    def rows_differ(self) -> bool:
        return self.dispersion is not None and self.dispersion.rows_differ


def fit_terms(study: Study) -> TermsFit | None:
    """With the user's terms. Without any, the groups are a factor if the rows that were read vary
    too much for the family, and otherwise there is no fit.
    """
    if study.terms is not None:
        return _with_terms(study)
    return None if study.source.is_general else _rows_as_groups(study)


def _with_terms(study: Study) -> TermsFit:
    terms, columns = study.parsed_terms
    if (model := study.module.MODEL).k > 1 or model.categorical:
        raise InputError(
            f"Terms shift one parameter, which {model.name} does not have. Choose a family in "
            "which any others are shared by all groups, such as normal or binomial."
        )
    if not study.factors:
        return _by_row(study, None)
    values = GroupValues([column.name for column in columns])
    groups = study.read(together=False, counted=False, scatter=True, collector=values)
    found = study.scatter.dispersion()
    fit = _fitted(study, groups, terms, values.columns(groups.labels), found)
    # With τ free, the groups' spread takes up the rows'. At τ = 0 nothing would.
    if found and _too_variable(found) and fit.evidence.saturated:
        return _by_row(study, replace(found, rows_differ=True))
    return fit


def _rows_as_groups(study: Study) -> TermsFit | None:
    if not ((found := study.scatter.dispersion()) and _too_variable(found)):
        return None
    module, count = study.module, study.scatter.groups
    if not 2 <= count <= MOST_LEVELS:
        return None
    most = _MOST_WORK // count // (1 if module.MODEL.closed_marginal else _NUMERIC_COST)
    # Without this model, the output says that the family does not fit.
    with suppress(TooManyRows, module.InputError, module.ConvergenceError):
        if isinstance(study.hyperprior, str) and study.hyperprior.lower().startswith(_DEFAULT):
            fit = _by_row(study, replace(found, rows_differ=True), most)
            return fit if fit.evidence.terms else None
    return None


def _too_variable(found: Dispersion) -> bool:
    return not found.fits and found.ratio > 1


def _by_row(study: Study, found: Dispersion | None, most: float = math.inf) -> TermsFit:
    """With each row as a group, of which `most` may be distinct."""
    terms, columns = study.parsed_terms
    names = [column.name for column in columns] or [",".join(study.factors)]
    values = RowValues(study.module, names, most)
    study.read(together=bool(terms), counted=False, scatter=False, collector=values)
    groups, by_name = values.result()
    return _fitted(study, groups, terms or [names], by_name, found)


def _fitted(
    study: Study,
    groups: Any,
    terms: Sequence[Sequence[str]],
    columns: Mapping[str, Array],
    found: Dispersion | None,
) -> TermsFit:
    named = {}
    for term in terms:
        # A colon parts the names in an interaction, so a name's own becomes a ratio sign.
        name = ":".join(part.replace(":", "\N{RATIO}") for part in term)
        named[name] = [columns[part] for part in term] if term[1:] else columns[term[0]]
    result = study.module.evidence(groups, study.hyperprior, terms=named)
    return TermsFit(groups, named, result, found)


def by_level(fit: TermsFit, effects: Any) -> dict[str, Array]:
    """The table of the user's groups, where the model's own groups are rows."""
    (name,), rows = fit.terms, fit.groups
    labels, codes = np.unique(fit.terms[name], return_inverse=True)
    counts = np.bincount(codes, rows.n * (1 if rows.copies is None else rows.copies))
    predicted = {each["at"][name]: each for each in effects.predicted}
    held = np.isin(labels, [*predicted])
    return {"group": labels[held], "observations": counts[held]} | {
        f"{end}_y": np.array([predicted[label][end] for label in labels[held].tolist()])
        for end in ("median", "lower", "upper")
    }
