"""The oracle's answers to the random problems, stored so that tests need not wait for them."""

import hashlib
import json
from pathlib import Path

import numpy as np

from tests.oracle.evidence import log_bf_mean, log_evidence, log_pooled
from tests.oracle.problems import DEFAULT_SEEDS, random_problem

PATH = Path(__file__).parents[1] / "data" / "random_problems.json"
SEEDS = range(1000)


def checksum(problem):
    """Changes if NumPy's random streams do."""
    digest = hashlib.sha256(repr((problem.family, problem.text, problem.null)).encode())
    for column in problem.y, problem.group, *problem.known.values():
        digest.update(np.asarray(column, "<f8").tobytes())
    return digest.hexdigest()[:12]


def answer(seed):
    problem = random_problem(seed)
    found = {
        "seed": seed,
        "checksum": checksum(problem),
        "exact": round(log_evidence(*problem), 12),
        "pooled": round(log_pooled(*problem), 12),
    }
    if seed in DEFAULT_SEEDS and problem.null is not None:
        found["log_bf_mean"] = round(log_bf_mean(*problem), 12)
    return found


def stored_answers():
    """A list, indexed by seed, of what `answer` returned."""
    return json.loads(PATH.read_text())


def write_answers():
    PATH.write_text("[\n" + ",\n".join(json.dumps(answer(seed)) for seed in SEEDS) + "\n]\n")
