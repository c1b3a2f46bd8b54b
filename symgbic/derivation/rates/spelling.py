"""A in the few functions for which the expansions have rules.

Each log here is that of a magnitude. Since A is real, that changes none of its values.
"""

import functools

import sympy as sp

from symgbic.symbolic.algebra import with_exponentials
from symgbic.symbolic.functions import log_of

_GAMMAS = (sp.gamma, sp.factorial, sp.beta, sp.binomial)


def in_few_functions(A: sp.Expr) -> sp.Expr:
    """With exp and log for hyperbolic functions and varying powers, and loggamma for gamma."""
    A = A.replace(lambda f: isinstance(f, _GAMMAS), lambda f: sp.exp(log_of(f), evaluate=False))
    A = A.replace(
        lambda f: f.is_Pow and not f.exp.is_number, lambda f: sp.exp(f.exp * sp.log(f.base))
    )
    A = A.replace(sp.tan, lambda u: sp.sin(u) / sp.cos(u)).rewrite(sp.asinh, sp.log)
    return with_exponentials(A).replace(sp.log, log_magnitude)


def log_magnitude(expr: sp.Expr) -> sp.Expr:
    """log |expr|, as a sum over its factors."""
    if expr.is_Mul:
        return sp.Add(*map(log_magnitude, expr.args))
    base, power = expr.as_base_exp()
    if power != 1:
        return power * log_magnitude(base)
    if isinstance(expr, sp.Abs):
        return log_magnitude(expr.args[0])
    return sp.log(abs(expr)) if expr.is_number else sp.log(expr, evaluate=False)


@functools.lru_cache
def taken_out(total: sp.Expr, top: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """log |top| and total / top, for one term of a sum."""
    return log_magnitude(top), sp.Add(*(term / top for term in total.args))
