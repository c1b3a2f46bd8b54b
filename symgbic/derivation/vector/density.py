"""Find the cell on which the density normalises, or say why there is none."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import mpmath
import numpy as np

from symgbic.derivation.density import TOLERANCE, _from_log
from symgbic.derivation.vector.arrays import Floats
from symgbic.derivation.vector.cells import Cell, across_false_wall, cells
from symgbic.derivation.vector.cumulant import Cumulant
from symgbic.derivation.vector.totals import Total
from symgbic.derivation.vector.trials import Trial
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric

#: A total with a larger error than this shows nothing.
_USELESS = 0.25


def find_cell(
    family: Family, cumulant: Cumulant, trials: Sequence[Trial]
) -> tuple[Cell, tuple[str, ...]]:
    """The cell on which A is concave and the density normalises, and what was checked."""
    seen = []
    for cell in cells(family, cumulant):
        seen.append(cell)
        if cell.curvature != "concave":
            continue
        totals = list(itertools.takewhile(_is_one, _totals(cumulant, cell, trials[0])))
        if len(totals) == len(cell.probes):
            count = _check_throughout(family, cumulant, cell)
            moved = [_check_trial(cumulant, cell, trial, trials[0]) for trial in trials[1:]]
            worst = max(totals, key=lambda total: total.error)
            return cell, (
                _sentence(trials[0], worst, "three values of theta"),
                *(_sentence(*pair, "one of them") for pair in zip(trials[1:], moved, strict=True)),
                f"The Hessian of A is negative definite at {count} points across the domain.",
            )
    raise InputError(_diagnose(family, cumulant, seen, trials[0]))


def widened(family: Family, cell: Cell, trial: Trial) -> Family | None:
    """The family with A respelled, if the density then normalises beyond the cell too."""
    if (found := across_false_wall(family, cell)) is None:
        return None
    other, theta = found
    A = float(numeric(other.A, *family.theta)(*theta))
    return other if _is_one(trial.total(theta, A)) else None


def _totals(cumulant: Cumulant, cell: Cell, trial: Trial, sign: int = 1) -> Iterator[Total]:
    return (trial.total(theta, sign * float(cumulant.A_at(*theta))) for theta in cell.probes)


def _is_one(total: Total) -> bool:
    """Sampling in many dimensions may fail to tell, which the checks then say."""
    if not total.error < _USELESS:
        return "sampling" in total.method
    return abs(total.log) < TOLERANCE + total.error


def _sentence(trial: Trial, total: Total, where: str) -> str:
    setting = f", for {', '.join(trial.describe())}" if trial.values else ""
    if not total.error < _USELESS:
        return f"Not checked{setting}: {total.method} could not find the total probability."
    verb = "sums" if trial.discrete else "integrates"
    within = f"{TOLERANCE + total.error:.0e}"
    return f"The density {verb} to 1 within {within} at {where}{setting}, by {total.method}."


def _check_throughout(family: Family, cumulant: Cumulant, cell: Cell) -> int:
    """The bounds may miss a wall that has no formula, and only points beyond it show that."""
    points = cell.around(max(6, 120 // family.k), 3.0)
    for theta in points:
        if not mpmath.isfinite(cumulant.A_at(*theta)):
            fault = "is not real"
        elif cumulant.curvature(theta) in ("convex", "neither"):
            fault = "is not concave"
        else:
            continue
        raise InputError(
            f"{family.stated_as} {fault} at {_place(theta)}, and the edge of its domain could not "
            'be derived. State the domain, as in domain = "theta1 > 0, theta2 < -theta1".'
        )
    return len(points)


def _check_trial(cumulant: Cumulant, cell: Cell, trial: Trial, base: Trial) -> Total:
    if _is_one(total := next(_totals(cumulant, cell, trial))):
        return total
    moved = next(name for name, value in trial.values.items() if value != base.values[name])
    raise InputError(
        f"{_total_found(trial, cell.centre, total)} It is right at {', '.join(base.describe())}, "
        f"so check how {moved} enters h, psi and size, or give {moved} a domain that leaves this "
        "value out."
    )


def _diagnose(family: Family, cumulant: Cumulant, seen: Sequence[Cell], trial: Trial) -> str:
    """The likeliest slip, found by trying the usual cures."""
    key = family.stated_as
    concave, convex, singular = (
        [cell for cell in seen if cell.curvature == kind]
        for kind in ("concave", "convex", "singular")
    )
    if not seen:
        return (
            f"No theta was found at which {key} is real. Check its logs and roots, "
            "and the domain if you state one."
        )
    if convex and (not concave or _is_one(next(_totals(cumulant, convex[0], trial, -1)))):
        other = "log_partition" if key == "A" else "A"
        return (
            f"{key} has the wrong sign. Here A is minus the textbook log-partition function, so "
            f"it is concave. Give the same formula as {other} in its place, or negate {key}."
        )
    if singular and not concave:
        return (
            f"The Hessian of {key} is singular, so some combination of the statistics in psi is "
            "constant and the parameters cannot be told apart. Drop one statistic, and set its "
            f"theta to 0 in {key}."
        )
    if not concave:
        return (
            f"{key} does not belong to an exponential family: its Hessian, which gives the "
            "covariance of psi, is not definite. Check the formula, or state a domain."
        )
    options = [(cell, list(_totals(cumulant, cell, trial))) for cell in concave[:3]]
    cell, totals = min(options, key=lambda option: max(abs(total.log) for total in option[1]))
    worst = int(np.argmax([abs(total.log) for total in totals]))
    found = _total_found(trial, cell.probes[worst], totals[worst])
    return f"{found} {_cure(family, cumulant, cell, trial, totals)}"


def _cure(
    family: Family, cumulant: Cumulant, cell: Cell, trial: Trial, totals: Sequence[Total]
) -> str:
    best = min(totals, key=lambda total: total.error)
    if all(abs(t.log - best.log) < TOLERANCE + 2 * t.error < _USELESS for t in totals):
        return (
            "The total is the same at every theta, so h is off by a constant factor: "
            f"divide it by {_shown(best)}."
        )

    def works(changed: Trial) -> bool:
        return all(t.error < _USELESS and _is_one(t) for t in _totals(cumulant, cell, changed))

    if works(switched := replace(trial, discrete=not trial.discrete)):
        kind = "integers" if switched.discrete else "real numbers"
        return f"It is 1 over the {kind}: set discrete = {str(switched.discrete).lower()}."
    if family.k > 1 and works(replace(trial, psi=trial.psi[::-1])):
        return "It is 1 with the statistics in the opposite order: reverse psi."
    support = ", ".join(map(as_text, family.support)) or "now unbounded"
    return (
        f"Check h, psi, size, {family.stated_as} and the support ({support}) against "
        "f(y) = h(y) exp(psi(y) . theta + size A(theta))."
    )


def _total_found(trial: Trial, theta: Floats, total: Total) -> str:
    place = ", ".join([_place(theta), *trial.describe()])
    verb = "sums" if trial.discrete else "integrates"
    return f"The density does not normalise: at {place} it {verb} to {_shown(total)}, not 1."


def _shown(total: Total) -> str:
    if total.error < 1e-8 or not abs(total.log) < 700:
        return _from_log(total.log)
    digits = max(2, int(-math.log10(total.error))) if total.error < 1 else 1
    return f"about {math.exp(total.log):.{digits}g}"


def _place(theta: Floats) -> str:
    return f"theta = ({', '.join(f'{each:.4g}' for each in theta)})"
