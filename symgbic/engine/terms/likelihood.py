"""Each group's likelihood of its own centre, on the scale of the link."""

from collections.abc import Callable
from functools import partial

import numpy as np

from symgbic.engine.base import EPS, Array, stack
from symgbic.engine.family.conjugate import Normalised, normalise
from symgbic.engine.family.likelihood import change, term_size
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.family.widths import WidthTable
from symgbic.engine.marginals.numeric import by_widths
from symgbic.engine.priors.half_cauchy import HalfCauchy

#: Further than the first from the overall η, or the second from 0 toward an end of the means that
#: is not 0, floating point fails. A group's likelihood has long since settled there.
_REACH, _REACH_TO_END = 150.0, 28.0
#: Quadrature loses its digits sooner.
_NUMERIC_REACH = 20.0
#: The error allowed in the sum of all the groups' quadratures.
_NUMERIC_TOLERANCE = 1e-4
#: A prior this many times stronger than all the data is a point to them.
_POINT_STRENGTH = 1e5
#: A group with no size, as when all its rows are censored, counts as this share of the median.
_LEAST_SIZE = 1e-3
#: An intercept is bisected to this, since the overall mean may rise in steps.
_ROOT_WIDTH = 1e-4
#: Differences are taken over this share of a group's standard error, which is at most 1.
_DIFFERENCE = 0.1


class CentreLikelihood:
    """Arrays of η have a row for each point and a column for each group, and τ has one column."""

    def __init__(self, prior: HalfCauchy) -> None:
        self.prior, self.groups, self.model = prior, prior.groups, prior.model
        groups, model = self.groups, self.model
        self.copies = np.ones(len(groups)) if groups.copies is None else groups.copies
        self.shares = groups.r * self.copies / groups.overall[-1]
        self.overall, log_slope = (float(x[0]) for x in prior.link(prior.mode))
        #: Where the link is linear, the change in the mean for 1 in η.
        self.step = float(np.exp(model.log_variance(prior.mode)[0] - log_slope))
        least_size = _LEAST_SIZE * groups.median_size
        #: Each group's standard error in η, were it at the overall mean.
        self.errors = np.sqrt(prior.unit(prior.mode) / np.fmax(groups.r, least_size))
        self.least_tau = np.sqrt(self.errors**2 @ self.shares / groups.p / _POINT_STRENGTH)
        self.constant = groups.log_likelihood(groups.anchors)
        self.at_anchors = model.exponent(groups.totals, groups.anchors)
        self.tolerance = _NUMERIC_TOLERANCE / groups.p
        self.normalise: Callable[..., Normalised] = partial(normalise, model)
        self.reach = _REACH
        if model.closed_width is None:
            self.reach = _NUMERIC_REACH
            self.normalise = WidthTable(model, self.tolerance).normalise

    def mean(self, eta: Array) -> tuple[Array, Array]:
        """The link's inverse, and its slope."""
        if self.model.mean_range is None:
            return self.step * eta, np.array(self.step)
        low, high = self.model.mean_range
        if high - low < np.inf:
            odds = np.exp(np.clip(eta, -_REACH_TO_END if low else -self.reach, _REACH_TO_END))
            above = (high - low) * odds / (1 + odds)
            return low + above, above / (1 + odds)
        end, sign = (low, 1) if low > -np.inf else (high, -1)
        least = np.log(abs(end)) - _REACH_TO_END if end else sign * self.overall - self.reach
        distance = np.exp(np.clip(sign * eta, least, sign * self.overall + self.reach))
        return end + sign * distance, distance

    def theta(self, mean: Array) -> Array:
        return invert_mean(self.model, mean.reshape(1, -1)).reshape(1, *mean.shape)

    def hyper(self, eta: Array, tau: Array) -> Array:
        """(α, β) for each group."""
        mean, slope = self.mean(eta)
        if self.model.mean_range is None:
            unit = self.groups.median_unit
        else:
            unit = self.model.variance(self.theta(mean))[0, 0] / slope / slope
        beta = unit / np.square(np.maximum(tau, self.least_tau))
        return stack([beta * mean, beta])

    def __call__(self, eta: Array, tau: Array) -> Array:
        """Less each group's highest log-likelihood."""
        model, groups = self.model, self.groups
        totals, anchors = groups.totals[:, None], groups.anchors[:, None]
        careful = groups.log_anchored is not None
        if not tau.any():
            values = change(model, totals, anchors, self.theta(self.mean(eta)[0]), careful)
        elif model.closed_marginal is not None and not careful:
            values = model.closed_marginal(*totals, *self.hyper(eta, tau)) - self.at_anchors
        else:
            flat, values = (hyper := self.hyper(eta, tau)).reshape(2, -1), np.empty(eta.shape)
            size = np.nanmedian(term_size(model, flat, self.prior.mode).reshape(eta.shape), 1)
            # Only the points whose terms would cancel pay for care.
            cancels = careful | ~(EPS * size < self.tolerance)
            for care in np.unique(cancels).tolist():
                tolerance = np.full(eta[rows := cancels == care].shape, self.tolerance)
                values[rows] = by_widths(
                    model, self.normalise, hyper[:, rows], totals, anchors, tolerance, care
                )[0]
        return np.where(values < np.inf, values, -np.inf)

    def log_centre(self, eta: Array) -> tuple[Array, Array, Array, Array]:
        """The log prior density of the overall mean's θ, and the log Jacobian that makes it the
        intercept's; the first one's slope in a common shift of η, and each group's share of that.
        """
        if self.model.mean_range is None:
            # The prior is flat in θ, as that of `FlatCentre` is.
            theta, flat = self.theta(self.mean(eta)[0] @ self.shares), np.zeros(len(eta))
            log_jacobian = self.model.log_variance(self.prior.mode) - self.model.log_variance(theta)
            return flat, flat + log_jacobian, flat, 0 * eta
        mean, slope = self.mean(eta)
        overall, rate = mean @ self.shares, slope @ self.shares
        theta = self.theta(overall)
        variance = self.model.variance(theta)[0, 0]
        value = self.prior.log_centre(np.inf, theta)[0]
        score = self.prior.strength(np.inf) * (self.prior.ray[0] - overall) * rate / variance
        shares = slope * self.shares / rate[:, None]
        return np.fmax(value, -np.inf), np.log(rate / variance), score, shares

    def intercept_for(self, overall: Array, offsets: Array) -> tuple[Array, Array]:
        """The intercept that gives the overall mean this η, and the log of that η's slope in it."""
        target, slope = self.mean(overall)
        low, high = overall - offsets.max(1), overall - offsets.min(1)
        for _ in range(int(np.log2(1 + (high - low).max() / _ROOT_WIDTH)) + 1):
            middle = (low + high) / 2
            above = self.mean(offsets + middle[:, None])[0] @ self.shares > target
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return low, np.log(self.mean(offsets + low[:, None])[1] @ self.shares / slope)

    def slopes(self, eta: Array, tau: Array) -> tuple[Array, Array, Array]:
        """Each group's value, slope and curvature, times its copies. It has one η, so differences
        cost no more than exact slopes would, and serve any family.
        """
        h = _DIFFERENCE * np.hypot(self.errors, tau)
        h = h if self.model.mean_range is None else np.minimum(h, _DIFFERENCE)
        values = self(np.vstack([eta - h, eta, eta + h]), np.tile(tau, (3, 1))) * self.copies
        below, middle, above = values.reshape(3, *eta.shape)
        return middle, (above - below) / (2 * h), np.fmax(2 * middle - below - above, 0) / h**2
