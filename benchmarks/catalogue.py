"""Every catalogue family through `evidence` and `posterior`, on fresh seeds, the worst first.

python -m benchmarks.catalogue [--groups N]... [--seed N] [--limit SECONDS] [FAMILY]...
"""

import itertools
import secrets
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import click
import numpy as np

from benchmarks.timing import print_table
from symgbic.spec import catalogue
from tests.cases import Case
from tests.sweep import draw

GROUPS = (2, 8, 200, 100_000)
#: Beyond this many groups, each is drawn from one of these many θ, which keeps simulation quick.
_MOST_THETAS = 200
_HEADER = ("times its target", "family", "groups", "θ", "verb", "seconds", "error estimate")


class _OutOfTime(BaseException):
    """Not an `Exception`, which the work might catch."""


def _stop(*_: object) -> NoReturn:
    raise _OutOfTime


def _limited(work: Callable[[], Any], limit: float) -> tuple[float, Any]:
    """Processor seconds, and the result, which is None if the time ran out."""
    signal.signal(signal.SIGPROF, _stop)
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_PROF, limit)
        result = work()
    except _OutOfTime:
        result = None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start, result


def _samples(case: Case, p: int, spread: str, rng: np.random.Generator) -> list[Any]:
    drawn = draw(case, min(p, _MOST_THETAS), spread, rng)
    if p <= _MOST_THETAS:
        return drawn
    # Groups that are alike resample all the rows. The others resample those of one θ.
    pools = [np.hstack(drawn)] if spread == "alike" else drawn
    sources = zip(itertools.cycle(pools), rng.integers(5, 20, p), strict=False)
    return [pool[:, rng.integers(pool.shape[1], size=rows)] for pool, rows in sources]


def _rows(name: str, sizes: Sequence[int], seed: int, limit: float) -> Iterator[tuple[Any, ...]]:
    case = Case(catalogue.locate(name))
    module = case.module
    verbs = {
        "evidence": (1, module.evidence),
        "posterior": (3, lambda groups: module.posterior(groups).groups),
    }
    for p, spread in itertools.product(sizes, ("alike", "mild")):
        with np.errstate(all="ignore"):
            samples = _samples(case, p, spread, np.random.default_rng([seed, p]))
        for verb, (factor, work) in verbs.items():
            groups = case.summarize(samples)
            seconds, result = _limited(lambda work=work, groups=groups: work(groups), limit)
            error = f"{result.exact_error:.0e}" if hasattr(result, "exact_error") else ""
            shown = f"over {limit:g}" if result is None else f"{seconds:.3f}"
            share = seconds / factor / (0.5 if p <= 200 else 2)
            yield round(share, 2), name, f"{p:,}", spread, verb, shown, error


def run(
    families: Sequence[str] = (),
    groups: Sequence[int] = (),
    seed: int | None = None,
    limit: float = 20,
) -> None:
    seed = secrets.randbelow(10**6) if seed is None else seed
    names = families or catalogue.names()
    rows = [row for name in names for row in _rows(name, groups or GROUPS, seed, limit)]
    title = f"Against 0.5 s up to 200 groups and 2 s beyond; thrice that for posterior; seed {seed}"
    print_table(title, _HEADER, sorted(rows, reverse=True))


@click.command()
@click.argument("families", nargs=-1)
@click.option("--groups", type=int, multiple=True)
@click.option("--seed", type=int)
@click.option("--limit", type=float, default=20, help="Seconds after which a call is stopped.")
def main(**options: Any) -> None:
    run(**options)


if __name__ == "__main__":
    main()
