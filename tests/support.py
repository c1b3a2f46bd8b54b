"""What several test files need."""

import contextlib
import io
import json
import sys
from pathlib import Path
from unittest import mock

import pytest

from symgbic.cli.main import main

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
