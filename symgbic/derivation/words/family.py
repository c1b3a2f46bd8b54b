"""A derivation for people and for programs."""

import itertools
from collections.abc import Sequence

import sympy as sp

from symgbic.derivation.rates.forms import in_theta_and_rational
from symgbic.derivation.rates.records import Rates
from symgbic.derivation.records import Derivation
from symgbic.derivation.words import rates
from symgbic.derivation.words.bound import bound_section
from symgbic.derivation.words.shortening import shortened
from symgbic.derivation.words.summary import summary
from symgbic.derivation.words.suprema import MLE
from symgbic.document.formulas import as_latex
from symgbic.document.parts import Document, Entry, Math, Phrase, Section, Value
from symgbic.spec.known import Known
from symgbic.symbolic.functions import derivative

#: With more parameters than this, a Hessian has too many entries to read.
MAX_K_FOR_HESSIANS = 6
_NO_HESSIAN = f"The Hessian is not printed for more than {MAX_K_FOR_HESSIANS} parameters."

_A = Math("A", "A")


def family_document(derivation: Derivation) -> Document:
    """Everything that was derived, in reading order."""
    parts = (summary, _model, _cumulants, _mean_map, _normaliser, _equations, _checks)
    found = [part(derivation) for part in parts]
    if derivation.rates is not None:
        found += rates.sections(derivation.family, derivation.rates)
        if derivation.rates.bound is not None:
            found.insert(1, bound_section(derivation.rates.bound))
    return Document(derivation.family.name, derivation.family.description, found)


def _model(derivation: Derivation) -> Section:
    family, dot = derivation.family, _dot(derivation)
    density = Math(
        f"h(y) exp(psi(y){dot.text}theta + size A(theta))",
        rf"h(y) \exp\{{\psi(y){dot.latex}\theta + \mathrm{{size}}\, A(\theta)\}}",
    )
    own = family.parameters
    entries = (
        Entry("density", Math("f(y | theta)", r"f(y \mid \theta)"), density),
        Entry("A", Math("A(theta)", r"A(\theta)"), family.A),
        Entry("h", Math("h(y)", "h(y)"), family.h),
        *_components("psi", Math("psi#(y)", r"\psi#(y)"), family.psi),
        Entry("size", "size", family.size),
        *(_components("theta", Math("theta#", r"\theta#"), own.to_theta) if own else ()),
        Entry("support", "support", family.support or "unbounded"),
        Entry(
            "values",
            Phrase("values of ", Math("y", "y")),
            "integers" if family.discrete else "real numbers",
        ),
        Entry("domain", "domain", _domain(derivation)),
    )
    if family.stated_as == "variance":
        # With no h, nothing is known of y's values.
        entries = tuple(each for each in entries if each.key not in ("support", "values"))
    notes = (Phrase(_A, " is minus the usual log-partition function."), *map(_known, family.known))
    if derivation.from_A_alone:
        return Section("model", "Model", [e for e in entries if e.key in {"A", "domain"}], notes)
    return Section("model", "Model", entries, notes)


def _known(known: Known) -> Phrase:
    terms: list[Value] = [*["a whole number"] * known.integer, *known.domain]
    if known.default is None:
        terms.append("no default")
    else:
        terms.append(f"{'fixed at' if known.fixed else 'default'} {known.default:.15g}")
    return Phrase(known.symbol, " is known: ", tuple(terms), ".")


def _cumulants(derivation: Derivation) -> Section:
    if derivation.family.k > 1:
        return shortened(_gradient_and_hessian(derivation), ())
    known = derivation.rates or Rates()
    found = known.derivatives or in_theta_and_rational(derivation)[0].derivatives
    entries = (
        Entry(f"d{n}A", Math("A" + "'" * n, "A" + "'" * n + r"(\theta)"), value)
        for n, value in enumerate(found, 1)
    )
    return shortened(Section("derivatives", "Derivatives of A", tuple(entries)), known.in_mean)


def _gradient_and_hessian(derivation: Derivation) -> Section:
    theta, gradient = derivation.family.theta, [-mean for mean in derivation.mean]
    entries = _components("d1A_", Math("A'[#]", "A'#"), gradient)
    if len(theta) > MAX_K_FOR_HESSIANS:
        return Section("derivatives", "Gradient of A", entries, (_NO_HESSIAN,))
    entries += tuple(
        Entry(
            f"d2A_{i + 1}_{j + 1}",
            Math(f"A''[{i + 1}, {j + 1}]", f"A''_{{{i + 1},{j + 1}}}"),
            derivative(gradient[i], theta[j]),
        )
        for i, j in itertools.combinations_with_replacement(range(len(theta)), 2)
    )
    return Section("derivatives", "Gradient and Hessian of A", entries)


def _mean_map(derivation: Derivation) -> Section:
    family, mle, space = derivation.family, derivation.mle, derivation.mean_space
    inside = "where Newton's method converges" if space is None else _positive(space, *family.mean)
    label = Math("mean = -A'" if family.k == 1 else "mean# = -A'[#]", r"\mathrm{mean}# = -A'#")
    entries = (
        *_components("mean", label, derivation.mean),
        Entry("mean_space", "range", inside),
        *_components("mle", Math("theta#_hat", r"\hat\theta#"), mle or [None] * family.k),
        Entry("method", "inverse", "symbolic" if mle else "numeric: safeguarded Newton's method"),
    )
    mean = Math("mean = sum(psi) / sum(size)", r"\mathrm{mean} = \sum\psi / \sum\mathrm{size}")
    note = Phrase("A group's MLE is ", MLE, " at ", mean, ".")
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
    dot = _dot(derivation)
    density = Math(
        f"C(alpha, beta) exp(alpha{dot.text}theta + beta A(theta))",
        rf"C(\alpha, \beta) \exp\{{\alpha{dot.latex}\theta + \beta A(\theta)\}}",
    )
    entries = [
        Entry("density", Math("pi(theta)", r"\pi(\theta)"), density),
        Entry("log_C", Math("log C", r"\log C"), normaliser.log_C),
    ]
    if reduction is not None:
        spans = zip(reduction.variables, reduction.bounds, strict=True)
        over = tuple(Phrase(x, " from ", low, " to ", high) for x, (low, high) in spans)
        integral = Phrase("the integral of ", Math("exp(g)", "e^g"), " over ", over)
        named = zip(reduction.variables, reduction.of_theta, strict=True)
        entries += [
            Entry("integral", Math("1 / C", "1 / C"), integral),
            Entry("log_integrand", Math("g", "g"), reduction.log_integrand),
            *(Entry(str(x), x, form) for x, form in named if x != form),
        ]
    entries.append(Entry("proper", "proper when" if closed else "proper at least when", region))
    if not closed and derivation.mean_space is None and hull is None:
        also = Phrase(Math("alpha / beta", r"\alpha / \beta"), " is a mean with a finite MLE")
        entries.append(Entry("proper_also", "and", also))
    kind = "symbolic" if closed else "numeric" if reduction is None else "part symbolic"
    entries.append(Entry("method", "method", f"{kind}: {normaliser.method}"))
    return Section("prior", "Conjugate prior", tuple(entries))


def _equations(derivation: Derivation) -> Section:
    """Equations (7) and (8) of Chakrabarti and Ghosh, and the Hessian in their (4)."""
    family, log_C = derivation.family, derivation.normaliser.log_C
    beta = family.beta
    statistic = dict(zip((*family.alpha, beta), (*family.theta, sp.Symbol("A")), strict=True))

    def moment(*variables: sp.Symbol) -> Value:
        return "numeric" if log_C is None else -log_C.diff(*variables)

    def second(a: sp.Symbol, b: sp.Symbol) -> Entry:
        name, of = ("Var", [statistic[a]]) if a == b else ("Cov", [statistic[a], statistic[b]])
        label = Math(
            f"M[{a}, {b}] = {name}[{', '.join(map(str, of))}]",
            rf"M_{{{as_latex(a)} {as_latex(b)}}} = "
            rf"\mathrm{{{name}}}[{', '.join(map(as_latex, of))}]",
        )
        return Entry(f"hessian_{a}_{b}", label, moment(a, b))

    seventh = Math(
        "(7) average theta#_hat = E[theta#]",
        r"(7)\quad \overline{\hat\theta#} = \mathrm{E}[\theta#]",
    )
    eighth = Math(
        "(8) average A(theta_hat) = E[A]", r"(8)\quad \overline{A(\hat\theta)} = \mathrm{E}[A]"
    )
    key = "equation_7" if family.k == 1 else "equation_7_"
    pairs = itertools.combinations_with_replacement(statistic, 2)
    printed = family.k <= MAX_K_FOR_HESSIANS
    entries = (
        *_components(key, seventh, [*map(moment, family.alpha)]),
        Entry("equation_8", eighth, moment(beta)),
        *(itertools.starmap(second, pairs) if printed else ()),
    )
    note = Phrase(
        "Averages are over groups and moments are under the prior. The moments are the gradient ",
        *("and the Hessian ", Math("M", "M"), " of ", Math("-log C", r"-\log C"), ". "),
        *(Math("alpha_hat", r"\hat\alpha"), " and ", Math("beta_hat", r"\hat\beta")),
        " solve (7) and (8).",
    )
    notes = (note,) if printed else (note, _NO_HESSIAN)
    return Section("equations", "Equations (7) and (8), and their Hessian", entries, notes)


def _checks(derivation: Derivation) -> Section:
    return Section("checks", "Checked numerically", notes=derivation.checks)


def _components(key: str, label: Math, values: Sequence[Value | None]) -> tuple[Entry, ...]:
    """An entry for each component. If there are several, its number takes the place of #."""

    def numbered(n: str) -> Math:
        return Math(label.text.replace("#", n), label.latex.replace("#", n and f"_{{{n}}}"))

    numbers = [""] if len(values) == 1 else [str(j + 1) for j in range(len(values))]
    return tuple(Entry(key + n, numbered(n), v) for n, v in zip(numbers, values, strict=True))


def _dot(derivation: Derivation) -> Math:
    return Math(" ", r"\,") if derivation.family.k == 1 else Math(" . ", r"\cdot")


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
