"""Commands that choose among regressions, likelihoods and variables."""

from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import Decorator, format_option, only_group, set_option
from symgbic.cli.reading import reading_options
from symgbic.engine.base import InputError
from symgbic.files import refuse_overwriting, write_atomically
lazy from symgbic.selection.regression import choice
lazy from symgbic.selection.screening import words
lazy from symgbic.selection.screening.posterior import Screen, check_prior, screen_counts
lazy from symgbic.selection.screening.reading import count_files
lazy from symgbic.selection.subsets.choice import Method, Selection, rank_subsets
lazy from symgbic.selection.subsets.columns import Roles
lazy from symgbic.selection.subsets.reading import read_files
lazy from symgbic.study.likelihoods import fit_likelihoods
lazy from symgbic.tables.naming import column_list, group_columns
lazy from symgbic.tables.progress import progress_bar
lazy from symgbic.tables.table import ReadOptions
lazy from symgbic.tables.whole import read_grouped

type Names = tuple[str, ...]
type Files = tuple[Path, ...]

_LISTS = ("x", "ignore", "keep", "factors")


def _columns(name: str, text: str) -> Decorator:
    return click.option(name, multiple=True, metavar="A,B,C", help=text)


def _choice(name: str, text: str, *choices: str) -> Decorator:
    kind = click.Choice(choices)
    return click.option(name, type=kind, default=choices[0], show_default=True, help=text)


@click.command()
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
def select(
    data: Files, reading: ReadOptions, y: str, exposure: str | None, **given: Any
) -> Selection:
    """Rank the subsets of regressors of a linear, logistic or Poisson model."""
    lists = {key: column_list(f"--{key}", given.pop(key), data[0], reading) for key in _LISTS}
    method = Method(**given)
    columns, roles, where = read_files(data, Roles(y, exposure=exposure, **lists), reading)
    with progress_bar("Subsets") as show:
        return rank_subsets(columns, roles, method, where, show)


@click.command()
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
    data: Files, reading: ReadOptions, y: str, x: Names, group: str, **model: Any
) -> choice.Regressions:
    """Choose among nested regressions fitted in every group of DATA."""
    names = column_list("--x", x, data[0], reading)
    if y in names:
        raise InputError(f"{y!r} is both the response and a term. Leave it out of --x.")
    model["intercept"] = not model.pop("no_intercept")
    choice.check_terms(len(names) + model["intercept"])
    factors = group_columns(group, data[0], reading)
    labels, (response, *columns) = read_grouped(data, factors, [y, *names], reading)
    return choice.regress(response, dict(zip(names, columns, strict=True)), labels, **model)


@click.command()
@click.option("--group", required=True, metavar="COLUMN", help="The labels of two treatments.")
@_columns("--y", "The variables; by default, all others.")
@_columns("--ignore", "Columns that are not variables.")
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
    data: Files, reading: ReadOptions, group: str, table: Path | None, **given: Any
) -> Screen:
    """Find which binary variables differ between two treatments."""
    check_prior(given["prior"])
    refuse_overwriting(table, data)
    y, ignore = (column_list(f"--{key}", given[key], data[0], reading) for key in ("y", "ignore"))
    counts = count_files(data, group, y, ignore, reading)
    result = screen_counts(counts, given["prior"], given["strata"])
    if table is not None:
        write_atomically(table, words.as_csv(result))
    return result


@click.command()
@click.option(
    "--model",
    "files",
    required=True,
    multiple=True,
    metavar="FILE",
    help="A likelihood file. Repeat it to rank.",
)
@click.option("--y", required=True, metavar="COLUMN", help="The observations.")
@set_option("NAME=COLUMN", "A covariate's column or number; by default, the column of its name.")
@click.option("--cluster", metavar="COLUMN", help="Rows with one label count as one case.")
@reading_options
@format_option()
def ebic(**options: Any) -> Any:
    """Fit likelihoods with covariates to DATA, and give EBIC and EBIC*."""
    return fit_likelihoods(**options)
