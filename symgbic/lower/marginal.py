"""log C(α, β) − log C(α + t, β + r), as sums that neither cancel nor need a pass over groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

#: (φ, a, x, factor): the term factor · φ(a, x), with the factor a polynomial in the totals.
_Piece = tuple[str, sp.Expr, sp.Expr, sp.Expr]


@dataclass(frozen=True)
class SplitTerm:
    """Σ_m coefficients[m] · weights[m] · φ(a, x), where only x and the weights hold data."""

    phi: str
    a: sp.Expr
    x: sp.Expr
    coefficients: tuple[sp.Expr, ...]
    weights: tuple[sp.Expr, ...]

    def formula(self) -> sp.Expr:
        factor = sp.Add(*(c * w for c, w in zip(self.coefficients, self.weights, strict=True)))
        return factor * _phi(self.phi, self.a, self.x)


def _phi(name: str, a: sp.Expr, x: sp.Expr) -> sp.Expr:
    if name == "log_rising":
        return sp.Function("LogRising")(a, x)
    return {"log1p": sp.log(1 + x / a), "reciprocal": 1 / (a + x), "one": sp.S.One}[name]


def split_marginal(
    log_C: sp.Expr, hyper: Sequence[sp.Symbol], totals: Sequence[sp.Symbol]
) -> tuple[tuple[SplitTerm, ...], sp.Expr]:
    """The terms that split into a part in (α, β) and a part in (t, r), and the rest."""
    update = {h: h + t for h, t in zip(hyper, totals, strict=True)}
    factors: dict[tuple[str, sp.Expr, sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(sp.expand_mul(-log_C, deep=False)):
        for phi, a, x, factor in _increments(term, update):
            factors[phi, a, x] += factor
    terms, coupled = [], sp.S.Zero
    for (phi, a, x), factor in sorted(factors.items(), key=str):
        if x.has(*hyper) or not factor.is_polynomial(*totals):
            coupled += factor * _phi(phi, a, x)
            continue
        weights: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for monomial, coefficient in sp.Poly(factor, *totals, domain="EX").as_dict().items():
            weights[sp.factor_terms(coefficient)] += sp.Monomial(monomial, totals).as_expr()
        if weights:
            terms.append(SplitTerm(phi, a, x, tuple(weights), tuple(weights.values())))
    return tuple(terms), coupled


def _increments(term: sp.Expr, update: dict[sp.Symbol, sp.Expr]) -> Iterator[_Piece]:
    """The change in one term, with every difference of large numbers done by algebra."""

    def change(expr: sp.Expr) -> sp.Expr:
        return sp.factor(sp.cancel(expr.xreplace(update) - expr))

    zero = sp.S.Zero
    special = [
        f for f in sp.Mul.make_args(term) if f.func in (sp.log, sp.loggamma) and f.has(*update)
    ]
    if not special:
        numerator, denominator = sp.fraction(change(term))
        totals = [new - old for old, new in update.items()]
        plain, mixed = denominator.as_independent(*totals, as_Add=False)
        a, x = mixed.as_independent(*totals, as_Add=True)
        if mixed == 1 or a == 0:
            yield "one", zero, zero, numerator / denominator
        else:
            yield "reciprocal", a, x, numerator / plain
        return
    (function,) = special
    factor, (argument,) = term / function, function.args
    if function.func is sp.log:
        yield "log1p", argument, change(argument), factor.xreplace(update)
    else:
        yield "log_rising", argument, change(argument), factor.xreplace(update)
    yield "one", zero, zero, change(factor) * function
