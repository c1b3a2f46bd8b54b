"""A derivation for people and for programs. Every format is rendered from `sections`."""

import textwrap
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp

from symgbic.derive.intervals import Interval
from symgbic.derive.mean import derivatives
from symgbic.derive.records import Derivation
from symgbic.spec import expression
from symgbic.spec.known import Known

WIDTH = 100

#: A formula, inequalities that all hold, or words.
Value: TypeAlias = sp.Expr | tuple[sp.Rel, ...] | str


@dataclass(frozen=True)
class Entry:
    """One result. `key` names it for programs and `label` for people."""

    key: str
    label: str
    #: None when there is no closed form.
    value: Value | None


@dataclass(frozen=True)
class Section:
    """Results that belong together, and what a reader should know about them."""

    key: str
    title: str
    entries: tuple[Entry, ...] = ()
    notes: tuple[str, ...] = ()


def sections(derivation: Derivation) -> list[Section]:
    """Everything that was derived, in reading order."""
    parts = (_model, _cumulants, _mean_map, _normaliser, _equations, _checks)
    return [part(derivation) for part in parts]


def describe(derivation: Derivation) -> dict[str, Any]:
    """The derivation as plain data for JSON, with formulas as text."""
    family = derivation.family
    data: dict[str, Any] = {"name": family.name, "description": family.description}
    for section in sections(derivation):
        values = {e.key: None if e.value is None else _text(e.value) for e in section.entries}
        data[section.key] = values | {"notes": list(section.notes)}
    return data


def as_text(derivation: Derivation) -> str:
    """The derivation for a terminal."""
    lines = [_wrap(_heading(derivation), "")]
    for section in sections(derivation):
        lines += ["", section.title]
        shown = [(e.label, _text(e.value)) for e in section.entries if e.value is not None]
        column = max((len(label) for label, _ in shown), default=0)
        lines += [_wrap(text, f"  {label:<{column}}   ") for label, text in shown]
        lines += [_wrap(note, "  ") for note in section.notes]
    return "\n".join(lines)


def as_markdown(derivation: Derivation) -> str:
    """The derivation for a notebook, with formulas in LaTeX."""
    blocks = [f"### {_heading(derivation)}"]
    for section in sections(derivation):
        shown = [f"- `{e.label}` {_latex(e.value)}" for e in section.entries if e.value is not None]
        blocks += [f"**{section.title}**", "\n".join(shown), *section.notes]
    return "\n\n".join(filter(None, blocks))


def _model(derivation: Derivation) -> Section:
    family = derivation.family
    entries = (
        Entry("density", "f(y | theta)", "h(y) exp(psi(y) theta + size A(theta))"),
        Entry("A", "A(theta)", family.A),
        Entry("h", "h(y)", family.h),
        Entry("psi", "psi(y)", family.psi[0]),
        Entry("size", "size", family.size),
        Entry("support", "support", family.support or "unbounded"),
        Entry("values", "values of y", "integers" if family.discrete else "real numbers"),
        Entry("domain", "domain", _within(family.theta[0], Interval(*derivation.domain[0]))),
    )
    notes = ("A is minus the usual log-partition function.", *map(_known, family.known))
    return Section("model", "Model", entries, notes)


def _known(known: Known) -> str:
    terms = ["a whole number"] * known.integer + [_text((each,)) for each in known.domain]
    if known.default is None:
        terms.append("no default")
    else:
        terms.append(f"{'fixed at' if known.fixed else 'default'} {known.default:.15g}")
    return f"{known.name} is known: {', '.join(terms)}."


def _cumulants(derivation: Derivation) -> Section:
    (theta,), domain = derivation.family.theta, Interval(*derivation.domain[0])
    found = derivatives(derivation.mean[0], theta, domain, 4)
    entries = (Entry(f"d{n}A", "A" + "'" * n, value) for n, value in enumerate(found, 1))
    return Section("derivatives", "Derivatives of A", tuple(entries))


def _mean_map(derivation: Derivation) -> Section:
    mle = derivation.mle
    entries = (
        Entry("mean", "mean = -A'", derivation.mean[0]),
        Entry("mean_space", "range", _positive(derivation.mean_space, derivation.family.mean[0])),
        Entry("mle", "theta_hat", None if mle is None else mle[0]),
        Entry("method", "inverse", "symbolic" if mle else "numeric: safeguarded Newton's method"),
    )
    note = "A group's MLE is theta_hat at mean = sum(psi) / sum(size)."
    return Section("mean_map", "Mean map and its inverse", entries, (note,))


def _normaliser(derivation: Derivation) -> Section:
    family, normaliser = derivation.family, derivation.normaliser
    closed = normaliser.log_C is not None
    region = _positive(normaliser.proper, family.alpha[0], family.beta)
    entries = (
        Entry("density", "pi(theta)", "C(alpha, beta) exp(alpha theta + beta A(theta))"),
        Entry("log_C", "log C", normaliser.log_C),
        Entry("proper", "proper when" if closed else "proper at least when", region),
        Entry("method", "method", f"{'symbolic' if closed else 'numeric'}: {normaliser.method}"),
    )
    return Section("prior", "Conjugate prior", entries)


def _equations(derivation: Derivation) -> Section:
    """Equations (7) and (8) of Chakrabarti and Ghosh, and the Hessian in their (4)."""
    (alpha,), beta = derivation.family.alpha, derivation.family.beta
    log_C = derivation.normaliser.log_C

    def moment(key: str, label: str, *variables: sp.Symbol) -> Entry:
        return Entry(key, label, "numeric" if log_C is None else -log_C.diff(*variables))

    entries = (
        moment("equation_7", "(7) average theta_hat = E[theta]", alpha),
        moment("equation_8", "(8) average A(theta_hat) = E[A]", beta),
        moment("hessian_alpha_alpha", "M[alpha, alpha] = Var[theta]", alpha, alpha),
        moment("hessian_alpha_beta", "M[alpha, beta] = Cov[theta, A]", alpha, beta),
        moment("hessian_beta_beta", "M[beta, beta] = Var[A]", beta, beta),
    )
    note = (
        "Averages are over groups and moments are under the prior. The moments are the gradient "
        "and the Hessian M of -log C. alpha_hat and beta_hat solve (7) and (8)."
    )
    return Section("equations", "Equations (7) and (8), and their Hessian", entries, (note,))


def _checks(derivation: Derivation) -> Section:
    return Section("checks", "Checked numerically", notes=derivation.checks)


def _within(x: sp.Symbol, interval: Interval) -> Value:
    return _positive(interval.margins(x), x)


def _positive(margins: tuple[sp.Expr, ...], *subjects: sp.Symbol) -> Value:
    """Each linear `margin > 0`, solved for the first of `subjects` in it."""
    relations = []
    for margin in margins:
        x = next(subject for subject in subjects if margin.has(subject))
        slope = margin.diff(x)
        relations.append((sp.Gt if slope > 0 else sp.Lt)(x, -margin.subs(x, 0) / slope))
    return tuple(relations) or "all real numbers"


def _heading(derivation: Derivation) -> str:
    return ": ".join(filter(None, [derivation.family.name, derivation.family.description]))


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(expression.as_text, value))
    return value if isinstance(value, str) else expression.as_text(value)


def _latex(value: Value) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_latex, value))
    return value if isinstance(value, str) else f"${sp.latex(value)}$"


def _wrap(text: str, lead: str) -> str:
    indent = " " * len(lead)
    return textwrap.fill(
        text, WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )
