"""`python -m reproduce [NAME]...` prints published results beside their reruns, and draws them."""

import importlib
from pathlib import Path

import click

from symgbic import InputError
from symgbic.document.canvas import require_matplotlib

NAMES = ("gbic", "ebic")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduced",
    show_default=True,
    help="The folder for the figures.",
)
def main(names: tuple[str, ...], output: Path) -> None:
    try:
        require_matplotlib()
        output.mkdir(parents=True, exist_ok=True)
        for name in names or NAMES:
            importlib.import_module(f"reproduce.{name}").run(output)
    except (InputError, OSError) as error:
        raise click.ClickException(str(error)) from None
    print(f"\nThe figures are in {output}.")


main()
