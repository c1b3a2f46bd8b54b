"""Count the ones in data files, a chunk at a time."""

from collections.abc import Sequence
from pathlib import Path

from symgbic.engine.base import InputError
from symgbic.selection.screening.counts import Counts, Tally
from symgbic.tables.reading import Column, Labels, ReadOptions, find_table, read_chunks
from symgbic.tables.records import spelt_out


def count_files(
    paths: Sequence[Path], group: str, y: Sequence[str], ignore: Sequence[str], options: ReadOptions
) -> Counts:
    """The variables are `y`, or else every named column but `group`; less those in `ignore`."""
    names, *others = (_variables(path, group, y, ignore, options) for path in paths)
    tally = Tally(names)
    for path, own in zip(paths[1:], others, strict=True):
        if extra := {name.casefold() for name in own} - {name.casefold() for name in names}:
            raise InputError(
                f"{path} has a column {min(extra)!r} that {paths[0]} lacks. "
                "Name the variables with --y."
            )
    columns = [Column(group, "label"), *(Column(name, "outcome") for name in names)]
    for chunk in read_chunks(paths, columns, options):
        treatments, *variables = chunk.values
        assert isinstance(treatments, Labels)
        tally.add(treatments.levels, treatments.codes, map(spelt_out, variables), chunk.where)
    return tally.counts()


def _variables(
    path: Path, group: str, y: Sequence[str], ignore: Sequence[str], options: ReadOptions
) -> list[str]:
    layout = find_table(path, [group, *y], options)
    treatment, chosen = layout.position(group), [layout.position(name) for name in y]
    if treatment in chosen:
        raise InputError(f"{group!r} holds the treatments, so it is no variable. Take it from --y.")
    left_out = {treatment, *map(layout.position, ignore)}
    wanted = chosen or [i for i, name in enumerate(layout.names) if name]
    return [layout.names[i] for i in wanted if i not in left_out]
