"""The MLE of a likelihood with covariates: Newton's method from several starts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from symgbic.engine.base import BLOCK, EPS, Array, ConvergenceError, InputError
from symgbic.engine.ebic.case_model import Cases
from symgbic.engine.ebic.criterion import SINGULAR_BELOW

#: Further starts: this many if all reach one maximum, and otherwise the most.
_FEW_STARTS, _MOST_STARTS = 6, 30
_CLIMB_STEPS = 200
#: A step moves a log or a logit by no more, or it could land on a plateau.
_LONGEST_STRIDE = 4.0
#: A climb that leaps far toward a boundary finds it flat, so one that saw it rise is believed.
_TIE_BREAK = {"unconverged": 0.0, "singular": 1e-6, "maximum": 2e-6, "boundary": 3e-6}


@dataclass(frozen=True, eq=False)
class Summit:
    """Where one climb ended, and why."""

    u: Array
    #: The log-likelihood less its rounding error, which would otherwise pass for a gain.
    height: float
    information: Array
    ending: Literal["maximum", "singular", "boundary", "unconverged"]
    #: The size of each parameter's last step, or of its part in a flat direction.
    blame: Array


def highest_summit(cases: Cases) -> Summit:
    """The starts are seeded, and are spread in each parameter's own unit."""
    random, parameters = np.random.default_rng(0), cases.model.parameters
    moved = np.array([x.scale != x.name for x in parameters])
    first = finite_start(cases)
    found = [best := _climb(cases, first, moved)]
    for attempt in range(_MOST_STARTS):
        agreed = all(x.ending == "maximum" and x.height > best.height - 1e-6 for x in found)
        if attempt >= _FEW_STARTS and agreed:
            break
        base = found[0] if attempt % 4 == 3 else best
        unit = np.sqrt(len(cases.y) / np.abs(np.diag(base.information)))
        unit = np.where(moved | ~np.isfinite(unit), 1.0, unit)
        afresh = (moved | (attempt % 3 == 2)) & (random.random(len(first)) < 0.5)
        reach = np.where(moved, 1.0, (0.3, 1.0, 3.0)[attempt // 2 % 3])
        start = np.where(afresh, first, base.u) + reach * unit * random.normal(size=len(first))
        if np.isfinite(_total_height(cases, start)[0]):
            found.append(_climb(cases, start, moved))
            best = max(found, key=lambda x: x.height + _TIE_BREAK[x.ending])
    return best


def finite_start(cases: Cases) -> Array:
    """The stated start or, if the likelihood has no value there, a point around it."""
    random = np.random.default_rng(0)
    start = np.array([x.start for x in cases.model.parameters])
    for attempt, reach in enumerate([0.0, *[1.0, 1e-2, 1e2, 1e-5, 1e5] * 20]):
        shift = reach * random.normal(size=len(start))
        u = start + (np.abs(shift) if attempt % 2 else shift)
        if (
            np.isfinite(_total_height(cases, u)[0])
            and np.isfinite(_total_slopes(cases, u)[1]).all()
        ):
            return u
    raise InputError(
        f"The log-likelihood of {cases.model.name} is not finite at any start that was tried. "
        "State the support and the domain in full, or give values as in start = { a = 1 }."
    )


def summit_error(cases: Cases, summit: Summit) -> Exception:
    """What to tell the user of a summit that is no regular maximum."""
    model = cases.model
    # Along a curved ridge the curvature never settles either, but the scores are tied everywhere.
    ties = [_tied_scores(cases, share * summit.u) for share in (1, 0.01)]
    if summit.ending != "singular" and ties[0] is not None and ties[1] is not None:
        summit = replace(summit, ending="singular", blame=ties[1])
    blamed = np.flatnonzero(~(summit.blame < 0.1 * summit.blame.max()))
    names = ", ".join(model.parameters[j].name for j in blamed)
    values = model.from_line(*summit.u)
    where = ", ".join(f"{model.parameters[j].name} = {float(values[j]):.4g}" for j in blamed)
    if summit.ending == "singular":
        return InputError(
            f"The information matrix of {model.name} is singular: the data do not determine "
            f"{names}. Drop a redundant parameter, or centre a covariate that barely varies."
        )
    if summit.ending == "boundary":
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


def _total_height(cases: Cases, u: Array) -> tuple[float, float]:
    """The log-likelihood less its rounding error, and that error."""
    row = (cases.y, *cases.covariates, *u)
    noise = 4 * EPS * float(np.abs(cases.columns(cases.model.terms(*row))).sum())
    height = float(np.sum(cases.model.value(*row))) - noise
    return (height, noise) if np.isfinite(height) else (-np.inf, 0.0)


def _total_slopes(cases: Cases, u: Array) -> tuple[Array, Array]:
    """The score and the observed information."""
    d = len(u)
    totals = np.zeros(d + d * d)
    for block in cases.blocks(BLOCK // 4):
        outputs = cases.model.slopes(block.y, *block.covariates, *u)
        totals += [x.sum() if np.ndim(x) else x * len(block.y) for x in outputs]
    return totals[:d], totals[d:].reshape(d, d)


def _climb(cases: Cases, u: Array, moved: Array) -> Summit:
    """Near a maximum the curvature settles. On the way to a boundary it fades at every step."""
    (height, noise), blame = _total_height(cases, u), np.ones(len(u))
    volume, flat_steps = np.inf, 0
    for _ in range(_CLIMB_STEPS):
        score, information = _total_slopes(cases, u)
        if not (np.isfinite(score).all() and np.isfinite(information).all()):
            break
        # In these units the search does not depend on the scale of any covariate.
        unit = np.sqrt(np.abs(np.diag(information)))
        unit[unit < 1e-150] = 1
        curvatures, axes = np.linalg.eigh(information / unit / unit[:, None])
        sizes = np.maximum(np.abs(curvatures), SINGULAR_BELOW)
        step = axes @ (axes.T @ (score / unit) / sizes) / unit
        rise, slack = float(step @ score), 1e-6 + 10 * noise
        before, volume = volume, np.log(sizes).sum() + 2 * np.log(unit).sum()
        if rise < 1e-9 and abs(volume - before) < 1e-3:
            if curvatures[0] > SINGULAR_BELOW:
                # On a plateau the score rounds to 0, but the likelihood falls on one side only.
                errors = (axes / np.sqrt(sizes)).T / unit
                for error in (*errors, *-errors):
                    if abs(_total_height(cases, u + error)[0] - height) < 1e-6:
                        return Summit(u, height, information, "boundary", np.abs(error) * unit)
                return Summit(u + step, height, _total_slopes(cases, u + step)[1], "maximum", blame)
            if curvatures[0] > -1e-6:
                return Summit(u, height, information, "singular", np.abs(axes[:, 0]))
            break
        blame = np.abs(step) / np.where(moved, 1, np.abs(u) / 20 + 1e-9 / unit)
        flat_steps = flat_steps + 1 if rise < slack else 0
        if flat_steps > 6:
            return Summit(u, height, information, "boundary", blame)
        longest = _LONGEST_STRIDE / np.abs(step[moved]).max(initial=1e-9)
        length = _stride(cases, u, step, longest, height - slack * (rise < slack), rise > 1)
        if not length:
            break
        u = u + length * step
        height, noise = _total_height(cases, u)
    return Summit(u, height, information, "unconverged", blame)


def _stride(cases: Cases, u: Array, step: Array, longest: float, floor: float, far: bool) -> float:
    """A multiple of the step that ends above `floor`, or 0. From `far` off it may pass 1."""
    length = min(1.0, longest)
    while not (height := _total_height(cases, u + length * step)[0]) > floor:
        if (length := length / 4) < 1e-40:
            return 0.0
    while far and 2 * length < min(longest, 100):
        if not (further := _total_height(cases, u + 2 * length * step)[0]) > height:
            break
        length, height = 2 * length, further
    return length
