"""The stages, in order.

Family ─ derive ─▶ Derivation ─ lower ─▶ Kernels ─ emit ─▶ module text

The functions that take a `Source` are the tasks that `limits.within_limits` runs.
"""

import contextlib
import sys
from typing import Any

from symgbic.derive.pipeline import derive
from symgbic.derive.records import Derivation
from symgbic.emit.module import emit
from symgbic.lower.pipeline import lower
from symgbic.report import derivation as report
from symgbic.source import Source
from symgbic.spec.family import Family

#: The searches for closed forms. Beside each is what it returns when it finds none.
_SEARCHES = {
    ("pipeline", "rationalise"): None,
    ("pipeline", "find_shift"): None,
    ("vector.pipeline", "closed_mle"): (None, None),
    ("vector.pipeline", "find_hull"): None,
    ("vector.pipeline", "find_shift"): None,
    ("vector.normaliser", "integrate_out"): None,
}


def compile_family(family: Family) -> str:
    return _compile(derive(family))


def derive_source(source: Source, search: bool) -> Derivation:
    if search:
        return derive(source.family())
    from unittest import mock

    # Only a child process comes here, so no other derivation sees the change.
    with contextlib.ExitStack() as stack:
        for (module, function), nothing in _SEARCHES.items():
            home = sys.modules[f"symgbic.derive.{module}"]
            stack.enter_context(mock.patch.object(home, function, return_value=nothing))
        return derive(source.family())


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
    return styles[style](derive_source(source, search))


def _compile(derivation: Derivation) -> str:
    return emit(derivation, lower(derivation))
