"""Generated modules: what they hold, where they may be written, and how they are cached."""

import ast
import difflib

import numpy as np
import pytest

import symgbic
from symgbic.link.stamp import for_keeping
from symgbic.source import Source
from tests.oracle import log_evidence
from tests.support import (
    data_file,
    family_file,
    finish,
    refusal,
    run,
    run_json,
    start_python,
)
from tools.regenerate import PAPERS_FAMILIES, shipped_files

Y, HOURS = [1, 0, 9, 4], [2.0, 1.5, 3.0, 0.5]


@pytest.fixture(scope="module")
def expected():
    return pytest.approx(log_evidence("poisson", Y, None, {"exposure": np.array(HOURS)}), abs=1e-6)


@pytest.mark.parametrize("name", PAPERS_FAMILIES)
def test_shipped_files_have_not_drifted(name):
    for path, text in shipped_files(name).items():
        shipped, fresh = path.read_text("utf-8").splitlines(True), text.splitlines(True)
        if diff := "".join(difflib.unified_diff(shipped, fresh, path.name, "fresh")):
            pytest.fail(f"Run python tools/regenerate.py.\n{diff}", pytrace=False)


def test_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    family = "negative_binomial"
    command = "-m", "symgbic", "generate", family
    processes = [
        start_python(*command, PYTHONHASHSEED=seed, SYMGBIC_CACHE=str(tmp_path / seed))
        for seed in ("1", "2")
    ]
    assert {finish(process) for process in processes} == {symgbic.generate(family)}


def test_module_runs_without_the_generator(tmp_path, expected):
    assert run("generate", "poisson", "-o", tmp_path / "counts.py")[0] == 0
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['symgbic', 'sympy', 'jinja2', 'mpmath']));"
        f"import counts; print(counts.evidence(counts.summarize({Y}, exposure={HOURS})).exact)"
    )
    assert float(finish(start_python("-c", script, PYTHONPATH=str(tmp_path)))) == expected


def test_own_file_is_replaced_and_remade_from_itself(tmp_path):
    path = tmp_path / "model.py"
    for family in "normal", "poisson", path:
        assert run("generate", family, "-o", path)[0] == 0
    assert path.read_text("utf-8") == symgbic.generate("poisson")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"print('mine')\n", "did not write it"),
        (lambda: b"", "did not write it"),
        (lambda: b"\xff\xfe\0", "did not write it"),
        (lambda: symgbic.generate("poisson").encode() + b"# A note.\n", "has been edited"),
    ],
)
def test_other_work_is_not_overwritten(tmp_path, content, cause):
    path = tmp_path / "model.py"
    path.write_bytes(content())
    assert cause in refusal("generate", "poisson", "-o", path)
    assert path.read_bytes() == content()
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_not_overwritten(tmp_path):
    link = tmp_path / "model.py"
    link.symlink_to(tmp_path / "elsewhere.py")
    assert "is a link" in refusal("generate", "poisson", "-o", link)
    assert link.is_symlink()


def test_failure_keeps_the_earlier_module(tmp_path):
    path = tmp_path / "model.py"
    run("generate", "poisson", "-o", path)
    assert "sign" in refusal("generate", family_file(tmp_path, A="exp(theta)"), "-o", path)
    assert path.read_text("utf-8") == symgbic.generate("poisson")


@pytest.mark.parametrize("name", ["my-family", "class", "numpy"])
@pytest.mark.sliced(every=3)
def test_awkward_name_suits_a_family_but_not_a_module(tmp_path, name):
    family = family_file(tmp_path, name=name)
    result = run_json("evidence", data_file(tmp_path, "y", *Y), "--family", family, "--y", "y")
    assert result["family"] == name
    assert result["exact"] == pytest.approx(log_evidence("poisson", Y, None, {}), abs=1e-6)
    assert "_family.py" in refusal("generate", family, "-o", tmp_path / f"{name}.py")


@pytest.mark.parametrize("name", ["E", "I", "N", "np", "x0", "special", "float", "self"])
@pytest.mark.sliced(every=3)
def test_awkward_name_of_a_known_quantity(tmp_path, name, expected):
    family = family_file(tmp_path, h=f"{name}^y / y!", size=name, known={name: 1})
    data = data_file(tmp_path, f"y,{name}", *(f"{y},{t}" for y, t in zip(Y, HOURS, strict=True)))
    result = run_json("evidence", data, "--family", family, "--y", "y", "--set", f"{name}={name}")
    assert result["exact"] == expected


@pytest.mark.parametrize("name", ["theta", "MODEL"])
def test_reserved_name_of_a_known_quantity(tmp_path, name):
    family = family_file(tmp_path, h=f"{name}^y / y!", size=name, known={name: 1})
    message = refusal("generate", family)
    assert repr(name) in message
    assert "Rename it" in message


def code_without_text(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


@pytest.mark.parametrize(
    "description",
    [
        '"""; raise SystemExit; """',
        "'''; raise SystemExit # \\N{x} \\x {{ 7 * 7 }} {% raw %} ends in \\",
        '\\"' * 100 + "; raise SystemExit",
    ],
    ids=["quotes", "escapes", "long"],
)
@pytest.mark.sliced(every=2)
def test_description_stays_text(tmp_path, description):
    plain = symgbic.generate(family_file(tmp_path, description="Counts"))
    family = family_file(tmp_path, description=description)
    assert code_without_text(symgbic.generate(family)) == code_without_text(plain)
    module = symgbic.build(family)
    assert description in " ".join(module.__doc__.split())
    assert Source(module.SPEC, "SPEC").table()["description"] == description


def test_concurrent_first_use(tmp_path):
    """Two processes, each with four threads, meet an empty cache."""
    script = (
        "import sys, symgbic; from concurrent.futures import ThreadPoolExecutor;"
        "(module,) = set(ThreadPoolExecutor(4).map(symgbic.build, sys.argv[1:] * 4));"
        f"print(module.evidence(module.summarize({Y})).exact)"
    )
    family, cache = family_file(tmp_path), tmp_path / "cache"
    processes = [start_python("-c", script, family, SYMGBIC_CACHE=str(cache)) for _ in range(2)]
    values = [float(finish(process)) for process in processes]
    assert values == pytest.approx([log_evidence("poisson", Y, None, {})] * 2, abs=1e-6)
    (kept,) = (path for path in cache.iterdir() if path.is_file())
    assert for_keeping(kept.read_text("utf-8")) == symgbic.generate(family, only="all")


def test_damaged_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMGBIC_CACHE", str(tmp_path / "cache"))
    family = family_file(tmp_path)
    text = symgbic.generate(family)
    (kept,) = (tmp_path / "cache").glob("*.py")
    kept.write_text(text[:5000], encoding="utf-8")
    assert symgbic.generate(family) == text == for_keeping(kept.read_text("utf-8"))


def test_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    family = family_file(tmp_path, name="uncached")
    monkeypatch.setenv("SYMGBIC_CACHE", str(family / "cache"))
    assert symgbic.build(family).mle(2.0) == pytest.approx(np.log(2))
