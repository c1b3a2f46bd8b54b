"""Which of the groups' estimates a person is shown, and what they are called."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgbic.document.figures import assigned
from symgbic.engine.base import Array
from symgbic.report.evidence import why

_ENDS = ("raw", "median", "lower", "upper")


@dataclass(frozen=True)
class Estimand:
    name: str
    #: The column of y, or the statistic, counting from 0.
    index: int
    of_y: bool
    #: `raw`, `median`, `lower` and `upper`, for each group.
    columns: dict[str, Array]


def estimands(groups: Mapping[str, Array], scale: Mapping[str, Any] | None) -> list[Estimand]:
    """Each column of y, and then the statistics, if the groups can differ in more than that."""
    found = []
    if scale and scale["varies"]:
        for j, (ending, columns) in enumerate(_numbered(groups, "_y").items()):
            found.append(Estimand(f"{scale['measure']} of y{ending}", j, True, columns))
    if not (scale and scale["complete"]):
        for j, (ending, columns) in enumerate(_numbered(groups, "").items()):
            medians = (each.columns["median"] for each in found if each.of_y)
            if not any(np.allclose(columns["median"], each, 1e-9, 0) for each in medians):
                found.append(Estimand(f"mean of statistic {ending}".strip(), j, False, columns))
    return found


def meaning(posterior: Any, shown: list[Estimand]) -> str:
    """What the estimates are of."""
    sentences, scale = [], posterior.scale_y
    if scale is None:
        sentences.append(
            f"There is no estimate on the scale of y, {why(posterior.notes, 'scale_y')}"
        )
    elif not scale["varies"]:
        sentences.append("The mean of y is the same in every group.")
    else:
        if scale["measure"] == "median":
            sentences.append("y may have no mean in some group, so its median is estimated.")
        at = assigned(scale["at"], " and ")
        terms = [f"for one unit of {name}" for name in scale["per"]] + [f"at {at}"] * bool(at)
        if terms:
            sentences.append(f"The {scale['measure']} of y is {' and '.join(terms)}.")
    if not all(each.of_y for each in shown):
        sentences.append("A statistic is the family's ψ(y), for one unit of size.")
    return " ".join(sentences)


def _numbered(groups: Mapping[str, Array], tag: str) -> dict[str, dict[str, Array]]:
    stem = f"median{tag}"
    endings = [name.removeprefix(stem) for name in groups if name.rstrip("0123456789") == stem]
    return {x: {end: groups[f"{end}{tag}{x}"] for end in _ENDS} for x in endings}
