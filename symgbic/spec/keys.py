"""The keys of a family file, before any formula is read."""

import re
from collections.abc import Collection
from typing import Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.spec.expression import as_text
from symgbic.spec.observation import symbols

KEYS = (
    "name", "description", "dimension", "categories", "density", "parameters", "A",
    "log_partition", "h", "psi", "size", "observations", "total", "period", "support", "discrete",
    "domain", "known", "distribution", "variance",
)  # fmt: skip
#: With these, the file is a general model.
HIERARCHY_KEYS = ("prior", "hyperparameters", "hyperprior")
#: Controls and surrogates, and the marks that reorder text, which could disguise a module's code.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def read_plain_keys(given: dict[str, Any], keys: Collection[str], kind: str) -> dict[str, Any]:
    """The fields that are no formulas. Every key of this `kind` of file must be among `keys`."""
    for key in given:
        if key not in keys:
            raise InputError(f"A {kind} has no key {key!r}. {nearest(key, keys)}")
    name, description = given.get("name"), given.get("description", "")
    flags = {key: given.get(key, False) for key in ("discrete", "categories")}
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,79}", name):
        raise InputError(
            'A family needs a name of letters, digits, - and _, such as name = "maxwell"'
            + ("." if name is None else f", not {name!r}.")
        )
    if not isinstance(description, str):
        raise InputError(f"description must be plain text in quotes, not {description!r}.")
    if found := _CONTROLS.search(description := " ".join(description.split())):
        raise InputError(
            f"description must be plain text, but has the control character {found[0]!r}. "
            "Remove it."
        )
    for key, flag in flags.items():
        if not isinstance(flag, bool):
            raise InputError(f"{key} must be true or false without quotes, not {flag!r}.")
    return {"name": name, "description": description, **flags}


def check_formulas_given(given: dict[str, Any]) -> None:
    if given["density"] is not None:
        for key in ("A", "log_partition", "h", "psi", "size"):
            if given[key] is not None:
                raise InputError(f"{key} is derived from the density. Give one or the other.")
        return
    if given["parameters"] is not None:
        raise InputError("parameters go with a density. Give one, or remove parameters.")
    if given["A"] is not None and given["log_partition"] is not None:
        raise InputError(
            "Give exactly one of A and log_partition, which differ in sign: A = -log_partition. "
            "Or give neither, and it is computed from h and psi."
        )
    if given["h"] is None and given["variance"] is None:
        raise InputError(
            'The base measure h is missing. Write h = "1" if it is constant, or give a density '
            "and its parameters."
        )


def as_written(given: dict[str, Any], keys: tuple[str, ...] = KEYS) -> dict[str, Any]:
    def text(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [text(each) for each in value]
        if isinstance(value, sp.Interval):
            value = value.as_relational(*symbols("y", 1))
        return as_text(value) if isinstance(value, sp.Basic) else value

    usual = {"description": "", "discrete": False, "categories": False}
    return {
        key: text(given[key])
        for key in keys
        if key != "known" and given.get(key) is not None and given[key] != usual.get(key)
    }
