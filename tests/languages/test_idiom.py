"""The files as their users call them, and the manual's examples."""

import re
import subprocess

import numpy as np
import pytest
from scipy import special
lazy import jax

import symgbic
from symgbic.languages.running import run_tool, stan_table, stan_tool
from tests.languages.support import file_of, needs
from tests.support import ROOT
from tests.test_docs import folder, run_examples  # noqa: F401

R_CHECKS = """
options(warn = 2)
for (name in c("binomial", "normal_mean_variance", "multivariate_normal")) {
  sys.source(paste0(name, ".R"), assign(name, new.env()))
}
refuses <- function(call, words) grepl(words, tryCatch(call, error = conditionMessage))
y <- matrix(c(0, 3, NA, 11), 2)
points <- data.frame(a = c(0.5, 1), b = c(-0.5, -2))
stopifnot(
  all.equal(binomial$logpdf(y, qlogis(0.3), 10), dbinom(y, 10, 0.3, log = TRUE)),
  is.finite(binomial$log_marginal_gradient(50000L, 2000000000L, 70000L, 2000000000L)),
  identical(binomial$log_marginal(numeric(), 10, 2, 5), numeric()),
  identical(dim(binomial$log_marginal_gradient(y, 20, 2, 5)), c(4L, 2L)),
  refuses(binomial$mle(c(0.5, 1)), "no finite MLE"),
  all.equal(normal_mean_variance$logpdf(2, points), dnorm(2, c(0.5, 0.25), c(1, 0.5), log = TRUE)),
  all.equal(c(normal_mean_variance$mle(c(0.5, 1.25))), c(0.5, -0.5)),
  refuses(normal_mean_variance$A(c(1, -1, 1)), "theta needs 2 entries"),
  refuses(normal_mean_variance$A(c(1, 1)), "outside the domain"),
  identical(multivariate_normal$d2A(points)[2, , ], diag(-1, 2))
)
"""


@needs("r")
@pytest.mark.long
def test_r_recycles_and_keeps_shapes(tmp_path):
    for name in "binomial", "normal_mean_variance", "multivariate_normal":
        (tmp_path / f"{name}.R").write_text(file_of(name, "r").text, "utf-8")
    (tmp_path / "checks.R").write_text(R_CHECKS)
    assert run_tool(tmp_path, "Rscript", "checks.R") == ""


def jax_functions(family):
    exec(file_of(family, "jax").text, names := {})
    return names


@needs("jax")
def test_jax_broadcasts_and_transforms():
    poisson = jax_functions("poisson")
    t, alpha = np.array([[0], [255]], np.uint8), np.array([-1.0, 2.0, 3e11])
    expected = symgbic.build("poisson").log_marginal(t, 4, alpha, 7.0)
    assert np.array(poisson["log_marginal"](t, 4, alpha, 7.0)) == pytest.approx(expected, rel=1e-13)
    slope = jax.jit(jax.vmap(jax.grad(lambda a: poisson["log_marginal"](5, 4, a, beta=7))))(alpha)
    expected = symgbic.build("poisson").log_marginal_gradient(5, 4, alpha, 7.0)[0]
    assert np.array(slope) == pytest.approx(expected, rel=1e-13)
    assert np.isnan(poisson["mle"](0))
    # A row with no exposure and no events.
    by_exposure = jax.grad(lambda x: poisson["logpdf"](0, 0.5, exposure=x))
    assert float(by_exposure(0.0)) == pytest.approx(-np.exp(0.5))


@needs("jax")
@pytest.mark.long
def test_jax_has_second_derivatives_across_cases():
    marginal, points = jax_functions("binomial")["log_marginal"], np.array([-1, 2, 16, 1e5])
    bend = jax.vmap(jax.hessian(lambda a: marginal(0, 3, a, 1e6)))(points)
    expected = special.polygamma(1, 1e6 - points + 3) - special.polygamma(1, 1e6 - points)
    assert np.array(bend) == pytest.approx(expected * (points > 0), rel=1e-6, abs=1e-16)
    density = jax_functions("continuous_bernoulli")["logpdf"]
    bend = jax.vmap(jax.grad(jax.grad(lambda x: density(0.3, x))))(np.array([0, 1e-9, -800, 800]))
    assert np.array(bend) == pytest.approx([-1 / 12, -1 / 12, -(800.0**-2), -(800.0**-2)])


def run_section(title, capsys):
    """With the blocks that the test of the whole manual leaves, since they need other tools."""
    page = (ROOT / "docs" / "languages.md").read_text("utf-8")
    section = re.search(rf"^## {title}\n(.*?)^##", page, re.M | re.S)[1]
    assert " no-run" in section
    run_examples(section.replace(" no-run", ""), capsys)


@pytest.mark.long
@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("title", [pytest.param(x, marks=needs(x.lower())) for x in ("JAX", "R")])
def test_the_manual(title, capsys):
    run_section(title, capsys)


@needs("r")
@pytest.mark.long
@pytest.mark.usefixtures("folder")
def test_the_manuals_evidence_from_r(capsys):
    if subprocess.run(["Rscript", "-e", "library(jsonlite)"], capture_output=True).returncode:
        pytest.skip("R lacks the package jsonlite")
    run_section("The evidence from R", capsys)


@needs("stan")
@pytest.mark.long
@pytest.mark.usefixtures("folder")
def test_the_manuals_stan_model_agrees_with_posterior(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(stan_tool("stanc").parent.parent))
    run_section("Stan", capsys)
    draws = stan_table(tmp_path / "output.csv")
    columns = {"y": "deaths", "group": "hospital", "trials": "operations"}
    exact = symgbic.evidence("examples/surgery.csv", "binomial", **columns).posterior().as_dict()
    quantiles = {"overall": exact["overall"], "tau": exact["spread"]}
    for j, group in enumerate(exact["groups"], 1):
        quantiles[f"rate.{j}"] = {key: group[f"{key}_y"] for key in ("lower", "median", "upper")}
    for name, found in quantiles.items():
        shares = [np.mean(draws[name] < found[key]) for key in ("lower", "median", "upper")]
        # Four standard errors of a median, if half of the draws are effective.
        assert shares == pytest.approx([0.05, 0.5, 0.95], abs=4 / np.sqrt(2 * len(draws[name])))
    assert not draws["divergent__"].any()
