"""A study answers with no command line, and prints as the command does."""

import pytest

from symgbic.document.display import render
from symgbic.study import answers
from symgbic.study.grouped import Study
from tests.support import ROOT, run, run_json

KICKS = ROOT / "examples" / "horse_kicks.csv"
ASK = {
    "evidence": answers.evidence,
    "check": answers.check,
    "posterior": lambda study: answers.posterior(study, 0.9, None, details=False),
}


@pytest.mark.parametrize("command", ASK)
def test_an_answer_is_the_commands(command):
    answer = ASK[command](Study((KICKS,), "poisson", ("deaths",), "corps"))
    arguments = (command, KICKS, "--family", "poisson", "--y", "deaths", "--group", "corps")
    assert str(answer) == run(*arguments)[1].rstrip("\n")
    reading = {"dropped_rows": 0, "reading_notes": []}
    assert answer.as_dict() | reading == run_json(*arguments)


@pytest.mark.parametrize("style", ["text", "markdown", "latex", "html"])
def test_every_format_has_the_verdict_and_the_figures(style):
    answer = answers.evidence(Study((KICKS,), "poisson", ("deaths",), "corps"))
    fields, page = answer.as_dict(), render(answer.document(), style)
    assert fields["verdict"] in page
    for name in ("exact", "pooled", "gbic"):
        assert f"{fields[name]:.6f}" in page
