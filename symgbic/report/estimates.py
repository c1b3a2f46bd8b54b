"""Which of the groups' estimates a person is shown, and what they are called."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.document.figures import assigned
from symgbic.engine.base import Array

_ENDS = ("raw", "median", "lower", "upper")
_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Columns:
    """The user's names for the observations and for the groups' labels."""

    y: Sequence[str] = ()
    group: str = "group"


UNNAMED = Columns()


@dataclass(frozen=True)
class Estimand:
    name: str
    #: The column of y, or the statistic, counting from 0.
    index: int
    of_y: bool
    #: `raw`, `median`, `lower` and `upper`, for each group.
    columns: dict[str, Array]
    #: The lower end, the median and the upper end of each group's rank, if it has one.
    ranks: Sequence[Array] = ()

    def rank(self, group: int) -> tuple[str, ...]:
        """One cell of a table, or none."""
        ends = [each[group] for each in self.ranks]
        return ("{1:,.0f} ({0:,.0f} to {2:,.0f})".format(*ends),) if ends else ()


def estimands(posterior: Any, names: Columns = UNNAMED) -> list[Estimand]:
    """Each column of y, and then the statistics, if the groups can differ in more than that."""
    found, groups, scale = [], posterior.groups, posterior.scale_y
    if scale and scale["varies"]:
        numbered = _numbered(groups, "_y")
        for j, (ending, columns) in enumerate(numbered.items()):
            y = names.y[j] if len(names.y) == len(numbered) else f"y{ending}"
            name = f"{scale['measure']} of {y}"
            if posterior.categories is not None:
                name = f"share of “{shortened(posterior.categories[j])}”"
            keys = (f"rank{end}{ending}" for end in ("_lower", "", "_upper"))
            ranks = [groups[key] for key in keys if key in groups]
            found.append(Estimand(name, j, True, columns, ranks))
    if not (scale and scale["complete"]):
        for j, (ending, columns) in enumerate(_numbered(groups, "").items()):
            medians = (each.columns["median"] for each in found if each.of_y)
            if not any(np.allclose(columns["median"], each, 1e-9, 0) for each in medians):
                found.append(Estimand(f"mean of statistic {ending}".strip(), j, False, columns))
    return found


def meaning(posterior: Any, shown: list[Estimand], names: Columns = UNNAMED) -> str:
    """What the estimates are of."""
    sentences, scale = [], posterior.scale_y
    y = names.y[0] if len(names.y) == 1 else "y"
    if scale is None:
        sentences.append(
            f"There is no estimate on the scale of {y}, because {posterior.reasons['scale_y']}."
        )
    elif not scale["varies"]:
        sentences.append(f"The mean of {y} is the same in every group.")
    else:
        if scale["measure"] == "median":
            sentences.append(f"{y} may have no mean in some group, so its median is estimated.")
        if unit := per_unit(scale["per"], scale["at"]):
            sentences.append(f"The {scale['measure']} of {y} is {unit}.")
    if not all(each.of_y for each in shown):
        sentences.append("A statistic is the family's ψ(y), for one unit of size.")
    if any(each.ranks for each in shown):
        sentences.append("Rank 1 is the smallest.")
    return " ".join(sentences)


def per_unit(per: Iterable[str], at: Mapping[str, float]) -> str:
    """The known quantities that an estimate of y is stated for. It may be empty."""
    units = [f"for one unit of {name}" for name in per]
    return " and ".join(units + [f"at {assigned(at, ' and ')}"] * bool(at))


def figures(values: Sequence[float], digits: int = 3, width: float | None = None) -> list[str]:
    """With `digits` digits of `width`; without one, each has its own, and shows their range."""

    def shown(value: float) -> str:
        if not math.isfinite(value):
            return "undefined" if math.isnan(value) else "∞" if value > 0 else "-∞"
        scale = width or min(abs(value), max(values) - min(values) or math.inf)
        last = math.floor(math.log10(scale)) + 1 - digits if 0 < scale < math.inf else 0
        if 1e-6 < abs(value) / 10.0**last < 0.5:
            return f"{value:.1g}"  # It would round to a 0 that it is not.
        if last >= -7 and abs(value) < 1e12:
            return f"{value:z,.{max(-last, 0)}f}"
        first = math.floor(math.log10(abs(value))) if value else last
        return f"{value:z.{min(max(first - last, 1), 15)}e}"

    return [*map(shown, values)]


def shortened(label: Any) -> str:
    text = str(label)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"


def _numbered(groups: Mapping[str, Array], tag: str) -> dict[str, dict[str, Array]]:
    stem = f"median{tag}"
    endings = [name.removeprefix(stem) for name in groups if name.rstrip("0123456789") == stem]
    return {x: {end: groups[f"{end}{tag}{x}"] for end in _ENDS} for x in endings}
