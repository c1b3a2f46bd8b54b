"""Plans, against studies drawn with NumPy's own generators."""

import sys

import numpy as np
import pytest
from scipy import special

import symgbic
from tests.support import refusal, run, run_json

P = 30
POISSON = ("plan", "poisson", "--alpha", 4, "--beta", 2, "--groups", 10)


def poisson(rng, r):
    """Each gives y, and the function (t, α, β) → log(Î / I) from textbook formulas."""

    def error(t, a, b):
        laplace = (t + a) * np.log(t / r) - (r + b) * t / r + np.log(2 * np.pi / t) / 2
        return laplace - special.gammaln(a + t) + (a + t) * np.log(b + r)

    return rng.poisson(rng.gamma(4, 1 / 2, (P, 1)), (P, r)), error


def bernoulli(rng, r):
    """Under Beta(1, 1) the mean of c is infinite, and boundary groups set r."""

    def error(t, a, b):
        q = t / r
        peak = (t + a) * np.log(q) + (r + b - t - a) * np.log1p(-q)
        return peak + np.log(2 * np.pi / (t * (1 - q))) / 2 - special.betaln(a + t, r + b - t - a)

    return rng.binomial(1, rng.beta(1, 1, (P, 1)), (P, r)), error


def normal(rng, r):
    """The 1 / r term vanishes at the fitted prior, so the next one sets r."""

    def error(t, a, b):
        return (
            (t + a) * t / r
            - (r + b) * (t / r) ** 2 / 2
            + np.log1p(b / r) / 2
            - (t + a) ** 2 / (2 * (r + b))
        )

    return rng.normal(rng.normal(0, 20**-0.5, (P, 1)), 1, (P, r)), error


@pytest.mark.parametrize(
    ("draw", "alpha", "beta", "known"),
    [(poisson, 4, 2, {}), (bernoulli, 1, 2, {}), (normal, 0, 20, {"sigma": 1})],
)
@pytest.mark.sliced(every=3)
def test_the_planned_r_meets_the_tolerance_at_about_the_stated_rate(draw, alpha, beta, known):
    module, rng = symgbic.build(draw.__name__), np.random.default_rng(1)
    plan = symgbic.plan(draw.__name__, alpha=alpha, beta=beta, groups=P, tolerance=0.2, **known)

    def succeeds(r):
        y, error = draw(rng, r)
        groups = module.summarize(y.ravel(), np.repeat(np.arange(P), r), **known)
        fit = module.evidence_under(module.MODEL, groups, "shrinkage", None)
        if fit.boundary_groups:
            return False
        return abs(error(y.sum(1), fit.alpha_hat, fit.beta_hat).sum()) < 0.2

    assert np.mean([succeeds(plan.r) for _ in range(300)]) == pytest.approx(0.9, abs=0.06)
    assert np.mean([succeeds(plan.r // 3) for _ in range(100)]) < 0.8
    assert plan.predicted_r == pytest.approx(plan.r, rel=0.3)
    if draw is bernoulli:
        assert plan.boundary_chance == pytest.approx(1 - (1 - 2 / (plan.r + 1)) ** P)


def test_json_is_seeded_and_an_exposure_counts_as_rows():
    options = (*POISSON, "--tolerance", 0.001, "--studies", 50)
    plan = run_json(*options)
    assert plan == run_json(*options)
    longer = run_json(*options, "--set", "exposure=10")
    assert longer["predicted_r"] == pytest.approx(plan["predicted_r"] / 10, abs=1)
    assert longer["r"] < longer["guaranteed_r"] == pytest.approx(plan["guaranteed_r"] / 10, abs=1)


def test_the_prediction_stands_where_rows_cannot_be_drawn():
    options = ("--alpha", "3,3", "--beta", 9, "--groups", 10, "--studies", 50, "--tolerance", 1e-5)
    plan = run_json("plan", "multinomial", *options, "--set", "d=3", "--set", "trials=500")
    assert plan["r"] == plan["predicted_r"] > 1
    assert plan["measured"] is plan["guaranteed_r"] is None
    assert "outcomes" in plan["notes"][0]


def test_no_r_will_do_when_boundary_groups_persist():
    code, printed = run("plan", "poisson", "--alpha", 0.1, "--beta", 1, "--groups", 20)
    assert code == 0
    assert printed.startswith("No r up to")
    assert "none: the prior's tails" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--alpha", -1), "not proper"),
        (("--alpha", "1,2"), "needs one number"),
        (("--alpha", "x"), "--alpha is 'x'"),
        (("--groups", 1), "from 2 to 100,000"),
        (("--tolerance", "nan"), "The tolerance"),
        (("--confidence", 90), "0.5 to 0.999"),
        (("--studies", 20), "50 studies or more"),
        (("--set", "exposur=2"), "'exposure'"),
        (("--set", "exposure=0"), "positive size"),
        (("--set", "exposure=years"), "one number for exposure"),
        (("--plot", "a.txt"), ".png"),
    ],
)
def test_bad_input(options, message):
    assert message in refusal(*POISSON, *options)


def test_the_plot_sets_measured_points_near_the_predicted_lines(tmp_path):
    from symgbic.document.canvas import save

    axes = symgbic.plan("poisson", alpha=4, beta=2, groups=12, tolerance=0.05, studies=50).plot()
    curve = next(line for line in axes.lines if line.get_label() == "predicted, p = 48")
    points = [x for x in axes.lines if x.get_color() == curve.get_color() and x is not curve]
    r, measured = np.vstack([point.get_xydata() for point in points]).T
    assert measured == pytest.approx(np.interp(r, *curve.get_data()), rel=0.35)
    save(axes, tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_without_matplotlib_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in refusal(*POISSON, "--plot", tmp_path / "a.png")


def test_a_far_origin_changes_nothing():
    near, far = (
        symgbic.plan("normal", alpha=mean, beta=1, groups=10, tolerance=1e-4, studies=50, sigma=1)
        for mean in (0, 1e6)
    )
    assert far.r == pytest.approx(near.r, rel=0.25)
    assert far.measured.error == pytest.approx(near.measured.error, rel=0.3)
