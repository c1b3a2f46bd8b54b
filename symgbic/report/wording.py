"""What a verdict is about, in the words of the user's columns."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from symgbic.document.figures import interval_name

#: What comes before the figure, for each kind of typical departure from the overall level.
DEPARTURES = {"ratio": "a factor of ", "odds ratio": "an odds ratio of ", "difference": ""}


@dataclass(frozen=True)
class Dispersion:
    """How rows vary within their groups, beside what the family says."""

    #: Their variance over the family's.
    ratio: float
    degrees_of_freedom: float
    #: Whether chance can explain a ratio so far from 1, or it is too near 1 to matter.
    fits: bool
    #: If not, the log Bayes factors with the totals divided by `ratio`.
    log_bf_pooled: float | None = None
    log_bf_mean: float | None = None
    #: Whether that changes what is said of the groups, and of the null.
    changes_verdict: bool = False
    changes_null: bool = False
    #: Whether the answer therefore comes from the model in which each row is a group.
    rows_differ: bool = False

    def seen(self, family: str) -> str:
        """A sentence without its full stop."""
        return (
            f"Rows vary {self.ratio:,.{2 if self.ratio < 10 else 0}f} times as much within their "
            f"groups as {family} says they should"
        )


@dataclass(frozen=True)
class Wording:
    """What a verdict says beyond the fields of `evidence`. The default names no column."""

    #: What was compared, as in "rate of infections".
    quantity: str | None = None
    #: As in "clinics".
    groups: str = "groups"
    dispersion: Dispersion | None = None
    #: A posterior's `typical`, and the probability of its interval.
    typical: Mapping[str, Any] | None = None
    level: float = 0.95
    #: The `terms` that the verdict rests on: the user's or, where rows differ, the groups as one.
    terms: dict[str, dict[str, float]] | None = None

    def claim(self, differ: bool) -> str:
        if self.quantity is None:
            return f"the groups {'differ' if differ else 'are alike'}"
        verb = "differs between" if differ else "is the same across"
        return f"the {self.quantity} {verb} {self.groups}"

    def size(self, differ: bool) -> list[str]:
        """By how much the groups differ, or how large a difference the data still allow."""
        if (typical := self.typical) is None:
            return []
        kind, level = typical["kind"], interval_name(self.level)
        style = _style(abs(typical["median"] - (kind != "difference")))
        low, middle, high = (f"{typical[x]:{style}}" for x in ("lower", "median", "upper"))
        by, lie = DEPARTURES[kind], "lie above or below the overall level by"
        if typical["capped"]:
            return [f"The groups typically {lie} more than {by}{low}."]
        if differ:
            return [f"The groups typically {lie} {by}{middle} ({level} {low} to {high})."]
        return [f"The groups could still typically {lie} {by}{high} (the top of the {level})."]


def quantity_of(model: Any, columns: Sequence[str], success: str | None, general: bool) -> str:
    """Only a family with one parameter, linear in y, compares means."""
    y = ", ".join(columns) + (f" = {success}" if success else "")
    if general or model.k > 1 or not model.linear:
        return f"distribution of {y}"
    return f"{'rate' if model.discrete else 'mean'} of {y}"


def groups_of(factors: Sequence[str]) -> str:
    """A plain word takes a plural. Any other name stays as it is written."""
    if len(factors) != 1:
        return f"combinations of {' and '.join(factors)}" if factors else "rows"
    (name,) = factors
    if not re.fullmatch("[a-z]{3,}", name) or name.endswith(("ed", "ing", "man")):
        return f"levels of {name}"
    if name.endswith(("ss", "us", "x", "ch", "sh")):
        return name + "es"
    return re.sub("(?<=[^aeiou])y$", "ie", name).removesuffix("s") + "s"


def _style(departure: float) -> str:
    """Two digits of the departure from no difference."""
    if not 1e-6 < departure < 1e6:
        return ".2g"
    return f",.{max(1 - math.floor(math.log10(departure)), 0)}f"
