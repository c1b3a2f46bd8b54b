"""Ending on a signal only after children are stopped and partial files removed."""

import contextlib
import signal
from collections.abc import Iterator
from types import FrameType

_SIGNALS = [getattr(signal, s) for s in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, s)]


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Unwind the stack, and then die of the signal, so that a shell's loop stops too."""
    received: list[int] = []

    def unwind(number: int, _: FrameType | None) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        raise SystemExit(128 + number)

    # A signal that the caller ignores, as nohup does, stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, unwind) for number in heeded}
    try:
        yield
    finally:
        # Whatever is on its way out: a library may have turned the exit into an error of its own.
        if received:
            signal.raise_signal(received[0])
        for number, handler in before.items():
            signal.signal(number, handler)
