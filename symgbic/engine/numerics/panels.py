"""Rules for the sum or integral of h exp(ψ·θ) over one y, for many θ at once.

Panels are cut until Gauss's rule resolves them. On whole numbers that rule is the one for a sum,
so a long sum needs no correction at its ends and a short one is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symgbic.engine.base import EPS, Array, Formula, dot, stack

#: A panel has this many Gauss nodes, and its two ends, which show what the nodes might miss.
_PANEL_ORDER = 16
#: The first panels' edges, to each side of 0: in asinh u, and on whole numbers.
_FIRST_EDGES = (
    np.array([0, 1, 2, 3, 4.5, 7, 700]),
    np.array([0, 18, 36, 54, 72, 128, *(256 * 3 ** np.arange(9)), 2**24, 2**32, 2**53]),
)
#: A share of the total below exp(−this) is lost in rounding.
LOST_NATS = 37.0
#: Past these, what keeps a panel rough is rounding or a jump, and it counts as error.
_MOST_PANELS, _MOST_CUTS = 600, 64
#: A round costs about as much as this many panels, so a few are each cut in many.
_PANELS_A_ROUND = 400
#: A panel this narrow that still has a node with no value is at the limit of floating point.
_CLIFF = 1e-3


@dataclass(frozen=True)
class SupportPart:
    """A run of whole numbers y, or a range of u = log(y's distance from an end)."""

    #: y or u → (log h, the size of its terms, ψ). In u, h has the Jacobian.
    formula: Formula
    low: float
    high: float
    whole: bool

    def at(self, x: Array) -> Array:
        """The formulas at y, or at asinh u."""
        if self.whole:
            return stack([*self.formula(x), x])[:-1]
        log_h, size, *psi = self.formula(np.sinh(x))
        # Beside a wall of the domain, rounding alone must not make a far tail rise.
        log_h = log_h - np.where(EPS * size > 1, 4 * EPS * size, 0)
        return stack([log_h + np.log(np.cosh(x)), size, *psi])

    def edges(self) -> Array:
        low, high = (self.low, self.high + 1) if self.whole else np.arcsinh([self.low, self.high])
        steps = _FIRST_EDGES[self.whole]
        middle = np.clip(0, low, high) if self.whole else 0
        return np.unique(np.clip(middle + np.append(-steps, steps), low, high))


@dataclass(frozen=True)
class Atoms:
    """Columns of weighted points that stand for the densities at several θ."""

    #: The θ that each column belongs to.
    owner: Array
    #: Those of one θ add up to 1.
    shares: Array
    psi: Array
    #: For each θ: the log of the total, and the relative error of a share.
    log_total: Array
    error: Array

    def mean(self, values: Array) -> Array:
        columns = np.where(self.shares > 0, self.shares * values, 0).sum(0)
        return np.bincount(self.owner, columns, len(self.log_total))


@lru_cache(maxsize=512)
def _panel_rule(count: float) -> Array:
    """Nodes, weights and four null rules for `count` whole numbers from 0, or for (0, 1) if 0.

    The null rules are the two highest coefficients, and the interpolant's error at each end.
    """
    rule, n = np.zeros((6, _PANEL_ORDER + 2)), np.arange(_PANEL_ORDER + 2)
    if 0 < count <= len(n):
        rule[:2] = np.minimum(n, count - 1), n < count
        return rule
    # Golub and Welsch's method, on the recurrence of Gram's polynomials or of Legendre's.
    n, (width, last) = n[1:_PANEL_ORDER], (count, count - 1) if count else (1, 1)
    links = n * np.sqrt((width**2 - n**2 * bool(count)) / (16 * n**2 - 4))
    nodes, vectors = np.linalg.eigh(np.diag(links, -1))
    nodes += last / 2
    rule[0] = 0, *nodes, last
    rule[1:4, 1:-1] = width * vectors[0] ** 2, *(vectors[0] * vectors[-2:])
    # Where rounding has made an end the highest by far, the total must not vanish.
    rule[1, [0, -1]] = EPS**2 * width
    gaps = (nodes[:, None] - nodes) / width + np.eye(_PANEL_ORDER)
    for row, end in (4, 0), (5, -1):
        basis = 1 / (gaps.prod(1) * (rule[0, end] - nodes + EPS * width))
        rule[row, 1:-1], rule[row, end] = basis / basis.sum(), -1
    return rule


class Panels:
    """Each is a column, in one part of the support. Every θ that needs one shares its formulas."""

    def __init__(self, parts: Sequence[SupportPart], part: Array, low: Array, width: Array) -> None:
        self.parts, self.part, self.low, self.width = parts, part, low, width
        self.whole = np.array([each.whole for each in parts])[part]
        self.exact = self.whole & (width <= _PANEL_ORDER + 2)
        counts, which = np.unique(width * self.whole, return_inverse=True)
        rules = np.stack([_panel_rule(count) for count in counts.tolist()], -1)[..., which]
        scale = np.where(self.whole, 1, width)
        self.weights, self.nulls = scale * rules[1], rules[2:]
        nodes = np.split(low + scale * rules[0], np.searchsorted(part, range(1, len(parts))), 1)
        values = [each.at(x) for each, x in zip(parts, nodes, strict=True) if x.size]
        #: log h, the size of its terms and ψ.
        self.values = np.concatenate(values, -1)

    @classmethod
    def covering(cls, parts: Sequence[SupportPart]) -> Panels:
        edges = [part.edges() for part in parts]
        part = np.repeat(np.arange(len(parts)), [len(each) - 1 for each in edges])
        lows = np.concatenate([each[:-1] for each in edges])
        return cls(parts, part, lows, np.concatenate([np.diff(each) for each in edges]))

    def cut(self, chosen: Array, ways: int) -> Panels:
        edges = np.outer(self.width[chosen], np.arange(ways + 1) / ways)
        edges = np.where(self.whole[chosen, None], np.floor(edges), edges)
        lows = self.low[chosen, None] + edges[:, :-1]
        return Panels(
            self.parts, self.part[chosen].repeat(ways), lows.ravel(), np.diff(edges).ravel()
        )


def uncut_total(panels: Panels, theta: Array) -> tuple[Array, Array]:
    """The log total at each θ on these panels as they are, and its error; ∞ if a peak may hide."""
    log_f = np.tensordot(np.delete(panels.values, 1, 0).T, stack([1.0, *theta]), 1)
    np.fmax(log_f, -np.finfo(float).max, out=log_f)
    peak, ends = log_f.max(1), np.maximum(log_f[:, 0], log_f[:, -1])
    top, span = peak.max(0), peak - log_f.min(1)
    hidden = (peak > ends) & (span > 2 * LOST_NATS) & (peak + span > top - LOST_NATS)
    log_f -= top
    relative = np.exp(np.maximum(log_f, -2 * LOST_NATS, out=log_f), out=log_f)
    sums = np.vstack([panels.weights[None], panels.nulls]).transpose(2, 0, 1) @ relative
    total, rough = sums[:, 0].sum(0), np.abs(sums[:, 1:]).max(1)
    error = panels.width @ (rough**2 / relative.max(1)) / total
    return top + np.log(total), np.where(hidden[~panels.exact].any(0), np.inf, error)


def find_atoms(panels: Panels, theta: Array, heat: Array, power: int) -> Atoms:
    """Atoms for (h exp(ψ·θ))^(1 / heat), which resolve moments of ψ up to an even `power`."""
    k, n = theta.shape
    factors, found = np.vstack([np.ones(n), theta]) / heat, []
    panel: Array
    owner: Array
    panel, owner = np.nonzero(_may_count(panels, factors) | bool(power))
    # Those of the density and of each moment, over the panels that are done.
    settled_peak, settled_mass = np.full((2, 1 + k * bool(power), n), -np.inf)
    for depth in range(_MOST_CUTS + 1):
        log_h, _, *psi = values = panels.values.take(panel, -1)
        log_f = dot([log_h, *psi], factors[:, owner])
        log_f[invalid := ~np.isfinite(log_f)] = -np.inf
        heights = log_f[None]
        if power:
            if not depth:
                best = log_f.reshape(-1, n).argmax(0)
                centre = values[2:].reshape(k, -1, n)[:, best, np.arange(n)]
            moments = log_f + power * np.log(np.abs(values[2:] - centre[:, None, owner]))
            heights = np.concatenate([heights, np.fmax(moments, -np.inf)])
        peak, width = heights.max(1), panels.width[panel]
        span = peak - heights.min(1)
        # A peak may hide between nodes, but cannot rise by as much as the density falls from them.
        bound = peak + np.log(width) + np.where(peak > heights[:, [0, -1]].max(1), span, 0)
        top = _raised(settled_peak, owner, peak)
        floor = np.maximum(top - LOST_NATS, settled_mass) - LOST_NATS
        kept = np.flatnonzero(((np.fmax(bound, peak) >= floor[:, owner]) & (peak > -np.inf)).any(0))
        owner, panel, width, invalid, values, heights, peak, span, bound = (
            each.take(kept, -1)
            for each in (owner, panel, width, invalid.any(0), values, heights, peak, span[0], bound)
        )

        relative = np.exp(heights - np.maximum(peak, -np.finfo(float).max)[:, None])
        weights = relative * panels.weights.take(panel, -1)
        masses, exact = weights.sum(1), panels.exact[panel]
        sizes = dot(np.abs(values[1:]), EPS * np.abs(factors[:, owner]))
        noise = EPS + np.where(weights[0] > 0, weights[0] / masses[0] * sizes, 0).sum(0)
        done, error = exact, noise
        if not exact.all():
            # A node's own rounding counts too, in proportion to the slope.
            noise += ~exact * EPS * np.fmin(span, LOST_NATS) * np.abs(panels.low[panel]) / width
            nulls = np.einsum("cjp,ijp->cip", relative, panels.nulls.take(panel, -1))
            rough = np.abs(nulls).max(1)
            # Gauss's rule has twice the degree of the interpolant, and so the square of its error.
            smooth = rough**2 <= EPS * np.exp(np.fmax(settled_mass[:, owner] - bound, 0))
            smooth |= (rough <= 8 * noise) & (span < LOST_NATS + 8 * noise)
            done = exact | (smooth.all(0) & ~invalid)
            stuck = ~done & ((np.bincount(owner)[owner] > _MOST_PANELS) | (depth == _MOST_CUTS))
            cliff = invalid & (width < _CLIFF)
            lost = cliff & (peak[0] >= top[0, owner] - LOST_NATS)
            done, error = done | stuck | cliff, np.where(lost, np.inf, noise + stuck * rough.max(0))
        found.append([each[..., done] for each in (owner, peak[0], error, weights[0], values[2:])])
        settled_peak = _raised(settled_peak, owner[done], peak[:, done])
        if done.all():
            break
        settled_mass = _raised(settled_mass, owner[done], (peak + np.log(masses))[:, done])
        chosen, panel = np.unique(panel[~done], return_inverse=True)
        # Powers of two keep the widths few, and each has a rule of its own.
        ways = 1 << min(max((_PANELS_A_ROUND // len(panel)).bit_length() - 1, 1), 4)
        owner, panel = owner[~done].repeat(ways), np.ravel(ways * panel[:, None] + np.arange(ways))
        panels = panels.cut(chosen, ways)

    owner, peak, error, weights, atoms = (np.concatenate(x, -1) for x in zip(*found, strict=True))
    weights *= np.exp(peak - settled_peak[0, owner])
    total = np.bincount(owner, masses := weights.sum(0), n)
    error = np.bincount(owner, np.where(masses > 0, masses * error, 0), n) / total
    return Atoms(owner, weights / total[owner], atoms, settled_peak[0] + np.log(total), error)


def _may_count(panels: Panels, factors: Array) -> Array:
    """For each panel and θ. One product of matrices rules out most, at a small part of the cost."""
    log_f = np.tensordot(np.delete(panels.values, 1, 0), factors, (0, 0))
    peak = np.fmax.reduce(log_f)
    top = peak.max(0, where=peak < np.inf, initial=-np.inf)
    hidden = peak > np.fmax(np.fmax(log_f[0], log_f[-1]), -np.inf)
    return np.asarray(hidden | (peak + np.log(panels.width)[:, None] >= top - 2 * LOST_NATS))


def _raised(highest: Array, owner: Array, values: Array) -> Array:
    raised = highest.copy()
    for row, each in zip(raised, values, strict=True):
        np.maximum.at(row, owner, each)
    return raised
