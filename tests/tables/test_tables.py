"""Files as people save them give the clean file's values, or a message that names the cause."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgbic.engine.base import InputError
from symgbic.tables import delimited
from symgbic.tables.reading import Column, Labels, ReadOptions, find_table, read_chunks

COLUMNS = [Column("pump", "label"), Column("hours", "number"), Column("failures", "outcome")]
HEADER = "pump,hours,failures\n"
CLEAN = HEADER + "Zürich,94.3,5\n01,15.7,1\n1,-1e3,0\nNa,5,14\n"
VALUES = [["Zürich", "01", "1", "Na"], [94.3, 15.7, -1000, 5], [5, 1, 0, 14]]
SEMICOLONS = CLEAN.replace(",", ";")


def plain(value):
    return (value.levels[value.codes] if isinstance(value, Labels) else value).tolist()


def gather(paths, columns=COLUMNS, /, **options):
    chunks = list(read_chunks(paths, columns, ReadOptions(**options)))
    return [[x for c in chunks for x in plain(c.values[i])] for i in range(len(columns))]


@pytest.fixture
def save(tmp_path):
    def save(text, name="pumps.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 50)


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Pump failures, 1987\n\n" + CLEAN,
    "title in two lines": '"Pump\nfailures";;\r\n\r\n' + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n , \n"),
    "header's case and spaces": CLEAN.replace(HEADER, ' PUMP , "Hours",failures \n'),
    "padded cells": CLEAN.replace(",", "\xa0, "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "zero-width spaces": CLEAN.replace(",", "\u200b,\ufeff"),
    "line that names the separator": "sep=;\n" + SEMICOLONS,
    "two-row header": "where,what,\n" + CLEAN,
    "minus sign": CLEAN.replace("-", "−"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("variant", SAME)
def test_variant_gives_the_clean_values(save, variant):
    path = save(SAME[variant])
    assert gather([path]) == VALUES
    names = find_table(path, [], ReadOptions()).names
    assert [name.lower() for name in names if name] == ["pump", "hours", "failures"]


REFUSED = [
    ("", "is empty"),
    (HEADER + "\n,,\n", "header but no data"),
    ("pump,hour,failures\na,1,2\n", "no column 'hours'. Did you mean 'hour'"),
    ("pump:hours:failures\na:1:2\n", "give --separator"),
    ("pump,hours,failures,hours\na,1,2,3\n", "'hours' more than once, as columns 2 and 4"),
    (CLEAN + CLEAN, "header is repeated in row 5 "),
    (CLEAN + "\na,,2\n", r"'hours' is empty in row 5 of .*pumps.csv \(line 7\)"),
    (CLEAN + " ,1,2\n", "'pump' is empty in row 5 "),
    (CLEAN + "a,1 h,2\n", "'hours' has '1 h' in row 5 .* not a number"),
    (HEADER + "a,1,$5\nb,1,$7\n", r"'\$5' in row 1 .* no unit"),
    ("pump;hours;failures\na;1\xa0094,3;2\n", "in row 1 .* no spaces"),
    (CLEAN + "Zürich Total,1,2\na,1,2\n", "'pump' has 'Zürich Total' in row 5 "),
    (CLEAN + "a,nan,2\n", "'nan' in row 5 .* missing value"),
    (CLEAN + "a,1e999,2\n", "'1e999' in row 5 .* not a finite number"),
    (HEADER + "a,1,none\nb,1,2\nc,1,3\n", "'failures' has 'none' in row 1 "),
    (HEADER + "a,1,Y\nb,1,N\nc,1,0\n", "'0' in row 3 .* not text"),
    (HEADER + "a,1,Y\nb,1,NA\n", "'NA' in row 2 .* missing value"),
    (CLEAN + "a,1\n", r"3 cells but row 5 .* has 2: 'a,1'"),
    (CLEAN + "a,1,5,2\n", r"3 cells but row 5 .* has 4: 'a,1,5,2'"),
    (CLEAN + "TOTAL:,1,2\na,1,2\n", "'pump' has 'TOTAL:' in row 5 "),
    ("n,note," + HEADER + "1,x,a,1,2\n,Total,b,1,2\n", "'note' has 'Total' in row 2 "),
    ('hours,failures,pump\n1,2,"a\n3,4,b\n', "line 2 .* stray quote"),
    (CLEAN + 'a,"1,5",2\n', "'1,5' in row 5 .* --decimal ','"),
    ("pump;hours;failures\na;1.234;2\nb;7;1\n", "'1.234' in row 1 .* --decimal '.'"),
    ("pump;hours;failures\na;1,5;2\nb;1.234;1\n", "'1.234' in row 2 .* one decimal mark"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_fault_is_named(save, text, message):
    with pytest.raises(InputError, match=message):
        gather([save(text)])


def test_path_that_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        gather([tmp_path / "absent.csv"])
    with pytest.raises(InputError, match="is a directory"):
        gather([tmp_path])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows_before", [0, 5000])
def test_other_encodings_need_the_option(save, encoding, rows_before):
    text = CLEAN.replace(HEADER, "Title\n" + HEADER + "a,1,2\n" * rows_before)
    path = save(text, encoding=encoding)
    with pytest.raises(InputError, match="give --encoding"):
        gather([path])
    assert [values[-4:] for values in gather([path], encoding=encoding)] == VALUES


def test_options_settle_ambiguous_files(save):
    assert gather([save(CLEAN.replace(",", ":"))], separator=":") == VALUES
    tabs = save(CLEAN.replace(",", "\t").replace(".", ","))
    assert gather([tabs], separator="tab", decimal=",") == VALUES
    assert gather([save("pump;hours;failures\na;1.234;2\n")], decimal=".")[1] == [1.234]


@pytest.mark.parametrize("option", ["separator", "decimal", "encoding"])
def test_bad_option(option):
    with pytest.raises(InputError, match=f"--{option}"):
        ReadOptions(**{option: "nonsense"})


def test_names_are_text_and_case_can_tell_columns_apart(save):
    save("n\n9\n", "a1.csv")
    path = save('n,N,"x""; *"\n1,2,Y\n', "a[1]*.csv")
    columns = [Column("N", "number"), Column("n", "number"), Column("n", "label")]
    assert gather([path], [*columns, Column('x"; *', "outcome")]) == [[2], [1], ["1"], ["Y"]]


def test_a_name_may_hold_another_separator(save):
    assert gather([save("dose; mg," + CLEAN.rstrip().replace("\n", "\n1,"))]) == VALUES
    with pytest.raises(InputError, match="no column 'a'"):
        gather([save("a, mg;b, mg\n1,5;2,5\n3,5;4,5\n")], [Column("a", "number")])


def test_stray_spaces_make_no_new_level(save):
    (chunk,) = read_chunks([save("g\na b\n a b\na\xa0 b \nab\n")], [Column("g", "label")])
    assert sorted(chunk.values[0].levels) == ["a b", "ab"]
    assert plain(chunk.values[0]) == ["a b", "a b", "a b", "ab"]


@pytest.mark.parametrize("slip", ["North", "north.", "ｎorth", '"""north"""'])
def test_labels_that_look_alike_differ_with_a_warning(save, small_chunks, slip):
    path = save(HEADER + "north,1,2\n" * 200 + f"{slip},1,2\n")
    with pytest.warns(UserWarning, match="has 'north', and .* in row 201 "):
        assert len(set(gather([path])[0])) == 2


def test_totals_by_any_name_get_a_warning(save, small_chunks):
    path = save(HEADER + "a,0.1,2\n" * 200 + "Alle,20,400\n")
    with pytest.warns(UserWarning, match="row 201 .* are the sums of those above"):
        gather([path])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [CLEAN + "Protein total,1,20\n", HEADER + "a,1,1\nb,1,1\nc,2,2\n"])
def test_data_that_only_resemble_totals_are_read(save, text):
    assert len(gather([save(text)])[0]) == text.count("\n") - 1


def test_a_gap_in_a_lone_column_is_a_missing_value(save):
    y = [Column("y", "outcome")]
    assert gather([save("y\ny\nn\n\n\n")], y) == [["y", "n"]]
    with pytest.raises(InputError, match=r"empty cell just above row 2 .*line 4"):
        gather([save("y\n1\n\n2\n")], y)


def test_files_are_read_in_order_each_in_its_own_dialect(save):
    other = save("Failures;Pump;Hours\n7;x;2,5\n", "other.csv")
    assert [values[3:] for values in gather([other, save(CLEAN), other])] == [
        ["1", "Na", "x"],
        [-1000, 5, 2.5],
        [0, 14, 7],
    ]
    with pytest.raises(InputError, match=r"'Y' in row 1 of .*text.csv"):
        gather([other, save(HEADER + "a,1,Y\n", "text.csv")])


def test_chunks_are_bounded_and_know_their_rows(save, small_chunks):
    path = save("Title\n" + HEADER + "".join(f'"g\n{i % 7}",{i},1\n\n' for i in range(500)))
    chunks = list(read_chunks([path], COLUMNS))
    assert max(len(chunk.rows) for chunk in chunks) < 100
    assert np.array_equal(np.concatenate([chunk.values[1] for chunk in chunks]), np.arange(500))
    for chunk in chunks:
        i = int(chunk.values[1][0])
        assert chunk.where(0) == f"row {i + 1} of {path} (line {3 * i + 3})"


def test_early_chunks_settle_the_decimal_mark(save, small_chunks):
    top, rest = "pump;hours;failures\n", "a;1;1\n" * 300 + "a;1.234;1\n"
    assert gather([save(top + "a;0.5;1\n" + rest)])[1][-1] == 1.234
    with pytest.raises(InputError, match=r"'1.234' in row 302 "):
        gather([save(top + "a;0,5;1\n" + rest)])


LABELS = st.text("aZé01,;|\"'%=", min_size=1, max_size=6)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.filterwarnings("ignore:.*count as two labels")
@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(LABELS, NUMBERS, st.integers(0, 10**9)), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "A title; with, marks\n\n"]),
)
def test_what_was_written_is_read(tmp_path_factory, rows, separator, newline, quoting, above):
    mark = "," if separator == ";" else "."
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerow(column.name for column in COLUMNS)
    writer.writerows((g, repr(x).replace(".", mark), y) for g, x, y in rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((above + text.getvalue()).encode())
    assert gather([path]) == [list(values) for values in zip(*rows, strict=True)]


def test_reading_does_not_import_pandas(save):
    script = (
        "import pathlib, sys; from symgbic.tables.reading import *;"
        f"list(read_chunks([pathlib.Path(sys.argv[1])], {COLUMNS}));"
        "assert 'pandas' not in sys.modules"
    )
    path = save("pump;hours;failures\n\nZürich;−1,5;Y\n")
    subprocess.run([sys.executable, "-c", script, path], check=True)
