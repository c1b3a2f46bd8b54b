"""A model for EBIC as its author states it: one case's log-likelihood, with covariates."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest, plain_name
from symgbic.spec.expression import expression, inequalities
from symgbic.spec.family import WrittenModel
from symgbic.spec.keys import as_written
from symgbic.spec.known import Known, by_plain_name, read_known
from symgbic.spec.parameters import read_parameters
from symgbic.spec.table import as_toml

_PLAIN = ("name", "description", "loglik", "density", "parameters", "support", "discrete", "domain")
_KEYS = (*_PLAIN, "covariates", "common", "start", "null")
#: The generated `ebic` needs these names.
_TAKEN = ("clusters", "whitening", "MODEL", "likelihood_ebic")


class Likelihood(WrittenModel):
    """Independent cases y, each with a `loglik` or a `density` in parameters and covariates.

    `Family(...)` gives one when it is given any of loglik, covariates and common.
    """

    #: The density, or its log if `stated_as` is "loglik".
    formula: sp.Expr
    #: The parameters that all the models compared share. The others are tested.
    common: tuple[str, ...]
    start: dict[str, float]
    null: dict[str, float]

    def __init__(self, /, **given: Any) -> None:
        given = self._read_keys(given, _KEYS, "likelihood")
        if ("loglik" in given) == ("density" in given):
            raise InputError("Give exactly one of loglik and density, for a single case y.")
        covariates = _covariates(given.get("covariates", ()))
        scope = {str(x): x for x in (*self.y, *(q.symbol for q in covariates))}
        own = read_parameters(given.get("parameters"), [*scope, "pi", "oo", "inf"], None)
        scope |= {str(x): x for x in own}
        key = "loglik" if "loglik" in given else "density"
        common = _names(given.get("common", ()), "common")
        _require_parameters(common, own, "common")
        domain = inequalities(given.get("domain"), own, scope, "domain")
        vars(self).update(
            {each: _values(given.get(each, {}), own, domain, each) for each in ("start", "null")},
            formula=expression(given[key], scope, key),
            stated_as=key,
            known=covariates,
            own=own,
            common=tuple(x.name for x in own if x.name in common),
            support=inequalities(given.get("support"), self.y, scope, "support"),
            domain=domain,
            written=as_written(given, _PLAIN),
        )
        self._check_roles()

    def __repr__(self) -> str:
        return f"Likelihood.from_toml({self.to_toml()!r})"

    @property
    def constants(self) -> tuple[str, ...]:
        """None: every covariate comes with the data."""
        return ()

    def fix(self, /, **values: float) -> Self:
        """Refused, as one module serves all values of the covariates."""
        raise InputError(
            f"A likelihood's covariates come with the data. Give {', '.join(values)} to ebic."
        )

    def to_toml(self) -> str:
        """A likelihood file that reads back as this model."""
        table = {"common": self.common, "covariates": {q.name: q.entry() for q in self.known}}
        values = {key: each for key in ("start", "null") if (each := getattr(self, key))}
        return as_toml((self.written or {}) | table | values)

    def _check_roles(self) -> None:
        for x in (*self.y, *self.own):
            if not self.formula.has(x):
                cure = "Use it, or remove it." if x in self.own else "Call the observation y."
                raise InputError(f"{self.stated_as} does not hold {x}. {cure}")
        if sp.Tuple(*self.support).has(*self.own):
            raise InputError(
                "support holds a parameter, so the likelihood has no regular maximum, which EBIC "
                "needs. Make that bound a covariate."
            )
        for relation in self.domain:
            if len(relation.free_symbols) > 1 or not relation.has(*self.own):
                raise InputError(
                    f"domain has {relation}, but may only bound each parameter by numbers. Write "
                    "the model in such parameters, and give the range of y as support."
                )
        for name in sorted(self.null.keys() & self.common):
            raise InputError(f"{name} is common, so it has no null value. Remove it from one.")


def _names(listed: Any, key: str) -> list[str]:
    items = listed.split(",") if isinstance(listed, str) else listed
    if not isinstance(items, Sequence) or not all(isinstance(x, str | sp.Symbol) for x in items):
        raise InputError(f'{key} must list names, as in {key} = ["a", "b"], not {listed!r}.')
    return [plain_name(str(x).strip()) for x in items]


def _covariates(given: Any) -> tuple[Known, ...]:
    if not isinstance(given, Mapping):
        given = {name: {} for name in _names(given, "covariates")}
    covariates = read_known(given, _TAKEN)
    for q in covariates:
        if q.fixed or q.prior is not None:
            raise InputError(
                f"The covariate {q.name} cannot be fixed or have a prior. Give it a default, or "
                "make it a parameter."
            )
    return covariates


def _require_parameters(names: Sequence[str], own: Sequence[sp.Symbol], key: str) -> None:
    valid = [x.name for x in own]
    for name in names:
        if name not in valid:
            raise InputError(f"{key} has {name!r}, which is no parameter. {nearest(name, valid)}")


def _values(
    table: Any, own: Sequence[sp.Symbol], domain: tuple[sp.Rel, ...], key: str
) -> dict[str, float]:
    if not isinstance(table, Mapping):
        raise InputError(f"{key} must be a table such as {key} = {{ {own[0]} = 1 }}.")
    values = by_plain_name(table)
    _require_parameters(list(values), own, key)
    return {
        x.name: Known(f"{key}.{x}", x, None, domain).check(values[x.name])
        for x in own
        if x.name in values
    }
