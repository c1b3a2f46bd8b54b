"""From a general model's mathematics to the floating-point programs of its module."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from symgbic.derivation.general import GeneralDerivation
from symgbic.derivation.general_totals import unknowns
from symgbic.lower.likelihood import score_kernels
from symgbic.lower.pipeline import Fields, Lowered
from symgbic.lower.program import Program
from symgbic.lower.rows import admits_kernels, support_of
from symgbic.lower.steps import Recipe, magnitude, programs
from symgbic.spec.expression import exact
from symgbic.symbolic.functions import log_of


@dataclass(frozen=True)
class GeneralKernels(Lowered):
    #: Each log-likelihood's value and slopes, under the name of the engine's field.
    likelihoods: dict[str, tuple[Program, Program | None]]
    fields: Fields
    admits: tuple[Program | None, ...]


def lower_general(derivation: GeneralDerivation) -> GeneralKernels:
    family = derivation.family
    own, hyper = family.own, family.hyper
    row = [*family.y, *(known.symbol for known in family.known)]
    u, prior = _with_line(derivation.prior.value, own, derivation.domain)
    v, hyperprior = _with_line(derivation.log_hyperprior, hyper, derivation.hyper_domain)
    of_prior = [*own, *u, *hyper]
    recipes: dict[str, Recipe] = {
        "in_support": (row, support_of(family), "Whether y is in the support."),
        "log_prior": (of_prior, prior, "The log prior; u is the parameters' image on the line."),
        "log_prior_size": (of_prior, magnitude(prior), "The size of its terms."),
        "log_hyperprior": ([*hyper, *v], hyperprior, "The log hyperprior, likewise."),
    }
    return GeneralKernels(
        {
            "density": score_kernels("density", derivation.density, row, "One row's log density."),
            "prior": score_kernels("prior", derivation.prior, own, "One group's log prior."),
        },
        programs("_model_", recipes),
        admits_kernels(family.known),
    )


def _with_line(
    log_f: sp.Expr, symbols: Sequence[sp.Symbol], domain: Sequence[sp.Rel]
) -> tuple[list[sp.Symbol], sp.Expr]:
    """With each log of a distance from a bound written in u, the parameter's image on the line.

    A pole at the bound can hold mass nearer to it than the parameter's own rounding.
    """
    with np.errstate(all="ignore"):
        region = unknowns(symbols, domain).region
    line = [sp.Dummy(f"u{j + 1}", real=True) for j in range(len(symbols))]
    for u, j in zip(line, region.order, strict=True):
        lower, upper = region.bounds[j]
        if callable(lower) or callable(upper):
            continue
        for end, sign in ((lower, 1), (upper, -1)):
            if math.isfinite(end):
                gap, value = sign * (symbols[j] - exact(end)), u
                if math.isfinite(upper - lower):
                    value = sp.log(exact(upper) - exact(lower)) - sp.log(1 + sp.exp(-sign * u))
                constant, log = log_of(gap, [gap]).as_independent(symbols[j], as_Add=True)
                log_f = log_f.xreplace({log: value - constant})
    return line, log_f
