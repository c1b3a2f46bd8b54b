"""The r that keeps GBIC's first-stage error within a tolerance."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

lazy from matplotlib.axes import Axes

from symgbic import cache
from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.formulas.parsing import plain_name
from symgbic.planning import words
from symgbic.planning.guarantees import Certified, guaranteed_rows
from symgbic.planning.measurement import Measurement, measure
from symgbic.planning.prediction import Prediction
from symgbic.planning.scenario import MAX_R, Scenario, checked_hyper, sampler_of
from symgbic.simulation.rows import CannotSimulate
from symgbic.source import Source
lazy from symgbic.planning.plot import plot_plan

#: Simulation cannot tell r more finely than this ratio.
_RESOLUTION = 1.1


@dataclass(frozen=True)
class Plan(Displayed):
    """r counts the rows of one group. It is None if no r up to `MAX_R` will do."""

    #: By simulation, or `predicted_r` where the family cannot be simulated.
    r: int | None
    predicted_r: int | None
    #: These three are at r. The errors are quantiles, in nats.
    predicted_error: float | None
    boundary_chance: float | None
    measured: Measurement | None
    notes: list[str]
    prediction: Prediction = field(repr=False)
    source: Source = field(repr=False)

    @property
    def guaranteed_r(self) -> int | None:
        """A size that is proved to be enough, at the prior that was given."""
        return self._guarantee[0]

    @functools.cached_property
    def _guarantee(self) -> Certified[int]:
        return guaranteed_rows(self.source, self.prediction.scenario)

    def as_dict(self) -> dict[str, Any]:
        scenario = self.prediction.scenario
        return {
            "family": scenario.model.name,
            "alpha": scenario.model.public(scenario.hyper[:-1]).tolist(),
            "beta": float(scenario.hyper[-1]),
            "groups": int(scenario.p),
            "tolerance": float(scenario.tolerance),
            "confidence": float(scenario.confidence),
            "studies": int(scenario.studies),
            "seed": int(scenario.seed),
            "r": self.r,
            "predicted_r": self.predicted_r,
            "guaranteed_r": self.guaranteed_r,
            "no_guarantee": self._guarantee[1],
            "predicted_error": self.predicted_error,
            "boundary_chance": self.boundary_chance,
            "measured": None if self.measured is None else asdict(self.measured),
            "notes": self.notes,
        }

    def document(self) -> Document:
        return words.document(self.as_dict())

    def plot(self, axes: Axes | None = None) -> Axes:
        """Predicted against measured error over r and p. It needs matplotlib."""
        return plot_plan(self, axes)


def plan_source(
    source: Source,
    known: Mapping[str, Any],
    alpha: Any,
    beta: Any,
    groups: int,
    studies: int | None,
    **choices: Any,
) -> Plan:
    """`choices` are the tolerance, the confidence and the seed."""
    source.require_exponential("plan")
    known = {plain_name(name): value for name, value in known.items()}
    built_in = {name: known.pop(name) for name in cache.constants(source) & set(known)}
    module = cache.load(source := source.fixing(built_in))
    hyper = checked_hyper(module.MODEL, alpha, beta)
    scenario = Scenario(sampler_of(module, known), hyper, groups, asked=studies, **choices)
    return _plan(scenario, source)


def _plan(scenario: Scenario, source: Source) -> Plan:
    prediction = Prediction(scenario)
    r = predicted_r = _least(prediction.suffices, 1, 1.0)
    if predicted_r is None:
        note = (
            "Too many studies would have a boundary group, a large error, or no solution of (7) "
            "and (8). Use the exact evidence, which needs none of this."
        )
        return Plan(None, None, None, None, None, [note], prediction, source)
    measured, notes = None, []
    at = functools.cache(functools.partial(measure, scenario))
    try:
        r = _least(lambda r: at(r).success >= scenario.confidence, predicted_r, _RESOLUTION)
        measured = None if r is None else at(r)
    except CannotSimulate as reason:
        notes.append(f"Nothing was simulated, so r is the prediction. {reason}")
    if r is None:
        note = "Simulation does not bear out the prediction. Use the exact evidence."
        return Plan(None, predicted_r, None, None, None, [note], prediction, source)
    error, boundary = prediction.error(r), prediction.boundary_chance(r)
    if boundary is None and measured is not None:
        boundary = measured.boundary
    if boundary is None:
        notes.append("The chance of a boundary group is not known, and r does not allow for it.")
    finite = error if error < math.inf else None
    return Plan(r, predicted_r, finite, boundary, measured, notes, prediction, source)


def _least(suffices: Callable[[int], bool], start: int, ratio: float) -> int | None:
    """An r that suffices, within `ratio` of one that does not."""
    low, high = start // 2, start
    while not suffices(high):
        if high == MAX_R:
            return None
        low, high = high, min(2 * high, MAX_R)
    while high <= start and low and suffices(low):
        low, high = low // 2, low
    while high > max(low + 1, ratio * low):
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
