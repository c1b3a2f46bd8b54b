"""The sign of a derivative, where only its values can show it."""

import sympy as sp

from symgbic.derivation.rates.monotone import Form, _scanned
from symgbic.derivation.rates.records import Sign
from symgbic.symbolic.intervals import LINE


def test_values_that_start_at_zero_are_no_turn():
    theta = sp.Symbol("theta", real=True)
    form = Form((theta + sp.Abs(theta),) * 4, theta, LINE)
    assert _scanned(form, 2) == Sign(1, proved=False)
