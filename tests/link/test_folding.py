"""Folded code does what the code did, given the facts."""

import itertools
from types import SimpleNamespace

import pytest

from symgbic.link.folding import fold

SOURCE = """
def f(model, x):
    # About θ.
    unused = [x]
    if model.k > 1 and x:
        x = unused
    elif FAST or x < 0:
        # Kept with its branch.
        x = -x if model.shift is None else x + model.shift
    elif not FAST and (x == 1 or x == 2):
        return "small"
    else:
        x *= 2
    if FAST:
        return x
    assert model.k >= 1
    found = model.shift or x
    return found
""".strip()


@pytest.mark.parametrize(
    ("k", "shift", "fast"), list(itertools.product((1, 2), (None, 3), (False, True)))
)
def test_same_values_with_no_settled_test_left(k, shift, fast):
    folded = fold(SOURCE, {"model.k": k, "model.shift": shift, "FAST": fast})
    assert "FAST" not in folded
    assert "model.k" not in folded
    assert ("unused" in folded) == (k > 1)
    assert "# Kept with its branch." in folded
    before, after, model = {"FAST": fast}, {}, SimpleNamespace(k=k, shift=shift)
    exec(SOURCE, before)
    exec(folded, after)
    for x in range(-2, 4):
        assert after["f"](model, x) == before["f"](model, x)
