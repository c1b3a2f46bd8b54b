"""Kernels for many shares, which would grow as the square of their number if written out."""

import numpy as np
from scipy import special

from symgbic.engine.base import Array, stack
from symgbic.engine.numerics.compensated import compensated_sum
from symgbic.engine.numerics.gamma import digamma_rest_rise, trigamma


def softmax_curvature(*theta: Array) -> Array:
    """The distinct second derivatives of −log(1 + Σ exp θ_j)."""
    shares = special.softmax(stack([*theta, 0.0]), axis=0)
    rows, columns = np.triu_indices(len(theta))
    # 1 − p would lose its digits as p nears 1.
    others = np.cumsum(shares[::-1], 0)[-2::-1]
    others[1:] += np.cumsum(shares[:-2], 0)
    entries: Array = shares[rows] * shares[columns]
    entries[rows == columns] = -shares[:-1] * others
    return entries


def dirichlet_moments(*hyper: Array) -> Array:
    """The gradient of −log C in (α, β), and then its Hessian."""
    point = stack(hyper)
    last, signs = point[-1] - point[:-1].sum(0), np.append(np.ones(len(point) - 1), -1)
    signs = signs.reshape(-1, *(1,) * last.ndim)
    hessian, own = signs * signs[:, None] * trigamma(last), np.arange(len(point))
    hessian[own, own] += signs * trigamma(point)
    return np.concatenate([signs * (special.digamma(point) - special.digamma(last)), *hessian])


def dirichlet_gradient(*arguments: Array) -> Array:
    """That of log C(α, β) − log C(α + t, β + r), from t, r, α and β.

    Each digamma is taken as a log and a small rest, and the logs become one log1p.
    """
    t, a = np.split(stack(arguments), 2)
    (t_last, t_lost), (a_last, a_lost) = _remainder(t), _remainder(a)
    cross = compensated_sum([t, a_last], [-a, t_last], [t, a_lost], [-a, t_lost])
    excess = cross / a / (a_last + t_last)
    logs = np.where(
        excess > -0.5, np.log1p(excess), np.log((a + t) / a * a_last / (a_last + t_last))
    )
    slopes: Array = digamma_rest_rise(a, t) - digamma_rest_rise(a_last, t_last) + logs
    slopes[-1] *= -1
    return slopes


def _remainder(parts: Array) -> tuple[Array, Array]:
    """The last row less the others, and what rounding took from that."""
    terms = [[parts[-1]], *([-each] for each in parts[:-1])]
    value = compensated_sum(*terms)
    return value, compensated_sum(*terms, [-value])
