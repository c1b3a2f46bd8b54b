"""An integral over hyperparameters, as one piece for each separate peak."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from symgbic.runtime.base import Array, stack
from symgbic.runtime.numerics.region import Region
from symgbic.runtime.quadrature.cubature import Cubature, integrate
from symgbic.runtime.quadrature.integral import Frame, Integrand
from symgbic.runtime.quadrature.mode import find_mode


def integrate_peaks(
    f: Integrand, path: Array, p: int, budget: int, tolerance: float = 1e-7
) -> list[tuple[Cubature, tuple[float, float]]]:
    """One integral for each separate peak near `path`, with its limits on the first axis."""
    scale = min(1.0, 2 / math.sqrt(p))
    path = np.where(np.isfinite(path), path, 0.0)
    if path.shape[1] > 1:
        heights = np.fmax(f(list(path), np.arange(path.shape[1]))[0], -1e300)
        padded = np.concatenate([[-np.inf], heights, [-np.inf]])
        path = path[:, (heights > padded[:-2]) & (heights >= padded[2:])]
    frames = find_mode(f, Frame.around(path, scale))
    peaks = _separate_peaks(frames)
    # The more groups, the closer the posterior is to a Gaussian, with its short tails.
    step, reach = (0.5, 5.0) if p >= 2000 else (0.45, 6.3) if p >= 200 else (0.4, 8.4)
    tolerance = 2e-7 if budget else tolerance
    if len(peaks) == 1:
        frame = Frame(frames.centre[:, peaks], frames.root[:, :, peaks], frames.height[peaks])
        integral = integrate(f, frame, tolerance, step, reach, budget)
        failed = not (integral.error < 1e-6 and integral.noise < 1e-4)
        if failed and not budget and len(frame.centre) <= 3:
            again = _from_afar(f, len(frame.centre), scale, tolerance)
            integral = min(again, integral, key=lambda each: np.fmin(each.error + each.noise, 1e9))
        return [(integral, (-math.inf, math.inf))]
    centres = frames.centre[:, peaks]
    cuts = [-math.inf, *((centres[0, 1:] + centres[0, :-1]) / 2), math.inf]
    pieces = []
    for centre, lower, upper in zip(centres.T, cuts, cuts[1:], strict=False):
        strip = Region(((lower, upper),), (0,))

        def on_strip(u: list[Array], members: Array, strip: Region = strip) -> tuple[Array, Any]:
            first, log_jacobian = strip.from_line(u[:1])
            value, error = f([*first, *u[1:]], members)
            return value + log_jacobian, error

        start = np.array([*strip.to_line(centre[:1]), *centre[1:]])[:, None]
        frame = find_mode(on_strip, Frame.around(start, scale))
        integral = integrate(on_strip, frame, tolerance, step, reach, budget)
        integral = replace(integral, nodes=partial(_off_strip, integral, strip))
        pieces.append((integral, (lower, upper)))
    return pieces


def _from_afar(f: Integrand, d: int, scale: float, tolerance: float) -> Cubature:
    """The search can strand beside an edge, where f is nearly linear. Start again from a grid."""
    grid = np.reshape(np.meshgrid(*[np.linspace(-12, 12, 33)] * d), (d, -1))
    heights = np.fmax(f(list(grid), np.arange(grid.shape[1]))[0], -np.inf)
    start = Frame.around(grid[:, [heights.argmax()]], scale)
    return integrate(f, find_mode(f, start, longest=1), tolerance, 0.4, 8.4)


def _off_strip(integral: Cubature, strip: Region) -> tuple[Array, Array]:
    nodes, shares = integral.nodes()
    return stack([*strip.from_line(nodes[:1])[0], *nodes[1:]]), shares


def _separate_peaks(frames: Frame) -> list[int]:
    """The peaks that carry any weight and are not one peak found twice, from left to right."""
    if frames.centre.shape[1] == 1:
        return [0]
    place, spread = frames.centre[0], np.sqrt((frames.root[0] ** 2).sum(0))
    heights = np.fmax(frames.height, -1e300)
    peaks: list[int] = []
    for j in np.argsort(-heights).tolist():
        apart = all(abs(place[j] - place[i]) > 3 * spread[i] for i in peaks)
        if apart and heights[j] >= heights.max() - 50:
            peaks.append(j)
    return sorted(peaks, key=lambda j: place[j])
