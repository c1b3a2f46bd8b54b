"""The stages, in order.

Family ─ derive ─▶ Derivation ─ lower ─▶ Kernels ─ emit ─▶ head

The linker then joins the head to the engine.

The functions that take a `Source` are the tasks that `limits.within_limits` runs.
"""

from dataclasses import replace
from typing import Any

from symgbic.derivation.general import GeneralDerivation, derive_general
from symgbic.derivation.likelihood import LikelihoodDerivation, derive_likelihood
from symgbic.derivation.pipeline import derive
from symgbic.derivation.rates.pipeline import find_rates
from symgbic.derivation.rates.records import Rates
from symgbic.derivation.records import Derivation
from symgbic.document.display import render
from symgbic.emit.general import emit_general
from symgbic.emit.likelihood import emit_likelihood
from symgbic.emit.module import emit
from symgbic.link.module import link
from symgbic.link.verbs import EVERYTHING
from symgbic.lower.general import lower_general
from symgbic.lower.likelihood import lower_likelihood
from symgbic.lower.pipeline import lower
from symgbic.source import Source
from symgbic.spec.family import Family
from symgbic.spec.general import GeneralFamily
from symgbic.spec.likelihood import Likelihood


def compile_family(family: Family, search: bool = True) -> str:
    """The whole module, with no cache and no limits."""
    return link(compile_head(family, search), EVERYTHING)


def compile_head(family: Family, search: bool = True) -> str:
    if isinstance(family, Likelihood):
        case = derive_likelihood(family, search)
        return emit_likelihood(case, lower_likelihood(case))
    if isinstance(family, GeneralFamily):
        general = derive_general(family)
        return emit_general(general, lower_general(general))
    derivation = derive(family, search)
    return emit(derivation, lower(derivation))


def list_constants(source: Source, _search: bool) -> str:
    return "\n".join(source.family().constants)


def derive_source(source: Source, search: bool) -> Derivation:
    return derive(source.family(), search)


def derive_with_rates(
    source: Source, search: bool
) -> Derivation | GeneralDerivation | LikelihoodDerivation:
    if isinstance(family := source.family(), GeneralFamily):
        return derive_general(family)
    if isinstance(family, Likelihood):
        return derive_likelihood(family, search)
    derivation = derive(family, search)
    if search:
        return replace(derivation, rates=find_rates(derivation))
    return replace(
        derivation, rates=Rates(undetermined="deriving passed a limit of time or memory")
    )


def compile_source(source: Source, search: bool) -> str:
    return compile_head(source.family(), search)


def describe_source(source: Source, search: bool, style: str) -> Any:
    """Printing a formula sorts and evaluates its terms, so it too needs the limits."""
    document = derive_with_rates(source, search).document()
    return document.as_data() if style == "json" else render(document, style)
