"""A general model's standalone module, as text."""

from symgbic.derivation.general import GeneralDerivation
from symgbic.derivation.general_totals import unknowns
from symgbic.emit.module import is_binary, known_slots, render_head, spec_lines
from symgbic.engine.base import InputError
from symgbic.lower.general import GeneralKernels
from symgbic.spec.expression import as_text


def emit_general(derivation: GeneralDerivation, kernels: GeneralKernels) -> str:
    family = derivation.family
    for known in family.known:
        if known.name in ("MODEL", "summarize_general"):
            raise InputError(f"A generated module needs the name {known.name!r}. Rename it.")
    support = ", ".join(map(as_text, family.support)) or "any real y"
    slots = {
        "family": family,
        "kernels": kernels,
        "spec": spec_lines(family),
        "formulas": {
            key: as_text(getattr(family, key)) for key in ("density", "prior", "hyperprior")
        },
        "unknowns": {
            "parameters": unknowns(family.own, derivation.domain),
            "hyperparameters": unknowns(family.hyper, derivation.hyper_domain),
        },
        "support": support + (", whole numbers" if family.discrete else ""),
        "binary": is_binary(family),
    }
    return render_head("general.py.jinja", slots | known_slots(family, kernels.admits))
