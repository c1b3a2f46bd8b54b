"""EBIC rests on the likelihood that was fitted, whatever else the model holds or later becomes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from symgbic import InputError, compare, ebic, select
from symgbic.selection.fits import reading
from tests.selection.test_fits import (
    BINARY,
    COUNTS,
    FRAME,
    NORMAL,
    OFFSET,
    POSITIVE,
    SUCCESSES,
    N,
    W,
    X,
)
from tests.support import refusal, run_json

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::UserWarning")
families, links = sm.families, sm.families.links

SCALES = [{}, {"scale": 1.0}, {"scale": 3}, {"scale": "dev"}]


@pytest.mark.parametrize("method", ["IRLS", "newton"])
@pytest.mark.parametrize("first", SCALES, ids=str)
def test_a_later_fit_of_the_model_changes_nothing(first, method):
    model, known = sm.GLM(NORMAL, X), first.get("scale") in (1, 3)
    fit = model.fit(method=method, **first)
    variance = first["scale"] if known else np.mean(fit.resid_response**2)
    loglik = stats.norm.logpdf(NORMAL, fit.mu, np.sqrt(variance)).sum()
    for later in SCALES:
        model.fit(**later)
        for result in ebic(fit), ebic(pickle.loads(pickle.dumps(fit))):
            assert result.loglik == pytest.approx(loglik, abs=1e-8)
            assert ("log dispersion" in result.common) != known


def test_a_scale_that_is_fixed_at_its_estimate_is_known():
    model = sm.GLM(POSITIVE, X, families.Gamma(links.Log()))
    assert ebic(model.fit(scale=model.fit().scale)).common == ["const"]


def test_a_later_model_with_the_same_family_changes_nothing():
    family, pairs = families.Binomial(), np.column_stack([SUCCESSES, W - SUCCESSES])
    fit = sm.GLM(pairs, X, family).fit()
    sm.GLM(pairs[:30] + 1, X[:30], family).fit()
    assert ebic(fit).loglik == pytest.approx(stats.binom.logpmf(SUCCESSES, W, fit.mu).sum())


MODELS = {
    "ols": (smf.ols, NORMAL, {}),
    "wls": (smf.wls, NORMAL, {}),
    "logit": (smf.logit, BINARY, {}),
    "probit": (smf.probit, BINARY, {}),
    "poisson": (smf.poisson, COUNTS, {}),
    "glm": (smf.glm, COUNTS, {"family": families.Poisson()}),
}
KEYWORDS = dict.fromkeys(["weights", "freq_weights", "var_weights", "exposure"], W)
KEYWORDS |= {"offset": OFFSET, "scaletype": 2.0, "sigma": W}


@pytest.mark.parametrize("keyword", KEYWORDS)
@pytest.mark.parametrize("name", MODELS)
def test_a_keyword_counts_only_if_it_changed_the_fit(name, keyword):
    make, y, options = MODELS[name]
    data = FRAME.assign(y=y)
    plain = make("y ~ a + b", data, **options).fit()
    given = make("y ~ a + b", data, **options, **{keyword: KEYWORDS[keyword]}).fit()
    if np.allclose(given.params, plain.params, rtol=1e-12):
        assert ebic(given).ebic == pytest.approx(ebic(plain).ebic, abs=1e-9)
        assert compare({"given": given, "plain": plain})["given"].probability == pytest.approx(0.5)
    elif (name, keyword) == ("glm", "var_weights"):
        expected = stats.poisson.logpmf(W * y, W * given.mu).sum()
        assert ebic(given).loglik == pytest.approx(expected, abs=1e-6)
    else:
        assert ebic(given).loglik == pytest.approx(given.llf, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "keyword"), [("OLS", "freq_weights"), ("Logit", "freq_weights"), ("GLM", "weights")]
)
def test_a_misreading_is_caught_though_it_leaves_the_estimate_alone(name, keyword, monkeypatch):
    """As it would be, were statsmodels to change which keywords it uses."""
    fit = getattr(sm, name)(BINARY, X).fit()
    setattr(fit.model, keyword, np.full(N, 2.0))
    monkeypatch.setitem(reading._MODELS, name, (keyword,))
    with pytest.raises(InputError, match="not what was fitted"):
        ebic(fit)


def binary(link):
    return sm.GLM(BINARY, X, families.Binomial(link)).fit()


def test_links_are_told_apart_by_their_values():
    narrow, wide = (binary(links.CDFLink(stats.norm(0, scale))) for scale in (1, 10))
    with pytest.raises(InputError, match="two kinds of cdflink"):
        compare(narrow, wide)
    odds = (families.NegativeBinomial(links.NegativeBinomial(a), alpha=1) for a in (1, 5))
    with pytest.raises(InputError, match="one link"):
        compare([sm.GLM(COUNTS, X[:, :1], family).fit() for family in odds])
    for alike in (
        (narrow, sm.Probit(BINARY, X).fit()),
        (binary(links.CDFLink(stats.logistic)), binary(links.Logit())),
        [ebic(fit, test_intercept=True) for fit in (narrow, wide)],
    ):
        assert compare(*alike).models[1].log_bf == pytest.approx(0, abs=1e-5)


RATES = pd.DataFrame({"y": COUNTS, "t": 1.0 * W, "a": X[:, 1], "g": np.resize(list("uvw"), N)})
#: With a far regressor and a level of its own, which would show if the row had any part.
EMPTY = pd.DataFrame({"y": 0, "t": 0.0, "a": [1e6, 0], "g": ["alone", "u"]})
PADDED = pd.concat([EMPTY, RATES, EMPTY], ignore_index=True)


@pytest.mark.parametrize("criterion", ["ebic", "bic"])
def test_select_ignores_a_row_with_no_exposure_and_no_events(criterion):
    plain, padded = (select(d, "y", exposure="t", criterion=criterion) for d in (RATES, PADDED))
    assert padded == plain


def test_select_names_a_row_with_events_but_no_exposure(tmp_path):
    command = "select", tmp_path / "rates.csv", "--y", "y", "--exposure", "t"
    PADDED.to_csv(command[1], index=False)
    assert run_json(*command)["observations"] == N
    PADDED.assign(y=PADDED.y.mask(PADDED.index == N + 2, 3)).to_csv(command[1], index=False)
    assert f"row {N + 3}" in refusal(*command)
    with pytest.raises(InputError, match="numbers the rows"):
        select(PADDED.assign(id=PADDED.index), "y", exposure="t")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fit_ignores_a_row_with_no_exposure_and_no_events():
    padded = PADDED[PADDED.a < 1e6]
    fits = (smf.poisson("y ~ a", d, exposure=d.t).fit([0, 0]) for d in (RATES, padded))
    plain, padded = map(ebic, fits)
    assert padded.ebic == pytest.approx(plain.ebic, abs=1e-8)
