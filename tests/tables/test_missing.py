"""A missing value is refused, or its row is dropped and counted. Equal labels are one group."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import symgbic
from symgbic.tables import delimited
from symgbic.tables.reading import Column
from tests.support import ROOT, data_file, refusal, run, run_json
from tests.tables.test_plain_text import LOG_BF, POISSON, ROWS, lines
from tests.tables.test_streaming import save
from tests.tables.test_tables import gather

CLEAN = lines("g,y", "{g},{y}")
G = [Column("g", "label")]


@pytest.mark.parametrize("mark", ["NA", "N/A", "NaN", "NULL", ".", ".a", "<NA>", "#N/A"])
def test_a_mark_among_labels_is_dropped_or_kept(tmp_path, mark):
    arguments = "evidence", data_file(tmp_path, *CLEAN, f"{mark},5", f"{mark},1"), *POISSON
    message = refusal(*arguments)
    assert all(
        part in message for part in (f"{mark!r} in row 10", "--drop-missing", "--keep-labels")
    )
    found = run_json(*arguments, "--drop-missing")
    assert (found["log_bf_pooled"], found["dropped_rows"]) == (pytest.approx(LOG_BF, abs=1e-3), 2)
    assert run_json(*arguments, "--keep-labels")["groups"] == 4
    assert run_json(*arguments, "--keep-labels", "--drop-missing")["groups"] == 4


def test_labels_that_only_resemble_marks_are_kept(tmp_path):
    labels = ["Na", "None", "-", "+", "Nan"]
    assert gather([data_file(tmp_path, "g", *labels)], G, drop_missing=True) == [labels]


COMMANDS = {
    "evidence": POISSON,
    "posterior": POISSON,
    "check": POISSON,
    "compare": (*POISSON, "--group", "b"),
    "regress": ("--y", "y", "--x", "x", "--group", "g"),
    "screen": ("--y", "b", "--group", "g"),
    "select": ("--y", "y", "--x", "x,g"),
    "ebic": (
        "--model",
        ROOT / "examples/trend.toml",
        "--y",
        "y",
        "--set",
        "year=x",
        "--cluster",
        "g",
    ),
}


def study_rows():
    rng = np.random.default_rng(2)
    return [
        f"{'ab'[i % 2]},{rng.poisson(3 + 4 * (i % 2))},{rng.normal():.2f},{rng.integers(2)},NA"
        for i in range(30)
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_drops_and_counts(tmp_path, command):
    header, rows, options = "g,y,x,b,unused", study_rows(), COMMANDS[command]
    expected = run_json(command, data_file(tmp_path, header, *rows), *options)
    holes = ["a,,,,", "NA,1,1,1,", "b,NA,.,NaN,"]
    path = data_file(tmp_path, header, holes[0], *rows[:9], *holes[1:], *rows[9:])
    assert "--drop-missing" in refusal(command, path, *options)
    found = run_json(command, path, *options, "--drop-missing")
    assert (expected.pop("dropped_rows"), found.pop("dropped_rows")) == (0, 3)
    assert found | {"reading_notes": []} == expected
    assert "Dropped 3 of 33 rows" in run(command, path, *options, "--drop-missing")[1]


def test_compared_models_keep_the_same_rows(tmp_path):
    header, rows, options = "g,y,x,b,unused", study_rows(), COMMANDS["compare"]
    expected = run_json("compare", data_file(tmp_path, header, *rows), *options)
    path = data_file(tmp_path, header, *rows, "NA,9,1,1,", "a,0,1,,")
    found = run_json("compare", path, *options, "--drop-missing")
    assert (found["models"], found["dropped_rows"]) == (expected["models"], 2)


def test_a_category_only_in_dropped_rows_is_none(tmp_path):
    path = data_file(tmp_path, "g,y", "a,u", "a,v", "b,u", "b,v", "b,t", "NA,w", "a,NA")
    found = run_json("evidence", path, "--family", "categorical", *POISSON[2:], "--drop-missing")
    assert (found["categories"], found["dropped_rows"]) == (["t", "u", "v"], 2)


def test_a_fault_after_dropped_rows_keeps_its_place(tmp_path):
    path = data_file(tmp_path, "g,y", "a,", "NA,1", "a,1", "b,-1")
    assert "row 4 of" in refusal("evidence", path, *POISSON, "--drop-missing")
    path = data_file(tmp_path, "g,y", "a,", "a,1", "b,one")
    assert "'one' in row 3" in refusal("evidence", path, *POISSON, "--drop-missing")
    path = data_file(tmp_path, "g,y", "a,", "NA,1")
    assert "No row is left" in refusal("evidence", path, *POISSON, "--drop-missing")


def test_whole_chunks_may_be_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 5)
    path = data_file(tmp_path, "g,y", *["a,NA"] * 60, "a,yes", "b,no")
    assert gather([path], [Column("y", "outcome")], drop_missing=True) == [["yes", "no"]]
    path = data_file(tmp_path, "y", 1, *[""] * 150, 4, "", 9, "", "")
    assert run_json("evidence", path, *POISSON[:4], "--drop-missing")["dropped_rows"] == 151


@pytest.mark.parametrize("labels", [["a", "b", None], [1, 2, None], [0.5, 1.5, np.nan]])
@pytest.mark.parametrize("y", [[1, None, 3], [1, np.nan, 3], ["1", None, "3"]])
def test_nulls_in_parquet(tmp_path, labels, y):
    path, columns = save(tmp_path / "a.parquet", g=labels, y=y), [*G, Column("y", "outcome")]
    assert gather([path], columns, drop_missing=True) == [[str(labels[0])], [1]]


def test_a_workbook_drops_missing_cells_but_not_merged_ones(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in [("g", "y"), ("site", "count"), (None, 1), ("a", "#N/A"), *ROWS]:
        book.active.append(row)
    book.save(path)
    arguments = "evidence", path, *POISSON, "--drop-missing", "--skip", 1
    assert run_json(*arguments)["dropped_rows"] == 2
    book.active.merge_cells("A5:A7")
    book.save(path)
    assert "merged cells" in refusal(*arguments)


def test_the_report_says_what_was_dropped(tmp_path):
    path, page = data_file(tmp_path, *CLEAN, "a,"), tmp_path / "a.html"
    assert run("evidence", path, *POISSON, "--drop-missing", "--report", page)[0] == 0
    assert "Dropped 1 of 10 rows" in page.read_text("utf-8")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_zero_has_no_sign(tmp_path, name):
    assert gather([save(tmp_path / name, g=[0.0, -0.0, -1.0])], G) == [["0", "0", "-1"]]


def test_a_whole_number_is_spelt_as_it_first_was(tmp_path):
    typed = save(tmp_path / "a.parquet", g=[1, 2])
    text = data_file(tmp_path, "g", "1.0", "-0.0", "0.0", "2.5")
    assert gather([typed, text], G) == [["1", "2", "1", "0", "0", "2.5"]]
    assert gather([text, typed], G) == [["1.0", "0.0", "0.0", "2.5", "1.0", "2.0"]]
    assert len(set(gather([typed, text], G, keep_labels=True)[0])) == 6


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["100000", "1e+05"], ["0.5", ".5"]])
def test_other_equal_numbers_are_refused(tmp_path, labels):
    path = data_file(tmp_path, "g", *labels)
    with pytest.raises(symgbic.InputError, match=r"one number.*--keep-labels"):
        gather([path], G)
    assert gather([path], G, keep_labels=True) == [labels]


def test_a_time_is_one_label_in_any_unit(tmp_path):
    times = [datetime.datetime(2020, 1, 2, 3), datetime.datetime(2020, 1, 2, 3, 0, 0, 500_000)]
    paths = [
        save(tmp_path / f"{u}.parquet", g=pa.array(times, pa.timestamp(u))) for u in ("ms", "ns")
    ]
    assert gather(paths, G) == [["2020-01-02 03:00:00", "2020-01-02 03:00:00.5"] * 2]


@pytest.mark.parametrize(
    "column",
    [
        *(list, np.array, pd.Series, pl.Series, pa.array),
        lambda x: np.array(x, object),
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: pd.DataFrame({"g": x, "h": "a"}),
    ],
)
@pytest.mark.parametrize("copies", [1, 3000])
def test_summarize_takes_equal_numbers_as_one_label(column, copies):
    poisson, y = symgbic.build("poisson"), [1, 2, 4] * copies
    floats = poisson.summarize(y, column([0.0, -0.0, 1.0] * copies))
    both = floats + poisson.summarize(y, column([0, 0, 1] * copies))
    assert (floats.t.tolist(), both.t.tolist()) == (
        [3 * copies, 4 * copies],
        [6 * copies, 8 * copies],
    )
