"""Code without its unread parameters does what the code did."""

import pytest

from symgbic.link.editing import closed_up
from symgbic.link.parameters import without_unread_parameters

SCALED = "def scaled(model, x, rough=False, factor=2):\n    return factor * x"


def answer(texts):
    names = {}
    exec("from dataclasses import dataclass\n" + "\n".join(texts.values()), names)
    return names["main"]()


@pytest.mark.parametrize(
    ("call", "after"),
    [
        ("scaled(None, 3)", "scaled(3)"),
        ("scaled(None, 3, True, 5)", "scaled(3, 5)"),
        ("scaled(None, 3, factor=5, rough=True)", "scaled(3, factor=5)"),
        ("scaled('θ', scaled('α', 3), rough=True)", "scaled(scaled(3))"),
    ],
)
def test_calls_lose_the_arguments(call, after):
    texts = {"scaled": SCALED, "main": f"def main():\n    return {call}"}
    changed = without_unread_parameters(texts, {"scaled"})
    assert changed["scaled"].startswith("def scaled(x, factor=2):")
    assert changed["main"].endswith(after)
    assert answer(changed) == answer(texts)


@pytest.mark.parametrize(
    ("call", "private"),
    [
        ("scaled(None, 3)", set()),
        ("scaled(*(None, 3))", {"scaled"}),
        ("scaled(**{'model': None, 'x': 3})", {"scaled"}),
        ("sum(map(scaled, [None], [3]))", {"scaled"}),
    ],
)
def test_a_signature_stays_if_some_caller_cannot_be_changed(call, private):
    texts = {"scaled": SCALED, "main": f"def main():\n    return {call}"}
    assert without_unread_parameters(texts, private) == {}


def test_a_record_loses_its_unread_field_and_the_comment_on_it():
    texts = {
        "Sum": "@dataclass\nclass Sum:\n    #: Unread.\n    nodes: list\n    value: float",
        "main": "def main():\n    return Sum([1, 2], 3.0).value",
    }
    changed = without_unread_parameters(texts, {"Sum"})
    assert changed["Sum"] == "@dataclass\nclass Sum:\n    value: float"
    assert answer(changed) == answer(texts)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = f(\n    a,\n    b,\n)", "x = f(a, b)"),
        ("x = (\n    a + b\n)", "x = a + b"),
        ("x = (\n    a,\n)", "x = (a,)"),
        ("x = (\n    a for a in b\n)", "x = (a for a in b)"),
        ('x = (\n    "a"\n    "b"\n)', None),
        ("x = f(\n    a,  # Why.\n)", None),
        (f"x = f(\n    {'a' * 95},\n)", None),
    ],
)
def test_brackets_close_up_where_the_meaning_stays(before, after):
    assert closed_up(before) == (after or before)
