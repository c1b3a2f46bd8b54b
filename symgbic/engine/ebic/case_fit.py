"""The MLE of a likelihood with covariates: Newton's method from several starts."""

from functools import partial

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, ConvergenceError, InputError
from symgbic.engine.ebic.case_model import Cases
from symgbic.engine.solve.ascent import (
    FLAT_BELOW,
    SINGULAR_BELOW,
    Ascent,
    Derivatives,
    Ending,
    ascend,
    curvature_units,
)

#: Further starts: this many if all reach one maximum, and otherwise the most.
_FEW_STARTS, _MOST_STARTS = 6, 30
#: A step moves a log or a logit by no more, or it could land on a plateau.
_LONGEST_STEP = 4.0
#: Of runs that end equally high, the later kind is preferred. The gradient vanishes near a
#: boundary, so a run that saw the likelihood still rise knows better than one that saw it flat.
_PREFERENCE = (Ending.UNCONVERGED, Ending.RIDGE, Ending.MAXIMUM, Ending.PLATEAU, Ending.BOUNDARY)


def best_ascent(cases: Cases) -> Ascent:
    """With one member. The starts are seeded, and are spread in each parameter's own unit."""
    random, mapped = np.random.default_rng(0), cases.model.mapped
    climb = partial(
        ascend, partial(_case_objective, cases), longest=np.where(mapped, _LONGEST_STEP, np.inf)
    )
    first = finite_start(cases)
    found = [best := climb(first[None])]
    for attempt in range(_MOST_STARTS):
        if attempt >= _FEW_STARTS and all(
            x.ending == Ending.MAXIMUM and x.value > best.value - FLAT_BELOW for x in found
        ):
            break
        base = found[0] if attempt % 4 == 3 else best
        unit = np.sqrt(len(cases.y) / np.abs(np.diag(base.information[0])))
        unit = np.where(mapped | ~np.isfinite(unit), 1.0, unit)
        afresh = (mapped | (attempt % 3 == 2)) & (random.random(len(first)) < 0.5)
        reach = np.where(mapped, 1.0, (0.3, 1.0, 3.0)[attempt // 2 % 3])
        start = np.where(afresh, first, base.point) + reach * unit * random.normal(size=len(first))
        if (run := climb(start)).value > -np.inf:
            found.append(run)
            best = max(found, key=lambda x: x.value[0] + FLAT_BELOW * _PREFERENCE.index(x.ending))
    return best


def finite_start(cases: Cases) -> Array:
    """The stated start or, if the likelihood has no value there, a point around it."""
    random = np.random.default_rng(0)
    start = np.array([x.start for x in cases.model.parameters])
    for attempt, reach in enumerate([0.0, *[1.0, 1e-2, 1e2, 1e-5, 1e5] * 20]):
        shift = reach * random.normal(size=len(start))
        u = start + (np.abs(shift) if attempt % 2 else shift)
        value, _, derivatives = _case_objective(cases, u[None])
        if value > -np.inf and all(np.isfinite(each).all() for each in derivatives()):
            return np.asarray(u)
    raise InputError(
        f"The log-likelihood of {cases.model.name} is not finite at any start that was tried. "
        "State the support and the domain in full, or give values as in start = { a = 1 }."
    )


def ascent_error(cases: Cases, found: Ascent) -> Exception:
    """What to tell the user of an ascent that ended at no regular maximum."""
    model, u, ending = cases.model, found.point[0], found.ending[0]
    units, parts = curvature_units(found.information[0]), np.abs(found.direction[0])
    if ending in (Ending.RIDGE, Ending.PLATEAU):
        parts = parts * units
    else:
        # A parameter that runs away moves by about 1 a step on a log scale, or else by a
        # twentieth of its value.
        parts = parts / np.where(model.mapped, 1, np.abs(u) / 20 + 1e-9 / units)
    # Along a curved ridge the curvature never settles either, but the scores are tied everywhere.
    ties = [_tied_scores(cases, share * u) for share in (1, 0.01)]
    if ending != Ending.RIDGE and ties[0] is not None and ties[1] is not None:
        ending, parts = Ending.RIDGE, ties[1]
    causes = np.flatnonzero(~(parts < 0.1 * parts.max()))
    names, values = ", ".join(model.parameters[j].name for j in causes), model.from_line(*u)
    where = ", ".join(f"{model.parameters[j].name} = {float(values[j]):.4g}" for j in causes)
    if ending == Ending.RIDGE:
        return InputError(
            f"The information matrix of {model.name} is singular: the data do not determine "
            f"{names}. Drop a redundant parameter, or centre a covariate that barely varies."
        )
    if ending in (Ending.PLATEAU, Ending.BOUNDARY):
        return InputError(
            f"The MLE of {model.name} is on the boundary or at infinity, as under separation: the "
            f"likelihood still rises at {where}. Drop or fix the parameter that runs away."
        )
    return ConvergenceError(
        f"The search for the MLE of {model.name} did not converge; it stopped at {where}. The "
        "likelihood may be unbounded. Simplify the model, or give values as in start = { a = 1 }."
    )


def _tied_scores(cases: Cases, u: Array) -> Array | None:
    """Each parameter's part in a sum of scores that is 0 in every case, if there is one."""
    scores = cases.columns(cases.model.score(cases.y, *cases.covariates, *u))
    scores = scores / np.linalg.norm(scores, axis=1, keepdims=True)
    if not np.isfinite(scores).all():
        return None
    values, axes = np.linalg.eigh(scores @ scores.T)
    return np.abs(axes[:, 0]) if values[0] < SINGULAR_BELOW / 100 else None


def _case_objective(cases: Cases, points: Array, *_: Array) -> tuple[Array, float, Derivatives]:
    """For one point. The value is less its rounding error, which could pass for a gain."""
    (u,), d = points, points.shape[1]
    row = (cases.y, *cases.covariates, *u)
    noise = 4 * EPS * float(np.abs(cases.columns(cases.model.terms(*row))).sum())
    value = float(np.sum(cases.model.value(*row))) - noise

    def derivatives() -> tuple[Array, Array]:
        totals = np.zeros(d + d * d)
        for block in cases.blocks(BLOCK // 4):
            outputs = cases.model.slopes(block.y, *block.covariates, *u)
            totals += [x.sum() if np.ndim(x) else x * len(block.y) for x in outputs]
        return totals[None, :d], totals[d:].reshape(1, d, d)

    return np.array([value if np.isfinite(value) else -np.inf]), noise, derivatives
