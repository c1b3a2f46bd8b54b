"""Commands about a family's mathematics, and how accurate GBIC will be."""

from pathlib import Path
from typing import Any

import click

from symgbic.cli.family import fix_option
from symgbic.cli.options import as_json, format_option, set_option, shown
from symgbic.document import canvas
from symgbic.engine.base import InputError
from symgbic.source import Source
from symgbic.study.settings import Settings, constants, fix_constants, resolved
lazy from symgbic.limits import within_limits
lazy from symgbic.planning.plan import plan_source


@click.command()
@click.argument("family")
@fix_option
@click.option("--range", help='For a bound: the groups\' means, as in "0.1 < mean < 0.9".')
@click.option("--alpha", type=float, help="For a bound: the prior's alpha.")
@click.option("--beta", type=float, help="For a bound: the prior's beta.")
@click.option("--from-size", type=float, help="For a bound: the least size of a group.")
@format_option("markdown", "latex", "html")
def derive(family: str, settings: Settings, style: str, **bound: Any) -> None:
    """Show the mathematics of FAMILY, a catalogue name or a family file."""
    source = fix_constants(Source.of(family), settings, every=True)
    asked = [bound[name] for name in ("range", "alpha", "beta", "from_size")]
    if asked.count(None) == len(asked):
        asked = []
    elif None in asked:
        raise InputError("A bound needs --range, --alpha, --beta and --from-size. Give all four.")
    else:
        source.require_exponential("a bound")
    report = within_limits("symgbic.compiler:describe_source", source, style, asked)
    click.echo(as_json(report) if style == "json" else report)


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
    if plot is not None:
        canvas.check_plot_path(plot)
    components = constants(alpha, "--alpha", "Give a number, or numbers with commas.")
    known = resolved(settings)
    result = plan_source(fix_constants(Source.of(family), known), known, components, **choices)
    if plot is not None:
        canvas.save(result.plot(), plot)
    click.echo(shown(result, style))
