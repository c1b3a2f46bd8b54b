"""Rules for the sum or integral of h exp(ψ·θ) over one y, for many θ at once.

Panels are halved until Gauss's rule resolves them. On whole numbers that rule is the one for a sum,
so a long sum needs no correction at its ends and a short one is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symgbic.engine.base import EPS, Array, Formula, stack

#: A panel has this many Gauss nodes, and its two ends, which show what the nodes might miss.
_PANEL_ORDER = 16
#: The first panels' edges, to each side of 0: in asinh u, and on whole numbers.
_FIRST_EDGES = (
    np.array([0, 1, 2, 3, 4.5, 7, 14, 40, 700]),
    np.array([0, 18, 36, 72, 288, 2**12, 2**16, 2**22, 2**30, 2**53]),
)
#: A share of the total below exp(−this) is lost in rounding.
_LOST_NATS = 37.0
#: Past these, what keeps a panel rough is rounding or a jump, and it counts as error.
_MOST_PANELS, _MOST_HALVINGS = 400, 64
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

    def edges(self) -> Array:
        low, high = (self.low, self.high + 1) if self.whole else np.arcsinh([self.low, self.high])
        steps = _FIRST_EDGES[self.whole]
        middle = np.clip(0, low, high) if self.whole else 0
        return np.unique(np.clip(middle + np.append(-steps, steps), low, high))


@dataclass(frozen=True)
class Atoms:
    """Rows of weighted points that stand for the densities at several θ."""

    #: The θ that each row belongs to.
    owner: Array
    #: Those of one θ add up to 1.
    shares: Array
    psi: Array
    #: For each θ: the log of the total, and the relative error of a share.
    log_total: Array
    error: Array

    def mean(self, values: Array) -> Array:
        rows = np.einsum("ij,ij->i", self.shares, np.where(self.shares > 0, values, 0))
        return np.bincount(self.owner, rows, len(self.log_total))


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
    """Each is in one part of the support. Every θ that needs a panel shares its formulas."""

    def __init__(self, parts: Sequence[SupportPart], part: Array, low: Array, width: Array) -> None:
        self.parts, self.part, self.low, self.width = parts, part, low, width
        self.whole = np.array([each.whole for each in parts])[part]
        counts, which = np.unique(width * self.whole, return_inverse=True)
        rules = np.array([_panel_rule(count) for count in counts.tolist()])[which]
        scale = np.where(self.whole, 1, width)[:, None]
        x, self.weights, self.nulls = (
            low[:, None] + scale * rules[:, 0],
            scale * rules[:, 1],
            rules[:, 2:],
        )
        self.exact = self.whole & (width <= x.shape[1])
        values = []
        for j in np.unique(part):
            here = x[part == j]
            log_h, *rest = parts[j].formula(here if parts[j].whole else np.sinh(here))
            values.append(
                stack([log_h + (0 if parts[j].whole else np.log(np.cosh(here))), *rest, here])
            )
        both = np.concatenate(values, 1)
        self.log_h, self.size, self.psi = both[0], both[1], both[2:-1]

    def halved(self, chosen: Array) -> Panels:
        low, width = self.low[chosen], self.width[chosen]
        half = np.where(self.whole[chosen], width // 2, width / 2)
        lows, widths = np.ravel([low, low + half], "F"), np.ravel([half, width - half], "F")
        return Panels(self.parts, self.part[chosen].repeat(2), lows, widths)


def first_panels(parts: Sequence[SupportPart]) -> Panels:
    edges = [part.edges() for part in parts]
    part = np.repeat(np.arange(len(parts)), [len(each) - 1 for each in edges])
    lows = np.concatenate([each[:-1] for each in edges])
    return Panels(parts, part, lows, np.concatenate([np.diff(each) for each in edges]))


def find_atoms(panels: Panels, theta: Array, heat: Array, power: int) -> Atoms:
    """Atoms for (h exp(ψ·θ))^(1 / heat), which resolve moments of ψ up to an even `power`."""
    k, n = theta.shape
    owner, panel = np.divmod(np.arange(n * len(panels.low)), len(panels.low))
    # For the density and for each moment: the highest log seen, and the largest settled log mass.
    top, settled = np.full((2, 1 + k * bool(power), n), -np.inf)
    found = []
    for depth in range(_MOST_HALVINGS + 1):
        psi, log_h = panels.psi[:, panel], panels.log_h[panel]
        terms = psi * theta[:, owner, None]
        log_f = (log_h + terms.sum(0)) / heat[owner, None]
        log_f[invalid := ~np.isfinite(log_f)] = -np.inf
        heights = log_f[None]
        if power:
            if not depth:
                centre = psi.reshape(k, n, -1)[:, np.arange(n), log_f.reshape(n, -1).argmax(1)]
            moments = log_f + power * np.log(np.abs(psi - centre[:, owner, None]))
            heights = np.concatenate([heights, np.fmax(moments, -np.inf)])
        best, peak, bound = _panel_bounds(heights, panels.width[panel])
        _raise_to(top, owner, peak)
        floor = np.maximum(top - _LOST_NATS, settled) - _LOST_NATS
        at = np.arange(len(owner)), best[0]
        noise = (
            EPS
            + (EPS * panels.size[panel, best[0]] + np.abs(EPS * terms[:, *at]).sum(0)) / heat[owner]
        )
        kept = np.flatnonzero((bound + 8 * noise > floor[:, owner]).any(0))
        owner, panel, noise, invalid = owner[kept], panel[kept], noise[kept], invalid[kept].any(1)
        psi, heights, peak, bound = (each[:, kept] for each in (psi, heights, peak, bound))

        width, exact = panels.width[panel], panels.exact[panel]
        relative = np.exp(heights - np.maximum(peak, -np.finfo(float).max)[..., None])
        rough = np.abs(np.einsum("cpj,pij->cpi", relative, panels.nulls[panel])).max(2)
        span = peak[0] - heights[0].min(1)
        # A node's own rounding counts too, in proportion to the slope.
        drift = np.where(exact, 0, np.minimum(span, _LOST_NATS) * np.abs(panels.low[panel]) / width)
        noise += EPS * drift
        # Gauss's rule has twice the degree of the interpolant, and so the square of its error.
        smooth = rough**2 <= EPS * np.exp(np.fmax(settled[:, owner] - bound, 0))
        smooth |= (rough <= 8 * noise) & (span < _LOST_NATS + 8 * noise)
        done = exact | (smooth.all(0) & ~invalid)
        cliff = invalid & (width < _CLIFF) & (peak[0] > top[0, owner] - _LOST_NATS)
        stuck = ~done & ((np.bincount(owner)[owner] > _MOST_PANELS) | (depth == _MOST_HALVINGS))
        noise = np.where(cliff, np.inf, noise + stuck * rough.max(0))
        done |= stuck | cliff
        masses = peak + np.log(np.einsum("cpj,pj->cp", relative, panels.weights[panel]))
        _raise_to(settled, owner[done], masses[:, done])
        weights = panels.weights[panel[done]] * relative[0, done]
        found.append(
            (owner[done], peak[0, done], noise[done], weights, psi[:, done].swapaxes(0, 1))
        )
        if done.all():
            break
        chosen, panel = np.unique(panel[~done], return_inverse=True)
        owner, panel = owner[~done].repeat(2), np.ravel([2 * panel, 2 * panel + 1], "F")
        panels = panels.halved(chosen)

    owner, peak, noise, weights, psi = map(np.concatenate, zip(*found, strict=True))
    highest = np.full(n, -np.inf)
    np.maximum.at(highest, owner, peak)
    weights *= np.exp(peak - highest[owner])[:, None]
    total = np.bincount(owner, masses := weights.sum(1), n)
    error = np.bincount(owner, np.where(masses > 0, masses * noise, 0), n) / total
    shares = weights / total[owner, None]
    return Atoms(owner, shares, psi.swapaxes(0, 1), highest + np.log(total), error)


def _panel_bounds(heights: Array, width: Array) -> tuple[Array, Array, Array]:
    """Each panel's highest node, its log height, and a bound on the log of the panel's mass."""
    best = heights.argmax(-1)
    beside = np.clip(best[..., None] + [-1, 0, 1], 0, _PANEL_ORDER + 1)
    left, peak, right = np.moveaxis(np.take_along_axis(heights, beside, -1), -1, 0)
    # A peak may hide between nodes, and rise by about as much as the density falls to them.
    hidden = np.where((best > 0) & (best <= _PANEL_ORDER), peak - np.minimum(left, right), 0)
    return best, peak, peak + hidden + np.log(width)


def _raise_to(highest: Array, owner: Array, values: Array) -> None:
    for row, each in zip(highest, values, strict=True):
        np.maximum.at(row, owner, each)
