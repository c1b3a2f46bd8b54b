"""The `symgbic` command."""

import sys
import warnings

import click

from symgbic.cli.check import check
from symgbic.cli.compare import compare
from symgbic.cli.ebic import ebic
from symgbic.cli.evidence import evidence
from symgbic.cli.family import derive, families, generate
from symgbic.cli.interrupts import unwinding_on_signals
from symgbic.cli.plan import plan
from symgbic.cli.posterior import posterior
from symgbic.cli.regress import regress
from symgbic.cli.screen import screen
from symgbic.cli.select import select
from symgbic.cli.verify import verify


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="symgbic")
def cli() -> None:
    """Exact Bayesian evidence for grouped data from any exponential family."""


for command in (
    families,
    derive,
    generate,
    verify,
    evidence,
    posterior,
    check,
    plan,
    compare,
    ebic,
    regress,
    screen,
    select,
):
    cli.add_command(command)


def main() -> None:
    # A terminal that cannot show θ should still show the rest.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        with unwinding_on_signals():
            cli(prog_name="symgbic")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}. Check the path and its permissions.")
    except (ValueError, ArithmeticError) as error:
        # Each generated module has its own copy of these classes, so they are known by name.
        if not {"InputError", "ConvergenceError"} & {kind.__name__ for kind in type(error).__mro__}:
            raise
        sys.exit(f"Error: {error}")
