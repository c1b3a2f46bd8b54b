"""Summarise a Dask dataframe partition by partition, and merge the summaries in a tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

lazy import dask

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import argument_name, nearest, plain_name
from symgbic.loading import Portable, portable
from symgbic.source import AnyFamily, Source
from symgbic.study.settings import module_for, row_settings

#: How many summaries one task merges.
FAN_IN = 8


def summarize_dask(
    frame: Any,
    family: AnyFamily | ModuleType,
    /,
    *,
    y: str | Sequence[str],
    group: str | Sequence[str] | None = None,
    weights: str | None = None,
    categories: Sequence[Any] | None = None,
    **known: float | str,
) -> Any:
    """What the family's `summarize` gives for the whole frame, computed by Dask's scheduler.

    `y`, `group` and `weights` name columns; a vector `y` names several, as does a crossed `group`.
    A known quantity is a number or a column's name. `family` may also be a module that is built.
    """
    if not hasattr(frame, "to_delayed") or not hasattr(frame, "columns"):
        raise InputError(
            f"Expected a Dask dataframe, not {type(frame).__name__}. For data in memory, pass the "
            "columns to the module's summarize()."
        )

    outcome = list(y) if isinstance(y, list | tuple) else [y]
    known = {plain_name(name): value for name, value in known.items()}
    columns: dict[str, Any] = {
        name: value for name, value in known.items() if isinstance(value, str)
    }
    columns |= {k: v for k, v in {"group": group, "weights": weights}.items() if v is not None}
    factors = list(group) if isinstance(group, list | tuple) else []
    if isinstance(group, list | tuple):
        if not factors or len(set(factors)) < len(factors):
            raise InputError(f"`group` is {group!r}. Name one column or more, and each once.")
        columns["group"] = factors
    single = [name for name in columns.values() if name is not factors]
    needed = list(dict.fromkeys([*outcome, *single, *factors]))
    for name in needed:
        if name not in frame.columns:
            hint = nearest(str(name), map(str, frame.columns))
            raise InputError(f"The frame has no column {name!r}. {hint}")

    source = None if isinstance(family, ModuleType) else Source.of(family)
    labelled = source.table().get("categories") is True if source else _model(family).categorical
    if labelled and categories is None:
        categories = _categories(frame, outcome[0], weights)
    if not labelled and categories is not None:
        raise InputError("This family has no categories. Leave out `categories`.")
    if source:
        source.refuse_likelihood()
    module: Any = module_for(source, known, outcome, categories) if source else family
    settings = row_settings(source, module, known)
    values: dict[str, Any] = {k: v for k, v in settings.items() if k not in columns}
    if labelled:
        values["categories"] = categories

    # One node holds the module's text, so that the graph does not repeat it for each partition.
    job = dask.delayed(_Job(portable(module), outcome, columns, values), traverse=False)
    partitions = frame[needed].to_delayed()
    level = [dask.delayed(_summarize)(job, part, i) for i, part in enumerate(partitions)]
    while len(level) > 1:
        starts = range(0, len(level), FAN_IN)
        level = [dask.delayed(_merge)(job, *level[i : i + FAN_IN]) for i in starts]
    if (groups := level[0].compute()) is None:
        raise InputError("The frame has no rows, or none with a weight above 0. Give at least one.")
    return groups


@dataclass(frozen=True, eq=False)
class _Job:
    code: Portable
    y: list[Any]
    #: The other arguments of `summarize`: those that are columns, and those that are not.
    columns: Mapping[str, Any]
    values: Mapping[str, Any]


def _model(module: Any) -> Any:
    if not hasattr(module, "summarize"):
        raise InputError(f"{module.__name__} has no summarize(). Give a family or its module.")
    return module.MODEL


def _categories(frame: Any, y: Any, weights: str | None) -> list[Any]:
    """A partition may lack some of the labels, so they are found first."""
    column = frame[y] if weights is None else frame[y][frame[weights] != 0]
    seen = column.dropna().drop_duplicates(split_out=1).compute()
    return seen.sort_values().tolist()


def _summarize(job: _Job, part: Any, number: int) -> Any:
    weights = job.columns.get("weights")
    if not len(part) or (weights is not None and part[weights].isin([0]).all()):
        return None
    given = {name: part[column] for name, column in job.columns.items()} | dict(job.values)
    y, module = part[job.y[0] if len(job.y) == 1 else job.y], job.code.module
    try:
        return module.summarize(y, **{argument_name(name): v for name, v in given.items()})
    except module.RowError as error:
        place = f"row {error.index + 1} of partitions[{number}] (index {part.index[error.index]})"
        raise InputError(error.at(place)) from None
    except module.InputError as error:
        raise InputError(str(error)) from None


def _merge(job: _Job, *summaries: Any) -> Any:
    parts = [part for part in summaries if part is not None]
    return job.code.module.merge_groups(parts) if parts else None
