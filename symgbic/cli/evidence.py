"""`symgbic evidence`."""

from pathlib import Path
from typing import Any

import click

from symgbic.cli.options import echo_json, format_option
from symgbic.cli.study import Study, study_options
from symgbic.engine.base import InputError
from symgbic.files import refuse_overwriting
from symgbic.report import evidence as report
from symgbic.report import general


@click.command()
@study_options
@click.option("--report", "page", type=Path, help="Also write a report, as one HTML file.")
@format_option()
def evidence(study: Study, page: Path | None, style: str) -> None:
    """Say whether the groups in DATA differ, from the exact Bayesian evidence."""
    if page is not None:
        _check_page(study, page)
    if study.source.is_general:
        _general_evidence(study, page, style)
        return
    theta_0 = study.theta_0  # Read first, so that a slip does not wait for a large file.
    # The report on a density lists each group's estimate.
    listed = study.module.MODEL.parameters is not None
    groups = study.groups if listed or page else study.counted_groups
    result = (
        _reported(study, page) if page else study.module.evidence(groups, study.hyperprior, theta_0)
    )
    fields, binary = result.as_dict(), report.is_binary(study.module.MODEL)
    if style == "json":
        echo_json(fields | {"verdict": report.verdict(fields, binary)})
    else:
        click.echo(report.as_text(fields, binary, _null_in_words(study)))


def _check_page(study: Study, page: Path) -> None:
    from symgbic.document.canvas import check_output

    refuse_overwriting(page, study.data)
    check_output(page)
    # Otherwise a slip, such as --report before two data files, would overwrite one of them.
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {page}. End its name in .html.")


def _reported(study: Study, page: Path) -> Any:
    """The evidence, once its report is written."""
    from symgbic.report.page.writing import write_report

    others = f" and {len(study.data) - 1:,} more" if study.data[1:] else ""
    about = {
        "Data": study.data[0].name + others,
        "Observations": ", ".join(study.columns),
        "Groups": study.group or "one for each row",
    }
    for name, value in study.known.items():
        about[name] = f"column {value}" if isinstance(value, str) else f"{value:.15g}"
    about |= {name: x for name, x in [("Weights", study.weights), ("Success", study.success)] if x}
    groups = study.groups
    if notes := study.reading.log.notes:
        about["Reading"] = " ".join(notes)
    result = write_report(study.module, groups, page, study.hyperprior, study.theta_0, about=about)
    click.echo(f"Wrote {page}.", err=True)
    return result


def _general_evidence(study: Study, page: Path | None, style: str) -> None:
    if study.hyperprior != "shrinkage":
        raise InputError(f"{study.family} states its own hyperprior. Leave out --hyperprior.")
    theta_0 = study.theta_0
    result = _reported(study, page) if page else study.module.evidence(study.groups, null=theta_0)
    fields, binary = result.as_dict(), general.is_binary(study.module.MODEL)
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
