"""One group's log(I / Î), by quadrature in floating point and from the definitions."""

import mpmath
import numpy as np
import sympy as sp
from scipy import optimize, special

NODES, WEIGHTS = special.roots_legendre(12)


class FirstStage:
    def __init__(self, A, theta, domain):
        function = sp.lambdify(theta, A, [{"Hyp1f1": special.hyp1f1}, "scipy"], use_imps=False)
        self.A, self.exact = (lambda at: np.real(function(at))), sp.lambdify(theta, A, "mpmath")
        self.domain = tuple(map(float, domain))

    def mean(self, theta):
        return self._slope(theta, 1)

    def theta(self, mean, low, high):
        return optimize.brentq(lambda at: self.mean(at) - mean, low, high, xtol=1e-14)

    def _slope(self, theta, order):
        with mpmath.workdps(25):
            return -float(mpmath.re(mpmath.diff(self.exact, theta, order)))

    @np.errstate(all="ignore")
    def error(self, theta, r, alpha, beta):
        """For the group whose MLE is `theta`."""
        mean, width = self.mean(theta), (r * self._slope(theta, 2)) ** -0.5

        def log_ratio(at):
            logs = (alpha + r * mean) * (at - theta) + (beta + r) * (self.A(at) - self.A(theta))
            return np.where(np.isfinite(logs), logs, -np.inf)

        grid = np.linspace(*np.clip(theta + width * np.array([-400, 400]), *self.domain), 2000)
        # Only the stretch round the MLE counts: farther out, A's formula may have lost its digits.
        small = grid[log_ratio(grid) < -40]
        first, last = max([grid[0], *small[small < theta]]), min([grid[-1], *small[small > theta]])
        edges = np.linspace(first, last, 61)
        half = (edges[1] - edges[0]) / 2
        logs = log_ratio(edges[:-1, None] + half * (1 + NODES))
        return special.logsumexp(logs, b=WEIGHTS * half) - np.log(width * np.sqrt(2 * np.pi))
