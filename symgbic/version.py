"""Which release this is, and digests that change with any edit to its code."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from symgbic.paths import PACKAGE

__version__ = "0.2.0"


def source_digest(folders: Iterable[str], others: Iterable[Path] = ()) -> str:
    """Of the code in these folders of the package, and of other files."""
    files = [file for folder in folders for file in sorted((PACKAGE / folder).rglob("*.py"))]
    others = sorted(others, key=lambda file: file.parts[-2:])
    return hashlib.sha256(b"".join(file.read_bytes() for file in (*files, *others))).hexdigest()


@cache
def engine_digest() -> str:
    return source_digest(["engine", "link"], [Path(__file__)])
