"""Ending on a signal only after children are stopped and partial files removed."""

import _thread
import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

_SIGNALS = [getattr(signal, s) for s in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, s)]
_REPEAT_SECONDS = 0.5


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

    # A signal that the caller ignores, as nohup does, stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, unwind) for number in heeded}
    try:
        yield
    finally:
        # Whatever is on its way out: a library may have turned the exit into an error of its own.
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
        for number, handler in before.items():
            signal.signal(number, handler)
