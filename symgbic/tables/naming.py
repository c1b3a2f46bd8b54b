"""The columns that an option names."""

import csv
from collections.abc import Sequence
from pathlib import Path

from symgbic.engine.base import InputError
from symgbic.tables.formats import has_column
from symgbic.tables.table import ReadOptions


def listed(text: str) -> list[str]:
    """Names between commas. One that holds a comma is in double quotes."""
    return [
        name.strip()
        for name in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    ]


def column_list(
    option: str, texts: Sequence[str], path: Path, reading: ReadOptions
) -> tuple[str, ...]:
    """A comma parts names, unless a column's own name holds it."""
    names: list[str] = []
    for text in texts:
        names += [text] if "," not in text or has_column(path, text, reading) else listed(text)
    if len(set(names)) < len(names):
        raise InputError(f"{option} names a column twice: {', '.join(names)}. Give each once.")
    return tuple(names)


def group_columns(text: str, path: Path, reading: ReadOptions) -> tuple[str, ...]:
    names = column_list("--group", (text,), path, reading)
    if not all(name.strip() for name in names):
        raise InputError(f"--group {text!r} lacks a column's name. Give one, or a,b to cross two.")
    return names
