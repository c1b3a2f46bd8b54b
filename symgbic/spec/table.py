"""The text of a family file as a table of bounded size. Reading it does not import SymPy."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from symgbic.engine.base import InputError

MAX_FILE_LENGTH = 50_000
MAX_FILE_DEPTH = 8
#: A generated module can stand in for its family file, and is far longer.
MAX_MODULE_LENGTH = 5_000_000
#: tomllib's memory grows as the square of a dotted key's parts. No formula has this many stops.
_MAX_STOPS = 1000


def read_text(path: Path) -> str:
    """The text of a family file, less the byte-order mark that some editors add."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_MODULE_LENGTH + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    if "\0" in text:
        raise InputError(f"{path} holds a NUL, so it is not plain UTF-8 text. Save it as that.")
    if len(text) > MAX_MODULE_LENGTH:
        raise _too_long(str(path))
    return text


def read_table(text: str, label: str) -> dict[str, Any]:
    """The keys and values in TOML text. Messages say that it came from `label`."""
    if len(text) > MAX_FILE_LENGTH:
        raise _too_long(label)
    lines = text.split("\n")
    if any(line.count(".") > _MAX_STOPS for line in lines):
        raise InputError(f"{label} has a line with over {_MAX_STOPS:,} full stops. Shorten it.")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line is shown with its escapes, since the fault may be a character that looks blank.
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        shown = f", in {lines[int(place[1]) - 1][:100]!r}" if place else ""
        raise InputError(
            f'{label} is not valid TOML: {error}{shown}. Write each line as key = "formula".'
        ) from None
    except RecursionError:
        raise _too_deep(label) from None
    except ValueError:
        raise _too_large(label) from None
    if not table:
        raise InputError(f'{label} is empty. Write each line as key = "formula".')
    _check_value(table, label, 0)
    return table


def as_toml(table: dict[str, Any]) -> str:
    """Text that `read_table` reads back, with one line for each key."""
    return "".join(f"{_pair(key, value)}\n" for key, value in table.items())


def _pair(key: str, value: Any) -> str:
    key = key if key.isascii() else f'"{key}"'
    if not isinstance(value, dict):
        return f"{key} = {json.dumps(value, ensure_ascii=False)}"
    pairs = ", ".join(_pair(*pair) for pair in value.items())
    return f"{key} = {{ {pairs} }}" if pairs else f"{key} = {{}}"


def _check_value(value: Any, label: str, depth: int) -> None:
    if depth > MAX_FILE_DEPTH:
        raise _too_deep(label)
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _check_value(part, label, depth + 1)
    elif isinstance(value, int) and abs(value) > 1e300:
        raise _too_large(label)


def _too_long(label: str) -> InputError:
    return InputError(
        f"{label} is longer than {MAX_FILE_LENGTH:,} characters, the limit for a family file. "
        "Check that it is the right file."
    )


def _too_deep(label: str) -> InputError:
    return InputError(f"{label} nests lists or tables over {MAX_FILE_DEPTH} deep. Flatten them.")


def _too_large(label: str) -> InputError:
    return InputError(f"{label} has a number that is too large. Rescale it.")
