"""Right-censored lifetimes, against SciPy's survival functions and a formula done by hand."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import symgbic
from tests.oracle.half_cauchy import tau_rule

#: Each family's known quantities, and its distribution at θ = −x.
LIFETIMES = {
    "exponential": ({}, lambda x: stats.expon(scale=1 / x)),
    "weibull": ({"shape": 1.5}, lambda x: stats.weibull_min(1.5, scale=x ** (-1 / 1.5))),
    "rayleigh": ({}, lambda x: stats.rayleigh(scale=(2 * x) ** -0.5)),
    "pareto": ({"minimum": 0.25}, lambda x: stats.pareto(x, scale=0.25)),
    "lomax": ({"scale": 2}, lambda x: stats.lomax(x, scale=2)),
    "burr": ({"shape": 3, "scale": 2}, lambda x: stats.burr12(3, x, scale=2)),
    "gompertz": ({"growth": 0.4}, lambda x: stats.gompertz(x / 0.4, scale=1 / 0.4)),
}
Y = np.array([0.4, 1.1, 2.0, 0.7, 2.5, 2.5, 1.6, 0.3, 0.9, 1.8, 2.5, 0.5])
EVENT = np.array([1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0, 1])
#: The second group has no event.
GROUP = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3])
NODES, WEIGHTS = np.polynomial.legendre.leggauss(60)
UNIT, SHARES = (NODES + 1) / 2, WEIGHTS / 2


def log_likelihoods(distribution):
    return np.where(EVENT, distribution.logpdf(Y), distribution.logsf(Y))


def log_marginal(lifetime, alpha, beta):
    """The rate has a gamma prior, and a group's likelihood is c · x^events · exp(−x · exposure)."""
    exposure, events = np.bincount(GROUP, -lifetime(1).logsf(Y)), np.bincount(GROUP, EVENT)
    total = log_likelihoods(lifetime(1)).sum() + exposure.sum()
    for t, r in zip(exposure, events, strict=True):
        total = total + gammaln(beta + r + 1) - gammaln(beta + 1)
        total = total + (beta + 1) * np.log(alpha) - (beta + r + 1) * np.log(alpha + t)
    return total


@pytest.mark.parametrize("name", LIFETIMES)
def test_a_censored_row_is_a_survival_probability(name):
    (known, lifetime), module = LIFETIMES[name], symgbic.build(name)
    groups = module.summarize(Y, GROUP, event=EVENT, **known)
    assert groups.r.tolist() == [3, 0, 2, 2]
    result = module.evidence(groups, module.Uniform(alpha=(1, 5), beta=(0, 3)), null=-0.8)
    assert result.null == pytest.approx(log_likelihoods(lifetime(0.8)).sum(), rel=1e-12)
    values = log_marginal(lifetime, 1 + 4 * UNIT, 3 * UNIT[:, None])
    assert result.exact == pytest.approx(logsumexp(values, b=np.outer(SHARES, SHARES)), abs=1e-6)


@pytest.mark.parametrize("name", LIFETIMES)
def test_the_default_hyperprior_counts_only_events(name):
    (known, lifetime), module = LIFETIMES[name], symgbic.build(name)
    result = module.evidence(module.summarize(Y, GROUP, event=EVENT, **known))
    mean = -lifetime(1).logsf(Y).sum() / EVENT.sum()
    log_x, step = np.linspace(-25, 25, 1500, retstep=True)

    def given(tau):
        beta, x = tau**-2, np.exp(log_x)
        centre = stats.gamma.logpdf(x, 2, scale=1 / mean) + log_x
        return np.exp(log_marginal(lifetime, beta / x, beta) + centre - result.exact).sum() * step

    taus, weights = tau_rule(0.1)
    assert weights @ [*map(given, taus)] == pytest.approx(1, abs=1e-6)
    assert result.boundary_groups == 1
    assert np.isfinite([result.gbic, result.pooled]).all()


def test_bic_gives_a_group_without_events_its_supremum():
    module = symgbic.build("exponential")
    t, r, n = (np.bincount(GROUP, column) for column in (Y, EVENT, None))
    expected = (r * np.log(np.maximum(r, 1) / t) - r - np.log(n) / 2).sum()
    result = module.evidence(module.summarize(Y, GROUP, event=EVENT))
    assert result.bic == pytest.approx(expected, abs=1e-8)


def test_every_row_is_an_event_by_default():
    module = symgbic.build("weibull")
    plain = symgbic.Family(
        name="plain", A="log(-theta)", h="1.5*sqrt(y)", psi="y^1.5", support="y > 0"
    )
    plain = symgbic.build(plain)
    found = module.evidence(module.summarize(Y, GROUP, shape=1.5))
    expected = plain.evidence(plain.summarize(Y, GROUP))
    for field in ("exact", "laplace", "gbic", "bic", "pooled"):
        assert getattr(found, field) == pytest.approx(getattr(expected, field), abs=1e-9)


def test_data_with_no_event_need_an_explicit_hyperprior():
    module = symgbic.build("exponential")
    groups = module.summarize(Y, GROUP, event=0)
    with pytest.raises(module.InputError, match="explicit"):
        module.evidence(groups)
    alpha, beta = 1 + 4 * UNIT, 3 * UNIT[:, None]
    survival = np.prod([(alpha / (alpha + t)) ** (beta + 1) for t in np.bincount(GROUP, Y)], axis=0)
    result = module.evidence(groups, module.Uniform(alpha=(1, 5), beta=(0, 3)))
    assert result.exact == pytest.approx(np.log(SHARES @ survival @ SHARES), abs=1e-6)


@pytest.mark.parametrize("event", [2, 0.5, -1])
def test_an_event_is_0_or_1(event):
    module = symgbic.build("exponential")
    with pytest.raises(module.InputError, match="event is"):
        module.summarize(Y, GROUP, event=event)
