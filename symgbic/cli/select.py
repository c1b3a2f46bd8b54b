"""`symgbic select`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import Command, echo_json, format_option
from symgbic.cli.reading import reading_options
from symgbic.cli.study import column_list
from symgbic.engine.base import InputError

_LISTS = ("x", "ignore", "keep", "factors")
_TICKS = 1000


def _columns(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, multiple=True, metavar="A,B,C", help=text)


def _choice(name: str, text: str, *choices: str) -> Callable[[Command], Command]:
    kind = click.Choice(choices)
    return click.option(name, type=kind, default=choices[0], show_default=True, help=text)


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--y", required=True, metavar="COLUMN", help="The response.")
@_columns("--x", "The regressors; by default, all other columns.")
@_columns("--ignore", "Columns that are not regressors.")
@_columns("--keep", "Regressors that are in every model.")
@_columns("--factors", "Columns that are factors although they look like numbers.")
@click.option(
    "--model",
    type=click.Choice(["linear", "logistic", "poisson"]),
    help="By default logistic for two values, Poisson with an exposure, and else linear.",
)
@click.option("--exposure", metavar="COLUMN", help="What a Poisson mean is proportional to.")
@_choice("--criterion", "What ranks the subsets.", "ebic", "ebic-star", "bic")
@_choice("--prior", "Equal chances for subsets, or for their sizes.", "uniform", "multiplicity")
@_choice("--search", "Fit all subsets, or sample them.", "auto", "exhaustive", "gibbs")
@click.option("--seed", default=0, show_default=True, help="The Gibbs sampler's seed.")
@click.option("--top", default=10, show_default=True, help="How many subsets to list.")
@reading_options
@format_option()
def select(data: tuple[Path, ...], y: str, exposure: str | None, style: str, **given: Any) -> None:
    """Rank the subsets of regressors of a linear, logistic or Poisson model."""
    from symgbic.selection.subsets.choice import Method, rank_subsets
    from symgbic.selection.subsets.columns import Roles
    from symgbic.selection.subsets.reading import read_files

    options = given.pop("reading")
    if given["x"] and not column_list("--x", given["x"], data[0], options):
        raise InputError("--x names no column. Give names with commas, or leave it out.")
    lists = {key: column_list(f"--{key}", given.pop(key), data[0], options) for key in _LISTS}
    method = Method(**given)
    columns, roles, where = read_files(data, Roles(y, exposure=exposure, **lists), options)
    hidden = not sys.stderr.isatty()
    # Without colour the bar does not hide the cursor, which a signal would leave hidden.
    with click.progressbar(
        length=_TICKS, label="Subsets", file=sys.stderr, hidden=hidden, color=False
    ) as bar:
        result = rank_subsets(
            columns, roles, method, where, lambda done: bar.update(int(done * _TICKS) - bar.pos)
        )
    if style == "json":
        echo_json(result.as_dict())
    else:
        click.echo(result)
