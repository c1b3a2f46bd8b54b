"""From a general model to its mathematics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mpmath
import sympy as sp

from symgbic.derivation.general_totals import check_totals
from symgbic.derivation.pipeline import with_constants_fixed
from symgbic.derivation.scores import Scores, derive_scores
from symgbic.document.display import render
from symgbic.document.parts import Document
from symgbic.spec.family import Family
from symgbic.spec.general import GeneralFamily
from symgbic.symbolic.evaluate import BITS
from symgbic.symbolic.functions import log_of, positive_parts, without_abs
from symgbic.symbolic.intervals import margin
lazy from symgbic.derivation.words.general import general_document


@dataclass(frozen=True)
class GeneralDerivation:
    """The exact mathematics of a general model, whose three densities each have a total of 1."""

    family: GeneralFamily
    #: Inequalities, stated or inferred, in the parameters and in the hyperparameters.
    domain: tuple[sp.Rel, ...]
    hyper_domain: tuple[sp.Rel, ...]
    #: log f in the parameters, and log π in the hyperparameters.
    density: Scores
    prior: Scores
    log_hyperprior: sp.Expr
    #: What was checked numerically, in words.
    checks: tuple[str, ...]

    def document(self) -> Document:
        return general_document(self)

    def _repr_markdown_(self) -> str:
        return render(self.document(), "markdown")


def derive_general(family: GeneralFamily) -> GeneralDerivation:
    family = with_constants_fixed(family)
    domain = implied_domain(family, family.own, family.density, family.prior)
    hyper_domain = implied_domain(family, family.hyper, family.prior, family.hyperprior)
    facts = [*family.nonnegative, *map(margin, (*domain, *hyper_domain))]
    densities = family.density, family.prior, family.hyperprior
    logs = [log_of(without_abs(f, facts), facts) for f in densities]
    with mpmath.workprec(BITS):
        checks = check_totals(family, domain, hyper_domain, logs)
    density, prior = derive_scores(logs[0], family.own), derive_scores(logs[1], family.hyper)
    return GeneralDerivation(family, domain, hyper_domain, density, prior, logs[2], checks)


def implied_domain(
    family: Family, symbols: Sequence[sp.Symbol], *densities: sp.Expr
) -> tuple[sp.Rel, ...]:
    """The stated inequalities, and for a variable that has none, the bounds that are implied."""
    found = [relation for relation in family.domain if relation.has(*symbols)]
    positive = [factor for density in densities for factor in _positive_factors(density)]
    for x in [x for x in symbols if not sp.Tuple(*found).has(x)]:
        lines = [f for f in positive if f.free_symbols == {x} and f.diff(x).is_number]
        ends = [(f.diff(x) > 0, -f.subs(x, 0) / f.diff(x)) for f in lines]
        if lower := [end for rising, end in ends if rising]:
            found.append(x > max(lower))
        if upper := [end for rising, end in ends if not rising]:
            found.append(x < min(upper))
    return tuple(found)


def _positive_factors(density: sp.Expr) -> Iterator[sp.Expr]:
    """The factors of the density, and of whatever is under a log, a root or a gamma function."""
    for part in sp.ordered({density, *positive_parts(density)}):
        is_negated = part.could_extract_minus_sign() and part.is_Mul
        for factor in () if is_negated else sp.Mul.make_args(part):
            base, power = factor.as_base_exp()
            # SymPy writes 1 / sqrt(σ²) as 1 / |σ|.
            if isinstance(base, sp.Abs) and power.is_negative:
                yield base.args[0]
            elif not power.is_even or (base.is_Symbol and power.is_negative):
                yield base
