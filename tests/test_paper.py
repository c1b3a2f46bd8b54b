"""The reruns of Chakrabarti and Ghosh's tables."""

import pytest

from reproduce import gbic
from reproduce.gbic import errors
from reproduce.gbic.normal import NORMAL_ROWS, recovered
from reproduce.gbic.printed import ROWS

FIELDS = ("exact", "laplace", "gbic")
#: `FIELDS` to one more digit, from the closed forms and a one-dimensional quadrature.
RECOMPUTED = {
    (10, 1000): (-14238.1099, -14238.0879, -14237.7345),
    (25, 200): (-7302.0680, -7302.0600, -7301.8398),
    (25, 500): (-17756.5625, -17756.5565, -17755.9538),
    (50, 200): (-14261.9079, -14261.9087, -14261.6752),
    (50, 2): (-165.3218, -165.7174, -165.5058),
}


@pytest.mark.parametrize("row", NORMAL_ROWS)
def test_normal_row(row):
    result = recovered(row)
    found = [getattr(result, field) for field in FIELDS]
    assert [result.bic, result.null] == pytest.approx([row.bic, row.null], abs=1e-8)
    assert found == pytest.approx([getattr(row, field) for field in FIELDS], abs=0.0011)
    assert found == pytest.approx(RECOMPUTED[row.p, row.r], abs=1e-4)


def test_the_rerun_singles_out_the_impossible_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(errors, "REPLICATIONS", 5)
    monkeypatch.setattr(errors, "ROWS", [ROWS[1], ROWS[5], *ROWS[-4:-1]])
    gbic.run(tmp_path)
    lines = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    outside = {line[1]: line[-1].strip(" |").split(", ") for line in lines if len(line) == 9}
    assert "BIC" in outside["bernoulli"]
    assert "GBIC" in outside["cauchy"]
    assert "BIC" not in outside["normal"]
    assert (tmp_path / "gbic-errors.png").exists()
