"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from symgbic.engine.base import InputError
from symgbic.interrupts import unwinding_on_signals


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, and a failure leaves nothing behind."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with unwinding_on_signals():
            try:
                partial.write_bytes(content.encode() if isinstance(content, str) else content)
                os.replace(partial, path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def refuse_overwriting(output: Path | None, inputs: Iterable[Path]) -> None:
    sources = [*inputs, Path("/dev/stdin")]
    if output and output.is_file() and any(p.exists() and output.samefile(p) for p in sources):
        raise InputError(f"{output} is the data file, so it will not be overwritten. Name another.")
