"""Each approximation's error in a printed row, beside its errors in new studies of that size."""

from pathlib import Path

import numpy as np

from benchmarks.timing import print_table
from reproduce.gbic.printed import APPROXIMATIONS, ROWS, Row
from reproduce.gbic.studies import STUDIES
from symgbic.document.canvas import new_axes, save
from symgbic.engine.base import Array

REPLICATIONS = 39


def errors_of(result: object) -> Array:
    """Each approximation less log m₂, or NaN where there is none."""
    exact, *others = np.array([getattr(result, name) for name in ("exact", *APPROXIMATIONS)], float)
    return np.array(others) - exact


def rerun(row: Row) -> Array:
    """`errors_of` for each replication, as columns."""
    rng = np.random.default_rng([row.table, row.p, row.r, *row.family.encode()])
    studies = (STUDIES[row.family](rng, row.p, row.r) for _ in range(REPLICATIONS))
    return np.transpose([errors_of(study) for study in studies])


def outside(row: Row, errors: Array) -> list[str]:
    """The approximations whose printed error is beyond all of ours."""
    printed = errors_of(row)
    beyond = (printed < np.nanmin(errors, 1)) | (printed > np.nanmax(errors, 1))
    return [name for name, is_out in zip(APPROXIMATIONS.values(), beyond, strict=True) if is_out]


def run(folder: Path) -> None:
    reruns = {row: rerun(row) for row in ROWS}
    print_table(
        f"Error against log m₂: printed / median (range) of {REPLICATIONS} studies",
        ["Table", "Family", "p", "r", *APPROXIMATIONS.values(), "No Laplace", "Outside"],
        [
            [
                *row[:4],
                *map(_cell, errors_of(row), errors, (3, 2, 1), strict=True),
                np.isnan(errors[0]).sum(),
                ", ".join(outside(row, errors)),
            ]
            for row, errors in reruns.items()
        ],
    )
    print("\nA study has no Laplace value unless (α̂, β̂) exists, inside the hyperprior's region.")
    _draw(reruns, folder / "gbic-errors.png")


def _cell(printed: float, errors: Array, digits: int) -> str:
    median, low, high = (f"{x:.{digits}f}" for x in np.nanquantile(errors, [0.5, 0, 1]))
    first = "none" if np.isnan(printed) else f"{printed:.{digits}f}"
    return f"{first} / {median} ({low}, {high})".replace("-", "−")


def _draw(reruns: dict[Row, Array], path: Path) -> None:
    axes = new_axes()
    for j, name in enumerate(APPROXIMATIONS.values()):
        places = np.arange(len(reruns)) + (j - 1) / 4
        ours = np.abs([errors[j] for errors in reruns.values()])
        axes.plot(places, ours, ".", color=f"C{j}", alpha=0.25, markersize=3)
        printed = [abs(errors_of(row)[j]) for row in reruns]
        axes.plot(places, printed, "D", color=f"C{j}", markeredgecolor="black", label=name)
    labels = [f"{row.family} {row.p} × {row.r}" for row in reruns]
    axes.set_xticks(range(len(labels)), labels, rotation=90)
    axes.set(yscale="log", ylabel="absolute error in nats")
    axes.set_title("Tables 1–6 as printed (diamonds) and rerun (dots)")
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    save(axes, path)
