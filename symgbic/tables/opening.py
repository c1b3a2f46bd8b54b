"""A file's bytes. Those of a pipe come from a copy, since a table is read more than once."""

import mmap
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

import pyarrow as pa

from symgbic.engine.base import InputError

_STANDARD = ("-", "/dev/stdin")
_COPIES: dict[Path, IO[bytes]] = {}


class InMemory(Path):
    """A name for messages, and the bytes that stand in for a file of that name."""

    content: pa.Buffer


@contextmanager
def opened(path: Path) -> Iterator[pa.NativeFile]:
    """The file's bytes. A failure to read them, now or later, gets a message."""
    try:
        if isinstance(path, InMemory):
            yield pa.BufferReader(path.content)
            return
        if path in _COPIES:
            yield reopened(_COPIES[path])
            return
        if path.exists() and not path.is_file():
            kind = "a directory" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Give the path of a data file.")
        # Not closed here, since Arrow may still be reading ahead. The last reference closes it.
        yield pa.OSFile(os.fsencode(path))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        if error.errno:
            reason = os.strerror(error.errno)
            raise InputError(f"{path} cannot be read: {reason}. Check the path.") from None
        raise damaged(path, error) from None


def size_of(path: Path) -> int:
    with opened(path) as file:
        return file.size()


def is_pipe(path: Path) -> bool:
    return path.is_fifo() or str(path) in _STANDARD


@contextmanager
def copied(pipe: Path) -> Iterator[Path]:
    """A name under which the pipe's bytes can be `opened`, any number of times."""
    standard = str(pipe) in _STANDARD
    name = Path("standard input") if standard else pipe
    if name in _COPIES:
        raise InputError(f"The data name {name} twice, but it can be read only once. Give it once.")
    if standard and sys.stdin is None:
        raise InputError("Standard input is closed. Pipe the table in, or give its file's path.")
    # The copy has no name in any folder, so it is gone however the process ends.
    with tempfile.TemporaryFile() as copy:
        with nullcontext(sys.stdin.buffer) if standard else pipe.open("rb") as source:
            shutil.copyfileobj(source, copy)
        _COPIES[name] = copy
        try:
            yield name
        finally:
            del _COPIES[name]


def reopened(file: IO[bytes]) -> pa.NativeFile:
    """A temporary file, with a position of its own."""
    file.flush()
    if sys.platform == "linux":
        return pa.OSFile(f"/proc/self/fd/{file.fileno()}")
    size = os.fstat(file.fileno()).st_size
    return pa.BufferReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b"")


def damaged(path: Path, error: Exception) -> InputError:
    reason = ascii(" ".join(str(error).split())[:200])[1:-1].rstrip(".")
    return InputError(
        f"{path} is damaged, or is not what its name says ({reason}). Copy or write it again."
    )
