"""The stages, in order.

Family ─ derive ─▶ Derivation ─ lower ─▶ Kernels ─ emit ─▶ module text

The functions that take a `Source` are the tasks that `limits.within_limits` runs.
"""

from dataclasses import replace
from typing import Any

from symgbic.derive.pipeline import derive
from symgbic.derive.rates.pipeline import find_rates
from symgbic.derive.rates.records import Rates
from symgbic.derive.records import Derivation
from symgbic.emit.module import emit
from symgbic.lower.pipeline import lower
from symgbic.report import derivation as report
from symgbic.source import Source
from symgbic.spec.family import Family


def compile_family(family: Family) -> str:
    return _compile(derive(family))


def derive_source(source: Source, search: bool) -> Derivation:
    return derive(source.family(), search)


def derive_with_rates(source: Source, search: bool) -> Derivation:
    derivation = derive_source(source, search)
    if search:
        return replace(derivation, rates=find_rates(derivation))
    return replace(
        derivation, rates=Rates(undetermined="deriving passed a limit of time or memory")
    )


def compile_source(source: Source, search: bool) -> str:
    return _compile(derive_source(source, search))


def describe_source(source: Source, search: bool, style: str) -> Any:
    """Printing a formula sorts and evaluates its terms, so it too needs the limits."""
    styles = {
        "text": report.as_text,
        "markdown": report.as_markdown,
        "latex": report.as_latex_document,
        "json": report.describe,
    }
    return styles[style](derive_with_rates(source, search))


def _compile(derivation: Derivation) -> str:
    return emit(derivation, lower(derivation))
