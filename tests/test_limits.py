"""Derivations end, whatever the formula, and leave nothing running."""

import io
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest

import symgbic
from symgbic import cache, compiler, limits
from symgbic.loading import module_of
from symgbic.source import Source
from symgbic.waiting import counting_seconds
from tests.support import ROOT, family_file


def greedy_search(source, search):
    """A task whose search for closed forms runs out of memory."""
    if search:
        hoard = b"x" * 400_000_000
        time.sleep(100)
        return str(len(hoard))
    return "numerics"


def endless(source, search):
    """One operation in C, which no signal handler or thread could interrupt."""
    return str(9**9 ** source.text.count("y") ** 2)


def asleep(source, search):
    time.sleep(100)


SOURCE = Source("yyy", "trial")


def children():
    return [child for child in psutil.Process().children() if "-P" in child.cmdline()]


def test_a_search_past_its_memory_falls_back(monkeypatch):
    monkeypatch.setenv("SYMGBIC_MEGABYTES", "350")
    with pytest.warns(UserWarning, match="350 MB .* numerics stand in"):
        assert limits.within_limits("tests.test_limits:greedy_search", SOURCE) == "numerics"
    assert not children()


def test_work_past_its_time_is_refused(monkeypatch):
    monkeypatch.setenv("SYMGBIC_SECONDS", "1.5")
    with pytest.raises(symgbic.InputError, match=r"1\.5 s \(SYMGBIC_SECONDS\).*Simplify"):
        limits.within_limits("tests.test_limits:endless", SOURCE)
    assert not children()


def test_the_catalogue_has_no_limit(monkeypatch):
    monkeypatch.setenv("SYMGBIC_SECONDS", "0.001")
    assert symgbic.derive("poisson").mle is not None


def test_a_bad_limit_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("SYMGBIC_SECONDS", "soon")
    with pytest.raises(symgbic.InputError, match="positive number"):
        symgbic.derive(family_file(tmp_path))


def test_numerics_give_the_same_evidence():
    text = compiler.compile_family(Source.of("poisson").family(), search=False)
    module = module_of(text)
    assert module.MODEL.closed_log_C is module.MODEL.closed_mle is None
    found, expected = (
        each.evidence(each.summarize([0, 3, 9, 4, 1])).exact
        for each in (module, symgbic.build("poisson"))
    )
    assert found == pytest.approx(expected, abs=1e-6)


def test_several_parameters_can_do_without_closed_forms():
    family = symgbic.Family(
        name="normal_both", A="theta1**2/(4*theta2) + log(-theta2/pi)/2", h=1, psi=["y", "y**2"]
    )
    derivation = compiler.derive_source(Source.of(family), search=False)
    assert derivation.mle is derivation.normaliser.log_C is None
    assert derivation.domain[1][1] == 0


def test_a_derivation_crosses_from_the_child_unchanged():
    path = ROOT / "symgbic" / "families" / "binomial.toml"
    assert symgbic.derive(path) == symgbic.derive("binomial")


def test_an_interrupt_leaves_no_child_and_no_module(monkeypatch, tmp_path):
    def interrupt(_):
        assert children()
        raise KeyboardInterrupt

    monkeypatch.setenv("SYMGBIC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(psutil.Process, "memory_info", interrupt)
    with pytest.raises(KeyboardInterrupt):
        symgbic.generate(family_file(tmp_path))
    assert not children()
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_file()]


def test_a_killed_parent_leaves_no_child():
    script = (
        "from tests.test_limits import *; limits.within_limits('tests.test_limits:asleep', SOURCE)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as parent:
        while not (found := psutil.Process(parent.pid).children()):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.kill()
    alive = found
    for _ in range(100):
        if alive and alive[0].is_running() and alive[0].status() != psutil.STATUS_ZOMBIE:
            _, alive = psutil.wait_procs(alive, timeout=0.3)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_progress_shows_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with counting_seconds("Working", quiet=0.5), counting_seconds("Deriving slow.toml"):
        for _ in range(300):
            time.sleep(0 if terminal.getvalue() else 0.1)
    assert terminal.getvalue().startswith("\rDeriving slow.toml: 1 s")
    assert terminal.getvalue().endswith(" \r")
    assert "Working" not in terminal.getvalue()


@pytest.mark.parametrize("changed", ["package/derivation/deep/er.py", "library/release.py"])
def test_the_cache_follows_subpackages_and_libraries(monkeypatch, tmp_path, changed):
    path = tmp_path / changed
    path.parent.mkdir(parents=True)
    library = mock.Mock(origin=str(tmp_path / "library" / "__init__.py"))
    monkeypatch.setattr("symgbic.version.PACKAGE", tmp_path / "package")
    monkeypatch.setattr(cache.importlib.util, "find_spec", lambda _: library)
    fingerprints = set()
    for version in ("1", "2", "1"):
        path.write_text(version)
        fingerprints.add(cache._compiler_digest.__wrapped__())
    assert len(fingerprints) == 2
