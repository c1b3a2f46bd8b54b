"""A family's integrals by plain product rules on the formulas of its file. No engine code runs."""

import itertools

import numpy as np
import sympy as sp
from scipy.special import erfcx, expit, hyp1f1, log_ndtr, logsumexp, softmax

from symgbic.symbolic.special import NormalCdf
from tests.oracle.half_cauchy import tau_rule

#: Nodes along each axis, by the number of axes.
Y_NODES = {1: 601, 2: 241, 3: 101}
THETA_NODES = {1: 240, 2: 80, 3: 44}
#: A is not steep here, so the prior has a long tail toward the wall: a rule's reach and nodes.
LONG_TAILS = {
    "truncated_normal": (5.2, 800),
    "good": (5.2, 200),
    "modified_half_normal": (5.2, 200),
}
#: Past this many terms, a sum is the integral of which it is the midpoint rule.
TERMS = 1500


def log_scaled_ndtr(z):
    return np.where(z < 0, np.log(erfcx(np.abs(z) / 2**0.5) / 2), log_ndtr(z) + z**2 / 2)


def function(formula, symbols):
    """The formula on arrays, with one array for each symbol."""
    # In the lower tail Φ underflows, and its log cancels against the rest of A.
    z = sp.Wild("z")
    scaled = sp.Function("log_scaled_ndtr")(z) - z**2 / 2
    formula = formula.replace(sp.log(NormalCdf(z)), scaled)
    special = {"Hyp1f1": hyp1f1, "log_scaled_ndtr": log_scaled_ndtr}
    compiled = sp.lambdify(symbols, formula, [special, "scipy", "numpy"], use_imps=False)
    return lambda x: np.real(compiled(*x)) + np.zeros(np.shape(x[0]))


def logarithm(h):
    """log h as a sum, so that factorials do not overflow."""
    terms = []
    for factor in sp.Mul.make_args(h.rewrite([sp.factorial, sp.binomial], sp.gamma)):
        base, power = factor.as_base_exp()
        terms.append(power * (sp.loggamma(*base.args) if base.func is sp.gamma else sp.log(base)))
    return sp.Add(*terms)


def between(low, high, u):
    """The real line mapped onto an interval, and the log of the map's slope."""
    if np.isinf(low).all() and np.isinf(high).all():
        return u, 0 * u
    if np.isinf(low).all() or np.isinf(high).all():
        return (high - np.exp(u) if np.isinf(low).all() else low + np.exp(u)), u
    return low + (high - low) * expit(u), np.log((high - low) * expit(u) * expit(-u))


def double_exponential(low, high, count):
    t, step = np.linspace(-4.5, 4.5, count, retstep=True)
    u = np.sinh(t) * np.pi / 2
    if np.isinf([low, high]).all():
        return np.sinh(u), np.cosh(u) * np.cosh(t) * step * np.pi / 2
    x, log_slope = between(low, high, u)
    inside = (low < x) & (x < high)
    return x[inside], (np.exp(log_slope) * np.cosh(t) * step * np.pi / 2)[inside]


def product(axes):
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


class Textbook:
    """`bounds` are those of each θ_j: numbers, or functions of the components before it."""

    def __init__(self, family, known, bounds):
        values = {q.symbol: sp.nsimplify(known.get(q.name, q.default)) for q in family.known}
        self.family, self.values, self.bounds = family, values, bounds
        self.A = (
            self._A_by_rule if family.computed else function(family.A.subs(values), family.theta)
        )
        log_h = function(logarithm(family.h.subs(values)), family.y)
        # y log y is 0 at a count of 0.
        self.log_h = lambda y: log_h(np.where(family.discrete & (y == 0), 1e-300, y))
        self._psi = [
            function(
                each.subs(values).replace(sp.log, logarithm)
                if each.has(sp.factorial, sp.binomial)
                else each.subs(values),
                family.y,
            )
            for each in family.psi
        ]
        self.size = float(family.size.subs(values))
        gaps = [sp.Poly((r.gts - r.lts).subs(values), *family.y) for r in family.support]
        self._gaps = [[float(gap.coeff_monomial(m)) for m in (1, *family.y)] for gap in gaps]
        kinks = sp.Tuple(*family.psi).subs(values).atoms(sp.Abs)
        self._kinks = [float(x) for kink in kinks for x in sp.solve(kink.args[0])]
        points, weights = zip(*self._rule([]), strict=True)
        self.y, self.weights = np.transpose(points), np.array(weights)

    def psi(self, y):
        return np.array([each(y) for each in self._psi])

    def _A_by_rule(self, theta):
        with np.errstate(all="ignore"):
            table = np.vstack([self.psi(self.y), self.log_h(self.y) + np.log(self.weights)])
        table, points = table[:, np.isfinite(table).all(0)], np.reshape(theta, (self.family.k, -1))
        blocks = np.array_split(points, points.shape[1] // 500 + 1, axis=1)
        totals = [logsumexp(block.T @ table[:-1] + table[-1], axis=1) for block in blocks]
        return -np.concatenate(totals).reshape(np.shape(theta)[1:]) / self.size

    def _rule(self, outer):
        """Points and weights over the support, given the first coordinates."""
        if len(outer) == len(self.family.y):
            yield outer, 1.0
            return
        for x, weight in zip(*self._axis(outer), strict=True):
            for point, inner in self._rule([*outer, x]):
                yield point, weight * inner

    def _axis(self, outer):
        family, j = self.family, len(outer)
        # The later coordinates of a composition can be as small as zero.
        ends = [(c[j + 1], c[0] + np.dot(c[1 : j + 1], outer)) for c in self._gaps]
        low = max((-rest / slope for slope, rest in ends if slope > 0), default=-np.inf)
        high = min((-rest / slope for slope, rest in ends if slope < 0), default=np.inf)
        count = Y_NODES[min(len(family.y), 3)]
        if family.discrete:
            low = max(low, -TERMS // 2)  # No family here has a heavy tail on that side.
            whole = np.arange(low, min(high, low + TERMS) + 1)
            rules = [(whole, np.ones(len(whole)))]
            if high > whole[-1]:
                rules.append(double_exponential(whole[-1] + 0.5, high, count))
        else:
            pieces = itertools.pairwise([low, *self._kinks, high])
            rules = [double_exponential(*piece, count) for piece in pieces]
        return np.hstack(rules)

    def log_density(self, y, theta):
        return self.log_h(y) + theta @ self.psi(y) + self.size * self.A(theta)

    def distribution(self, theta):
        """The points of the rule that have mass, and their probabilities."""
        mass = self.weights * np.exp(self.log_density(self.y, theta))
        # Far out among the integers, the terms of the log density cancel to rounding error.
        held = np.isfinite(mass) & (mass > 0) & (self.y[0] < 1e12 if self.family.discrete else True)
        return self.y[:, held], mass[held]

    def moments(self, theta):
        """The total probability, and the mean and covariance of ψ for each unit of size."""
        y, mass = self.distribution(theta)
        mean = self.psi(y) @ mass
        centred = self.psi(y) - mean[:, None]
        return mass.sum(), mean / self.size, (centred * mass) @ centred.T / self.size

    def sample(self, theta, count, rng):
        """Rows drawn from among the rule's points."""
        y, mass = self.distribution(theta)
        if self.family.discrete:
            mass = mass * (y == np.round(y)).all(0)
        return y[:, rng.choice(len(mass), count, p=mass / mass.sum())]

    def theta(self, u):
        """The domain's point for a point of ℝᵏ, and the log Jacobian."""
        theta, log_jacobian = [None] * len(u), 0
        for j, ends in enumerate(self.bounds):
            theta[j], log_slope = between(*(e(theta) if callable(e) else e for e in ends), u[j])
            log_jacobian = log_jacobian + log_slope
        return np.array(theta), log_jacobian

    def log_mass(self, hyper, A=None, nodes=None):
        """−log C at columns (α, β) that lie close together, on a grid fitted to their middle."""
        k = self.family.k
        reach, count = LONG_TAILS.get(self.family.name, (3.6, nodes or THETA_NODES[k]))
        t, step = np.linspace(-reach, reach, count, retstep=True)
        t = product([t] * k)
        centre, root = np.zeros(k), np.eye(k) / 2
        for _ in range(4):
            u = centre[:, None] + root @ (2 * np.sinh(t))
            theta, log_weight = self.theta(u)
            log_weight += np.log(2 * np.cosh(t) * step).sum(0) + np.log(np.diag(root)).sum()
            statistics = np.vstack([theta, (A or self.A)(theta)])
            held = np.isfinite(statistics.sum(0) + log_weight)
            u, statistics, log_weight = u[:, held], statistics[:, held], log_weight[held]
            log_terms = hyper.mean(1) @ statistics + log_weight
            weights = np.exp(log_terms - log_terms.max())
            centre = np.average(u, axis=1, weights=weights)
            root = np.linalg.cholesky(np.atleast_2d(np.cov(u, aweights=weights, bias=True)))
        return np.array([logsumexp(column @ statistics + log_weight) for column in hyper.T])

    def log_evidence(self, samples, box, order):
        """log m₂ under a uniform hyperprior, by Gauss's rule along each side of the box."""
        nodes, weights = np.polynomial.legendre.leggauss(order)
        hyper = product([low + (high - low) * (nodes + 1) / 2 for low, high in box])
        total = -len(samples) * self.log_mass(hyper)
        for y in samples:
            totals = np.append(self.psi(y).sum(1), self.size * y.shape[1])
            total += self.log_h(y).sum() + self.log_mass(hyper + totals[:, None])
        return logsumexp(total, b=product([weights / 2] * len(box)).prod(0))

    def log_default_evidence(self, samples, A, mean, unit):
        """log m₂ under the default hyperprior, for one parameter.

        It reaches tails where the file's A cancels, so A, the mean and the unit of information at
        θ are the caller's. `unit()` is that at the overall mean.
        """
        t, step = np.linspace(-6.5, 6.5, 2700, retstep=True)
        # A weak prior that is centred beside an end of the means has a very long tail.
        stretched, slope = t + (t / 4) ** 5, 1 + 1.25 * (t / 4) ** 4
        (theta,), log_weight = self.theta(np.sinh(stretched)[None])
        log_weight = log_weight + np.log(np.cosh(stretched) * slope * step)
        low, high = self.bounds[0]
        inside = (max(low, -1e8) < theta) & (theta < min(high, 1e8))
        theta, log_weight = theta[inside], log_weight[inside]
        statistics, means = np.array([theta, A(theta)]), mean(theta)
        held = np.abs([*statistics, means, log_weight]).max(0) < 1e150
        statistics, means, log_weight = statistics[:, held], means[held], log_weight[held]

        totals = np.array([(self.psi(y).sum(), self.size * y.shape[1]) for y in samples])
        log_likelihood = totals @ statistics
        likelihood = softmax(log_likelihood, axis=1).T
        overall, every = totals.sum(0) / totals[:, 1].sum(), 8
        centres = softmax(unit() * overall @ statistics + log_weight)[::every] * every
        at = every * np.flatnonzero(centres > 1e-14)
        at = at[np.isfinite(unit(statistics[0, at]))]
        exponent = unit(statistics[0, at])[:, None] * (
            np.outer(means[at], statistics[0]) + statistics[1]
        )
        (taus, weights), terms = tau_rule(0.1), []
        for tau in taus:
            priors = softmax(exponent / tau**2 + log_weight, axis=1)
            terms.append(centres[at // every] @ (priors @ likelihood).prod(1))
        constant = self.log_h(np.hstack(samples)).sum() + logsumexp(log_likelihood, axis=1).sum()
        return constant + np.log(np.dot(terms, weights))
