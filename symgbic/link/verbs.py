"""What a module holds when only some of its functions are asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest

EVERYTHING = ("all",)
_KERNELS = ("A", "dA", "mle", "log_C", "logpdf", "log_marginal", "log_marginal_gradient")
#: A module of these alone leaves out the engine's optional parts.
_LEAN = {*_KERNELS, "summarize", "summarize_totals", "gbic", "laplace", "evidence"}

#: The engine's names that a module exports, if it has them.
EXPORTED = (
    "Check", "ConvergenceError", "Density", "Effects", "Evidence", "EvidenceEach", "GeneralGroups",
    "Groups", "InputError", "LikelihoodEBIC", "Posterior", "RowError", "Uniform", "merge_groups",
)  # fmt: skip
_RESULTS = ("ConjugateEvidence", "SharedEvidence", "SharedGroups", "TermsEvidence")
#: The members that the manual names, but that no code in a lean module reads.
_DOCUMENTED = {
    "summarize": ("labels", "t", "r", "n", "p"),
    "evidence": ("as_dict", "estimates"),
}
#: What the rest of symgbic reads of a module that it is handed.
_READ_BY_PACKAGE = (
    "any_dimension",
    "binary",
    "categorical",
    "known",
    "linear",
    "parameters",
    "total",
    "_repr_html_",
)


@dataclass(frozen=True)
class Choice:
    functions: tuple[str, ...]
    #: The values of the engine's `parts`.
    parts: dict[str, bool]
    #: The engine's names to keep, and members' names.
    roots: tuple[str, ...]
    members: tuple[str, ...]
    #: The classes that keep every member; None for all.
    whole: tuple[str, ...] | None


def verbs_of(only: str | Sequence[str] | None) -> tuple[str, ...]:
    """In one order, so that the same choice gives the same bytes."""
    names = only.split(",") if isinstance(only, str) else only or ()
    return tuple(sorted({name.strip() for name in names}, key=_rank))


def _rank(name: str) -> tuple[int, str]:
    first = ("kernels", "gbic", "laplace", "evidence")
    return (first.index(name) if name in first else len(first)), name


def choose(only: tuple[str, ...], offered: Mapping[str, Sequence[str]]) -> Choice:
    """`offered` has the arguments of each of the head's public functions."""
    kernels = [name for name in offered if name in _KERNELS]
    forms = [*["kernels"] * bool(kernels), *offered, *["terms"] * bool(kernels), *EVERYTHING]
    for name in only:
        if name not in forms:
            raise InputError(
                f"--only has {name!r}, which this module lacks. {nearest(name, forms)}"
            )
    every, terms = set(only) <= {"terms"} or EVERYTHING[0] in only, "terms" in only
    wanted = set(offered) if every else {*only, *kernels * ("kernels" in only)}
    arguments = {argument for name in wanted for argument in offered.get(name, ())}
    wanted |= {"summarize"} if "groups" in arguments else set()
    functions = tuple(name for name in offered if name in wanted)
    complete = every or terms or not kernels or not _LEAN.issuperset(functions)
    roots = ("Uniform", *["Density"] * complete) if "hyperprior" in arguments else ()
    members = [member for name in functions for member in _DOCUMENTED.get(name, ())]
    parts = {
        "COMPLETE": complete,
        "FAST": complete,
        "TERMS": terms or EVERYTHING[0] in only,
        "EXACT": complete or "evidence" in functions,
        "HIGHER_DERIVATIVES": complete or "dA" in functions,
    }
    if not complete:
        return Choice(functions, parts, roots, tuple(members), ())
    roots += ("merge_groups", "outcome_column") * ("summarize" in functions)
    whole = (*EXPORTED, *_RESULTS) if kernels and EVERYTHING[0] not in only else None
    return Choice(functions, parts, roots, _READ_BY_PACKAGE, whole)
