"""Commands that measure how accurate a family's module is, and how accurate GBIC will be."""

from pathlib import Path
from typing import Any

import click

from symgbic.api import verify_source
from symgbic.cli.family import fix_option
from symgbic.cli.options import format_option, set_option, shown
from symgbic.document import canvas
from symgbic.source import Source
from symgbic.study.settings import Settings, constants, fix_constants, resolved
lazy from symgbic.planning.plan import plan_source
lazy from symgbic.report.verification import VerificationReport


@click.command()
@click.argument("family")
@fix_option
@format_option()
def verify(family: str, settings: Settings, style: str) -> None:
    """Measure the module of FAMILY against mpmath and quadrature, and show the worst errors."""
    result = verify_source(fix_constants(Source.of(family), settings, every=True))
    click.echo(shown(VerificationReport(result), style))
    if wrong := [row["kernel"] for row in result["kernels"] if row["status"] == "wrong"]:
        raise click.ClickException(
            f"Do not rely on {', '.join(wrong)} near the points shown. "
            "Writing A in a form that does not cancel, or stating the domain, may cure it."
        )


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
