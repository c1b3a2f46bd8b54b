"""Nested trapezoid rules on the log scale, for integrands with one peak.

Each interval is mapped onto the line, the peak is found by zooming in on a grid, and the nodes
are spread around it by sinh. The rule then converges geometrically as nodes are added.
"""

import numpy as np
from scipy.special import expit, log_expit, logsumexp

LINE = (-np.inf, np.inf)
POSITIVE = (0, np.inf)
ORDERS = (48, 64, 96, 144, 216, 324, 486, 729, 1093, 1640)
TOLERANCE = 2e-10
# Logarithms of this size are rounded by more than the tolerance.
LARGE = 1e4
NEGLIGIBLE = 34
_REACH = 320
_COARSE = np.array([-_REACH, -100, -30, -12, -4, 0, 4, 12, 30, 100, _REACH], dtype=float)
_STEPS = np.arange(-10.0, 11.0)


def log_integral(log_f, limits, inner_limits=None):
    """log ∫ exp(log_f(u)) du, or log ∬ exp(log_f(u, v)) dv du with v within inner_limits(u)."""

    def outer(order):
        def log_slice(u, _):
            return _integrate(lambda v, row: log_f(u[row], v), inner_limits(u), len(u), order)

        return _on_line(log_slice if inner_limits else lambda u, _: log_f(u), limits, 1)

    with np.errstate(all="ignore"):
        frame = _frame(outer(ORDERS[0]), 1)
        values = [np.nan]
        for order in ORDERS:
            values.append(float(_trapezoid(outer(order), *frame, order)[0]))
            if abs(values[-1] - values[-2]) <= TOLERANCE * max(1, abs(values[-1]) / LARGE):
                return values[-1]
    raise ArithmeticError(f"No two orders agree: {values[1:]}")


def _integrate(log_f, limits, count, order):
    """`count` integrals at once. log_f(v, row) is told which of them each point belongs to."""
    log_g = _on_line(log_f, limits, count)
    return _trapezoid(log_g, *_frame(log_g, count), order)


def _on_line(log_f, limits, count):
    """The integrand, with its Jacobian, as a function of a matrix x with a row an integral."""
    low, high = (np.broadcast_to(limit, count).astype(float) for limit in limits)

    def log_g(x):
        inside = np.abs(x) <= _REACH
        row, x = np.nonzero(inside)[0], x[inside]
        a, b = low[row], high[row]
        if np.isfinite(high).all():
            v = np.where(x < 0, a + (b - a) * expit(x), b - (b - a) * expit(-x))
            log_jacobian = np.log(b - a) + log_expit(x) + log_expit(-x)
        elif np.isfinite(low).all():
            v, log_jacobian = a + np.exp(x), x
        else:
            v, log_jacobian = np.sinh(x), np.log(np.cosh(x))
        values = np.full(inside.shape, -np.inf)
        values[inside] = log_f(v, row) + log_jacobian
        # Far out, v rounds onto a limit, where a density may be undefined.
        return np.where(np.isfinite(values), values, -np.inf)

    return log_g


def _frame(log_g, count):
    """Each peak and its width, and the range of t outside which peak + width·sinh(t) is nothing."""
    rows = np.arange(count)
    x = np.tile(_COARSE, (count, 1))
    for _ in range(30):
        values = log_g(x)
        top = values.argmax(axis=1).clip(1, x.shape[1] - 2)
        left, peak, right = x[rows, top - 1], x[rows, top], x[rows, top + 1]
        drop = 2 * values[rows, top] - values[rows, top - 1] - values[rows, top + 1]
        if not np.any((drop > 2) & (right - left > 1e-9)):
            break
        # Peaks that are resolved keep their spacing.
        half = np.where(drop > 2, 1, 3) * (right - left) / 2
        middle = np.where(drop > 2, (left + right) / 2, peak)
        x = middle[:, None] + half[:, None] * np.linspace(-1, 1, 7)
    width = np.minimum((right - left) / np.sqrt(np.fmax(drop, 0.1)), 3)[:, None]
    values = _stretched(log_g, peak[:, None], width, _STEPS)
    matters = values >= values.max(axis=1, keepdims=True) - NEGLIGIBLE
    first, last = _STEPS[matters.argmax(axis=1)], _STEPS[::-1][matters[:, ::-1].argmax(axis=1)]
    return peak[:, None], width, first - 1, last + 1


def _stretched(log_g, peak, width, t):
    return log_g(peak + width * np.sinh(t)) + np.log(width * np.cosh(t))


def _trapezoid(log_g, peak, width, first, last, order):
    t, step = np.linspace(first, last, order, axis=1, retstep=True)
    return logsumexp(_stretched(log_g, peak, width, t), axis=1) + np.log(step)


def weighted_nodes(log_f, outer, inner_limits, order):
    """Points (u, v) and their shares of ∬ exp(log_f(u, v)) dv du/u, for u on a geometric grid.

    The grid is fixed, so there may be several peaks in u.
    """
    with np.errstate(all="ignore"):
        points = []

        def log_slice(v, row):
            points[:] = outer[row], v, row
            return log_f(outer[row], v)

        log_g = _on_line(log_slice, inner_limits(outer), len(outer))
        peak, width, first, last = _frame(log_g, len(outer))
        t, step = np.linspace(first, last, order, axis=1, retstep=True)
        values = _stretched(log_g, peak, width, t) + np.log(step)[:, None]
        values = values[np.abs(peak + width * np.sinh(t)) <= _REACH]
        shares = np.exp(values - logsumexp(values))
    kept = shares > 1e-13
    return points[0][kept], points[1][kept], shares[kept]
