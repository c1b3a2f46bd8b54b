"""On a terminal, a line that counts the seconds of long work and is then rubbed out."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: The work under way, innermost last. Only that one has the line.
_UNDER_WAY: list[object] = []


@contextmanager
def holding_the_line() -> Iterator[object]:
    """For work that shows its own progress."""
    _UNDER_WAY.append(work := object())
    try:
        yield work
    finally:
        _UNDER_WAY.remove(work)


@contextmanager
def counting_seconds(label: str, quiet: float = 1) -> Iterator[None]:
    """Work that ends within `quiet` seconds shows nothing."""
    done, began = threading.Event(), time.monotonic()

    def count() -> None:
        line, pause = "", quiet
        while not done.wait(pause):
            if _UNDER_WAY[-1] is work:
                line = f"{label}: {time.monotonic() - began:.0f} s"
                # The cursor goes back, so that a warning overwrites the line.
                print(f"\r{line}\r", end="", file=sys.stderr, flush=True)
            pause = 1
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    counter = threading.Thread(target=count, daemon=True)
    with holding_the_line() as work:
        if sys.stderr and sys.stderr.isatty():
            counter.start()
        try:
            yield
        finally:
            done.set()
            if counter.is_alive():
                counter.join()
