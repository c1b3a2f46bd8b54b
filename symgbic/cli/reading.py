"""The options of every command that reads data."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import as_json, stacked
from symgbic.waiting import counting_seconds
lazy from symgbic.tables.naming import listed
lazy from symgbic.tables.parts import data_files
lazy from symgbic.tables.table import ReadOptions

#: Each is a field of `ReadOptions`.
_OPTIONS = (
    click.option("--drop-missing", is_flag=True, help="Leave out rows that have a missing value."),
    click.option("--keep-labels", is_flag=True, help="Take labels as written, even NA."),
    click.option("--separator", help="A character, tab or spaces, where that is ambiguous."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
    click.option(
        "--quotes/--no-quotes", default=None, help="Whether quotes enclose cells, or are only text."
    ),
    click.option(
        "--columns",
        metavar="A,B,C",
        callback=lambda _, __, text: tuple(listed(text or "")),
        help="All the columns' names, for a file with no header.",
    ),
    click.option(
        "--skip",
        type=click.IntRange(0, 100),
        metavar="N",
        help="Rows under the header that are not data.",
    ),
    click.option("--encoding", default="utf-8", help="The file's encoding, if not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several could be."),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., None]:
    """Add DATA and the options, and print the command's result with what reading did to the data.

    The command gets `data` as plain files, and the options as one `ReadOptions`, named `reading`.
    """

    @functools.wraps(command)
    def with_reading(data: tuple[Path, ...], style: str, **given: Any) -> None:
        chosen = {name: given.pop(name) for name in vars(ReadOptions()) if name in given}
        reading = ReadOptions(**chosen)
        with data_files(data, reading) as files, counting_seconds("Working", quiet=2):
            result, log = command(data=files, reading=reading, **given), reading.log
            # A result computes its fields only now, so this is part of the wait.
            is_json = style == "json"
            text = as_json(result.as_dict() | log.as_dict()) if is_json else log.under(str(result))
        click.echo(text)

    argument = click.argument("data", nargs=-1, required=True, type=Path)
    return stacked(argument, *_OPTIONS)(with_reading)
