"""An overall mean that has no MLE: what stands in for it, or what the user can do."""

import itertools

import numpy as np

from symgbic.engine.base import Array, Undefined
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper, prior_moments
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean

#: A mean on the boundary is inside once it has moved this share of the way to an ordinary one.
_NUDGE = 1e-6
#: An example of a region with more hyperparameters than this would be too long to read.
_MOST_SHOWN = 4


def reachable_ray(groups: Groups) -> Array | None:
    """(A mean of the family, 1), where the family is not steep and the overall mean is beyond it.

    One observation of the overall mean still gives θ a proper distribution, whose expectation
    stands in for the MLE.
    """
    model, ray = groups.model, groups.overall / groups.overall[-1]
    nudged = ray[:-1] + _NUDGE * (model.mean(model.reference) - ray[:-1])
    lacks_mle = (np.isnan(invert_mean(model, mean[:, None])).any() for mean in (ray[:-1], nudged))
    if not (np.isfinite(ray).all() and all(lacks_mle)):
        return None
    try:
        moments = prior_moments(model, groups.median_unit * ray, model.reference[:, None], True)
    except Undefined:
        return None
    return np.append(model.mean(model.reference + moments[0][:-1]), 1.0)


def why_no_centre(groups: Groups) -> str:
    """The cause, and a cure that works."""
    model, totals = groups.model, groups.overall
    if model.columns > 1 and (empty := _empty_category(groups, totals)):
        return (
            f"{empty} never occurs, so the default hyperprior, which is centred on the overall "
            "shares, is improper. It says nothing on whether the groups differ: leave it out."
        )
    if not totals[-1] > 0:
        cause = "No row has an event"
    else:
        example = "every y is at one end of the support" if model.k == 1 else "y hardly varies"
        cause = f"The overall mean is on the boundary of what {model.name} allows ({example}, say)"
    return (
        f"{cause}. So there is no MLE on which to centre the default hyperprior. Give an explicit "
        f"one, {_example_region(model)}."
    )


def _empty_category(groups: Groups, totals: Array) -> str | None:
    model = groups.model
    if not (model.categorical or (model.total is not None and model.discrete)):
        return None
    # The last category has what the others leave of the size.
    counts = np.append(totals[:-1], totals[-1] - totals[:-1].sum())
    if len(counts) != model.columns or (counts > 0).all() or (counts > 0).sum() < 2:
        return None
    first = int(np.argmin(counts > 0))
    if groups.categories is None:
        return f"The category in column {first + 1} of y"
    return f"The category {groups.categories[first]!r}"


def _example_region(model: Model) -> str:
    """A box that is checked to hold only proper priors."""
    middle = 4 * np.append(model.mean(model.reference), 1)
    for half in 0.5 ** np.arange(1, 8) if len(middle) <= _MOST_SHOWN else ():
        reach = half * np.where(middle == 0, 1, np.abs(middle))
        box = [[float(f"{x:.3g}") for x in ends] for ends in np.add(middle, [-reach, reach]).T]
        if is_proper(model, np.transpose(list(itertools.product(*box)))).all():
            sides = zip(model.hyperparameters, box, strict=True)
            region = ", ".join(f"{low:g} < {name} < {high:g}" for name, (low, high) in sides)
            return f"such as 'uniform on {region}'"
    return f"on a region where {model.propriety}"
