"""From the paths that a user gives to the files that make up the table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from symgbic.engine.base import InputError
from symgbic.tables.formats import is_blank, is_parquet, is_workbook
from symgbic.tables.opening import copied, is_pipe, size_of
from symgbic.tables.table import ReadOptions

#: These formats keep deleted rows in old files, and only their log says which files are current.
_LOGS = ("_delta_log", ".hoodie")


@contextmanager
def data_files(paths: Sequence[Path], options: ReadOptions) -> Iterator[tuple[Path, ...]]:
    """A folder gives its files and a pipe its copy. Empty parts are left out, unless all are."""
    with ExitStack() as copies:
        files: list[Path] = []
        for path in paths:
            if not is_pipe(path):
                files += _parts(path) if path.is_dir() else [path]
            elif is_workbook(path):
                raise InputError(f"{path} is a pipe, and a workbook must be a file. Save it first.")
            else:
                files.append(copies.enter_context(copied(path)))
        filled = [path for path in files if not files[1:] or not is_blank(path, options)]
        if filled and len(filled) < len(files):
            blank = sorted(set(files) - set(filled))
            others = f" and {len(blank) - 1:,} more" if blank[1:] else ""
            options.log.note(f"There are no rows in {blank[0]}{others}.")
        yield tuple(filled or files)


def _parts(folder: Path) -> list[Path]:
    files = sorted(_visible_files(folder))
    if not files:
        raise InputError(f"The folder {folder} is empty. Give a data file.")
    for path in files:
        if not is_parquet(path) and size_of(path):
            raise InputError(
                f"{folder} is a directory, and {path} in it is not Parquet. Name the data files "
                f"themselves, as in {folder / '*.csv'}."
            )
    return files


def _visible_files(folder: Path) -> Iterator[Path]:
    """Writers keep their own records, such as _SUCCESS, under names that start with _ or a dot."""
    for name in os.listdir(folder):
        if name in _LOGS:
            raise InputError(
                f"{folder} has {name}, so some of its files may hold deleted rows. Export the "
                "table as plain Parquet."
            )
        path = folder / name
        if name[0] not in "._" or (name[0] == "_" and "=" in name):
            yield from _visible_files(path) if path.is_dir() else [path]
