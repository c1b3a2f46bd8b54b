"""Where A‴ and A⁗ change sign. Between those points, the derivative before each is monotone."""

from collections.abc import Sequence

import mpmath
import sympy as sp

from symgbic.derivation.rates.forms import Form
from symgbic.derivation.rates.records import Sign
from symgbic.symbolic.algebra import MAX_DEGREE, degree, factored
from symgbic.symbolic.evaluate import BITS, Function, Real, is_stable, numeric, value_of
from symgbic.symbolic.intervals import LINE, Interval, stretch
from symgbic.symbolic.zeros import bisected

#: Where values are tried, as the log of the distance from an end or from 0.
_PROBES = [0.03 + n / 3 for n in range(-16, 17)]
#: A longer formula is slow to factor, and has no sign that SymPy can see.
_MAX_OPERATIONS = 200
#: How a root that has no formula is found and shown.
_HALVINGS, _DIGITS, _NEAR_ZERO = 30, 4, 1e-8


@mpmath.workprec(BITS)  # type: ignore[untyped-decorator]
def find_signs(forms: Sequence[Form], means: Interval, has_density: bool) -> tuple[Sign, ...]:
    """Of A′ to A⁗. The first form is in θ."""
    # A′ is minus the mean, and for a density A″ is minus a variance.
    signs = [Sign(int(bool(means.high <= 0)) - int(bool(means.low >= 0)))]
    signs += [Sign(-1)] * has_density
    for n in range(len(signs), 4):
        proofs = (_proved(form, n) for form in (*forms[:0:-1], _standardised(forms[0])))
        signs.append(next(filter(None, proofs), None) or _scanned(forms[0], n))
    return tuple(signs)


def _standardised(form: Form) -> Form:
    """Measured from a finite end, so that SymPy knows the variable's sign."""
    origin, unit, interval = form.interval.standard()
    z = sp.Dummy(real=True) if interval == LINE else sp.Dummy(positive=True)
    moved = (f.xreplace({form.variable: origin + unit * z}) for f in form.derivatives)
    return Form(tuple(moved), z, interval)


def _proved(form: Form, n: int) -> Sign | None:
    """Each factor must have a sign that SymPy can see, or be a polynomial with isolated roots."""
    formula, z = form.derivatives[n], form.variable
    roots: set[sp.Expr] = set()
    if formula == 0:
        return Sign(0)
    if sp.count_ops(formula) > _MAX_OPERATIONS:
        return None
    for factor in sp.Mul.make_args(factored(formula)):
        base, power = factor.as_base_exp()
        # A derivative is real, so a fractional power has a positive base.
        if not power.is_odd or base.is_positive or base.is_negative:
            continue
        polynomial = base.as_poly(z) if degree(base) <= 4 * MAX_DEGREE else None
        if polynomial is None or not polynomial.domain.get_field().is_QQ:
            return None
        roots ^= {root for root, count in polynomial.real_roots(multiple=False) if count % 2}
    if inside := [root for root in roots if form.interval.low < root < form.interval.high]:
        return Sign(0, tuple(sorted(_turn(form, n, root) for root in inside)))
    return Sign(int(mpmath.sign(numeric(formula, z)(form.interval.samples()[0]))))


def _scanned(form: Form, n: int) -> Sign:
    f, ends = numeric(form.derivatives[n], form.variable), form.interval.ends()
    sign, last, turns = 0, None, []
    for point in (stretch(*ends, u)[0] for u in _PROBES):
        found = mpmath.sign(f(point))
        if found != sign and not (found and is_stable(f, point)):
            continue
        if found * sign < 0:
            turns.append(_turn(form, n, sp.Float(_root(f, last, point))))
        sign, last = int(found), point
    return Sign(0 if turns else sign, tuple(turns), proved=False)


def _root(f: Function, low: Real, high: Real) -> Real:
    """By bisection, which a formula that is 0 / 0 at the root does not upset."""
    is_rising = f(high) > 0
    return bisected(lambda x: (f(x) > 0) == is_rising, high, low, _HALVINGS)[0]


def _turn(form: Form, n: int, root: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The mean at a root, and the value there of the derivative before."""
    formulas = -form.derivatives[0], form.derivatives[n - 1]
    if root.has(sp.CRootOf, sp.Float):
        values = (value_of(f, {form.variable: value_of(root.n(30))}) for f in formulas)
        return tuple(sp.Float(mpmath.chop(value, _NEAR_ZERO), _DIGITS) for value in values)
    return tuple(sp.expand(sp.radsimp(f.subs(form.variable, root))) for f in formulas)
