"""The stages, in order.

Family ─ derive ─▶ Derivation ─ lower ─▶ Kernels ─ emit ─▶ head

The linker then joins the head to the engine.

The functions that take a `Source` are the tasks that `limits.within_limits` runs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from symgbic.derivation.alone import derive_from_A
from symgbic.derivation.general import GeneralDerivation, derive_general
from symgbic.derivation.likelihood import LikelihoodDerivation, derive_likelihood
from symgbic.derivation.pipeline import constants_of, derive
from symgbic.derivation.rates.orders import OVER_LIMIT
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
from symgbic.spec.table import as_toml
lazy from symgbic.derivation.bound.actual import errors_under, example
lazy from symgbic.derivation.bound.request import find_bound
lazy from symgbic.report.plots.bound import illustrated

_STATING_A = {"A", "log_partition"}
_WITH_A_ALONE = {*_STATING_A, "name", "description", "domain", "known"}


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
    return "\n".join(constants_of(source.family()))


def derive_source(source: Source, search: bool) -> Derivation:
    return derive(source.family(), search)


def derive_with_rates(
    source: Source, search: bool
) -> Derivation | GeneralDerivation | LikelihoodDerivation:
    stand_in = _with_any_h(source)
    if isinstance(family := (stand_in or source).family(), GeneralFamily):
        return derive_general(family)
    if isinstance(family, Likelihood):
        return derive_likelihood(family, search)
    derivation = derive_from_A(family, search) if stand_in else derive(family, search)
    rates = find_rates(derivation) if search else Rates(undetermined=OVER_LIMIT)
    return replace(derivation, rates=rates)


def _with_any_h(source: Source) -> Source | None:
    """A file that gives A alone, completed so that it can be read."""
    table = source.table()
    if table.keys() & _STATING_A and table.keys() <= _WITH_A_ALONE:
        return replace(source, text=as_toml({"name": "family", "h": "1"} | table))
    return None


def compile_source(source: Source, search: bool) -> str:
    return compile_head(source.family(), search)


def describe_source(source: Source, search: bool, style: str, asked: Sequence[Any] = ()) -> Any:
    """Printing a formula sorts and evaluates its terms, so it too needs the limits.

    `asked` is the range, α, β and the least size of a bound. A page shows an example without them.
    """
    derivation, bound = derive_with_rates(source, search), None
    if isinstance(derivation, Derivation) and derivation.rates is not None:
        if asked:
            bound = find_bound(derivation, *asked)
        elif style == "html" and search and derivation.family.k == 1:
            bound = example(derivation)
        derivation = replace(derivation, rates=replace(derivation.rates, bound=bound))
    document = derivation.document()
    if style == "html" and isinstance(derivation, Derivation) and bound and bound.K is not None:
        summary, section, *rest = document.sections
        section = illustrated(section, errors_under(derivation, bound))
        document = replace(document, sections=[summary, section, *rest])
    return document.as_data() if style == "json" else render(document, style)
