"""Every fast path from rows to a summary equals a plain loop, for every library's columns."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln

import symgbic
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.labels import code_labels

quick = settings(max_examples=60, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32)


def chunked(values, change=lambda array: array):
    return pa.chunked_array(
        [change(pa.array(part, pa.array(values).type)) for part in (values[:2], values[2:])]
    )


def reversed_categories(values):
    return pd.Categorical(values, ["unused!", *sorted(set(values) - {None}, reverse=True)])


ANY_COLUMNS = {
    "list": list,
    "object": partial(np.array, dtype=object),
    "pandas": pd.Series,
    "pandas object": partial(pd.Series, dtype=object),
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas on Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas categorical": partial(pd.Series, dtype="category"),
    "Polars": pl.Series,
    "Polars chunks": lambda values: pl.from_arrow(chunked(values), rechunk=False),
    "Arrow": pa.array,
    "Arrow chunks": chunked,
    "Arrow dictionaries": partial(chunked, change=lambda array: array.dictionary_encode()),
    "masked": lambda values: np.ma.array(
        [values[0] if v is None else v for v in values], mask=[v is None for v in values]
    ),
}
TEXT_COLUMNS = ANY_COLUMNS | {
    "StringDType": partial(np.array, dtype=np.dtypes.StringDType(na_object=None)),
    "StringDType with NaN": lambda values: np.array(
        [math.nan if v is None else v for v in values], np.dtypes.StringDType(na_object=math.nan)
    ),
    "pandas index": pd.Index,
    "pandas own order": reversed_categories,
    "Polars categorical": partial(pl.Series, dtype=pl.Categorical),
    "Polars object": partial(pl.Series, dtype=pl.Object),
    "Arrow views": partial(pa.array, type=pa.string_view()),
    "Arrow null level": lambda values: pa.array(values).dictionary_encode("encode"),
}


def assert_plain(groups, y, labels, weights=None):
    sums = defaultdict(lambda: [0, 0])
    weights = np.ones(len(y)) if weights is None else weights
    y = np.asarray(y, float)
    for label, value, weight in zip(labels, y.tolist(), weights.tolist(), strict=True):
        sums[label][0] += weight * value
        sums[label][1] += weight
    names = sorted(label for label in sums if sums[label][1])
    assert groups.labels.tolist() == names
    np.testing.assert_allclose(groups.totals.T, [sums[name] for name in names], rtol=1e-12)
    assert groups.n.tolist() == [sums[name][1] for name in names]
    marks = [weights.sum(), weights @ y, weights @ y**2]
    np.testing.assert_allclose(groups.fingerprint[:, 0], marks, rtol=1e-12)
    log_h = -weights @ gammaln(y + 1) if groups.model.name == "poisson" else 0
    assert groups.log_h == pytest.approx(log_h, rel=1e-12)


@quick
@given(
    seed=seeds,
    family=st.sampled_from(["poisson", "exponential"]),
    rows=st.sampled_from([1, 2, 300, 9001, 140_001]),
    most=st.sampled_from([1, 3, 40, 255, 256, 10**6]),
    dtype=st.sampled_from(["?", "u1", "i2", "i8", ">i8", "u8", "f4", "f8"]),
    first=st.sampled_from([0, 1, -3, 10**12]),
    step=st.sampled_from([1, 2, 2**33]),
    order=st.sampled_from(["sorted", "runs", "shuffled"]),
    weighted=st.booleans(),
)
def test_numbers_of_any_type_and_order(
    seed, family, rows, most, dtype, first, step, order, weighted
):
    rng = np.random.default_rng(seed)
    y = rng.integers(min(most, 30_000) if dtype == "i2" else most, size=2 * rows, endpoint=True)
    y = y.astype(dtype)[::2]
    labels = first + step * rng.integers(rng.integers(1, 400), size=rows)
    labels = {"sorted": np.sort(labels), "runs": labels.repeat(9)[:rows], "shuffled": labels}[order]
    weights = np.append(1, rng.integers(3, size=rows - 1)) if weighted else None
    groups = symgbic.build(family).summarize(y, labels, weights=weights)
    assert_plain(groups, y, labels.tolist(), weights)


@quick
@given(
    seed=seeds,
    names=st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), min_size=1),
    rows=st.sampled_from([3, 2500]),
    runs=st.booleans(),
)
def test_text_in_any_column(seed, names, rows, runs):
    picks = np.random.default_rng(seed).integers(len(names), size=rows)
    labels = [names[i] for i in (np.sort(picks) if runs else picks)]
    for make in (np.array, *TEXT_COLUMNS.values()):
        grouping = group_rows(make(labels), rows)
        assert grouping.spread(grouping.labels, rows).tolist() == labels
        assert grouping.labels[grouping.rows > 0].tolist() == sorted(set(labels))


@pytest.mark.parametrize("dtype", ["U", "S", "i8", "u8"])
def test_labels_that_share_a_hash_stay_apart(dtype):
    column = np.random.default_rng(0).integers(2**62, size=40_000).astype(dtype).repeat(2)[::-1]
    for ours, plain in zip(
        code_labels(column), np.unique(column, return_inverse=True), strict=True
    ):
        assert ours.tolist() == plain.tolist()


@pytest.mark.parametrize("bad", [-1, 2.5, math.nan, math.inf, -256])
@pytest.mark.parametrize("row", [0, 70_000])
def test_a_bad_count_is_found_in_any_block(bad, row):
    y = np.ones(70_001, type(bad))
    y[row] = bad
    with pytest.raises(ValueError, match=f"index {row}"):
        symgbic.build("poisson").summarize(y, np.arange(len(y)) % 7)


@pytest.mark.parametrize("bad", [-1e-300, math.nan, math.inf])
def test_a_bad_time_is_found_even_at_weight_zero(bad):
    y = np.append(np.ones(70_000), bad)
    with pytest.raises(ValueError, match="index 70000"):
        symgbic.build("exponential").summarize(y, weights=y == 1)


@pytest.mark.parametrize("make", TEXT_COLUMNS.values(), ids=TEXT_COLUMNS)
def test_a_null_among_text_labels_is_refused_by_row(make):
    with pytest.raises(ValueError, match=r"missing at row 9 "):
        symgbic.build("poisson").summarize(range(10), make([*"bbbbaaaa", None, "a"]))


@pytest.mark.parametrize("make", ANY_COLUMNS.values(), ids=ANY_COLUMNS)
def test_numbers_in_any_column(make):
    summarize = symgbic.build("poisson").summarize
    given = {"y": [3, 0, 2, 7], "group": [9, 4, 9, 4], "weights": [1, 2, 1, 3]}
    given["exposure"] = [0.5, 1.0, 2.0, 4.0]
    columns = {name: make(values) for name, values in given.items()}
    groups = summarize(**columns)
    assert groups.labels.tolist() == [4, 9]
    assert groups.totals.tolist() == [[21, 5], [14, 2.5]]
    for name, values in given.items():
        with pytest.raises(ValueError, match=r"missing.* at row 4 "):
            summarize(**columns | {name: make([*values[:3], None])})


@pytest.mark.parametrize("make", ANY_COLUMNS.values(), ids=ANY_COLUMNS)
@pytest.mark.parametrize("y", [[True, False, True], ["yes", "no", "yes"]])
def test_outcomes_in_any_column(make, y):
    summarize = symgbic.build("bernoulli").summarize
    assert summarize(make(y)).t.tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="at row 4 "):
        summarize(make([*y, None]))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_as_labels(table):
    summarize = symgbic.build("poisson").summarize
    y, columns = [1, 2, 3, 4], {"site": [*"baba"], "year": [2, 1, 2, 3]}
    assert_plain(summarize(y, table(columns)), y, zip(*columns.values(), strict=True))
    with pytest.raises(ValueError, match="missing at row 3 "):
        summarize(y, table(columns | {"year": [2, 1, None, 3]}))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_as_a_vector(table):
    summarize = symgbic.build("multinomial", d=3).summarize
    columns = {"a": [1, 2, 3], "b": [0.0, 4.0, 1.0], "c": [5, 1, 1]}
    assert summarize(table(columns), [0, 1, 0]).totals.T.tolist() == [[4, 1, 11], [2, 4, 7]]
    with pytest.raises(ValueError, match=r"missing.* at row 2 "):
        summarize(table(columns | {"c": [5, None, 1]}))


@settings(quick, max_examples=10)
@given(seed=seeds, mean=st.floats(0.3, 5), weighted=st.booleans())
def test_gbic_from_tied_groups_is_the_sum_over_each(seed, mean, weighted):
    rng, module = np.random.default_rng(seed), symgbic.build("poisson")
    size = rng.integers(1, 5, 4000)
    y, weights = rng.poisson(size * rng.gamma(3, mean / 3, 4000)), size if weighted else None
    groups = module.summarize(y, exposure=size, weights=weights)
    # An exposure that is not whole leaves no ties to find.
    apart = module.summarize(y, exposure=size * (1 + 2**-50), weights=weights)
    assert len(groups.tied) < 400 < len(apart.tied)
    assert module.gbic(groups) == pytest.approx(module.gbic(apart), rel=1e-11)
