"""The suprema in assumptions (A) to (G), from where each derivative of A is monotone."""

import sympy as sp

from symgbic.derivation.rates.records import Rates
from symgbic.document.parts import Entry, Math, Phrase, Section, Value, prose

#: A derivative with more operations than this is named, since it is printed in full above.
LONG = 14
MLE = Math("theta_hat", r"\hat\theta")
_THETA_HAT, _W = sp.Symbol("theta_hat", real=True), sp.Symbol("w", positive=True)


def suprema(theta: sp.Symbol, rates: Rates) -> Section:
    entries = [
        Entry(f"d{n}A", _name(n), Phrase(_derived(theta, rates, n), " ", _grounds(rates, n)))
        for n in (1, 2, 3)
    ]
    prior = prose(
        r"at $mean = alpha / beta|\mathrm{mean} = \alpha / \beta$, or the end of $W$ nearest that "
        r"(proved for $beta > 0|\beta > 0$: $log pi|\log\pi$ is concave)"
    )
    entries.append(Entry("prior", Math("sup log pi", r"\sup\nolimits_W \log\pi"), prior))
    note = prose(
        r"A group's window $W$ is $theta_hat +- w|\hat\theta \pm w$, with "
        r"$w = c L / sqrt(r)|w = c L / \sqrt{r}$ for a constant $c$, and $L = log r|L = \log r$."
    )
    return Section("suprema", "Suprema over the window", entries, (note,))


def supremum(theta: sp.Symbol, rates: Rates, n: int) -> Value:
    """Of the nth derivative's magnitude: a formula if it is at one end, and otherwise its name."""
    side = _side(rates, n)
    return _name(n) if side is None else magnitude(theta, rates, n, side)


def magnitude(theta: sp.Symbol, rates: Rates, n: int, side: int = 0) -> Value:
    """Of the nth derivative, at θ̂ + side · w."""
    formula, sign = rates.derivatives[n - 1], rates.signs[n - 1].value
    if sp.count_ops(formula) > LONG:
        offset = {-1: " - w", 0: "", 1: " + w"}[side]
        name = "A" + "'" * n
        return Math(f"abs({name}(theta_hat{offset}))", rf"|{name}(\hat\theta{offset})|")
    formula = formula.xreplace({theta: _THETA_HAT + side * _W})
    return sign * formula if sign or formula == 0 else sp.Abs(formula, evaluate=False)


def _side(rates: Rates, n: int) -> int | None:
    """The end of the window at which a monotone magnitude is greatest, or 0 for a constant."""
    sign, trend = rates.signs[n - 1 : n + 1]
    return 0 if rates.derivatives[n] == 0 else sign.value * trend.value or None


def _derived(theta: sp.Symbol, rates: Rates, n: int) -> Value:
    if (side := _side(rates, n)) is not None:
        return magnitude(theta, rates, n, side)
    ends = prose(r"its greater value at $theta_hat +- w|\hat\theta \pm w$")
    peaks = tuple(
        prose(r"{} at $mean =|\mathrm{mean} =$ {}", abs(value), mean)
        for mean, value in rates.signs[n].turns
    )
    return prose("{}, unless $W$ holds a greater one: {}", ends, peaks) if peaks else ends


def _grounds(rates: Rates, n: int) -> Phrase:
    sign, trend = rates.signs[n - 1 : n + 1]
    following = "A" + "'" * (n + 1)
    fact = prose(f"${following} {'<=>'[trend.value + 1]} 0$")
    if trend.turns:
        fact = prose(f"${following}$ changes sign only there")
    return prose("({}: {})", mark(sign.proved and trend.proved), fact)


def mark(is_proved: bool) -> str:
    return "proved" if is_proved else "numerical"


def _name(n: int) -> Math:
    name = "A" + "'" * n
    return Math(f"sup abs({name})", rf"\sup\nolimits_W |{name}|")
