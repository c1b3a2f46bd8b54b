"""`symgbic evidence`."""

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.study import Study, study_options
from symgbic.report import evidence as report


@click.command()
@study_options
@format_option()
def evidence(study: Study, style: str) -> None:
    """Say whether the groups in DATA differ, from the exact Bayesian evidence."""
    fields = study.module.evidence(study.groups, study.hyperprior, study.theta_0).as_dict()
    if style == "json":
        echo_json(fields | {"verdict": report.verdict(fields["log_bf_pooled"])})
    else:
        click.echo(report.as_text(fields))
