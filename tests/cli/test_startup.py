"""A command imports only what it needs."""

import json

import pytest

from tests.support import finish, start_python
from tests.tables.test_streaming import counts, save

#: SciPy loads scipy.linalg with scipy.special, so that cannot be among them.
HEAVY = {
    "dask", "jinja2", "matplotlib", "mpmath", "pandas", "pyarrow.dataset", "scipy.integrate",
    "scipy.optimize", "scipy.sparse", "scipy.stats", "sympy",
}  # fmt: skip
SCRIPT = """
import json, sys
from symgbic.cli.main import cli
compiled = []
sys.addaudithook(lambda event, values: event == "compile" and compiled.append(str(values[1])))
cli(sys.argv[1:], standalone_mode=False)
print(json.dumps([list(sys.modules), compiled]))
"""


def loaded(*arguments):
    modules, compiled = json.loads(finish(start_python("-c", SCRIPT, *arguments)).splitlines()[-1])
    return set(modules), compiled


@pytest.mark.parametrize("command", ["--help", "families"])
def test_listing_needs_no_numerical_library_but_numpy(command):
    assert not loaded(command)[0] & {*HEAVY, "pyarrow", "scipy"}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_evidence_from_a_shipped_module(tmp_path, name):
    path = save(tmp_path / name, **counts())
    options = ("--family", "poisson", "--y", "y", "--group", "g", "--set", "exposure=2*pi")
    assert not loaded("evidence", path, *options)[0] & HEAVY


def test_a_cached_module_is_neither_derived_nor_compiled_again(tmp_path):
    path = save(tmp_path / "a.csv", **counts())
    arguments = ("evidence", path, "--family", "geometric", "--y", "y", "--group", "g")
    loaded(*arguments)
    modules, compiled = loaded(*arguments)
    assert not modules & HEAVY
    assert not [name for name in compiled if "family_" in name]
