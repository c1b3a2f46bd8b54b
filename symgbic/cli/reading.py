"""The options of every command that reads data."""

import functools
from collections.abc import Callable
from typing import Any

import click

#: Each is a field of `ReadOptions`.
_OPTIONS = (
    click.option("--separator", help="The file's separator, where that is ambiguous."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
    click.option("--encoding", default="utf-8", help="The file's encoding, if not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several could be."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `ReadOptions`, named `reading`."""

    @functools.wraps(command)
    def with_reading(**given: Any) -> None:
        from symgbic.tables.table import ReadOptions

        chosen = {name: given.pop(name) for name in vars(ReadOptions()) if name in given}
        command(reading=ReadOptions(**chosen), **given)

    for option in reversed(_OPTIONS):
        with_reading = option(with_reading)
    return with_reading
