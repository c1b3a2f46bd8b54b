"""Exact numbers, recognised from their values."""

from collections.abc import Iterable

import sympy as sp

from symgbic.symbolic.evaluate import Real, value_of


def fraction(value: Real, denominator: int) -> sp.Rational:
    """The nearest one with no larger a denominator."""
    return sp.Rational(float(value)).limit_denominator(denominator)


def fractions(value: Real, digits: int = 6) -> list[sp.Rational]:
    """The nearest ones with ever longer denominators."""
    return [fraction(value, 10**n) for n in range(digits + 1)]


def recognise(value: Real, error: Real, guesses: Iterable[sp.Expr], digits: int = 25) -> sp.Expr:
    """The first guess that is within `error` of a value, or else the value."""
    real = (guess for guess in guesses if not guess.has(sp.I, sp.zoo, sp.AccumBounds))
    return next((x for x in real if abs(value_of(x) - value) <= error), sp.Float(value, digits))
