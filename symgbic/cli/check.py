"""`symgbic check`."""

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.study import Study, study_options
from symgbic.report import check as report


@click.command()
@study_options
@format_option()
def check(study: Study, style: str) -> None:
    """Say whether GBIC can be trusted on DATA, and show assumptions (A)–(G) there."""
    study.source.require_exponential("check")
    theta_0 = study.theta_0
    fields = study.module.check(study.counted_groups, study.hyperprior, theta_0).as_dict()
    if style == "json":
        echo_json(fields | {"verdict": report.verdict(fields)})
    else:
        click.echo(report.as_text(fields))
