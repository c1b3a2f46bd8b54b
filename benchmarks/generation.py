"""How long `symgbic generate` takes from an empty cache, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.timing import print_table
from symgbic.source import Source
from symgbic.spec import catalogue


def run() -> None:
    header = ("family", "parameters", "seconds", "share of target")
    print_table("Generation, against 10 s for one parameter and 30 s for more", header, _rows())


def _rows() -> Iterator[tuple[str, int, str, str]]:
    for name in catalogue.names():
        family = Source.of(name).family()
        unset = [q.name for q in family.known if q.name in family.constants and q.default is None]
        # By its path, a family takes a user's road: no shipped module, and a child process.
        command = [sys.executable, "-m", "symgbic", "generate", str(catalogue.locate(name))]
        with tempfile.TemporaryDirectory() as empty:
            start = time.perf_counter()
            subprocess.run(
                [*command, *(f"--set={quantity}=3" for quantity in unset)],
                env=os.environ | {"SYMGBIC_CACHE": empty},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            seconds = time.perf_counter() - start
        yield name, family.k, f"{seconds:.1f}", f"{seconds / (10 if family.k == 1 else 30):.0%}"
