"""Tables as R, Stata and people write them give the clean rows, or name the option needed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgbic.engine.base import InputError
from symgbic.tables import delimited
from symgbic.tables.reading import Column
from tests.support import data_file, refusal, run_json
from tests.tables.test_tables import gather

POISSON = ("--family", "poisson", "--y", "y", "--group", "g", "--hyperprior", "shrinkage")
COLUMNS = [Column("g", "label"), Column("y", "number")]
ROWS = list(zip("aaabbbccc", [1, 2, 0, 7, 9, 8, 3, 4, 2], strict=True))
LOG_BF = 4.397


def lines(header, row, rows=ROWS):
    return [*header.splitlines(), *(row.format(i=i, g=g, y=y) for i, (g, y) in enumerate(rows, 1))]


def boxed(rows):
    """As Stata's list prints it, with a rule after every five rows."""
    body = [f"{i:3}. | {g:>11}   {y:>5} |" for i, (g, y) in enumerate(rows, 1)]
    edge, rule = f"     +{'-' * 21}+", f"     |{'-' * 21}|"
    header = f"     | {'g':>11}   {'y':>5} |"
    return [". list g y", "", edge, header, rule, *body[:5], rule, *body[5:], edge, ""]


FORMS = {
    "aligned": lines("g   y", "{g}   {y}"),
    "aligned under a title": lines("Counts of y by g\n\n\n\n   g y", "   {g} {y}"),
    "write.table": lines('"g" "y"', '"{i}" "{g}" {y}'),
    "write.table without quotes": lines("g y", "{i} {g} {y}"),
    "write.table with tabs": lines('"g"\t"y"', '"car {i}"\t"{g}"\t{y}'),
    "write.table with commas": lines('"g","y"', '"{i}","{g}",{y}'),
    "write.table's escapes": lines('"note" "g" "y"', '"{i}" "a \\"5\\" tube\\"" "{g}" {y}'),
    "write.csv": lines('"","g","y"', '"{i}","{g}",{y}'),
    "a printed data frame": lines("  g y", "{i} {g} {y}"),
    "list": boxed(ROWS),
    "list, clean": lines("       g   y", "  {i}.   {g}   {y}  "),
    "list, divider": lines("  +-------+\n  | g | y |\n  |---+---|", "{i}. | {g} | {y} |"),
    "Markdown": lines("| g | y |\n|:--|---:|", "| {g} | {y} |"),
    "space before quote": lines('"g", "y"', '"{g}", "{y}"'),
    "space before a quoted comma": lines("g, note, y", '{g}, "late, again", {y}'),
    "a cell of two lines": lines("g,y,note", '{g},{y},"one\ntwo, three"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_rows(tmp_path, form):
    path = data_file(tmp_path, *FORMS[form])
    assert list(zip(*gather([path], COLUMNS), strict=True)) == ROWS


@pytest.mark.parametrize(
    "write",
    [
        boxed,
        lambda rows: lines("g          y", "{g:9}  {y}", rows),
        lambda rows: lines("       g   y", "  {i}.   {g}   {y}", rows),
        lambda rows: lines('"g" "y"', '"{i}" "{g}" {y}', rows),
    ],
)
@pytest.mark.parametrize("last", ["site 2", "Paris"])
def test_lined_up_labels_may_hold_spaces(tmp_path, write, last):
    rows = [("New York", 1), ("San Jose", 2), (last, 3)]
    assert list(zip(*gather([data_file(tmp_path, *write(rows))], COLUMNS), strict=True)) == rows


@pytest.mark.parametrize(
    "text",
    [
        ["g,y", "a,1,5", "b,2,5"],
        ["g,y", "1,1,", "2,2,"],
        ["g,y", '"New York",1,210', '"Paris",2,500'],
        ["g y", "a 1 234", "b 2 500"],
        ["g\ty", "a\t1\t5", "b\t2\t5"],
    ],
)
def test_an_extra_cell_is_not_guessed_to_be_a_name(tmp_path, text):
    path = data_file(tmp_path, *text)
    assert "--columns, and --skip 1" in refusal("evidence", path, *POISSON)
    assert len(gather([path], COLUMNS[:1], columns=("g", "y", "z"), skip=1)[0]) == 2


def test_a_lone_column_is_not_split_at_its_spaces(tmp_path):
    path = data_file(tmp_path, "home town", "New York", "San Jose")
    assert gather([path], [Column("home town", "label")]) == [["New York", "San Jose"]]


@pytest.mark.parametrize("row", ['      "{g}"         {y}', '"{g}",{y}'])
def test_outfile_has_no_header(tmp_path, row):
    path = data_file(tmp_path, *lines("", row, [*ROWS, ("c", ".")]))
    assert "--columns" in refusal("evidence", path, *POISSON)
    options = *POISSON, "--columns", "g,y"
    assert "'.' in row 10 " in refusal("evidence", path, *options)
    found = run_json("evidence", path, *options, "--drop-missing")
    assert (found["log_bf_pooled"], found["dropped_rows"]) == (pytest.approx(LOG_BF, abs=1e-3), 1)


def test_a_list_with_statas_numbers(tmp_path):
    path = data_file(tmp_path, *boxed([("a", "4,099"), ("b", ".5"), ("b", "."), (".", 1)]))
    assert gather([path], COLUMNS, decimal=".", drop_missing=True) == [["a", "b"], [4099, 0.5]]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(("opens", "closes"), [(3, 7), (1, 2), (0, 4), (0, None), (3, None)])
def test_stray_quotes_swallow_no_row(tmp_path, separator, opens, closes):
    text = lines("g|y|note", "{g}|{y}|ok")
    text[opens] = text[opens].rpartition("|")[0] + '|"late start'
    if closes:
        text[closes] = text[closes].replace("ok", 'tube 5"')
    path = data_file(tmp_path, *(line.replace("|", separator) for line in text))
    message = refusal("evidence", path, *POISSON)
    assert f"line {opens + 1} " in message
    assert "--no-quotes" in message
    found = run_json("evidence", path, *POISSON, "--no-quotes")
    assert found["log_bf_pooled"] == pytest.approx(LOG_BF, abs=1e-3)


@pytest.mark.parametrize("header", ["g,y,note", "note,g,y", "g y note"])
def test_ditto_marks_swallow_no_row(tmp_path, header):
    row = header.replace("g", "{g}").replace("y", "{y}").replace("note", '"')
    path = data_file(tmp_path, *lines(header, row, ROWS[:4]))
    assert "--no-quotes" in refusal("evidence", path, *POISSON)
    assert list(zip(*gather([path], COLUMNS, quotes=False), strict=True)) == ROWS[:4]


@pytest.mark.parametrize("separator", " \t,;")
def test_write_table_of_one_column(tmp_path, separator):
    path = data_file(tmp_path, *lines('"g"', '"{i}"' + separator + '"{g}"'))
    assert gather([path], COLUMNS[:1]) == [[g for g, _ in ROWS]]


def test_a_cell_that_looks_like_rows_can_be_kept(tmp_path):
    path = data_file(tmp_path, "g,y,note", 'a,1,"one', 'two, three, four"', "b,2,ok")
    assert gather([path], COLUMNS, quotes=True) == [["a", "b"], [1, 2]]


SHOPS = [
    *("north,good", "north,good", "north,fair", "north,good"),
    *("south,poor", "south,fair", "south,poor", "south,poor"),
]
QUESTIONS, CODES = "Which shop did you visit?,How was it?", '"{""ImportId"":""QID1""}",{}'


@pytest.mark.parametrize("extra", [[QUESTIONS, CODES], [QUESTIONS], ["Response,Response"]])
def test_more_header_rows_are_named(tmp_path, extra):
    path = data_file(tmp_path, "Q1,Q2", *extra, *SHOPS)
    options = "evidence", path, "--family", "categorical", "--y", "Q2", "--group", "Q1"
    assert f"give --skip {len(extra)};" in refusal(*options)
    assert run_json(*options, "--skip", len(extra), "--hyperprior", "shrinkage")[
        "log_bf_pooled"
    ] == pytest.approx(-0.15, abs=1e-3)
    assert len(gather([path], [Column("Q2", "label")], skip=0)[0]) == len(extra) + len(SHOPS)


@pytest.mark.parametrize("first", ["east,good", "north,superb", "Ann Lee,good"])
def test_a_rare_first_row_is_data(tmp_path, first):
    path = data_file(tmp_path, "Q1,Q2", first, *SHOPS)
    assert len(gather([path], [Column("Q2", "label")])[0]) == 1 + len(SHOPS)


def test_a_row_of_units_is_named(tmp_path):
    path = data_file(tmp_path, *lines("g,y\nsite,per hour", "{g},{y}"))
    assert "--skip 1" in refusal("evidence", path, *POISSON)
    assert run_json("evidence", path, *POISSON, "--skip", 1)["observations"] == len(ROWS)


@pytest.mark.parametrize(
    ("decimal", "cells", "values"),
    [
        (
            ".",
            ["1,210", "-1,234,567.5", "12,34,567", "1'000", "7"],
            [1210, -1234567.5, 1234567, 1e3, 7],
        ),
        (",", ["1.210", "1.234,5", "1\xa0000", "1,210"], [1210, 1234.5, 1000, 1.21]),
    ],
)
def test_a_stated_decimal_mark_settles_thousands(tmp_path, decimal, cells, values):
    path = data_file(tmp_path, "g,y", *(f'a,"{cell}"' for cell in cells))
    assert gather([path], COLUMNS, decimal=decimal)[1] == values


@pytest.mark.parametrize("cell", ["1,21", "0,210", "1,2100", "1234,567", "1.5,000"])
def test_a_comma_that_groups_no_thousands_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match="not a number"):
        gather([data_file(tmp_path, "g,y", f'a,"{cell}"')], COLUMNS, decimal=".")


@pytest.mark.parametrize("length", [200_000, 3_000_000])
@pytest.mark.parametrize("row", [0, 5])
def test_a_long_cell_in_an_unused_column(tmp_path, length, row):
    text = lines("g,y,note", "{g},{y},")
    text[1 + row] += "x" * length
    assert list(zip(*gather([data_file(tmp_path, *text)], COLUMNS), strict=True)) == ROWS


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["plain"] * 12 + ["blank", "padded", "long"]), min_size=30))
def test_no_row_is_lost_where_one_reader_takes_over(tmp_path_factory, kinds):
    text, kinds = "", ["plain", *kinds]
    for i, kind in enumerate(kinds):
        note = {"padded": ' "a, b"' if i % 2 else ' "a"', "long": "x" * 300}.get(kind, "")
        text += "\n" if kind == "blank" else f"g,{i},{note}\n"
    path = data_file(tmp_path_factory.getbasetemp(), "g,y,note", text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 64)
        patch.setattr(delimited, "CHUNK_ROWS", 5)
        assert gather([path], COLUMNS)[1] == [i for i, kind in enumerate(kinds) if kind != "blank"]
