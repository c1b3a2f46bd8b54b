"""Options that several commands share."""

import json
from collections.abc import Callable
from typing import Any

import click

from symgbic.document.display import Displayed
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import plain_name
from symgbic.study.settings import Settings

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def stacked(*decorators: Decorator) -> Decorator:
    """As if they were written one above another."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def format_option(*others: str) -> Decorator:
    choice = click.Choice(["text", "json", *others])
    return click.option("--format", "style", type=choice, default="text", help="Output format.")


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def shown(result: Displayed, style: str) -> str:
    return as_json(result.as_dict()) if style == "json" else str(result)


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


def set_option(metavar: str, text: str) -> Decorator:
    return click.option(
        "--set", "settings", multiple=True, metavar=metavar, callback=_read_settings, help=text
    )


def only_group(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> str | None:
    if len(texts) > 1:
        raise InputError(
            f"--group is repeated. To cross the columns, give --group {','.join(texts)}."
        )
    return texts[0] if texts else None
