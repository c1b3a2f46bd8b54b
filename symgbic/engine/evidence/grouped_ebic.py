"""EBIC for a θ in each group. The information is block diagonal, so the cost is linear in p."""

import math
from dataclasses import replace

import numpy as np

from symgbic.engine.base import Array, Undefined
from symgbic.engine.data.groups import Groups
from symgbic.engine.ebic.criterion import robust_costs, whiten


def grouped_ebic(groups: Groups, null: Array | None) -> tuple[float, float, float]:
    """EBIC, EBIC* and the log Bayes factor against the null, or else against one θ.

    Then the groups' centre is common, and each contrast counts by one less its leverage, which
    makes p − 1 in all and favours no group.
    """
    model, theta, n = groups.model, groups.estimates, groups.n
    if len(groups.boundary):
        raise Undefined("a group's MLE is on the boundary, where it has no information")
    if not n.min() >= 1:
        raise Undefined("a group has fewer than one observation")
    if groups.log_unit:
        # ψ's unit enters only through the flat prior, which both models have once.
        plain, star, log_bf = grouped_ebic(replace(groups, log_unit=0.0), null)
        unit = 2 * groups.log_unit * (null is None)
        return plain - unit, star - unit, log_bf
    user_theta = groups.theta_from_origin(theta)
    information = np.moveaxis(groups.r * model.variance(user_theta), -1, 0)
    base = 2 * groups.log_likelihood(theta)
    if null is not None:
        contrasts = (user_theta - groups.theta_from_origin(null[:, None])).T
        precision, counts, simpler = information, 1.0, 2 * groups.log_likelihood(null[:, None])
    else:
        if groups.p < 2:
            raise Undefined("there is one group, and no null to test it against")
        total = groups.sum(information.T)
        centre = np.linalg.solve(
            total, groups.sum(np.einsum("nij,jn->in", information, user_theta))
        )
        rest = total - information
        inflation = total / rest if model.k == 1 else np.linalg.solve(rest, total)
        contrasts, precision = user_theta.T - centre, information @ inflation
        leverage = np.einsum("nij,ji->n", information, np.linalg.inv(total)) / model.k
        counts = 1 - leverage
        n = 1 / (counts**2 / n + leverage**2 / (groups.sum(n) - n))
        pooled = groups.pooled
        at_pooled = pooled.r[0] * model.variance(groups.theta_from_origin(pooled.anchors))[:, :, 0]
        base += _flat_prior(total)
        simpler = 2 * pooled.log_likelihood(pooled.anchors) + _flat_prior(at_pooled)
    to_z = np.sqrt(precision) if model.k == 1 else whiten(precision)[0]
    z_squared = np.square(np.einsum("nij,nj->in", to_z, contrasts))
    plain, star, _ = (
        base - groups.sum(counts * cost.sum(0)) for cost in robust_costs(z_squared, n)
    )
    if not np.isfinite(plain):
        raise Undefined("a group's information is too small beside the others'")
    return float(plain), float(star), float(plain - simpler) / 2


def _flat_prior(information: Array) -> float:
    return len(information) * math.log(2 * math.pi) - float(np.linalg.slogdet(information)[1])
