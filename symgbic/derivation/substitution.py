"""A change of variable θ(z) that makes the mean a rational function.

The MLE is then a polynomial's root, and the conjugate prior may be a familiar kernel.
"""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from symgbic.symbolic.algebra import MAX_DEGREE, factored, linear, with_exponentials
from symgbic.symbolic.evaluate import value_of
from symgbic.symbolic.intervals import LINE, Interval

MAX_STEPS = 3


@dataclass(frozen=True)
class Substitution:
    """θ and the mean in terms of z, which runs over `interval` as θ runs over the domain."""

    z: sp.Symbol
    interval: Interval
    theta: sp.Expr
    mean: sp.Expr
    #: z in terms of θ.
    inverse: sp.Expr

    def then(self, w: sp.Symbol, new: sp.Expr, old: sp.Expr, mean: sp.Expr) -> Substitution:
        """Go on to the variable w = new(z), where z = old(w) and the mean is `mean`."""
        ends = [sp.expand(new.subs(self.z, end)) for end in self.interval]
        # Only a tangent reaches a pole, and it increases.
        ends = [side if end is sp.zoo else end for end, side in zip(ends, LINE, strict=True)]
        return Substitution(
            z=w,
            interval=Interval(*sorted(ends, key=value_of)),
            theta=sp.expand_log(self.theta.subs(self.z, old)),
            mean=mean.subs(self.z, old),
            inverse=new.subs(self.z, self.inverse),
        )

    def slope(self, expr: sp.Expr) -> sp.Expr:
        """The derivative by θ of a formula in z."""
        return expr.diff(self.z) / self.theta.diff(self.z)

    def in_theta(self, expr: sp.Expr) -> sp.Expr:
        """A rational function of z, factored and written in θ."""
        written = factored(expr).subs(self.z, self.inverse).rewrite(sp.cot, sp.tan)
        return factored(written) if self.inverse.is_polynomial() else written


def rationalise(mean: sp.Expr, theta: sp.Symbol, domain: Interval) -> Substitution | None:
    """A substitution onto (0, 1), (0, ∞) or the line that makes the mean rational, if any does."""
    current = Substitution(theta, domain, theta, mean, theta)
    for _ in range(MAX_STEPS):
        if current.mean.is_rational_function(current.z):
            return _reduce_degree(_standardise(current))
        steps = (step(current) for step in (_exponential, _root, _tangent))
        if (following := next(filter(None, steps), None)) is None:
            break
        current = following
    return None


def _exponential(s: Substitution) -> Substitution | None:
    """w = exp(a z + b), with the largest a of which every exponent's slope is a multiple."""
    mean = with_exponentials(s.mean)
    lines = {e: line for e in sp.ordered(mean.atoms(sp.exp)) if (line := linear(e.exp, s.z))}
    if not lines:
        return None
    slope, offset = next(iter(lines.values()))
    ratios = [a / slope for a, _ in lines.values()]
    if not all(ratio.is_Rational for ratio in ratios):
        return None
    a = abs(slope) * functools.reduce(sp.gcd, ratios, sp.S.Zero)
    if s.interval.high.is_infinite and not s.interval.low.is_infinite:
        a = -a  # The infinite end goes to w = 0, where the kernels have theirs.
    b = offset * a / slope
    w = sp.Dummy("z", positive=True)
    powers = {e: w ** (m / a) * sp.exp(c - b * m / a) for e, (m, c) in lines.items()}
    return s.then(w, sp.exp(a * s.z + b), (sp.log(w) - b) / a, mean.xreplace(powers))


def _root(s: Substitution) -> Substitution | None:
    """w = (a z + b)^(1/q)."""
    roots = [p for p in sp.ordered(s.mean.atoms(sp.Pow)) if p.exp.is_Rational and p.exp.q > 1]
    lines = {root: line for root in roots if (line := linear(root.base, s.z))}
    if not lines:
        return None
    a, b = next(iter(lines.values()))
    q = sp.ilcm(1, *(root.exp.q for root in lines))
    w = sp.Dummy("z", positive=True)
    old = (w**q - b) / a
    powers = {root: sp.expand(root.base.subs(s.z, old)) ** root.exp for root in lines}
    return s.then(w, (a * s.z + b) ** sp.Rational(1, q), old, s.mean.xreplace(powers))


def _tangent(s: Substitution) -> Substitution | None:
    """w = tan(a (z − c)), where c is the middle of the interval."""
    waves = list(sp.ordered(s.mean.atoms(sp.sin, sp.cos, sp.tan)))
    slopes = [abs(line[0]) for wave in waves if (line := linear(wave.args[0], s.z))]
    width = s.interval.high - s.interval.low
    if not slopes or not (min(slopes) * width - sp.pi).is_nonpositive:
        return None
    a, middle = min(slopes), s.interval.low + width / 2
    if max(slopes) > a * MAX_DEGREE:
        return None
    w = sp.Dummy("z", real=True)
    old = middle + sp.atan(w) / a
    values = {f: sp.expand_trig(f.func(sp.expand(f.args[0].subs(s.z, old)))) for f in waves}
    return s.then(w, sp.tan(a * (s.z - middle)), old, factored(s.mean.xreplace(values)))


def _standardise(s: Substitution) -> Substitution:
    """Move a finite end to 0, and a second one to 1."""
    origin, unit, interval = s.interval.standard()
    w = sp.Dummy("z", real=True) if interval == LINE else sp.Dummy("z", positive=True)
    moved = s.then(w, (s.z - origin) / unit, origin + unit * w, s.mean)
    return replace(moved, interval=interval, mean=factored(moved.mean))


def _reduce_degree(s: Substitution) -> Substitution:
    """w = zⁿ, if the mean holds z only through that power."""
    parts = sp.fraction(sp.together(s.mean))
    if s.interval == LINE:
        return s
    terms = [term for part in parts for term in sp.Add.make_args(sp.expand(part))]
    n = sp.igcd(0, 0, *(term.as_coeff_exponent(s.z)[1] for term in terms))
    if n <= 1:
        return s
    w = sp.Dummy("z", positive=True)
    return s.then(w, s.z**n, w ** sp.Rational(1, n), sp.expand(parts[0]) / sp.expand(parts[1]))
