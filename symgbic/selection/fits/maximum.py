"""Check that a fit is at the likelihood's maximum, and take it the rest of the way."""

import numpy as np
from scipy import optimize

from symgbic.engine.base import Array, InputError
from symgbic.selection.fits.likelihood import derivatives, pearson_dispersion
from symgbic.selection.fits.reading import COUNTS, GLM

#: A fit that is further than this below the maximum of 2 log L has not converged.
_SHORTFALL = 0.01
#: A column or a residual under this share of its size is rounding error.
_ROUNDING = 1e-11


def require_independent(glm: GLM) -> None:
    if len(involved := _dependent(glm.x)):
        raise InputError(
            "The information matrix is singular, because these columns are collinear or empty: "
            f"{_listed(glm, involved)}. Drop a redundant one."
        )


def maximum(glm: GLM) -> tuple[Array, Array]:
    """The estimate and the fitted means, whatever tolerance the optimiser had."""
    found = _newton(glm) if glm.converged else None
    side = _sides(glm)
    if abs(side.sum()) == len(side) and (glm.x == glm.x[0]).all(0).any():
        raise InputError(
            f"Every response is {glm.y[0]:g}. That is complete separation: the intercept's "
            "estimate is infinite. Check the response column."
        )
    if side.any():
        # Separated rows are fitted so closely that Newton's method can look settled.
        settled = found and not len(_dependent(glm.x[(side == 0) | (abs(glm.y - found[1]) > 1e-6)]))
        if not settled:
            _refuse_separation(glm, side)
    if found is None:
        raise InputError(
            "The fit has not converged to a maximum of the likelihood inside the parameters' "
            "range. Fit again with a larger maxiter, standardised columns or the default link."
        )
    return found


def _newton(glm: GLM) -> tuple[Array, Array] | None:
    estimate, settled = glm.estimate, False
    for _ in range(8):
        mean = glm.family.link.inverse(glm.x @ estimate + glm.offset)
        if settled:
            return estimate, mean
        if glm.dispersion is None and abs(glm.y - mean).max() <= _ROUNDING * abs(glm.y).max():
            raise InputError(
                "The model fits the response exactly, so its likelihood has no maximum. Use "
                "fewer columns."
            )
        score, observed, _ = derivatives(glm, mean)
        gradient = glm.x.T @ score
        try:
            step = np.linalg.solve((glm.x.T * observed) @ glm.x, gradient)
        except np.linalg.LinAlgError:
            return None
        shortfall = abs(gradient @ step) / (glm.dispersion or pearson_dispersion(glm, mean))
        if not shortfall < _SHORTFALL:
            return None
        estimate, settled = estimate + step, shortfall < 1e-10
    return None


def _sides(glm: GLM) -> Array:
    """1 or -1 where the response is at the top or the bottom of the mean's range."""
    top = (glm.y == 1) & (glm.kind == "Binomial")
    return top.astype(float) - ((glm.y == 0) & (glm.kind in (*COUNTS, "Tweedie")))


def _refuse_separation(glm: GLM, side: Array) -> None:
    """Look for a direction that improves some rows and harms none (Konis, 2007)."""
    x = glm.x / abs(glm.x).max(0)
    outward, inner = side[side != 0, None] * x[side != 0], x[side == 0]
    best = optimize.linprog(
        -outward.sum(0), -outward, np.zeros(len(outward)), inner, np.zeros(len(inner)), (-1, 1)
    )
    if best.success and (outward @ best.x).max() > 1e-5:
        moved = abs(best.x) > 1e-6
        varying = moved & (x != x[0]).any(0)
        named = np.flatnonzero(varying if varying.any() else moved)
        raise InputError(
            f"The data show separation in {_listed(glm, named)}: "
            "some rows are predicted perfectly, so the estimate is infinite. Drop a column, or "
            "merge a factor's levels."
        )


def _dependent(x: Array) -> Array:
    """The columns in a linear dependence, if there is one."""
    lengths = np.linalg.norm(x, axis=0)
    if not lengths.all():
        return np.flatnonzero(lengths == 0)
    _, values, axes = np.linalg.svd(np.linalg.qr(x / lengths, mode="r"))
    singular = len(x) < len(lengths) or values[-1] < _ROUNDING
    return np.flatnonzero(singular & (abs(axes[-1]) > 1e-6))


def _listed(glm: GLM, columns: Array) -> str:
    return ", ".join(glm.names[j] for j in columns[:10]) + (", ..." if len(columns) > 10 else "")
