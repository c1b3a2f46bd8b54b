"""The first stage's error as GBIC makes it on simulated studies."""

import contextlib
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import ConvergenceError, Undefined
from symgbic.engine.evidence.approximations import Approximations
from symgbic.planning.scenario import Scenario
from symgbic.simulation.rows import CannotSimulate

#: Groups times studies.
MAX_SIMULATED = 400_000


@dataclass(frozen=True)
class Measurement:
    """Shares are of all the studies."""

    r: int
    #: The share with no boundary group, (7) and (8) solved, and an error within the tolerance.
    success: float
    boundary: float
    #: The share with no boundary group, but no solution of (7) and (8) found.
    unsolved: float
    #: The quantile of |Σ log(Î_i / I_i)| over the other studies, if there are any.
    error: float | None


@np.errstate(all="ignore")
def measure(scenario: Scenario, r: int) -> Measurement:
    if scenario.p * scenario.studies > MAX_SIMULATED:
        raise CannotSimulate(
            f"At most {MAX_SIMULATED:,} groups are simulated, over all the studies. "
            "Ask for fewer groups or studies."
        )
    theta = np.hstack([scenario.theta(study) for study in range(scenario.studies)])
    totals = scenario.sampler.totals(theta, r, np.random.default_rng([scenario.seed, 2, r]))
    errors, boundary = np.full(scenario.studies, np.nan), 0
    for study, part in enumerate(np.hsplit(totals, scenario.studies)):
        groups = scenario.summary(part)
        if len(groups.boundary):
            boundary += 1
            continue
        with contextlib.suppress(Undefined, ConvergenceError):
            errors[study] = Approximations(groups).first_stage_error()
    errors = errors[np.isfinite(errors)]
    return Measurement(
        r=r,
        success=int((np.abs(errors) <= scenario.tolerance).sum()) / scenario.studies,
        boundary=boundary / scenario.studies,
        unsolved=(scenario.studies - boundary - len(errors)) / scenario.studies,
        error=scenario.quantile(errors) if len(errors) else None,
    )
