"""A log density as Σ g(parameters) · T(row), held as each g with its T."""

from collections.abc import Callable, Collection

import sympy as sp
from sympy.simplify.fu import TR8

from symgbic.engine.base import InputError
from symgbic.spec.density.points import Point
from symgbic.symbolic.algebra import Terms, factored
from symgbic.symbolic.evaluate import value_of
from symgbic.symbolic.piecewise import indicator, where_nonzero

MAX_TERMS = 2000
_MAX_POWER = 32


class Inseparable(Exception):
    """A part of the density that is no sum of such products."""

    def __init__(self, part: sp.Expr) -> None:
        self.part = part


class Separator:
    """`row` holds y and the known quantities that vary by row. Any other counts as a number."""

    def __init__(
        self, parameters: Collection[sp.Symbol], row: Collection[sp.Symbol], point: Point
    ) -> None:
        self.parameters, self.row, self.point = parameters, row, point

    def terms(self, expr: sp.Expr) -> Terms:
        if expr.is_Add:
            return _sum(*map(self.terms, expr.args))
        if self._multiplies_waves(expr) and (waves := TR8(expr)) != expr:
            return self.terms(waves)
        if expr.is_Mul:
            return _product(*map(self.terms, expr.args))
        if expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 1 < expr.exp <= _MAX_POWER:
            return _product(*[self.terms(expr.base)] * int(expr.exp))
        if expr.is_number or (expr.has(*self.row) and not expr.has(*self.parameters)):
            return {sp.S.One: expr}
        if not expr.has(*self.row):
            return {expr: sp.S.One}
        try:
            return self._mixed(expr)
        except Inseparable:
            raise Inseparable(expr) from None

    def log_terms(self, expr: sp.Expr) -> Terms:
        """Those of the log of a positive product."""
        of_row, of_parameters, found = sp.S.One, sp.S.One, []
        for factor in sp.Mul.make_args(expr):
            base, power = factor.as_base_exp()
            if not factor.has(*self.parameters) and power.is_number:
                of_row *= factor
            elif not factor.has(*self.row) and factor.has(*self.parameters):
                of_parameters *= factor
            elif base == sp.E:
                found.append(self.terms(power))
            elif power != 1:
                base = -base if value_of(base, self.point) < 0 else base
                found.append(_product(self.terms(power), self.log_terms(base)))
            elif isinstance(folded := sp.piecewise_fold(factor), sp.Piecewise):
                positive, inside = where_nonzero(folded)
                if inside.has(*self.parameters):
                    raise Inseparable(factor)
                of_row *= indicator(inside)
                found.append(self._by_branch(positive, self.log_terms))
            elif factor.is_Add and not (product := factored(factor)).is_Add:
                found.append(self.log_terms(product))
            elif isinstance(factor, sp.Abs):
                found.append(self.log_terms(sp.Mul(*map(sp.Abs, self._split(factor.args[0])))))
            else:
                raise Inseparable(factor)
        sign = -1 if value_of(of_row, self.point) < 0 else 1
        logs = (sp.log(sign * of_row), sp.log(sign * of_parameters))
        return _sum(*found, *map(self.terms, logs))

    def _multiplies_waves(self, expr: sp.Expr) -> bool:
        """As cos(y − μ)² does. Only as a sum of sines and cosines has it independent terms."""
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expr)]
        orders = [n for f, n in powers if isinstance(f, sp.sin | sp.cos) and f.has(*self.row)]
        whole = all(n.is_Integer and n > 0 for n in orders)
        mixed = any(f.has(*self.parameters) and f.has(*self.row) for f, _ in powers)
        return whole and mixed and 1 < sum(orders) <= _MAX_POWER

    def _mixed(self, expr: sp.Expr) -> Terms:
        if isinstance(expr, sp.log):
            return self.log_terms(expr.args[0])
        if isinstance(expr, sp.Piecewise):
            return self._by_branch(expr, self.terms)
        if isinstance(expr, sp.Abs):
            g, T = self._split(expr.args[0])
            return {sp.Abs(g): sp.Abs(T)}
        if isinstance(expr, sp.sin | sp.cos | sp.sinh | sp.cosh):
            u, v = sp.Dummy(), sp.Dummy()
            parts = dict(zip((u, v), self._addends(expr.args[0]), strict=True))
            return self.terms(sp.expand_trig(expr.func(u + v)).xreplace(parts))
        base, power = expr.as_base_exp()
        if not base.has(*self.parameters, *self.row):
            g, T = self._addends(power)
            return {base**g: base**T}
        if power == 1 or power.has(*self.parameters, *self.row):
            raise Inseparable(expr)
        g, T = self._split(base)
        sign = -1 if value_of(g, self.point) < 0 else 1
        return {(sign * g) ** power: (sign * T) ** power}

    def _by_branch(self, expr: sp.Expr, split: Callable[[sp.Expr], Terms]) -> Terms:
        """Each branch's terms, made 0 outside it. The last branch's constant is what is left."""
        found: list[Terms] = []
        earlier: list[sp.Basic] = []
        for value, test in expr.args if expr.is_Piecewise else [(expr, sp.true)]:
            if test.has(*self.parameters):
                raise Inseparable(expr)
            here = sp.And(test, *map(sp.Not, earlier))
            for g, T in split(value.subs(*test.args) if test.is_Equality else value).items():
                for c, f in (term.as_coeff_Mul() for term in sp.Add.make_args(T)):
                    if test is not sp.true:
                        f = sp.Piecewise((f, here), (0, True))
                    elif f == 1:
                        f -= sp.Add(*map(indicator, earlier))
                    elif not all(x.is_Equality and f.subs(*x.args) == 0 for x in earlier):
                        f = sp.Piecewise((f, here), (0, True))
                    found.append({g: c * f})
            earlier.append(here)
        return _sum(*found)

    def _split(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """(g, T) whose product is `expr`."""
        T, g = factored(expr).as_independent(*self.parameters, as_Add=False)
        if g.has(*self.row):
            raise Inseparable(expr)
        return g, T

    def _addends(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """(g, T) whose sum is `expr`."""
        T, g = sp.expand_mul(expr).as_independent(*self.parameters, as_Add=True)
        if g.has(*self.row):
            raise Inseparable(expr)
        return g, T


def _sum(*parts: Terms) -> Terms:
    total: Terms = {}
    for part in parts:
        for g, T in part.items():
            # Numbers go with T, so that multiples of one g meet.
            number, key = g.as_independent(*g.free_symbols, as_Add=False)
            total[key] = total.get(key, sp.S.Zero) + sp.Add(
                *(number * t for t in sp.Add.make_args(T))
            )
    return {g: T for g, T in total.items() if T != 0}


def _product(*parts: Terms) -> Terms:
    total = {sp.S.One: sp.S.One}
    for part in parts:
        left, right = (
            [(g, t) for g, T in each.items() for t in sp.Add.make_args(T)] for each in (total, part)
        )
        if len(left) * len(right) > MAX_TERMS:
            raise InputError(
                f"The density has more than {MAX_TERMS:,} terms when multiplied out. "
                "Give the family by A, h and psi instead."
            )
        total = _sum(*({g * h: t * u} for g, t in left for h, u in right))
    return total
