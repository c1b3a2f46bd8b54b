"""Seeded problems against the oracle's stored answers: 500 under the default, and 500 others."""

from functools import cache

import numpy as np
import pytest
from scipy import special

import symgbic
from tests.oracle import checksum, random_problem, stored_answers

build = cache(symgbic.build)


def solve(answer):
    problem = random_problem(answer["seed"])
    assert checksum(problem) == answer["checksum"], "Run python -m tests.oracle"
    module = build(problem.family)
    groups = module.summarize(problem.y, problem.group, **problem.known)
    return module.evidence(groups, problem.text, problem.null)


def misses(result, answer):
    for field in sorted(answer.keys() & {"exact", "pooled", "log_bf_mean"}):
        # With billions of trials, the oracle's sums round by more than 1e-6.
        allowed = max(1e-6, 1e-13 * abs(answer[field]), 2e-15 * abs(answer["pooled"]))
        if not abs(getattr(result, field) - answer[field]) <= allowed:
            yield answer["seed"], field, getattr(result, field), answer[field]


def oracle_rounding(answer):
    """The oracle adds up log Γ of the counts in floats, and these terms then cancel."""
    problem = random_problem(answer["seed"])
    total = problem.y.sum() * (problem.family in ("binomial", "poisson"))
    return np.finfo(float).eps * special.gammaln(total + 1)


def is_quick(answer):
    """Most problems with a numeric log C are left to tools/random_problems.py."""
    numeric = random_problem(answer["seed"]).family == "hyperbolic_secant"
    return not numeric or (answer["seed"] < 600 and "log_bf_mean" not in answer)


@pytest.mark.parametrize("part", [slice(500), slice(500, None)], ids=["others", "default"])
def test_values_and_error_estimates(part):
    """Few tests, so that parallel workers do not each solve every problem."""
    answers = stored_answers()[part]
    assert len(answers) == 500
    solved = [(solve(answer), answer) for answer in filter(is_quick, answers)]
    wrong, uncovered = [], []
    for result, answer in solved:
        wrong += misses(result, answer)
        # The oracle itself is good only to this much.
        rounding = max(1e-9, 1e-13 * abs(answer["exact"]), oracle_rounding(answer))
        if not abs(result.exact - answer["exact"]) <= result.exact_error + rounding:
            uncovered.append(answer["seed"])
    assert wrong == []
    assert len(uncovered) <= 0.01 * len(solved), uncovered
    assert all(result.exact_error <= 1e-6 for result, _ in solved)
