"""The family files that ship with symgbic. Listing and finding them does not import SymPy."""

import re
from pathlib import Path
from typing import Any

from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.spec.table import read_table, read_text

FOLDER = Path(__file__).parent.parent / "families"
#: With any of these, a file is a likelihood for EBIC.
LIKELIHOOD_KEYS = ("loglik", "covariates", "common")


def names() -> list[str]:
    """The catalogue's names, in order."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def spelt(name: str) -> str | None:
    """The catalogue's spelling of a name, whatever its case and its separators."""
    wanted = re.sub(r"[-_\s]", "", name.casefold())
    return next((own for own in names() if own.replace("_", "") == wanted), None)


def locate(name_or_path: str) -> Path:
    """The file of a catalogue family, or else the user's file."""
    if name_or_path in names():
        return FOLDER / f"{name_or_path}.toml"
    path = Path(name_or_path)
    if path.is_file():
        return path
    if name := spelt(name_or_path):
        return FOLDER / f"{name}.toml"
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no family file {name_or_path!r}. Check the path.")
    raise InputError(
        f"There is no family {name_or_path!r} in the catalogue, and no file of that name. "
        + nearest(name_or_path, names())
    )


def entries() -> list[dict[str, Any]]:
    """Each family's name, description, support and known quantities, as its file gives them."""
    blank: dict[str, Any] = {"name": "", "description": "", "support": "real", "known": {}}
    tables = (read_table(read_text(locate(name)), name) for name in names())
    return [{key: table.get(key, missing) for key, missing in blank.items()} for table in tables]
