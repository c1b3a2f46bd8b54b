"""A workbook gives its clean CSV's result, or a message that names the cause."""

import datetime
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgbic.engine.base import InputError
from symgbic.tables.reading import Column
from tests.support import ROOT, data_file, refusal, run_json
from tests.tables.test_tables import VALUES, gather

HEADER = ["pump", "hours", "failures"]
ROWS = [["Zürich", 94.3, 5], ["01", 15.7, 1], [1, -1000, 0], ["Na", 5, 14]]
CLEAN = [HEADER, *ROWS]


def workbook(folder, rows=None, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(folder / "pumps.xlsx")
    return folder / "pumps.xlsx"


SAME = {
    "clean": CLEAN,
    "titles": [["Pump failures"], ["Year", 1987], [], *CLEAN],
    "empty rows": [[], HEADER, [], *ROWS[:2], [" ", None, "\xa0"], *ROWS[2:], [""]],
    "empty columns": [[None, None, row[0], None, *row[1:]] for row in CLEAN],
    "numbers as text": [[str(cell) for cell in row] for row in CLEAN],
    "stray spaces": [[f" {cell}\xa0" for cell in row] for row in CLEAN],
    "header's case and line break": [["PUMP", "Hours\n", "failures"], *ROWS],
    "faults in another column": [[*HEADER, "note"], [*ROWS[0], "#DIV/0!"], *ROWS[1:]],
}


@pytest.mark.parametrize("variant", SAME)
def test_variant_gives_the_clean_values(tmp_path, variant):
    assert gather([workbook(tmp_path, SAME[variant])]) == VALUES


REFUSED = [
    ([], "is empty"),
    ([HEADER], "header but no data"),
    ([["pump", "hour", "failures"], *ROWS], "no column 'hours'. Did you mean 'hour'"),
    ([["Title"], [], *CLEAN, ["a", None, 1]], "'hours' is empty in row 8 of sheet 'Data' of "),
    ([*CLEAN, ["#N/A", 1, 1]], "'pump' has the error #N/A in row 6 "),
    ([*CLEAN, ["a", "#DIV/0!", 1]], "'hours' has the error #DIV/0! in row 6 "),
    ([*CLEAN, ["a", "=B2*2", 1]], "empty in row 6 .* formula saved without its value"),
    ([*CLEAN, ["a", datetime.date(2024, 5, 1), 1]], "'2024-05-01' in row 6 .* not a number"),
    ([*CLEAN, ["a", True, 1]], "'TRUE' in row 6 .* not a number"),
    ([*CLEAN, ["a", "1,5", 1]], "'1,5' in row 6 .* --decimal ','"),
    ([*CLEAN, ["Total", 1, 20]], "'Total' in row 6 "),
    ([[None, "site", *HEADER], [None, "Total", "a", 1, 2], [None, "x", *ROWS[0]]], "'Total' in"),
    ([*CLEAN, *CLEAN], "header is repeated in row 6 "),
]


@pytest.mark.parametrize(("rows", "message"), REFUSED)
def test_fault_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        gather([workbook(tmp_path, rows)])


def test_merged_cells_are_refused_only_among_the_data(tmp_path):
    rows = [["Pump failures"], *CLEAN]
    assert gather([workbook(tmp_path, rows, merge="A1:C1")]) == VALUES
    with pytest.raises(InputError, match="'pump' has merged cells in row 4 "):
        gather([workbook(tmp_path, rows, merge="A3:A4")])


def test_a_gap_in_a_lone_column_is_a_missing_value(tmp_path):
    with pytest.raises(InputError, match="'y' is empty in row 3 "):
        gather([workbook(tmp_path, [["y"], [1], [], [2]])], [Column("y", "number")])


def test_labels_read_as_they_are_shown(tmp_path):
    cells = [2.0, 0.3000000000000001, True, datetime.date(2024, 5, 1), datetime.time(9, 30)]
    path = workbook(tmp_path, [[2020], *([cell] for cell in cells)])
    labels = ["2", "0.3", "TRUE", "2024-05-01", "09:30:00"]
    assert gather([path], [Column("2020", "label")]) == [labels]


def test_decimal_commas_in_text_mix_with_numbers(tmp_path):
    path = workbook(tmp_path, [HEADER, ["a", "1,5", 1], ["b", 2.25, 1]])
    assert gather([path], decimal=",")[1] == [1.5, 2.25]


def test_a_formula_gives_its_saved_value(tmp_path):
    unsaved = workbook(tmp_path, [HEADER, ["a", "=2*3", 1]])
    with zipfile.ZipFile(unsaved) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, text.replace(b"<v></v>", b"<v>6</v>"))
    assert gather([tmp_path / "saved.xlsx"])[1] == [6]


def test_the_sheet_that_holds_the_columns_is_read(tmp_path):
    others = {"Notes": [["pump", "maker"], ["a", "b"]], "Empty": []}
    assert gather([workbook(tmp_path, **others, Data=CLEAN)]) == VALUES
    path = workbook(tmp_path, **others, Before=CLEAN[:2], After=CLEAN)
    with pytest.raises(InputError, match=r"'Before', 'After'. Choose one with --sheet"):
        gather([path])
    assert gather([path], sheet="after") == VALUES
    for sheet, message in ("Aftr", "Did you mean 'After'"), ("Notes", "'Notes' .* no column"):
        with pytest.raises(InputError, match=message):
            gather([path], sheet=sheet)
    with pytest.raises(InputError, match="Leave out --sheet"):
        gather([data_file(tmp_path, "y", "1")], sheet="After")


def test_a_damaged_workbook_is_refused(tmp_path):
    path = workbook(tmp_path, CLEAN)
    for content in path.read_bytes()[:-200], b"", b"pump,hours,failures\n":
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged, or is not what its name says"):
            gather([path])


def open_document(path, manifest=""):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in CLEAN
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
        file.writestr(
            "META-INF/manifest.xml", f"<manifest:file-entry>{manifest}</manifest:file-entry>"
        )
    return path


def test_open_document_is_read_unless_it_has_a_password(tmp_path):
    assert gather([open_document(tmp_path / "open.ods")]) == VALUES
    with pytest.raises(InputError, match="protected by a password"):
        gather([open_document(tmp_path / "locked.ods", "<manifest:encryption-data/>")])


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path, CLEAN))
    book.active["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(InputError, match="100 million cells, which is the limit"):
        gather([path])


@settings(max_examples=15)
@given(st.lists(st.floats(-1e300, 1e300).map(lambda x: float(f"{x:.15g}")), min_size=1))
def test_numbers_keep_every_digit(tmp_path_factory, numbers):
    path = workbook(tmp_path_factory.mktemp("numbers"), [["y"], *([x] for x in numbers)])
    assert gather([path], [Column("y", "number")]) == [numbers]


COMMANDS = [
    "evidence --family poisson --y n --group g --set exposure=t",
    "evidence --family bernoulli --y ok --group g",
    "compare --family poisson --y n --group g --group g,ok",
    "regress --y t --x n --group g",
    "select --y t",
    "ebic --model {}/trend.toml --y n --set year=t",
    "screen --group g --y ok",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_command_gives_the_result_of_the_csv(tmp_path, command):
    rows = [["g", "n", "t", "ok"], *([i % 2, i * i % 7, 1 + i / 8, i % 3 == 0] for i in range(20))]
    clean = data_file(tmp_path, *(",".join(map(str, row)).upper() for row in rows[1:]))
    clean.write_text("g,n,t,ok\n" + clean.read_text())
    path = workbook(tmp_path, Old=rows[:9], New=[["Title"], *rows])
    name, *options = (word.format(ROOT / "examples") for word in command.split())
    assert run_json(name, path, *options, "--sheet", "New") == run_json(name, clean, *options)
    assert "--sheet" in refusal(name, path, *options)


def test_one_column_in_two_sheets_is_no_ambiguity(tmp_path):
    rows = [["g", "y"], ["a", 1], ["a", 4], ["b", 9]]
    path = workbook(tmp_path, Summary=[["y"], [14]], Data=rows)
    options = ["--family", "poisson", "--y", "y", "--group", "g", "--set", "exposure=2"]
    assert run_json("evidence", path, *options)["groups"] == 2
