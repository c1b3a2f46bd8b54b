"""The options of every command that reads data."""

import csv
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_READING = "symgbic.reading"


def listed(text: str) -> list[str]:
    """Names between commas. One that holds a comma is in double quotes."""
    return [
        name.strip()
        for name in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    ]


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


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `ReadOptions`, named `reading`.

    The command gets its `data` as plain files. What reading did to them is added to its output.
    """

    @functools.wraps(command)
    def with_reading(data: tuple[Path, ...], **given: Any) -> None:
        from symgbic.tables.parts import data_files
        from symgbic.tables.table import ReadOptions

        chosen = {name: given.pop(name) for name in vars(ReadOptions()) if name in given}
        reading = click.get_current_context().meta[_READING] = ReadOptions(**chosen)
        with data_files(data, reading) as files:
            command(data=files, reading=reading, **given)
        if given["style"] == "text" and reading.log.notes:
            click.echo("\n".join(["", *reading.log.notes]))

    for option in reversed(_OPTIONS):
        with_reading = option(with_reading)
    return with_reading


def reading_fields() -> dict[str, int | list[str]]:
    """The keys that the running command's JSON gains, if it reads data."""
    context = click.get_current_context(silent=True)
    if context is None or (reading := context.meta.get(_READING)) is None:
        return {}
    return {"dropped_rows": reading.log.dropped, "reading_notes": reading.log.notes}
