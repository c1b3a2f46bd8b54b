"""The functions that a family offers in every language, made from its lowered programs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from symgbic.derivation.records import Derivation
from symgbic.languages.special import DEFINITIONS
from symgbic.languages.terms import Term, argument, call, cases, substituted
from symgbic.lower.pipeline import Kernels
from symgbic.lower.program import Operation, Program, apply, number

#: By their order.
DERIVATIVES = ("A", "dA", "d2A", "d3A", "d4A")
_DERIVATIVE_DOCS = (
    "Minus the log-partition.",
    "The derivative of A, which is minus the mean of psi(y) per unit of size.",
    "The second derivative of A, which is minus the variance.",
    "The third derivative of A.",
    "The fourth derivative of A.",
)
#: With more parameters than this, the Hessian would be most of the file.
_LARGEST_HESSIAN = 12


@dataclass(frozen=True)
class Argument:
    name: str
    #: With more than one component, it is a vector.
    length: int = 1
    whole: bool = False
    known: bool = False
    default: float | None = None


@dataclass(frozen=True)
class Signature:
    name: str
    arguments: tuple[Argument, ...]
    #: Of the result at one point.
    shape: tuple[int, ...] = ()

    def spans(self) -> Iterator[tuple[Argument, range]]:
        """Each argument, and the positions of its components among all of them."""
        ends = itertools.accumulate(each.length for each in self.arguments)
        for each, end in zip(self.arguments, ends, strict=True):
            yield each, range(end - each.length, end)


@dataclass(frozen=True)
class Function:
    signature: Signature
    doc: str
    result: Operation
    #: What valid arguments satisfy, and the message for any others.
    requires: Operation | None = None
    refusal: str = ""
    #: The function that gives the derivatives by θ, or by α and β.
    slopes: str | None = None
    public: bool = True


def functions(derivation: Derivation, kernels: Kernels) -> tuple[list[Function], dict[str, str]]:
    """Those that have formulas, and why each other is left out."""
    k, words = derivation.family.k, derivation.conditions
    found, missing = [*_derivatives(k, kernels, words["domain"])], {}
    if k > _LARGEST_HESSIAN:
        missing["d2A"] = f"it would have {k * k:,} entries"
    found.append(_density(derivation, kernels, words))
    if mle := kernels.fields["closed_mle"]:
        found.append(_mle(k, mle, kernels))
    else:
        missing["mle"] = "the MLE has no closed form"
    if kernels.fields["closed_log_C"]:
        found += _of_prior(k, kernels, words["proper"])
        if not kernels.fields["closed_gradient"]:
            missing["log_marginal_gradient"] = "its formula would cancel when beta is large"
    else:
        missing |= dict.fromkeys(("log_C", "log_marginal"), "C(alpha, beta) has no closed form")
    return found, missing


def _entries(program: Program | None) -> tuple[Operation, ...]:
    assert program is not None
    if isinstance(output := program.outputs, tuple):
        return output
    if output.name in ("softmax_curvature", "dirichlet_gradient"):
        return DEFINITIONS[output.name](*map(Term, output.operands)).step.operands
    return (output,)


def _shaped(entries: Sequence[Operation], shape: tuple[int, ...]) -> Operation:
    first, *others = entries
    if all(each.is_constant for each in entries):
        first = apply("broadcast", first, argument(0).step)
    vector = apply("vector", first, *others)
    return (first, vector, apply("matrix", vector))[len(shape)]


def _requirement(program: Program | None, values: Sequence[Operation] = ()) -> Operation | None:
    """Without the tests that always hold, such as that of a quantity that is built in."""

    def tests(step: Operation) -> Iterator[Operation]:
        if step.name == "and":
            for operand in step.operands:
                yield from tests(operand)
        elif not step.is_constant:
            yield step

    (whole,) = _entries(program)
    kept = [*tests(substituted(whole, values) if values else whole)]
    return reduce(lambda a, b: apply("and", a, b), kept) if kept else None


def _derivatives(k: int, kernels: Kernels, domain: str) -> Iterator[Function]:
    highest = 4 if k == 1 else 2 if k <= _LARGEST_HESSIAN else 1
    for order, program in enumerate(kernels.derivatives[: highest + 1]):
        indices = itertools.combinations_with_replacement(range(k), order)
        distinct = dict(zip(indices, _entries(program), strict=True))
        entries = [distinct[*sorted(index)] for index in itertools.product(range(k), repeat=order)]
        shape = (k,) * order if k > 1 else ()
        yield Function(
            Signature(DERIVATIVES[order], (Argument("theta", k),), shape),
            _DERIVATIVE_DOCS[order],
            _shaped(entries, shape),
            _requirement(kernels.public["in_domain"]),
            f"theta is outside the domain, {domain}.",
            slopes=DERIVATIVES[order + 1] if order < highest else None,
        )


def _density(derivation: Derivation, kernels: Kernels, words: dict[str, str]) -> Function:
    family, positions = derivation.family, (argument(j).step for j in itertools.count())
    columns = family.observation.columns
    y, theta = ([*itertools.islice(positions, count)] for count in (columns, family.k))
    known = [number(each.value) if each.fixed else next(positions) for each in family.known]
    arguments = (
        Argument("y", columns, whole=family.discrete),
        Argument("theta", family.k),
        *(Argument(q.name, known=True, default=q.default) for q in family.known if not q.fixed),
    )
    (density,) = _entries(kernels.fields["log_density"])
    return Function(
        Signature("logpdf", arguments),
        "log f(y | theta), which is minus infinity outside the support.",
        substituted(density, [*y, *known, *theta]),
        _requirement(kernels.public["has_density"], [*theta, *known]),
        f"The density needs {', '.join(filter(None, [words['domain'], words['known']]))}.",
    )


def _mle(k: int, program: Program, kernels: Kernels) -> Function:
    shape, interior = (k,) * (k > 1), kernels.fields["interior"]
    return Function(
        Signature("mle", (Argument("mean", k),), shape),
        "The theta at which psi(y) has this mean per unit of size.",
        _shaped(_entries(program), shape),
        _requirement(interior)
        if interior
        else _requirement(kernels.public["in_domain"], _entries(program)),
        "This mean has no finite MLE: it is on or beyond the boundary of the means.",
    )


def _of_prior(k: int, kernels: Kernels, proper: str) -> Iterator[Function]:
    hyper = Argument("alpha", k), Argument("beta")
    yield Function(
        Signature("log_C", hyper),
        "The log normaliser of the conjugate prior.",
        _entries(kernels.fields["closed_log_C"])[0],
        _requirement(kernels.fields["proper"]),
        f"The prior is not proper. It needs {proper}.",
    )
    arguments = Argument("t", k), Argument("r"), *hyper
    improper, value = (Term(*_entries(kernels.public[x])) for x in ("improper", "log_marginal"))
    yield Function(
        Signature("log_marginal", arguments),
        "log C(alpha, beta) - log C(alpha + t, beta + r): a group's log likelihood with its theta "
        "integrated out, less the sum of log h(y). It is minus infinity for an improper prior.",
        cases(improper, -math.inf, value).step,
        slopes="log_marginal_gradient",
    )
    if not kernels.fields["closed_gradient"]:
        return
    gradient = Term(apply("vector", *_entries(kernels.fields["closed_gradient"])))
    yield Function(
        Signature("log_marginal_gradient", arguments, (k + 1,)),
        "The derivatives of log_marginal by alpha and then beta, and 0 for an improper prior.",
        cases(improper, call("zero_gradient"), gradient).step,
    )
