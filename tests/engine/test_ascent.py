"""Newton's ascent, on functions whose maxima are known."""

import numpy as np
import pytest
from scipy import optimize, special

from symgbic.engine.solve.ascent import Ending, ascend


def objective(value, score, information):
    """From functions of one point."""

    def f(points, _):
        def each(function):
            return np.array([function(point) for point in points], float)

        return each(value), 0.0, lambda: (each(score), each(information))

    return f


@pytest.mark.parametrize("k", [2, 100])
def test_it_crosses_a_valley_that_is_not_concave(k):
    f = objective(
        lambda x: -optimize.rosen(x), lambda x: -optimize.rosen_der(x), optimize.rosen_hess
    )
    starts = np.random.default_rng(0).uniform(0.2, 2, (3, k))
    start = np.arange(k) % 2 * 1.0
    assert np.linalg.eigvalsh(optimize.rosen_hess(start))[0] < 0
    found = ascend(f, np.vstack([start, starts]), longest=0.5)
    assert (found.ending == Ending.MAXIMUM).all()
    assert found.point == pytest.approx(np.ones((4, k)), abs=1e-8)


@pytest.mark.parametrize("concave", [False, True])
def test_each_member_has_an_ending_of_its_own(concave):
    ones = np.array([3.0, 10.0, 0.0, 9.0])

    def binomial(points, members):
        y, eta = ones[members], points[:, 0]
        p, q = special.expit(eta), special.expit(-eta)
        value = y * special.log_expit(eta) + (10 - y) * special.log_expit(-eta)
        return value, 0.0, lambda: ((y * q - (10 - y) * p)[:, None], (10 * p * q)[:, None, None])

    found = ascend(binomial, np.full((4, 1), -8.0), longest=4.0, concave=concave)
    assert list(found.ending) == [Ending.MAXIMUM, Ending.BOUNDARY, Ending.BOUNDARY, Ending.MAXIMUM]
    assert found.point[[0, 3], 0] == pytest.approx(special.logit([0.3, 0.9]), abs=1e-8)
    assert found.information[[0, 3], 0, 0] == pytest.approx([2.1, 0.9])


def test_a_ridge_has_its_direction():
    a = np.array([1.0, 1000.0])
    f = objective(lambda x: -((a @ x) ** 2) / 2, lambda x: -(a @ x) * a, lambda _: np.outer(a, a))
    found = ascend(f, np.ones((1, 2)))
    assert found.ending[0] == Ending.RIDGE
    assert found.direction[0, 0] / found.direction[0, 1] == pytest.approx(-1000)


def test_a_plateau_and_a_saddle_are_no_maxima():
    flat_beyond_zero = objective(
        lambda x: -(min(x[0], 0) ** 2), lambda x: -2 * np.minimum(x, 0), lambda _: [[2.0]]
    )
    assert ascend(flat_beyond_zero, np.array([[-3.0]])).ending[0] == Ending.PLATEAU
    signs = np.array([1.0, -1.0])
    saddle = objective(lambda x: -signs @ x**2 / 2, lambda x: -signs * x, lambda _: np.diag(signs))
    assert ascend(saddle, np.array([[1.0, 0.0]])).ending[0] == Ending.UNCONVERGED
