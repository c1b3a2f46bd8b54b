"""A bar for a command's long read, on a terminal only."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from time import monotonic

import click

from symgbic.tables.opening import size_of
from symgbic.waiting import holding_the_line

#: A read that ends sooner shows nothing.
QUIET_SECONDS = 0.5


@contextmanager
def progress_bar(paths: Sequence[Path]) -> Iterator[Callable[[int, float], None]]:
    """Gives a function of a file's index and the share of it that is done."""
    command = click.get_current_context(silent=True)
    if command is None or not sys.stderr.isatty():
        yield lambda *_: None
        return
    sizes = [size_of(path) for path in paths]
    starts, began, shown = [0, *accumulate(sizes)], monotonic(), False
    # Without colour the bar does not hide the cursor, which a signal would leave hidden.
    bar = click.progressbar(length=starts[-1], label="Reading", file=sys.stderr, color=False)

    def show(number: int, share: float) -> None:
        nonlocal shown
        if not shown and monotonic() - began >= QUIET_SECONDS:
            stack.enter_context(bar)
            shown = True
        if shown:
            bar.update(starts[number] + round(share * sizes[number]) - bar.pos)

    with ExitStack() as stack:
        stack.enter_context(holding_the_line())
        # A refusal leaves the reader suspended, and its message must start on a new line.
        command.call_on_close(stack.close)
        yield show
