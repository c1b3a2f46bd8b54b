"""What several test files need."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from symgbic.cli.main import main
from symgbic.document.display import render

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
FAMILIES = ROOT / "tests" / "families"

needs_real_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the reference data are not beside the checkout"
)


def run(*arguments):
    """The command's exit code, or its error message, and what it printed."""
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with (
        mock.patch.object(sys, "argv", ["symgbic", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    out.flush()
    return stop.value.code, out.buffer.getvalue().decode()


def run_json(*arguments):
    code, printed = run(*arguments, "--format", "json")
    assert code == 0
    return json.loads(printed)


def refusal(*arguments):
    """The message with which the command fails."""
    code, printed = run(*arguments)
    assert isinstance(code, str)
    assert printed == ""
    return code


def family_file(folder, **changes):
    """A Poisson family file, with keys changed or, by None, removed."""
    table = {"name": "counts", "A": "-exp(theta)", "h": "1/y!", "support": "y >= 0"}
    table |= {"discrete": True} | changes
    lines = [f"{key} = {_toml(value)}\n" for key, value in table.items() if value is not None]
    path = folder / "family.toml"
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def data_file(folder, *lines):
    path = folder / "data.csv"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def start_python(*arguments, **environment):
    """A fresh interpreter on this checkout. `finish` waits for it."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def finish(process):
    """What a process printed, given that it succeeded."""
    out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return out


def as_text(derivation):
    return render(derivation.document())


def describe(derivation):
    return derivation.document().as_data()
