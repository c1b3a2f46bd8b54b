"""Seeded problems against the oracle's stored answers: 500 under the default, and 500 others."""

import pytest

import symgbic
from tests.oracle import checksum, random_problem, stored_answers


@pytest.fixture(params=[slice(500), slice(500, None)], ids=["others", "default"])
def solved(request):
    pairs = []
    for answer in stored_answers()[request.param]:
        problem = random_problem(answer["seed"])
        assert checksum(problem) == answer["checksum"], "Run python -m tests.oracle"
        module = symgbic.build(problem.family)
        groups = module.summarize(problem.y, problem.group, **problem.known)
        pairs.append((module.evidence(groups, problem.text, problem.null), answer))
    assert len(pairs) == 500
    return pairs


def test_values_and_error_estimates(solved):
    """One test, so that parallel workers do not each solve every problem."""
    wrong, uncovered = [], []
    for result, answer in solved:
        for field in answer.keys() & {"exact", "pooled", "log_bf_mean"}:
            if not abs(getattr(result, field) - answer[field]) <= 1e-6:
                wrong.append((answer["seed"], field, getattr(result, field), answer[field]))
        # The oracle itself is good only to this much.
        rounding = max(1e-9, 1e-13 * abs(answer["exact"]))
        if not abs(result.exact - answer["exact"]) <= result.exact_error + rounding:
            uncovered.append(answer["seed"])
    assert wrong == []
    assert len(uncovered) <= 0.01 * len(solved), uncovered
    assert all(result.exact_error <= 1e-6 for result, _ in solved)
