"""From a likelihood's mathematics to the floating-point programs of its module."""

from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.likelihood import LikelihoodDerivation
from symgbic.lower.pipeline import admits_kernels
from symgbic.lower.program import Kernel
from symgbic.lower.rewrites import CANONICAL, SMOOTH, rewrite
from symgbic.lower.scores import score_kernels
from symgbic.lower.straight import straight_kernel
from symgbic.symbolic.functions import derivative


@dataclass(frozen=True)
class LikelihoodKernels:
    #: Under the names of the engine's fields.
    fields: dict[str, Kernel | None]
    admits: tuple[Kernel | None, ...]

    def all(self) -> list[Kernel]:
        return [kernel for kernel in (*self.fields.values(), *self.admits) if kernel]


def lower_likelihood(derivation: LikelihoodDerivation) -> LikelihoodKernels:
    model, scores = derivation.family, derivation.scores
    line, covariates = scores.parameters, [q.symbol for q in model.known]
    row = [*model.y, *covariates]
    joint = [r for q in model.known for r in q.domain if len(r.free_symbols) > 1]
    safe = rewrite(scores.value, (*CANONICAL, *SMOOTH))
    # An infinite end is the engine's to supply.
    ends = [sp.S.Zero if end.is_infinite else end for end in derivation.support]
    parts = {
        "in_support": (row, sp.And(*model.support, *joint), "Whether y is in the support."),
        "ends": (covariates, ends, "The ends of the support, where they are finite."),
        "terms": ([*row, *line], sp.Add.make_args(safe), "The terms, whose size sets rounding."),
        "score": ([*row, *line], [derivative(safe, u) for u in line], "The score alone."),
        "from_line": (line, [each.from_line for each in derivation.maps], "The parameters."),
    }
    if derivation.expected is not None:
        entries = [entry for each in derivation.expected for entry in each]
        parts["expected"] = ([*covariates, *line], entries, "The expected information, by rows.")
    value, slopes = score_kernels("case", scores, row, "One case's log-likelihood.")
    fields = {name: straight_kernel(f"_case_{name}", *each) for name, each in parts.items()}
    return LikelihoodKernels(
        {"value": value, "slopes": slopes, "expected": None, **fields}, admits_kernels(model.known)
    )
