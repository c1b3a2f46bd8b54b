"""What users get works away from the checkout: the wheel, and a generated module on its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, run, run_json

KICKS = ROOT / "examples" / "horse_kicks.csv"
MAIN_JOB = ("evidence", KICKS, "--family", "poisson", "--y", "deaths", "--group", "corps")
GEOMETRIC = ROOT / "symgbic" / "families" / "geometric.toml"

# Importing a name that sys.modules maps to None raises ImportError.
ALONE = """
import csv, sys
blocked = "symgbic", "sympy", "jinja2", "mpmath", "pyarrow", "pandas", "click", "platformdirs"
sys.modules.update(dict.fromkeys(blocked))
import model
rows = list(csv.DictReader(open(sys.argv[1])))
groups = model.summarize([int(row["deaths"]) for row in rows], [row["corps"] for row in rows])
print(model.evidence(groups).as_dict()["exact"])
"""
# mpmath comes only with the deriving stage, and Jinja only with the emitter.
WITHOUT_THE_COMPILER = """
import sys
import symgbic
from symgbic.cli.main import cli
symgbic.build(sys.argv[-3])
cli(standalone_mode=False)
assert not {"sympy", "jinja2", "mpmath"} & set(sys.modules)
"""


def python(*arguments, cwd, **env):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=inherited | {"PYTHONUTF8": "1"} | {name: str(value) for name, value in env.items()},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def exact_in_checkout(family):
    return pytest.approx(run_json(*MAIN_JOB, "--family", family)["exact"], abs=1e-9)


def install_from_sdist(folder):
    """The wheel is built from the sdist, so a file missing from either one is noticed."""
    python("-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    python("-m", "tarfile", "-e", sdist, folder / "source", cwd=folder)
    (source,) = (folder / "source").iterdir()
    python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    shutil.rmtree(source)
    (wheel,) = folder.glob("*.whl")
    options = "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"
    python("-m", "pip", "install", *options, "--target", folder / "site", wheel, cwd=folder)
    return folder / "site"


@pytest.mark.parametrize("family", ["poisson", GEOMETRIC], ids=["shipped", "new"])
def test_a_generated_module_needs_only_numpy_and_scipy(family, tmp_path):
    assert run("generate", family, "-o", tmp_path / "model.py")[0] == 0
    assert float(python("-c", ALONE, KICKS, cwd=tmp_path)) == exact_in_checkout(family)


@pytest.mark.parametrize("family", ["poisson", GEOMETRIC], ids=["shipped", "cached"])
def test_a_built_family_does_not_import_sympy(family):
    expected = exact_in_checkout(family)
    job = *MAIN_JOB, "--family", family, "--format", "json"
    assert json.loads(python("-c", WITHOUT_THE_COMPILER, *job, cwd=ROOT))["exact"] == expected


def test_the_wheel_works_outside_the_checkout(tmp_path):
    site = install_from_sdist(tmp_path)
    place = {"cwd": tmp_path, "PYTHONPATH": site, "SYMGBIC_CACHE": tmp_path / "cache"}
    assert python("-c", "import symgbic; print(symgbic.__file__)", **place).startswith(str(site))
    assert (site / "symgbic" / "py.typed").is_file()
    assert list(site.glob("symgbic-*.dist-info/licenses/LICENSE"))

    (command,) = site.glob("*/symgbic.exe" if os.name == "nt" else "bin/symgbic")
    printed = python(command, *MAIN_JOB, "--format", "json", **place)
    assert json.loads(printed)["exact"] == exact_in_checkout("poisson")
    assert not (tmp_path / "cache" / "heads").exists(), "the shipped head was derived again"

    python(command, "generate", GEOMETRIC, "-o", "model.py", **place)
    assert float(python("-c", ALONE, KICKS, cwd=tmp_path)) == exact_in_checkout(GEOMETRIC)
