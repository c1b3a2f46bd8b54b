"""Nested regressions in many groups, against dense multivariate-normal quadrature."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import symgbic
from tests.support import data_file, refusal, run, run_json


def ragged(seed, sizes=(5, 9, 6, 4, 7)):
    """Unequal groups with correlated columns."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(group), 2)) @ [[1, 0.7], [0, 1]] + group[:, None]
    a, b = rng.normal(size=(2, len(sizes)))[:, group]
    return 3 + a + (1 + b / 2) * x[:, 0] + rng.normal(size=len(group)), x, group


def dense(y, x, group, terms, varying, sigma):
    """The documented prior, with the covariance of all the rows written out."""
    n, y = len(y), y - y.mean()
    z = np.linalg.qr(np.column_stack([np.ones(n), x]))[0] * np.sqrt(n)
    own = (z[:, :varying] @ z[:, :varying].T) * (group[:, None] == group)
    size, step = np.median(np.bincount(group)), 0.4
    h = np.exp(np.arange(-5, 18, step))
    values = []
    for odds in np.exp(np.arange(-22, 22, step)):
        inner = np.eye(n) + odds / size * own
        root = np.linalg.cholesky(inner + h[:, None, None] * (z[:, :terms] @ z[:, :terms].T))
        squares = (np.linalg.solve(root, y[:, None]) ** 2).sum((1, 2))
        if sigma is None:
            value = special.gammaln(n / 2) - np.log(2) - n / 2 * np.log(np.pi * squares)
        else:
            value = -n / 2 * np.log(2 * np.pi * sigma**2) - squares / (2 * sigma**2)
        values.append(value - np.log(np.einsum("hii->hi", root)).sum(1) + np.log(odds))
        values[-1] -= 2 * np.log1p(odds)
    prior = stats.invgamma.logpdf(h, 0.5, scale=0.5) + np.log(h)
    return special.logsumexp(np.array(values) + prior, b=step**2 * tail(h, terms, step))


def tail(h, terms, step):
    """Beyond the grid the integrand falls as h^(−(terms + 1) / 2), a geometric series."""
    return np.where(h == h[-1], -1 / np.expm1(-step * (terms + 1) / 2), 1)


@pytest.mark.parametrize(("sigma", "sizes"), [(None, (1, 2, 6, 4, 3)), (0.8, (4, 7, 5))])
def test_exact_matches_dense_quadrature(sigma, sizes):
    y, x, group = ragged(1, sizes)
    for terms, model in enumerate(symgbic.regress(y, x, group, sigma=sigma).models, 1):
        parts = np.array([dense(y, x, group, terms, m, sigma) for m in range(terms + 1)])
        weights = np.array([0.5 / terms] * terms + [0.5])
        assert model.exact_all_vary == pytest.approx(parts[-1], abs=1e-6)
        assert model.exact == pytest.approx(special.logsumexp(parts, b=weights), abs=1e-6)
        assert model.varies[-1] == pytest.approx(0.5 * np.exp(parts[-1] - model.exact), abs=1e-6)
        assert model.exact_error < 1e-6
        assert (model.gbic is None) == (terms > min(sizes))


def papers_setting(seed, p=30, r=20):
    """Orthonormal designs that differ by group, unit noise, five columns of which two count."""
    rng = np.random.default_rng(seed)
    x = np.linalg.qr(rng.normal(size=(p, 6, 5)))[0]
    beta = rng.normal(1, 1, (p, 5)) * [1, 1, 0, 0, 0]
    y = np.einsum("ink,ik->in", x, beta)[:, None] + rng.normal(size=(p, r, 6))
    rows = np.repeat(x, r, axis=0).reshape(-1, 5)
    result = symgbic.regress(y.ravel(), rows, np.repeat(range(p), 6 * r), sigma=1, intercept=False)
    return result, np.einsum("ink,in->ik", x, y.mean(1))


@pytest.mark.parametrize("seed", range(10))
def test_orthonormal_designs_give_the_closed_form_and_the_true_model(seed, p=30, r=20):
    result, means = papers_setting(seed)
    closed = [
        r / 2 * (means[:, :k] ** 2).sum()
        - k * p / 2 * (np.log(r * means[:, :k].var(0).mean()) + 1)
        - (k + 1) / 2 * np.log(p)
        for k in range(1, 6)
    ]
    assert np.diff([model.gbic for model in result.models]) == pytest.approx(np.diff(closed))
    assert result.best == result.best_gbic == 2


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(-150, 150), st.floats(-1e5, 1e5), st.booleans())
def test_units_and_origins_do_not_matter(seed, power, shift, known):
    y, x, group = ragged(seed)
    scale = 10.0**power
    before = symgbic.regress(y, x, group, sigma=1 if known else None)
    moved = (x + [shift, -3]) * [-1 / scale, 7]  # noqa: RUF005
    after = symgbic.regress((y + shift) * scale, moved, group, sigma=scale if known else None)
    jacobian = len(y) * np.log(scale)
    for old, new in zip(before.models, after.models, strict=True):
        assert new.exact + jacobian == pytest.approx(old.exact, abs=1e-6)
        assert new.gbic + jacobian == pytest.approx(old.gbic, abs=1e-6)
        assert new.probability == pytest.approx(old.probability, abs=1e-6)


@pytest.mark.parametrize("spread", [0, 10, 1e4])
def test_a_common_slope_is_found_however_much_the_intercepts_differ(spread):
    rng = np.random.default_rng(2)
    group, x = np.repeat(range(30), 10), rng.normal(size=(300, 2))
    y = spread * rng.normal(size=30)[group] + x[:, 0] / 2 + rng.normal(size=300)
    result = symgbic.regress(y, x, group)
    assert result.best == 2
    assert result.models[1].varies[1] < 0.5


def test_groups_of_one_row_have_an_exact_value_and_no_gbic():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(300, 2))
    result = symgbic.regress(x[:, 0] + rng.normal(size=300), x, range(300))
    assert (result.best, result.best_gbic) == (2, None)
    assert max(model.exact_error for model in result.models) < 1e-6


def test_sleepstudy_needs_a_slope_for_each_subject(data_sets):
    command = "regress", data_sets / "sleepstudy.csv", "--y", "Reaction", "--x", "Days"
    result = run_json(*command, "--group", "Subject")
    assert (result["groups"], result["best"], result["best_gbic"]) == (18, 2, 2)
    assert min(result["models"][1]["varies"]) > 0.99
    assert "Verdict: intercept + Days" in run(*command, "--group", "Subject")[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--x", "a,twice"), "'twice' is constant, or a combination"),
        (("--x", "a,a"), "names a column twice"),
        (("--x", "y"), "both the response and a term"),
        (("--x", "copy"), "fits y exactly"),
        (("--x", "a", "--sigma", "0"), "must be positive"),
        (("--x", "a", "--no-intercept"), "2 to 25 terms"),
        (("--x", "a,twice,copy,b,c"), "too few"),
    ],
)
def test_bad_input_is_refused(tmp_path, options, words):
    rows = [f"{i % 2},{i**3},{i},{2 * i},{i**3 + 1},{i % 3},{i % 4}" for i in range(6)]
    path = data_file(tmp_path, "g,y,a,twice,copy,b,c", *rows)
    assert words in refusal("regress", path, "--y", "y", "--group", "g", *options)
