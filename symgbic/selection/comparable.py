"""Whether the ratio of two results' evidence is a Bayes factor.

Each generated module has its own copies of the result classes, so they are told by their fields.
"""

import itertools
from collections.abc import Callable, Mapping
from typing import TypeIs

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.engine.ebic.criterion import EBIC
from symgbic.selection.fits.scoring import FitEBIC
lazy from symgbic.engine.data.groups import Groups
lazy from symgbic.engine.ebic.case_ebic import LikelihoodEBIC
lazy from symgbic.engine.evidence.result import Evidence

#: Sums taken in another order differ by less than this share of their terms' size.
_ROUNDING = 1e-12
_MASS_AND_DENSITY = (
    "one gives a probability mass and the other a density, whose value depends on y's unit. "
    "Compare discrete families, or continuous ones."
)


def is_evidence(result: object) -> TypeIs[Evidence]:
    return hasattr(result, "exact_error") and hasattr(result, "groups")


def improper_priors(result: Evidence) -> tuple[str, ...]:
    """A module from an earlier release lists none for a general model."""
    return getattr(result, "improper", ())


def is_ebic(result: object) -> TypeIs[EBIC]:
    return not is_evidence(result) and hasattr(result, "ebic_star")


def is_likelihood(result: object) -> TypeIs[LikelihoodEBIC]:
    return hasattr(result, "scales")


def require_comparable[T](results: Mapping[str, T], obstacle: Callable[[T, T], str | None]) -> None:
    """Only some results know their rows, or those rows' labels, so every pair is checked."""
    for (first, one), (second, other) in itertools.combinations(results.items(), 2):
        if cause := obstacle(one, other):
            raise InputError(f"{first} and {second} cannot be compared: {cause}")


def evidence_obstacle(first: Evidence, second: Evidence) -> str | None:
    one, other = first.groups, second.groups
    ours, theirs = _fingerprint(one), _fingerprint(other)
    if ours is None or theirs is None:
        return (
            "a summary made from totals cannot show that their rows are the same. Summarize the "
            "rows or, if they are the same and log_h was given, subtract the exact values."
        )
    if difference := _difference(ours, theirs):
        return f"their data differ in {difference}. Give both the same rows of y, unchanged."
    if one.model.discrete != other.model.discrete:
        return _MASS_AND_DENSITY
    unconstrained = {getattr(groups.model, "total", None) is None for groups in (one, other)}
    if not one.model.discrete and len(unconstrained) > 1:
        return (
            "one has a density on rows with a fixed total and the other on all rows. Compare "
            "families with the same kind of support."
        )
    counts = _censored(first), _censored(second)
    if None not in counts and counts[0] != counts[1]:
        return (
            f"they censor {counts[0]:,} and {counts[1]:,} rows, and a censored row has a "
            "probability where the others have a density. Censor the same rows in both."
        )
    # 1/σ on a normal and on a lognormal are different priors, each with a constant of its own.
    improper = [
        {(r.groups.model.name, words) for words in improper_priors(r)} for r in (first, second)
    ]
    if unshared := improper[0] ^ improper[1]:
        family, words = min(unshared)
        return (
            f"{family} has an improper prior ({words}), whose arbitrary constant does not cancel. "
            "Set that quantity, give it a proper prior, or choose a family in which it is a "
            "parameter."
        )
    return None


def ebic_obstacle(one: EBIC, other: EBIC) -> str | None:
    if is_likelihood(one) and is_likelihood(other):
        return _likelihood_obstacle(one, other)
    if isinstance(one, FitEBIC) and isinstance(other, FitEBIC):
        return _fit_obstacle(one, other)
    return None if sorted(one.common) == sorted(other.common) else _unshared(one, other)


def _unshared(one: EBIC, other: EBIC) -> str:
    return (
        f"their common parameters differ ({', '.join(one.common) or 'none'} against "
        f"{', '.join(other.common) or 'none'}), so the flat prior's arbitrary constant does not "
        "cancel. Give both the same common parameters, in the same units."
    )


def _likelihood_obstacle(one: LikelihoodEBIC, other: LikelihoodEBIC) -> str | None:
    ours, theirs = (", ".join(sorted(x.scales[name] for name in x.common)) for x in (one, other))
    if ours != theirs:
        return (
            f"they differ in their common parameters ({ours or 'none'} against "
            f"{theirs or 'none'}), so the flat prior does not cancel. Give both the same ones."
        )
    if one.discrete != other.discrete:
        return _MASS_AND_DENSITY
    if _difference(np.c_[one.fingerprint], np.c_[other.fingerprint]):
        return "they were fitted to different rows or responses. Give both the same y."
    return None


def _fit_obstacle(one: FitEBIC, other: FitEBIC) -> str | None:
    a, b = one.footing, other.footing
    if len(a.rows) != len(b.rows):
        return (
            f"they were fitted to different rows ({len(a.rows):,} and {len(b.rows):,}). Drop the "
            "rows with missing values before fitting either."
        )
    same_labels = a.labels is None or b.labels is None or np.array_equal(a.labels, b.labels)
    if not (_same(a.rows, b.rows) and same_labels):
        return (
            "they were fitted to different rows or responses. Give both the same rows, in the "
            "same order, with the response unchanged."
        )
    if a.discrete != b.discrete:
        return _MASS_AND_DENSITY
    # By value and in any order, since formulas and arrays name their columns differently.
    ours, theirs = a.common_columns.T, b.common_columns.T
    matched = len(ours) == len(theirs) and all(any(_same(x, y) for y in theirs) for x in ours)
    if not matched or len(one.common) != len(other.common):
        return _unshared(one, other)
    if a.common_columns.size and not _same(a.link_values, b.link_values):
        links = f"two kinds of {a.link}" if a.link == b.link else f"{a.link} and {b.link}"
        return (
            f"their common parameters have flat priors on different scales ({links}). Use one link."
        )
    if a.dispersion_of != b.dispersion_of:
        return (
            f"their dispersions have flat priors in different families ({a.dispersion_of} and "
            f"{b.dispersion_of}). Use one family."
        )
    return None


def _same(one: Array, other: Array) -> bool:
    return bool((abs(one - other) <= _ROUNDING * abs(one).max(0)).all())


def _difference(first: Array, second: Array) -> str | None:
    """Between two fingerprints, which have the number of rows, Σy and Σy² for each column."""
    if first.shape != second.shape:
        return f"the number of y's columns ({first.shape[1]} and {second.shape[1]})"
    if (rows := first[0, 0]) != second[0, 0]:
        return f"the number of rows ({rows:,.0f} and {second[0, 0]:,.0f})"
    sizes = np.array([np.sqrt(rows) * np.sqrt(first[2]), first[2]])
    with np.errstate(invalid="ignore"):
        differs = np.abs(first - second)[1:] > _ROUNDING * sizes
    return "the values of y" if differs.any() else None


def _fingerprint(groups: Groups) -> Array | None:
    if groups.fingerprint is None or groups.categories is None or not groups.model.categorical:
        return groups.fingerprint
    # The order in which the categories were listed is no part of the data.
    return groups.fingerprint[:, np.argsort([str(label) for label in groups.categories])]


def _censored(result: Evidence) -> int | None:
    """How many rows a 0/1 known quantity has switched off. A general density does not tell."""
    model = result.groups.model
    switches = (
        quantity.integer
        and quantity.admits is not None
        and quantity.admits(np.arange(3.0)).tolist() == [True, True, False]
        for quantity in model.known
    )
    if model.discrete or not any(switches):
        return 0
    if not hasattr(result, "conditionals"):
        return None
    groups = result.conditionals[0][2].groups
    censored = float(groups.fingerprint[0, 0] - groups.sum(groups.r))
    return int(censored) if censored > 0 and censored.is_integer() else 0
