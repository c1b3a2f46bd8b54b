"""A signal ends a command quietly, and leaves no child, partial file or broken cache."""

import os
import signal
import time

import psutil
import pytest

from tests.support import data_file, family_file, start_python

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")

#: A test runner in the background would pass on an ignored SIGINT.
COMMAND = """
import os, signal
from symgbic.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
{}
main()
"""


def assert_ended_by(process, number):
    assert process.communicate(timeout=120)[1] == ""
    assert process.returncode == -number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_while_deriving(tmp_path, number):
    family, cache = family_file(tmp_path), tmp_path / "cache"
    arguments = "generate", family, "-o", tmp_path / "counts.py"
    process = start_python("-c", COMMAND.format(""), *arguments, SYMGBIC_CACHE=str(cache))
    parent = psutil.Process(process.pid)
    while not (children := [c for c in parent.children() if sum(c.cpu_times()[:2]) > 0.05]):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert_ended_by(process, number)
    assert not any(child.is_running() for child in children)
    assert [p for p in tmp_path.rglob("*") if p.is_file() and p.stat().st_size] == [family]


@pytest.mark.parametrize(
    ("number", "output"), [(signal.SIGINT, "counts.py"), (signal.SIGTERM, "estimates.csv")]
)
def test_while_writing(tmp_path, number, output):
    data, path = data_file(tmp_path, "y", 1, 4, 9), tmp_path / output
    arguments = {
        "counts.py": ["generate", "poisson", "-o"],
        "estimates.csv": ["posterior", data, "--family", "poisson", "--y", "y", "--csv"],
    }[output]
    # The signal comes when the partial file is written but has not yet taken its place.
    trap = f"os.replace = lambda *_: signal.raise_signal({int(number)})"
    assert_ended_by(start_python("-c", COMMAND.format(trap), *arguments, path), number)
    assert list(tmp_path.iterdir()) == [data]


def test_an_interrupt_that_a_library_swallows_comes_again():
    script = """
import contextlib, signal, time
from symgbic.cli.interrupts import unwinding_on_signals
with unwinding_on_signals():
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
    for _ in range(600):
        time.sleep(0.05)
    print("finished", flush=True)
"""
    process = start_python("-c", script)
    assert process.communicate(timeout=120) == ("", "")
    assert process.returncode == -signal.SIGTERM
