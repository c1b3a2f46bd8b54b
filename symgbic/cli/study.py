"""The options that name a study's data and model, and the summary that they lead to."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from symgbic import cache
from symgbic.cli.options import Settings, fix_constants, set_option
from symgbic.runtime.base import InputError
from symgbic.source import Source


@dataclass(frozen=True)
class Study:
    data: tuple[Path, ...]
    family: str
    y: str
    group: str | None
    settings: Settings
    weights: str | None
    success: str | None
    null: str | None
    hyperprior: str
    separator: str | None
    decimal: str | None
    encoding: str

    @cached_property
    def module(self) -> ModuleType:
        return cache.load(fix_constants(Source.of(self.family), self.settings))

    @cached_property
    def groups(self) -> Any:
        from symgbic.tables.reading import ReadOptions
        from symgbic.tables.summary import Roles, summarize_files

        roles = Roles(self.y, self.group, self.weights, self.settings, self.success)
        options = ReadOptions(
            separator=self.separator, decimal=self.decimal, encoding=self.encoding
        )
        return summarize_files(self.module, self.data, roles, options)

    @cached_property
    def theta_0(self) -> list[float] | None:
        try:
            return None if self.null is None else [float(part) for part in self.null.split(",")]
        except ValueError:
            raise InputError(
                f"--null={self.null} is not a number. Give θ₀, as in --null=0."
            ) from None


_OPTIONS = (
    click.argument("data", nargs=-1, required=True, type=Path),
    click.option("--family", required=True, help="A catalogue name or a family file."),
    click.option("--y", required=True, metavar="COLUMN", help="The observations."),
    click.option("--group", metavar="COLUMN", help="Group labels; without it each row is a group."),
    set_option("NAME=NUMBER|COLUMN", "A known quantity, such as trials, exposure or sigma."),
    click.option("--weights", metavar="COLUMN", help="How many times each row occurs."),
    click.option("--success", metavar="LABEL", help="The outcome that counts as 1, of two."),
    click.option(
        "--null", metavar="THETA0", help="Also compare with θ = θ₀, on the natural scale."
    ),
    click.option(
        "--hyperprior",
        default="shrinkage",
        help="shrinkage (the default), zellner-siow, 'uniform on REGION' or 'DENSITY on REGION'.",
    ),
    click.option("--separator", help="The file's separator, where that is ambiguous."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
    click.option("--encoding", default="utf-8", help="The file's encoding, if not UTF-8."),
)


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `Study`."""

    @functools.wraps(command)
    def with_study(**options: Any) -> None:
        command(
            Study(**{field.name: options.pop(field.name) for field in fields(Study)}), **options
        )

    decorated: Callable[..., None] = with_study
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
