"""Proved leading terms, suprema and the summary, against working by hand and against mpmath."""

import shutil
import subprocess

import mpmath
import pytest
import sympy as sp

from symgbic import compiler
from symgbic.derivation.rates import leading
from symgbic.derivation.rates.expansion import expand
from symgbic.derivation.rates.orders import Undetermined, x
from symgbic.derivation.rates.sizes import L, delta
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.symbolic.special import Hyp1f1
from tests.derivation.test_rates import derived
from tests.support import as_text, describe, refusal, run
from tools import bounds

R = sp.Rational


def alone(A, domain=""):
    return compiler.derive_with_rates(Source(f'A = "{A}"\n{domain}', "alone"), True)


@pytest.mark.parametrize(
    "f",
    [
        *(sp.loggamma(z) for z in (x, 1 / x)),
        *(sp.erfc(z) for z in (x, 3 - x)),
        *(sp.besseli(1, z) for z in (x, 1 - x, 1 / x)),
        *(sp.besselk(n, z) for n in (0, 2, R(1, 3)) for z in (x, 1 / x)),
        *(sp.zeta(z) for z in (x, 1 + 1 / x)),
        *(sp.LambertW(z) for z in (1 / x, -sp.exp(-1 - 1 / x))),
        *(Hyp1f1(R(1, 2), R(3, 2), z) for z in (x, -x)),
        sp.atan(1 - x) + sp.erf(1 - x),
        sp.log(sp.log(x) + 1 / x) * (x + 1) ** sp.sqrt(2),
    ],
    ids=str,
)
@pytest.mark.sliced(every=2)
def test_an_expansion_errs_by_no_more_than_its_rest(f):
    found, at = expand(f), mpmath.mpf(40)
    with mpmath.workdps(1000 if f.has(sp.erfc) else 50):
        exact, sum_, rest = (
            sp.lambdify(x, g, "mpmath")(at) for g in (f, found.formula(), found.rest.formula())
        )
        assert abs(exact - sum_) < 100 * rest
    assert found.rest.over(found.lead[0]).vanishes()


@pytest.mark.parametrize("f", [sp.sin(x), sp.exp(sp.exp(x)), sp.expint(2, x), sp.floor(x)], ids=str)
def test_what_has_no_rule_is_not_guessed(f):
    with pytest.raises(Undetermined):
        expand(f)


def test_leading_terms_have_their_constants():
    # A = √(−2θ), so at θ = −1 / x it is √(2 / x).
    terms = (x ** R(-1, 2), -sp.sqrt(x) / 2, -(x ** R(3, 2)) / 4, -3 * x ** R(5, 2) / 8)
    assert derived("inverse_gaussian_mean").rates.upper.leading == tuple(
        sp.sqrt(2) * term for term in terms
    )


@pytest.mark.sliced(name=["borel"])
@pytest.mark.parametrize("name", catalogue.names())
def test_the_catalogue_is_proved_and_agrees_with_the_reading(name):
    assert Source.of(name).family().k > 1 or bounds.is_proved_and_read(name)


def test_a_wrong_expansion_gives_way_to_the_reading(monkeypatch):
    expected = describe(derived("poisson"))["rates"]["rate"]
    monkeypatch.setattr(leading, "expand", lambda A: expand(2 * A))
    derivation = compiler.derive_with_rates(Source.of("poisson"), True)
    rates = describe(derivation)["rates"]
    assert rates["proved"] is False
    assert rates["rate"] == rates["h"] == expected
    assert "did not confirm" in rates["upper"]["unproved"]
    assert "(numerical)" in describe(derivation)["summary"]["rate"]


def test_an_irrational_power_from_A_alone():
    power = sp.sqrt(2)
    derivation = alone("-(-theta)^(-sqrt(2))")
    lower = derivation.rates.lower
    assert derivation.rates.proved
    assert sp.expand(lower.leading[2] + power * (power + 1) * x ** (-power - 2)) == 0
    assert sp.simplify(sp.log(-lower.edge) - delta * sp.log(L) / (power + 2)) == 0
    assert "h" not in describe(derivation)["model"]
    assert derivation.bound("1 < mean < 2", alpha=1, beta=1, from_size=200).K < 3


def test_A_alone_must_be_concave(tmp_path):
    (path := tmp_path / "convex.toml").write_text('A = "theta^2"')
    assert "Check the sign" in refusal("derive", path)


def test_suprema_follow_from_monotonicity():
    assert describe(derived("poisson"))["suprema"]["d3A"].startswith("exp(theta_hat + w) (proved")
    assert describe(alone("log(theta)"))["suprema"]["d2A"].startswith("(theta_hat - w)**(-2)")
    # For Bernoulli, |A‴| = m (1 − m) |1 − 2m|, which is greatest where 6 m (1 − m) = 1.
    fourth = derived("bernoulli").rates.signs[3]
    assert fourth.proved
    assert [sp.expand(6 * m * (1 - m)) for m, _ in fourth.turns] == [1, 1]
    assert [abs(value) for _, value in fourth.turns] == [sp.sqrt(3) / 18] * 2


@pytest.mark.long
def test_a_turn_that_has_no_proof_is_marked():
    third = derived("continuous_bernoulli").rates.signs[2]
    ((mean, value),) = third.turns
    assert not third.proved
    assert (float(mean), float(value)) == pytest.approx((1 / 2, -1 / 12), rel=1e-3)


@pytest.mark.sliced(name=["geometric"])
@pytest.mark.parametrize("name", ["geometric", "borel", "log_series"])
def test_derivatives_through_the_mean_are_the_derivatives(name):
    derivation = derived(name)
    (theta,), (mean,) = derivation.family.theta, derivation.family.mean
    for n, form in enumerate(derivation.rates.in_mean, 1):
        gap = form.subs(mean, derivation.mean[0]) - derivation.family.A.diff(theta, n)
        assert abs(gap.subs(theta, -R(17, 10)).evalf(30)) < 1e-20


def test_derive_opens_with_five_lines():
    lines = [" ".join(line.split()) for line in as_text(derived("poisson")).splitlines() if line]
    assert lines[0].startswith("poisson")
    assert lines[1:6] == [
        "variance function V(mean) = mean",
        "closed forms A, the MLE, the prior's normaliser C",
        "range S L**(-delta) <= mean <= L**(2 - delta')",
        "rate L**(5 - delta')/sqrt(r) (proved), with L = log r",
        "Model",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.long
@pytest.mark.parametrize("name", ["bernoulli", "log_series", "von_mises"])
def test_the_latex_compiles(name, tmp_path):
    (tmp_path / "a.tex").write_text(run("derive", name, "--format", "latex")[1], "utf-8")
    command = "pdflatex", "-halt-on-error", "-interaction=batchmode", "a.tex"
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Overfull" not in (tmp_path / "a.log").read_text("latin-1")
