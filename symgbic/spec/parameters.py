"""The parameters in which a density is written."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import trees
from symgbic.spec.indexed import MAX_PARAMETERS


@dataclass(frozen=True)
class Parametrisation:
    """The author's own parameters, and the maps between them and θ."""

    symbols: tuple[sp.Symbol, ...]
    #: θ in the parameters.
    to_theta: tuple[sp.Expr, ...]
    #: The parameters in θ, or None when Newton's method must find them.
    from_theta: tuple[sp.Expr, ...] | None
    #: Inequalities in the parameters, stated or implied, that all hold.
    domain: tuple[sp.Rel, ...]
    #: Values at which the density exists.
    example: tuple[sp.Expr, ...]


def read_parameters(
    listed: Any, taken: Collection[str], dimension: int | None
) -> tuple[sp.Symbol, ...]:
    """A symbol for each name in the key `parameters`."""
    items = [] if listed is None else trees(listed, "parameters", dimension)
    names = [item.id for item in items if isinstance(item, ast.Name)]
    if not 0 < len(set(names)) == len(items) <= MAX_PARAMETERS:
        raise InputError(
            f"A density needs the names of its parameters, each once and at most {MAX_PARAMETERS}, "
            'as in parameters = ["mu", "sigma"].'
        )
    for name in names:
        if name in taken or name.startswith("_"):
            raise InputError(f"The parameter {name!r} already has a meaning here. Rename it.")
    return tuple(sp.Symbol(name, real=True) for name in names)


def check_observation_named(density: Sequence[ast.expr]) -> None:
    """Textbooks often write x or k for it."""
    names = (node.id for tree in density for node in ast.walk(tree) if isinstance(node, ast.Name))
    if not any(re.fullmatch(r"y\d*", name) for name in names):
        raise InputError(
            "density does not hold y. Call the observation y, there and in the support. If the "
            "density is flat, it is no exponential family: only its support holds a parameter."
        )
