"""Files in each language, and the marks of tests that need its tools."""

import functools

import pytest

from symgbic.derivation.pipeline import derive
from symgbic.languages.file import translate
from symgbic.languages.running import absence
from symgbic.lower.pipeline import lower
from symgbic.source import Source

OTHERS = ("r", "jax", "stan")


def needs(language):
    return pytest.mark.skipif(bool(reason := absence(language)), reason=reason or "")


def installed(quick=("r", "jax")):
    """The languages as parameters. A Stan model takes half a minute to compile."""
    return [
        pytest.param(x, marks=[needs(x), *[pytest.mark.long] * (x not in quick)]) for x in OTHERS
    ]


@functools.cache
def lowered(family, **fixed):
    derivation = derive(Source.of(family).fixing(fixed).family())
    return derivation, lower(derivation)


def file_of(family, language, **fixed):
    return translate(*lowered(family, **fixed), language)
