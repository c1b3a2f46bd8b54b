"""The stages, in order.

Family ─ derive ─▶ Derivation ─ lower ─▶ Kernels ─ emit ─▶ module text
"""

from symgbic.derive.pipeline import derive
from symgbic.emit.module import emit
from symgbic.lower.pipeline import lower
from symgbic.spec.family import Family


def compile_family(family: Family) -> str:
    derivation = derive(family)
    return emit(derivation, lower(derivation))
