"""The examples in the README and the manual run, and print what the pages show.

docs/architecture.md says how to mark a block.
"""

import os
import re
import shutil
import subprocess
import sys
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import pytest

from symgbic.cli.main import cli
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/*.md")]
BLOCK = re.compile(
    r"^```(?P<info>[^\n]*)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?", re.M | re.S
)
# tools/run.py would install the project, which is already here.
PRELUDE = """
set -euo pipefail
python() {
    if [ "$1" = tools/run.py ]; then shift; symgbic "$@"; else "$DOCS_PYTHON" "$@"; fi
}
python3() { python "$@"; }
symgbic() { "$DOCS_PYTHON" -m symgbic "$@"; }
"""
SHELLS = ("sh", "bash", "shell")
NOT_CODE = ("text", "toml", "json", "csv", "math", "latex", "mermaid")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: p.relative_to(ROOT).as_posix())


def run_shell(code):
    if os.name == "nt" or not shutil.which("bash"):
        pytest.skip("the shell examples need bash")
    env = os.environ | {"DOCS_PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run(
        ["bash", "-c", PRELUDE + code], env=env, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


def run_examples(text, capsys):
    """Run a page's blocks in order, in the current folder. Python blocks share their names."""
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, *marks = block["info"].split() or [""]
        code = block["code"]
        if marks == ["no-run"]:
            continue
        if marks:
            assert marks[0].startswith("file="), f"Unknown mark: {block['info']}"
            Path(marks[0].removeprefix("file=")).write_text(code, "utf-8")
            continue
        if language in NOT_CODE:
            continue
        assert language in ("python", *SHELLS), f"Name this block's language:\n{code}"
        if language == "python":
            sys.path_importer_cache.pop(os.getcwd(), None)  # A module may be new since last time.
            exec(compile(code, "<example>", "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = run_shell(code)
        if shown := block["output"]:
            same = OutputChecker().check_output(shown, printed, ELLIPSIS | NORMALIZE_WHITESPACE)
            assert same, f"{code}\nprints\n\n{printed}\nbut the page shows\n\n{shown}"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(os.getcwd())
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@every_page
@pytest.mark.usefixtures("folder")
def test_examples_run(page, capsys):
    run_examples(page.read_text("utf-8"), capsys)


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert False\n```\n",
        "```python\nprint(1)\n```\n\n```text\n2\n```\n",
        "```sh\nfalse\ntrue\n```\n",
        "```\nprint(1)\n```\n",
    ],
)
def test_a_wrong_example_fails(text, capsys):
    with pytest.raises(AssertionError):
        run_examples(text, capsys)


@every_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []


def test_the_manual_names_every_command_and_option():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name, command in cli.commands.items():
        options = [each for param in command.params for each in param.opts if each[:2] == "--"]
        assert [word for word in (f"symgbic {name}", *options) if word not in manual] == []


def test_ci_runs_the_commands_of_the_readme():
    commands = re.findall(r"^python3 tools/run.py .*", PAGES[0].read_text("utf-8"), re.M)[:2]
    script = (ROOT / ".ci" / "run").read_text("utf-8")
    assert [command in script for command in commands] == [True, True]
