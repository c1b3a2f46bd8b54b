"""Symbolic work under limits of time and memory.

SymPy cannot be interrupted from within, so the work is done by a child interpreter that can be
killed. The child starts afresh: it neither forks this process nor imports the user's script.
"""

import contextlib
import math
import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from typing import IO, Any

from symgbic.engine.base import ConvergenceError, InputError
from symgbic.interrupts import unwinding_on_signals
from symgbic.source import Source
from symgbic.spec import catalogue
from symgbic.waiting import counting_seconds

#: Each limit's environment variable and default. Time is the processor's, so load does not count.
SECONDS, MEGABYTES = ("SYMGBIC_SECONDS", 60.0), ("SYMGBIC_MEGABYTES", 2000.0)
#: A child that is stuck without using the processor ends after this many times its limit.
_WALL_FACTOR = 20
_CHILD = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    "from symgbic.limits import serve; serve()"
)
#: mpmath's precision is global to a process.
_IN_PROCESS = threading.RLock()


class _OverLimit(Exception):
    """Its text names the limit."""


def within_limits(task: str, source: Source, *arguments: Any) -> Any:
    """`task(source, search, *arguments)`, where the task is named as "module:function".

    `search` says whether to look for closed forms. It is False on a second try, after a limit.
    """
    label = f"Deriving {source.label[-50:]}"
    if source.label in catalogue.names() and source == Source.of(source.label):
        # These are known to finish, and their results must not depend on the machine's speed.
        with _IN_PROCESS, counting_seconds(label):
            return pkgutil.resolve_name(task)(source, True, *arguments)
    with counting_seconds(label):
        try:
            return _in_child(task, source, True, *arguments)
        except _OverLimit as limit:
            passed = limit
        try:
            result = _in_child(task, source, False, *arguments)
        except _OverLimit as limit:
            raise InputError(
                f"Deriving {source.label} passed {limit}, even with no search for closed forms. "
                "Simplify its formulas, or raise the limit."
            ) from None
    warnings.warn(
        f"The search for closed forms of {source.label} passed {passed}, so numerics stand in.",
        stacklevel=2,
    )
    return result


def _limit(variable: str, default: float) -> float:
    text = os.environ.get(variable) or default
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(f"{variable} is {text!r}. Set it to a positive number, such as {default:g}.")


def _in_child(*request: Any) -> Any:
    seconds, megabytes = _limit(*SECONDS), _limit(*MEGABYTES)
    with contextlib.ExitStack() as stack:
        # Unlike pipes, files never fill up and block.
        question, answer, log = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        pickle.dump(sys.path, question)
        pickle.dump((os.getpid(), request), question)
        question.seek(0)
        # -P keeps a pickle.py in the working folder from being imported.
        command = [sys.executable, "-P", "-c", _CHILD]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with unwinding_on_signals():
            child = subprocess.Popen(
                command, stdin=question, stdout=answer, stderr=log, env=environment
            )
            _watch(child, seconds, megabytes)
        if child.returncode:
            log.seek(0)
            last = log.read().decode(errors="replace").strip().splitlines()[-1:]
            raise ConvergenceError(
                f"The process that derives the family ended with status {child.returncode}. "
                + "".join(last)
            )
        return _result(answer)


def _watch(child: subprocess.Popen[bytes], seconds: float, megabytes: float) -> None:
    """Wait for the child. However this returns, the child has ended."""
    processes = []
    try:
        import psutil

        deadline = time.monotonic() + _WALL_FACTOR * seconds
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                # On Windows, a virtual environment's python.exe only starts the real one.
                root = psutil.Process(child.pid)
                processes = [root, *(root.children() if os.name == "nt" else [])]
                used = sum(sum(process.cpu_times()[:2]) for process in processes)
                if used > seconds or time.monotonic() > deadline:
                    raise _OverLimit(f"the limit of {seconds:g} s ({SECONDS[0]})")
                if sum(process.memory_info().rss for process in processes) > 1e6 * megabytes:
                    raise _OverLimit(f"the limit of {megabytes:g} MB ({MEGABYTES[0]})")
            time.sleep(0.02)
    finally:
        for process in processes[1:]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        child.kill()
        child.wait()


def _result(answer: IO[bytes]) -> Any:
    answer.seek(0)
    error, is_symbolic = pickle.load(answer)
    if error:
        raise error
    if not is_symbolic:
        return pickle.load(answer)
    import sympy as sp

    # Formulas arrive as they were left, and evaluating them again would be under no limit.
    with sp.evaluate(False):
        return pickle.load(answer)


def serve() -> None:
    """The child's side: read one request, and write its error or its result."""
    parent, (task, *arguments) = pickle.load(sys.stdin.buffer)
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    error: Exception | None = None
    result = None
    try:
        result = pkgutil.resolve_name(task)(*arguments)
    except MemoryError:
        error = _OverLimit("the memory that is free")
    except RecursionError:
        error = _OverLimit("Python's limit on nesting")
    except (InputError, ConvergenceError) as refusal:
        error = refusal
    except Exception:
        error = RuntimeError(f"The derivation failed:\n{traceback.format_exc()}")
    pickle.dump((error, not isinstance(result, str | dict)), answer)
    pickle.dump(result, answer)
    answer.flush()
    # Taking SymPy's objects apart would only keep the parent waiting.
    os._exit(0)


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its child."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
