"""The engine's integral over a stratum's hyperparameters, with nodes that can be used again."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from symgbic.engine.base import Array, unconverged
from symgbic.engine.evidence.starts import first_width
from symgbic.engine.integrate.mode import find_mode
from symgbic.engine.integrate.nodes import Integrand, combined
from symgbic.engine.integrate.peaks import integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.selection.screening.stratum import LogDensity, Stratum

#: In nats: half the error that "exact" allows.
_TOLERANCE = 5e-7
#: The error that is still accepted when the rule can be refined no further, and the multiple of
#: the integrand's rounding that is added to it.
_WORST, _ROUNDING_MARGIN = 1e-4, 10
#: Nodes of less weight are dropped. Together they weigh less than the tolerance.
_NEGLIGIBLE = 1e-11
#: The logits at which to look for modes. Separate modes differ mostly in β.
_BETAS, _SHARES = np.arange(-12.0, 13.0), np.array([-3.0, -1.0, 1.0, 3.0])
#: Newton's method does not converge at a kink, and a rough mode is enough to start a search.
_MODE_STEPS = 10


@dataclass(frozen=True)
class Quadrature:
    """A log integral, with its nodes as columns and their normalised weights."""

    value: float
    error: float
    nodes: Array
    weights: Array


def modes(f: LogDensity, stratum: Stratum) -> Array:
    """Nodes (β, μ) near the local maxima of f."""
    integrand = _integrand(f, stratum)
    with np.errstate(all="ignore"):
        starts = starts_along(integrand, _scan(stratum), stratum.p**-0.5)
        return find_mode(integrand, starts, _MODE_STEPS).centre


def integrate_stratum(f: LogDensity, stratum: Stratum, over_share: bool = False) -> Quadrature:
    """log ∫ exp f, over (β, μ) and perhaps the share."""
    path, integrand = _scan(stratum), _integrand(f, stratum)
    with np.errstate(all="ignore"):  # The search tries nodes at which the density is 0.
        if over_share:
            heights = integrand([*path, _SHARES[:, None]], path)[0]
            path = np.vstack([path, _SHARES[heights.argmax(0)]])
        starts = starts_along(integrand, path, first_width(stratum.p))
        pieces = integrate(integrand, starts, outer_rules(len(path), stratum.p), _TOLERANCE)
    value, error, noise, parts = combined(pieces)
    if not (error := error + noise) < _WORST + _ROUNDING_MARGIN * stratum.rounding:
        raise unconverged("a stratum's hyperparameters", error)
    nodes, within = zip(*(piece.nodes() for piece in pieces), strict=True)
    weights = np.concatenate([part * each for part, each in zip(parts, within, strict=True)])
    kept = weights > _NEGLIGIBLE
    return Quadrature(value, error, np.hstack(nodes)[:, kept], weights[kept] / weights[kept].sum())


def _scan(stratum: Stratum) -> Array:
    return np.array([_BETAS, np.full_like(_BETAS, special.logit(stratum.mean))])


def _integrand(f: LogDensity, stratum: Stratum) -> Integrand:
    def integrand(u: list[Array], _: Array) -> tuple[Array, float]:
        grid = np.array(np.broadcast_arrays(*u))
        return f(grid.reshape(len(u), -1)).reshape(grid.shape[1:]), stratum.rounding

    return integrand
