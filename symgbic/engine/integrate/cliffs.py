"""Frames on the line for peaks that Laplace's does not fit, such as a plateau with a cliff."""

import numpy as np

from symgbic.engine.base import Array
from symgbic.engine.integrate.integral import Integral
from symgbic.engine.integrate.lines import fitted_frame

#: In units of the frame. They reach 1,500 of those, at a spacing of about half their distance.
_TICKS = np.sinh(np.arange(-16, 17) / 2)[:, None]
_SCANS = 12
#: The error allowed for in Laplace's value where a peak looks Gaussian.
GAUSSIAN_ERROR = 0.5


def refit(integral: Integral, members: Array) -> None:
    """Centre each frame on the sharpest bend near the top of log f, at that bend's scale.

    The trapezoid rule's nodes spread out from the centre, so they then suit both the bend and a
    long slope beside it. A frame that would shrink for ever, as at a jump, stays as it was.
    It does not climb, since a member may answer for one peak of several.
    """
    frame = integral.frame
    centre, scale = frame.centre[0, members], frame.root[0, 0, members]
    for _ in range(_SCANS):
        heights = np.fmax(integral.f([centre + scale * _TICKS], members)[0], -np.inf)
        tick, zoom, _ = fitted_frame(_TICKS, heights, climbs=False)
        centre, scale = centre + scale * tick, scale * zoom
        done = (np.abs(tick) < 2) & (zoom > 0.5) & (zoom < 2)
        frame.centre[0, members[done]], frame.root[0, 0, members[done]] = centre[done], scale[done]
        going = ~done & (heights.max(0) > -np.inf)
        members, centre, scale = members[going], centre[going], scale[going]
        if not len(members):
            return


def looks_gaussian(integral: Integral) -> Array:
    """Whether log f falls about as Laplace's method takes it to, both ways along every axis."""
    frame, members = integral.frame, np.arange(len(integral.value))
    points = frame.centre[:, None] + 3 * np.concatenate([frame.root, -frame.root], axis=1)
    drops = frame.height - integral.f(list(points), members)[0]
    # A Gaussian falls by 4.5 there.
    return np.asarray(((drops > 0.5) & (drops < 300)).all(0))
