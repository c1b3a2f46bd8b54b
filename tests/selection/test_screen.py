"""Screening binary variables, against a list of all hypotheses and against simulation."""

import csv
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import symgbic
from symgbic.selection.screening import posterior
from symgbic.selection.screening.counts import Counts
from tests.support import refusal, run, run_json
from tools import calibration


def screened(ones, sizes, prior=None, strata=False):
    names = tuple(map(str, range(len(ones[0]))))
    counts = Counts(names, ("a", "b"), np.array(sizes), np.array(ones))
    return posterior.screen_counts(counts, prior, strata)


def hyperprior(strata, points=100):
    """The Beta's parameters and their weights, by Gauss's rule on the unit square."""
    x, w = special.roots_legendre(points)
    angle = np.pi * (x + 1) / 4
    x, w = np.sin(angle) ** 2, w * np.sin(2 * angle) * np.pi / 4
    mean = np.repeat(x, points)
    beta = np.tile(x, points) * (8 if strata else 4 / (mean * (1 - mean)))
    return mean * beta, (1 - mean) * beta, np.outer(w, w).ravel()


def likelihoods(ones, sizes, a, b):
    """Of one variable, if it is the same and if it differs."""
    pooled, first, second = (
        np.exp(special.betaln(a + t, b + (n - t)) - special.betaln(a, b))
        for t, n in zip((ones.sum(), *ones), (sizes.sum(), *sizes), strict=True)
    )
    return pooled, first * second


def enumerated(ones, sizes, prior, strata):
    """All hypotheses, their log likelihoods, and their log prior probabilities."""
    a, b, weights = hyperprior(strata)
    average = np.round((ones / sizes[:, None]).mean(0), 12)
    levels = strata * ((average >= 0.2) + 1 * (average > 0.8))
    masks = np.array(list(itertools.product([0, 1], repeat=len(average))))
    logs, log_priors = np.zeros((2, len(masks)))
    for members in levels == np.unique(levels)[:, None]:
        halves = []
        for half in np.array_split(np.flatnonzero(members), 2):
            products, index = np.sqrt(weights)[None], np.zeros(len(masks), int)
            for k in half:
                same, differs = likelihoods(ones[:, k], sizes, a, b)
                top = max(same.max(), differs.max())
                index, logs = index + len(products) * masks[:, k], logs + np.log(top)
                products = np.concatenate([products * (same / top), products * (differs / top)])
            halves.append((products, index))
        (left, i), (right, j) = halves
        logs += np.log(left @ right.T)[i, j]
        count, p = masks[:, members].sum(1), members.sum()
        chance = (
            stats.binom.pmf(count, p, prior) if prior else stats.betabinom.pmf(count, p, 0.5, 1)
        )
        log_priors += np.log(chance / special.comb(p, count))
    return masks, logs, log_priors


def drawn(rng, p, sizes, prior, shape):
    rates, differs = rng.beta(*shape, (2, p)), rng.random(p) < prior
    return rng.binomial(sizes[:, None], np.where(differs, rates, rates[0])), differs


@pytest.mark.parametrize("seed", range(28))
def test_twelve_variables_match_the_list_of_all_hypotheses(seed):
    rng = np.random.default_rng(seed)
    sizes, strata = rng.integers(2, 70, 2), seed % 4 >= 2
    prior = None if seed % 2 else float(rng.choice([0.5, 0.5, 0.1, 0.8]))
    ones, _ = drawn(rng, 12, sizes, rng.random(), np.exp(rng.uniform(-1.5, 3, 2)))
    result = screened(ones, sizes, prior, strata)
    masks, logs, log_priors = enumerated(ones, sizes, prior, strata)
    total = special.logsumexp(logs + log_priors)
    chances = np.exp(logs + log_priors - total)
    assert abs(result.log_evidence - total) < result.log_evidence_error + 1e-7
    for variable, expected in zip(result.variables, chances @ masks, strict=True):
        assert abs(variable.probability - expected) < variable.error < 1e-4
    mean = chances @ masks.mean(1)
    spread = np.sqrt(chances @ (masks.mean(1) - mean) ** 2)
    assert (result.share, result.share_sd) == pytest.approx((mean, spread), abs=1e-6)

    levels = np.array([v.stratum for v in result.variables])
    peers = levels == levels[:, None]
    shares = prior or (peers @ (chances @ masks) + 0.5) / (peers.sum(1) + 1.5)
    at_share = logs + (masks * special.logit(shares)).sum(1)
    (found,) = np.flatnonzero((masks == [v.in_best for v in result.variables]).all(1))
    assert at_share[found] == pytest.approx(at_share.max(), abs=1e-6)
    gap = abs(result.best_log_probability - np.log(chances[found]))
    assert gap < result.best_log_probability_error + 1e-7


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_sixty_variables_match_a_product_rule(share):
    """The Gauss–Jacobi rule of 31 points is exact in the share, whose power is at most 60."""
    sizes = np.array([15, 40])
    ones, _ = drawn(np.random.default_rng(0), 60, sizes, share, (1, 3))
    a, b, weights = hyperprior(False, 130)
    same, differs = np.array([likelihoods(each, sizes, a, b) for each in ones.T]).swapaxes(0, 1)
    logs, given = [], []
    for w, weight in zip(*special.roots_sh_jacobi(31, 0.5, 0.5), strict=True):
        mixed = (1 - w) * same + w * differs + 1e-300
        by_node = np.log(mixed).sum(0) + np.log(weight / 2 * weights)
        logs.append(special.logsumexp(by_node))
        given.append(w * differs / mixed @ special.softmax(by_node))
    result = screened(ones, sizes)
    assert result.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-6)
    for variable, expected in zip(result.variables, special.softmax(logs) @ given, strict=True):
        assert abs(variable.probability - expected) < variable.error < 1e-5


@pytest.mark.parametrize("share", calibration.SHARES)
@pytest.mark.parametrize(("truth", "arms"), [("uniform", (20, 30)), ("rare", (80, 160))])
def test_the_defaults_are_calibrated_and_learn_the_share(truth, arms, share):
    found = calibration.simulate(truth, share, arms, 20_000, 2)
    assert len(found.gaps) >= 4
    assert np.abs(found.gaps).max() < 0.05
    assert found.share == pytest.approx(share, rel=0.1)


def test_when_nothing_differs_nothing_is_found():
    sizes = np.array([30, 50])
    result = screened(drawn(np.random.default_rng(0), 1000, sizes, 0, (1, 3))[0], sizes)
    assert (result.prior, result.best) == (None, [])
    assert result.share < 0.01


def test_the_best_hypothesis_follows_the_probabilities_when_the_data_are_weak():
    sizes = np.array([10, 10])
    result = screened(drawn(np.random.default_rng(0), 1000, sizes, 0.5, (1, 1))[0], sizes)
    assert all(
        v.in_best == (v.probability > 0.5)
        for v in result.variables
        if abs(v.probability - 0.5) > 0.05
    )


@pytest.mark.parametrize("prior", [0.5, 0.1])
def test_strata_chosen_from_the_data_spare_the_high_probabilities(prior):
    ones, differs = drawn(np.random.default_rng(1), 4000, np.array([40, 60]), prior, (1, 1))
    found = np.array(list(screened(ones, [40, 60], prior, True).probabilities.values()))
    assert differs[found > 0.9].mean() == pytest.approx(found[found > 0.9].mean(), abs=0.01)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 10**6), st.integers(1, 10**4))
def test_swapping_treatments_and_outcomes_changes_nothing(seed, p, first, second):
    sizes = np.array([first, second])
    ones, _ = drawn(np.random.default_rng(seed), p, sizes, 0.3, (0.4, 0.7))
    plain, swapped = screened(ones, sizes), screened((sizes[:, None] - ones)[::-1], sizes[::-1])
    assert swapped.probabilities == pytest.approx(plain.probabilities, abs=1e-5)
    assert swapped.best_log_probability == pytest.approx(plain.best_log_probability, abs=1e-4)


def test_large_samples_clear_variables_that_all_have_one_probability():
    result = screened(np.random.default_rng(0).binomial(10**5, 0.3, (2, 100)), [10**5] * 2)
    assert len(result.best) <= 2
    assert np.median(list(result.probabilities.values())) < 0.05


def test_one_row_a_treatment_has_a_closed_form():
    # P(1, 0) = E μ(1 − μ) if they differ, and that times E β / (β + 1) = 1 − log(9) / 8 if not.
    result = symgbic.screen([[1], [0]], ["a", "b"], prior=0.5, strata=True)
    assert result.probabilities["y1"] == pytest.approx(1 / (2 - math.log(9) / 8), abs=1e-8)


def test_the_ends_of_the_middle_stratum_belong_to_it():
    result = screened([[1, 1, 7, 8], [2, 3, 9, 9]], [10, 10], strata=True)
    assert [v.stratum for v in result.variables] == ["low", "middle", "middle", "high"]


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    rows = [f"{i},{'xy'[i < 8]},{int(i < 8)},{'YN'[i % 2]},0" for i in range(20)]
    path.write_text("\n".join(["id,arm,=1+1,word,never", *rows]))
    return path


def test_the_command_agrees_with_the_function_and_keeps_names_as_text(data):
    i, out = np.arange(20), data.with_name("out.csv")
    y = {"=1+1": i < 8, "word": np.where(i % 2, "no", "yes"), "never": [0.0] * 20}
    expected = symgbic.screen(y, np.where(i < 8, "y", "x"))
    result = run_json("screen", data, "--group", "arm", "--ignore", "id", "--csv", out)
    assert {v["name"]: v["probability"] for v in result["variables"]} == expected.probabilities
    assert (result["best"], result["sizes"]) == (["=1+1"], [12, 8])
    rows = list(csv.reader(out.read_text(encoding="utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["name", "'=1+1", "word", "never"]
    assert run_json("screen", data, data, "--group", "arm", "--y", "word")["sizes"] == [24, 16]


def test_the_command_reports_the_share_and_takes_a_prior_and_strata(data):
    command = ("screen", data, "--group", "arm", "--ignore", "id")
    learnt, printed = run_json(*command), run(*command)[1]
    assert (learnt["prior"], learnt["variables"][0]["stratum"]) == (None, "all")
    assert f"estimated at {learnt['share']:.1%}" in " ".join(printed.split())
    assert "stratum" not in printed
    given = run_json(*command, "--prior", "0.1", "--strata")
    expected = screened([[0, 6, 0], [8, 4, 0]], [12, 8], 0.1, strata=True)
    assert (given["prior"], given["share"]) == (0.1, expected.share)
    assert "middle" in run(*command, "--strata")[1]


def test_bad_input_is_named(data):
    command = ("screen", data, "--group", "arm")
    assert "'id' has '2' in row 3" in refusal(*command)
    assert "more than two" in refusal("screen", data, "--group", "id", "--y", "word")
    assert "fewer than two" in refusal("screen", data, "--group", "never", "--y", "word")
    assert "no column 'wrd'" in refusal(*command, "--ignore", "wrd")
    assert "twice" in refusal(*command, "--y", "word,word")
    assert "holds the treatments" in refusal(*command, "--y", "arm")
    assert "below 1" in refusal(*command, "--prior", "nan")
    assert "data" in refusal(*command, "--y", "word", "--csv", data)
    assert data.read_text().startswith("id,arm")
    for missing in None, math.nan:
        with pytest.raises(symgbic.InputError, match="row 2"):
            symgbic.screen({"x": [1, missing]}, ["a", "b"])


def test_mites(data_sets):
    code, printed = run("screen", data_sets / "mite_presence.csv", "--group", "Topo")
    assert code == 0
    assert "of 35 variables" in printed
    assert "/44" in printed
    assert "/26" in printed
