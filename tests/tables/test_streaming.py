"""Parquet, compressed and many files give what one CSV gives, and chunks change nothing."""

import datetime
import io
import sys
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symgbic
from symgbic.tables import delimited, parquet, progress, total
from symgbic.tables.reading import Column, ReadOptions
from symgbic.tables.summary import SummaryRoles, summarize_files
from tests.support import refusal, run, run_json
from tests.tables.test_tables import gather

POISSON = ("--family", "poisson", "--y", "y", "--group", "g")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 50)
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 50)


def save(path, **columns):
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path, row_group_size=70)
    else:
        with pa.output_stream(path) as file:
            pyarrow.csv.write_csv(pa.table(columns), file)
    return path


def counts(rows=600):
    rng = np.random.default_rng(1)
    g = rng.integers(0, 40, rows)
    return {"g": g, "y": rng.poisson(1 + g / 10)}


KINDS = {
    "text": pa.array(["b", " a", "a", "Zu\u0308rich", "Zürich"]),
    "large text": pa.array(["b", "a", "b"], pa.large_string()),
    "dictionary": pa.DictionaryArray.from_arrays([2, 0, 2], ["a", "unused", "c"]),
    "integer": pa.array([7, -1, 2**62 + 1, 7]),
    "byte": pa.array([200, 1], pa.uint8()),
    "float": pa.array([0.1, 2.0, 0.1]),
    "decimal": pa.array([Decimal("0.10"), Decimal("12.35")]),
    "boolean": pa.array([True, False, True]),
    "date": pa.array([datetime.date(2020, 1, 2), datetime.date(1999, 1, 1)]),
    "time": pa.array([datetime.datetime(2020, 1, 2, 3), datetime.datetime(1999, 1, 1)]),
}


@pytest.mark.parametrize("role", ["label", "number", "outcome"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_type_reads_as_its_text_does(tmp_path, kind, role):
    def read(name):
        try:
            return gather([save(tmp_path / name, x=KINDS[kind])], [Column("x", role)])
        except symgbic.InputError as error:
            return str(error).partition(" of ")[0]

    assert read("a.parquet") == read("a.csv")


def test_identifiers_are_labels(tmp_path):
    path = save(tmp_path / "a.parquet", x=pa.array([UUID(int=255).bytes], pa.uuid()))
    assert gather([path], [Column("x", "label")]) == [[str(UUID(int=255))]]


@pytest.mark.parametrize(
    ("g", "y", "message"),
    [
        (["a", None], [1, 2], "'g' is empty in row 122 of"),
        (["a", " "], [1, 2], "'g' is empty in row 122 of"),
        ([1, None], [1, 2], "'g' is empty in row 122 of"),
        ([1.0, np.nan], [1, 2], "'g' is empty in row 122 of"),
        (["a", "Total"], [1, 2], "'Total' in row 122 of"),
        (["a", "b"], [1, None], "'y' is empty in row 122 of"),
        (["a", "b"], [1, np.nan], "'nan' in row 122 of"),
        (["a", "b"], ["1", "two"], "'two' in row 122 of"),
        (["a", "b"], [1, -2], "row 122 of"),
        (["a", "b"], [[1], [2]], "holds list"),
        ([b"a", b"\xff"], [1, 2], "holds binary"),
    ],
)
def test_a_fault_in_parquet_is_named(tmp_path, small_chunks, g, y, message):
    path = save(tmp_path / "a.parquet", g=g[:1] * 120 + g, y=y[:1] * 120 + y)
    assert message in refusal("evidence", path, *POISSON)


def test_parquet_without_rows_or_the_column(tmp_path):
    none = pa.array([], pa.int8())
    assert "no rows" in refusal("evidence", save(tmp_path / "a.parquet", g=none, y=none), *POISSON)
    path = save(tmp_path / "a.parquet", g=[1], yy=[1])
    assert refusal("evidence", path, *POISSON).endswith("Did you mean 'yy'?")


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz"])
@pytest.mark.parametrize("harm", ["cut short", "overwritten"])
def test_a_damaged_file_is_refused(tmp_path, name, harm):
    path = save(tmp_path / name, **counts())
    data = path.read_bytes()
    path.write_bytes(data[:-30] if harm == "cut short" else data[:4] + b"\xff" * 60 + data[64:])
    assert "is damaged" in refusal("evidence", path, *POISSON)


def test_mixed_files_give_the_evidence_of_the_arrays(tmp_path, small_chunks):
    data, names = counts(), ["a.csv", "b.parquet", "c.csv.gz", "d.csv.bz2", "e.csv.zst"]
    paths = [
        save(tmp_path / name, **{key: x[i::5] for key, x in data.items()})
        for i, name in enumerate(names)
    ]
    poisson = symgbic.build("poisson")
    expected = poisson.evidence(poisson.summarize(data["y"], data["g"])).exact
    assert run_json("evidence", *paths, *POISSON)["exact"] == pytest.approx(expected, abs=1e-8)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from("abcdé"), st.integers(0, 9), st.integers(0, 2)), min_size=1)
)
def test_chunks_keep_each_group_with_its_label(tmp_path_factory, rows):
    rows = [*rows, ("z", 1, 1)]
    g, y, w = zip(*rows, strict=True)
    path = save(tmp_path_factory.getbasetemp() / "rows.parquet", g=g, y=y, w=w)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "CHUNK_ROWS", 2)
        found = summarize_files(
            symgbic.build("poisson"), [path], SummaryRoles(("y",), ("g",), "w"), ReadOptions()
        )
    sums = {}
    for label, value, weight in filter(lambda row: row[2], rows):
        sums[label] = sums.get(label, 0) + value * weight
    assert dict(zip(found.labels, found.t, strict=True)) == sums


def test_dispersion_is_the_same_in_any_chunks(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    g = rng.integers(40, size=600)
    y = rng.poisson((1 + g) * rng.gamma(9, 1 / 9, len(g)))
    path = save(tmp_path / "rows.parquet", g=g, y=y)
    whole = symgbic.evidence(path, "poisson", y="y", group="g").as_dict()["dispersion"]
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 17)
    chunked = symgbic.evidence(path, "poisson", y="y", group="g").as_dict()["dispersion"]
    assert whole["ratio"] > 2
    assert chunked == pytest.approx(whole)


def test_equal_rows_are_counted_when_each_is_a_group(tmp_path, small_chunks, monkeypatch):
    y = counts()["y"]
    path, poisson = save(tmp_path / "a.parquet", y=y), symgbic.build("poisson")
    monkeypatch.setattr(total, "MANY_GROUPS", 20)
    groups = summarize_files(poisson, [path], SummaryRoles(("y",), counted=True), ReadOptions())
    assert (len(groups), groups.p) == (len(set(y)), len(y))
    found = run_json("evidence", path, *POISSON[:4])
    expected = poisson.evidence(poisson.summarize(y)).as_dict()
    for key in "exact", "pooled", "gbic", "bic", "ebic", "groups", "boundary_groups":
        assert found[key] == pytest.approx(expected[key], abs=1e-6)


@pytest.mark.parametrize("terminal", [True, False])
def test_the_bar_is_for_terminals(tmp_path, monkeypatch, terminal):
    errors = io.StringIO()
    errors.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", errors)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    paths = [save(tmp_path / name, **counts()) for name in ("a.csv", "b.parquet")]
    assert run("evidence", *paths, *POISSON)[0] == 0
    assert "100%" in errors.getvalue() if terminal else errors.getvalue() == ""
