"""Check the default hyperprior against every stored answer, with those too slow for the tests.

python -m tools.random_problems
"""

import sys

from tests.engine.test_random_problems import misses, solve
from tests.oracle import stored_answers
from tests.oracle.problems import DEFAULT_SEEDS


def main() -> int:
    answers = stored_answers()[DEFAULT_SEEDS.start :]
    wrong = [miss for answer in answers for miss in misses(solve(answer), answer)]
    print(*wrong, f"{len(wrong)} wrong values in {len(answers)} problems", sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
