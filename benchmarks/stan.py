"""Stan's effective draws a second: the collapsed model, and the same with a θ for each group."""

import csv
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import symgbic
from benchmarks.timing import print_table
from symgbic.languages.running import absence, compile_stan, run_tool, stan_table, stan_tool

FORMS = ("collapsed", "centred", "non-centred")
CHAINS, DRAWS = 4, 1000
#: The manual's model. Its rivals are vectorised, and the second writes θ as centre + τ z.
MODEL = """
data {
  int form, P;
  array[P] int deaths, operations;
}
transformed data {
  real pooled = 1.0 * sum(deaths) / sum(operations);
}
parameters {
  real centre;
  real<lower=0> tau;
  vector[form ? P : 0] z;
}
model {
  real beta = -1 / (binomial_d2A(centre) * square(tau));
  real alpha = -beta * binomial_dA(centre);
  tau ~ cauchy(0, 0.5);
  target += (pooled * centre + binomial_A(centre)) / (pooled * (1 - pooled));
  if (form == 0) {
    for (i in 1:P) target += binomial_log_marginal(deaths[i], operations[i], alpha, beta);
  } else {
    vector[P] theta = form == 1 ? z : centre + tau * z;
    target += P * (binomial_log_C(alpha, beta) + (form == 2) * log(tau));
    target += alpha * sum(theta) - beta * sum(log1p_exp(theta));
    deaths ~ binomial_logit(operations, theta);
  }
}
"""


def _data_sets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    surgery = Path(__file__).parent.parent / "examples" / "surgery.csv"
    yield "12 hospitals", *np.loadtxt(surgery, int, delimiter=",", skiprows=1, usecols=(2, 1)).T
    rng = np.random.default_rng(0)
    for tau in 0.5, 0.05:
        trials, beta = rng.integers(20, 200, 100), 1 / (0.1 * 0.9 * tau**2)
        rates = rng.beta(0.1 * beta, 0.9 * beta, len(trials))
        yield f"100 groups, τ = {tau}", rng.binomial(trials, rates), trials


def _sampled(program: Path, data: dict[str, object]) -> str:
    """The smaller bulk ESS of the centre and τ, over processor time with warm-up."""
    folder, outputs = program.parent, [f"chain{j}.csv" for j in range(CHAINS)]
    (folder / "data.json").write_text(json.dumps(data))
    (folder / "start.json").write_text(json.dumps({"centre": -2.0, "tau": 0.3}))
    start = os.times().children_user
    for seed, output in enumerate(outputs, 1):
        options = f"sample num_samples={DRAWS} data file=data.json random seed={seed}"
        run_tool(folder, program, *options.split(), "init=start.json", "output", f"file={output}")
    seconds = os.times().children_user - start
    (summary := folder / "summary.csv").unlink(missing_ok=True)
    run_tool(folder, stan_tool("stansummary"), "-c", summary, *outputs)
    rows = csv.DictReader(x for x in summary.read_text().splitlines() if not x.startswith("#"))
    effective = np.min([float(x["ESS_bulk"]) for x in rows if x["name"] in ("centre", "tau")])
    divergent = sum(stan_table(folder / output)["divergent__"].sum() for output in outputs)
    rate = "a chain stuck" if np.isnan(effective) else f"{effective / seconds:,.0f}"
    return rate + f" ({divergent:.0f} divergent)" * bool(divergent)


def _rows(program: Path) -> Iterator[list[object]]:
    for name, deaths, operations in _data_sets():
        data = {"P": len(deaths), "deaths": deaths.tolist(), "operations": operations.tolist()}
        yield [name, *(_sampled(program, data | {"form": j}) for j in range(len(FORMS)))]


def run() -> None:
    if reason := absence("stan"):
        print(f"\nThere is no table for Stan. {reason}")
        return
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "hospitals.stan"
        model.write_text(symgbic.generate("binomial", language="stan") + MODEL, "utf-8")
        program = compile_stan(model, optimisation=3)
        print_table("Effective draws a second in Stan", ("data", *FORMS), _rows(program))
