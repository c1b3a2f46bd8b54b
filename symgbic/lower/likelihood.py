"""From a likelihood's mathematics to the floating-point programs of its module."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.likelihood import LikelihoodDerivation
from symgbic.derivation.scores import Scores, derive_scores
from symgbic.lower.pipeline import Fields, Lowered
from symgbic.lower.program import Program
from symgbic.lower.rewrites import CANONICAL, SMOOTH, rewrite
from symgbic.lower.rows import admits_kernels, support_of
from symgbic.lower.steps import Recipe, programs, straight
from symgbic.symbolic.functions import derivative


@dataclass(frozen=True)
class LikelihoodKernels(Lowered):
    fields: Fields
    admits: tuple[Program | None, ...]


def lower_likelihood(derivation: LikelihoodDerivation) -> LikelihoodKernels:
    model, scores = derivation.family, derivation.scores
    line, covariates = scores.parameters, [q.symbol for q in model.known]
    row = [*model.y, *covariates]
    safe = rewrite(scores.value, (*CANONICAL, *SMOOTH))
    # An infinite end is the engine's to supply.
    ends = [sp.S.Zero if end.is_infinite else end for end in derivation.support]
    expected = derivation.expected and [entry for line in derivation.expected for entry in line]
    recipes: dict[str, Recipe] = {
        "in_support": (row, support_of(model), "Whether y is in the support."),
        "ends": (covariates, ends, "The ends of the support, where they are finite."),
        "terms": ([*row, *line], sp.Add.make_args(safe), "The terms, whose size sets rounding."),
        "score": ([*row, *line], [derivative(safe, u) for u in line], "The score alone."),
        "from_line": (line, [each.from_line for each in derivation.maps], "The parameters."),
        "expected": ([*covariates, *line], expected, "The expected information, by rows."),
    }
    value, slopes = score_kernels("case", scores, row, "One case's log-likelihood.")
    fields = {"value": value, "slopes": slopes, **programs("_case_", recipes)}
    return LikelihoodKernels(fields, admits_kernels(model.known))


def score_kernels(
    stem: str, scores: Scores, row: Sequence[sp.Symbol], doc: str
) -> tuple[Program, Program | None]:
    """The fields of a `LogLikelihood`. Both take the row and then the parameters."""
    arguments = [*row, *scores.parameters]
    value = straight(f"_{stem}_term", arguments, scores.value, doc)
    if scores.score is None:
        return value, None
    # The derivatives of the safe primitives are safe too.
    safe = derive_scores(rewrite(scores.value, (*CANONICAL, *SMOOTH)), scores.parameters)
    assert safe.score is not None and safe.information is not None
    outputs = [*safe.score, *(entry for line in safe.information for entry in line)]
    doc = "Its score, and then its observed information row by row."
    return value, straight(f"_{stem}_slopes", arguments, outputs, doc)
