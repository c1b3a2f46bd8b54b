"""log m₂ of many data sets, by the trapezoid rule on grids that similar sets share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from symgbic.engine.base import Array, stack
from symgbic.engine.batch.marginal import FEWEST_SETS, SetMarginals, most_sets
from symgbic.engine.batch.sums import SetSums
from symgbic.engine.family.conjugate import log_normaliser
from symgbic.engine.family.likelihood import anchor
from symgbic.engine.family.model import Model
from symgbic.engine.integrate.integral import Frame, Integral
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.trapezoid import Trapezoid
from symgbic.engine.priors.hyperpriors import Chart

#: In posterior s.d. of the centre.
_BUCKET_WIDTH = 5.0


class _GridIntegral(Integral):
    """The members are sets with one frame, so that a node's basis serves them all.

    Without a `chart`, each set has its own default hyperprior.
    """

    def __init__(self, model: Model, sums: SetSums, chart: Chart | None, beta: float) -> None:
        self.model, self.chart, self.marginals = model, chart, SetMarginals(model, sums.totals)
        self.means, self.sizes = sums.overall[0] / sums.overall[1], sums.size
        self.p, self.size = sums.totals.shape[-1], float(self.sizes.mean())
        self.typical = np.nan_to_num(self.marginals.features).mean(1)
        overall = sums.overall.mean(1, keepdims=True)
        theta = anchor(model, overall)
        self.line, self.information = _on_the_line(model, theta)
        start: Any = [math.log(beta / self.size)], [0.0]
        if chart is not None:
            start = chart.to_line(beta * np.array([model.mean(theta)[0], [1.0]]))
        frame = Frame.around(np.nan_to_num(stack(start)), min(1.0, 2 / math.sqrt(self.p)))
        super().__init__(self._average, find_mode(self._average, frame, steps=20), 0.0)
        self.tolerance = np.full(len(self.sizes), 2e-7)
        self.value, self.error, self.noise = np.full((3, len(self.sizes)), np.nan)

    def _nodes(self, u: list[Array]) -> tuple[Array, Array, Array]:
        """The basis, β, and the three functions of a node in which the centre's prior is linear."""
        if self.chart is not None:
            hyper, log_weight, _ = self.chart.from_line(u, False)
            return self.marginals.basis(hyper, log_weight), hyper[-1], np.empty(0)
        model, beta = self.model, self.size * np.exp(u[0])
        # About the centre's posterior s.d. given β, in units of which there is no funnel.
        prior = beta * self.information + (not model.gaussian)
        width = np.sqrt((1 / prior + 1 / (self.size * self.information)) / self.p)
        centre, log_jacobian = model.domain.from_line([self.line + width * u[1]])
        hyper = [beta * model.mean(centre)[0], beta]
        basis = self.marginals.basis(hyper, log_jacobian + np.log(width * beta))
        return basis, beta, np.stack(np.broadcast_arrays(centre[0], model.A(centre), 1.0), -1)

    def _centre_prior(self, beta: Array, mean: Any, size: Any) -> Array:
        """The coefficients of those functions in log π₁."""
        strength = size * beta / (beta + size)
        log_C = log_normaliser(self.model, [strength * mean, strength])[0]
        return stack([strength * mean, strength, log_C + np.log(size / (beta + size) ** 2)])

    def _average(self, u: list[Array], _: Array) -> tuple[Array, Any]:
        """The mean of the sets' log posteriors, whose peak places the grid."""
        basis, beta, linear = self._nodes(u)
        value = np.einsum("f,f...->...", self.typical, basis)
        if self.chart is None:
            prior = self._centre_prior(beta, self.means.mean(), self.size)
            value += np.einsum("...f,f...->...", linear, prior)
        return np.where(value < np.inf, value, -np.inf), 1e-9

    def apply(
        self, members: Array, z: list[Array], log_weight: Array
    ) -> Iterator[tuple[slice, Array]]:
        centre, root = self.frame.centre[:, 0], self.frame.root[:, :, 0]
        outer, inner = (axis[..., 0] for axis in z)
        u = [centre[0] + root[0, 0] * outer, centre[1] + root[1, 0] * outer + root[1, 1] * inner]
        basis, beta, linear = self._nodes(u)
        basis[-1] += log_weight[..., 0] + self.frame.log_volume[0]
        linear = np.nan_to_num(linear, posinf=0, neginf=0)

        def prior(sets: Array) -> Array:
            return linear @ self._centre_prior(beta, self.means[sets], self.sizes[sets]).swapaxes(
                0, 1
            )

        blocks = self.marginals.summed(basis, members, prior if self.chart is None else None)
        for block, shares, value, noise in blocks:
            self.value[members[block]], self.noise[members[block]] = value, noise
            yield block, shares

    def failing(self, members: Array) -> Array:
        failing = super().failing(members)
        return failing & (failing.sum() >= FEWEST_SETS)


def _on_the_line(model: Model, theta: Array) -> tuple[Array, Array]:
    """θ on the real line, and the information about it there in one unit of size."""
    line = model.domain.to_line(theta)
    return line[0], model.variance(theta)[0, 0] * np.exp(2 * model.domain.from_line(line)[1])


def _buckets(model: Model, sums: SetSums, chart: Chart | None) -> Iterator[tuple[Array, float]]:
    """Sets whose posteriors lie within a few s.d. of each other, with a guess at their β."""
    p, overall = sums.totals.shape[-1], sums.overall
    theta, flat = anchor(model, overall), sums.totals.reshape(2, -1)
    peaks = model.exponent(flat, anchor(model, flat)).reshape(-1, p).sum(1)
    # The deviance per degree of freedom is about 1 + r̄ / β.
    dispersion = np.fmax(2 * (peaks - model.exponent(overall, theta)) / max(p - 1, 1), 1)
    least = np.maximum(dispersion / (1 + 3 / math.sqrt(p) + 10 / p), 1)
    if chart is not None:
        sharp = 1e12 * np.array([model.mean(theta)[0] * sums.size, sums.size])
        least = np.fmax(least, 1 + sums.size / chart.from_line(chart.to_line(sharp), False)[0][-1])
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
            yield members, float(sums.size[members].mean() / excess)


def grid_evidences(model: Model, sums: SetSums, chart: Chart | None) -> Array:
    """Each set's log integral less Σ log h, and its error; NaN for a set that no grid served."""
    found = np.full((2, len(sums.log_h)), np.nan)
    for members, beta in _buckets(model, sums, chart):
        integral = _GridIntegral(model, sums.select(members), chart, beta)
        if np.isfinite(integral.frame.log_volume[0]):
            Trapezoid(0.3, 9.0, 30_000)(integral, np.arange(len(members)))
            # Tails that are not geometric leave a little more than the rule sees.
            found[:, members] = integral.value, 2 * integral.error + integral.noise + 1e-8
    return found
