"""Whether the ratio of two results' evidence is a Bayes factor."""

from typing import Any

import numpy as np

from symgbic.engine.base import InputError

#: Sums taken in another order differ by less than this share of their terms' size.
_ROUNDING = 1e-12


def improper_priors(result: Any) -> tuple[str, ...]:
    """A general model's result lists none."""
    return getattr(result, "improper", ())


def require_comparable(first_name: str, first: Any, second_name: str, second: Any) -> None:
    def refuse(cause: str) -> InputError:
        return InputError(f"{first_name} and {second_name} cannot be compared: {cause}")

    one, other = first.groups, second.groups
    if difference := _difference(one, other):
        raise refuse(f"their data differ in {difference}. Give both the same rows of y, unchanged.")
    if one.model.discrete != other.model.discrete:
        raise refuse(
            "one gives a probability mass and the other a density, whose value depends on y's "
            "unit. Compare discrete families, or continuous ones."
        )
    unconstrained = {getattr(groups.model, "total", None) is None for groups in (one, other)}
    if not one.model.discrete and len(unconstrained) > 1:
        raise refuse(
            "one has a density on rows with a fixed total and the other on all rows. Compare "
            "families with the same kind of support."
        )
    counts = _censored(first), _censored(second)
    if None not in counts and counts[0] != counts[1]:
        raise refuse(
            f"they censor {counts[0]:,} and {counts[1]:,} rows, and a censored row has a "
            "probability where the others have a density. Censor the same rows in both."
        )
    # 1/σ on a normal and on a lognormal are different priors, each with a constant of its own.
    improper = [
        {(r.groups.model.name, words) for words in improper_priors(r)} for r in (first, second)
    ]
    if unshared := sorted(improper[0] ^ improper[1]):
        family, words = unshared[0]
        raise refuse(
            f"{family} has an improper prior ({words}), whose arbitrary constant does not cancel. "
            "Set that quantity, give it a proper prior, or choose a family in which it is a "
            "parameter."
        )


def _difference(one: Any, other: Any) -> str | None:
    first, second = _fingerprint(one), _fingerprint(other)
    if first.shape != second.shape:
        return f"the number of y's columns ({first.shape[1]} and {second.shape[1]})"
    if (rows := first[0, 0]) != second[0, 0]:
        return f"the number of rows ({rows:,.0f} and {second[0, 0]:,.0f})"
    sizes = np.array([np.sqrt(rows) * np.sqrt(first[2]), first[2]])
    with np.errstate(invalid="ignore"):
        differs = np.abs(first - second)[1:] > _ROUNDING * sizes
    return "the values of y" if differs.any() else None


def _fingerprint(groups: Any) -> Any:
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
