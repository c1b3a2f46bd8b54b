"""Differences of log C, such as a log marginal, with the large terms cancelled by algebra."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.lower.parts import is_linear, split_constant
from symgbic.lower.program import Program
from symgbic.lower.steps import Steps, delegated
from symgbic.symbolic.algebra import multiplied_out
from symgbic.symbolic.evaluate import value_of
from symgbic.symbolic.functions import StirlingRest

#: Each of (α, β), and its value after a group: α + t or β + r.
type Update = dict[sp.Symbol, sp.Expr]
#: (φ, a, x, factor): the term factor · φ(a, x), with the factor a polynomial in the totals.
type _Piece = tuple[str, sp.Expr, sp.Expr, sp.Expr]

#: A sum of more terms than this is too long to factor, or to write out more than once.
_SHORT_SUM = 4
#: Below this, 1 + x would lose the digits that the ratio itself keeps.
_LOG1P_FROM = -0.5
_LOG_RISING = sp.Function("LogRising")
_DOC = "log C(α, β) − log C(α + t, β + r)."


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
        return _LOG_RISING(a, x)
    return {"log1p": sp.log(1 + x / a), "reciprocal": 1 / (a + x), "one": sp.S.One}[name]


def change(expr: sp.Expr, update: Update) -> sp.Expr:
    """From the prior to the posterior."""
    step = expr.xreplace(update) - expr
    # SymPy is slow to find that a long linear sum has no factors.
    return step if len(step.args) > _SHORT_SUM and is_linear(step) else sp.factor(sp.cancel(step))


def split_marginal(
    log_C: sp.Expr, update: Update, totals: Sequence[sp.Symbol]
) -> tuple[tuple[SplitTerm, ...], sp.Expr]:
    """The terms that split into a part in (α, β) and a part in (t, r), and the rest."""
    factors: dict[tuple[str, sp.Expr, sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(sp.expand_mul(-log_C, deep=False)):
        for phi, a, x, factor in _increments(term, update):
            factors[phi, a, x] += factor
    terms, coupled = [], sp.S.Zero
    for (phi, a, x), factor in sorted(factors.items(), key=str):
        if factor.is_Integer and not x.has(*update):
            terms += [SplitTerm(phi, a, x, (factor,), (sp.S.One,))] * bool(factor)
            continue
        if x.has(*update) or not factor.is_polynomial(*totals):
            coupled += factor * _phi(phi, a, x)
            continue
        weights: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for monomial, coefficient in sp.Poly(factor, *totals, domain="EX").as_dict().items():
            weights[sp.factor_terms(coefficient)] += sp.Monomial(monomial, totals).as_expr()
        if weights:
            terms.append(SplitTerm(phi, a, x, tuple(weights), tuple(weights.values())))
    return tuple(terms), coupled


def _whole(terms: Sequence[SplitTerm], coupled: sp.Expr) -> sp.Expr:
    return sp.Add(*(term.formula() for term in terms), coupled)


def _increments(term: sp.Expr, update: Update) -> Iterator[_Piece]:
    """The change in one term, with every difference of large numbers done by algebra."""
    zero = sp.S.Zero
    special = [
        f for f in sp.Mul.make_args(term) if f.func in (sp.log, sp.loggamma) and f.has(*update)
    ]
    if not special:
        numerator, denominator = sp.fraction(change(term, update))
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
    phi = "log1p" if function.func is sp.log else "log_rising"
    yield phi, argument, change(argument, update), factor.xreplace(update)
    yield "one", zero, zero, change(factor, update) * function


class Marginal:
    """The programs of log C(α, β) − log C(α + t, β + r), which take t, r, α and β."""

    def __init__(
        self, log_C: sp.Expr, update: Update, totals: Sequence[sp.Symbol], proper: Sequence[float]
    ) -> None:
        """`proper` is an (α, β) at which the prior is proper."""
        self.hyper, self.update, self.totals = tuple(update), dict(update), totals
        self._proper = dict(zip(update, proper, strict=True))
        self._steps = Steps([*totals, *update])
        #: The polynomial for which each variable from `_variable` stands.
        self._polynomials: dict[sp.Symbol, sp.Expr] = {}
        terms, coupled = split_marginal(log_C, update, totals)
        #: Empty unless they are the whole of it.
        self.terms = terms if coupled == 0 else ()
        self._formula = _whole(terms, coupled)
        self._log_C = log_C.replace(sp.log, self._log_by_factors)
        inner = [f.args[0] for f in self._log_C.atoms(sp.Function)]
        self._positive = {*inner, *(a.xreplace(self.update) for a in inner)}

    def _log_by_factors(self, argument: sp.Expr) -> sp.Expr:
        if all(argument.diff(h).is_number for h in self.hyper):
            return sp.log(argument)
        logs = []
        for base, power in (f.as_base_exp() for f in sp.Mul.make_args(sp.factor(argument))):
            positive = base if value_of(base, self._proper) > 0 else -base
            logs.append(power * sp.log(self._variable(positive)))
        return sp.Add(*logs)

    def _variable(self, polynomial: sp.Expr) -> sp.Expr:
        """A determinant or a quadratic form as one more variable, with an update of its own.

        Multiplied out in α and t, the differences of its ratios would have thousands of terms.
        """
        if is_linear(polynomial) or not polynomial.is_polynomial():
            return polynomial
        both = polynomial, sp.expand(polynomial.xreplace(self.update) - polynomial)
        value, rise = map(self._compensated, both)
        self._polynomials |= zip((value, rise), both, strict=True)
        self.update[value] = value + rise
        return value

    def quick(self) -> Program:
        """For the engine, which needs only a small error beside the log-likelihood's own size."""
        # A proper prior keeps each log finite, so none needs a guard against 0 · ∞.
        formula = self._formula.replace(sp.log, lambda x: self._steps.let(sp.log(x)))
        return self._steps.program("_closed_marginal", formula, _DOC)

    def careful(self) -> Program:
        """Also for rare events in a huge group, and for a tiny prior's sum of squares."""

        def log(x: sp.Expr) -> sp.Expr:
            if 1 in sp.Add.make_args(x):
                return self._steps.call("log1p", self._exact(x - 1))
            return self._steps.call("log", self._exact(x))

        formula = self._formula
        if self._polynomials:
            formula = _whole(*split_marginal(multiplied_out(self._log_C), self.update, self.totals))
        formula = self._as_beta_functions() or formula.replace(sp.log, log)
        return self._steps.program("_log_marginal", formula, _DOC)

    def _as_beta_functions(self) -> sp.Expr | None:
        """If C is a Dirichlet's normaliser, join its shapes two at a time."""
        pairs = [*sp.ordered(f.args for f in self._formula.args if f.func == _LOG_RISING)]
        whole = [sp.Add(*column) for column in zip(*pairs, strict=True)]
        if not pairs or self._formula != sum(_LOG_RISING(*x) for x in pairs) - _LOG_RISING(*whole):
            return None
        shapes = [[self._steps.let(x) for x in pair] for pair in pairs]
        # Many running sums are held as steps, or each would be written out from its start.
        held = self._steps.let if len(shapes) > _SHORT_SUM else sp.sympify
        joined = itertools.accumulate(shapes, lambda a, b: [held(a[0] + b[0]), held(a[1] + b[1])])
        both = zip(joined, shapes[1:], strict=False)
        return sp.Add(*(self._steps.call("log_beta_rise", *a, *b) for a, b in both))

    def improper(self, margins: Sequence[sp.Expr]) -> Program:
        margins = [*map(self._variable, margins)]
        before = [*map(self._steps.let, margins)]
        after = [self._steps.let(x) + self._steps.let(change(x, self.update)) for x in margins]
        test = sp.Or(*(margin <= 0 for margin in (*before, *after)))
        return self._steps.program("_improper", test, "Whether the prior or posterior is improper.")

    def gradient(self, shares: bool = False) -> Program:
        name, doc = "_closed_gradient", "The log marginal's gradient."
        if shares:
            return delegated(name, self._steps.arguments, "dirichlet_gradient", doc)
        entries = [self._change_in(-self._slope(h)) for h in self.hyper]
        return self._steps.program(name, entries, doc)

    def _slope(self, h: sp.Symbol) -> sp.Expr:
        """The derivative of log C, by the chain rule through the polynomials."""
        inner = sp.ordered(self._log_C.free_symbols & self._polynomials.keys())
        through = (
            self._log_C.diff(p) * self._variable(self._polynomials[p].diff(h)) for p in inner
        )
        return sp.Add(self._log_C.diff(h), *through)

    def _change_in(self, slope: sp.Expr) -> sp.Expr:
        """Where the group's mean is the prior's, the changes in a slope's logs cancel.

        So each digamma is taken as a log and a small rest, and the logs become one log1p.
        """
        steps, update = self._steps, self.update
        value, logs, by_denominator = sp.S.Zero, Counter[sp.Expr](), Counter[sp.Expr]()
        for term in sp.Add.make_args(sp.expand_mul(slope, deep=False)):
            c, f = split_constant(term)
            if isinstance(f, sp.log | sp.polygamma) and f.free_symbols:
                logs[a := f.args[-1]] += c
                if isinstance(f, sp.polygamma):
                    value += c * steps.call("digamma_rest_rise", a, change(a, update))
            else:
                by_denominator[sp.denom(f)] += term
        value += sp.Add(*(self._exact(change(part, update)) for part in by_denominator.values()))
        products = self._products({a: c for a, c in logs.items() if c != 0})
        return value + sp.Add(*(c * self._change_in_log(product) for c, product in products))

    def _products(self, logs: Mapping[sp.Expr, sp.Expr]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """Σ c log a as weights and products, none of which changes as (α, β) grows along a ray."""
        if len(sizes := {abs(c) for c in logs.values()}) == 1:
            yield *sizes, sp.Mul(*(a ** sp.sign(c) for a, c in logs.items()))
        elif sizes:
            # One product would need high powers, so each is divided by the one of least degree.
            degrees = {a: sp.total_degree(self._polynomials.get(a, a), *self.hyper) for a in logs}
            unit = min(sp.ordered(logs), key=degrees.__getitem__)
            n = degrees.pop(unit)
            yield from ((logs[a] / n, a**n / unit**m) for a, m in degrees.items())
            yield logs[unit] + sum(logs[a] * m / n for a, m in degrees.items()), unit

    def _change_in_log(self, product: sp.Expr) -> sp.Expr:
        steps, ratio = self._steps, product.xreplace(self.update) / product
        excess = steps.let(self._exact(sp.cancel(ratio - 1)))
        near, far = steps.call("log1p", excess), steps.call("log", self._exact(ratio))
        return steps.call("where", excess > _LOG1P_FROM, near, far)

    def _exact(self, rational: sp.Expr) -> sp.Expr:
        """As a product of factors that are each right to rounding."""
        factors = (each.as_base_exp() for each in sp.Mul.make_args(sp.factor(rational)))
        return sp.Mul(*((self._sum(base) if base.is_Add else base) ** n for base, n in factors))

    def _compensated(self, polynomial: sp.Expr) -> sp.Expr:
        return self._steps.polynomial(polynomial, "compensated_sum", large=self.totals)

    def _sum(self, terms: sp.Expr) -> sp.Expr:
        if terms.is_polynomial() and sp.total_degree(terms) > 1:
            # The terms may cancel to 1 / β of their size, so each polynomial needs two floats.
            held = sp.ordered(terms.free_symbols & self._polynomials.keys())
            wide = {p: p + self._compensated(self._polynomials[p] - p) for p in held}
            return self._compensated(terms.xreplace(wide))
        if -terms in self._positive:
            return -self._sum(-terms)
        # β − α must be found before r − t is added, or a tiny prior is lost.
        parts = terms.as_independent(*self.totals, as_Add=True)
        return self._steps.let(sp.Add(*(self._steps.let(part) for part in parts if part != 0)))


def log_width(log_C: sp.Expr, hyper: Sequence[sp.Symbol]) -> sp.Expr | None:
    """−log C less its Laplace peak α·θ* + β A(θ*), or None if a term has no such split.

    The peak is the part that grows in proportion to (α, β). The rest is of order log β.
    """
    terms = [_rest(term, hyper) for term in sp.Add.make_args(sp.expand_mul(-log_C, deep=False))]
    return None if any(term is None for term in terms) else sp.Add(*terms)


def _rest(term: sp.Expr, hyper: Sequence[sp.Symbol]) -> sp.Expr | None:
    scale = sp.Dummy(positive=True)

    def scaled(expr: sp.Expr) -> sp.Expr:
        return sp.cancel(expr.xreplace({h: scale * h for h in hyper}))

    def offset(expr: sp.Expr) -> sp.Expr | None:
        """c, if the expression is c plus a part that is proportional to (α, β)."""
        if is_linear(expr):
            return expr.xreplace(dict.fromkeys(hyper, sp.S.Zero))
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
    rising = _LOG_RISING(x, constant) if constant else 0
    return factor * (StirlingRest(x) - sp.log(x) / 2 + rising)
