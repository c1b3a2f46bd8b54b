"""Timing and printing that the benchmarks share."""

import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def race(*runners: Callable[[], Any], seconds: float = 0.6) -> list[tuple[float, Any]]:
    """Each runner's best time and its result. They take turns, so that load falls on all."""
    best: list[tuple[float, Any]] = [(float("inf"), None)] * len(runners)
    deadline, rounds = time.perf_counter() + seconds, 0
    while (now := time.perf_counter()) < deadline or (rounds < 3 and now < deadline + 4):
        for j, runner in enumerate(runners):
            start = time.perf_counter()
            result = runner()
            best[j] = (min(best[j][0], time.perf_counter() - start), result)
        rounds += 1
    return best


def once(runner: Callable[[], Any]) -> tuple[float, Any]:
    """For work too slow to repeat."""
    start = time.perf_counter()
    result = runner()
    return time.perf_counter() - start, result


def rscript(script: str, text: str = "") -> subprocess.CompletedProcess[str]:
    command = ["Rscript", "-e", script]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.0f}" if seconds > 0.1 else f"{1e3 * seconds:.3g}"
