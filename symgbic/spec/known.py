"""Known quantities of a row: trials, an exposure, a standard error."""

import math
import numbers
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest, parse_formula, plain_name
from symgbic.spec.expression import (
    CONSTANTS,
    RESERVED_FUNCTIONS,
    Scope,
    as_text,
    exact,
    expression,
    fails_at,
    inequalities,
)

MAX_KNOWN = 100
_KEYS = ("default", "domain", "integer", "fixed", "prior")
_RESERVED = {"y", "theta", "mean", "group", "weights", *RESERVED_FUNCTIONS, *CONSTANTS}


@dataclass(frozen=True)
class Known:
    """A quantity that is set to a number or a column at run time."""

    name: str
    symbol: sp.Symbol
    default: float | None = None
    #: Inequalities that all hold.
    domain: tuple[sp.Rel, ...] = ()
    integer: bool = False
    #: The default has been built into the formulas, so no other value will do.
    fixed: bool = False
    #: Its density up to a constant. Left unset, it is common to all groups and integrated out.
    prior: sp.Expr | None = None

    @property
    def value(self) -> sp.Expr:
        """What stands for it in formulas: its symbol, or its number once it is fixed."""
        return exact(self.default or 0) if self.fixed else self.symbol

    def check(self, value: Any) -> float:
        """`value` as a float, if this quantity can take it."""
        is_number = isinstance(value, numbers.Real | sp.Number) and not isinstance(value, bool)
        if not is_number or not math.isfinite(value):
            raise InputError(f"{self.name} must be a finite number, not {value!r}.")
        number = float(value)
        if self.integer and not number.is_integer():
            raise InputError(f"{self.name} must be a whole number, not {value}.")
        for relation in self.domain:
            if fails_at(relation, self.symbol, number, f"At {self.name} = {value}, the domain"):
                raise InputError(
                    f"{self.name} = {value} is outside its domain. "
                    f"Give a value with {as_text(relation)}."
                )
        return number

    def entry(self) -> dict[str, Any]:
        """The table that a family file would hold for this quantity."""
        domain = ", ".join(map(as_text, self.domain))
        prior = "" if self.prior is None else as_text(self.prior)
        optional = {"domain": domain, "integer": self.integer, "fixed": self.fixed, "prior": prior}
        default = {} if self.default is None else {"default": self.default}
        return default | {key: value for key, value in optional.items() if value}


def read_known(table: Any, taken: Collection[str]) -> tuple[Known, ...]:
    """The quantities in a family's `known` table, whose names must not be among `taken`."""
    if not isinstance(table, Mapping):
        raise InputError(
            "known must be a table such as { exposure = 1 } or "
            f'{{ sigma = {{ domain = "sigma > 0" }} }}, not {table!r}.'
        )
    if len(table) > MAX_KNOWN:
        raise InputError(
            f"There are {len(table):,} known quantities or covariates, and the limit is "
            f"{MAX_KNOWN}. Combine some in the data."
        )
    entries = by_plain_name(table)
    for name in entries:
        check_name(name, taken)
    scope = {name: sp.Symbol(name, real=True) for name in entries}
    return tuple(_read_entry(name, entry, scope) for name, entry in entries.items())


def by_plain_name(table: Mapping[Any, Any]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for spelling, entry in table.items():
        if (name := plain_name(str(spelling))) in entries:
            raise InputError(f"{name} is given twice, once as {spelling!r}. Keep one.")
        entries[name] = entry
    return entries


def check_name(name: str, taken: Collection[str]) -> None:
    if not name.isidentifier() or name == "and" or name.startswith("_"):
        fault = "cannot be the name of a Python keyword argument"
    elif name in _RESERVED or name in taken:
        fault = "already has a meaning here"
    elif name != unicodedata.normalize("NFKC", name) or name != getattr(
        parse_formula(name, "known"), "id", None
    ):
        fault = "is read as another name in a formula"
    else:
        return
    raise InputError(
        f"The known quantity {name!r} {fault}. Rename it, using plain letters such as 'rate'."
    )


def _read_entry(name: str, entry: Any, scope: Scope) -> Known:
    if not isinstance(entry, Mapping):
        entry = {"default": entry}
    for key, value in entry.items():
        if key not in _KEYS:
            raise InputError(f"known.{name} has the unknown key {key!r}. {nearest(key, _KEYS)}")
        if key in ("integer", "fixed") and not isinstance(value, bool):
            raise InputError(f"known.{name}.{key} must be true or false, not {value!r}.")
    symbol = scope[name]
    domain = inequalities(entry.get("domain"), [symbol], scope, f"The domain of {name}")
    integer, fixed = entry.get("integer", False), entry.get("fixed", False)
    default = entry.get("default")
    if default is not None:
        default = Known(name, symbol, None, domain, integer).check(default)
    elif fixed:
        raise InputError(f"known.{name} is fixed but has no value. Give it a default.")
    if "prior" not in entry:
        return Known(name, symbol, default, domain, integer, fixed)
    if integer:
        raise InputError(
            f"known.{name} is a whole number, and only a continuous quantity can have a prior. "
            f"Remove the prior, and give {name} with the data."
        )
    if default is not None:
        raise InputError(
            f"known.{name} has a default, so its prior would never apply. Remove one of them."
        )
    prior = expression(entry["prior"], {name: symbol}, f"The prior of {name}")
    return Known(name, symbol, None, domain, prior=prior)
