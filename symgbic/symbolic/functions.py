"""Functions that derived formulas use beyond those that a family file may."""

from collections.abc import Collection

import mpmath
import sympy as sp

from symgbic.symbolic.evaluate import evalf_by_mpmath

#: Past this, SymPy's exact log((n − 1)!) is longer than loggamma(n).
_SMALL_FACTORIAL = 10


class StirlingRest(sp.Function):  # type: ignore[misc]
    """loggamma(z) − (z − ½) log z + z, which tends to ½ log 2π."""

    nargs = 1
    _eval_evalf = evalf_by_mpmath

    @staticmethod
    def _imp_(z: mpmath.mpf) -> mpmath.mpf:
        """The value. This is the name that `numeric` and `lambdify` look for."""
        with mpmath.extraprec(20 + 2 * max(0, mpmath.mag(z))):
            return mpmath.loggamma(z) - (mpmath.mpf(z) - 0.5) * mpmath.log(z) + z


class ZetaDerivative(sp.Function):  # type: ignore[misc]
    """The n-th derivative of Riemann's ζ at s, for which SymPy has no function."""

    nargs = 2
    _eval_evalf = evalf_by_mpmath

    @staticmethod
    def _imp_(n: mpmath.mpf, s: mpmath.mpf) -> mpmath.mpf:
        return mpmath.zeta(s, derivative=int(n))

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return ZetaDerivative(self.args[0] + 1, self.args[1])


class Summation(sp.Sum):  # type: ignore[misc]
    """A sum that SymPy leaves alone: its own evaluation of one may not end, or end wrongly."""

    _eval_evalf = evalf_by_mpmath

    def doit(self, **hints: bool) -> sp.Expr:
        return self

    def _eval_is_extended_real(self) -> bool:
        return True


def derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """d expr / dx, with no derivative left unevaluated."""
    return expr.replace(sp.zeta, lambda s: ZetaDerivative(0, s)).diff(x)


def log_of(expr: sp.Expr, facts: Collection[sp.Expr] = ()) -> sp.Expr:
    """The log of a positive product, as a sum. No member of `facts` is negative.

    Factors whose sign is not known stay together under one log.
    """
    terms, rest = [], sp.S.One
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if base.is_Rational and base < 0 and power == 1:
            terms.append(sp.log(-base))
            rest = -rest
        elif (term := _log_of_positive(base, facts)) is not None:
            terms.append(power * term)
        elif power.is_Integer and is_nonnegative(-base, facts):
            terms.append(power * _log_of_sum(-base))
            rest *= (-1) ** power
        elif not power.is_Integer and not base.is_negative:
            # Such a power is real only where its base is positive.
            terms.append(power * log_of(base, facts))
        else:
            rest *= factor
    base, power = rest.as_base_exp()
    return sp.Add(*terms, power * sp.log(base) if power.is_odd else sp.log(rest))


def _log_of_positive(base: sp.Expr, facts: Collection[sp.Expr]) -> sp.Expr | None:
    """The log of one factor, or None if it may be negative or can be split further."""
    match base:
        case sp.factorial(args=(n,)):
            return _loggamma(n + 1)
        case sp.gamma(args=(z,)):
            return _loggamma(z)
        case sp.binomial(args=(n, k)):
            return _loggamma(n + 1) - _loggamma(k + 1) - _loggamma(n - k + 1)
        case sp.beta(args=(a, b)):
            return _loggamma(a) + _loggamma(b) - _loggamma(a + b)
        case sp.sech(args=(x,)):
            return -sp.log(sp.cosh(x))
    is_product = base.is_Mul or base.is_Pow
    return _log_of_sum(base) if not is_product and is_nonnegative(base, facts) else None


def _log_of_sum(base: sp.Expr) -> sp.Expr:
    """log 2 + log(1 − y) for log(2 − 2y), so that multiples share one log."""
    content, primitive = base.primitive()
    return sp.log(content) + sp.log(primitive)


def _loggamma(z: sp.Expr) -> sp.Expr:
    return sp.loggamma(z, evaluate=not (z.is_number and z > _SMALL_FACTORIAL))


def without_abs(expr: sp.Expr, facts: Collection[sp.Expr]) -> sp.Expr:
    """expr less each absolute value that `facts` make needless."""
    return expr.replace(sp.Abs, lambda x: x if is_nonnegative(x, facts) else sp.Abs(x))


def positive_parts(expr: sp.Expr) -> set[sp.Expr]:
    """Whatever is under a log, a root or a gamma function, and holds no index of a sum."""
    parts = {power.base for power in expr.atoms(sp.Pow) if not power.exp.is_integer}
    parts |= {x for f in expr.atoms(sp.log, sp.gamma, sp.loggamma, sp.beta) for x in f.args}
    return {part for part in parts if part.free_symbols <= expr.free_symbols}


def is_nonnegative(expr: sp.Expr, facts: Collection[sp.Expr]) -> bool:
    """Whether expr ≥ 0 follows, by simple steps, from each of `facts` being so."""
    if expr.is_nonnegative:
        return True
    constant, varying = expr.as_independent(*expr.free_symbols, as_Add=True)
    for fact in facts:
        offset, direction = fact.as_independent(*fact.free_symbols, as_Add=True)
        multiple = sp.factor_terms(varying) / sp.factor_terms(direction)
        if not multiple.is_number:
            multiple = sp.factor_terms(-varying) / -sp.factor_terms(direction)
        is_multiple = multiple.is_number and multiple.is_positive
        if is_multiple and (constant - multiple * offset).is_nonnegative:
            return True
    if expr.is_Add or expr.is_Mul:
        return all(is_nonnegative(part, facts) for part in expr.args)
    return bool(expr.is_Pow) and is_nonnegative(expr.base, facts)
