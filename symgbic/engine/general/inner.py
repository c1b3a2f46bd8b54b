"""Each group's likelihood, integrated over the prior, at many values of the hyperparameters."""

from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import EPS, Array, Components, stack
from symgbic.engine.general.maxima import KINK_NOISE, Surface
from symgbic.engine.general.model import GeneralModel
from symgbic.engine.integrate.cliffs import GAUSSIAN_ERROR, looks_gaussian
from symgbic.engine.integrate.integral import LOOSEST, Frame, Integral
from symgbic.engine.integrate.nodes import Integrand
from symgbic.engine.integrate.peaks import PeakSet, add_parts
from symgbic.engine.integrate.rules import batch_rules
from symgbic.engine.integrate.trapezoid import Trapezoid

#: The step and reach of the rules whose nodes are kept, for one, two and three parameters.
_KEPT_RULES = (
    ((0.5, 6.5), (0.25, 8.5), (0.1, 11.0)),
    ((0.55, 6.0), (0.36, 7.5), (0.22, 9.0)),
    ((0.6, 5.4), (0.4, 7.2)),
)
#: The most nodes in a rule of one integral's own. On the plane, slices cost less beyond this.
_OWN_NODES = (40_000, 5000, 40_000)
#: A prior this much narrower than the likelihood is a point mass.
_POINT_MASS = 1e-6
#: Floating point cannot measure the mass of a prior whose width is this share of its place.
_UNRESOLVED = 1e-10
#: A narrow peak whose log mass is this close to 0 is the whole prior.
_WHOLE_MASS = 1e-3
#: A peak this many times further out than the prior's is the end of a search along a plateau.
_ABSURD = 1e6
#: These searches run at every node, and from a nearby start a peak takes far fewer steps.
_SEARCH_STEPS = 30
#: Where a search starts for want of anything better: beside 0, which may be a saddle.
_NEAR_ORIGIN = 0.1


@dataclass
class InnerBatch:
    """An integral for each pair of a column of `hyper` and a group. Groups run fastest."""

    hyper: Array
    prior: PeakSet
    #: The rounding error of the log prior, for each column.
    noise: Array
    value: Array
    error: Array
    #: How many of the kept rules each pair has been through.
    tried: Array


class InnerIntegrals:
    """The likelihood is evaluated once on nodes of its own, which serve every broad prior.

    A prior that is too narrow for them, or too far off, gets a rule of its own.
    """

    def __init__(self, model: GeneralModel, likelihood: Surface) -> None:
        self.model, self.likelihood, self.region = model, likelihood, likelihood.region
        self.p, self.rules = len(likelihood.peaks.counts), _KEPT_RULES[len(self.region.order) - 1]
        self.roughness = 0.0 if model.density.slopes and model.prior.slopes else KINK_NOISE
        self.anchors: PeakSet | None = None
        self.tables: dict[int, tuple[Array, Array]] = {}

    def centre_on(self, hyper: Array) -> None:
        """Lay the kept nodes over each group's posterior under this one column."""
        self.anchors, self.tables = self._search(self.start(hyper), np.arange(self.p))[1], {}

    def start(self, hyper: Array) -> InnerBatch:
        prior = self._prior_peaks(hyper)
        top = prior.frame[prior.first]
        theta = self.region.from_line(top.centre)[0]
        size = self.model.log_prior_size(*theta, *top.centre, *hyper) + np.zeros(hyper.shape[1])
        value, error = np.full((2, hyper.shape[1] * self.p), np.inf)
        batch = InnerBatch(hyper, prior, EPS * size, value, error, np.zeros(len(value), int))
        own = self.likelihood.peaks
        width = np.einsum("jjn->jn", own.frame.root)[:, None, own.first]
        # A likelihood with no peak has a frame of any width, at any place.
        place = np.minimum(
            np.abs(own.frame.centre[:, None, own.first]), np.abs(top.centre[:, :, None])
        )
        width = np.minimum(width, 1 + place)
        narrow = (np.abs(top.root).sum(1)[:, :, None] < _POINT_MASS * width).all(0)
        # A spike on a slab is narrow too, but holds only part of the mass.
        log_mass = np.abs(prior.frame.laplace[prior.first])
        unresolved = (np.abs(top.root).sum(1) < _UNRESOLVED * np.abs(top.centre)).any(0)
        whole = (log_mass < _WHOLE_MASS) | unresolved
        if len(pairs := np.flatnonzero(narrow & whole[:, None])):
            value[pairs] = self.likelihood(list(top.centre[:, pairs // self.p]), pairs % self.p)[0]
            error[pairs] = 0
        return batch

    def improve(self, batch: InnerBatch, tolerance: Array) -> None:
        """Bring every group's error within the tolerance of its column."""
        tolerance = np.repeat(np.fmax(tolerance, batch.noise), self.p)
        for level in range(len(self.rules) if self.anchors else 0):
            pairs = np.flatnonzero((batch.error > tolerance) & (batch.tried == level))
            # For a rough value, a search costs less than a fine rule.
            pairs = pairs[(tolerance[pairs] < GAUSSIAN_ERROR) | (level == 0)]
            batch.tried[pairs] += 1
            if len(pairs := pairs[self._resolves(batch, pairs, level)]):
                value, error = self._on_kept_nodes(batch, pairs, level)
                trusted = (error < LOOSEST) & (value > -np.inf)
                batch.value[pairs[trusted]] = value[trusted]
                batch.error[pairs[trusted]] = error[trusted]
        if len(pairs := np.flatnonzero(batch.error > tolerance)):
            found = self._on_own_nodes(*self._search(batch, pairs), tolerance[pairs])
            batch.value[pairs], batch.error[pairs] = found

    def _on_own_nodes(self, f: Integrand, peaks: PeakSet, tolerance: Array) -> tuple[Array, Array]:
        integral, asked = peaks.integral(f, tolerance), tolerance[peaks.owner]
        if (rough := asked >= GAUSSIAN_ERROR).any():
            integral.error[looks_gaussian(integral)] = GAUSSIAN_ERROR
            integral.tolerance[rough] = asked[rough]
        d = len(self.region.order)
        integral.settle(rules := batch_rules(d, _OWN_NODES[d - 1]))
        # A search that stops on a long slope passes for a minor peak, since Laplace's value there
        # is tiny. The part that it answers for can be large, and then needs more digits.
        total = np.logaddexp.reduceat(integral.value, peaks.first)[peaks.owner]
        needed = asked * np.exp(total - integral.value)
        if len(underrated := np.flatnonzero(needed < integral.tolerance)):
            integral.tolerance[underrated] = (needed / peaks.counts[peaks.owner])[underrated]
            integral.settle(rules, underrated)
        return add_parts(integral.value, integral.error + integral.noise, peaks.owner)

    def _log_prior(self, u: Components, hyper: Array) -> Array:
        theta, log_jacobian = self.region.from_line(u)
        value = self.model.log_prior(*theta, *u, *hyper) + log_jacobian
        return np.where(value < np.inf, value, -np.inf)

    def _prior_peaks(self, hyper: Array) -> PeakSet:
        """Any hyperparameter may be the place of a peak, along any axis."""
        d, count = len(self.region.order), hyper.shape[1]
        starts = [np.full((d, count), _NEAR_ORIGIN)]
        for line in hyper:
            image = stack(self.region.to_line([line] * d))
            image = np.where(np.isfinite(image), image, _NEAR_ORIGIN)
            starts += [np.where(np.arange(d)[:, None] == j, image, _NEAR_ORIGIN) for j in range(d)]

        def prior(u: list[Array], columns: Array) -> tuple[Array, float]:
            return self._log_prior(u, hyper[:, columns]) + 0 * stack(u).sum(0), self.roughness

        owner = np.tile(np.arange(count), len(starts))
        return PeakSet.search(prior, Frame.around(np.hstack(starts)), owner, _SEARCH_STEPS)

    def _search(self, batch: InnerBatch, pairs: Array) -> tuple[Integrand, PeakSet]:
        """The integrands, and the peaks that are reached from the likelihood's and the prior's."""
        columns, groups = np.divmod(pairs, self.p)

        def product(u: list[Array], members: Array) -> tuple[Array, float]:
            prior = self._log_prior(u, batch.hyper[:, columns[members]])
            return self.likelihood(u, groups[members])[0] + prior, 0.0

        own = self.likelihood.peaks
        (ours, first), (theirs, second) = own.of(groups), batch.prior.of(columns)
        # A search along a plateau ends absurdly far out, and is no place to start from.
        scale = 1 + np.abs(batch.prior.frame.centre[:, batch.prior.first[columns[first]]])
        far = np.minimum(np.abs(own.frame.centre), np.einsum("jjn->jn", own.frame.root))[:, ours]
        ours, first = (each[(far < _ABSURD * scale).all(0)] for each in (ours, first))
        starts = Frame.joined([own.frame[ours], batch.prior.frame[theirs]])

        def rough(u: list[Array], members: Array) -> tuple[Array, float]:
            return product(u, members)[0], self.roughness

        return product, PeakSet.search(
            rough, starts, np.concatenate([first, second]), _SEARCH_STEPS
        )

    def _resolves(self, batch: InnerBatch, pairs: Array, level: int) -> Array:
        """Whether the nodes are close enough, at each peak of the prior, to see it."""
        assert self.anchors is not None
        anchors, place = self.anchors.of(pairs % self.p)
        peaks, inner = batch.prior.of(pairs[place] // self.p)
        ours, prior = self.anchors.frame[anchors[inner]], batch.prior.frame[peaks]
        reach = np.hypot(np.einsum("jjn->jn", ours.root), (prior.centre - ours.centre) / 3)
        fine = (self.rules[level][0] * reach < np.einsum("jjn->jn", prior.root)).all(0)
        return np.asarray(np.bincount(place[inner], ~fine, len(pairs)) == 0)

    def _on_kept_nodes(self, batch: InnerBatch, pairs: Array, level: int) -> tuple[Array, Array]:
        assert self.anchors is not None
        anchors, place = self.anchors.of(pairs % self.p)
        columns = pairs[place] // self.p

        def product(u: list[Array], members: Array) -> tuple[Array, float]:
            prior = self._log_prior(u, batch.hyper[:, columns[members]])
            return self._kept_likelihood(u, anchors[members], level) + prior, 0.0

        integral = Integral(product, self.anchors.frame[anchors], np.inf)
        Trapezoid(*self.rules[level], 0)(integral, np.arange(len(anchors)))
        return add_parts(integral.value, integral.error, place)

    def _kept_likelihood(self, u: list[Array], anchors: Array, level: int) -> Array:
        assert self.anchors is not None
        if level not in self.tables:
            count = len(self.anchors.owner)
            self.tables[level] = np.empty((count, *u[-1].shape[:-1])), np.zeros(count, bool)
        table, filled = self.tables[level]
        if not filled[anchors].all():
            new, places = np.unique(anchors, return_index=True)
            new, nodes = new[~filled[new]], [x[..., places[~filled[new]]] for x in u]
            values = self.anchors.shared_out(self.likelihood)(nodes, new)[0]
            table[new], filled[new] = np.moveaxis(values, -1, 0), True
        return np.moveaxis(table[anchors], 0, -1)
