"""`symgbic screen`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.reading import reading_options
from symgbic.cli.study import column_list
from symgbic.engine.base import InputError
from symgbic.files import refuse_overwriting, write_atomically

if TYPE_CHECKING:
    from symgbic.tables.reading import ReadOptions


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--group", required=True, metavar="COLUMN", help="The labels of two treatments.")
@click.option("--y", multiple=True, metavar="A,B,C", help="The variables; by default, all others.")
@click.option("--ignore", multiple=True, metavar="A,B,C", help="Columns that are not variables.")
@click.option(
    "--prior", type=float, help="The prior probability that a variable differs; by default, learnt."
)
@click.option(
    "--strata", is_flag=True, help="Split the variables by proportion, as the paper does."
)
@click.option("--csv", "table", type=Path, help="Write a row for each variable to this file.")
@reading_options
@format_option()
def screen(
    data: tuple[Path, ...],
    group: str,
    y: tuple[str, ...],
    ignore: tuple[str, ...],
    prior: float | None,
    strata: bool,
    table: Path | None,
    style: str,
    reading: ReadOptions,
) -> None:
    """Find which binary variables differ between two treatments."""
    from symgbic.selection.screening import words
    from symgbic.selection.screening.posterior import check_prior, screen_counts
    from symgbic.selection.screening.reading import count_files

    check_prior(prior)
    refuse_overwriting(table, data)
    chosen = column_list("--y", y, data[0], reading)
    ignored = column_list("--ignore", ignore, data[0], reading)
    if y and not chosen:
        raise InputError("--y names no column. Give names with commas, or leave it out.")
    result = screen_counts(count_files(data, group, chosen, ignored, reading), prior, strata)
    if table is not None:
        write_atomically(table, words.as_csv(result))
    if style == "json":
        echo_json(result.as_dict())
    else:
        click.echo(result)
