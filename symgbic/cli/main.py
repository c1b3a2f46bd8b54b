"""The `symgbic` command."""

import errno
import os
import sys
import warnings

import click

from symgbic.cli.accuracy import derive, plan
from symgbic.cli.family import families, generate, verify
from symgbic.cli.grouped import check, compare, evidence, posterior
from symgbic.cli.regressors import ebic, regress, screen, select
from symgbic.interrupts import ending_on_signals


@click.group(
    commands=[
        *(families, derive, generate, verify, plan),
        *(evidence, posterior, check, compare),
        *(ebic, regress, screen, select),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="symgbic")
def cli() -> None:
    """Exact Bayesian evidence for grouped data from any exponential family."""


def main() -> None:
    # Python leaves a closed stream as None, and prints nothing to it. A lost result must fail.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w", encoding="utf-8")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8")
    # A terminal that cannot show θ should still show the rest.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        with ending_on_signals():
            cli(prog_name="symgbic")
    except OSError as error:
        _check_output()
        place = f": {error.filename}" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}. Check the path and its permissions.")
    except (ValueError, ArithmeticError) as error:
        # Each generated module has its own copy of these classes, so they are known by name.
        if not {"InputError", "ConvergenceError"} & {kind.__name__ for kind in type(error).__mro__}:
            raise
        sys.exit(f"Error: {error}")


def _check_output() -> None:
    """Exit if standard output is what failed."""
    try:
        sys.stdout.flush()
        # Python keeps none of a long text that failed, so flushing it again shows nothing.
        os.write(1, b"")
    except OSError as error:
        # Python would otherwise fail on the same text again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        reason = "it is closed" if error.errno == errno.EBADF else error.strerror
        sys.exit(f"Error: Cannot write to standard output: {reason}. Send it somewhere else.")
