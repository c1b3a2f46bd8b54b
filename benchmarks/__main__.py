"""`python -m benchmarks [NAME]...` prints the benchmarks' tables."""

import importlib

import click

NAMES = ("anova", "estimates", "generation", "laplace", "numeric", "screen", "selection")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    for name in names or NAMES:
        importlib.import_module(f"benchmarks.{name}").run()


main()
