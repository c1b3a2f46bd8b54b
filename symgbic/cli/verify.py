"""`symgbic verify`."""

from typing import Any

import click

from symgbic.api import verify_source
from symgbic.cli.family import fix_option
from symgbic.cli.options import Settings, echo_json, fix_constants, format_option
from symgbic.source import Source

_ARGUMENTS = {"mle": "mean", "log_C": "(α, β)"}


@click.command()
@click.argument("family")
@fix_option
@format_option()
def verify(family: str, settings: Settings, style: str) -> None:
    """Measure the module of FAMILY against mpmath and quadrature, and show the worst errors."""
    result = verify_source(fix_constants(Source.of(family), settings, every=True))
    if style == "json":
        echo_json(result)
    else:
        click.echo(f"{result['family']}: the worst errors against mpmath and direct quadrature\n")
        click.echo(f"{'':9}{'error':>8}{'target':>8}{'points':>8}  {'status':14}where")
        for row in result["kernels"]:
            click.echo(_line(row).rstrip())
    if wrong := [row["kernel"] for row in result["kernels"] if row["status"] == "wrong"]:
        raise click.ClickException(
            f"Do not rely on {', '.join(wrong)} near the points shown. "
            "Writing A in a form that does not cancel, or stating the domain, may cure it."
        )


def _line(row: dict[str, Any]) -> str:
    error = "none" if row["error"] is None else f"{row['error']:.1e}"
    at = ", ".join(f"{x:.13g}" for x in row["at"])
    where = f"{_ARGUMENTS.get(row['kernel'], 'θ')} = {at}" if row["error"] != 0 and at else ""
    return (
        f"{row['kernel']:9}{error:>8}{row['target']:8.0e}{row['points']:8}  "
        f"{row['status']:14}{where}"
    )
