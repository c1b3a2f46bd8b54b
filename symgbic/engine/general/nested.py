"""Equation (48) by nested quadrature."""

from collections.abc import Sequence

import numpy as np

from symgbic.engine.base import EPS, Array, Undefined, stack
from symgbic.engine.general.inner import InnerIntegrals
from symgbic.engine.general.maxima import OFF_CENTRE, Surface
from symgbic.engine.general.model import GeneralModel
from symgbic.engine.integrate.cliffs import GAUSSIAN_ERROR
from symgbic.engine.integrate.integral import LAPLACE_ERROR, LOOSEST, Frame, Integral
from symgbic.engine.integrate.nodes import combined
from symgbic.engine.integrate.peaks import PeakSet, integrate
from symgbic.engine.integrate.rules import outer_rules

#: The most hyperparameters that can be afforded with one, two and three parameters in a group.
_MOST_HYPERPARAMETERS = (4, 4, 2)
#: How many inner integrals are in memory at once.
_INNER_BATCH = 100_000
#: This many nats below the peak, even Laplace's value on a plateau is good enough.
_NEGLIGIBLE = 100.0
#: Within this many nats of the peak, the groups' errors must add up to less than the second.
_FULL_DEPTH, _INNER_TOLERANCE = 4, 1e-7
#: The most nodes in a slice of the outer integral, each of which costs an integral a group.
_SLICE_NODES = 4000

#: (a model, its groups' likelihoods, how many times each group occurs)
ModelStratum = tuple[GeneralModel, Surface, Array]


class NestedIntegrand:
    """The log of (48)'s outer integrand, on the line. It is rough only where it is negligible."""

    def __init__(self, strata: Sequence[ModelStratum]) -> None:
        self.model = strata[0][0]
        self.region = self.model.hyperparameters.region
        self.inner = [InnerIntegrals(model, likelihood) for model, likelihood, _ in strata]
        self.copies = [copies for _, _, copies in strata]
        self.p = float(sum(copies.sum() for copies in self.copies))
        self.highest = -np.inf

    def log_hyperprior(self, u: list[Array], *_: Array) -> tuple[Array, float]:
        hyper, log_jacobian = self.region.from_line(u)
        value = self.model.log_hyperprior(*hyper, *u) + log_jacobian + 0 * stack(u).sum(0)
        return np.where(value < np.inf, value, -np.inf), 0.0

    def centre_on(self, u: Array) -> None:
        for inner in self.inner:
            inner.centre_on(stack(self.region.from_line(u[:, None])[0]))

    def __call__(self, u: list[Array], *_: Array) -> tuple[Array, Array]:
        nodes = stack(u)
        flat = nodes.reshape(len(u), -1)
        value, error = self.log_hyperprior(list(flat))[0], np.zeros(flat.shape[1])
        hyper = stack(self.region.from_line(flat)[0])
        live = np.flatnonzero(value > -np.inf)
        block = max(_INNER_BATCH // sum(map(len, self.copies)), 1)
        for first in range(0, len(live), block):
            part = live[first : first + block]
            value[part], error[part] = self._with_groups(hyper[:, part], value[part])
        return value.reshape(nodes.shape[1:]), error.reshape(nodes.shape[1:])

    def _with_groups(self, hyper: Array, log_hyperprior: Array) -> tuple[Array, Array]:
        batches = [inner.start(hyper) for inner in self.inner]
        tolerance = np.full(len(log_hyperprior), LAPLACE_ERROR)
        for _ in range(2):
            value, error, noise = log_hyperprior.copy(), *np.zeros((2, len(tolerance)))
            for inner, batch, copies in zip(self.inner, batches, self.copies, strict=True):
                inner.improve(batch, tolerance)
                value += batch.value.reshape(-1, len(copies)) @ copies
                error += batch.error.reshape(-1, len(copies)) @ copies
                noise += batch.noise * copies.sum()
            # Rounding far out in a tail must not pass for a peak.
            value = np.where((value < np.inf) & (noise < 0.5), value, -np.inf)
            self.highest = np.fmax.reduce(value - error, initial=self.highest)
            depth = np.maximum(self.highest - value - error - _FULL_DEPTH, 0)
            tolerance = np.fmin(
                max(_INNER_TOLERANCE / self.p, 1e-12) * np.exp(depth), GAUSSIAN_ERROR
            )
            tolerance[depth > _NEGLIGIBLE] = LAPLACE_ERROR
        return value, error + noise


def nested_evidence(strata: Sequence[ModelStratum], guesses: Frame | None) -> tuple[float, float]:
    """log m₂ and its error. `guesses` are places where the hyperparameters may peak."""
    s = len(strata[0][0].hyperparameters.names)
    k = max(len(model.parameters.names) for model, _, _ in strata)
    if k > len(_MOST_HYPERPARAMETERS) or s > _MOST_HYPERPARAMETERS[k - 1]:
        raise Undefined(
            "nested quadrature serves at most 2 parameters with 4 hyperparameters, or 3 with 2, "
            f"and the model has {k} with {s}"
        )
    f = NestedIntegrand(strata)

    def centre_on_peak(integral: Integral, peak: Array) -> None:
        f.centre_on(integral.frame.centre[:, peak[0]])

    rules, tolerance = [centre_on_peak, *outer_rules(s, f.p, _SLICE_NODES)], 2e-7 if s < 3 else 2e-6
    value, error, noise, _ = combined(integrate(f, _hyper_peaks(f, guesses), rules, tolerance))
    error += noise
    if not (np.isfinite(value) and error < LOOSEST):
        raise Undefined(
            "the quadrature did not converge. Check that the densities are smooth, and that the "
            "priors suit the scale of the data"
        )
    return float(value), float(error + 16 * EPS * abs(value))


def _hyper_peaks(f: NestedIntegrand, guesses: Frame | None) -> Frame:
    origin = Frame.around(np.tile(OFF_CENTRE, (len(f.region.order), 1)))
    starts = PeakSet.search(f.log_hyperprior, origin, np.zeros(2, int)).frame
    if guesses is not None:
        starts = Frame.joined([starts, guesses])
    heights = f(list(starts.centre))[0]
    f.centre_on(starts.centre[:, heights.argmax()])
    return PeakSet.search(f, starts, np.zeros(len(heights), int), 40).frame
