"""Rewrites whose cost is bounded, in place of SymPy's open-ended `simplify`."""

from collections.abc import Sequence

import sympy as sp

#: Polynomials of higher degree are left as they are: SymPy may take minutes to factor one.
MAX_DEGREE = 16
#: Beyond these, cancelling a ratio takes too long.
_MAX_SYMBOLS, _MAX_OPERATIONS = 12, 400

#: The coefficient of each function in a sum, with the constant under 1.
Terms = dict[sp.Expr, sp.Expr]


def linear(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) if expr is a·x + b with a ≠ 0."""
    slope = expr.diff(x)
    return None if slope == 0 or slope.has(x) else (slope, expr.subs(x, 0))


def degree(expr: sp.Expr) -> int:
    """A bound on the degree of expr as a ratio of polynomials in whatever else it holds."""
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(int(expr.exp)) * degree(expr.base)
    if expr.is_Add or expr.is_Mul:
        degrees = [degree(part) for part in expr.args]
        return max(degrees) if expr.is_Add else sum(degrees)
    return 0 if expr.is_Number else 1


def factored(expr: sp.Expr) -> sp.Expr:
    """expr as a product of irreducible polynomials in its symbols, functions and roots."""
    if degree(expr) > MAX_DEGREE:
        return sp.factor_terms(sp.together(expr))
    # Unmasked, SymPy would read exp(1000 x) as a polynomial of degree 1000.
    opaque = expr.atoms(sp.Function) | {p for p in expr.atoms(sp.Pow) if not p.exp.is_Integer}
    masks = {part: sp.Symbol(f"_{j}") for j, part in enumerate(sp.ordered(opaque))}
    product = _absorb_sign(sp.factor(expr.xreplace(masks)))
    return product.xreplace({mask: part for part, mask in masks.items()})


def _absorb_sign(product: sp.Expr) -> sp.Expr:
    """x/(1 − x) in place of −x/(x − 1)."""
    coefficient, factors = product.as_coeff_mul()
    for factor in factors if coefficient < 0 else ():
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_odd and any(t.as_coeff_Mul()[0] < 0 for t in base.args):
            return sp.Mul(-coefficient, (-base) ** power, *(f for f in factors if f != factor))
    return product


def with_exponentials(expr: sp.Expr) -> sp.Expr:
    """expr with its hyperbolic functions and its powers of constants written with exp."""
    hyperbolic = (sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.coth, sp.csch)
    return expr.rewrite(hyperbolic, sp.exp).replace(
        lambda part: part.is_Pow and part.base.is_number and not part.exp.is_number,
        lambda power: sp.exp(power.exp * sp.log(power.base), evaluate=False),
    )


def with_prime_logs(expr: sp.Expr) -> sp.Expr:
    """expr with log 12 as 2 log 2 + log 3, so that equal constants cancel."""
    return expr.replace(
        lambda part: isinstance(part, sp.log) and part.args[0].is_Rational,
        lambda log: sp.Add(
            *(n * sp.log(p) for p, n in sp.factorrat(log.args[0], limit=1000).items())
        ),
    )


def cancelled(expr: sp.Expr) -> sp.Expr:
    """expr in lowest terms, if it divides by a sum and is short enough for that to be quick."""
    divides = any(p.base.is_Add and p.exp.is_negative for p in expr.atoms(sp.Pow))
    if not divides or len(expr.free_symbols) > _MAX_SYMBOLS or not expr.is_rational_function():
        return expr
    return factored(sp.cancel(expr)) if sp.count_ops(expr) < _MAX_OPERATIONS else expr


def multiplied_out(expr: sp.Expr) -> sp.Expr:
    """A sum of products, with functions' arguments and denominators as they were."""
    opaque = expr.atoms(sp.Function)
    opaque |= {
        p for p in expr.atoms(sp.Pow) if p.base.is_Add and not (p.exp.is_Integer and p.exp > 0)
    }
    masks = {part: sp.Dummy() for part in opaque}
    masked = expr.xreplace(masks)
    if degree(masked) > MAX_DEGREE:
        return expr
    return sp.expand(masked).xreplace({mask: part for part, mask in masks.items()})


def collected(expr: sp.Expr, *symbols: sp.Symbol) -> Terms:
    """A sum, by the functions of `symbols` in its terms. No coefficient is zero."""
    terms: dict[sp.Expr, list[sp.Expr]] = {}
    for term in sp.Add.make_args(expr):
        coefficient, function = term.as_independent(*symbols, as_Add=False)
        terms.setdefault(function, []).append(coefficient)
    return {f: total for f, parts in terms.items() if (total := sp.Add(*parts)) != 0}


def echelon(sums: Sequence[Terms]) -> tuple[sp.Matrix, tuple[int, ...]]:
    """The reduced table with a column for each sum, and the first columns that span them all."""
    functions = list(sp.ordered({f for terms in sums for f in terms}))
    table = sp.Matrix(len(functions), len(sums), lambda i, j: sums[j].get(functions[i], 0))
    if not table.free_symbols:
        return table.rref()
    # A plain matrix would call `simplify` to tell whether an entry is zero.
    reduced, pivots = table.to_DM(field=True).rref()
    return reduced.to_Matrix(), pivots


def coordinates(targets: Sequence[Terms], basis: Sequence[Terms]) -> sp.Matrix | None:
    """Rows that give each target as a combination of the basis, if there is just one way."""
    (reduced, pivots), n = echelon([*basis, *targets]), len(basis)
    return reduced[:n, n:].T if pivots == tuple(range(n)) else None
