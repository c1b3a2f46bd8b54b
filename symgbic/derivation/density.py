"""Find the branch of A on which the density normalises, or say why there is none."""

import math
from collections.abc import Sequence
from dataclasses import replace

from symgbic.derivation.branches import Branch, branches
from symgbic.derivation.extent import point_beyond, respelled
from symgbic.derivation.rows import Row
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import numeric, value_of
from symgbic.symbolic.intervals import pieces

#: How far the log of the total probability may be from zero.
TOLERANCE = 1e-7


def find_domain(family: Family, rows: Sequence[Row]) -> tuple[Family, Branch]:
    """The family, with A in a form that is real on the whole domain, and that domain's branch."""
    branch = _find_branch(family, rows)
    if (beyond := point_beyond(family, branch, rows[0])) is not None:
        low, high = map(as_text, branch.interval)
        refusal = InputError(
            f"The density exists at theta = {beyond:.4g}, but {family.stated_as} as written serves "
            f"only for {low} < theta < {high}. Write it in a form that holds on both sides, or "
            "state the narrower domain if you mean it."
        )
        family = respelled(family, beyond)
        try:
            branch = _find_branch(family, rows)
        except InputError:
            raise refusal from None
        holds_there = abs(_log_mass(family, branch, rows[0], beyond)) < TOLERANCE
        if not holds_there or point_beyond(family, branch, rows[0]) is not None:
            raise refusal
    _check_stated_domain(family, branch)
    return family, branch


def _find_branch(family: Family, rows: Sequence[Row]) -> Branch:
    """The branch on which A″ < 0 and every one of `rows` has total probability one."""
    if (y := rows[0].undefined_at()) is not None:
        raise InputError(
            f"At {', '.join([f'y = {float(y):g}', *rows[0].describe()])}, h is negative or h or "
            'psi has no real value. Give a support that leaves it out, such as support = "y > 0".'
        )
    candidates = branches(family)
    for branch in candidates:
        if branch.curvature < 0 and _normalises(family, branch, rows[0]):
            for row in rows[1:]:
                _check_row(family, branch, row, rows[0])
            return branch
    raise InputError(_diagnose(family, candidates, rows[0]))


def _log_mass(family: Family, branch: Branch, row: Row, theta: float) -> float:
    """The log of the total probability at θ."""
    return row.log_mass(theta, value_of(row.size) * numeric(branch.A, *family.theta)(theta))


def _normalises(family: Family, branch: Branch, row: Row) -> bool:
    return all(abs(_log_mass(family, branch, row, theta)) < TOLERANCE for theta in branch.probes)


def _check_stated_domain(family: Family, branch: Branch) -> None:
    """A stated domain may narrow the natural one, but not reach beyond it."""
    stated = pieces(family.domain, family.theta[0], branch.interval)
    if family.domain and not all(branch.interval.contains(p.samples()[0]) for p in stated):
        low, high = map(as_text, branch.interval)
        given = ", ".join(as_text(r) for r in family.domain if not r.rhs.is_infinite) or "real"
        raise InputError(
            f"The domain {given} is too wide: the density exists only for {low} < theta < {high}. "
            "Correct the domain, or leave it to be derived."
        )


def _check_row(family: Family, branch: Branch, row: Row, base: Row) -> None:
    for theta in branch.probes:
        if not abs(log_mass := _log_mass(family, branch, row, theta)) < TOLERANCE:
            moved = next(name for name, value in row.values.items() if value != base.values[name])
            raise InputError(
                f"{_total_found(row, theta, log_mass)} It is right at "
                f"{', '.join(base.describe())}, so check how {moved} enters h, psi and size, or "
                f"give {moved} a domain that leaves this value out."
            )


def _diagnose(family: Family, candidates: Sequence[Branch], row: Row) -> str:
    """The likeliest slip, found by trying the usual cures."""
    key = family.stated_as
    concave = [branch for branch in candidates if branch.curvature < 0]
    convex = [replace(branch, A=-branch.A) for branch in candidates if branch.curvature > 0]
    if not candidates:
        return f"{key} is not real for any theta in its domain. Check its logs and roots."
    if convex and (not concave or any(_normalises(family, branch, row) for branch in convex)):
        other, given = ("log_partition", family.A) if key == "A" else ("A", -family.A)
        return (
            f"{key} has the wrong sign. Here A is minus the textbook log-partition function, so "
            f"A'' < 0. Write {other} = \"{as_text(given)}\" in its place, or negate {key}."
        )
    if not concave:
        return (
            f"{key} does not belong to an exponential family: its second derivative, which gives "
            "the variance, is zero or changes sign. Check the formula, or state a domain."
        )

    masses = {b: [_log_mass(family, b, row, theta) for theta in b.probes] for b in concave}
    branch = min(concave, key=lambda b: max(map(abs, masses[b])))
    theta, worst = max(zip(branch.probes, masses[branch], strict=True), key=lambda m: abs(m[1]))
    return f"{_total_found(row, theta, worst)} {_cure(family, concave, row, masses[branch])}"


def _cure(family: Family, concave: Sequence[Branch], row: Row, masses: Sequence[float]) -> str:
    if max(masses) - min(masses) < TOLERANCE:
        return (
            "The total is the same at every theta, so h is off by a constant factor: "
            f"divide it by {_from_log(masses[0])}."
        )
    switched = replace(row, discrete=not row.discrete)
    if any(_normalises(family, branch, switched) for branch in concave):
        kind = "integers" if switched.discrete else "real numbers"
        return f"It is 1 over the {kind}: set discrete = {str(switched.discrete).lower()}."
    if any(_normalises(family, branch, replace(row, psi=-row.psi)) for branch in concave):
        return f'It is 1 with the statistic negated: write psi = "{as_text(-family.psi[0])}".'
    support = ", ".join(map(as_text, family.support)) or "now the whole real line"
    return (
        f"Check h, psi, size, {family.stated_as} and the support ({support}) against "
        "f(y) = h(y) exp(psi(y) theta + size A(theta))."
    )


def _total_found(row: Row, theta: float, log_mass: float) -> str:
    place = ", ".join([f"theta = {theta:.4g}", *row.describe()])
    verb = "sums" if row.discrete else "integrates"
    return f"The density does not normalise: at {place} it {verb} to {_from_log(log_mass)}, not 1."


def _from_log(log_value: float) -> str:
    if log_value == math.inf:
        return "infinity"
    return f"{math.exp(log_value):.9g}" if log_value < 700 else f"exp({log_value:.6g})"
