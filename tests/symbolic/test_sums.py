"""Sums that are not written out, against their closed forms."""

import mpmath
import pytest
import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import expression, reads_back
from symgbic.symbolic.evaluate import numeric

T = sp.Symbol("t", real=True)


@pytest.mark.parametrize(
    ("formula", "closed", "t"),
    [
        ("sum(t^j/j!, j, 0, oo)", "exp(t)", 3),
        ("sum(t^j/j!, j, 0, oo)", "exp(t)", 1e7),
        ("sum(j^-t, j, 1, oo)", "zeta(t)", 1.5),
        ("sum(exp(t*y), y, -oo, 0)", "1/(1 - exp(-t))", 1e-4),
        ("sum(2^-abs(j - t), j, -oo, oo)", "3", -50),
        ("sum(binomial(t, j), j, 0, t)", "2^t", 10_000),
        ("sum(j, j, 1, t)", "t*(t + 1)/2", 10_000),
        ("sum(sum(i, i, 1, j), j, 1, t)", "binomial(t + 2, 3)", 7),
        ("prod(j, j, 1, t)", "t!", 5),
    ],
)
def test_a_sum_has_its_closed_value(formula: str, closed: str, t: float) -> None:
    ours, theirs = (expression(text, {"t": T}, "A") for text in (formula, closed))
    assert reads_back(ours)
    with mpmath.workprec(128):
        assert abs(numeric(ours, T)(t) / numeric(theirs, T)(t) - 1) < 1e-25


@pytest.mark.parametrize("term", ["j^-t", "t^j", "(1 + t)^j"])
def test_a_divergent_sum_is_infinite(term: str) -> None:
    assert numeric(expression(f"sum({term}, j, 1, oo)", {"t": T}, "A"), T)(1) == mpmath.inf


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("j + sum(t^j, j, 0, oo)", "no value outside its sum"),
        ("sum(t, t, 0, oo)", "a new index"),
        ("sum(t^j, j, oo, 0)", "runs backwards"),
        ("sum(t^j + oo, j, 0, oo)", "holds an infinity"),
    ],
)
def test_a_faulty_sum_is_refused(formula: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        expression(formula, {"t": T}, "A")
