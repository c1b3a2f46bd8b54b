"""Tables 1 to 6 of Chakrabarti and Ghosh, *A generalization of BIC*."""

from pathlib import Path

from reproduce.gbic import errors, normal


def run(folder: Path) -> None:
    normal.run()
    errors.run(folder)
