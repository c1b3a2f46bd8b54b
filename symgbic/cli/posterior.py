"""`symgbic posterior`."""

from pathlib import Path

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.study import Study, study_options
from symgbic.document.spreadsheet import as_csv
from symgbic.files import refuse_overwriting, write_atomically
from symgbic.report import posterior as report


@click.command()
@study_options
@click.option(
    "--level", type=float, default=0.9, help="The intervals' probability; 0.9 by default."
)
@click.option("--csv", "table", type=Path, help="Write each group's estimate to this file.")
@click.option("--details", is_flag=True, help="Add DIC, stochastic complexity and GBIC's terms.")
@format_option()
def posterior(study: Study, level: float, table: Path | None, details: bool, style: str) -> None:
    """Estimate each group in DATA, and how much the groups differ."""
    study.source.require_exponential("posterior")
    refuse_overwriting(table, study.data)
    theta_0 = study.theta_0
    result = study.module.posterior(study.groups, study.hyperprior, theta_0, level)
    # First, so that a reader who closes the output early does not cost the file.
    if table is not None:
        write_atomically(table, as_csv({name: x.tolist() for name, x in result.groups.items()}))
    if style == "json":
        echo_json(result.as_dict())
    else:
        click.echo(report.as_text(result.summary(), result.groups, details))
