"""Commands that fit a family to grouped data."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import Decorator, format_option, only_group, set_option, stacked
from symgbic.cli.reading import reading_options
from symgbic.document.display import Displayed
from symgbic.study.settings import with_scale
lazy from symgbic.study import answers
lazy from symgbic.study.comparison import compare_studies
lazy from symgbic.study.grouped import Study

_contrast_options = stacked(
    click.option(
        "--versus", metavar="LABEL", help="Compare each other group, or level, with this one."
    ),
    click.option("--margin", type=float, help="A difference in y's mean too small to matter."),
)

_term_options = stacked(
    click.option("--terms", metavar="'A*B + X'", help="Factors, covariates and interactions."),
    click.option(
        "--factors", "as_factors", metavar="A,B", help="Terms whose numbers are only labels."
    ),
)


def _fold_scale(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets the scale as part of the hyperprior."""

    @functools.wraps(command)
    def scaled(hyperprior: str, scale: float | None, **others: Any) -> Any:
        return command(hyperprior=with_scale(hyperprior, scale), **others)

    return scaled


def _study_options(several: bool = False) -> Decorator:
    """The fields of a `Study`, or with `several` any number of families and groupings."""
    again = " Repeat it to compare." * several
    return stacked(
        click.option(
            "--family",
            required=True,
            multiple=several,
            help=f"A catalogue name or a family file.{again}",
        ),
        click.option(
            "--y",
            required=True,
            multiple=True,
            metavar="COLUMN",
            help="The observations; a,b,c for a vector.",
        ),
        click.option(
            "--group",
            metavar="COLUMN",
            multiple=True,
            callback=None if several else only_group,
            help=f"Group labels, or a,b to cross two; without it each row is a group.{again}",
        ),
        set_option("NAME=NUMBER|COLUMN", "A known quantity, such as trials, exposure or sigma."),
        click.option("--weights", metavar="COLUMN", help="How many times each row occurs."),
        click.option("--success", metavar="LABEL", help="The outcome that counts as 1, of two."),
        click.option(
            "--categories", metavar="A,B,C", help="The labels in order; by default, sorted."
        ),
        click.option(
            "--null",
            metavar="VALUE",
            help="Also test a value: mean=0.5, named parameters such as mu=0,sigma=1, or θ₀.",
        ),
        click.option(
            "--hyperprior",
            default="half-cauchy",
            help="half-cauchy (the default), shrinkage, zellner-siow, jzs, 'uniform on REGION' or "
            "'DENSITY on REGION'.",
        ),
        click.option(
            "--scale", type=float, help="How far the groups may plausibly spread; 0.5 by default."
        ),
        _fold_scale,
        reading_options,
    )


@click.command()
@_study_options()
@_term_options
@click.option("--report", "page", type=Path, help="Also write a report, as one HTML file.")
@_contrast_options
@click.option("--details", is_flag=True, help="Add grouped EBIC, α̂, β̂ and the reasons in full.")
@format_option()
def evidence(
    page: Path | None, details: bool, versus: str | None, margin: float | None, **study: Any
) -> Displayed:
    """Say whether the groups in DATA differ, from the exact Bayesian evidence."""
    answer = answers.evidence(Study(**study), page, details, versus=versus, margin=margin)
    if page is not None:
        click.echo(f"Wrote {page}.", err=True)
    return answer


@click.command()
@_study_options()
@_term_options
@click.option("--level", default=0.9, help="The intervals' probability; 0.9 by default.")
@_contrast_options
@click.option("--csv", "table", type=Path, help="Write each group's estimate to this file.")
@click.option("--details", is_flag=True, help="Add α, β, DIC, complexity and GBIC's terms.")
@format_option()
def posterior(
    level: float,
    table: Path | None,
    details: bool,
    versus: str | None,
    margin: float | None,
    **study: Any,
) -> Displayed:
    """Estimate each group in DATA, and how much the groups differ."""
    return answers.posterior(Study(**study), level, table, details, versus, margin)


@click.command()
@_study_options()
@click.option("--details", is_flag=True, help="Add α̂, β̂ and assumptions (A)–(G).")
@format_option()
def check(details: bool, **study: Any) -> Displayed:
    """Say whether GBIC can be trusted to approximate the exact evidence on DATA."""
    return answers.check(Study(**study), details)


@click.command()
@_study_options(several=True)
@click.option(
    "--prior", metavar="A,B,C", help="The models' prior weights; by default they are equal."
)
@format_option()
def compare(**studies: Any) -> Displayed:
    """Rank families and groupings of DATA by their posterior probabilities."""
    return compare_studies(**studies)
