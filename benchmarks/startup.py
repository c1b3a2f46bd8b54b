"""Whole commands on a small file, against importing `scipy.stats`."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from benchmarks.timing import milliseconds, print_table, race

DATA = Path(__file__).parent.parent / "examples" / "horse_kicks.csv"


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        parquet = Path(folder, "kicks.parquet")
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(DATA), parquet)
        commands = {
            "import scipy.stats": ["-c", "import scipy.stats"],
            "--help": ["-m", "symgbic", "--help"],
            "families": ["-m", "symgbic", "families"],
            "evidence, shipped": _evidence(DATA, "poisson"),
            "evidence, shipped, --set": _evidence(DATA, "poisson", "--set", "exposure=2"),
            "evidence, shipped, Parquet": _evidence(parquet, "poisson"),
            "evidence, cached": _evidence(DATA, "geometric"),
            "evidence, cached, --set": _evidence(DATA, "negative_binomial", "--set", "r=3"),
        }
        # An installed package has its bytecode, so the first run is allowed to write it.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        call = partial(subprocess.run, check=True, capture_output=True, env=environment)
        runners = [partial(call, [sys.executable, *words]) for words in commands.values()]
        for runner in runners:
            runner()
        times = [seconds for seconds, _ in race(*runners, seconds=12)]
    rows = (
        (name, milliseconds(t), f"{t / times[0]:.2f}")
        for name, t in zip(commands, times, strict=True)
    )
    print_table("Start to finish", ("command", "ms", "ratio"), rows)


def _evidence(path: Path, family: str, *more: str) -> list[str]:
    options = ["--family", family, "--y", "deaths", "--group", "corps", *more]
    return ["-m", "symgbic", "evidence", str(path), *options]
