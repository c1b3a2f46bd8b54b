"""The signed 1 / r term of the first-stage error, which section 5 of the paper estimates."""

import itertools
from collections.abc import Callable, Sequence

import sympy as sp

from symgbic.derivation.rates.records import Correction
from symgbic.derivation.records import Derivation
from symgbic.derivation.substitution import rationalise
from symgbic.symbolic.algebra import factored
from symgbic.symbolic.functions import derivative
from symgbic.symbolic.intervals import Interval

#: Past these, the family's own formula is longer than the general one, and slow to simplify.
_MAX_K, _MAX_OPERATIONS = 2, 40


def find_correction(derivation: Derivation) -> Correction | None:
    family = derivation.family
    if family.k > _MAX_K or sum(map(sp.count_ops, derivation.mean)) > _MAX_OPERATIONS:
        return None
    g = (sp.Symbol("g"),) if family.k == 1 else sp.symbols(f"g1:{family.k + 1}")
    kappa = _scalar(derivation, g) if family.k == 1 else _vector(derivation, g)
    if kappa is None or sp.count_ops(kappa) > 3 * _MAX_OPERATIONS:
        return None
    score = (a - family.beta * mean for a, mean in zip(family.alpha, derivation.mean, strict=True))
    return Correction(kappa - family.k * family.beta / 2, tuple(g), tuple(score))


def kappa_from(derivatives: Sequence[sp.Expr], beta: sp.Symbol) -> sp.Expr:
    """κ for one parameter, from A′ to A⁗ in any variable."""
    (square, linear, shape), g = map(factored, kappa_terms(*derivatives[1:])), sp.Symbol("g")
    return g**2 * square + g * linear + shape - beta / 2


def kappa_terms(second: sp.Expr, third: sp.Expr, fourth: sp.Expr) -> tuple[sp.Expr, ...]:
    """For one parameter, the coefficients of g², g and 1 in κ + β / 2."""
    shape = fourth / (8 * second**2) - 5 * third**2 / (24 * second**3)
    return -1 / (2 * second), third / (2 * second**2), shape


def _scalar(derivation: Derivation, g: Sequence[sp.Symbol]) -> sp.Expr | None:
    (theta,), (mean,) = derivation.family.theta, derivation.mean
    if (s := rationalise(mean, theta, Interval(*derivation.domain[0]))) is None:
        return None
    terms = _terms([s.mean], lambda f, _: factored(s.slope(f)), g)
    return sp.Add(*(power * s.in_theta(factored(factor)) for power, factor in terms))


def _vector(derivation: Derivation, g: Sequence[sp.Symbol]) -> sp.Expr | None:
    theta, mean = derivation.family.theta, derivation.mean
    plain = {sp.exp(t): sp.Dummy() for t in theta}
    if not all(m.xreplace(plain).is_rational_function() for m in mean):
        return None
    terms = _terms(mean, lambda f, j: sp.factor(derivative(f, theta[j])), g)
    return sp.Add(*(power * sp.factor(factor) for power, factor in terms))


def _terms(
    mean: Sequence[sp.Expr], d: Callable[[sp.Expr, int], sp.Expr], g: Sequence[sp.Symbol]
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Each product of components of g in κ, with its coefficient. d(f, j) is ∂f / ∂θ_j."""
    k = len(mean)

    def indices(count: int) -> itertools.product[tuple[int, ...]]:
        return itertools.product(range(k), repeat=count)

    A: dict[tuple[int, ...], sp.Expr] = {(j,): -m for j, m in enumerate(mean)}
    for index in itertools.chain(indices(2), indices(3), indices(4)):
        first = tuple(sorted(index))
        A[index] = A[first] if first in A else d(A[index[:-1]], index[-1])
    V = sp.Matrix(k, k, lambda a, b: -A[a, b])
    W = (V.adjugate() / sp.factor(V.det(method="berkowitz"))).applyfunc(sp.factor)
    u = sp.Matrix([sp.factor(sum(A[a, b, c] * W[b, c] for b, c in indices(2))) for a in range(k)])
    quartic = sum(A[a, b, c, e] * W[a, b] * W[c, e] for a, b, c, e in indices(4))
    cubic = sum(
        A[a, b, c] * A[e, f, h] * W[a, e] * W[b, f] * W[c, h] for a, b, c, e, f, h in indices(6)
    )
    return [
        *((g[a] * g[b], W[a, b] / 2) for a, b in indices(2)),
        *zip(g, W * u / 2, strict=True),
        (sp.S.One, quartic / 8 + u.dot(W * u) / 8 + cubic / 12),
    ]
