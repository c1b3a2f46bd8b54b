"""The normal rows, whose sufficient statistics can be recovered from the tables."""

from typing import Any

import numpy as np

from benchmarks.timing import print_table
from reproduce.gbic.printed import ROWS, Row
from reproduce.gbic.studies import normal_evidence

NORMAL_ROWS = [row for row in ROWS if row.family == "normal"]


def recovered(row: Row) -> Any:
    """The result for data with this BIC and log m₁, which fix both sums of squares."""
    assert row.bic is not None and row.null is not None
    p, r = row.p, row.r
    between = 2 * (row.bic - row.null) + p * np.log(r)
    within = -2 * row.null - p * r * np.log(2 * np.pi) - between
    signs = (-1) ** np.indices((r, p))[0]  # They cancel in each group, as every r is even.
    return normal_evidence((np.sqrt(between) + signs * np.sqrt(within)) / np.sqrt(p * r))


def run() -> None:
    lines = []
    for row in NORMAL_ROWS:
        result = recovered(row)
        cells = [
            f"{getattr(row, field):.3f} / {getattr(result, field):.4f}"
            for field in ("exact", "laplace", "gbic")
        ]
        lines.append([row.table, row.p, row.r, *cells])
    header = ["Table", "p", "r", "log m₂", "Laplace", "GBIC"]
    print_table("The normal rows: printed / recomputed", header, lines)
