"""Operations in terms of simpler ones, for the languages that have no accurate form of their own.

Each is written once here, and printed in whichever language needs it. Unlike the forms in
`engine/numerics/`, these keep their derivatives where two cases meet.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special

from symgbic.languages.terms import Lacking, Term, call, cases, helper, polynomial, total

exp, expm1, log, log1p, sqrt, square, loggamma, erfc = (
    partial(call, name)
    for name in ("exp", "expm1", "log", "log1p", "sqrt", "square", "loggamma", "erfc")
)

#: B₂ to B₁₆, by their index.
_BERNOULLI = dict(
    zip(
        range(2, 18, 2),
        (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510),
        strict=True,
    )
)
#: From here on, the terms of Stirling's series up to B₁₀ are exact to rounding.
_STIRLING_FROM, _STIRLING = 16.0, {n: b for n, b in _BERNOULLI.items() if n <= 10}
#: After this many terms of a ζ, the Euler–Maclaurin formula is exact to rounding.
_ZETA_TERMS = 11
#: Up to this order, a Bessel function's two series are exact to rounding on each side of the cut.
_BESSEL_ORDER, _BESSEL_CUT, _BESSEL_TERMS, _HANKEL_TERMS = 12, 25.0, 42, 22
#: For any order, Debye's series with this many terms takes over at this √(order² + x²).
_DEBYE_CUT, _DEBYE_TERMS = 30.0, 10
#: Likewise for the asymptotic series of erfcx.
_ERFCX_FROM, _ERFCX_TERMS = 10.0, 13
#: Lambert's W about its branch point, in p = ±√(2 + 2ex) (DLMF 4.13), for |p| under the cut.
_LAMBERT_CUT = 0.02
_LAMBERT_SERIES = (-1, 1, -1 / 3, 11 / 72, -43 / 540, 769 / 17280, -221 / 8505, 680863 / 43545600)


@helper
def log_add_exp(a: Term, b: Term) -> Term:
    """log(exp(a) + exp(b))."""
    high, low = call("max", a, b), call("min", a, b)
    return cases(call("is_inf", high), high, high + log1p(exp(low - high)))


@helper
def log1mexp(x: Term) -> Term:
    """log(1 - exp(x)) for x <= 0."""
    return cases(x > -math.log(2), log(-expm1(x)), log1p(-exp(x)))


@helper
def xlogy(x: Term, y: Term) -> Term:
    """x log(y), and 0 where x is 0."""
    return _times_log(x, log(y), call("less_equal", y, 0) | call("is_inf", y))


@helper
def xlog1py(x: Term, y: Term) -> Term:
    """x log(1 + y), and 0 where x is 0."""
    return _times_log(x, log1p(y), call("less_equal", y, -1) | call("is_inf", y))


def _times_log(x: Term, logarithm: Term, is_undefined: Term) -> Term:
    """Where the log is finite the product is kept, since it has a slope in x."""
    return cases(call("equal", x, 0) & is_undefined, 0, x * logarithm)


@helper
def stirling_series(x: Term) -> Term:
    """What Stirling's formula for log Gamma(x) leaves out, for large x."""
    # Written out, since a sampler spends much of its time here.
    last, *others = (b / (n * (n - 1)) for n, b in reversed(_STIRLING.items()))
    s = square(1 / x)
    return reduce(lambda rest, c: c + s * rest, others[1:], others[0] + s * last) / x


@helper
def log_rising(a: Term, x: Term) -> Term:
    """log Gamma(a + x) - log Gamma(a), with its digits kept when a is huge."""
    end = a + x
    large = (a - 0.5) * log1p(x / a) + x * (log(end) - 1)
    large += stirling_series(end) - stirling_series(a)
    return cases(call("min", a, end) < _STIRLING_FROM, loggamma(end) - loggamma(a), large)


def _in_order(test: Term, a: Term, b: Term) -> tuple[Term, Term]:
    """At a tie, a min and a max might take their slopes from the same one."""
    return cases(test, a, b), cases(test, b, a)


@helper
def log_beta_rise(a: Term, x: Term, b: Term, y: Term) -> Term:
    """log B(a + x, b + y) - log B(a, b), with the log Gammas paired so that each rise is short."""
    (a, b), (x, y) = _in_order(x < y, a, b), _in_order(x < y, x, y)
    short, long = _in_order(a < y, a, y)
    return log_rising(a, x) + log_rising(b, short) - log_rising(b + long, x + short)


@helper
def log_beta(a: Term, b: Term) -> Term:
    """log B(a, b), with its digits kept when one is far larger than the other."""
    low, high = _in_order(a < b, a, b)
    return loggamma(low) - log_rising(high, low)


def log_multibeta(*shapes: Term) -> Term:
    pairs = zip(itertools.accumulate(shapes), shapes[1:], strict=False)
    return total(call("log_beta", *pair) for pair in pairs)


@helper
def digamma_rest_rise(a: Term, x: Term) -> Term:
    """The change in digamma - log from a to a + x."""
    growth, powers = log1p(x / a), {1: 0.5} | {n: b / n for n, b in _STIRLING.items()}
    series = total(-c * a**-n * expm1(-n * growth) for n, c in powers.items())
    direct = call("digamma", a + x) - call("digamma", a) - growth
    return cases(call("min", a, a + x) < _STIRLING_FROM, direct, series)


def _euler_maclaurin() -> list[Polynomial]:
    """Polynomials in s. The jth is the coefficient of x^(−s − 2j − 1) in ζ(s, x), for large x."""
    rising = (Polynomial.fromroots(-np.arange(n - 1)) for n in _BERNOULLI)
    return [b / math.factorial(n) * p for (n, b), p in zip(_BERNOULLI.items(), rising, strict=True)]


@helper
def zeta(order: float, x: Term) -> Term:
    """Hurwitz's zeta function for x > 0, by the Euler-Maclaurin formula."""
    end = x + _ZETA_TERMS
    series = polynomial(square(1 / end), (p(order) for p in _euler_maclaurin()))
    tail = end ** (1 - order) * (1 / (order - 1) + (0.5 + series / end) / end)
    head = total((x + j if j else x) ** -order for j in range(_ZETA_TERMS))
    return cases(x > 0, head + tail, math.nan)


@helper
def zeta_derivative(order: float, s: Term) -> Term:
    """A derivative of Riemann's zeta function for s > 1, by the Euler-Maclaurin formula."""
    s, end = call("min", s, 1100), _ZETA_TERMS + 1  # By there, every term has underflowed.
    # The tail is end^−s times a polynomial in s plus one in 1 / (s − 1).
    terms = (p / end ** (2 * j + 1) for j, p in enumerate(_euler_maclaurin()))
    regular, pole = sum(terms, Polynomial([0.5])), Polynomial([0, end])
    for _ in range(int(order)):
        regular = regular.deriv() - math.log(end) * regular
        pole = Polynomial([0, 0, -1]) * pole.deriv() - math.log(end) * pole
    head = total((-math.log(n)) ** order * n**-s for n in range(2, end))
    value = head + end**-s * (polynomial(s, regular.coef) + polynomial(1 / (s - 1), pole.coef))
    return value if order else value + 1


def polygamma(order: Term, x: Term) -> Term:
    return call("digamma", x) if order.step.value == 0 else call("higher_polygamma", order, x)


def higher_polygamma(order: Term, x: Term) -> Term:
    if not isinstance(n := order.step.value, float):
        raise Lacking("polygamma of an order that varies")
    return math.pow(-1, n + 1) * math.gamma(n + 1) * zeta(n + 1, x)


def polygamma_rise(order: Term, a: Term, x: Term, at_end: Term) -> Term:
    return cases(16 * x < a, short_polygamma_rise(order, a, x), at_end - polygamma(order, a))


@helper
def short_polygamma_rise(order: float, a: Term, x: Term) -> Term:
    """The change in a polygamma from a to a + x, by Gauss's rule, since the two would cancel."""
    nodes, weights = (each.tolist() for each in special.roots_sh_legendre(5))
    slopes = (call("higher_polygamma", order + 1, a + node * x) for node in nodes)
    return x * total(weight * slope for weight, slope in zip(weights, slopes, strict=True))


@helper
def erfcx(x: Term) -> Term:
    """exp(x^2) erfc(x)."""
    terms = (math.gamma(n + 0.5) * (-1) ** n / math.pi for n in range(_ERFCX_TERMS))
    return cases(x < _ERFCX_FROM, exp(square(x)) * erfc(x), polynomial(square(1 / x), terms) / x)


@helper
def log_ndtr(x: Term) -> Term:
    """The log of the normal distribution function."""
    z = x / math.sqrt(2)
    return cases(x < 0, log(erfcx(-z) / 2) - square(z), log1p(-erfc(z) / 2))


def _hankel(order: float, inverse: Term) -> Term:
    """The series in 1 / x of K, and in −1 / x of I (DLMF 10.40)."""
    ratios = ((4 * order**2 - (2 * n - 1) ** 2) / (8 * n) for n in range(1, _HANKEL_TERMS))
    return polynomial(inverse, np.cumprod([1, *ratios]))


@helper
def scaled_i(order: float, x: Term) -> Term:
    """Bessel's I(x) exp(-|x|), by its power series or by Hankel's."""
    far = _hankel(order, -1 / abs(x)) / sqrt(2 * math.pi * abs(x))
    terms = (special.rgamma(n + order + 1) / math.factorial(n) for n in range(_BESSEL_TERMS))
    near = polynomial(square(x / 2), terms) * exp(-abs(x))
    if order:
        near, far = near * (x / 2) ** order, far * (x / abs(x)) ** order
    return cases(abs(x) < _BESSEL_CUT, near, far)


@helper
def log_scaled_i(v: Term, x: Term) -> Term:
    """log I(v, x) - x, for x >= 0 and a whole v or v > -1, by its power series or by Debye's."""
    v, z = cases(call("equal", call("floor", v), v), abs(v), v), square(x / 2)
    series = z / _BESSEL_TERMS / (v + _BESSEL_TERMS)
    for n in range(_BESSEL_TERMS - 1, 0, -1):
        series = z / n / (v + n) * (1 + series)
    near = xlogy(v, x / 2) - loggamma(v + 1) + log1p(series) - x
    root, u, terms = sqrt(square(v) + square(x)), Polynomial([1]), []
    for n in range(1, _DEBYE_TERMS):  # DLMF 10.41.9
        u = Polynomial([0, 0, 1, 0, -1]) * u.deriv() / 2 + (Polynomial([1, 0, -5]) * u).integ() / 8
        terms.append(polynomial(square(v / root), u.coef[n::2]) / root**n)
    exponent = square(v) / (root + x) - v * call("asinh", v / x)
    far = exponent - log(2 * math.pi * root) / 2 + log1p(total(terms))
    return cases(call("less_equal", v, -1), math.nan, root < _DEBYE_CUT, near, far)


def _is_small(order: Term) -> bool:
    return isinstance(order.step.value, float) and abs(order.step.value) <= _BESSEL_ORDER


def scaled_bessel_i(order: Term, x: Term) -> Term:
    if _is_small(order):
        return scaled_i(order, x)
    return bessel_i_sign(order, x) * exp(log_scaled_i(order, abs(x)))


def log_scaled_bessel_i(order: Term, x: Term) -> Term:
    return log(abs(scaled_i(order, x))) if _is_small(order) else log_scaled_i(order, abs(x))


def bessel_i_sign(order: Term, x: Term) -> Term:
    if _is_small(order):
        return call("sign", scaled_i(order, x))
    return cases(x < 0, call("power", -1, order), 1)


@helper
def scaled_bessel_k(order: float, x: Term) -> Term:
    """Bessel's K(x) exp(x), by Hankel's series where K alone might underflow."""
    if not order.is_integer() or abs(order) > _BESSEL_ORDER:
        raise Lacking(f"Bessel's K of order {order:g}")
    far = _hankel(order, 1 / x) * sqrt(math.pi / 2 / x)
    return cases(x < _BESSEL_CUT, call("bessel_k", order, x) * exp(x), far)


def _lambert(x: Term, sign: int, start: Term) -> Term:
    """The iteration of Iacono and Boyd (2017), which is slow only beside the branch point."""
    w, p = start, sqrt(2 + 2 * math.e * x)
    for _ in range(4):
        w = w / (1 + w) * (1 + log(x / w))
    return cases(p < _LAMBERT_CUT, polynomial(p if sign > 0 else -p, _LAMBERT_SERIES), w)


@helper
def lambert_w0(x: Term) -> Term:
    """The principal branch of Lambert's W."""
    root = sqrt(1 + math.e * x)
    start = 2.036 * log((1 + 1.14956131 * root) / (1 + 0.4549574 * log1p(root))) - 1
    # Four terms of the series at 0 are exact to rounding here, where x / w may be 0 / 0.
    small = polynomial(x, (0, 1, -1, 3 / 2, -8 / 3))
    return cases(abs(x) < 1e-5, small, _lambert(x, 1, cases(abs(x) < 0.01, x / (1 + x), start)))


@helper
def lambert_wm1(x: Term) -> Term:
    """The lower branch of Lambert's W, from the bound of Chatzigeorgiou (2013)."""
    u = -1 - log(-x)
    return _lambert(x, -1, -1 - sqrt(2 * u) - 0.75 * u)


def lambert_w(x: Term, branch: Term | None = None) -> Term:
    return call("lambert_wm1" if branch and branch.step.value else "lambert_w0", x)


def softmax_curvature(*theta: Term) -> Term:
    """The distinct second derivatives of −log(1 + Σ exp θ_j)."""
    logs = [*theta, call("broadcast", 0, theta[0])]
    *_, top = itertools.accumulate(logs, partial(call, "max"))
    weights = [exp(each - top) for each in logs]
    p = [weight / total(weights) for weight in weights]
    pairs = itertools.combinations_with_replacement(range(len(theta)), 2)
    # 1 − p would lose its digits as p nears 1.
    entries = (p[i] * (p[j] if i < j else -total([*p[:i], *p[i + 1 :]])) for i, j in pairs)
    return call("vector", *entries)


@helper
def share_slope(t: Term, a: Term, t_last: Term, a_last: Term, cross: Term) -> Term:
    """The change in digamma(a) - digamma(a_last), where cross is t a_last - a t_last."""
    excess, ratio = cross / a / (a_last + t_last), (a + t) / a * a_last / (a_last + t_last)
    logs = cases(excess > -0.5, log1p(excess), log(ratio))
    return digamma_rest_rise(a, t) - digamma_rest_rise(a_last, t_last) + logs


def dirichlet_gradient(*arguments: Term) -> Term:
    """That of the log marginal, from t, r, α and β."""

    def exactly(*products: list[Term]) -> Term:
        return call("compensated_sum", *(call("factors", *each) for each in products))

    def remainder(*parts: Term) -> tuple[Term, Term]:
        """The last less the others, and what rounding took from that."""
        terms = [[parts[-1]], *([-each] for each in parts[:-1])]
        return (value := exactly(*terms)), exactly(*terms, [-value])

    totals, hyper = itertools.batched(arguments, len(arguments) // 2, strict=True)
    (t_last, t_lost), (a_last, a_lost) = remainder(*totals), remainder(*hyper)
    *by_alpha, by_beta = (
        share_slope(
            t, a, t_last, a_last, exactly([t, a_last], [-a, t_last], [t, a_lost], [-a, t_lost])
        )
        for t, a in zip(totals, hyper, strict=True)
    )
    return call("vector", *by_alpha, -by_beta)


#: By the operation's name.
DEFINITIONS: dict[str, Callable[..., Term]] = {
    **{
        each.__name__: each
        for each in (
            log_add_exp, log1mexp, xlogy, xlog1py, log_rising, log_beta_rise, log_beta,
            log_multibeta, digamma_rest_rise, zeta, zeta_derivative, polygamma, higher_polygamma,
            polygamma_rise, erfcx, log_ndtr, scaled_bessel_i, scaled_bessel_k, lambert_w0,
            lambert_wm1, lambert_w, softmax_curvature, dirichlet_gradient, bessel_i_sign,
            log_scaled_bessel_i,
        )
    },
    "where": lambda test, a, b: cases(test, a, b),
    "broadcast": lambda value, _: value,
    "square": lambda x: x**2,
    "sign": lambda x: cases(x < 0, -1, x > 0, 1, x),
    "mod": lambda x, y: x - y * call("floor", x / y),
    "softplus": lambda x: log_add_exp(x, 0),
    "ndtr": lambda x: erfc(-x / math.sqrt(2)) / 2,
    "erfinv": lambda x: call("erfcinv", 1 - x),
    "erfcinv": lambda x: -call("ndtri", x / 2) / math.sqrt(2),
    "fast_polygamma": polygamma,
    "sum_of_products": partial(call, "compensated_sum"),
    "log_scaled_bessel_k": lambda order, x: log(call("scaled_bessel_k", order, x)),
}  # fmt: skip
