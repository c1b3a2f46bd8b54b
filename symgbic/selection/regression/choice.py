"""Weigh each of the nested regressions."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.base import Array, InputError, Undefined
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.rows import numeric_column, require
from symgbic.selection.ranking import model_probabilities
from symgbic.selection.regression import words
from symgbic.selection.regression.exact import regression_evidence, spectrum_of
from symgbic.selection.regression.factors import GroupFactors, standardise
from symgbic.selection.regression.gbic import regression_gbic
from symgbic.tables.frames import named_columns, require_distinct

MAX_TERMS = 25


@dataclass(frozen=True)
class NestedModel:
    """The regression on the first l terms. Evidence is a natural log; larger is better."""

    terms: list[str]
    exact: float
    exact_error: float
    probability: float
    probability_error: float
    #: The posterior probability, within this model, that each term's coefficient varies.
    varies: list[float]
    #: The evidence when every coefficient varies, which is what GBIC approximates.
    exact_all_vary: float
    gbic: float | None
    gbic_probability: float | None
    #: Why `gbic` is None.
    note: str | None


@dataclass(frozen=True)
class Regressions(Displayed):
    groups: int
    observations: int
    sigma: float | None
    #: The number of terms l that the exact value chooses, and that GBIC does if it always exists.
    best: int
    best_gbic: int | None
    models: list[NestedModel]

    def document(self) -> Document:
        return words.document(self)


@np.errstate(all="ignore")
def regress(
    y: ArrayLike, x: object, group: ArrayLike, *, sigma: float | None = None, intercept: bool = True
) -> Regressions:
    """Choose among the regressions of y on the first l terms, fitted in every group.

    `x` is a column, an array with a column for each term, or columns by name, in nesting order.
    """
    y = _finite_column("y", y, None)
    columns = _terms(x, len(y))
    names = ["intercept"] * intercept + list(columns)
    check_terms(len(names))
    if len(y) <= len(names):
        raise InputError(f"{len(y)} rows are too few for {len(names)} terms. Give more rows.")
    if sigma is not None and not 0 < sigma < math.inf:
        raise InputError(f"sigma is {sigma}, but must be positive and finite. Or leave it out.")
    if group is None:
        raise InputError("There are no group labels. Give one a row.")
    grouping = group_rows(group, len(y))
    grouped = standardise(y, list(columns.values()), names, grouping, intercept, sigma)

    counts = range(1, len(names) + 1)
    spectra = [spectrum_of(grouped, varying) for varying in (0, *counts)]
    parts = [
        np.array([regression_evidence(grouped, each, terms) for each in spectra[: terms + 1]]).T
        for terms in counts
    ]
    exact, errors, varies = zip(*(_model_average(*part) for part in parts), strict=True)
    probabilities, probability_errors = model_probabilities(exact, np.array(errors))
    gbic, notes = zip(*(_gbic(grouped, terms) for terms in counts), strict=True)
    by_gbic = None if None in gbic else softmax(gbic)
    models = [
        NestedModel(
            terms=names[: j + 1],
            exact=exact[j],
            exact_error=errors[j],
            probability=float(probabilities[j]),
            probability_error=float(probability_errors[j]),
            varies=varies[j],
            exact_all_vary=float(parts[j][0, -1]),
            gbic=gbic[j],
            gbic_probability=None if by_gbic is None else float(by_gbic[j]),
            note=notes[j],
        )
        for j in range(len(names))
    ]
    best_gbic = None if by_gbic is None else counts[by_gbic.argmax()]
    best = counts[probabilities.argmax()]
    return Regressions(len(grouped.sizes), len(y), sigma, best, best_gbic, models)


def check_terms(count: int) -> None:
    if not 2 <= count <= MAX_TERMS:
        raise InputError(
            f"A choice of regressions takes 2 to {MAX_TERMS} terms, counting the intercept, but "
            f"this has {count}. Give {'more' if count < 2 else 'fewer'} columns."
        )


def _model_average(values: Array, errors: Array) -> tuple[float, float, list[float]]:
    """Over the number of leading coefficients that vary, with half the prior on all of them.

    If all had to vary, by one shared variance, widely differing intercepts would hide a slope that
    the groups have in common.
    """
    terms = len(values) - 1
    weighted = values + np.log([0.5 / terms] * terms + [0.5])
    shares = softmax(weighted)
    at_least = np.minimum(np.cumsum(shares[::-1])[::-1], 1)
    return float(np.logaddexp.reduce(weighted)), float(shares @ errors), at_least[1:].tolist()


def _gbic(grouped: GroupFactors, terms: int) -> tuple[float | None, str | None]:
    try:
        return regression_gbic(grouped, terms), None
    except Undefined as reason:
        return None, str(reason)


def _terms(x: object, length: int) -> dict[str, Array]:
    if (pairs := named_columns(x)) is None:
        table = numeric_column("x", x)
        if table.ndim not in (1, 2) or len(table) != length:
            raise InputError(
                f"There are {length} rows but x has shape {table.shape}. Give a row for each y "
                "and a column for each term."
            )
        pairs = [(f"x{j}", column) for j, column in enumerate(np.atleast_2d(table.T), 1)]
    require_distinct(name for name, _ in pairs)
    return {name: _finite_column(name, column, length) for name, column in pairs}


def _finite_column(name: str, values: ArrayLike, length: int | None) -> Array:
    column = numeric_column(name, values, length).astype(float, copy=False)
    if column.ndim != 1:
        raise InputError(f"{name} has shape {column.shape}. Give one value a row.")
    require(np.abs(column) < 1e300, name, column, "but must be finite and below 1e300 in size.")
    return column
