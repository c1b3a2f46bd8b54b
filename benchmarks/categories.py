"""A table of counts to the exact evidence, beside a hand-written Dirichlet-multinomial Laplace."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import digamma, gammaln

import symgbic
from benchmarks.laplace import COLUMNS, SEED, compared
from benchmarks.timing import print_table, race
from symgbic.engine.base import Array


def by_hand(table: Array) -> float:
    """The default hyperprior's evidence: L-BFGS-B with an exact gradient, which is then
    differenced for the Hessian. The variables are the logs of the Dirichlet's shapes.
    """
    sizes, shares = table.sum(1), table.sum(0) / table.sum()
    log_scale = np.log(4) - np.log(shares).sum() / (len(shares) - 1)

    def loss(x: Array) -> float:
        beta = (a := np.exp(x)).sum()
        value = (gammaln(a + table) - gammaln(a)).sum()
        value -= (gammaln(beta + sizes) - gammaln(beta)).sum()
        u = np.log(beta) - log_scale
        return float(np.logaddexp(u / 2, -u / 2) - value - shares @ x + np.log(beta))

    def gradient(x: Array) -> Array:
        beta = (a := np.exp(x)).sum()
        common = (digamma(beta + sizes) - digamma(beta)).sum()
        common += (1 + np.tanh((np.log(beta) - log_scale) / 2) / 2) / beta
        return np.asarray(a * (common - (digamma(a + table) - digamma(a)).sum(0)) - shares)

    fit = minimize(loss, np.log(shares * sizes.mean()), jac=gradient, method="L-BFGS-B")
    log_det = np.linalg.slogdet(approx_fprime(fit.x, gradient, 1e-5))[1]
    constant = gammaln(sizes + 1).sum() - gammaln(table + 1).sum() - gammaln(shares).sum()
    return float(
        constant - np.log(np.pi) - fit.fun + (len(shares) * np.log(2 * np.pi) - log_det) / 2
    )


def _exact(module: Any, table: Array) -> Any:
    return module.evidence(module.summarize(table))


def _rows() -> Iterator[list[object]]:
    rng = np.random.default_rng(SEED)
    for labels, groups, differ in itertools.product((5, 30, 200), (8, 200), (True, False)):
        centre = rng.dirichlet(np.full(labels, 2.0))
        shares = rng.dirichlet(10 * labels * centre, groups) if differ else centre
        table = rng.multinomial(np.full(groups, 50 * labels), shares)
        module = symgbic.build("multinomial", d=labels)
        ours, theirs = race(partial(_exact, module, table), partial(by_hand, table))
        yield compared((labels, groups, "differ" if differ else "alike"), ours, theirs, 2)


def run() -> None:
    title = "Exact evidence for a table, against a hand-written Dirichlet-multinomial Laplace"
    print_table(title, ("labels", "groups", "rows", *COLUMNS), _rows())
