"""−log C less its Laplace peak α·θ* + β A(θ*), with the large terms cancelled by algebra.

The peak is the part of −log C that grows in proportion to (α, β), so dropping that part of each
term leaves the rest, which is of order log β.
"""

from collections.abc import Sequence

import sympy as sp

from symgbic.symbolic.functions import StirlingRest


def log_width(log_C: sp.Expr, hyper: Sequence[sp.Symbol]) -> sp.Expr | None:
    """None if a term has no such split."""
    terms = [_rest(term, hyper) for term in sp.Add.make_args(sp.expand_mul(-log_C, deep=False))]
    return None if any(term is None for term in terms) else sp.Add(*terms)


def _rest(term: sp.Expr, hyper: Sequence[sp.Symbol]) -> sp.Expr | None:
    scale = sp.Dummy(positive=True)

    def scaled(expr: sp.Expr) -> sp.Expr:
        return sp.cancel(expr.xreplace({h: scale * h for h in hyper}))

    def offset(expr: sp.Expr) -> sp.Expr | None:
        """c, if the expression is c plus a part that is proportional to (α, β)."""
        return None if sp.cancel(scaled(expr).diff(scale, 2)) != 0 else scaled(expr).subs(scale, 0)

    special = [f for f in sp.Mul.make_args(term) if f.is_Function and f.has(*hyper)]
    if not special:
        return offset(term)
    (function,) = special
    factor, (argument,) = term / function, function.args
    if function.func is sp.log:
        constant, ratio = offset(factor), sp.cancel(scaled(argument) / argument)
        return None if constant is None or ratio.has(*hyper) else constant * function
    constant = offset(argument)
    if constant is None or factor.has(*hyper):
        return None
    x = argument - constant
    rising = sp.Function("LogRising")(x, constant) if constant else 0
    return factor * (StirlingRest(x) - sp.log(x) / 2 + rising)
