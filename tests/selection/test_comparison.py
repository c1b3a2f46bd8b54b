"""Ranking families and groupings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import symgbic
from symgbic.selection.ranking import model_probabilities
from tests.support import ROOT, data_file, refusal, run, run_json

KICKS = ROOT / "examples" / "horse_kicks.csv", "--y", "deaths"
RNG = np.random.default_rng(0)
HERD, PERIOD = np.repeat(range(8), 6), np.tile(range(6), 8)
COUNTS = 1 + RNG.poisson(RNG.gamma(4, 2, 8)[HERD])


def evidence(family, y=COUNTS, group=HERD, **known):
    model = symgbic.build(family)
    return model.evidence(model.summarize(y, group, **known))


def by_name(fields):
    return {model["name"]: model for model in fields["models"]}


def test_probabilities_follow_bayes_rule_however_the_results_are_given():
    results = [evidence("poisson", group=PERIOD), evidence("poisson", COUNTS[::-1], HERD[::-1])]
    expected = special.softmax([results[0].exact + np.log(3), results[1].exact])
    named = dict(zip(["poisson #1", "poisson #2"], results, strict=True))
    for ranking in (
        symgbic.compare(*results, prior=[3, 1]),
        symgbic.compare(results, prior=[0.75, 0.25]),
        symgbic.compare(named, prior={"poisson #2": 1, "poisson #1": 3}),
    ):
        assert ranking.best == "poisson #2"
        assert [ranking[name].probability for name in named] == pytest.approx(expected, abs=0)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(-20, 20), st.floats(1e-6, 1e-5)), min_size=2, max_size=5))
def test_the_error_of_a_probability_is_what_the_worst_errors_would_do(pairs):
    values, errors = np.array(pairs).T
    shares, doubts = model_probabilities(values, errors)
    worst = special.softmax(values + errors * (2 * np.eye(len(values)) - 1), axis=1).diagonal()
    assert doubts == pytest.approx(worst - shares, rel=1e-3, abs=1e-15)


def test_an_improper_prior_cancels_between_groupings():
    herd, period = evidence("normal"), evidence("normal", group=PERIOD)
    ranking = symgbic.compare({"herd": herd, "period": period}, pooled=True)
    assert (ranking.best, ranking["herd"].exact) == ("herd", None)
    moved = [evidence("normal", 1e3 * COUNTS + 5, group) for group in (HERD, PERIOD)]
    assert symgbic.compare(moved).models[1].log_bf == pytest.approx(ranking["period"].log_bf)
    assert "improper prior" in str(ranking)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"family": "poisson"}, {"y": COUNTS[1:], "group": HERD[1:]}, "rows .48 and 47"),
        ({"family": "poisson"}, {"y": COUNTS + np.eye(48)[0]}, "values of y"),
        ({"family": "poisson"}, {"family": "exponential"}, "probability mass"),
        ({"family": "exponential"}, {"event": PERIOD > 0}, "censor 0 and 8 rows"),
        ({"family": "normal"}, {"family": "exponential"}, "improper prior"),
        ({"family": "normal"}, {"sigma": 2}, "improper prior"),
        ({"family": "normal"}, {"family": "lognormal"}, "improper prior"),
    ],
)
def test_what_is_not_comparable_is_refused(first, second, words):
    with pytest.raises(symgbic.InputError, match=words):
        symgbic.compare(evidence(**first), evidence(**first | second))


def test_totals_and_batches_are_refused():
    poisson = symgbic.build("poisson")
    totals = poisson.evidence(poisson.summarize_totals([3, 9, 4], [2, 2, 2]))
    with pytest.raises(symgbic.InputError, match="made from totals"):
        symgbic.compare(evidence(family="poisson"), totals)
    batch = poisson.evidence_each(np.array([COUNTS, COUNTS]), HERD)
    with pytest.raises(symgbic.InputError, match="was given a EvidenceEach"):
        symgbic.compare(batch, batch)


def test_the_command_crosses_families_with_groupings():
    options = "--family", "poisson", "--family", "negative_binomial", "--set", "r=5"
    fields = run_json("compare", *KICKS, *options, "--group", "corps", "--group", "year")
    models = by_name(fields)
    assert len(models) == 6
    assert sum(model["probability"] for model in models.values()) == pytest.approx(1)
    assert fields["notes"] == ["The setting of r applies only to negative_binomial."]
    pooled = []
    for group in ("corps", "year"):
        alone = run_json("evidence", *KICKS, *options[2:], "--group", group)
        assert models[f"negative_binomial by {group}"]["exact"] == alone["exact"]
        pooled.append(alone["pooled"])
    assert models["negative_binomial, pooled"]["exact"] == pytest.approx(
        special.logsumexp(pooled, b=0.5)
    )


@pytest.mark.parametrize("grouping", [(), ("--group", "g")])
def test_overdispersed_counts_choose_the_negative_binomial(tmp_path, grouping):
    y = np.random.default_rng(1).negative_binomial(1, 0.1, 60)
    path = data_file(tmp_path, "g,y", *(f"{i % 4},{count}" for i, count in enumerate(y)))
    families = "--family", "poisson", "--family", "negative_binomial"
    code, printed = run("compare", path, "--y", "y", *families, *grouping)
    assert code == 0
    assert printed.startswith("Verdict: negative_binomial")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--family", "poisson"), "same name"),
        (("--family", "exponential"), "probability mass"),
        (("--set", "exposur=2"), "exposure"),
        (("--set", "binomial:trials=9"), "names no family given"),
        (("--prior", "1,2,3"), "poisson by corps; poisson, pooled"),
        (("--prior", "1,x"), "Give a number"),
    ],
)
def test_bad_options_are_refused(options, words):
    assert words in refusal("compare", *KICKS, "--family", "poisson", "--group", "corps", *options)
