"""`symgbic plan`."""

from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import (
    Settings,
    constant,
    echo_json,
    fix_constants,
    format_option,
    resolved,
    set_option,
)
from symgbic.engine.base import InputError
from symgbic.source import Source


@click.command()
@click.argument("family")
@click.option("--alpha", required=True, help="The prior's alpha; for k > 1, numbers with commas.")
@click.option("--beta", required=True, type=float, help="The prior's beta.")
@click.option("--groups", required=True, type=int, help="p, the number of groups.")
@click.option("--tolerance", default=1.0, show_default=True, help="The error allowed, in nats.")
@click.option(
    "--confidence", default=0.9, show_default=True, help="The share of studies that must meet it."
)
@click.option("--studies", type=int, help="How many studies to draw; as a rule, 200.")
@click.option("--seed", default=0, show_default=True, help="The seed of the draws.")
@set_option("NAME=NUMBER", "A known quantity's value in every row.")
@click.option("--plot", type=Path, help="Write a plot of the error to a .png, .pdf or .svg file.")
@format_option()
def plan(
    family: str, alpha: str, settings: Settings, plot: Path | None, style: str, **choices: Any
) -> None:
    """Say how many rows each group of FAMILY needs for GBIC to be accurate."""
    from symgbic.document import canvas
    from symgbic.planning.plan import plan_source

    if plot is not None:
        canvas.check_plot_path(plot)
    components = [constant(part.strip()) for part in alpha.split(",")]
    if None in components:
        raise InputError(f"--alpha is {alpha!r}. Give a number, or numbers with commas.")
    known = resolved(settings)
    result = plan_source(fix_constants(Source.of(family), known), known, components, **choices)
    if plot is not None:
        canvas.save(result.plot(), plot)
    if style == "json":
        echo_json(result.as_dict())
    else:
        click.echo(result)
