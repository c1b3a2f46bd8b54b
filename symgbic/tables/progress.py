"""A bar for a command's long work, on a terminal only."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from time import monotonic

import click

from symgbic.waiting import holding_the_line

#: Work that ends sooner shows nothing.
QUIET_SECONDS = 0.5
#: Work that is not in parts takes this many steps, which is finer than any bar shows.
_STEPS = 1000


@contextmanager
def progress_bar(label: str, parts: Iterable[int] = (_STEPS,)) -> Iterator[Callable[..., None]]:
    """Gives a function of the share of a part that is done, and that part's index.

    `parts` are their sizes, which are looked at only if there is a bar.
    """
    command = click.get_current_context(silent=True)
    if command is None or not sys.stderr.isatty():
        yield lambda *_: None
        return
    sizes = list(parts)
    starts, began, shown = [0, *accumulate(sizes)], monotonic(), False
    # Without colour the bar does not hide the cursor, which a signal would leave hidden.
    bar = click.progressbar(length=starts[-1], label=label, file=sys.stderr, color=False)

    def show(share: float, part: int = 0) -> None:
        nonlocal shown
        if not shown and monotonic() - began >= QUIET_SECONDS:
            stack.enter_context(bar)
            shown = True
        if shown:
            bar.update(starts[part] + round(share * sizes[part]) - bar.pos)

    with ExitStack() as stack:
        stack.enter_context(holding_the_line())
        # A refusal leaves the reader suspended, and its message must start on a new line.
        command.call_on_close(stack.close)
        yield show
