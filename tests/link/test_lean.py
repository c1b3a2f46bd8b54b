"""Modules with only some functions: their size, their answers and their refusals."""

import ast
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import symgbic
from symgbic.loading import module_of
from symgbic.spec import catalogue
from tests.cases import Case
from tests.support import refusal, run

#: The most lines for one parameter with closed forms. The manual has today's figures.
LIMITS = {"kernels": 300, "gbic,laplace": 950, "evidence": 2500, None: 9000}
LARGEST = {"binomial", "nakagami", "negative_binomial", "normal", "poisson", "weibull"}
Y, GROUP = np.array([3, 1, 0, 0, 5, 9, 2, 6]), np.repeat(list("abcd"), 2)


def lean(only, name="poisson", **fixed):
    return module_of(symgbic.generate(name, only=only, **fixed))


def closed_form_case(name):
    case = Case(catalogue.locate(name))
    model = case.module.MODEL
    if model.k > 1 or not model.terms or model.closed_mle is None:
        pytest.skip("it has several parameters, or no closed form")
    return case, {
        q.name: q.fixed for q in model.known if q.fixed is not None and q.name in case.known
    }


@pytest.mark.sliced(name=LARGEST)
@pytest.mark.parametrize("name", catalogue.names())
def test_size_and_answers(name):
    case, fixed = closed_form_case(name)
    for only, limit in LIMITS.items():
        assert symgbic.generate(name, only=only, **fixed).count("\n") <= limit
    samples, whole = case.samples(), case.module
    expected = whole.evidence(case.summarize(samples))
    case.module = lean("gbic,laplace", name, **fixed)
    groups = case.summarize(samples)
    found = case.module.gbic(groups), case.module.laplace(groups)
    assert found == pytest.approx((expected.gbic, expected.laplace), abs=1e-8)
    case.module = lean("evidence", name, **fixed)
    result = case.module.evidence(case.summarize(samples))
    assert result.notes == expected.notes
    for field in set(expected.FIELDS) - {"exact_error"}:
        assert getattr(result, field) == pytest.approx(getattr(expected, field), abs=1e-6)


@pytest.mark.parametrize("group", [GROUP, None])
def test_weights_boundary_groups_sums_and_a_uniform_prior(group):
    weights, found = [1, 0, 2, 1, 3, 1, 0, 0], []
    for module in lean("gbic,laplace,evidence"), lean(None), symgbic.build("poisson"):
        groups = module.summarize(Y, group, exposure=np.arange(1, 9), weights=weights)
        groups += pickle.loads(pickle.dumps(module.summarize(Y, group)))
        prior = module.Uniform(alpha=(0, 9), beta=(0, 9))
        result = module.evidence(groups, prior, null=0.3)
        found.append(
            [groups.p, module.gbic(groups), module.laplace(groups, prior), result.log_bf_null]
        )
    assert found[0] == pytest.approx(found[2], abs=1e-6)
    assert found[1] == pytest.approx(found[2], abs=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.summarize([1, 1.5]), "row 2 .* support"),
        (lambda m: m.summarize([1, np.nan]), "missing"),
        (lambda m: m.summarize([1, 2], ["a", None]), "labels are missing"),
        (lambda m: m.summarize([1, 2], exposure=[1, -1]), "exposure"),
        (lambda m: m.summarize([10**12, 10**12 + 5]), "no --only"),
        (lambda m: m.laplace(m.summarize(Y), "uniform on 0<alpha<1, 0<beta<1"), "no --only"),
        (lambda m: m.gbic(symgbic.build("poisson").summarize(Y)), "summarize"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(lean("gbic,laplace"))


def test_a_whole_module_takes_a_lean_summary(tmp_path):
    whole, groups = lean(None), lean("gbic").summarize(Y, GROUP)
    assert whole.evidence(groups).exact == whole.evidence(whole.summarize(Y, GROUP)).exact
    symgbic.write_report(whole, whole.summarize(Y, GROUP), tmp_path / "page.html")
    assert "poisson" in (tmp_path / "page.html").read_text("utf-8")


def test_an_unknown_verb_is_refused():
    assert "Did you mean 'laplace'" in refusal("generate", "poisson", "--only", "gbic,laplase")


def test_summary_from_totals():
    poisson = symgbic.build("poisson")
    rows = poisson.summarize(Y, GROUP, exposure=1.5)
    totals = poisson.summarize_totals(rows.t, rows.r, rows.n, rows.labels, rows.log_h)
    found, expected = (poisson.evidence(x).as_dict() | {"exact_error": 0} for x in (totals, rows))
    assert found == expected
    for t, r in ([1, -1], 1), ([1, 2], [1, -1]), ([1, np.nan], 1):
        with pytest.raises(ValueError, match="row 2"):
            poisson.summarize_totals(t, r)
    with pytest.raises(ValueError, match="no binomial rows"):
        symgbic.build("binomial").summarize_totals([3, 0, 6], 5)


def test_a_formatter_makes_no_edit(tmp_path):
    path, only = tmp_path / "counts.py", ("--only", "evidence")
    run("generate", "poisson", *only, "-o", path)
    original = path.read_text("utf-8")
    assert f"symgbic {symgbic.__version__}. MIT licence" in original.partition("\n")[0]
    subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", path], check=True)
    formatted = path.read_text("utf-8")
    assert formatted != original
    assert run("generate", path, *only, "-o", path)[0] == 0
    assert path.read_text("utf-8") == original
    path.write_text(formatted.replace("1e-7", "1e-6"), encoding="utf-8")
    assert "has been edited" in refusal("generate", path, "-o", path)


@pytest.mark.parametrize("only", ["gbic,laplace", "evidence"])
def test_every_name_of_the_engine_is_read(only):
    text = symgbic.generate("poisson", only=only)
    nodes = list(ast.walk(ast.parse(text)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    assert {node.id for node in names if node.id.isupper()} - read <= {"SPEC", "FIELDS"}
    engine = ast.parse(text.partition("# ---- The engine")[2].partition("\n")[2])
    for function in (node for node in engine.body if isinstance(node, ast.FunctionDef)):
        inside = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        assert {each.arg for each in function.args.args} <= inside, function.name


def test_ruff_s_default_rules_pass(tmp_path):
    for name, only in itertools.product(("poisson", "normal", "weibull", "gamma", "borel"), LIMITS):
        path = tmp_path / f"{name}_{list(LIMITS).index(only)}.py"
        path.write_text(symgbic.generate(name, only=only), encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
