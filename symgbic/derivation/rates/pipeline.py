"""From a derivation to the admissible range S and the worst error over it."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from symgbic.derivation.rates.behaviour import Approach, constant
from symgbic.derivation.rates.caps import Cap, caps_at, tightest
from symgbic.derivation.rates.correction import find_correction
from symgbic.derivation.rates.forms import Form, in_theta_and_rational, mean_interval, through_mean
from symgbic.derivation.rates.leading import with_orders
from symgbic.derivation.rates.monotone import find_signs
from symgbic.derivation.rates.orders import LINEAR, NO_FORMULA, Order, Undetermined
from symgbic.derivation.rates.records import End, Rates
from symgbic.derivation.rates.sizes import CORNERS, HALF, L, Size, c0, largest, p
from symgbic.derivation.records import Derivation
from symgbic.symbolic.intervals import Interval

#: Equations (24) and (25), where A‴ and A′ are bounded.
_E3, _E4 = Size.of(-HALF, 3), Size.of(-HALF, 1)


def find_rates(derivation: Derivation) -> Rates:
    """Theorem 1 of Chakrabarti and Ghosh, worked out for a family."""
    if derivation.family.computed:
        return Rates(undetermined=NO_FORMULA)
    family = derivation.family
    if family.k > 1:
        correction = find_correction(derivation)
        return Rates(correction=correction, undetermined="Theorem 1 is proved only for k = 1")
    forms, in_mean = in_theta_and_rational(derivation), through_mean(derivation)
    found, means = forms[0].derivatives, mean_interval(derivation)
    if in_mean and not in_mean[1].has(*family.theta):
        forms.append(Form(in_mean, family.mean[0], means))
    formulas = [family.A, *(formula for formula in found[:3] if formula != 0)]
    (lower, low), (upper, high) = (_end(derivation, formulas, side) for side in (0, 1))
    signs = find_signs(forms, means, not derivation.from_A_alone)
    rates = Rates(lower, upper, found, in_mean, signs, correction=find_correction(derivation))
    for name, end in ("lower", lower), ("upper", upper):
        if end.undetermined:
            return replace(rates, undetermined=f"at the {name} end, {end.undetermined}")
    worst = [size.formula() for size in largest(low + high)]
    J = sp.Max(1 / p, *(p * rate for rate in worst), evaluate=False)
    return replace(rates, rate=sp.Max(*worst, evaluate=False) if worst[1:] else worst[0], J=J)


def _end(derivation: Derivation, formulas: Sequence[sp.Expr], side: int) -> tuple[End, list[Size]]:
    """An end, and the greatest sizes of E3 and E4 from the interior out to it."""
    (theta,), domain = derivation.family.theta, Interval(*derivation.domain[0])
    at, sign, is_finite = domain[side], 2 * side - 1, not domain[side].is_infinite
    end = End(at, 1 / (sign * (at - theta)) if is_finite else sign * theta)
    approaches = [Approach(formula, theta, domain, side) for formula in formulas]
    try:
        end = with_orders(end, formulas[0], theta, sign, approaches)
        caps = caps_at(orders := end.orders, is_finite)
        cap, *rivals = tightest(caps)
        errors = [_E4 * cap.reach(orders[1]), *(_E3 * cap.reach(order) for order in orders[3:])]
        if any(size.rank(CORNERS[0]) >= Size.of().rank({}) for size in errors):
            raise Undetermined(f"the error does not vanish at the cap of ({cap.assumption})")
    except Undetermined as reason:
        return replace(end, undetermined=str(reason)), []
    if is_finite:
        edge = at - sign * _inverse(cap)
        share = _share_at_finite(derivation, cap, orders, approaches[1])
    else:
        edge = sign * cap.formula()
        share = _share_at_infinite(derivation, cap, orders, approaches[1], sign)
    return replace(
        end,
        caps=tuple((each.assumption, each.formula()) for each in caps),
        binding=cap.assumption,
        rivals=tuple(rival.assumption for rival in rivals),
        edge=edge,
        mean_edge=_mean_at(cap, end, mean_interval(derivation)[side], sign),
        E3=errors[1].formula() if errors[1:] else sp.S.Zero,
        E4=errors[0].formula(),
        share=share,
    ), errors


def _mean_at(cap: Cap, end: End, limit: sp.Expr, sign: int) -> sp.Expr | None:
    """`limit` is the end of the mean's range as it was read from values."""
    if end.orders[1].vanishes():
        limit = sp.S.Zero
    elif end.proved:
        limit = -end.constants[1]
    with contextlib.suppress(Undetermined):
        if end.orders[1].grows():
            return sign * cap.reach(end.orders[1]).formula()
        if limit.is_finite:
            gap = end.orders[2].antiderivative(end.at.is_finite)
            return limit - sign * (cap.reach(gap.raised(-1)) ** -1).formula()
    return None


def _inverse(cap: Cap) -> sp.Expr:
    return 1 / cap.formula() if cap.order.exponent else (cap.size() ** -1).formula()


def _share_at_finite(
    derivation: Derivation, cap: Cap, orders: Sequence[Order], slope: Approach
) -> sp.Expr:
    """The prior is like exp(β A), over a stretch of length 1 / x."""
    beta = derivation.family.beta
    if orders[1].rank() > LINEAR.rank():
        return sp.exp(-c0 * beta * cap.reach(orders[0]).formula())
    if orders[1] != LINEAR:
        return _inverse(cap)
    # A is like −κ log x.
    kappa = constant([abs(slope.value(j)) / 2**j for j in slope.steps])
    return sp.Pow(_inverse(cap), kappa * beta + 1, evaluate=False)


def _share_at_infinite(
    derivation: Derivation, cap: Cap, orders: Sequence[Order], slope: Approach, sign: int
) -> sp.Expr:
    """The prior falls at the rate |α + β A′| where A′ has a limit, and otherwise as exp(β A)."""
    (alpha,), beta = derivation.family.alpha, derivation.family.beta
    if orders[1].grows():
        return sp.exp(-c0 * beta * cap.reach(orders[0]).formula())
    limit = 0 if orders[1].vanishes() else constant([*map(slope.value, slope.steps)])
    rate = sign * (alpha + beta * limit)
    power, rest = cap.formula().as_independent(L, as_Add=False)
    return L ** (rate * power) if rest == sp.log(L) else sp.exp(rate * cap.formula())
