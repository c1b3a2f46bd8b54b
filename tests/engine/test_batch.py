"""`evidence_each` against a loop over `evidence`."""

import itertools
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symgbic
from benchmarks.batch import BOXES, CASES, screen

build = cache(symgbic.build)


def agrees_with_loop(module, y, group, hyperprior="half-cauchy", null=None, step=1, **known):
    """Returns the result, and how many sets the ordinary engine had to take."""
    kind = module.EvidenceEach
    with mock.patch.object(kind, "__getitem__", autospec=True, side_effect=kind.__getitem__) as one:
        each = module.evidence_each(y, group, hyperprior, null, **known)
        table = each.as_dict()
    for j in range(0, len(y), step):
        own = {
            name: np.broadcast_to(value, y.shape[:2])[j] if np.ndim(value) else value
            for name, value in known.items()
        }
        try:
            result = module.evidence(module.summarize(y[j], group, **own), hyperprior, null)
        except module.InputError as error:
            assert table["reason"][j] == str(error)
            continue
        assert each.exact_error[j] < 1e-6
        for name in set(each.FIELDS) - {"exact_error"}:
            if (value := getattr(result, name)) is None:
                assert getattr(each, name) is None
            else:
                assert table[name][j] == pytest.approx(value, abs=1e-6, rel=0)
        if result.exact is not None:
            assert abs(each.exact[j] - result.exact) <= each.exact_error[j] + result.exact_error
    return each, one.call_count


@pytest.mark.parametrize("groups", [2, 25])
@pytest.mark.parametrize(
    ("case", "hyperprior"),
    [
        *itertools.product(CASES, ["half-cauchy", "shrinkage"]),
        (CASES[0], "half-cauchy(0.05)"),
        *BOXES.items(),
        (CASES[-1], "jzs(0.7)"),
    ],
)
def test_the_fast_rules_serve_most_sets_and_agree_with_the_loop(case, hyperprior, groups):
    y, group, known = screen(case, 200, groups, 5, seed=groups)
    module = build(case.split(",")[0])
    if isinstance(hyperprior, dict):
        hyperprior = module.Uniform(**hyperprior)
    _, ordinary = agrees_with_loop(module, y, group, hyperprior, -0.5, step=20, **known)
    assert ordinary < 130


@settings(max_examples=20)
@given(
    st.sampled_from(CASES),
    st.integers(1, 12),
    st.sampled_from([(), (1,), (0,), (0, 1)]),
    st.integers(0, 1000),
)
def test_weights_and_known_quantities_by_set_and_row(case, groups, axes, seed):
    y, group, known = screen(case, 24, groups, 4, seed)
    random = np.random.default_rng(seed)
    shape = [size if axis in axes else 1 for axis, size in enumerate(y.shape)]
    known["weights"] = random.integers(len(axes) < 2, 4, shape)
    for name in {"exposure", "sigma"} & set(known):
        known[name] = random.uniform(0.8, 1.5, shape)
    if case == "exponential":
        known["event"] = random.random(y.shape) < 0.7
    labels = random.permutation(np.char.add("g", group.astype(str)))
    agrees_with_loop(build(case.split(",")[0]), y, labels, null=-1, step=5, **known)


@pytest.mark.parametrize(
    "hyperprior",
    [
        "exp(-alpha - beta) on alpha > 0, beta > 0",
        "uniform on 0 < alpha < beta < 9",
        "zellner-siow",
    ],
)
def test_other_hyperpriors(hyperprior):
    y = np.random.default_rng(0).poisson(1.5, (12, 9))
    agrees_with_loop(build("poisson"), y, None, hyperprior, 0.3, step=4)


def test_a_large_mean_costs_no_digits():
    y, group, _ = screen("normal", 20, 4, 5, 0)
    for known in ({}, {"sigma": 1}):
        agrees_with_loop(build("normal"), y + 1e7, group, null=1e7, step=7, **known)


def test_a_family_of_labels_goes_to_the_ordinary_engine():
    y = np.array([list("aabcbcca"), list("abcabccc")])
    agrees_with_loop(symgbic.build("categorical", d=3), y, [0] * 4 + [1] * 4)


def test_a_set_with_no_answer_is_masked_with_its_reason():
    y = np.random.default_rng(0).poisson(3, (10, 8))
    y[4] = 0
    each, _ = agrees_with_loop(build("poisson"), y, [0, 1] * 4)
    assert list(each.reasons) == [4]
    assert np.flatnonzero(each.log_bf_pooled.mask).tolist() == [4]
    table = pd.DataFrame(each.as_dict())
    assert table.exact.isna().tolist() == table.reason.notna().tolist()
    assert each[-1].exact == pytest.approx(table.exact[9], abs=1e-6)
    constant, _ = agrees_with_loop(build("normal"), y + 0.1, [0, 1] * 4)
    assert "no group varies" in constant.reasons[4]


def test_bad_input_is_refused():
    module, y = build("poisson"), np.ones((70_000, 4))
    y[69_000, 2] = -1
    for arguments, known, message in [
        ((y,), {}, r"y is -1 at set 69001, row 3 \(index \[69000, 2\]\)"),
        ((np.ma.masked_less(y[68_999:], 0),), {}, "missing at set 2, row 3"),
        ((y[:2],), {"exposure": [[1], [-1]]}, "exposure is -1 at set 2, row 1"),
        ((y[:2],), {"exposure": [1, 2]}, r"exposure has shape \(2,\)"),
        ((y[0],), {}, r"needs \(sets, rows\)"),
        (([[1, 2], [3]],), {}, "differ in length"),
        ((y[:2], [0, 1]), {}, "4 rows but 2 group labels"),
        ((y[:2], None, "flat"), {}, "Unknown hyperprior"),
    ]:
        with pytest.raises(module.InputError, match=message):
            module.evidence_each(*arguments, **known)
    with pytest.raises(ValueError, match="cannot identify sigma"):
        build("normal").evidence_each(y[:2])


def test_huge_and_scattered_counts_stay_within_the_stated_error():
    random = np.random.default_rng(0)
    y = random.poisson(np.exp(random.normal(6, 2, (12, 100))))
    agrees_with_loop(build("poisson"), y, None, "uniform on 0 < alpha < 1, 1 < beta < 1000", step=3)


@pytest.mark.parametrize("groups", [2, 8])
def test_the_shared_grids_serve_nearly_every_set(groups, monkeypatch):
    """A set that they miss costs 20 times as much."""
    module, rng, alone = build("normal"), np.random.default_rng(0), []
    group = np.arange(groups).repeat(12)
    y = rng.normal(rng.normal(0, 0.5, (300, groups))[:, group])
    exact_evidence = module.exact_evidence
    monkeypatch.setattr(module, "exact_evidence", lambda *x: alone.append(x) or exact_evidence(*x))
    module.evidence_each(y, group, sigma=1.0)
    assert len(alone) < 10
