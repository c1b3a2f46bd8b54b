"""log m₂ of many data sets, by the trapezoid rule on grids that similar sets share."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Estimate, stack
from symgbic.engine.batch.marginal import FEWEST_SETS, SetMarginals, most_sets
from symgbic.engine.batch.sums import SetSums
from symgbic.engine.evidence.starts import first_width
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.family.likelihood import anchor
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import STRETCH
from symgbic.engine.integrate.trapezoid import Trapezoid
from symgbic.engine.priors.base import Chart
from symgbic.engine.priors.centred import Centred
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: In posterior s.d. of the centre.
_BUCKET_WIDTH = 5.0
#: A first step and reach that serve peaks anywhere in a bucket, and the most nodes.
_SHARED_GRID, _MOST_GRID_NODES = (0.3, 9.0), 30_000
#: The half-Cauchy falls only as 1 / √β, so its grid runs this far on in log β, within this reach.
_SLOW_TAIL, _MOST_REACH = 50.0, 13.0
#: The rule's tolerance, and an allowance for tails that are not geometric.
_SET_TOLERANCE, _UNSEEN_TAILS = 2e-7, 1e-8


class _GridIntegral(Integral):
    """The members are sets with one frame, so that a node's basis serves them all.

    Under a centred hyperprior, each set has its own.
    """

    def __init__(self, model: Model, sums: SetSums, chart: Chart, beta: float) -> None:
        self.model, self.sums, self.chart = model, sums, chart
        self.marginals, self.p = SetMarginals(model, sums.totals), sums.totals.shape[-1]
        self.typical = np.nan_to_num(self.marginals.features).mean(1)
        self.middle, self.size = np.array([len(sums.rows) // 2]), float(sums.median_size.mean())
        theta = anchor(model, sums.overall.mean(1, keepdims=True))
        self.theta, (self.line, self.information) = theta, _on_the_line(model, theta)
        if isinstance(chart, Centred):
            self.chart = sums.with_prior(chart, self.middle)
            start: Any = [math.log(beta / self.size)], [0.0]
        else:
            start = chart.to_line(beta * np.array([model.mean(theta)[0], [1.0]]))
        frame = Frame.around(np.nan_to_num(stack(start)), first_width(self.p))
        super().__init__(self._average, find_mode(self._average, frame, steps=20), 0.0)
        self.tolerance = np.full(len(sums.rows), _SET_TOLERANCE)
        self.value, self.error, self.noise = np.full((3, len(sums.rows)), np.nan)

    def _nodes(self, u: list[Array], sets: Array) -> tuple[Array, Callable[[slice], Array] | None]:
        """The basis, and what gives the log hyperprior of a block of sets if they differ in it."""
        if not isinstance(prior := self.chart, Centred):
            hyper, log_weight, _ = prior.from_line(u)
            return self.marginals.basis(hyper, log_weight), None
        model, at_mean = self.model, self.size * np.exp(u[0])
        # About the centre's posterior s.d. given β, in units of which there is no funnel.
        precision = at_mean * self.information + (not model.gaussian)
        from_groups = self.p / (1 / precision + 1 / (self.size * self.information))
        width = (from_groups + prior.strength(at_mean) * self.information) ** -0.5
        centre, log_jacobian = model.domain.from_line([self.line + width * u[1]])
        mean = model.mean(centre)
        beta = at_mean * (prior.scale(centre) / prior.scale(self.theta))
        linear = np.stack(np.broadcast_arrays(centre[0], model.A(centre), 1.0), -1)
        linear = np.nan_to_num(linear, posinf=0, neginf=0)

        # Each set's log π₁ is linear in those three functions of the centre.
        own = self.sums.with_prior(prior, sets)
        hyper = [own.strength(at_mean) * part for part in own.ray]
        rest = own.log_spread(np.log(at_mean / own.scale(self.theta)))
        coefficients = np.moveaxis(stack([*hyper, log_normaliser(model, hyper)[0] + rest]), 0, -2)
        basis = self.marginals.basis([beta * mean[0], beta], log_jacobian + np.log(width))
        return basis, lambda block: linear @ coefficients[..., block]

    def _average(self, u: list[Array], _: Array) -> Estimate:
        """The mean of the sets' log posteriors, whose peak places the grid."""
        basis, log_hyperprior = self._nodes(u, self.middle)
        value = np.einsum("f,f...->...", self.typical, basis)
        if log_hyperprior is not None:
            value += log_hyperprior(slice(None)).reshape(value.shape)
        return np.where(value < np.inf, value, -np.inf), 1e-9

    def apply(
        self, members: Array, z: list[Array], log_weight: Array
    ) -> Iterator[tuple[slice, Array]]:
        centre, root = self.frame.centre[:, 0], self.frame.root[:, :, 0]
        outer, inner = (axis[..., 0] for axis in z)
        u = [centre[0] + root[0, 0] * outer, centre[1] + root[1, 0] * outer + root[1, 1] * inner]
        basis, log_hyperprior = self._nodes(u, members)
        basis[-1] += log_weight[..., 0] + self.frame.log_volume[0]
        for block, shares, value, noise in self.marginals.summed(basis, members, log_hyperprior):
            self.value[members[block]], self.noise[members[block]] = value, noise
            yield block, shares

    def failing(self, members: Array) -> Array:
        failing = super().failing(members)
        return np.asarray(failing & (failing.sum() >= FEWEST_SETS))


def _on_the_line(model: Model, theta: Array) -> tuple[Array, Array]:
    """θ on the real line, and the information about it there in one unit of size."""
    line = model.domain.to_line(theta)
    return line[0], model.variance(theta)[0, 0] * np.exp(2 * model.domain.from_line(line)[1])


def _buckets(model: Model, sums: SetSums, chart: Chart) -> Iterator[tuple[Array, float]]:
    """Sets whose posteriors lie within a few s.d. of each other, with a guess at their β."""
    p, overall = sums.totals.shape[-1], sums.overall
    theta, flat = anchor(model, overall), sums.totals.reshape(2, -1)
    peaks = model.exponent(flat, anchor(model, flat)).reshape(-1, p).sum(1)
    # The deviance per degree of freedom is about 1 + r̄ / β.
    dispersion = np.fmax(2 * (peaks - model.exponent(overall, theta)) / max(p - 1, 1), 1)
    least = np.maximum(dispersion / (1 + 3 / math.sqrt(p) + 10 / p), 1)
    if not isinstance(chart, Centred):
        sharp = 1e12 * np.array([model.mean(theta)[0] * sums.median_size, sums.median_size])
        least = np.fmax(least, 1 + sums.median_size / chart.from_line(chart.to_line(sharp))[0][-1])
    line, information = _on_the_line(model, theta)
    spread = np.sqrt(least / (overall[1] * information))
    levels = np.floor(np.log([dispersion, overall[1] / overall[1].min()]) / (0.3 + 5 / p**0.5))
    order = np.lexsort([line, *levels])
    steps = np.diff(line[order]) / np.minimum(spread[order][1:], spread[order][:-1])
    steps[np.diff(levels[:, order]).any(0)] = np.inf
    place, first = np.append(0, np.cumsum(np.fmin(steps, 2 * _BUCKET_WIDTH))), 0
    while first < len(order):
        last = int(np.searchsorted(place, place[first] + _BUCKET_WIDTH))
        members = order[first : min(last, first + most_sets(p))]
        first += len(members)
        if len(members) >= FEWEST_SETS:
            excess = dispersion[members].mean() - 1 + 1 / math.sqrt(p)
            yield members, float(sums.median_size[members].mean() / excess)


def grid_evidences(model: Model, sums: SetSums, chart: Chart) -> Array:
    """Each set's log integral less Σ log h, and its error; NaN for a set that no grid served."""
    found = np.full((2, len(sums.log_h)), np.nan)
    for members, beta in _buckets(model, sums, chart):
        integral = _GridIntegral(model, sums.select(members), chart, beta)
        if np.isfinite(integral.frame.log_volume[0]):
            step, reaches = _SHARED_GRID[0], np.full((2, 2), _SHARED_GRID[1])
            if isinstance(chart, HalfCauchy):
                far = STRETCH * np.arcsinh(_SLOW_TAIL / STRETCH / integral.frame.root[0, 0, 0])
                reaches[1, 0] = np.clip(far, reaches[1, 0], _MOST_REACH)
            Trapezoid(step, reaches, _MOST_GRID_NODES)(integral, np.arange(len(members)))
            found[:, members] = integral.value, 2 * integral.error + integral.noise + _UNSEEN_TAILS
    return found
