"""`python -m benchmarks [NAME]...` prints the benchmarks' tables."""

import importlib
import pkgutil

import click

import benchmarks

_SUPPORT = {"__main__", "rivals", "timing", "workloads"}
NAMES = sorted({module.name for module in pkgutil.iter_modules(benchmarks.__path__)} - _SUPPORT)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    for name in names or NAMES:
        importlib.import_module(f"benchmarks.{name}").run()


main()
