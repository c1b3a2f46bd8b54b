"""Screening binary variables, against a list of all hypotheses and against simulation."""

import csv
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import symgbic
from symgbic.selection.screening import posterior
from symgbic.selection.screening.counts import Counts
from tests.support import SHARED, needs_real_data, refusal, run, run_json


def screened(ones, sizes, prior=0.5):
    names = tuple(map(str, range(len(ones[0]))))
    return posterior.screen_counts(
        Counts(names, ("a", "b"), np.array(sizes), np.array(ones)), prior
    )


def enumerated(ones, sizes, prior, points=100):
    """All hypotheses and their log joint probabilities, by Gauss's rule on the unit square."""
    x, w = special.roots_legendre(points)
    angle = np.pi * (x + 1) / 4
    x, w = np.sin(angle) ** 2, w * np.sin(2 * angle) * np.pi / 4
    mean, beta = np.repeat(x, points), np.tile(8 * x, points)
    a, b, weights = mean * beta, (1 - mean) * beta, np.outer(w, w).ravel()

    def term(t, n):
        return np.exp(special.betaln(a + t, b + (n - t)) - special.betaln(a, b))

    average = np.round((ones / sizes[:, None]).mean(0), 12)
    masks = np.array(list(itertools.product([0, 1], repeat=len(average))))
    logs = np.zeros(len(masks))
    for members in average < 0.2, (average >= 0.2) & (average <= 0.8), average > 0.8:
        halves = []
        for half in np.array_split(np.flatnonzero(members), 2):
            products, index = np.sqrt(weights)[None], np.zeros(len(masks), int)
            for k in half:
                same = (1 - prior) * term(ones[:, k].sum(), sizes.sum())
                differs = prior * term(ones[0, k], sizes[0]) * term(ones[1, k], sizes[1])
                top = max(same.max(), differs.max())
                index, logs = index + len(products) * masks[:, k], logs + np.log(top)
                products = np.concatenate([products * (same / top), products * (differs / top)])
            halves.append((products, index))
        (left, i), (right, j) = halves
        logs += np.log(left @ right.T)[i, j]
    return masks, logs


def drawn(rng, p, sizes, prior, shape):
    rates, differs = rng.beta(*shape, (2, p)), rng.random(p) < prior
    return rng.binomial(sizes[:, None], np.where(differs, rates, rates[0])), differs


@pytest.mark.parametrize("seed", range(25))
def test_twelve_variables_match_the_list_of_all_hypotheses(seed):
    rng = np.random.default_rng(seed)
    sizes, prior = rng.integers(2, 70, 2), float(rng.choice([0.5, 0.5, 0.1, 0.8]))
    ones, _ = drawn(rng, 12, sizes, rng.random(), np.exp(rng.uniform(-1.5, 3, 2)))
    result, (masks, logs) = screened(ones, sizes, prior), enumerated(ones, sizes, prior)
    total = special.logsumexp(logs)
    found = (masks == [v.in_best for v in result.variables]).all(1)
    assert logs[found][0] == pytest.approx(logs.max(), abs=1e-7)
    assert abs(result.log_evidence - total) < result.log_evidence_error + 1e-7
    gap = abs(result.best_log_probability - (logs.max() - total))
    assert gap < result.best_log_probability_error + 1e-7
    for variable, expected in zip(result.variables, np.exp(logs - total) @ masks, strict=True):
        assert abs(variable.probability - expected) < variable.error + 1e-8 < 1e-4


def frequencies(sizes, prior, shape):
    """In bins of the probability: its mean, the share that differ, and that share's spread."""
    ones, differs = drawn(np.random.default_rng(1), 4000, np.array(sizes), prior, shape)
    found = np.array(list(screened(ones, sizes, prior).probabilities.values()))
    for low, high in (0, 0.3), (0.3, 0.5), (0.5, 0.9), (0.9, 1):
        inside = (found > low) & (found <= high)
        spread = np.sqrt((found * (1 - found))[inside].sum()) / inside.sum()
        yield found[inside].mean(), differs[inside].mean(), spread


@pytest.mark.parametrize("prior", [0.5, 0.1])
def test_probabilities_are_calibrated_when_the_stratum_is_fixed_in_advance(prior, monkeypatch):
    monkeypatch.setattr(posterior, "_strata", lambda counts: np.ones(len(counts.names), int))
    for claimed, share, spread in frequencies([40, 60], prior, (1, 3)):
        assert abs(claimed - share) < 3.5 * spread


@pytest.mark.parametrize("prior", [0.5, 0.1])
def test_strata_chosen_from_the_data_spare_the_high_probabilities(prior):
    *_, (claimed, share, _) = frequencies([40, 60], prior, (1, 1))
    assert share == pytest.approx(claimed, abs=0.01)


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
    result = symgbic.screen([[1], [0]], ["a", "b"])
    assert result.probabilities["y1"] == pytest.approx(1 / (2 - math.log(9) / 8), abs=1e-8)


def test_the_ends_of_the_middle_stratum_belong_to_it():
    result = screened([[1, 1, 7, 8], [2, 3, 9, 9]], [10, 10])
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


@needs_real_data
def test_mites():
    code, printed = run("screen", SHARED / "data" / "mite_presence.csv", "--group", "Topo")
    assert code == 0
    assert "of 35 variables" in printed
    assert "/44" in printed
    assert "/26" in printed
