"""Fit likelihoods with covariates to data in files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from symgbic import cache
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import argument_name, nearest
from symgbic.source import Source
from symgbic.study.settings import Settings, resolved
from symgbic.tables.formats import has_column
from symgbic.tables.records import spelt_out
from symgbic.tables.table import Column, ReadOptions
from symgbic.tables.whole import read_whole
lazy from symgbic.selection.comparison import rank_fits


@dataclass(frozen=True)
class RankedFits:
    """The ranking, and then the best fit as its module prints it."""

    ranking: Any
    fits: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        table: dict[str, Any] = self.ranking.as_dict()
        return table | {"models": [x | self.fits[x["name"]].as_dict() for x in table["models"]]}

    def __str__(self) -> str:
        return f"{self.ranking}\n\n{self.fits[self.ranking.best]}"


def fit_likelihoods(files: tuple[str, ...], **options: Any) -> Any:
    """One file's fit, or the `RankedFits` of several."""
    modules = [_module(file) for file in files]
    names = [module.MODEL.name for module in modules]
    if len(set(names)) < len(names):
        raise InputError(f"Two models have one name: {', '.join(names)}. Give each its own.")
    fits = dict(zip(names, _fits(modules, **options), strict=True))
    return RankedFits(rank_fits(fits, None, "ebic"), fits) if names[1:] else fits[names[0]]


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
    reading: ReadOptions,
) -> Iterator[Any]:
    def is_column(name: str) -> bool:
        return has_column(data[0], name, reading)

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
    columns, where = read_whole(data, list(wanted.values()), reading)
    values = given | dict(zip(wanted, map(spelt_out, columns), strict=True))
    for module in modules:
        keys = ["y", "clusters", *(quantity.name for quantity in module.MODEL.known)]
        try:
            yield module.ebic(**{argument_name(key): values[key] for key in keys if key in values})
        except module.RowError as error:
            raise InputError(error.at(where(error.index))) from None
