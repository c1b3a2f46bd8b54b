"""One integral over ℝᵈ: by a tensor rule where that converges, and slice by slice otherwise."""

from typing import Any

import numpy as np

from symgbic.runtime.base import Array
from symgbic.runtime.quadrature import Frame, Integral, Integrand, Rule, find_mode, trapezoid

_TENSOR_NODES = 12_000
_SLICES = 40_000


def integrate(f: Integrand, frame: Frame, tolerance: float, step: float, reach: float) -> Integral:
    """The integral of exp(f), given the frame of its peak."""
    d = len(frame.centre)
    result = trapezoid(f, frame, Rule(tolerance, step, reach, _SLICES if d == 1 else _TENSOR_NODES))
    if d == 1 or result.error[0] <= max(tolerance, result.noise[0]):
        return result
    return _by_slices(f, frame, tolerance)


def _by_slices(f: Integrand, frame: Frame, tolerance: float) -> Integral:
    """Give each value of u_0 its own inner frame, which follows a funnel or a curved ridge."""
    root = frame.root[:, :, 0]
    covariance = root @ root.T
    spread = np.sqrt(covariance[0, 0])
    slope = covariance[1:, :1] / covariance[0, 0]
    conditional = root[1:] - slope * root[0]
    inner_root = np.transpose(np.linalg.qr(conditional.T, mode="r"))[:, :, None]

    inner_rule = Rule(tolerance / 10, 0.36, 7.2, 6000, summed=True)

    def marginal(u: list[Array], members: Array) -> tuple[Array, Any]:
        outer = u[0].ravel()

        def on_slice(inner: list[Array], slices: Array) -> tuple[Array, Any]:
            return f([outer[slices], *inner], members)

        offset = np.clip(outer - frame.centre[0, 0], -4 * spread, 4 * spread)
        start = Frame(frame.centre[1:] + slope * offset, np.repeat(inner_root, len(outer), 2))
        inner = trapezoid(on_slice, find_mode(on_slice, start, steps=20), inner_rule)
        shape = u[0].shape
        # The inner rule's error counts as noise here, weighted by each slice's share.
        return inner.value.reshape(shape), (inner.error + inner.noise).reshape(shape)

    outer_frame = Frame.around(frame.centre[:1], spread)
    return trapezoid(marginal, outer_frame, Rule(tolerance / 2, 0.3, 9.0, _SLICES))
