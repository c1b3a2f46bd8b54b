"""The options that name a study's data and model, and the summary that they lead to."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from symgbic import cache
from symgbic.cli.options import Settings, constant, fix_constants, resolved, set_option
from symgbic.cli.reading import listed, reading_options
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import plain_name
from symgbic.source import Source

if TYPE_CHECKING:
    from symgbic.tables.reading import Column, ReadOptions
    from symgbic.tables.summary import Roles


@dataclass(frozen=True)
class Study:
    data: tuple[Path, ...]
    family: str
    y: tuple[str, ...]
    group: str | None
    settings: Settings
    weights: str | None
    success: str | None
    categories: str | None
    null: str | None
    hyperprior: str
    reading: ReadOptions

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
        return resolved(self.settings, self._is_column)

    @cached_property
    def besides_y(self) -> tuple[Column, ...]:
        """The other columns that the study reads."""
        from symgbic.tables.reading import Column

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
        from symgbic.tables.summary import find_categories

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
        source, settings = self.source, dict(self.known)
        if self.levels is not None and "dimension" in source.table():
            settings.setdefault("d", float(len(self.levels)))
        elif source.counts_columns():
            if len(self.columns) == 1 and "total" in source.table():
                raise InputError(f"{self.family} needs a column for each part, as in --y a,b,c.")
            settings.setdefault("d", float(len(self.columns)))
        return cache.load(fix_constants(source, settings))

    @cached_property
    def roles(self) -> Roles:
        from symgbic.tables.summary import Roles

        known = dict(self.known)
        if "dimension" in self.source.table():
            known.pop("d", None)
        return Roles(self.columns, self._factors, self.weights, known, self.success, self.levels)

    def summary(self, together: bool = False, counted: bool = False) -> Any:
        """One pass over the data. The options are those of `Roles`."""
        from symgbic.tables.summary import summarize_files

        roles = replace(self.roles, together=together, counted=counted)
        groups = summarize_files(self.module, self.data, roles, self._complete)
        counts_parts = "total" in self.source.table() and self.module.MODEL.discrete
        return replace(groups, categories=self.columns) if counts_parts else groups

    @cached_property
    def groups(self) -> Any:
        return self.summary()

    @cached_property
    def counted_groups(self) -> Any:
        """For a command that lists no group, and so needs only a count of equal ones."""
        return self.summary(counted=True)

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

    def _is_column(self, name: str) -> bool:
        from symgbic.tables.formats import has_column

        return has_column(self.data[0], name, self.reading)


def column_list(
    option: str, texts: tuple[str, ...], path: Path, reading: ReadOptions
) -> tuple[str, ...]:
    """A comma parts names, unless a column's own name holds it."""
    from symgbic.tables.formats import has_column

    names: list[str] = []
    for text in texts:
        names += [text] if "," not in text or has_column(path, text, reading) else listed(text)
    if len(set(names)) < len(names):
        raise InputError(f"{option} names a column twice: {', '.join(names)}. Give each once.")
    return tuple(names)


def group_columns(text: str, path: Path, reading: ReadOptions) -> tuple[str, ...]:
    names = column_list("--group", (text,), path, reading)
    if not all(name.strip() for name in names):
        raise InputError(f"--group {text!r} lacks a column's name. Give one, or a,b to cross two.")
    return names


def only_group(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> str | None:
    if len(texts) > 1:
        raise InputError(
            f"--group is repeated. To cross the columns, give --group {','.join(texts)}."
        )
    return texts[0] if texts else None


def _options(several: bool) -> tuple[Callable[[Any], Any], ...]:
    again = " Repeat it to compare." * several
    return (
        click.argument("data", nargs=-1, required=True, type=Path),
        click.option(
            "--family",
            required=True,
            multiple=several,
            help=f"A catalogue name or a family file.{again}",
        ),
        click.option(
            "--y",
            required=True,
            multiple=True,
            metavar="COLUMN",
            help="The observations; a,b,c for a vector.",
        ),
        click.option(
            "--group",
            metavar="COLUMN",
            multiple=True,
            callback=None if several else only_group,
            help=f"Group labels, or a,b to cross two; without it each row is a group.{again}",
        ),
        set_option("NAME=NUMBER|COLUMN", "A known quantity, such as trials, exposure or sigma."),
        click.option("--weights", metavar="COLUMN", help="How many times each row occurs."),
        click.option("--success", metavar="LABEL", help="The outcome that counts as 1, of two."),
        click.option(
            "--categories", metavar="A,B,C", help="The labels in order; by default, sorted."
        ),
        click.option(
            "--null",
            metavar="THETA0",
            help="Also compare with θ₀, or with named values: mu=0,sigma=1.",
        ),
        click.option(
            "--hyperprior",
            default="shrinkage",
            help="shrinkage (the default), zellner-siow, jzs(SCALE), 'uniform on REGION' or "
            "'DENSITY on REGION'.",
        ),
        reading_options,
    )


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `Study`."""

    @functools.wraps(command)
    def with_study(**options: Any) -> None:
        command(
            Study(**{field.name: options.pop(field.name) for field in fields(Study)}), **options
        )

    return _decorated(with_study, several=False)


def repeated_study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, with any number of families and groupings, and pass them on as they are."""
    return _decorated(command, several=True)


def _decorated(command: Callable[..., None], several: bool) -> Callable[..., None]:
    for option in reversed(_options(several)):
        command = option(command)
    return command
