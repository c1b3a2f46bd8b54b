"""The posterior of the hyperparameters and of each group."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import symgbic
from tests.support import SHARED, data_file, needs_real_data, refusal, run, run_json

BOX = "uniform on 0.2 < alpha < 6, 0.3 < beta < 5"


def poisson_grid(t, r, nodes=400):
    """The posterior under BOX, by the midpoint rule."""
    middles = (np.arange(nodes) + 0.5) / nodes
    alpha, beta = np.meshgrid(0.2 + 5.8 * middles, 0.3 + 4.7 * middles, indexing="ij")
    terms = [stats.nbinom.logpmf(y, alpha, beta / (beta + n)) for y, n in zip(t, r, strict=True)]
    return alpha, beta, special.softmax(sum(terms))


@settings(max_examples=6)
@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0.5, 20)), min_size=2, max_size=6))
def test_everything_matches_a_plain_grid(rows):
    t, r = np.transpose(rows)
    model, (alpha, beta, weights) = symgbic.build("poisson"), poisson_grid(t, r, 240)
    found = model.posterior(model.summarize(t, exposure=r), BOX)
    assert found.means["beta"] == pytest.approx((beta * weights).sum(), rel=2e-3)
    below = np.append(0, np.cumsum(weights.sum(1)))
    expected = np.interp([0.05, 0.5, 0.95], below, np.linspace(0.2, 6, 241))
    assert list(found.quantiles["alpha"].values()) == pytest.approx(expected, abs=0.02)
    for i in range(2):
        shape, rate = alpha + t[i], beta + r[i]
        assert found.groups["estimate"][i] == pytest.approx((shape / rate * weights).sum(), 2e-3)
        for end, level in ("lower", 0.05), ("upper", 0.95):
            covered = (special.gammainc(shape, rate * found.groups[end][i]) * weights).sum()
            assert covered == pytest.approx(level, abs=1e-3)


@pytest.mark.parametrize("name", ["binomial", pytest.param("exponential", marks=pytest.mark.long)])
def test_intervals_cover_what_the_prior_draws(name):
    model, rng, hits = symgbic.build(name), np.random.default_rng(0), []
    for _ in range(16):
        alpha, beta, size = rng.uniform(1, 4), rng.uniform(5, 12), rng.integers(1, 15, 150)
        if name == "binomial":
            truth = rng.beta(alpha, beta - alpha, 150)
            groups = model.summarize(rng.binomial(size, truth), trials=size)
        else:
            truth, group = alpha / rng.gamma(beta + 1, 1, 150), np.repeat(np.arange(150), size)
            groups = model.summarize(rng.exponential(truth[group]), group)
        table = model.posterior(groups, model.Uniform(alpha=(1, 4), beta=(5, 12))).groups
        hits.append((table["lower"] < truth) & (truth < table["upper"]))
    assert 0.88 < np.mean(hits) < 0.92


def test_a_sharp_hyperprior_gives_the_textbook_normal_posterior():
    model, y = symgbic.build("normal"), 1e6 + np.array([-1.0, 0.5, 2, 4])
    groups = model.summarize(y - 1e6, sigma=0.5)
    found = model.posterior(groups, model.Uniform(alpha=(1, 1.0001), beta=(2, 2.0001)))
    mean, sd = (1 + 4 * (y - 1e6)) / 6, 6**-0.5
    assert found.groups["upper"] == pytest.approx(mean + sd * special.ndtri(0.95), abs=2e-4)
    assert found.p_D == pytest.approx(4 * 4 / 6, abs=1e-4)
    assert found.dic == pytest.approx(
        2 * found.p_D - 2 * stats.norm.logpdf(y - 1e6, mean, 0.5).sum(), abs=1e-2
    )
    assert found.groups["theta_sd"] == pytest.approx(0.5)
    near, far = (model.posterior(model.summarize(x, sigma=0.5)).groups for x in (y - 1e6, y))
    assert far["lower"] - 1e6 == pytest.approx(near["lower"], abs=1e-6)


def test_classes_have_the_intervals_of_a_dirichlet():
    model, counts = symgbic.build("multinomial"), np.array([[5, 0, 9], [20, 11, 3]])
    sharp = model.Uniform(alpha1=(1, 1.001), alpha2=(2, 2.001), beta=(6, 6.001))
    table = model.posterior(model.summarize(counts), sharp).groups
    a, b = 2 + counts[:, 1], 4 + counts[:, 0] + counts[:, 2]
    assert table["estimate2"] == pytest.approx(a / (a + b), abs=1e-3)
    assert stats.beta.cdf(table["lower2"], a, b) == pytest.approx(0.05, abs=4e-3)


def test_a_family_with_no_closed_form_has_its_maximum():
    model, y = symgbic.build("zero_truncated_poisson"), np.array([1, 1, 2, 9, 4, 3, 14, 1, 6])
    found = model.posterior(model.summarize(y))

    def loss(x):
        return (model.log_C(x[0] + y, x[1] + 1) - model.log_C(*x)).sum()

    start = [found.quantiles[name]["median"] for name in ("alpha", "beta")]
    best = optimize.minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-6})
    assert list(found.maximum.values()) == pytest.approx(best.x, rel=1e-4)


def test_groups_that_agree_have_no_maximum_and_one_estimate():
    model = symgbic.build("poisson")
    found = model.posterior(model.summarize([40] * 300))
    assert found.maximum is None
    assert "infinite" in found.notes["maximum"]
    assert found.groups["estimate"] == pytest.approx(40, abs=0.01)
    assert 0.55 < found.groups["upper"][0] - 40 < 1.2


def test_the_terms_add_up():
    model = symgbic.build("poisson")
    groups = model.summarize([0, 3, 9, 14, 2, 30], exposure=[1, 2, 3, 2, 1, 4])
    found, result = model.posterior(groups, null=1), model.evidence(groups, null=1)
    assert sum(found.terms["laplace"].values()) == pytest.approx(result.laplace)
    assert found.complexity["both_models"] == pytest.approx(
        -np.log((np.exp(result.null) + np.exp(result.exact)) / 2)
    )
    inside = model.summarize([3, 9, 14, 2, 30])
    terms, result = model.posterior(inside).terms["gbic_less_bic"], model.evidence(inside)
    assert terms["boundary"] == 0
    assert sum(terms.values()) == pytest.approx(result.gbic - result.bic)


def test_a_row_of_the_sensitivity_table_is_the_evidence_on_a_scaled_box():
    model = symgbic.build("poisson")
    groups = model.summarize([0, 3, 9, 14, 2])
    rows = {row["spread"]: row for row in model.posterior(groups, BOX).sensitivity}
    wider = model.Uniform(alpha=(0.2 / 4, 6 / 4), beta=(0.3 / 4, 5 / 4))
    assert rows[2]["log_bf_pooled"] == pytest.approx(model.evidence(groups, wider).log_bf_pooled)


def test_a_bound_that_binds_is_named():
    model, rng = symgbic.build("poisson"), np.random.default_rng(0)
    tight, loose = (
        model.summarize(rng.poisson(20 * rng.gamma(a, 1 / b, 200)), exposure=20)
        for a, b in ((40, 20), (3, 2))
    )
    assert "the upper end of alpha" in model.posterior(tight, BOX).piled_on
    assert model.posterior(loose, BOX).piled_on == []


def test_an_improper_posterior_is_refused():
    model = symgbic.build("poisson")
    with pytest.raises(model.InputError, match="so is the posterior"):
        model.posterior(model.summarize([3, 5, 4]), "uniform on alpha > 0, beta > 0")


def test_the_csv_keeps_labels_as_text(tmp_path):
    data = data_file(tmp_path, "site,y", "=1+1,0", "01,7", "-3,2")
    job = "posterior", data, "--family=poisson", "--y=y", "--group=site"
    assert run(*job, "--details", "--csv", tmp_path / "out.csv")[0] == 0
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = {row["group"]: row for row in csv.DictReader(file)}
    assert set(rows) == {"'=1+1", "01", "-3"}
    assert rows["'=1+1"]["theta"] == ""
    assert "will not be overwritten" in refusal(*job, "--csv", data)
    assert "probability" in refusal(*job, "--level=90")


def published(name, family, y, known, *more):
    data = SHARED / "data" / f"{name}.csv"
    return run_json("posterior", data, "--family", family, "--y", y, "--set", known, *more)


@needs_real_data
def test_published_values():
    rats = published(
        "rat_tumours",
        "binomial",
        "y",
        "trials=K",
        "--hyperprior",
        "beta^(-5/2) on 0 < alpha < beta < 1000",
    )["means"]
    assert (round(rats["alpha"], 2), round(rats["beta"] - rats["alpha"], 1)) == (2.40, 14.3)
    pumps = published("pumps", "poisson", "x", "exposure=t")["maximum"]
    assert list(pumps.values()) == pytest.approx([0.822965, 1.261653], abs=1e-6)
    alpha, beta = published("lahman_career", "binomial", "H", "trials=AB")["maximum"].values()
    assert [alpha, beta - alpha] == pytest.approx([74.636, 222.380], abs=1e-3)


def test_an_unknown_sigma_has_the_textbook_maximum_and_wider_intervals():
    model, rng = symgbic.build("normal"), np.random.default_rng(0)
    y = 100 + rng.normal(0, 3, (6, 1)) + rng.normal(0, 2, (6, 3))
    group = np.repeat(np.arange(6), 3)
    found = model.posterior(model.summarize(y.ravel(), group))
    within = y.var(1, ddof=1).mean()
    assert found.maximum["sigma"] == pytest.approx(within**0.5, rel=1e-5)
    assert 1 / found.maximum["beta"] == pytest.approx(y.mean(1).var() - within / 3, rel=1e-5)

    # Under a prior on the means that is all but flat, each has Student's t.
    flat = model.Uniform(alpha=(-1e-9, 1e-9), beta=(1e-9, 2e-9))
    table = model.posterior(model.summarize(y.ravel(), group), flat).groups
    expected = stats.t.ppf(0.95, 12, y.mean(1), (within / 3) ** 0.5)
    assert table["upper"] == pytest.approx(expected, abs=3e-3)


def test_groups_a_billion_errors_apart_keep_their_intervals():
    model, y = symgbic.build("normal"), 1e6 * np.random.default_rng(0).normal(size=6)
    found = model.posterior(model.summarize(y, sigma=1e-3))
    assert found.groups["upper"] - y == pytest.approx(1e-3 * special.ndtri(0.95), rel=1e-3)
    assert found.p_D == pytest.approx(6, abs=0.01)
