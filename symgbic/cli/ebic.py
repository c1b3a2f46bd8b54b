"""`symgbic ebic`."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from symgbic import cache
from symgbic.cli.options import Settings, echo_json, format_option, resolved, set_option
from symgbic.cli.study import reading_options
from symgbic.runtime.base import InputError
from symgbic.runtime.formula import argument_name, nearest
from symgbic.source import Source

if TYPE_CHECKING:
    from symgbic.tables.reading import ReadOptions


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option(
    "--model",
    "files",
    required=True,
    multiple=True,
    metavar="FILE",
    help="A likelihood file. Repeat it to rank.",
)
@click.option("--y", required=True, metavar="COLUMN", help="The observations.")
@set_option("NAME=COLUMN", "A covariate's column or number; by default, the column of its name.")
@click.option("--cluster", metavar="COLUMN", help="Rows with one label count as one case.")
@reading_options
@format_option()
def ebic(
    data: tuple[Path, ...],
    files: tuple[str, ...],
    y: str,
    settings: Settings,
    cluster: str | None,
    style: str,
    **reading: Any,
) -> None:
    """Fit likelihoods with covariates to DATA, and give EBIC and EBIC*."""
    from symgbic.report.columns import aligned, probability
    from symgbic.selection.likelihoods import check_rivals, ranked
    from symgbic.tables.reading import ReadOptions

    modules = [_module(file) for file in files]
    check_rivals([module.MODEL for module in modules])
    order = ranked(list(_fits(modules, data, y, settings, cluster, ReadOptions(**reading))))
    if len(order) == 1:
        echo_json(order[0][0].as_dict()) if style == "json" else click.echo(order[0][0])
    elif style == "json":
        echo_json({"models": [fit.as_dict() | {"probability": share} for fit, share in order]})
    else:
        rows = [
            (fit.model, f"{fit.ebic:.4f}", f"{fit.ebic_star:.4f}", probability(share))
            for fit, share in order
        ]
        click.echo(aligned([("model", "EBIC", "EBIC*", "probability"), *rows]))
        click.echo("\nLarger is better. Probabilities are by EBIC, from equal prior odds.")
        click.echo(f"\n{order[0][0]}")


def _module(file: str) -> ModuleType:
    source = Source.of(file)
    if not source.is_likelihood:
        raise InputError(
            f"{file} is no likelihood file. Give one that has loglik, or a density with "
            "covariates = [...], which may be empty."
        )
    return cache.load(source)


def _fits(
    modules: list[ModuleType],
    data: tuple[Path, ...],
    y: str,
    settings: Settings,
    cluster: str | None,
    options: "ReadOptions",
) -> Iterator[Any]:
    from symgbic.tables.reading import Column
    from symgbic.tables.summary import has_column
    from symgbic.tables.whole import read_whole

    def is_column(name: str) -> bool:
        return has_column(data[0], name, options)

    given = dict(resolved(settings, is_column))
    names = [quantity.name for module in modules for quantity in module.MODEL.known]
    for name in given:
        if name not in names:
            raise InputError(f"No model has a covariate {name!r}. {nearest(name, names)}")
    for module in modules:
        for name in (quantity.name for quantity in module.MODEL.known):
            if module.ebic.__kwdefaults__[argument_name(name)] is None or is_column(name):
                given.setdefault(name, name)
    if y in given.values():
        raise InputError(f"{y!r} is both the observation and a covariate. Use another column.")
    binary = all(module.MODEL.binary for module in modules)
    wanted = {name: Column(x, "number") for name, x in given.items() if isinstance(x, str)}
    wanted["y"] = Column(y, "outcome" if binary else "number")
    if cluster is not None:
        wanted["clusters"] = Column(cluster, "label")
    columns, where = read_whole(data, list(wanted.values()), options)
    values = given | dict(zip(wanted, columns, strict=True))
    for module in modules:
        keys = ["y", "clusters", *(quantity.name for quantity in module.MODEL.known)]
        try:
            yield module.ebic(**{argument_name(key): values[key] for key in keys if key in values})
        except module.RowError as error:
            raise InputError(error.at(where(error.index))) from None
