"""The exact evidence for a regression whose leading coefficients vary between groups.

Those are N(μ, gσ²I), the rest equal μ, and μ is N(0, hσ²I). All but g and h integrate out in
closed form.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from symgbic.engine.base import BLOCK, EPS, Array, cholesky, unconverged
from symgbic.engine.integrate.nodes import believed_below, combined
from symgbic.engine.integrate.peaks import integrate, starts_along
from symgbic.engine.integrate.rules import outer_rules
from symgbic.engine.numerics.chebyshev import chebyshev_points, to_coefficients
from symgbic.selection.regression.factors import GroupFactors

#: This many Chebyshev points carry 1 / (1 + gλ) to rounding error across a unit of log λ.
_ORDER = 14
#: Where the search for peaks starts, in log g and log h.
_SCAN = np.arange(-16.0, 64, 1.0), np.arange(-2.0, 64, 3.0)
#: In nats: the rule's aim, and the error that is still accepted where rounding prevents it.
_TOLERANCE, _WORST = 1e-7, 0.05
#: A huge log evidence has few decimals, so this share of it is allowed too.
_WORST_SHARE = 1e-10


@dataclass(frozen=True)
class Spectrum:
    """Σ_i [X y]ᵀ V_i⁻¹ [X y] = within + Σ between / (1 + gλ), where V_i = I + g X_m X_mᵀ.

    The groups' eigenvalues λ are replaced by a few Chebyshev points, so that a node costs the
    same for any number of groups.
    """

    within: Array
    eigenvalues: Array
    counts: Array
    between: Array


def spectrum_of(grouped: GroupFactors, varying: int) -> Spectrum:
    size = grouped.factors.shape[1]
    rest = grouped.factors[:, varying:].reshape(-1, size)
    axes, singular, _ = np.linalg.svd(grouped.factors[:, :varying, :varying])
    ranks = np.count_nonzero(grouped.pivots[:, :varying], axis=1)
    real = (np.arange(varying) < ranks[:, None]) & (singular > 0)
    rows = (axes.transpose(0, 2, 1) @ grouped.factors[:, :varying])[real]
    logs = 2 * np.log(singular[real])
    floors = np.floor(logs)
    panels = np.unique(floors)
    counts, between = np.zeros((len(panels), _ORDER)), np.zeros((len(panels), _ORDER, size, size))
    for j, panel in enumerate(panels):
        members = np.flatnonzero(floors == panel)
        for block in np.array_split(members, len(members) * size // BLOCK + 1):
            basis = chebvander(2 * (logs[block] - panel) - 1, _ORDER - 1) @ to_coefficients(_ORDER)
            part = rows[block]
            counts[j] += basis.sum(0)
            between[j] += (part.T * basis.T[:, None]) @ part
    eigenvalues = np.exp(panels[:, None] + (chebyshev_points(_ORDER)[0] + 1) / 2)
    return Spectrum(
        rest.T @ rest, eigenvalues.ravel(), counts.ravel(), between.reshape(-1, size, size)
    )


def regression_evidence(
    grouped: GroupFactors, spectrum: Spectrum, terms: int
) -> tuple[float, float]:
    """The log evidence for the first `terms` columns, and its numerical error."""
    kept = np.column_stack([np.eye(len(grouped.pooled) + 1, terms), grouped.response(terms)])
    within, between = (kept.T @ part @ kept for part in (spectrum.within, spectrum.between))
    # μ is measured from the pooled fit, so its prior is centred at minus that.
    prior_rows = np.column_stack([np.eye(terms), -grouped.pooled[:terms]])
    precision = (prior_rows.T @ prior_rows)[:, :, None]
    typical_size = np.median(grouped.sizes)

    def log_posterior(u: list[Array], _: Array | None = None) -> tuple[Array, Array]:
        shape = np.broadcast_shapes(u[0].shape, u[1].shape)
        log_odds, log_h = (np.broadcast_to(each, shape).ravel() for each in u)
        distinct, place = np.unique(log_odds, return_inverse=True)
        scaled = np.outer(spectrum.eigenvalues, np.exp(distinct) / typical_size)
        gram = within[:, :, None] + np.tensordot(between, 1 / (1 + scaled), (0, 0))
        matrix = gram[:, :, place] + precision * np.exp(-log_h)
        diagonal = np.einsum("jjn->nj", matrix).T
        pivots = np.einsum("jjn->jn", cholesky(matrix))
        # With y = 0 and σ known the last pivot is 0 / 0.
        squares = np.where(diagonal[-1] == 0, 0, pivots[-1] ** 2)
        log_det = (spectrum.counts @ np.log1p(scaled))[place] + terms * log_h
        log_det += 2 * np.log(pivots[:-1]).sum(0)
        uniform_shrinkage = log_odds - 2 * np.logaddexp(0, log_odds)
        zellner_siow = -(log_h + np.exp(-log_h) + math.log(2 * math.pi)) / 2
        value = (
            grouped.log_noise(squares, grouped.n) - log_det / 2 + uniform_shrinkage + zellner_siow
        )
        # A pivot loses digits by the ratio of its diagonal entry to its square.
        lost = diagonal[-1] * (1 if grouped.known_noise else grouped.n / squares)
        noise = 4 * EPS * (lost + (diagonal[:-1] / pivots[:-1] ** 2).sum(0) + np.abs(value))
        accurate = noise < believed_below(value)
        return np.where(accurate, value, -np.inf).reshape(shape), noise.reshape(shape)

    best_h = log_posterior([_SCAN[0][:, None], _SCAN[1]])[0].argmax(1)
    # However many groups there are, h is informed by a few coefficients and has long tails.
    starts = starts_along(log_posterior, np.array([_SCAN[0], _SCAN[1][best_h]]), 1.0)
    value, error, noise, _ = combined(
        integrate(log_posterior, starts, outer_rules(2, 1), _TOLERANCE)
    )
    error += noise
    if not (math.isfinite(value) and error < max(_WORST, _WORST_SHARE * abs(value))):
        raise unconverged(f"the variances of the model with {terms} terms", error)
    return value, error
