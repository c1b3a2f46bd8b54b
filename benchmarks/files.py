"""`symgbic evidence` on large files: its time and its peak memory. Needs Linux and 1 GB of disk."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.timing import print_table

#: The number of groups, or None for a group in each row, and the numbers of rows.
CASES = ((1000, (10**7, 10**8)), (10**6, (10**7, 3 * 10**7)), (None, (10**7,)))
_STEP = 10**6
_WRITERS = {"csv": pyarrow.csv.CSVWriter, "parquet": pyarrow.parquet.ParquetWriter}
# A child's rusage starts from its parent's peak, so the command reports its own.
_COMMAND = """
import sys
from symgbic.cli.main import cli
cli(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
"""


def run(cases: Sequence[tuple[int | None, Sequence[int]]] = CASES) -> None:
    header = ("format", "groups", "rows", "seconds", "CPU seconds", "CPU ns a row", "peak MiB")
    print_table("Poisson evidence from a file with text labels", header, _rows(cases))


def _rows(cases: Sequence[tuple[int | None, Sequence[int]]]) -> Iterator[tuple[str, ...]]:
    for groups, sizes in cases:
        for kind in _WRITERS:
            for rows in sizes:
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, f"counts.{kind}")
                    _write(path, kind, rows, groups or 1000)
                    wall, cpu, peak = _measure(path, rows, groups is not None)
                figures = f"{wall:.1f}", f"{cpu:.1f}", f"{1e9 * cpu / rows:.0f}", f"{peak:.0f}"
                yield kind, f"{groups:,}" if groups else "each row", f"{rows:,}", *figures


def _write(path: Path, kind: str, rows: int, groups: int) -> None:
    rng = np.random.default_rng(0)
    rates, names = rng.gamma(5, 0.6, groups), pa.array([f"g{i}" for i in range(groups)])
    schema = pa.schema({"group": pa.string(), "y": pa.int64()})
    with _WRITERS[kind](path, schema) as writer:
        for _ in range(rows // _STEP):
            codes = rng.integers(groups, size=_STEP)
            writer.write_table(
                pa.table([names.take(codes), rng.poisson(rates[codes])], schema=schema)
            )


def _measure(path: Path, rows: int, grouped: bool) -> tuple[float, float, float]:
    options = [
        "--family",
        "poisson",
        "--y",
        "y",
        "--format",
        "json",
        *["--group", "group"] * grouped,
    ]
    command = [sys.executable, "-c", _COMMAND, "evidence", str(path), *options]
    start, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - used
    assert json.loads(done.stdout)["observations"] == rows
    return wall, cpu, int(done.stderr.split()[-1]) / 1024
