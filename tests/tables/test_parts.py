"""Folders, empty parts and pipes give what one file gives."""

import io
import os
import subprocess
import sys

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import symgbic
from symgbic.tables.reading import Column
from tests.support import ROOT, data_file, refusal, run_json
from tests.tables.test_missing import CLEAN, COMMANDS, study_rows
from tests.tables.test_plain_text import LOG_BF, POISSON, ROWS
from tests.tables.test_streaming import save
from tests.tables.test_tables import gather

G, Y = map(list, zip(*ROWS, strict=True))


def test_durations_are_in_seconds(tmp_path):
    seconds = [3, 5, 4, 6, 2, 7]

    def part(unit, ticks):
        y = pa.array([x * ticks for x in seconds], pa.duration(unit))
        return save(tmp_path / f"{unit}.parquet", g=[unit] * 6, y=y)

    paths = [part("us", 10**6), part("ns", 10**9)]
    assert gather([*paths, part("ms", 1000)], [Column("y", "number")]) == [seconds * 3]
    found = run_json("evidence", *paths, "--family", "exponential", *POISSON[2:])
    assert found["log_bf_pooled"] == pytest.approx(-0.738, abs=1e-3)
    assert found["reading_notes"] == ["The durations in 'y' are read in seconds."]


@pytest.mark.parametrize("keys", [["g"], ["g", "y"], ["z"]])
def test_a_partitioned_folder(tmp_path, keys):
    folder, labels = tmp_path / "counts.parquet", [f"{g} /=%" for g in G]
    table = pa.table({"g": [*labels, None], "y": [*Y, 1], "z": [1, 2] * 5, "w": [0] * 10})
    pq.write_to_dataset(table, folder, partition_cols=keys)
    for name in "_SUCCESS", ".part.crc":
        (folder / name).write_text("not data")
    assert "'g' is empty" in refusal("evidence", folder, *POISSON)
    found = run_json("evidence", folder, *POISSON, "--drop-missing")
    assert (found["log_bf_pooled"], found["dropped_rows"]) == (pytest.approx(LOG_BF, abs=1e-3), 1)
    found = gather(sorted(folder.rglob("*.parquet")), [Column("g", "label")], drop_missing=True)
    assert sorted(found[0]) == labels


@pytest.mark.parametrize(("name", "message"), [("b.csv", "not Parquet"), ("_delta_log", "deleted")])
def test_a_folder_that_holds_more_than_its_parts(tmp_path, name, message):
    save(tmp_path / "a.parquet", g=G, y=Y)
    (tmp_path / name).write_text("g,y\na,1\n")
    assert message in refusal("evidence", tmp_path, *POISSON)


@pytest.mark.parametrize("empty", ["0.parquet", "1.parquet", "2.csv", "3.csv", "4.csv", "5.csv.gz"])
def test_an_empty_part_adds_nothing(tmp_path, empty):
    save(tmp_path / "0.parquet", other=pa.array([], pa.null()))
    pa.output_stream(tmp_path / "5.csv.gz").close()
    for name, text in {"1.parquet": "", "2.csv": "", "3.csv": "\n", "4.csv": "g,y\n"}.items():
        (tmp_path / name).write_text(text)
    found = run_json("evidence", tmp_path / empty, data_file(tmp_path, *CLEAN), *POISSON)
    assert found["log_bf_pooled"] == pytest.approx(LOG_BF, abs=1e-3)
    assert empty in found["reading_notes"][0]
    assert empty in refusal("evidence", tmp_path / empty, tmp_path / empty, *POISSON)


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_standard_input(tmp_path, monkeypatch, command):
    path, options = data_file(tmp_path, "g,y,x,b,unused", *study_rows()), COMMANDS[command]
    pipe_in(monkeypatch, path.read_bytes())
    assert run_json(command, "-", *options) == run_json(command, path, *options)


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_standard_input_in_other_forms(tmp_path, monkeypatch, platform):
    parquet = save(tmp_path / "a.parquet", g=G, y=Y).read_bytes()
    monkeypatch.setattr("symgbic.tables.opening.sys", type(sys)("sys"))
    vars(symgbic.tables.opening.sys).update(platform=platform)
    for content, encoding in (parquet, "utf-8"), ("\n".join(CLEAN).encode("utf-16"), "utf-16"):
        symgbic.tables.opening.sys.stdin = io.TextIOWrapper(io.BytesIO(content))
        assert run_json("evidence", "-", *POISSON, "--encoding", encoding)["observations"] == 9


@pytest.mark.parametrize(
    ("content", "data", "message"),
    [
        (b"g,y\na,1\nb,x\n", ["-"], "row 2 of standard input (line 3)"),
        (b"", ["-"], "standard input is empty"),
        (b"g,y\na,1\n", ["-", "-"], "only once"),
    ],
)
def test_a_fault_in_standard_input(monkeypatch, content, data, message):
    pipe_in(monkeypatch, content)
    assert message in refusal("evidence", *data, *POISSON)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such pipes")
def test_a_shells_pipes(tmp_path):
    script = 'cat "$1" | "$0" -m symgbic evidence /dev/stdin <(cat "$1") "${@:2}"'
    command = ["bash", "-c", script, sys.executable, data_file(tmp_path, *CLEAN), *POISSON]
    assert "18 observations" in subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


@pytest.mark.parametrize("group", [["g", "h"], ("g", "h"), ["g"]])
def test_dask_crosses_columns(group):
    frame, poisson = pd.DataFrame({"g": G, "h": [1, 1, 2] * 3, "y": Y}), symgbic.build("poisson")
    with dask.config.set(scheduler="synchronous"):
        found = symgbic.summarize_dask(dd.from_pandas(frame, 4), poisson, y="y", group=group)
    expected = frame.groupby(list(group), as_index=False).y.sum().to_numpy().tolist()
    assert [[*label, t] for label, t in zip(found.labels, found.t, strict=True)] == expected
