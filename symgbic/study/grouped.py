"""A family fitted to grouped data in files: its module, and the summary of the data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from symgbic.engine.base import ConvergenceError, InputError
from symgbic.engine.formulas.parsing import plain_name
from symgbic.source import AnyFamily, Source
from symgbic.study.designs import TermsFit, fit_terms
from symgbic.study.dispersion import Scatter
from symgbic.study.settings import Settings, constant, module_for, resolved, row_settings
from symgbic.tables.formats import find_table, has_column
from symgbic.tables.naming import column_list, group_columns, listed
from symgbic.tables.summary import SummaryRoles, empty_columns, find_categories, summarize_files
from symgbic.tables.table import Column, ReadOptions, tidy
lazy from symgbic.tables.terms import Collector, parse_terms


@dataclass(frozen=True)
class Study:
    """The fields are the commands' options. `data` holds plain files, as `data_files` gives."""

    data: tuple[Path, ...]
    family: AnyFamily
    y: tuple[str, ...]
    group: str | None = None
    settings: Settings = field(default_factory=dict)
    weights: str | None = None
    success: str | None = None
    categories: str | None = None
    null: str | None = None
    hyperprior: str = "half-cauchy"
    reading: ReadOptions = field(default_factory=ReadOptions)
    terms: str | None = None
    #: The terms' columns that are factors although they hold numbers.
    as_factors: str | None = None
    #: Those that a data frame marks as categorical, which are factors too.
    categorical: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _ = self.theta_0  # Read first, so that a slip does not wait for a large file.
        if self.terms is None and self.as_factors is not None:
            raise InputError("--factors is for the columns in --terms. Add --terms.")
        if self.terms is not None and self.null is not None:
            raise InputError("--null is for a model with no terms. Leave out one or the other.")

    @cached_property
    def source(self) -> Source:
        source = Source.of(self.family)
        source.refuse_likelihood()
        return source

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = column_list("--y", self.y, self.data[0], self.reading)
        table = self.source.table()
        if names[2:] and "total" in table and table.get("discrete") and self._may_leave_out:
            empty = empty_columns(self.data, names, self.weights, self._complete)
            return self._without(names, empty)
        return names

    @property
    def _may_leave_out(self) -> bool:
        """Whether nothing that the user gave counts on the number of categories."""
        named = isinstance(self.hyperprior, str) and " on " not in self.hyperprior
        free = "dimension" in self.source.table() and "d" not in self.settings
        return named and free and self.null is None

    def _without(self, names: tuple[str, ...], empty: set[str]) -> tuple[str, ...]:
        kept = tuple(name for name in names if name not in empty)
        if len(kept) < 2:
            return names
        for name in sorted(empty):
            self.reading.log.note(
                f"The category {name!r} never occurs, so it is left out. It says nothing on "
                "whether the groups differ."
            )
        return kept

    @cached_property
    def known(self) -> Settings:
        return resolved(self.settings, lambda name: has_column(self.data[0], name, self.reading))

    @cached_property
    def besides_y(self) -> tuple[Column, ...]:
        """The other columns that the study reads."""
        numbers = [name for name in (self.weights, *self.known.values()) if isinstance(name, str)]
        labels = [Column(name, "label") for name in self.factors]
        return (*labels, *(Column(name, "number") for name in numbers), *self.parsed_terms[1])

    @cached_property
    def parsed_terms(self) -> tuple[list[tuple[str, ...]], tuple[Column, ...]]:
        """The terms, and the columns in them."""
        if self.terms is None:
            return [], ()
        self.source.require_exponential("--terms")
        table = find_table(self.data[0], self.columns, self.reading)
        terms = parse_terms(self.terms, table)
        names = dict.fromkeys(name for term in terms for name in term)
        roles: list[tuple[object, str]] = [(name, "the observations") for name in self.columns]
        roles += [(x, name) for name, x in {**self.known, "the weights": self.weights}.items()]
        for column, role in roles:
            if isinstance(column, str) and table.names[table.position(column)] in names:
                raise InputError(
                    f"Column {column!r} gives {role}, so it cannot be a term too. Take it out of "
                    "--terms."
                )
        given = [self.as_factors] if self.as_factors else []
        listing = column_list("--factors", given, self.data[0], self.reading)
        factors = {table.names[table.position(name)] for name in listing}
        if idle := factors - {*names}:
            raise InputError(f"--factors has {min(idle)!r}, which is in no term. Leave it out.")
        factors |= {*map(tidy, self.categorical)}
        return terms, tuple(Column(x, "label" if x in factors else "term") for x in names)

    @cached_property
    def terms_fit(self) -> TermsFit | None:
        """It is kept, since the data may be gone when it is next asked for."""
        return fit_terms(self)

    @cached_property
    def factors(self) -> tuple[str, ...]:
        return () if self.group is None else group_columns(self.group, self.data[0], self.reading)

    @cached_property
    def _complete(self) -> ReadOptions:
        """The options under which each pass over the data drops the same rows."""
        return replace(self.reading, complete=(*self.reading.complete, *self.besides_y))

    @cached_property
    def levels(self) -> tuple[str, ...] | None:
        """The categories, for a family that has them. Finding them takes a pass over the data."""
        if self.source.table().get("categories") is not True:
            if self.categories is not None:
                raise InputError(f"{self.family} has no categories. Leave out --categories.")
            return None
        if len(self.columns) > 1:
            raise InputError(f"{self.family} takes one column of labels. Give only that as --y.")
        given = None if self.categories is None else tuple(listed(self.categories))
        if given is not None and not self._may_leave_out:
            return given
        found = find_categories(self.data, self.columns[0], self.weights, self._complete)
        if given is None:
            return found
        # A label that is not listed is refused by its row, when the data are read.
        return self._without(given, {*given} - {*found}) if {*found} <= {*given} else given

    @cached_property
    def module(self) -> ModuleType:
        source, levels = self.source, self.levels
        parts = levels is None and "total" in source.table() and source.counts_columns()
        if parts and len(self.columns) == 1:
            raise InputError(f"{self.family} needs a column for each part, as in --y a,b,c.")
        return module_for(source, self.known, self.columns, levels)

    @cached_property
    def scatter(self) -> Scatter:
        """It sees the rows of a summary that is made with `scatter`."""
        return Scatter(self.module)

    @cached_property
    def _summaries(self) -> dict[tuple[bool, bool], Any]:
        return {}

    @contextmanager
    def own_errors(self) -> Iterator[None]:
        """Raise the package's exceptions in place of the module's own copies."""
        module = self.module
        try:
            yield
        except module.InputError as error:
            raise InputError(str(error)) from None
        except module.ConvergenceError as error:
            raise ConvergenceError(str(error)) from None

    def summary(self, together: bool = False, counted: bool = False, scatter: bool = False) -> Any:
        """What `read` gives, which is kept."""
        scatter = scatter and not self.scatter.has_seen_rows
        if scatter or (together, counted) not in self._summaries:
            self._summaries[together, counted] = self.read(together, counted, scatter)
        return self._summaries[together, counted]

    def read(
        self, together: bool, counted: bool, scatter: bool, collector: Collector | None = None
    ) -> Any:
        """One pass over the data. The first two options are those of `SummaryRoles`."""
        known = row_settings(self.source, self.module, self.known)
        columns = self.columns, self.factors, self.weights, known, self.success, self.levels
        roles = SummaryRoles(*columns, together, counted, self.parsed_terms[1])
        watcher = self.scatter if scatter else None
        groups = summarize_files(self.module, self.data, roles, self._complete, watcher, collector)
        counts_parts = "total" in self.source.table() and self.module.MODEL.discrete
        return replace(groups, categories=self.columns) if counts_parts else groups

    def evidence(self, together: bool = False, counted: bool = False, scatter: bool = False) -> Any:
        """The module's result. A general model keeps the hyperprior in its file."""
        groups = self.summary(together, counted, scatter)
        if self.source.is_general:
            return self.module.evidence(groups, null=self.theta_0)
        return self.module.evidence(groups, self.hyperprior, self.theta_0)

    @cached_property
    def theta_0(self) -> list[float] | dict[str, float] | None:
        """The null: θ₀, or values by name."""
        if self.null is None:
            return None
        pairs = [part.rpartition("=") for part in self.null.split(",")]
        names = [plain_name(name.strip()) for name, _, _ in pairs]
        values = [number for _, _, text in pairs if (number := constant(text)) is not None]
        named = all(names) and len(set(names)) == len(names)
        if len(values) < len(pairs) or (any(names) and not named):
            raise InputError(
                f"--null={self.null} is not a number for each parameter. Give θ₀, as in --null=0, "
                "y's mean, as in --null mean=0.5, or name each parameter once, as in "
                "--null mu=0,sigma=1."
            )
        return dict(zip(names, values, strict=True)) if named else values
