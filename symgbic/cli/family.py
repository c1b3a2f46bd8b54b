"""Commands that list the families, and write and measure their modules."""

from pathlib import Path

import click

from symgbic import cache
from symgbic.api import verify_source
from symgbic.cli.options import as_json, format_option, set_option, shown
from symgbic.link.stamp import check_destination, write_module
from symgbic.link.verbs import verbs_of
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.study.settings import Settings, fix_constants
lazy from symgbic.report.verification import VerificationReport

fix_option = set_option("NAME=NUMBER", "Build a known quantity's value into the family.")


@click.command()
@format_option()
def families(style: str) -> None:
    """List the catalogue."""
    entries = catalogue.entries()
    if style == "json":
        click.echo(as_json(entries))
        return
    width = max(len(entry["name"]) for entry in entries)
    for entry in entries:
        known = f" [--set {', '.join(entry['known'])}]" if entry["known"] else ""
        click.echo(f"{entry['name']:{width}}  {entry['description']}{known}")


@click.command()
@click.argument("family")
@click.option("-o", "--output", type=Path, help="The module to write; by default, standard output.")
@click.option(
    "--only",
    metavar="VERB,...",
    help="A smaller module, with only the kernels or only these functions, such as gbic,laplace.",
)
@fix_option
def generate(family: str, output: Path | None, only: str | None, settings: Settings) -> None:
    """Write the standalone module of FAMILY, a catalogue name, a family file or such a module."""
    source = fix_constants(Source.of(family), settings, every=True)
    if output is None:
        click.echo(cache.module_text(source, verbs_of(only)).encode(), nl=False)
        return
    check_destination(output)
    write_module(output, cache.module_text(source, verbs_of(only)))
    click.echo(f"Wrote {output}. It needs only NumPy and SciPy.", err=True)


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
