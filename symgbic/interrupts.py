"""Ending on a signal.

Python runs a handler only between its own steps, so one long call into C would put it off for good.
A signal therefore keeps its default action, except while there is something to clean up.
"""

import _thread
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_SIGNALS = [getattr(signal, s) for s in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, s)]
_REPEAT_SECONDS = 0.5


def ending_on_signals() -> contextlib.AbstractContextManager[None]:
    """Let Ctrl-C, like SIGTERM, end the process at once, with no KeyboardInterrupt."""
    # A container's first process is spared the default action.
    action = signal.SIG_DFL if os.getpid() != 1 else lambda number, _: sys.exit(128 + number)
    return _handled(action, instead_of=[signal.SIG_DFL, signal.default_int_handler])


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Unwind the stack, and then die of the signal, so that a shell's loop stops too."""
    received: list[int] = []

    def unwind(number: int, _: FrameType | None) -> None:
        received.append(number)
        # Python drops an exception that is raised in a finaliser, and so do some libraries.
        again = threading.Timer(_REPEAT_SECONDS, _thread.interrupt_main, [number])
        again.daemon = True
        again.start()
        raise SystemExit(128 + number)

    with _handled(unwind, instead_of=[signal.SIG_DFL]):
        try:
            yield
        finally:
            # Whatever is on its way out: a library may have turned the exit into its own error.
            if received:
                signal.signal(received[0], signal.SIG_DFL)
                signal.raise_signal(received[0])


@contextlib.contextmanager
def _handled(
    handler: Callable[[int, FrameType | None], None] | signal.Handlers, instead_of: list[object]
) -> Iterator[None]:
    """A signal that the caller handles, or ignores as nohup does, is left alone."""
    allowed = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _SIGNALS if allowed and signal.getsignal(n) in instead_of]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
