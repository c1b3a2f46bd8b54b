"""Special functions where they have no Taylor series. Numbers are sections of NIST's DLMF."""

import sympy as sp

from symgbic.symbolic.special import Hyp1f1

#: The terms that are taken from each series.
_TERMS = 4


class Rest(sp.Function):  # type: ignore[misc]
    """Something of at most its argument's order."""

    nargs = 1


def near_limit(call: sp.Expr, limit: sp.Expr) -> sp.Expr | None:
    """The function in simpler ones, as its last argument nears a limit. None without a rule."""
    z, sign = call.args[-1], sp.sign(limit)
    match call:
        case sp.loggamma() if limit == sp.oo:  # 5.11
            series = 1 / (12 * z) - 1 / (360 * z**3) + Rest(z**-5)
            return (z - sp.S.Half) * sp.log(z) - z + sp.log(2 * sp.pi) / 2 + series
        case sp.loggamma() if limit == 0:
            return sp.loggamma(z + 1) - sp.log(z)
        case sp.erf() if limit.is_infinite:
            return sign - _gaussian_tail(z)
        case sp.erfc() if limit.is_infinite:
            return 1 - sign + _gaussian_tail(z)
        case sp.atan() if limit.is_infinite:
            return sign * sp.pi / 2 - sp.atan(1 / z)
        case sp.besseli() if limit.is_infinite:  # 10.40
            size, parity = sign * z, sign**call.order
            return parity * sp.exp(size) / sp.sqrt(2 * sp.pi * size) * _hankel(call.order, -size)
        case sp.besselk() if limit == sp.oo:
            return sp.exp(-z) * sp.sqrt(sp.pi / (2 * z)) * _hankel(call.order, z)
        case sp.besseli() if limit == 0:
            return _ascending(call.order, z)
        case sp.besselk() if limit == 0:
            return _small_k(abs(call.order), z)
        case Hyp1f1(args=(a, b, _)) if limit.is_infinite and 0 < a < b:  # 13.2 and 13.7
            return sp.exp(z) * _kummer(b - a, b, z) if sign > 0 else _kummer(a, b, -z)
        case sp.zeta(args=(_,)) if limit == sp.oo:
            *terms, rest = (sp.exp(-z * sp.log(n)) for n in range(1, _TERMS + 1))
            return sp.Add(*terms, Rest(rest))
        case sp.zeta(args=(_,)) if limit == 1:  # 25.2
            return 1 / (z - 1) + sp.EulerGamma + Rest(z - 1)
        case sp.LambertW() if limit == 0:  # 4.13
            return z - z**2 + 3 * z**3 / 2 + Rest(z**4)
        case sp.LambertW() if limit == -1 / sp.E:
            root = sp.sqrt(2 * (sp.E * z + 1))
            return -1 + root - root**2 / 3 + 11 * root**3 / 72 + Rest(root**4)
    return None


def _gaussian_tail(z: sp.Expr) -> sp.Expr:
    """7.12"""
    terms = (sp.rf(sp.S.Half, n) / (-(z**2)) ** n for n in range(_TERMS))
    return sp.exp(-(z**2)) / (sp.sqrt(sp.pi) * z) * sp.Add(*terms, Rest(z ** (-2 * _TERMS)))


def _hankel(order: sp.Expr, z: sp.Expr) -> sp.Expr:
    terms = (
        sp.rf(sp.S.Half - order, n) * sp.rf(sp.S.Half + order, n) / sp.factorial(n) / (-2 * z) ** n
        for n in range(_TERMS)
    )
    return sp.Add(*terms, Rest(z**-_TERMS))


def _kummer(a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr:
    """₁F₁(a, b, −z), for large z."""
    terms = (sp.rf(a, n) * sp.rf(a - b + 1, n) / sp.factorial(n) / z**n for n in range(_TERMS))
    return sp.gamma(b) / sp.gamma(b - a) * z**-a * sp.Add(*terms, Rest(z**-_TERMS))


def _ascending(order: sp.Expr, z: sp.Expr, harmonic: bool = False) -> sp.Expr:
    """I by 10.25. With `harmonic`, its terms have the weights that they have in 10.31."""
    terms = (
        (sp.digamma(n + 1) + sp.digamma(order + n + 1) if harmonic else 1)
        * (z / 2) ** (2 * n)
        / (sp.factorial(n) * sp.gamma(order + n + 1))
        for n in range(_TERMS)
    )
    return (z / 2) ** order * sp.Add(*terms, Rest(z ** (2 * _TERMS)))


def _small_k(order: sp.Expr, z: sp.Expr) -> sp.Expr:
    """10.27 and 10.31"""
    if not order.is_Integer:
        return sp.pi * (_ascending(-order, z) - _ascending(order, z)) / (2 * sp.sin(sp.pi * order))
    pole = (sp.gamma(order - n) / sp.factorial(n) * (-(z**2) / 4) ** n for n in range(order))
    rest = _ascending(order, z, harmonic=True) / 2 - sp.log(z / 2) * _ascending(order, z)
    return sp.Add(*pole) / (2 * (z / 2) ** order) + (-1) ** order * rest
