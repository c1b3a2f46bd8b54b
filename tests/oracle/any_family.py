"""log m₂ under `half-cauchy` for any family with two or three parameters, by brute force.

At each τ, all the groups and all the centres share one fine grid in θ. No engine code runs.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from tests.product_rules import product

#: By the number of parameters: the step in asinh τ, and those in θ and in the centre, in their
#: standard deviations.
STEPS = {2: (0.15, 0.45, 0.45), 3: (0.35, 0.8, 0.85)}


def grid(book, frame, step, reach, stretch):
    """Points on the line, (θ, A(θ)) there, and log weights. They thin out beyond `stretch`."""
    centre, root = frame
    most = np.ceil(stretch * np.arcsinh(reach / stretch) / step)
    t = product([np.arange(-most, most + 1) * step / stretch] * len(centre))
    t = t[:, np.linalg.norm(stretch * np.sinh(t), axis=0) < reach]
    u = centre[:, None] + root @ (stretch * np.sinh(t))
    theta, log_weight = book.theta(u)
    log_weight = log_weight + np.log(step * np.cosh(t)).sum(0) + np.log(np.diag(root)).sum()
    statistics = np.vstack([theta, book.A(theta)])
    held = np.isfinite(statistics.sum(0) + log_weight)
    return u[:, held], statistics[:, held], log_weight[held]


def frame_of(book, hyper):
    """The moments on the line of a conjugate density, and the log of its integral."""
    frame = np.zeros(len(hyper) - 1), np.eye(len(hyper) - 1)
    for _ in range(5):
        u, statistics, log_weight = grid(book, frame, 0.05 * len(hyper), 100, 1)
        weights = softmax(terms := hyper @ statistics + log_weight)
        frame = u @ weights, np.linalg.cholesky(np.cov(u, aweights=weights, bias=True))
    return frame, logsumexp(terms)


def means(book, u, h=2e-3):
    """−A′, from differences along the line."""
    slopes = []
    for axis in np.eye(len(u)):
        thetas = [book.theta(u + j * h * axis[:, None])[0] for j in (-2, -1, 1, 2)]
        slopes.append(np.tensordot([1, -8, 8, -1], [[*x, book.A(x)] for x in thetas], 1))
    slopes = np.moveaxis(slopes, -1, 0)
    return -np.linalg.solve(slopes[..., :-1], slopes[..., -1:])[..., 0].T


@np.errstate(all="ignore")
def log_evidence(book, samples, shares=False):
    """For a few small groups. With `shares`, β is scaled as it is for categories."""
    totals = np.array([[*book.psi(y).sum(1), book.size * y.shape[1]] for y in samples])
    k, overall = totals.shape[1] - 1, totals.sum(0)
    unit, prior = k * book.size, book.size * overall / overall[-1]
    if shares:
        prior = prior / book.size
        unit = (np.prod(prior[:-1]) * (1 - prior[:-1].sum())) ** (-1 / k)
    (frame, _), (_, log_mass) = frame_of(book, overall), frame_of(book, prior)
    along, across, about = STEPS[k]
    s, terms = min(np.sqrt(unit / totals[:, -1].max()), 0.5), []
    for t in np.arange(0.5, 60) * along:
        beta = unit / (tau := s * np.sinh(t)) ** 2
        # Widths, in standard deviations of the pooled θ.
        information = (beta * totals[:, -1] / (beta + totals[:, -1])).sum() + book.size
        spread, narrow = np.sqrt(overall[-1] / np.array([information, beta + totals[:, -1].max()]))
        reach = (36 - 10 * k) * spread
        u, centres, log_centre = grid(book, frame, about * spread, reach, 4 * spread)
        # A weak prior has exponential tails.
        reach += (24 - 6 * k) * np.sqrt(overall[-1] / beta * (1 + 30 * book.size / beta))
        step, stretch = across * min(narrow, spread), 4 * max(narrow, spread)
        _, nodes, log_weight = grid(book, frame, step, reach, stretch)
        peaks = (totals @ nodes).max(1)
        likelihoods = np.exp(totals @ nodes - peaks[:, None]).T
        hyper = beta * np.vstack([means(book, u), np.ones(u.shape[1])]).T
        values = [
            np.log(softmax(part @ nodes + log_weight, axis=1) @ likelihoods).sum(1)
            for part in np.array_split(hyper, len(hyper) // 8)
        ]
        value = logsumexp(np.fmax(np.concatenate(values) + prior @ centres + log_centre, -np.inf))
        terms.append(value + peaks.sum() + np.log(along * s * np.cosh(t) / (0.25 + tau**2) / np.pi))
        if terms[-1] < max(terms) - (32 - 8 * k):
            break
    return logsumexp(terms) - log_mass + book.log_h(np.hstack(samples)).sum()
