"""Every catalogue family on few and many groups, from alike to far apart.

    python -m tests.sweep [--seed N] [--posterior] [FAMILY...]

It prints each failure and the slowest cases, and exits with 1 if any failed.
"""

import argparse
import itertools
import sys
import time

import numpy as np

from symgbic.simulation.rows import CannotSimulate, Sampler
from symgbic.spec import catalogue
from tests.cases import Case

GROUPS = (1, 2, 8, 200)
#: How far the groups' θ lie from their centre, on a scale that maps the domain to the line.
SPREADS = {"alike": 0.0, "mild": 0.3, "far": 2.5}
SECONDS = 120


def draw(case, p, spread, rng):
    """Each group's rows. Those that are all alike, or lack a category, are rightly refused."""
    while True:
        samples = _draw(case, p, spread, rng)
        psi = case.book.psi(np.hstack(samples))
        if not case.book.family.discrete or np.linalg.matrix_rank(psi - psi[:, :1]) == case.k:
            return samples


def _draw(case, p, spread, rng):
    """Two groups lie at the two extremes."""
    model = case.module.MODEL
    sampler = Sampler(model, [np.float64(case.known.get(q.name, q.fixed)) for q in model.known])
    offsets = rng.uniform(-1, 1, (p, case.k))
    offsets[:2] = np.sign(offsets[0]) * np.array([[1], [-1]])[:p]
    samples = []
    for u in rng.uniform(-0.5, 0.5, case.k) + SPREADS[spread] * offsets:
        theta, rows = case.book.theta(u)[0], int(rng.integers(5, 40))
        try:
            samples.append(sampler.rows(theta[:, None], rows, rng)[: len(case.book.y), 0])
        except CannotSimulate:
            samples.append(case.book.sample(theta, rows, rng))
    return samples


def answer(case, samples, unset=(), posterior=False):
    """Every field of the evidence, checked as far as that can be without another method."""
    groups = case.summarize(samples, unset)
    result = case.module.evidence(groups)
    fields = result.as_dict()
    assert np.isfinite(fields["log_bf_pooled"])
    assert not any("converge" in note for note in fields["notes"].values()), fields["notes"]
    if case.k < 3:
        assert fields["exact_error"] < 2 * max(1e-6, 1e-13 * abs(result.unnormalised))
    if posterior:
        case.module.posterior(groups).as_dict()
    return fields


def sweep(name, seed, posterior):
    """(seconds, the case in words, its fault if any), with a shared unknown both set and unset."""
    case = Case(catalogue.locate(name))
    shared = tuple(q.name for q in case.module.MODEL.known if q.prior)
    for index, (p, spread) in enumerate(itertools.product(GROUPS, SPREADS)):
        samples = draw(case, p, spread, np.random.default_rng([seed, index]))
        for unset in dict.fromkeys([(), shared]):
            start, fault = time.process_time(), None
            try:
                answer(case, samples, unset, posterior)
            except Exception as error:
                fault = repr(error)
            seconds = time.process_time() - start
            words = f"{name}, {p} {spread}" + "".join(f", {each} unset" for each in unset)
            yield seconds, words, fault or ("too slow" if seconds > SECONDS else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=catalogue.names())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--posterior", action="store_true", help="also estimate each group")
    options, done = parser.parse_args(), []
    for name in options.families:
        for seconds, words, fault in sweep(name, options.seed, options.posterior):
            done.append((seconds, words, fault))
            if fault:
                print(f"FAILED {seconds:6.1f} s  {words}: {fault}", flush=True)
    for seconds, words, _ in sorted(done, reverse=True)[:10]:
        print(f"{seconds:6.1f} s  {words}")
    failed = sum(fault is not None for _, _, fault in done)
    print(f"{len(done) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
