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
from symgbic.engine.general.model import Unknowns
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.spec.general import GeneralFamily
from symgbic.symbolic.evaluate import BITS
from symgbic.symbolic.functions import is_nonnegative, log_of
from symgbic.symbolic.intervals import margin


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
        from symgbic.derivation.words.general import general_document

        return general_document(self)

    def _repr_markdown_(self) -> str:
        return render(self.document(), "markdown")


def derive_general(family: GeneralFamily) -> GeneralDerivation:
    family = with_constants_fixed(family)
    domain = implied_domain(family, family.own, family.density, family.prior)
    hyper_domain = implied_domain(family, family.hyper, family.prior, family.hyperprior)
    known = [relation for quantity in family.known for relation in quantity.domain]
    facts = [margin(relation) for relation in (*family.support, *known, *domain, *hyper_domain)]
    logs = [
        log_of(f.replace(sp.Abs, lambda x: x if is_nonnegative(x, facts) else sp.Abs(x)), facts)
        for f in (family.density, family.prior, family.hyperprior)
    ]
    with mpmath.workprec(BITS):
        own, hyper = unknowns(family.own, domain), unknowns(family.hyper, hyper_domain)
        checks = check_totals(family, domain, own, hyper, logs)
    return GeneralDerivation(
        family,
        domain,
        hyper_domain,
        derive_scores(logs[0], family.own),
        derive_scores(logs[1], family.hyper),
        logs[2],
        checks,
    )


def unknowns(symbols: Sequence[sp.Symbol], domain: Sequence[sp.Rel]) -> Unknowns:
    return Unknowns(tuple(map(str, symbols)), ", ".join(map(as_text, domain)))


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
    parts = {power.base for power in density.atoms(sp.Pow) if not power.exp.is_integer}
    parts |= {x for f in density.atoms(sp.log, sp.gamma, sp.loggamma, sp.beta) for x in f.args}
    for part in sp.ordered({density, *parts}):
        for factor in (
            () if part.could_extract_minus_sign() and part.is_Mul else sp.Mul.make_args(part)
        ):
            base, power = factor.as_base_exp()
            # SymPy writes 1 / sqrt(σ²) as 1 / |σ|.
            if isinstance(base, sp.Abs) and power.is_negative:
                yield base.args[0]
            elif not power.is_even or (base.is_Symbol and power.is_negative):
                yield base
