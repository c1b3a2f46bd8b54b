"""The four lines that follow a family's name: what a reader most often came for."""

import sympy as sp

from symgbic.derivation.rates.records import Rates
from symgbic.derivation.records import Derivation
from symgbic.derivation.words.suprema import mark
from symgbic.document.parts import Entry, Section, Value, plain, prose
from symgbic.symbolic.algebra import factored

#: Text with more characters than this would not fit on its line.
_WIDEST = 70


def summary(derivation: Derivation) -> Section:
    rates = derivation.rates or Rates(undetermined="it was not derived")
    entries = (
        Entry("variance", "variance function", _variance(derivation, rates)),
        Entry("closed_forms", "closed forms", _closed_forms(derivation)),
        Entry("range", "range S", _range(derivation, rates)),
        Entry("rate", "rate", _rate(rates)),
    )
    return Section("summary", entries=entries)


def _variance(derivation: Derivation, rates: Rates) -> Value:
    if derivation.family.k > 1:
        return prose("minus the Hessian of $A$")
    forms = [each[1] for each in (rates.in_mean, rates.derivatives) if each]
    short = [V for form in forms if len(plain(V := factored(-form))) <= _WIDEST]
    if not short:
        return prose(r"$V = -A''(theta)|V = -A''(\theta)$")
    name = "V" if short[0].has(*derivation.family.theta) else r"V(mean)|V(\mathrm{mean})"
    return prose(f"${name}$ $=$ {{}}", short[0])


def _closed_forms(derivation: Derivation) -> str:
    has_formula = {
        "A": not derivation.family.computed,
        "the MLE": derivation.mle is not None,
        "the prior's normaliser C": derivation.normaliser.log_C is not None,
    }
    closed, others = (
        ", ".join(name for name, has in has_formula.items() if has == wanted)
        for wanted in (True, False)
    )
    return (closed or "none") + (others and f"; by numerics: {others}")


def _range(derivation: Derivation, rates: Rates) -> Value:
    edges: list[sp.Expr | None] = [end and end.mean_edge for end in (rates.lower, rates.upper)]
    if edges == [None, None]:
        return "undetermined"
    low, high = ("undetermined" if edge is None else edge for edge in edges)
    return prose(r"{} $<=|\le$ {} $<=|\le$ {}", low, derivation.family.mean[0], high)


def _rate(rates: Rates) -> Value:
    if rates.rate is None:
        reason = f"undetermined: {rates.undetermined}"
        return reason if len(reason) <= _WIDEST else 'undetermined: see "Error rate" below'
    return prose(r"{} ({}), with $L = log r|L = \log r$", rates.rate, mark(rates.proved))
