"""Terms of A that are a function of one inner expression, which can be tuned as one variable."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import sympy as sp

from symgbic.derivation.records import Bounds
from symgbic.lower.parts import Entry, Index, Part, by_chain_rule, split_constant
from symgbic.lower.program import Program
from symgbic.lower.reference import derivative
from symgbic.lower.rewrites import CANONICAL, rewrite
from symgbic.lower.steps import Steps
from symgbic.lower.tuned import derivative_kernels, tuned_kernel
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import Interval

Domain = Mapping[sp.Symbol, Bounds]

_X = sp.Symbol("x", real=True)
_POSITIVE = (sp.S.Zero, sp.oo)
#: r² is kept above this, since a formula may be 0 / 0 at r = 0.
_LEAST_SQUARE = sp.Rational(1, 10**100)
#: The r² at which the chain rule through r takes over from that through r².
_FAR_SQUARE = 4
#: A sign is also tested after this many halvings of the way to each end.
_HALVINGS = 8
#: Derivatives up to this order are promised full accuracy, which is worth the time to tune them.
_HIGHEST_TUNED = 3


def single(terms: Sequence[sp.Expr], steps: Steps, domain: Domain) -> Part | None:
    """The terms in one component alone, if they are more than powers, logs and log Γ."""
    for theta, bounds in domain.items():
        own = [term for term in terms if term.free_symbols == {theta}]
        if any(map(_inner_expressions, own)) and not sp.Tuple(*bounds).free_symbols:
            return own, _single_entry(sp.Add(*own), theta, bounds, steps)
    return None


def _single_entry(formula: sp.Expr, theta: sp.Symbol, bounds: Bounds, steps: Steps) -> Entry:
    kernels = _derivatives(formula.xreplace({theta: _X}), bounds)
    return lambda index: (
        steps.call(kernels[len(index)], theta) if set(index) <= {theta} else sp.S.Zero
    )


def mixture(terms: Sequence[sp.Expr], steps: Steps, domain: Domain) -> Part | None:
    """c log(f(θ₁) + g(θ₂)), as in a zero-inflated family, where f or g is more than eᶿ."""
    for term in terms:
        c, total = split_constant(term)
        if isinstance(total, sp.log) and (pair := _positive_pair(total.args[0], domain)):
            return [term], _mixture_entry(c, pair, steps, domain)
    return None


def _positive_pair(total: sp.Expr, domain: Domain) -> dict[sp.Symbol, sp.Expr] | None:
    """Each component's part of a sum. A constant goes with whichever leaves both positive."""
    used = list(sp.ordered(total.free_symbols))
    if (
        len(used) != 2
        or not total.has(sp.exp)
        or any(sp.Tuple(*domain[x]).free_symbols for x in used)
    ):
        return None
    options = []
    for x, other in itertools.permutations(used):
        rest, own = total.as_independent(x, as_Add=True)
        pair = {x: own, other: rest}
        if not own.has(other) and all(_stays_positive(pair[z], z, domain[z]) for z in used):
            options.append(pair)
    # exp(exp θ) − 1 is positive on the whole line, which exp θ − 1 is on only half of it.
    return max(options, key=lambda pair: max(map(sp.count_ops, pair.values())), default=None)


def _stays_positive(formula: sp.Expr, x: sp.Symbol, bounds: Bounds) -> bool:
    interval = Interval(*bounds)
    inner = interval.samples()
    outer = [interval.toward(side, inner[0], 1, _HALVINGS) for side in (0, 1)]
    return all(numeric(formula, x)(at) >= 0 for at in (*inner, *outer))


def _mixture_entry(
    c: sp.Expr, pair: Mapping[sp.Symbol, sp.Expr], steps: Steps, domain: Domain
) -> Entry:
    logs = {
        theta: [
            steps.call(k, theta)
            for k in _derivatives(log_of(f, [f]).subs(theta, _X), domain[theta])
        ]
        for theta, f in pair.items()
    }
    first, second = (each[0] for each in logs.values())
    p, q = steps.call("expit", first - second), steps.call("expit", second - first)
    total = steps.call("log_add_exp", first, second)

    def slope(symbol: sp.Symbol, theta: sp.Symbol) -> sp.Expr:
        own = logs.get(theta, [])
        if symbol in own:
            return own[own.index(symbol) + 1]
        if not own or symbol not in (total, p, q):
            return sp.S.Zero
        share, other = (p, q) if own[0] == first else (q, p)
        return own[1] * {total: share, share: p * q, other: -p * q}[symbol]

    chain = by_chain_rule(total, slope)

    def entry(index: Index) -> sp.Expr:
        if not index:
            return c * total
        # Where one share has underflowed, use the other part alone: the chain rule gives 0 · ∞.
        alone = [own[len(index)] if {*index} == {theta} else 0 for theta, own in logs.items()]
        return c * sp.Piecewise((alone[0], q <= 0), (alone[1], p <= 0), (chain(index), True))

    return entry


def radial(terms: Sequence[sp.Expr], steps: Steps, domain: Domain) -> Part | None:
    """f(r), where r² is a sum of squares of unbounded components."""
    for square in sp.ordered(sp.Add(*terms).atoms(sp.Add)):
        free = [theta for theta in square.free_symbols if domain[theta] == (-sp.oo, sp.oo)]
        parts = map(split_constant, square.args)
        if all(c.is_positive and f in [theta**2 for theta in free] for c, f in parts):
            own = [t for t in terms if t.xreplace({square: _X}).free_symbols == {_X}]
            if any(map(_inner_expressions, own)):
                return own, _radial_entry(sp.Add(*own), square, steps)
    return None


def _radial_entry(formula: sp.Expr, square: sp.Expr, steps: Steps) -> Entry:
    """The chain rule through r² cancels far out, and through r it cancels near zero."""
    positive = sp.Dummy(positive=True)
    u = steps.call("max", square, _LEAST_SQUARE)
    r = steps.let(sp.sqrt(u))
    near, far = (
        [
            steps.call(kernel, at)
            for kernel in _derivatives(
                formula.xreplace({square: positive**power}).xreplace({positive: _X}), _POSITIVE
            )
        ]
        for power, at in ((1, u), (2, r))
    )

    def through(outer: list[sp.Symbol], inner: sp.Expr) -> Entry:
        def slope(symbol: sp.Symbol, theta: sp.Symbol) -> sp.Expr:
            if symbol in outer:
                return outer[outer.index(symbol) + 1] * inner.diff(theta)
            return sp.Integer(int(symbol == theta))

        return by_chain_rule(outer[0], slope)

    in_square, in_radius = through(near, square), through(far, sp.sqrt(square))

    def entry(index: Index) -> sp.Expr:
        if len(index) < 2:
            return in_square(index) if index else far[0]
        # As polynomials in the direction θ / r, with 1 − cos² written as sin² before rounding.
        direction = {theta: steps.let(theta / r) for theta in sp.ordered(square.free_symbols)}
        formula, outside = in_radius(index).xreplace({square: positive**2}), sp.S.Zero
        for order in range(1, len(index) + 1):
            power = 2 * len(index) - order
            above = sp.expand(formula.diff(far[order]) * positive**power)
            above = sp.expand(above.subs(positive**2, square)).xreplace(direction)
            outside += sp.factor_terms(above) * far[order] / r ** (len(index) - order)
        return sp.Piecewise((in_square(index), u < _FAR_SQUARE), (outside, True))

    return entry


def scaled(terms: Sequence[sp.Expr], steps: Steps, domain: Domain) -> Part | None:
    """g(u), where u is a product of powers, with the logs and powers that may cancel against it.

    Each derivative is then a product of powers times a function of u, which is tuned whole.
    """
    sizes = {theta: sp.Dummy(positive=True) for theta in domain}
    signs = {
        theta: 1 if lower.is_nonnegative else -1
        for theta, (lower, upper) in domain.items()
        if lower.is_nonnegative or upper.is_nonpositive
    }
    signed = {theta: sign * sizes[theta] for theta, sign in signs.items()}
    back = {sizes[theta]: sign * theta for theta, sign in signs.items()}
    for inner in sp.ordered({u for term in terms for u in _inner_expressions(term)}):
        u = sp.factor_terms(inner.xreplace(signed))
        for chart, bounds in _charts(u):
            moved = {t: _simplest(t.xreplace(signed).xreplace(chart)) for t in terms}
            own = [t for t in terms if moved[t].free_symbols == {_X}]
            if any(t.has(inner) for t in own):
                logs = [t for t in terms if t not in own and _is_log_of_power(t, signed)]
                change = {theta: signed.get(theta, theta).xreplace(chart) for theta in domain}
                g = sp.Add(*(moved[t] for t in own))
                entry = _scaled_entry(
                    g, u.xreplace(back), bounds, sp.Add(*logs), change, back, steps
                )
                return [*own, *logs], entry
    return None


def _charts(u: sp.Expr) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], Bounds]]:
    """Ways to replace one variable so that u is x, and the range of x."""
    powers = dict(factor.as_base_exp() for factor in sp.Mul.make_args(split_constant(u)[1]))
    if len(powers) < 2 or not all(b.is_Symbol and p.is_Rational for b, p in powers.items()):
        return
    unsigned = [base for base in powers if not base.is_positive]
    if len(unsigned) == 1 and powers[unsigned[0]] == 1:
        yield {unsigned[0]: _X * unsigned[0] / u}, (-sp.oo, sp.oo)
    elif not unsigned and u.is_positive:
        base, power = next(iter(powers.items()))
        yield {base: (_X * base**power / u) ** (1 / power)}, _POSITIVE


def _simplest(formula: sp.Expr) -> sp.Expr:
    """With sqrt(x²) as x. Only a positive x is ever raised to a power by a chart."""
    return formula.xreplace({sp.Abs(_X): _X})


def _is_log_of_power(term: sp.Expr, signed: Mapping[sp.Symbol, sp.Expr]) -> bool:
    f = split_constant(term)[1]
    if not isinstance(f, sp.log):
        return False
    bases = [x.as_base_exp()[0] for x in sp.Mul.make_args(f.args[0].xreplace(signed))]
    return all(base.is_Atom and base.is_positive for base in bases)


def _scaled_entry(
    g: sp.Expr, u: sp.Expr, bounds: Bounds, logs: sp.Expr, change: Mapping[sp.Symbol, sp.Expr],
    back: Mapping[sp.Symbol, sp.Expr], steps: Steps,
) -> Entry:  # fmt: skip
    g, outer = rewrite(g, CANONICAL), sp.symbols("g:6", cls=sp.Dummy)
    meanings = {symbol: derivative(g, _X, order) for order, symbol in enumerate(outer[:5])}

    def slope(symbol: sp.Symbol, theta: sp.Symbol) -> sp.Expr:
        if symbol in outer:
            return outer[outer.index(symbol) + 1] * u.diff(theta)
        return sp.Integer(int(symbol == theta))

    chain, kernels = by_chain_rule(outer[0] + logs, slope), _derivatives(g, bounds)
    plain = {s: steps.call(kernel, u) for s, kernel in zip(outer, kernels, strict=False)}

    def entry(index: Index) -> sp.Expr:
        formula = chain(index)
        if 0 < len(index) <= _HIGHEST_TUNED and formula.is_Add:
            joined = sp.factor_terms(sp.expand(_simplest(formula.xreplace(change))))
            scale, shape = joined.as_independent(_X, *outer, as_Add=False)
            if shape.free_symbols <= {_X, *outer} and shape.has(sp.Add):
                doc = "A derivative of A, less a product of powers."
                kernel = tuned_kernel("", shape.xreplace(meanings), _X, bounds, doc)
                return scale.xreplace(back) * steps.call(kernel, u)
        return formula.xreplace(plain)

    return entry


def _inner_expressions(term: sp.Expr) -> list[sp.Expr]:
    """The arguments of the functions whose derivatives are not safe as they stand."""
    if isinstance(split_constant(term)[1], sp.exp):
        return []
    functions = term.atoms(sp.Function) - term.atoms(sp.log, sp.loggamma)
    return [f.args[-1] for f in functions if f.free_symbols]


@cache
def _derivatives(formula: sp.Expr, bounds: Bounds) -> tuple[Program, ...]:
    return tuple(replace(each, name="") for each in derivative_kernels(formula, _X, bounds))
