"""`symgbic evidence`."""

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.study import Study, study_options
from symgbic.report import evidence as report
from symgbic.report import general
from symgbic.runtime.base import InputError


@click.command()
@study_options
@format_option()
def evidence(study: Study, style: str) -> None:
    """Say whether the groups in DATA differ, from the exact Bayesian evidence."""
    if study.source.is_general:
        _general_evidence(study, style)
        return
    theta_0 = study.theta_0  # Read first, so that a slip does not wait for a large file.
    # The report on a density lists each group's estimate.
    listed = study.module.MODEL.parameters is not None
    groups = study.groups if listed else study.counted_groups
    fields = study.module.evidence(groups, study.hyperprior, theta_0).as_dict()
    binary = study.module.MODEL.binary or study.module.MODEL.categorical
    if style == "json":
        echo_json(fields | {"verdict": report.verdict(fields, binary)})
    else:
        click.echo(report.as_text(fields, binary, _null_in_words(study)))


def _general_evidence(study: Study, style: str) -> None:
    if study.hyperprior != "shrinkage":
        raise InputError(f"{study.family} states its own hyperprior. Leave out --hyperprior.")
    theta_0 = study.theta_0
    fields = study.module.evidence(study.groups, null=theta_0).as_dict()
    binary = study.module.MODEL.binary and not study.module.MODEL.known
    if style == "json":
        echo_json(fields | {"verdict": general.verdict(fields, binary)})
        return
    names = study.module.MODEL.parameters.names
    null = dict(zip(names, theta_0, strict=True)) if isinstance(theta_0, list) else theta_0
    click.echo(general.as_text(fields, binary, null))


def _null_in_words(study: Study) -> str | None:
    """With its mean, which shows up a θ₀ that was given on the wrong scale."""
    if study.theta_0 is None:
        return None
    if isinstance(study.theta_0, dict):
        return ", ".join(f"{name} = {value:g}" for name, value in study.theta_0.items())
    words = f"θ = {study.null}"
    if len(study.theta_0) == 1:
        words += f", where the mean −A′(θ) is {-float(study.module.dA(study.theta_0[0])):z.6g}"
    if (own := study.module.MODEL.parameters) is not None:
        words += (
            f" (θ is the natural parameter; to give {own.names[0]}, write {own.names[0]}=VALUE)"
        )
    return words
