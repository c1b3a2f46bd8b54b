"""A derivation for people and for programs. Every format is rendered from `sections`."""

import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp

from symgbic.derive.functions import derivative
from symgbic.derive.intervals import Interval
from symgbic.derive.mean import derivatives
from symgbic.derive.records import Derivation
from symgbic.spec import expression
from symgbic.spec.known import Known

WIDTH = 100
#: With more parameters than this, a Hessian has too many entries to read.
MAX_K_FOR_HESSIANS = 6
_NO_HESSIAN = f"The Hessian is not printed for more than {MAX_K_FOR_HESSIANS} parameters."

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
        Entry(
            "density", "f(y | theta)", f"h(y) exp(psi(y){_dot(derivation)}theta + size A(theta))"
        ),
        Entry("A", "A(theta)", family.A),
        Entry("h", "h(y)", family.h),
        *_components("psi", "psi{}(y)", family.psi),
        Entry("size", "size", family.size),
        *(_components("theta", "theta{}", own.to_theta) if (own := family.parameters) else ()),
        Entry("support", "support", family.support or "unbounded"),
        Entry("values", "values of y", "integers" if family.discrete else "real numbers"),
        Entry("domain", "domain", _domain(derivation)),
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
    if derivation.family.k > 1:
        return _gradient_and_hessian(derivation)
    (theta,), domain = derivation.family.theta, Interval(*derivation.domain[0])
    found = derivatives(derivation.mean[0], theta, domain, 4)
    entries = (Entry(f"d{n}A", "A" + "'" * n, value) for n, value in enumerate(found, 1))
    return Section("derivatives", "Derivatives of A", tuple(entries))


def _gradient_and_hessian(derivation: Derivation) -> Section:
    theta, gradient = derivation.family.theta, [-mean for mean in derivation.mean]
    entries = _components("d1A_", "A'[{}]", gradient)
    if len(theta) > MAX_K_FOR_HESSIANS:
        return Section("derivatives", "Gradient of A", entries, (_NO_HESSIAN,))
    entries += tuple(
        Entry(f"d2A_{i + 1}_{j + 1}", f"A''[{i + 1}, {j + 1}]", derivative(gradient[i], theta[j]))
        for i, j in itertools.combinations_with_replacement(range(len(theta)), 2)
    )
    return Section("derivatives", "Gradient and Hessian of A", entries)


def _mean_map(derivation: Derivation) -> Section:
    family, mle, space = derivation.family, derivation.mle, derivation.mean_space
    inside = "where Newton's method converges" if space is None else _positive(space, *family.mean)
    label = "mean = -A'" if family.k == 1 else "mean{0} = -A'[{0}]"
    entries = (
        *_components("mean", label, derivation.mean),
        Entry("mean_space", "range", inside),
        *_components("mle", "theta{}_hat", mle or [None] * family.k),
        Entry("method", "inverse", "symbolic" if mle else "numeric: safeguarded Newton's method"),
    )
    note = "A group's MLE is theta_hat at mean = sum(psi) / sum(size)."
    return Section("mean_map", "Mean map and its inverse", entries, (note,))


def _normaliser(derivation: Derivation) -> Section:
    family, normaliser = derivation.family, derivation.normaliser
    closed, reduction = normaliser.log_C is not None, normaliser.reduction
    margins, hull = normaliser.proper, derivation.hull
    if hull is not None and not closed:
        ratios = {
            m: alpha / family.beta for m, alpha in zip(family.mean, family.alpha, strict=True)
        }
        margins += (hull.xreplace(ratios),)
    region = _positive(margins, *family.alpha, family.beta)
    density = f"C(alpha, beta) exp(alpha{_dot(derivation)}theta + beta A(theta))"
    entries = [Entry("density", "pi(theta)", density), Entry("log_C", "log C", normaliser.log_C)]
    if reduction is not None:
        spans = zip(reduction.variables, reduction.bounds, strict=True)
        over = ", ".join(f"{x} from {_text(low)} to {_text(high)}" for x, (low, high) in spans)
        named = zip(reduction.variables, reduction.of_theta, strict=True)
        entries += [
            Entry("integral", "1 / C", f"the integral of exp(g) over {over}"),
            Entry("log_integrand", "g", reduction.log_integrand),
            *(Entry(str(x), str(x), form) for x, form in named if x != form),
        ]
    entries.append(Entry("proper", "proper when" if closed else "proper at least when", region))
    if not closed and derivation.mean_space is None and hull is None:
        entries.append(Entry("proper_also", "and", "alpha / beta is a mean with a finite MLE"))
    kind = "symbolic" if closed else "numeric" if reduction is None else "part symbolic"
    entries.append(Entry("method", "method", f"{kind}: {normaliser.method}"))
    return Section("prior", "Conjugate prior", tuple(entries))


def _equations(derivation: Derivation) -> Section:
    """Equations (7) and (8) of Chakrabarti and Ghosh, and the Hessian in their (4)."""
    family, log_C = derivation.family, derivation.normaliser.log_C
    beta = family.beta
    statistic = dict(zip((*family.alpha, beta), (*map(str, family.theta), "A"), strict=True))

    def moment(*variables: sp.Symbol) -> Value:
        return "numeric" if log_C is None else -log_C.diff(*variables)

    def second(a: sp.Symbol, b: sp.Symbol) -> Entry:
        name = f"Var[{statistic[a]}]" if a == b else f"Cov[{statistic[a]}, {statistic[b]}]"
        return Entry(f"hessian_{a}_{b}", f"M[{a}, {b}] = {name}", moment(a, b))

    key = "equation_7" if family.k == 1 else "equation_7_"
    pairs = itertools.combinations_with_replacement(statistic, 2)
    printed = family.k <= MAX_K_FOR_HESSIANS
    entries = (
        *_components(key, "(7) average theta{0}_hat = E[theta{0}]", [*map(moment, family.alpha)]),
        Entry("equation_8", "(8) average A(theta_hat) = E[A]", moment(beta)),
        *(itertools.starmap(second, pairs) if printed else ()),
    )
    note = (
        "Averages are over groups and moments are under the prior. The moments are the gradient "
        "and the Hessian M of -log C. alpha_hat and beta_hat solve (7) and (8)."
    )
    notes = (note,) if printed else (note, _NO_HESSIAN)
    return Section("equations", "Equations (7) and (8), and their Hessian", entries, notes)


def _checks(derivation: Derivation) -> Section:
    return Section("checks", "Checked numerically", notes=derivation.checks)


def _components(key: str, label: str, values: Sequence[Value | None]) -> tuple[Entry, ...]:
    """An entry for each component, numbered if there are several."""
    numbers = [""] if len(values) == 1 else [str(j + 1) for j in range(len(values))]
    return tuple(Entry(key + n, label.format(n), v) for n, v in zip(numbers, values, strict=True))


def _dot(derivation: Derivation) -> str:
    return " " if derivation.family.k == 1 else " . "


def _domain(derivation: Derivation) -> Value:
    relations = tuple(
        relation(theta, end, evaluate=False)
        for theta, ends in zip(derivation.family.theta, derivation.domain, strict=True)
        for relation, end in zip((sp.Gt, sp.Lt), ends, strict=True)
        if not end.is_infinite
    )
    return relations or "all real numbers"


def _positive(margins: tuple[sp.Expr, ...], *subjects: sp.Symbol) -> Value:
    """Each `margin > 0`, solved for the first of `subjects` that it holds as a multiple."""
    relations = []
    for margin in margins:
        plain = [x for x in subjects if margin.has(x) and margin.diff(x).is_number]
        if not plain or len(plain) > 2:
            gains = sp.Add(*(t for t in sp.Add.make_args(margin) if t.as_coeff_Mul()[0] > 0))
            relations.append(sp.Gt(gains, gains - margin, evaluate=False))
            continue
        x, slope = plain[0], margin.diff(plain[0])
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
