"""Options that several commands share."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from symgbic.runtime.base import InputError
from symgbic.source import Source

Command = TypeVar("Command", bound=Callable[..., Any])
Settings = Mapping[str, float | str]


def format_option(*others: str) -> Callable[[Command], Command]:
    choice = click.Choice(["text", "json", *others])
    return click.option("--format", "style", type=choice, default="text", help="Output format.")


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def _read_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Settings:
    settings: dict[str, float | str] = {}
    for pair in pairs:
        name, _equals, value = (part.strip() for part in pair.partition("="))
        if not name or not value:
            raise InputError(f"--set {pair} is not NAME=NUMBER or NAME=COLUMN.")
        if name in settings:
            raise InputError(f"--set gives {name} twice. Keep one.")
        try:
            settings[name] = float(value)
        except ValueError:
            settings[name] = value.removeprefix("column:")
    return settings


def set_option(metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(
        "--set", "settings", multiple=True, metavar=metavar, callback=_read_settings, help=text
    )


def fix_constants(source: Source, settings: Settings, every: bool = False) -> Source:
    """Build in the settings that A holds, or `every` one."""
    constants = set(settings) if every else source.constants() & set(settings)
    for name in sorted(constants):
        if isinstance(settings[name], str):
            raise InputError(
                f"{name} is built into the module, so it must be one number for all rows, "
                f"not {settings[name]!r}."
            )
    return source.fixing({name: float(settings[name]) for name in constants})
