"""Every catalogue family meets the accuracy target, and is in the manual's table."""

import re

import pytest

import symgbic
from symgbic.source import Source
from symgbic.spec import catalogue
from tests.support import ROOT


def test_the_table_lists_every_family():
    page = (ROOT / "docs" / "catalogue.md").read_text("utf-8").partition("| Family |")[2]
    assert re.findall(r"^\| `(\w+)`", page, re.MULTILINE) == catalogue.names()


@pytest.mark.sliced(name={"bernoulli", "borel", "gamma", "lindley"})
@pytest.mark.parametrize("name", catalogue.names())
def test_accuracy_target(name):
    family = Source.of(name).family()
    unset = [q.name for q in family.known if q.name in family.constants and q.default is None]
    rows = symgbic.verify(name, **dict.fromkeys(unset, 3))["kernels"]
    # Quadrature over several parameters or coordinates would take too long.
    optional = ("log_C", "evidence") * (family.k > 1) + ("domain",) * (len(family.y) > 1)
    measured = [row for row in rows if row["kernel"] not in optional or row["points"]]
    assert [row for row in measured if row["status"] != "ok"] == []
