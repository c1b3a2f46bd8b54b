"""`symgbic ebic`."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from symgbic import cache
from symgbic.cli.options import Settings, echo_json, format_option, resolved, set_option
from symgbic.cli.reading import reading_options
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import argument_name, nearest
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
    reading: ReadOptions,
) -> None:
    """Fit likelihoods with covariates to DATA, and give EBIC and EBIC*."""
    modules = [_module(file) for file in files]
    names = [module.MODEL.name for module in modules]
    if len(set(names)) < len(names):
        raise InputError(f"Two models have one name: {', '.join(names)}. Give each its own.")
    results = _fits(modules, data, y, settings, cluster, reading)
    fits = dict(zip(names, results, strict=True))
    if len(fits) == 1:
        shown, table = repr(fits[names[0]]), fits[names[0]].as_dict()
    else:
        from symgbic.selection.comparison import compare

        ranking: Any = compare(fits)
        shown, table = f"{ranking}\n\n{fits[ranking.best]}", ranking.as_dict()
        table["models"] = [row | fits[row["name"]].as_dict() for row in table["models"]]
    if style == "json":
        echo_json(table)
    else:
        click.echo(shown)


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
    options: ReadOptions,
) -> Iterator[Any]:
    from symgbic.tables.formats import has_column
    from symgbic.tables.reading import Column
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
