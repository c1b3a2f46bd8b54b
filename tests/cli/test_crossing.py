"""`--group a,b` gives the result of a column that holds the combinations."""

import pytest

from symgbic.tables import delimited
from tests.support import data_file, refusal, run, run_json

POISSON = ["--family", "poisson", "--y", "y"]


@pytest.mark.parametrize("command", [["evidence", *POISSON], ["regress", "--y", "y", "--x", "x"]])
def test_crossed_columns_equal_a_pasted_one(tmp_path, monkeypatch, command):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 20)
    cells = [(i // 40, i % 2, i % 3, i * i % 11, i % 7) for i in range(120)]
    rows = (f"{a},{b},{c},{a}:{b}:{c},{y},{x}" for a, b, c, y, x in cells)
    path = data_file(tmp_path, "a,b,c,abc,y,x", *rows)
    crossed = run_json(*command, path, "--group", "a,b,c")
    pasted = run_json(*command, path, "--group", "abc")
    if "verdict" in pasted:
        pasted["verdict"] = pasted["verdict"].replace("abcs", "combinations of a and b and c")
    if "terms" in crossed:  # The groups are a factor, which is named for its columns.
        assert crossed.pop("terms")["a,b,c"] == pasted.pop("terms")["abc"]
    assert crossed == pasted


def test_combinations_never_share_a_label(tmp_path):
    path = data_file(tmp_path, "a,b,y", "p:q,r,1", "p,q:r,5", "p,q,9")
    code, printed = run("posterior", path, *POISSON, "--group", "a,b")
    assert code == 0
    assert all(label in printed for label in ('"p:q":r', 'p:"q:r"', "p:q "))


def test_a_name_may_hold_a_comma(tmp_path):
    path = data_file(tmp_path, 'a,b,"a,b",y', "1,1,u,1", "1,2,u,5", "2,1,v,9")
    assert run_json("evidence", path, *POISSON, "--group", "a,b")["groups"] == 2


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("supp,dos", "Did you mean 'dose'"),
        ("supp,", "lacks a column's name"),
        ("supp,supp", "twice"),
        ("supp --group dose", "give --group supp,dose"),
    ],
)
def test_bad_grouping(tmp_path, group, message):
    path = data_file(tmp_path, "supp,dose,y", "a,1,1", "b,2,5")
    assert message in refusal("evidence", path, *POISSON, "--group", *group.split())
