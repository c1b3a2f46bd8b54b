"""Whether the ratio of two results' evidence is a Bayes factor."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.selection.fits.scoring import Footing
lazy from symgbic.engine.ebic.case_ebic import LikelihoodEBIC

#: Sums taken in another order differ by less than this share of their terms' size.
_ROUNDING = 1e-12
_MASS_AND_DENSITY = (
    "one gives a probability mass and the other a density, whose value depends on y's unit. "
    "Compare discrete families, or continuous ones."
)


def improper_priors(result: Any) -> tuple[str, ...]:
    """A general model's result lists none."""
    return getattr(result, "improper", ())


def require_comparable(results: Mapping[str, Any]) -> None:
    """Only some results know their rows, or those rows' labels, so every pair is checked.

    They come from generated modules, each with classes of its own, and are told by their fields.
    """
    for (first, one), (second, other) in itertools.combinations(results.items(), 2):
        obstacle = _evidence_obstacle if hasattr(one, "exact_error") else _ebic_obstacle
        if cause := obstacle(one, other):
            raise InputError(f"{first} and {second} cannot be compared: {cause}")


def _evidence_obstacle(first: Any, second: Any) -> str | None:
    one, other = first.groups, second.groups
    if difference := _difference(_fingerprint(one), _fingerprint(other)):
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


def _ebic_obstacle(one: Any, other: Any) -> str | None:
    if hasattr(one, "scales") and hasattr(other, "scales"):
        return _likelihood_obstacle(one, other)
    unshared = (
        f"their common parameters differ ({', '.join(one.common) or 'none'} against "
        f"{', '.join(other.common) or 'none'}), so the flat prior's arbitrary constant does not "
        "cancel. Give both the same common parameters, in the same units."
    )
    if hasattr(one, "footing") and hasattr(other, "footing"):
        return _fit_obstacle(
            one.footing, other.footing, len(one.common) == len(other.common), unshared
        )
    return None if sorted(one.common) == sorted(other.common) else unshared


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


def _fit_obstacle(a: Footing, b: Footing, as_many_common: bool, unshared: str) -> str | None:
    if len(a.rows) != len(b.rows):
        return (
            f"they were fitted to different rows ({len(a.rows):,} and {len(b.rows):,}). Drop the "
            "rows with missing values before fitting either."
        )
    labelled = a.labels is not None and b.labels is not None
    if not _same(a.rows, b.rows) or (labelled and not np.array_equal(a.labels, b.labels)):
        return (
            "they were fitted to different rows or responses. Give both the same rows, in the "
            "same order, with the response unchanged."
        )
    if a.discrete != b.discrete:
        return _MASS_AND_DENSITY
    # By value and in any order, since formulas and arrays name their columns differently.
    ours, theirs = a.common_columns.T, b.common_columns.T
    matched = len(ours) == len(theirs) and all(any(_same(x, y) for y in theirs) for x in ours)
    if not (as_many_common and matched):
        return unshared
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


def _fingerprint(groups: Any) -> Array:
    if not groups.model.categorical:
        return groups.fingerprint
    # The order in which the categories were listed is no part of the data.
    return groups.fingerprint[:, np.argsort([str(label) for label in groups.categories])]


def _censored(result: Any) -> int | None:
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
