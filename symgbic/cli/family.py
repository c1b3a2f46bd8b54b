"""Commands that list the families, and write and measure their modules."""

from pathlib import Path

import click

from symgbic.api import generate_source, verify_source
from symgbic.cli.options import as_json, format_option, set_option, shown
from symgbic.document.display import render
from symgbic.document.parts import Document, Section, Table
from symgbic.files import write_atomically
from symgbic.languages import LANGUAGES
from symgbic.link.stamp import check_destination
from symgbic.link.verbs import verbs_of
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.study.settings import Settings, fix_constants
lazy from symgbic.languages.file import printer_of
lazy from symgbic.report.verification import VerificationReport, left_out

fix_option = set_option("NAME=NUMBER", "Build a known quantity's value into the family.")
language_option = click.option(
    "--language",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    default="python",
    help="Python's module has everything; the others have the family's formulas.",
)


@click.command()
@format_option()
def families(style: str) -> None:
    """List the catalogue."""
    entries, rows = catalogue.entries(), []
    for entry in entries:
        known = f" [--set {', '.join(entry['known'])}]" if entry["known"] else ""
        rows.append((entry["name"], entry["description"] + known))
    listing = Document(sections=[Section(tables=[Table(("", ""), rows, align="<<")])])
    click.echo(as_json(entries) if style == "json" else render(listing))


@click.command()
@click.argument("family")
@click.option("-o", "--output", type=Path, help="The file to write; by default, standard output.")
@click.option(
    "--only",
    metavar="VERB,...",
    help="A smaller module, with only the kernels or only these functions, such as gbic,laplace.",
)
@language_option
@fix_option
def generate(
    family: str, output: Path | None, only: str | None, language: str, settings: Settings
) -> None:
    """Write the standalone module of FAMILY, a catalogue name, a family file or such a module."""
    source = fix_constants(Source.of(family), settings, every=True)
    check = check_destination if language == "python" else printer_of(language).check_destination
    if output:
        check(output)
    text, missing = generate_source(source, verbs_of(only), language)
    if output:
        check(output)  # Deriving takes long enough for a file to appear.
        write_atomically(output, text)
        click.echo(f"Wrote {output}. It needs only {LANGUAGES[language]}.", err=True)
    else:
        click.echo(text.encode(), nl=False)
    if missing:
        click.echo("\n".join(left_out(missing)), err=True)


@click.command()
@click.argument("family")
@language_option
@fix_option
@format_option()
def verify(family: str, language: str, settings: Settings, style: str) -> None:
    """Measure the code for FAMILY against mpmath and quadrature, and show the worst errors."""
    result = verify_source(fix_constants(Source.of(family), settings, every=True), language)
    click.echo(shown(VerificationReport(result), style))
    if wrong := [row["kernel"] for row in result["kernels"] if row["status"] == "wrong"]:
        raise click.ClickException(
            f"Do not rely on {', '.join(wrong)} near the points shown. "
            "Writing A in a form that does not cancel, or stating the domain, may cure it."
        )
