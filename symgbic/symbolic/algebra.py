"""Rewrites whose cost is bounded, in place of SymPy's open-ended `simplify`."""

import sympy as sp

#: Polynomials of higher degree are left as they are: SymPy may take minutes to factor one.
MAX_DEGREE = 16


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
