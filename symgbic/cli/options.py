"""Options that several commands share."""

import contextlib
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from symgbic import cache
from symgbic.cli.reading import reading_fields
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import parse_formula, plain_name
from symgbic.source import Source

Command = TypeVar("Command", bound=Callable[..., Any])
Settings = Mapping[str, float | str]


def format_option(*others: str) -> Callable[[Command], Command]:
    choice = click.Choice(["text", "json", *others])
    return click.option("--format", "style", type=choice, default="text", help="Output format.")


def echo_json(value: Any) -> None:
    value = value | reading_fields() if isinstance(value, dict) else value
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def _read_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Settings:
    settings: dict[str, float | str] = {}
    for pair in pairs:
        name, _equals, value = (part.strip() for part in pair.partition("="))
        if not name or not value:
            raise InputError(f"--set {pair} is not NAME=NUMBER or NAME=COLUMN.")
        name = plain_name(name)
        if name in settings:
            raise InputError(f"--set gives {name} twice. Keep one.")
        try:
            settings[name] = float(value)
        except ValueError:
            settings[name] = value
    return settings


def constant(text: str) -> float | None:
    """The value of a formula without names, such as 2*pi; None for any other text."""
    with contextlib.suppress(ValueError):
        return float(text)
    import numpy as np

    from symgbic.engine.formulas.evaluation import check_formula, evaluate

    with contextlib.suppress(InputError), np.errstate(all="ignore"):
        tree = parse_formula(text, text)
        check_formula(tree, [], text)
        return float(evaluate(tree, {}))
    return None


def resolved(settings: Settings, is_column: Callable[[str], bool] = lambda _: False) -> Settings:
    """Text is a column's name, unless no column has it and it is a constant formula."""

    def read(value: float | str) -> float | str:
        if not isinstance(value, str):
            return value
        # A lone e is far more likely a mistyped column than Euler's number.
        number = None if value == "e" else constant(value)
        return value.removeprefix("column:") if number is None or is_column(value) else number

    return {name: read(value) for name, value in settings.items()}


def set_option(metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(
        "--set", "settings", multiple=True, metavar=metavar, callback=_read_settings, help=text
    )


def fix_constants(source: Source, settings: Settings, every: bool = False) -> Source:
    """Build in the settings that A holds, or `every` one."""
    settings = resolved(settings) if every else settings
    constants = set(settings) if every or not settings else cache.constants(source) & set(settings)
    for name in sorted(constants):
        if isinstance(settings[name], str):
            raise InputError(
                f"{name} is built into the module, so it must be one number for all rows, "
                f"not {settings[name]!r}."
            )
    return source.fixing({name: float(settings[name]) for name in constants})
