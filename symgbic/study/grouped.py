"""A family fitted to grouped data in files: its module, and the summary of the data."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import plain_name
from symgbic.source import Source
from symgbic.study.settings import Settings, constant, module_for, resolved, row_settings
from symgbic.tables.formats import has_column
from symgbic.tables.naming import column_list, group_columns, listed
from symgbic.tables.summary import Roles, find_categories, summarize_files
from symgbic.tables.table import Column, ReadOptions


@dataclass(frozen=True)
class Study:
    """The fields are the commands' options. `data` holds plain files, as `data_files` gives."""

    data: tuple[Path, ...]
    family: str
    y: tuple[str, ...]
    group: str | None = None
    settings: Settings = field(default_factory=dict)
    weights: str | None = None
    success: str | None = None
    categories: str | None = None
    null: str | None = None
    hyperprior: str = "half-cauchy"
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        _ = self.theta_0  # Read first, so that a slip does not wait for a large file.

    @cached_property
    def source(self) -> Source:
        source = Source.of(self.family)
        source.refuse_likelihood()
        return source

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return column_list("--y", self.y, self.data[0], self.reading)

    @cached_property
    def known(self) -> Settings:
        return resolved(self.settings, lambda name: has_column(self.data[0], name, self.reading))

    @cached_property
    def besides_y(self) -> tuple[Column, ...]:
        """The other columns that the study reads."""
        numbers = [name for name in (self.weights, *self.known.values()) if isinstance(name, str)]
        labels = [Column(name, "label") for name in self._factors]
        return (*labels, *(Column(name, "number") for name in numbers))

    @cached_property
    def _factors(self) -> tuple[str, ...]:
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
        if self.categories is not None:
            return tuple(listed(self.categories))
        return find_categories(self.data, self.columns[0], self.weights, self._complete)

    @cached_property
    def module(self) -> ModuleType:
        source, levels = self.source, self.levels
        parts = levels is None and "total" in source.table() and source.counts_columns()
        if parts and len(self.columns) == 1:
            raise InputError(f"{self.family} needs a column for each part, as in --y a,b,c.")
        return module_for(source, self.known, self.columns, levels)

    def summary(self, together: bool = False, counted: bool = False) -> Any:
        """One pass over the data. The options are those of `Roles`."""
        known = row_settings(self.source, self.module, self.known)
        columns = self.columns, self._factors, self.weights, known
        roles = Roles(*columns, self.success, self.levels, together, counted)
        groups = summarize_files(self.module, self.data, roles, self._complete)
        counts_parts = "total" in self.source.table() and self.module.MODEL.discrete
        return replace(groups, categories=self.columns) if counts_parts else groups

    def evidence(self, together: bool = False, counted: bool = False) -> Any:
        """The module's result. A general model keeps the hyperprior in its file."""
        groups = self.summary(together, counted)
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
                "or name each parameter once, as in --null mu=0,sigma=1."
            )
        return dict(zip(names, values, strict=True)) if named else values
