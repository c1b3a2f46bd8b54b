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

#: The searches for closed forms. Each returns None when it finds none, and numerics then stand in.
SEARCHES = ("symgbic.derive.pipeline:rationalise", "symgbic.derive.pipeline:find_shift")


def compile_family(family: Family) -> str:
    return _compile(derive(family))


def derive_source(source: Source, search: bool) -> Derivation:
    if search:
        return derive(source.family())
    from unittest import mock

    # Only a child process comes here, so no other derivation sees the change.
    with contextlib.ExitStack() as stack:
        for name in SEARCHES:
            module, function = name.split(":")
            stack.enter_context(mock.patch.object(sys.modules[module], function, return_value=None))
        return derive(source.family())


def compile_source(source: Source, search: bool) -> str:
    return _compile(derive_source(source, search))


def describe_source(source: Source, search: bool, style: str) -> Any:
    """Printing a formula sorts and evaluates its terms, so it too needs the limits."""
    styles = {"text": report.as_text, "markdown": report.as_markdown, "json": report.describe}
    return styles[style](derive_source(source, search))


def _compile(derivation: Derivation) -> str:
    return emit(derivation, lower(derivation))
