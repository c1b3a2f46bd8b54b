"""A in the few functions for which the expansions have rules.

Each log here is that of a magnitude. Since A is real, that changes none of its values.
"""

import functools

import sympy as sp

from symgbic.spec.expression import as_text
from symgbic.symbolic.algebra import with_exponentials
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.special import NormalCdf

_GAMMAS = (sp.gamma, sp.factorial, sp.beta, sp.binomial)
_SPELLINGS = {
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.acos: lambda u: sp.pi / 2 - sp.asin(u),
    sp.asin: lambda u: 2 * sp.atan(u / (1 + sp.sqrt(1 - u**2))),
    sp.asinh: lambda u: sp.log(u + sp.sqrt(u**2 + 1)),
    sp.acosh: lambda u: sp.log(u + sp.sqrt(u**2 - 1)),
    sp.atanh: lambda u: (sp.log(1 + u) - sp.log(1 - u)) / 2,
    NormalCdf: lambda u: sp.erfc(-u / sp.sqrt(2)) / 2,
}


def in_few_functions(A: sp.Expr) -> sp.Expr:
    """So that a hyperbolic function or a varying power is exp and log, and gamma is loggamma."""
    A = A.replace(lambda f: isinstance(f, _GAMMAS), lambda f: sp.exp(log_of(f), evaluate=False))
    A = A.replace(
        lambda f: f.is_Pow and not f.exp.is_number, lambda f: sp.exp(f.exp * sp.log(f.base))
    )
    for function, spelling in _SPELLINGS.items():
        A = A.replace(function, spelling)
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


def name_of(call: sp.Expr) -> str:
    """A function's name, as a family file has it."""
    return as_text(call).partition("(")[0]


@functools.lru_cache
def taken_out(total: sp.Expr, top: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """log |top| and total / top, for one term of a sum."""
    return log_magnitude(top), sp.Add(*(term / top for term in total.args))
