"""Kinds of term in A whose derivatives would cancel or overflow if computed as written.

Each finder returns the terms that it takes over and their derivative, or None.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import sympy as sp

from symgbic.lower.steps import Steps

#: The components of θ to differentiate by, in order. There are none for the value itself.
Index = tuple[sp.Symbol, ...]
Entry = Callable[[Index], sp.Expr]
Part = tuple[Sequence[sp.Expr], Entry]

#: With more states than this, the expanded cumulants of a softmax are too long.
_MAX_COUPLED_STATES = 8
#: Likewise the numerator of a derivative of more logs than this.
_MAX_LINES = 4


def by_chain_rule(value: sp.Expr, slope: Callable[[sp.Symbol, sp.Symbol], sp.Expr]) -> Entry:
    """The derivatives of a formula in symbols whose own derivatives `slope` gives."""

    @cache
    def entry(index: Index) -> sp.Expr:
        if not index:
            return value
        lower = entry(index[:-1])
        slopes = ((s, slope(s, index[-1])) for s in lower.free_symbols)
        return sp.Add(*(lower.diff(s) * rate for s, rate in slopes if rate != 0))

    return entry


def is_linear(formula: sp.Expr) -> bool:
    terms = sp.Add.make_args(formula)
    return all(t.is_number or split_constant(t)[1].is_Symbol for t in terms)


def split_constant(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return term.as_independent(*term.free_symbols, as_Add=False)


def multibeta(terms: Sequence[sp.Expr], steps: Steps) -> Part | None:
    """c (Σ log Γ(a_j) − log Γ(Σ a_j)), with linear a_j."""
    gammas = {
        term: (c, f.args[0])
        for term, (c, f) in zip(terms, map(split_constant, terms), strict=True)
        if isinstance(f, sp.loggamma) and is_linear(f.args[0])
    }
    for whole, (c, total) in gammas.items():
        opposed = {term: a for term, (weight, a) in gammas.items() if weight == -c}
        within = {term: a for term, a in opposed.items() if a.free_symbols <= total.free_symbols}
        for own in (opposed, within):
            if len(own) > 1 and sp.Add(*own.values()) == total:
                return [whole, *own], _multibeta_entry(-c, [*own.values()], steps)
    return None


def _multibeta_entry(c: sp.Expr, shapes: list[sp.Expr], steps: Steps) -> Entry:
    named = [steps.polynomial(a) for a in shapes]
    others = _all_but_each(named, steps)
    rates = {theta: [a.coeff(theta) for a in shapes] for theta in steps.arguments}

    def entry(index: Index) -> sp.Expr:
        if not index:
            return c * steps.call("log_multibeta", *named)
        n, whole = len(index) - 1, sp.Mul(*(sum(rates[theta]) for theta in index))
        at_total = steps.call("fast_polygamma", n, sp.Add(*named))
        value = -whole * at_total
        for m, shape in enumerate(named):
            weight = sp.Mul(*(rates[theta][m] for theta in index))
            if weight != 0 and weight == whole:
                rise = steps.call("polygamma_rise", n, shape, others[m], at_total)
                value += weight * at_total - weight * rise
            elif weight != 0:
                value += weight * steps.call("fast_polygamma", n, shape)
        return c * value

    return entry


def softmax(terms: Sequence[sp.Expr], steps: Steps) -> Part | None:
    """c log Σ w_m exp(l_m), with positive w_m and linear l_m."""
    for term in terms:
        c, f = split_constant(term)
        if isinstance(f, sp.log) and f.args[0].is_Add:
            states = [split_constant(sp.powsimp(state)) for state in f.args[0].args]
            if all(w.is_positive and (e == 1 or isinstance(e, sp.exp)) for w, e in states):
                exponents = [sp.log(w) + (0 if e == 1 else e.args[0]) for w, e in states]
                if all(map(is_linear, exponents)):
                    return [term], _softmax_entry(c, exponents, steps)
    return None


def _softmax_entry(c: sp.Expr, exponents: list[sp.Expr], steps: Steps) -> Entry:
    top = steps.let(exponents[0])
    for exponent in exponents[1:]:
        top = steps.call("max", top, exponent)
    weights = [steps.let(sp.exp(exponent - top)) for exponent in exponents]
    total = steps.let(sp.Add(*weights))
    p = [steps.let(weight / total) for weight in weights]
    # 1 − p would lose its digits as p nears 1.
    q = _all_but_each(p, steps)
    rates = {
        theta: {
            m: exponent.coeff(theta) for m, exponent in enumerate(exponents) if exponent.has(theta)
        }
        for theta in steps.arguments
    }
    uses = Counter(theta for exponent in exponents for theta in exponent.free_symbols)
    expanded = max(uses.values()) > 1 and len(p) <= _MAX_COUPLED_STATES
    log_total = sp.Dummy()

    def slope(symbol: sp.Symbol, theta: sp.Symbol) -> sp.Expr:
        rate = rates[theta]
        if symbol == log_total:
            return sp.Add(*(a * p[m] for m, a in rate.items()))
        if symbol not in p:
            return -slope(p[q.index(symbol)], theta)
        own = p.index(symbol)
        if expanded:
            return symbol * sp.Add(
                *((rate.get(own, 0) - rate.get(m, 0)) * p[m] for m in range(len(p)))
            )
        return symbol * sp.Add(*(a * (q[m] if m == own else -p[m]) for m, a in rate.items()))

    chain = by_chain_rule(log_total, slope)

    def entry(index: Index) -> sp.Expr:
        if not index:
            return c * (top + sp.log(total))
        return c * (sp.expand(chain(index)) if expanded else chain(index))

    return entry


def logs_of_lines(terms: Sequence[sp.Expr], steps: Steps) -> Part | None:
    """log a + log b − log(a + b), whose derivatives cancel until they share one denominator."""
    logs = {t: f.args[0] for t in terms if isinstance(f := split_constant(t)[1], sp.log)}
    own = {
        t: line for t, line in logs.items() if is_linear(line) and split_constant(t)[0].is_Rational
    }
    used = sp.Tuple(*own).free_symbols
    if not 1 < len(used) < len(own) <= _MAX_LINES:
        return None

    def entry(index: Index) -> sp.Expr:
        if not index:
            return sp.Add(*(t.xreplace({line: steps.polynomial(line)}) for t, line in own.items()))
        powers = (f.as_base_exp() for f in sp.Mul.make_args(sp.factor(sp.Add(*own).diff(*index))))
        return sp.Mul(*((steps.polynomial(b) if b.is_Add else b) ** n for b, n in powers))

    return [*own], entry


def _all_but_each(values: Sequence[sp.Symbol], steps: Steps) -> list[sp.Symbol]:
    """For each value the sum of the others, with no subtraction."""

    def running(some: Sequence[sp.Symbol]) -> list[sp.Expr]:
        return [*itertools.accumulate(some, lambda a, b: steps.let(a + b), initial=sp.S.Zero)]

    before, after = running(values[:-1]), running(values[:0:-1])[::-1]
    return [steps.let(a + b) for a, b in zip(before, after, strict=True)]
