"""A general model as its author states it: a density, a prior and a hyperprior."""

import ast
from collections.abc import Sequence
from typing import Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text, expression, inequalities, trees
from symgbic.spec.family import WrittenModel
from symgbic.spec.keys import HIERARCHY_KEYS, as_written
from symgbic.spec.known import read_known
from symgbic.spec.observation import read_observation
from symgbic.spec.parameters import read_parameters

_NEEDED = ("density", "parameters", *HIERARCHY_KEYS)
_KEYS = ("name", "description", *_NEEDED, "support", "discrete", "domain", "known")
#: Beyond this, neither the derivatives nor the searches for a maximum stay quick.
MAX_UNKNOWNS = 12


class GeneralFamily(WrittenModel):
    """y ~ density(y | parameters), which have a prior, whose hyperparameters have a hyperprior.

    `Family(...)` gives one when it is given a prior. It has no natural form.
    """

    density: sp.Expr
    prior: sp.Expr
    hyperprior: sp.Expr
    hyper: tuple[sp.Symbol, ...]

    def __init__(self, /, **given: Any) -> None:
        given = self._read_keys(given, _KEYS, "general model")
        if missing := [key for key in _NEEDED if key not in given]:
            raise InputError(
                f"A general model needs {', '.join(_NEEDED)}. Add {' and '.join(missing)}."
            )
        known = read_known(given.get("known", {}), ())
        for quantity in (quantity for quantity in known if quantity.prior is not None):
            raise InputError(
                f"In a general model, the known quantity {quantity.name} cannot have a prior. "
                "Make it a parameter, or give it with the data."
            )
        row = {q.name: q.value for q in known}
        shape = read_observation(trees(given["density"], "density"), None, row, None)
        if shape != self.observation:
            raise InputError(
                "A general model takes one column y. Make the others known quantities."
            )
        own = _unknowns(given, "parameters", [*row, *shape.scope])
        hyper = _unknowns(given, "hyperparameters", [*row, *shape.scope, *map(str, own)])
        scope = shape.scope | row | {str(x): x for x in (*own, *hyper)}
        vars(self).update(
            {key: expression(given[key], scope, key) for key in ("density", "prior", "hyperprior")},
            known=known,
            own=own,
            hyper=hyper,
            support=inequalities(given.get("support"), shape.free, scope, "support"),
            domain=inequalities(given.get("domain"), (*own, *hyper), scope, "domain"),
            written=as_written(given, _KEYS),
            stated_as="the prior, the hyperprior",
        )
        self._check_roles()

    def __repr__(self) -> str:
        return f"Family({', '.join(f'{key}={x!r}' for key, x in self._table('').items())})"

    @property
    def constants(self) -> tuple[str, ...]:
        """The known quantities in the priors or the domain, which all rows share."""
        shared = sp.Tuple(self.prior, self.hyperprior, *self.domain).free_symbols
        return tuple(known.name for known in self.known if known.symbol in shared)

    def _check_roles(self) -> None:
        y, own, hyper = self.y, self.own, self.hyper
        _refuse("density", self.density, hyper, "Move it to parameters, or to known.")
        _refuse("prior", self.prior, y, "A prior cannot depend on the data.")
        _refuse("hyperprior", self.hyperprior, (*y, *own), "Write it in the hyperparameters.")
        _refuse("support", sp.Tuple(*self.support), (*own, *hyper), "It must be known.")
        _refuse("domain", sp.Tuple(*self.domain), y, "Give the range of y as support.")
        for key, formula, needed in (("density", self.density, own), ("prior", self.prior, hyper)):
            for x in needed:
                if not formula.has(x):
                    raise InputError(
                        f"{key} does not hold {x}. Use it, or remove it from the list."
                    )
        for relation in self.domain:
            if relation.has(*own) and relation.has(*hyper):
                raise InputError(
                    f"domain has {as_text(relation)}, but a parameter's bounds cannot move with a "
                    "hyperparameter. Write the model in a parameter whose bounds are fixed."
                )


def _unknowns(given: dict[str, Any], key: str, taken: Sequence[str]) -> tuple[sp.Symbol, ...]:
    items = trees(given[key], key)
    names = {item.id for item in items if isinstance(item, ast.Name)}
    if not 0 < len(names) == len(items) <= MAX_UNKNOWNS:
        raise InputError(
            f'{key} must list from 1 to {MAX_UNKNOWNS} names, each once, as in {key} = ["a", "b"].'
        )
    return read_parameters(given[key], [*taken, "pi", "e", "oo", "inf"], None)


def _refuse(key: str, formula: sp.Basic, barred: Sequence[sp.Symbol], cure: str) -> None:
    for x in barred:
        if formula.has(x):
            raise InputError(f"{key} cannot hold {x}. {cure}")
