"""An exponential family as its author states it."""

import copy
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import sympy as sp

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest, plain_name
from symgbic.spec.catalogue import LIKELIHOOD_KEYS
from symgbic.spec.distribution import as_density
from symgbic.spec.expression import (
    Formula,
    as_text,
    conditions,
    expression,
    inequalities,
    reads_back,
    trees,
)
from symgbic.spec.forms import K, check_count, derived_form, stated_form
from symgbic.spec.keys import (
    HIERARCHY_KEYS,
    KEYS,
    as_written,
    check_formulas_given,
    read_plain_keys,
)
from symgbic.spec.known import Known, check_name, read_known
from symgbic.spec.observation import (
    Cycle,
    Observation,
    checked_dimension,
    read_cycle,
    read_observation,
    symbols,
)
from symgbic.spec.parameters import Parametrisation, check_observation_named, read_parameters
from symgbic.spec.table import as_toml, read_table, read_text
from symgbic.spec.variance import read_variance, variance_form
from symgbic.symbolic.intervals import margin
lazy from symgbic.spec.general import GeneralFamily  # These extend Family.
lazy from symgbic.spec.likelihood import Likelihood


@dataclass(frozen=True, init=False)
class Family:
    """f(y | θ) = h(y) exp(ψ(y)·θ + size · A(θ)), where A is minus the usual log-partition.

    Each formula is text or a SymPy expression, whose symbols are matched by name.
    """

    name: str
    description: str
    A: sp.Expr
    h: sp.Expr
    psi: tuple[sp.Expr, ...]
    size: sp.Expr
    #: How many observations a row holds.
    observations: sp.Expr
    discrete: bool
    #: Inequalities in y that all hold. There are none for the real line.
    support: tuple[sp.Rel, ...]
    #: Inequalities in θ that all hold. There are none when the domain is left to be derived.
    domain: tuple[sp.Rel, ...]
    known: tuple[Known, ...]
    observation: Observation
    #: The value of d, in a family of any dimension.
    dimension: int | None
    #: y is a label, and the coordinates indicate which.
    categories: bool
    cycle: Cycle | None
    #: The parameters of a family that was given as a density.
    parameters: Parametrisation | None
    #: A point inside the domain, where the file implies one.
    theta_example: tuple[sp.Expr, ...] | None
    #: The keys as they were given, where the formulas above would not give them back.
    written: dict[str, Any] | None = field(compare=False, repr=False)
    #: The key under which A was given, so that a message can speak in the author's terms.
    stated_as: str = field(compare=False, repr=False)
    #: Where A is computed though the author gave a constant: their density, whose total must be 1.
    claim: sp.Expr | None = field(default=None, repr=False)
    #: No factor of the density is free of y, so its A holds only if it is seen to normalise.
    up_to_constant: bool = field(default=False, repr=False)
    #: The variance as a function of the mean, where the author gave it.
    variance: sp.Expr | None = field(default=None, repr=False)

    def __new__(cls, /, **given: Any) -> Any:
        if cls is Likelihood or given.keys() & LIKELIHOOD_KEYS:
            return object.__new__(Likelihood)
        return object.__new__(GeneralFamily if given.keys() & HIERARCHY_KEYS else cls)

    def __init__(
        self,
        /,
        *,
        name: str | None = None,
        description: str = "",
        A: Formula = None,
        log_partition: Formula = None,
        h: Formula = None,
        psi: Formula = None,
        size: Formula = None,
        observations: Formula = None,
        discrete: bool = False,
        support: Formula = None,
        domain: Formula = None,
        known: Any = None,
        density: Formula = None,
        parameters: Any = None,
        dimension: int | None = None,
        total: Formula = None,
        period: Formula = None,
        categories: bool = False,
        distribution: Any = None,
        variance: Formula = None,
        **unknown: Any,
    ) -> None:
        given = {key: value for key, value in locals().items() if key in KEYS}
        if distribution is not None:
            Family.__init__(self, **as_density(given | unknown))
            return
        vars(self).update(read_plain_keys(given | unknown, KEYS, "family"))
        if categories:
            if total is not None:
                raise InputError("A label has no total. Give categories or total, not both.")
            discrete, total, h = True, 1, 1 if h is None and density is None else h
        check_formulas_given(given | {"h": h})
        d = None if dimension is None else checked_dimension(dimension, 1 + (total is not None))

        quantities = read_known({} if known is None else known, {"d"} if d else set())
        row = {q.name: q.value for q in quantities}
        formulas = {"psi": psi, "h": h, "density": density}
        of_y = [t for key, f in formulas.items() if f is not None for t in trees(f, key, d)]
        if density is not None:
            check_observation_named(of_y)
        of_y += conditions(support, symbols("y", 1)[0], "support", d)
        shape = read_observation(of_y, total, row, d)
        turn = None if period is None else expression(period, row, "period", d)
        if support is None and total is not None:
            support = [f"y{j + 1} {'>=' if discrete else '>'} 0" for j in range(shape.columns)]
        if support is None and turn is not None:
            support = [f"0 <= {y} < {as_text(turn)}" for y in shape.free]
        own = () if density is None else read_parameters(parameters, [*row, *shape.scope], d)
        scope = shape.scope | row | {str(p): p for p in own}
        bounds = inequalities(support, shape.free, scope, "support", d)
        V = read_variance(variance, row)
        vars(self).update(
            discrete=discrete,
            support=bounds,
            known=quantities,
            observation=shape,
            dimension=d,
            cycle=None if turn is None else read_cycle(turn, shape, bounds),
            variance=V,
            written=as_written(given)
            if d or own or period or V is not None or shape.columns > 1
            else None,
        )
        if V is not None and h is None and density is None:
            vars(self).update(variance_form(V, given, row))
        elif density is None:
            vars(self).update(stated_form(self, given | {"h": h}, row))
            check_count(self)
        else:
            vars(self).update(derived_form(self, density, own, domain))
        if observations is None:
            # A size that bounds a count is a number of trials.
            counts = own and discrete and self.size.is_Symbol and sp.Tuple(*bounds).has(self.size)
            observations = self.size if counts else 1
        vars(self).update(observations=expression(observations, row, "observations", d))
        printed = self.A, self.h, *self.psi, self.size, self.observations, *bounds, *self.domain
        if self.written is None and (self.computed or not all(map(reads_back, printed))):
            vars(self).update(written=as_written(given))
        for quantity in quantities:
            check_name(quantity.name, {*map(str, (*self.theta, *self.mean, *shape.given))})
        self._check_roles()
        _check_priors(self)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """The family in a TOML file."""
        return cls.from_toml(read_text(Path(path)), str(path))

    @classmethod
    def from_toml(cls, text: str, source: str = "the family file") -> Self:
        """The family in TOML text. Messages say that it came from `source`."""
        table = read_table(text, source)
        try:
            return cls(**table)
        except InputError as error:
            raise InputError(f"In {source}: {error}") from None

    @property
    def k(self) -> int:
        """The number of parameters."""
        return len(self.psi)

    @property
    def computed(self) -> bool:
        """Whether A has no formula, and is found from h and ψ."""
        return bool(self.A.has(K))

    @property
    def softmax(self) -> bool:
        """Whether θ is the log odds of three or more shares: A = −log(1 + Σ exp θ_j), unbounded."""
        if self.k < 2 or any(relation.has(*self.theta) for relation in self.domain):
            return False
        return bool(-sp.log(1 + sp.Add(*map(sp.exp, self.theta))) == self.A)

    @property
    def y(self) -> tuple[sp.Symbol, ...]:
        """The observation's free coordinates."""
        return self.observation.free

    @property
    def theta(self) -> tuple[sp.Symbol, ...]:
        """The natural parameter."""
        return symbols("theta", self.k)

    @property
    def mean(self) -> tuple[sp.Symbol, ...]:
        """The mean of ψ(y) per unit of size."""
        return symbols("mean", self.k)

    @property
    def alpha(self) -> tuple[sp.Symbol, ...]:
        """The conjugate prior's coefficient of θ."""
        return symbols("alpha", self.k)

    @property
    def beta(self) -> sp.Symbol:
        """The conjugate prior's coefficient of A(θ)."""
        return sp.Symbol("beta", real=True)

    @property
    def constants(self) -> tuple[str, ...]:
        """The known quantities in A or its domain. All rows share these, so they are built in.

        A computed A may hold others too, which only its derivation finds.
        """
        own = (
            () if self.parameters is None else (*self.parameters.to_theta, *self.parameters.domain)
        )
        claim = sp.S.One if self.claim is None else self.claim
        sums = claim.as_independent(*self.y, as_Add=False)[0].atoms(sp.Sum)
        shared = sp.Tuple(self.A, *self.domain, *own, *sums).free_symbols
        return tuple(known.name for known in self.known if known.symbol in shared)

    @property
    def fixed(self) -> dict[sp.Symbol, sp.Expr]:
        """The value of each known quantity that is built in."""
        return {known.symbol: known.value for known in self.known if known.fixed}

    @property
    def nonnegative(self) -> tuple[sp.Expr, ...]:
        """Expressions that no valid row makes negative."""
        relations = [*self.support, *(r for known in self.known for r in known.domain)]
        gaps = [self.size, *map(margin, relations)]
        return tuple(gap for gap in gaps if gap.free_symbols)

    def fix(self, /, **values: float) -> Self:
        """This family with known quantities replaced by numbers."""
        quantities = {known.name: known for known in self.known}
        table = self._table(self.stated_as)
        for name, value in ((plain_name(key), value) for key, value in values.items()):
            if name == "d" and self.dimension is not None:
                table["dimension"] = checked_dimension(value, 1)
                continue
            if name not in quantities:
                raise InputError(
                    f"{self.name} has no known quantity {name!r}. {nearest(name, quantities)}"
                )
            known = quantities[name]
            number = known.check(value)
            if known.fixed and number != known.default:
                raise InputError(
                    f"{name} is already fixed at {known.default:g}. Start from the family's file."
                )
            table["known"][name].pop("prior", None)
            table["known"][name] |= {"default": number, "fixed": True}
        return type(self)(**table)

    def updated(self, **fields: Any) -> Self:
        """A copy with what its derivation has found, such as A. Nothing is read or checked."""
        vars(changed := copy.copy(self)).update(fields)
        return changed

    def to_toml(self) -> str:
        """A family file that reads back as this family. Equal families give the same text."""
        table = self._table("A")
        return as_toml({key: value for key, value in table.items() if value != {}})

    def _table(self, key: str) -> dict[str, Any]:
        """The keyword arguments that rebuild this family, with A under `key`."""
        known = {known.name: known.entry() for known in self.known}
        if self.written is not None:
            return self.written | {"known": known}
        psi = [as_text(each) for each in self.psi]
        table = {
            "name": self.name,
            "description": self.description,
            key: as_text(self.A if key == "A" else -self.A),
            "h": as_text(self.h),
            "psi": psi if self.k > 1 else psi[0],
            "size": as_text(self.size),
            "observations": as_text(self.observations),
            "support": ", ".join(map(as_text, self.support)) or "real",
            "discrete": self.discrete,
            "domain": ", ".join(map(as_text, self.domain)),
            "known": known,
        }
        usual = {"description": "", "psi": "y", "size": "1", "observations": "1", "domain": ""}
        return {name: value for name, value in table.items() if value != usual.get(name, False)}

    def _check_roles(self) -> None:
        for symbol in self.theta:
            if not self.A.has(symbol):
                raise InputError(f"{self.stated_as} must depend on {symbol}, the parameter.")
        if not all(each.has(*self.y) for each in self.psi):
            raise InputError("psi must depend on y, the observation.")
        for key, value in (("size", self.size), ("observations", self.observations)):
            if value.is_positive is False:
                raise InputError(f"{key} must be positive, but is {as_text(value)}.")


class WrittenModel(Family):
    """A model that has no natural form, and so is kept as it was written. It has one column y."""

    own: tuple[sp.Symbol, ...]
    size = sp.S.One

    def _read_keys(self, given: dict[str, Any], keys: tuple[str, ...], kind: str) -> dict[str, Any]:
        """Set the fields that need no formula, and return the keys that have a value."""
        given = {key: value for key, value in given.items() if value is not None}
        plain = read_plain_keys(given, keys, kind)
        vars(self).update(plain, observation=Observation(1, None), dimension=None)
        return given

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_toml() == other.to_toml()

    def __hash__(self) -> int:
        return hash(self.to_toml())

    @property
    def k(self) -> int:
        """The number of parameters."""
        return len(self.own)


def prior_in_A(family: Family, known: Known) -> InputError:
    return InputError(
        f"{known.name} is part of {family.stated_as}, its domain or the map to theta, so "
        "it cannot have a prior. Move it into size and psi, or remove the prior and set it."
    )


def _check_priors(family: Family) -> None:
    """An unknown may shape a row's density, but not what a row or θ can be."""
    places = {
        "the support": family.support,
        "the domain of another quantity": [
            r for known in family.known for r in known.domain if len(r.free_symbols) > 1
        ],
        "observations": [family.observations],
        "the total": [family.observation.total],
        "the period": [family.cycle and family.cycle.period],
    }
    for known in (known for known in family.known if known.prior is not None):
        if known.name in family.constants:
            raise prior_in_A(family, known)
        for place, formulas in places.items():
            if any(f is not None and f.has(known.symbol) for f in formulas):
                raise InputError(
                    f"{known.name} is part of {place}, so it cannot have a prior. Remove the "
                    f"prior, and give {known.name} with the data."
                )
