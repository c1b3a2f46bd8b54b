"""Every function that takes a data frame takes the same ones."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import symgbic

GROUP = np.arange(40) % 2
COLUMNS = dict(zip("ab", np.random.default_rng(0).integers(0, 2, (2, 40)), strict=True))
Y = np.random.default_rng(1).normal(size=40)
CALLS = [
    lambda data: symgbic.select(data, "a", model="linear"),
    lambda data: symgbic.regress(Y, data, GROUP),
    lambda data: symgbic.screen(data, GROUP, prior=0.5),
]


@pytest.mark.parametrize("call", CALLS)
def test_frames_of_any_library_give_one_answer(call):
    expected = call(COLUMNS)
    for frame in pd.DataFrame, pl.DataFrame, pa.table:
        assert call(frame(COLUMNS)) == expected


@pytest.mark.parametrize("call", CALLS)
def test_a_name_that_stands_twice_is_refused(call):
    with pytest.raises(symgbic.InputError, match="'b' is named more than once"):
        call(pd.DataFrame(COLUMNS)[["a", "b", "b"]])
