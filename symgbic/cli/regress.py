"""`symgbic regress`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.reading import reading_options
from symgbic.cli.study import column_list, group_columns, only_group
from symgbic.engine.base import InputError

if TYPE_CHECKING:
    from symgbic.tables.reading import ReadOptions


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--y", required=True, metavar="COLUMN", help="The response.")
@click.option("--x", required=True, multiple=True, metavar="A,B,C", help="Terms, in nesting order.")
@click.option(
    "--group",
    required=True,
    multiple=True,
    callback=only_group,
    metavar="COLUMN",
    help="Group labels; a,b to cross two.",
)
@click.option("--sigma", type=float, help="The noise's standard deviation, if it is known.")
@click.option("--no-intercept", is_flag=True, help="Do not put an intercept first.")
@reading_options
@format_option()
def regress(
    data: tuple[Path, ...],
    y: str,
    x: tuple[str, ...],
    group: str,
    sigma: float | None,
    no_intercept: bool,
    style: str,
    reading: ReadOptions,
) -> None:
    """Choose among nested regressions fitted in every group of DATA."""
    from symgbic.selection.regression import choice
    from symgbic.tables.whole import read_grouped

    names = column_list("--x", x, data[0], reading)
    if y in names:
        raise InputError(f"{y!r} is both the response and a term. Leave it out of --x.")
    choice.check_terms(len(names) + (not no_intercept))
    factors = group_columns(group, data[0], reading)
    labels, (response, *columns) = read_grouped(data, factors, [y, *names], reading)
    terms = dict(zip(names, columns, strict=True))
    result = choice.regress(response, terms, labels, sigma=sigma, intercept=not no_intercept)
    if style == "json":
        echo_json(result.as_dict())
    else:
        click.echo(result)
