"""Families that are given as a density and its parameters."""

import itertools
import sys
import types

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import symgbic
from symgbic.compiler import compile_family
from tests.support import data_file, family_file, refusal, run, run_json
from tests.textbook import COUNTS, POSITIVE, TEXTBOOK, keys

GROUP = np.arange(60) % 3
#: Their natural forms are tested like the others, but building them takes a second or more.
SLOW = {"zeta", "von_mises", "negative_binomial", "truncated_exponential", "log_series"}
#: Other cases build these, or a family of the same shape.
COVERED = {"binomial", "gamma_rate", "exponential", "gamma", "lognormal"}


def built(table, **known):
    family = symgbic.Family(**table)
    family = family.fix(**{name: known[name] for name in family.constants})
    module = sys.modules["from_density"] = types.ModuleType("from_density")
    exec(compile_family(family), vars(module))
    return module


def log_density(law, y):
    return law.logpmf(y) if hasattr(law, "pmf") else law.logpdf(y)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_natural_form_is_scipys_density(name):
    _, values, known, _, law = TEXTBOOK[name]
    family = symgbic.Family(**keys(name))
    own = family.parameters
    point = {sp.Symbol(key, real=True): value for key, value in (values | known).items()}
    theta = {x: g.subs(point) for x, g in zip(family.theta, own.to_theta, strict=True)}
    exponent = sum(T * x for T, x in zip(family.psi, theta.values(), strict=True))
    total = sp.log(family.h) + exponent + family.size * family.A.subs(theta)
    y = law.rvs(3, random_state=0)
    ours = [float(total.subs(point).subs(family.y[0], value)) for value in y.tolist()]
    assert ours == pytest.approx(log_density(law, y), abs=1e-11)
    if name != "no_inverse":
        back = [float(p.subs(theta).subs(point)) for p in own.from_theta]
        assert back == pytest.approx(list(values.values()))
    assert symgbic.Family.from_toml(family.to_toml()) == family


@pytest.mark.parametrize("name", sorted(set(TEXTBOOK) - SLOW - COVERED))
@pytest.mark.sliced(every=3)
def test_module_takes_the_null_and_gives_estimates_in_the_parameters(name):
    _, values, known, _, law = TEXTBOOK[name]
    module, y = built(keys(name), **known), law.rvs(60, random_state=1)
    groups = module.summarize(y, GROUP, **known)

    def at(null):
        return module.evidence_under(module.MODEL, groups, "shrinkage", null)

    assert at(values).null == pytest.approx(log_density(law, y).sum(), abs=1e-10)
    best = at(None).estimates["pooled"]
    for key, value in best.items():
        assert max(at(best | {key: value * s}).null for s in (0.9999, 1.0001)) < at(best).null


@pytest.mark.parametrize(
    ("name", "listed", "known"),
    [
        ("poisson", "poisson", {"exposure": 2}),
        ("exponential_mean", "exponential", {}),
        ("normal_mean", "normal", {"sigma": 2}),
    ],
)
def test_evidence_is_that_of_the_catalogue_family(name, listed, known):
    _, _, own, _, law = TEXTBOOK[name]
    y, ours, theirs = law.rvs(60, random_state=2), built(keys(name)), symgbic.build(listed)
    result = ours.evidence(ours.summarize(y, GROUP, **own))
    expected = theirs.evidence(theirs.summarize(y, GROUP, **known))
    for field in ("exact", "pooled", "bic"):
        assert getattr(result, field) == pytest.approx(getattr(expected, field), abs=1e-6)


NAMES = ["lambda", "beta", "gamma", "alpha", "E", "I", "N", "S", "np", "x0", "t", "r"]


@pytest.mark.parametrize(("rate", "shape"), [*itertools.pairwise([*NAMES, NAMES[0]])])
@pytest.mark.sliced(every=2)
def test_names_do_not_change_the_numbers(rate, shape):
    density = f"{rate}^{shape} * y^({shape}-1) * exp(-{rate}*y) / gamma({shape})"
    module = built(
        {"name": "f", "density": density, "parameters": [rate], "known": {shape: {}}} | POSITIVE
    )
    shapes = 1.0 + np.arange(60) % 4
    y = stats.gamma(shapes).rvs(random_state=3) / (1 + GROUP)
    groups = module.summarize(y, GROUP, **{shape.replace("lambda", "lambda_"): shapes})
    result = module.evidence(groups, null={rate: 2})
    assert result.null == pytest.approx(stats.gamma(shapes, scale=0.5).logpdf(y).sum(), abs=1e-10)
    assert result.estimates["pooled"] == {rate: pytest.approx(shapes.sum() / y.sum())}
    # A gamma row is an exponential one of that size, and h cancels from the Bayes factor.
    plain = symgbic.build("exponential")
    rows = np.repeat(np.arange(60), shapes.astype(int))
    expected = plain.evidence(plain.summarize((y / shapes)[rows], GROUP[rows]))
    assert result.log_bf_pooled == pytest.approx(expected.log_bf_pooled, abs=1e-6)


@pytest.mark.parametrize("shape", ["alpha", "beta", "gamma"])
def test_a_natural_form_takes_such_names_too(shape):
    table = {"A": "log(-theta)", "h": f"y^({shape}-1) / gamma({shape})", "size": shape}
    module = built(table | POSITIVE | {"name": "f", "known": {shape: {"domain": f"{shape} > 0"}}})
    y = stats.gamma(3).rvs(60, random_state=4)
    result = module.evidence(module.summarize(y, GROUP, **{shape: 3}), null=-1)
    assert result.null == pytest.approx(stats.gamma(3).logpdf(y).sum(), abs=1e-10)


@settings(max_examples=4)
@given(st.integers(1, 5), st.integers(1, 4))
def test_powers_of_the_parameter_and_of_y(a, b):
    density = f"{b} * y^{b - 1} * exp(-y^{b} / s^{a}) / s^{a}"
    family = symgbic.Family(name="f", density=density, parameters=["s"], **POSITIVE)
    ((s,), (y,), (theta,)) = family.parameters.symbols, family.y, family.theta
    assert (family.psi[0] * family.parameters.to_theta[0]).equals(-(y**b) / s**a)
    assert family.A.subs(theta, family.parameters.to_theta[0]).subs(s, 2).equals(-a * sp.log(2))


@pytest.mark.parametrize(
    ("density", "parameters", "others", "message"),
    [
        ("1 / (pi*(1 + (y-m)^2))", "m", {}, "factor 1/((-m + y)**2 + 1) ties y to m"),
        ("k * y^(k-1) * exp(-y^k)", "k", POSITIVE, "factor exp(-y**k), through y**k,"),
        ("exp(-abs(y-m)) / 2", "m", {}, "through abs(m - y), ties y to m"),
        ("gamma(y+r)/(gamma(r)*y!) * p^r * (1-p)^y", "rp", COUNTS, "factor gamma(r + y) ties"),
        ("2*y / b^2", "b", {"support": "0 < y < b"}, "moves with the parameter b"),
        ("1 / b", "b", {"support": "0 < y < b"}, "only its support holds a parameter"),
        ("exp(-(y-m)^2 / (2*m^2)) / (m*sqrt(2*pi))", "m", {}, "curved family"),
        ("a*b * exp(-a*b*y)", "ab", POSITIVE, "cannot determine a and b"),
        ("a * exp(-a*x)", "a", {"support": "x > 0"}, "Call the observation y"),
        ("a * exp(-a*y)", "", POSITIVE, "needs the names of its parameters"),
        ("a * exp(-a*y)", "a", POSITIVE | {"h": "1"}, "h is derived from the density"),
    ],
)
def test_refusal_names_the_reason(density, parameters, others, message):
    with pytest.raises(symgbic.InputError) as error:
        symgbic.Family(name="f", density=density, parameters=list(parameters), **others)
    assert message in str(error.value)


def test_a_null_on_another_branch_is_refused():
    """Borel's μ = 2 has the θ of μ = 0.406, but is no distribution."""
    table = {"name": "borel", "density": "exp(-mu*y) * (mu*y)^(y-1) / y!", "parameters": ["mu"]}
    module = built(table | {"support": "y >= 1", "discrete": True})
    with pytest.raises(ValueError, match="mu = 2 is outside"):
        module.evidence(module.summarize([1, 2, 4]), null={"mu": 2})


def test_command_line_speaks_in_the_parameters(tmp_path):
    family = family_file(tmp_path, A=None, h=None, **keys("binomial"))
    data = data_file(tmp_path, "site,hits,n", "a,3,10", "b,9,12", "c,0,8")
    study = ("evidence", data, "--y", "hits", "--group", "site", "--family")
    ours = (*study, family, "--set", "N=n")
    fields = run_json(*ours, "--null", "p=0.5")
    expected = run_json(*study, "binomial", "--set", "trials=n", "--null=0")
    for name in ("exact", "null", "pooled", "bic", "observations"):
        assert fields[name] == pytest.approx(expected[name], abs=1e-6)
    assert fields["estimates"] == {
        "pooled": {"p": pytest.approx(0.4)},
        "groups": {"a": {"p": pytest.approx(0.3)}, "b": {"p": pytest.approx(0.75)}, "c": None},
    }
    assert run_json("derive", family)["model"]["theta"] == "log(p) - log(1 - p)"
    assert "Null: p = 0.5" in run(*ours, "--null", "p=1/2")[1]
    assert "write p=VALUE" in " ".join(run(*ours, "--null=0.5")[1].split())
    assert "p = 1.5 is outside" in refusal(*ours, "--null", "p=1.5")
    assert "no parameter 'q'" in refusal(*ours, "--null", "q=0.5")
