"""Angles and categories in real data and their twins, from the command line."""

import csv
import math

import pytest

from tests.support import data_file, run_json


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_pigeons_in_degrees_and_in_radians(data_sets, tmp_path):
    path = data_sets / "pigeons.csv"
    rows = rows_of(path)
    # These lie in [−π, π], so half of them must also be moved by a period.
    angles = [math.remainder(math.radians(float(row["bearing"])), math.tau) for row in rows]
    lines = [f"{row['treatment']},{angle!r}" for row, angle in zip(rows, angles, strict=True)]
    study = ("--family", "von_mises", "--y", "bearing", "--group", "treatment", "--set")
    degrees = run_json("evidence", path, *study, "period=360")
    radians = run_json(
        "evidence", data_file(tmp_path, "treatment,bearing", *lines), *study, "period=2*pi"
    )
    assert radians["log_bf_pooled"] == pytest.approx(degrees["log_bf_pooled"], abs=1e-6)
    jacobian = len(rows) * math.log(360 / math.tau)
    assert radians["exact"] - degrees["exact"] == pytest.approx(jacobian, abs=1e-6)


def test_housing_with_weights_and_written_out(data_sets, tmp_path):
    path = data_sets / "housing.csv"
    lines = [
        f"{row['Sat']},{row['Type']}" for row in rows_of(path) for _ in range(int(row["Freq"]))
    ]
    study = ("--family", "categorical", "--y", "Sat", "--group", "Type")
    weighted = run_json("evidence", path, *study, "--weights", "Freq")
    written = run_json("evidence", data_file(tmp_path, "Sat,Type", *lines), *study)
    assert weighted["observations"] == len(lines)
    for name in ("exact", "log_bf_pooled", "gbic", "bic"):
        assert weighted[name] == pytest.approx(written[name], abs=1e-6)
