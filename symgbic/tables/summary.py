"""From data files to a module's summary, a chunk at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import argument_name, nearest
from symgbic.spec.indexed import MAX_DIMENSION
from symgbic.tables.arrow import to_cells
from symgbic.tables.reading import Column, Labels, ReadOptions, find_table, read_chunks
from symgbic.tables.records import crossed, spelt_out
from symgbic.tables.total import RunningTotal, Watcher
lazy from symgbic.tables.terms import Collector


@dataclass(frozen=True)
class SummaryRoles:
    """Which column is what. A known quantity is a number, or the name of a column."""

    y: tuple[str, ...]
    #: With several columns, each combination of their labels is a group.
    group: tuple[str, ...] = ()
    weights: str | None = None
    known: Mapping[str, float | str] = field(default_factory=dict)
    success: str | None = None
    categories: tuple[str, ...] | None = None
    #: All the rows are one group.
    together: bool = False
    #: Where each row is a group, equal rows may be kept as one with a count.
    counted: bool = False
    #: The columns of any terms.
    terms: tuple[Column, ...] = ()


def find_categories(
    paths: Sequence[Path], y: str, weights: str | None, options: ReadOptions
) -> tuple[str, ...]:
    """The labels that occur in a column, sorted as numbers if they all are."""
    columns = [Column(y, "label"), *([] if weights is None else [Column(weights, "number")])]
    found: set[str] = set()
    for chunk in read_chunks(paths, columns, options):
        labels: Any = chunk.values[0]
        codes = labels.codes if weights is None else labels.codes[chunk.values[1] != 0]
        found.update(labels.levels[np.bincount(codes, minlength=len(labels.levels)) > 0].tolist())
        if len(found) > MAX_DIMENSION:
            raise InputError(
                f"Column {y!r} has more than {MAX_DIMENSION} categories, which is the limit. "
                "Merge some of them."
            )
    if len(found) < 2:
        raise InputError(f"Column {y!r} has fewer than two categories, so no groups can differ.")
    try:
        return tuple(sorted(sorted(found), key=float))
    except ValueError:
        return tuple(sorted(found))


def empty_columns(
    paths: Sequence[Path], names: Sequence[str], weights: str | None, options: ReadOptions
) -> set[str]:
    """Those that are 0 in every row. Reading stops as soon as none can be."""
    columns = [Column(name, "number") for name in (*names, *filter(None, [weights]))]
    empty = set(names)
    for chunk in read_chunks(paths, columns, options):
        values: list[Any] = chunk.values
        copies = 1 if weights is None else values[-1]
        empty -= {name for name, x in zip(names, values, strict=False) if (x * copies).any()}
        if not empty:
            break
    return empty


def summarize_files(
    module: ModuleType,
    paths: Sequence[Path],
    roles: SummaryRoles,
    options: ReadOptions,
    watcher: Watcher | None = None,
    collector: Collector | None = None,
) -> Any:
    """Memory follows the number of groups, not of rows. The `watcher` sees each chunk once summed,
    and so does the `collector` of the terms' columns.
    """
    named = {**roles.known, "weights": roles.weights}
    numbers = {name: Column(v, "number") for name, v in named.items() if isinstance(v, str)}
    _check_header(paths[0], roles, [column.name for column in numbers.values()], options)
    outcome = _outcome_columns(module.MODEL, roles)
    labels = [Column(name, "label") for name in roles.group]
    total = RunningTotal(module, roles.counted, watcher)
    outcomes: set[str] = set()
    for chunk in read_chunks(paths, [*outcome, *labels, *roles.terms, *numbers.values()], options):
        values: Iterator[Any] = iter(chunk.values)
        ys, factors = list(islice(values, len(outcome))), list(islice(values, len(labels)))
        terms = list(islice(values, len(roles.terms)))
        given = {**roles.known, **dict(zip(numbers, values, strict=True))}
        arguments: dict[str, Any] = {argument_name(name): value for name, value in given.items()}
        y: Any = ys[0] if len(ys) == 1 else np.array(ys).T
        group = crossed(factors) if factors else None
        if roles.together:
            group = Labels(np.zeros(len(chunk.rows), int), to_cells(["all"]))
        if roles.categories is not None:
            y, arguments["categories"] = spelt_out(y), roles.categories
        if roles.success is not None:
            outcomes |= set(y.levels.tolist())
            if len(outcomes) > 2:
                shown = ", ".join(map(repr, sorted(outcomes)[:5]))
                raise InputError(
                    f"--success needs two outcomes, but {roles.y[0]!r} has {shown}. Recode it."
                )
        # Rows of weight 0 are not in the data, and a whole chunk may be of them.
        if roles.weights is not None and not arguments["weights"].any():
            continue
        try:
            y = _outcome_numbers(module, y, roles.success) if isinstance(y, Labels) else y
            summary = module.summarize(y, group and group.codes, **arguments)
        except module.RowError as error:
            raise InputError(error.at(chunk.where(error.index))) from None
        if watcher is not None:
            watcher.add(y, group, arguments)
        total.add(summary, group)
        if collector is not None:
            collector.add(y, group, arguments, terms, chunk)
    if total.is_empty:
        raise InputError(f"Every weight in {roles.weights!r} is 0, so there are no data.")
    if roles.success is not None and roles.success not in outcomes:
        hint = nearest(roles.success, outcomes)
        raise InputError(f"No row of {roles.y[0]!r} is {roles.success!r}. {hint}")
    return total.result()


def _outcome_columns(model: Any, roles: SummaryRoles) -> list[Column]:
    wanted = 1 if model.categorical else model.columns
    if len(roles.y) != wanted:
        raise InputError(
            f"{model.name} takes {wanted} column{'s' * (wanted > 1)} as y, but --y names "
            f"{len(roles.y)}: {', '.join(map(repr, roles.y))}. Correct --y, or the family."
        )
    if roles.success is not None and model.columns > 1:
        raise InputError(f"{model.name} has no single success. Leave out --success.")
    if roles.success is not None or model.categorical:
        return [Column(roles.y[0], "label")]
    return [Column(name, "outcome" if model.binary else "number") for name in roles.y]


def _outcome_numbers(module: ModuleType, y: Labels, success: str | None) -> Any:
    if success is not None:
        return (y.levels == success).astype(int)[y.codes]
    try:
        return module.outcome_column(module.MODEL, y.levels)[y.codes]
    except module.RowError as error:
        raise module.RowError(y.first_row(error.index), error.template) from None


def _check_header(path: Path, roles: SummaryRoles, others: list[str], options: ReadOptions) -> None:
    table = find_table(path, [*roles.y, *roles.group, *others], options)
    for name in roles.y:
        table.position(name)
    for name, value in roles.known.items():
        if not isinstance(value, str) and f"{value:g}" in table.names:
            raise InputError(
                f"--set {name}={value:g} could be a number or a column. For the column, write "
                f"--set {name}=column:{value:g}; for the number, rename the column."
            )
