"""Every reference data set, and its made-up twin, runs from the command line as it is."""

import csv
import math

import pytest

from tests.support import run_json

BINOMIAL, POISSON = "evidence --family binomial", "evidence --family poisson"
NORMAL = "evidence --family normal"
COMMANDS = {
    "aircon_proschan": "evidence --family exponential --y time --group aircraft",
    "cancer_mortality": f"{BINOMIAL} --y y --set trials=n",
    "cbpp": f"{BINOMIAL} --y incidence --set trials=size --group herd",
    "contraception": "evidence --family bernoulli --y use --group district",
    "dyestuff": f"{NORMAL} --y Yield --group Batch",
    "efron_morris": f"{BINOMIAL} --y Hits --set trials=At-Bats",
    "eight_schools": f"{NORMAL} --y y --set sigma=sigma",
    "hald_cement": "select --y y",
    "heart_transplants": f"{POISSON} --y y --set exposure=e",
    "horse_kicks": f"{POISSON} --y deaths --group corps",
    "housing": "evidence --family categorical --y Sat --weights Freq --group Infl,Type,Cont",
    "insect_sprays": f"{POISSON} --y count --group spray",
    "lahman_career": f"{BINOMIAL} --y H --set trials=AB",
    "mite_presence": "screen --group Topo",
    "morley": f"{NORMAL} --y Speed --group Expt",
    "orobanche": f"{BINOMIAL} --y y --set trials=n --group dilution",
    "pigeons": "evidence --family von_mises --y bearing --group treatment --set period=360",
    "pima": "select --y type",
    "pumps": f"{POISSON} --y x --set exposure=t",
    "radon": f"{NORMAL} --y log.radon --group county",
    "rat_tumours": f"{BINOMIAL} --y y --set trials=K",
    "scotland_lip": f"{POISSON} --y y --set exposure=E",
    "sleepstudy": "regress --y Reaction --x Days --group Subject",
    "surgical": f"{BINOMIAL} --y y --set trials=K",
    "toothgrowth": f"{NORMAL} --y len --group supp,dose",
    "uscrime": "select --y y",
}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.sliced(every=3)
def test_data_set_runs_unedited(data_sets, name):
    path, (command, *options) = data_sets / f"{name}.csv", COMMANDS[name].split()
    result = run_json(command, path, *options)
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    groups = len(rows)
    if "--group" in options:
        names = options[options.index("--group") + 1].split(",")
        groups = len({tuple(row[name] for name in names) for row in rows})
    observations = sum(int(row.get("Freq", 1)) for row in rows)
    if command == "screen":
        assert (len(result["sizes"]), sum(result["sizes"])) == (groups, observations)
        assert len(result["variables"]) == len(rows[0]) - 1
    elif command == "select":
        assert result["observations"] == observations
        assert len(result["inclusion"]) == len(rows[0]) - 1
    else:
        assert result["groups"] == groups
        if not any(option.startswith(("trials", "exposure", "sigma")) for option in options):
            assert result["observations"] == observations
    if command == "evidence":
        assert math.isfinite(result["log_bf_pooled"])
        assert result["exact_error"] < 1e-4
