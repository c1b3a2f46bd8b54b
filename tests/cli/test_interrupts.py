"""A signal ends a command quietly, and leaves no child, partial file or broken cache."""

import os
import py_compile
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from symgbic.loading import module_of
from tests.support import ROOT, data_file, family_file, start_python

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
from symgbic.interrupts import unwinding_on_signals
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", 0)])
def test_inside_one_long_call_into_c(tmp_path, number):
    """The sum holds the interpreter for years. The piped table's copy must not be left behind."""
    trap = """
import io, itertools, sys, symgbic.cache
sys.stdin = io.TextIOWrapper(io.BytesIO(b"y\\n1\\n"))
symgbic.cache.load = lambda _: print(flush=True) or sum(itertools.repeat(0, 10**18))
"""
    arguments = "evidence", "-", "--family", "poisson", "--y", "y"
    process = start_python("-c", COMMAND.format(trap), *arguments, TMPDIR=str(tmp_path))
    try:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(number)
        assert_ended_by(process, number)
    finally:
        process.kill()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_during_the_first_imports(module):
    script = f"""
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda _, on: on[:1] == ({module!r},) and signal.raise_signal(signal.SIGINT))
runpy.run_module("symgbic", run_name="__main__")
"""
    assert_ended_by(start_python("-c", script, "families"), signal.SIGINT)


def shell(redirection, *arguments):
    command = ["bash", "-c", f'"$0" -m symgbic "$@" {redirection}', sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=120)


@pytest.mark.parametrize("arguments", [["--version"], ["generate", "poisson"]])
def test_a_closed_output_is_an_error(arguments):
    done = shell(">&-", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "standard output: it is closed" in done.stderr


def test_closed_streams_that_are_not_needed(tmp_path):
    assert shell("<&- >&- 2>&-", "generate", "poisson", "-o", tmp_path / "a.py").returncode == 0
    assert "def evidence" in (tmp_path / "a.py").read_text("utf-8")


@pytest.mark.parametrize("arguments", [["families"], ["generate", "poisson"]])
def test_a_broken_pipe_ends_quietly(arguments):
    process = start_python("-m", "symgbic", *arguments)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


@pytest.mark.parametrize("length", [0, 10, 16, 60])
def test_bytecode_that_was_cut_short_is_written_again(tmp_path, monkeypatch, length):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path = tmp_path / "family.py"
    path.write_text(text := f"LENGTH = {length}\n")
    bytecode = Path(py_compile.compile(path))
    whole = bytecode.read_bytes()
    bytecode.write_bytes(whole[:length])
    assert length == module_of(text, path).LENGTH
    assert len(bytecode.read_bytes()) == len(whole)
