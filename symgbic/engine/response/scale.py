"""From θ to the scale of y: the mean of y in a typical row, its median, or its direction.

The mean has a closed form where y, log y, or an angle's cosine and sine are linear in ψ(y).
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Formula, InputError, Null, dot, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.data.rows import numeric_column
from symgbic.engine.family.likelihood import divergence
from symgbic.engine.family.model import KnownQuantity, Model
from symgbic.engine.family.support import support_ends
from symgbic.engine.response.outcome import Outcome

#: Quadrature at many θ is done at twice this many, and a cubic spline joins them.
_KNOTS = 96
#: On the line, the steps from the data's θ within which a null's mean is looked for.
_BRACKETS = [sign * 4.0**j for j in range(-1, 40) for sign in (1, -1)]
#: A mean that moves by less than this share of y's own spread does not depend on θ.
_UNMOVED = 1e-6


class Response:
    """One row's y, with each shared unknown at the given value."""

    def __init__(self, groups: Groups, shared: Mapping[str, float], median: bool = False) -> None:
        self.groups, self.model, self.median = groups, groups.model, median
        if groups.log_unit:
            self.model = groups.model.in_unit(groups.log_unit)
        quantities, typical = self.model.known, groups.typical
        given = np.full(len(quantities), np.nan) if typical is None else typical[1:]
        values = [
            shared.get(q.name, np.round(x) if q.integer else x)
            for q, x in zip(quantities, given, strict=True)
        ]
        self.known = np.nan_to_num(np.array(values, float), nan=1.0)
        #: The quantities for one unit of which y is given, and the values of others that matter.
        self.per: list[str] = []
        self.at: dict[str, float] = {}
        for j, q in enumerate(quantities):
            if self._is_amount(j, q):
                self.known[j] = 1
                self.per += [q.name] * bool(abs(values[j] - 1) > 1e-9)
            elif q.name not in shared and self._matters(j):
                self.at[q.name] = float(values[j])
        self._forms = self._forms_at(self.known)

    def _size(self, known: Array) -> float:
        return float(self.model.statistics(*np.ones(self.model.columns), *known)[-2])

    def _with(self, j: int, value: float) -> Array:
        return np.where(np.arange(len(self.known)) == j, value, self.known)

    def _is_amount(self, j: int, quantity: KnownQuantity) -> bool:
        """An exposure, trials or an event: a factor of the size, which counts or may be 0."""
        admits: Formula = quantity.admits or (lambda _: True)
        if quantity.prior or not (admits(1.0) and (self.model.discrete or admits(0.0))):
            return False
        return self._size(self._with(j, 2)) == 2 * self._size(self._with(j, 1)) > 0

    def _matters(self, j: int) -> bool:
        now, moved = map(self._forms_at, (self.known, self._with(j, 1.5 * self.known[j] + 0.7)))
        linear = now[:, 0].any(1).all()
        return not (linear and np.allclose(now[:, 0], moved[:, 0], 1e-12, 0))

    def _forms_at(self, known: Array) -> Array:
        """Coefficients of (mean, 1), with axes over the columns and over y, log y, cos and sin."""
        k = self.model.k
        unit = np.diag([*[self._size(known)] * k, 1.0])
        forms = stack([*self.model.y_from_psi(*unit, *known), unit[0]])[:-1]
        forms[:, :k] *= np.where(forms[:, :k], np.exp(self.groups.log_unit), 1)
        return forms.reshape(self.model.columns, 4, k + 1)

    @cached_property
    def cycles(self) -> dict[int, tuple[float, float]]:
        """The start and the period of each column that is an angle."""
        if self.model.cycle is None:
            return {}
        period, *starts = map(float, self.model.cycle(*self.known))
        return {j: (start, period) for (j, _), start in zip(self.model.angles, starts, strict=True)}

    @cached_property
    def _outcome(self) -> Outcome | None:
        groups, seen = self.groups, 0.0
        if groups.fingerprint is not None and groups.origin is None:
            seen = float(groups.fingerprint[1, 0] / groups.fingerprint[0, 0])
        known = list(self.known)
        ends = support_ends(self.model, known, seen) if self.model.columns == 1 else None
        # ψ has a unit where y is very far from 0 beside its spread.
        centre = seen if groups.log_unit else 0.0
        return None if ends is None else Outcome(self.model, known, ends, centre)

    @property
    def ends(self) -> tuple[float, float]:
        """Those of y's support, where they are known."""
        return (-math.inf, math.inf) if self._outcome is None else self._outcome.ends

    @property
    def measure(self) -> str:
        angles = len(self.cycles) == self.model.columns
        return "direction" if angles else "median" if self.median else "mean"

    @cached_property
    def ordered(self) -> bool:
        """Whether there is one θ, and each column moves one way as it rises."""
        if self.model.linear:
            return self.model.k == 1
        if self.model.k > 1 or self.cycles:
            return False
        closed = self._forms[:, :2].any((1, 2)).all()
        return bool(closed or self._outcome is None or self._outcome.ordered)

    @property
    def complete(self) -> bool:
        """Whether groups that differ in θ differ on this scale. A whole median may not."""
        model = self.model
        settles = self.ordered or 1 < model.k <= model.columns - len(self.cycles)
        return settles and not (self.median and model.discrete)

    @cached_property
    def constant(self) -> float | None:
        """The mean of y, if θ sets only the spread about it."""
        if (
            self.model.linear
            or self.ordered
            or self.cycles
            or self._forms.any()
            or self._outcome is None
        ):
            return None
        domain, k = self.model.domain, self.model.k
        line = stack(domain.to_line(self.groups.pooled.anchors))
        theta = stack(domain.from_line(line + np.hstack([np.eye(k), -np.eye(k)]) / 2)[0])
        mean, spread = self._outcome.averages(theta, "mean")
        if not np.ptp(mean) < _UNMOVED * spread.min():
            return None
        return round(float(mean[0]), -math.floor(math.log10(_UNMOVED * spread.min()))) + 0.0

    def __call__(self, theta: Array, mean: Array) -> Array:
        """A row for each column of y, at columns of θ and of −A′(θ). No mean gives inf."""
        found = stack([self._column(j, theta, mean) for j in range(self.model.columns)])
        if np.isnan([*self.at.values()]).any():
            return found * np.nan
        return (
            found
            if self.groups.origin is None
            else self.model.measured_from(-self.groups.origin, found)
        )

    def _column(self, j: int, theta: Array, mean: Array) -> Array:
        linear, log, cosine, sine = self._forms[j]

        def average(form: Array) -> Array:
            return np.asarray(form[:-1] @ mean + form[-1])

        if self.model.angles and j in self.cycles:
            closed = cosine.any() and sine.any()
            x, y = (average(cosine), average(sine)) if closed else self._numerically(theta)
            start, period = self.cycles[j]
            return start + (np.arctan2(y, x) * period / (2 * np.pi) - start) % period
        if self.model.linear or linear.any():
            return average(linear)
        if log.any() and not self.median:
            # E exp(c·ψ) = exp(size · (A(θ) − A(θ + c))), here without cancellation.
            size = self._size(self.known)
            tilted = theta + log[:-1, None] / size
            value = np.exp(dot(log, [*mean, 1.0]) + size * divergence(self.model, theta, tilted))
            return np.where(self.model.domain.contains(tilted), value, np.inf + theta[0])
        if self.constant is not None:
            return np.full(theta.shape[1], self.constant)
        return np.asarray(self._numerically(theta)[0])

    def _numerically(self, theta: Array) -> Array:
        found, held = np.full((2, theta.shape[1]), np.nan), self.model.domain.contains(theta)
        if (outcome := self._outcome) is None:
            return found
        measure = self.measure, self.cycles.get(0, (0, math.nan))[1]
        if self.model.k > 1 or held.sum() <= 2 * _KNOTS:
            found[:, held] = outcome.averages(theta[:, held], *measure)
            return found
        (line,) = self.model.domain.to_line(theta[:, held])
        evenly = np.linspace(0, 1, _KNOTS)
        knots = np.union1d(np.quantile(line, evenly), line.min() + np.ptp(line) * evenly)
        # Knots that all but coincide would magnify the quadrature's error.
        knots = knots[np.diff(knots, prepend=-np.inf) > 1e-6 * np.ptp(line)]
        values = outcome.averages(stack(self.model.domain.from_line([knots])[0]), *measure)
        if self.model.discrete and self.median:
            found[:, held] = np.interp(line, knots, values[0]).round()
        else:
            found[: 1 + bool(self.cycles), held] = [
                _joined(knots, row, line) for row in values[: 1 + bool(self.cycles)]
            ]
        return found


def _joined(knots: Array, values: Array, line: Array) -> Array:
    """A cubic spline, through the logs of positive values. It is not finite where they are not."""
    from scipy import interpolate as splines  # It is slow to import, and seldom needed.

    straight, finite = np.interp(line, knots, values), np.isfinite(values)
    if finite.sum() < 2:
        return straight
    if (values[finite] > 0).all():
        smooth = np.exp(splines.CubicSpline(knots[finite], np.log(values[finite]))(line))
    else:
        smooth = splines.CubicSpline(knots[finite], values[finite])(line)
    return np.where(np.isfinite(straight), smooth, straight)


def is_mean(model: Model, null: Null) -> bool:
    """Whether a null gives the mean of y, and no parameter of that name."""
    return isinstance(null, Mapping) and [*null] == ["mean"] and "mean" not in model.parameter_names


def theta_of_mean(groups: Groups, mean: Any) -> Array:
    """The θ at which a typical row has this mean, for one unit of its exposure or trials."""
    model, response = groups.model, Response(groups, {})
    if model.k > 1 or not response.ordered:
        names = " and ".join(model.parameter_names)
        raise InputError(f"The mean of y does not fix θ in {model.name}. Give the null as {names}.")
    from scipy import optimize  # It is slow to import, and seldom needed.

    def theta_at(u: float) -> Array:
        return stack(model.domain.from_line([np.array([u])])[0])

    def excess(u: float) -> float:
        theta = theta_at(u)
        return float(response(theta, model.mean(theta))[0, 0] - target)

    if (target := numeric_column("The null's mean", mean)).ndim:
        raise InputError(f"The null's mean is {mean!r}. Give one number.")
    start = float(model.domain.to_line(groups.pooled.anchors)[0][0])
    at_start = excess(start)
    for step in _BRACKETS:
        # The sign must really change: a mean that has only rounded onto its end is not reached.
        if (at_end := excess(start + step)) * at_start < 0 or (at_start == 0 != at_end):
            return theta_at(optimize.brentq(excess, start, start + step, xtol=1e-14))[:, 0]
    raise InputError(f"No member of {model.name} has the mean {mean}. Give one inside its range.")
