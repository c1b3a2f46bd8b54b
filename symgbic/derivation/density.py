"""Find the piece of θ's space on which the density normalises, or say why there is none."""

import itertools
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, Protocol

import sympy as sp

from symgbic.derivation.trials import Trial, described
from symgbic.derivation.vector.totals import Total
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import Point, numeric

#: How far the log of the total probability may be from zero.
TOLERANCE = 1e-7
#: A total with a larger error than this shows nothing.
_USELESS = 0.25
#: Totals are slow, so cures are tried only on this many pieces, which come likeliest first.
_MAX_PIECES = 3

Curvature = Literal["concave", "convex", "singular", "neither"]


class Piece(Protocol):
    """A region on which A is real and smooth: a branch of one θ, or a cell of several."""

    @property
    def A(self) -> sp.Expr: ...

    @property
    def curvature(self) -> Curvature: ...

    @property
    def probes(self) -> Sequence[Point]:
        """Values of θ at which the density is neither degenerate nor extreme."""


def find_piece[P: Piece](
    family: Family, candidates: Iterable[P], trials: Sequence[Trial]
) -> tuple[P, list[str]]:
    """The first piece on which A is concave and the density normalises, and what was checked."""
    seen = []
    for piece in candidates:
        seen.append(piece)
        if piece.curvature == "concave":
            totals = list(itertools.takewhile(is_one, _totals(family, piece, trials[0])))
            if len(totals) == len(piece.probes):
                worst = max(totals, key=lambda total: total.error)
                return piece, _check_trials(family, piece, trials, worst)
    raise InputError(_diagnose(family, seen, trials[0]))


def total_at(family: Family, A: sp.Expr, trial: Trial, theta: Point) -> Total:
    """The total probability at θ."""
    return trial.total(theta, numeric(A, *family.theta)(*theta))


def is_one(total: Total) -> bool:
    """Sampling in many dimensions may fail to tell, which the checks then say."""
    if not total.error < _USELESS:
        return "sampling" in total.method
    return abs(total.log) < TOLERANCE + total.error


def place(theta: Point) -> str:
    values = [f"{each:.4g}" for each in theta]
    return f"theta = ({', '.join(values)})" if values[1:] else f"theta = {values[0]}"


def _totals(family: Family, piece: Piece, trial: Trial, sign: int = 1) -> Iterator[Total]:
    return (total_at(family, sign * piece.A, trial, theta) for theta in piece.probes)


def _check_trials(family: Family, piece: Piece, trials: Sequence[Trial], first: Total) -> list[str]:
    """Check the other trials. Over a vector y, where totals are slow, each gets one θ."""
    base, where = trials[0], "three values of theta"
    if family.k == 1:
        where = "theta = " + ", ".join(f"{x:.3g}" for x in sorted(x for (x,) in piece.probes))
    checks = [_sentence(trials if base.is_scalar else [base], first, where)]
    for trial in trials[1:]:
        for theta in piece.probes if base.is_scalar else piece.probes[:1]:
            if not is_one(total := total_at(family, piece.A, trial, theta)):
                moved = next(x for x, value in trial.values.items() if value != base.values[x])
                raise InputError(
                    f"{_total_found(trial, theta, total)} It is right at {described(base.values)}, "
                    f"so check how {moved} enters h, psi and size, or give {moved} a domain that "
                    "leaves this value out."
                )
            if not base.is_scalar:
                checks.append(_sentence([trial], total, "one of them"))
    return checks


def _sentence(trials: Sequence[Trial], total: Total, where: str) -> str:
    settings = "; ".join(described(trial.values) for trial in trials)
    setting = settings and f", for {'each of ' if trials[1:] else ''}{settings}"
    if not total.error < _USELESS:
        return f"Not checked{setting}: {total.method} could not find the total probability."
    verb = "sums" if trials[0].discrete else "integrates"
    method = "" if trials[0].is_scalar else f", by {total.method}"
    within = f"{TOLERANCE + total.error:.0e}"
    return f"The density {verb} to 1 within {within} at {where}{setting}{method}."


def _diagnose(family: Family, seen: Sequence[Piece], trial: Trial) -> str:
    """The likeliest slip, found by trying the usual cures."""
    key = family.stated_as
    concave, convex, singular = (
        [piece for piece in seen if piece.curvature == kind][:_MAX_PIECES]
        for kind in ("concave", "convex", "singular")
    )
    if not seen:
        return (
            f"No theta was found at which {key} is real. Check its logs and roots, "
            "and the domain if you state one."
        )
    if convex and (not concave or _normalises(family, convex, trial, sign=-1)):
        other, given = ("log_partition", family.A) if key == "A" else ("A", -family.A)
        cure = f'{other} = "{as_text(given)}"' if family.k == 1 else f"the same formula as {other}"
        return (
            f"{key} has the wrong sign. Here A is minus the textbook log-partition function, so "
            f"it is concave. Write {cure} in its place, or negate {key}."
        )
    if singular and not concave:
        return (
            f"The Hessian of {key} is singular, so some combination of the statistics in psi is "
            "constant and the parameters cannot be told apart. Drop one statistic, and set its "
            f"theta to 0 in {key}."
        )
    if not concave:
        fault = "its Hessian, which gives the covariance of psi, is not definite"
        if family.k == 1:
            fault = "its second derivative, which gives the variance, is zero or changes sign"
        return (
            f"{key} does not belong to an exponential family: {fault}. Check the formula, or "
            "state a domain."
        )
    options = [(piece, list(_totals(family, piece, trial))) for piece in concave]
    piece, totals = min(options, key=lambda option: max(abs(total.log) for total in option[1]))
    theta, worst = max(zip(piece.probes, totals, strict=True), key=lambda pair: abs(pair[1].log))
    return f"{_total_found(trial, theta, worst)} {_cure(family, concave, trial, totals)}"


def _normalises(family: Family, pieces: Sequence[Piece], trial: Trial, sign: int = 1) -> bool:
    """Whether the density is seen to normalise on one of the pieces."""
    return any(
        all(t.error < _USELESS and is_one(t) for t in _totals(family, piece, trial, sign))
        for piece in pieces
    )


def _cure(family: Family, concave: Sequence[Piece], trial: Trial, totals: Sequence[Total]) -> str:
    best = min(totals, key=lambda total: total.error)
    if all(abs(t.log - best.log) < TOLERANCE + 2 * t.error < _USELESS for t in totals):
        return (
            "The total is the same at every theta, so h is off by a constant factor: "
            f"divide it by {_shown(best)}."
        )
    if _normalises(family, concave, switched := replace(trial, discrete=not trial.discrete)):
        kind = "integers" if switched.discrete else "real numbers"
        return f"It is 1 over the {kind}: set discrete = {str(switched.discrete).lower()}."
    if family.k == 1 and _normalises(family, concave, replace(trial, psi=(-trial.psi[0],))):
        return f'It is 1 with the statistic negated: write psi = "{as_text(-family.psi[0])}".'
    if family.k > 1 and _normalises(family, concave, replace(trial, psi=trial.psi[::-1])):
        return "It is 1 with the statistics in the opposite order: reverse psi."
    unbounded = "now the whole real line" if trial.is_scalar else "now unbounded"
    support = ", ".join(map(as_text, family.support)) or unbounded
    return (
        f"Check h, psi, size, {family.stated_as} and the support ({support}) against "
        "f(y) = h(y) exp(psi(y) theta + size A(theta))."
    )


def _total_found(trial: Trial, theta: Point, total: Total) -> str:
    where = described(trial.values, place(theta))
    verb = "sums" if trial.discrete else "integrates"
    return f"The density does not normalise: at {where} it {verb} to {_shown(total)}, not 1."


def _shown(total: Total) -> str:
    """The total, to the digits that are known."""
    if not total.log < math.log(sys.float_info.max):
        return "infinity" if total.log == math.inf else f"exp({total.log:.6g})"
    if total.error < TOLERANCE / 10:
        return f"{math.exp(total.log):.9g}"
    digits = max(2, int(-math.log10(total.error))) if total.error < 1 else 1
    return f"about {math.exp(total.log):.{digits}g}"
