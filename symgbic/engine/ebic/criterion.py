"""EBIC and EBIC*, after Bayarri, Berger, Jang, Pericchi, Ray, Rueda and Visser (2007).

*Extensions and generalizations of BIC.* Both are on the scale of 2 log m, and larger is better.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.engine.notebook import html_fields, html_table
from symgbic.engine.solve.ascent import SINGULAR_BELOW

#: The root of eʷ = 1 + 2w: the v at which a parameter's marginal peaks in the prior's scale.
_PEAK_V = 1.2564312086261697
WHITENINGS = ("symmetric", "eigenvectors")


@dataclass(frozen=True)
class EBIC:
    """`ebic` and `ebic_star` approximate 2 log m, so **larger is better**."""

    ebic: float
    ebic_star: float
    #: The simpler form of EBIC* that its authors print.
    ebic_star_approximate: float
    #: Half of each: the log evidence, as everywhere else in symgbic.
    log_marginal: float
    log_marginal_star: float
    loglik: float
    #: For each tested parameter: `name`, `estimate`, its whitened `z`, its effective
    #: `sample_size`, and what it costs EBIC (`penalty`) and EBIC* (`penalty_star`).
    table: list[dict[str, Any]]
    #: The parameters that were integrated out. Models that are compared must share them.
    common: list[str]
    whitening: str

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _repr_html_(self) -> str:
        totals = html_fields(
            "EBIC: larger is better", self, ("ebic", "ebic_star", "loglik", "common")
        )
        return totals + html_table("Tested parameters", self.table)

    def __repr__(self) -> str:
        width = max((len(row["name"]) for row in self.table), default=0) + 2
        lines = [f"EBIC {self.ebic:.4f}, EBIC* {self.ebic_star:.4f} (2 log m; larger is better)"]
        if self.table:
            titles = ("estimate", "z", "sample_size", "penalty", "penalty_star")
            lines.append(" " * width + "".join(f"{title:>14}" for title in titles))
            lines += [
                f"{row['name']:<{width}}" + "".join(f"{row[title]:>14.5g}" for title in titles)
                for row in self.table
            ]
        return "\n".join([*lines, f"Common to the models: {', '.join(self.common) or 'nothing'}"])


def robust_costs(z_squared: Array, n: Array) -> tuple[Array, Array, Array]:
    """What a parameter takes from 2 log L under EBIC, EBIC* and the approximate EBIC*."""

    def beyond_size(v: Array) -> Array:
        return np.log(2 * np.square(v / np.expm1(-v)))

    size, v = np.log1p(n), np.maximum(z_squared / (1 + n), 1e-300)
    star = beyond_size(np.minimum(v, _PEAK_V)) + np.log(np.maximum(v / _PEAK_V, 1))
    return size + beyond_size(v), size + star, size + np.log(3 * v + 2 * np.maximum(v, 1))


def whiten(precision: Array, whitening: str = "symmetric") -> tuple[Array, Array]:
    """W, which makes z = W θ̂ standard, and W⁻¹, whose columns are the directions of z.

    The last two axes are the matrix. The symmetric root of the correlation does not depend on
    the units or the order of the parameters, and the covariance's eigenvectors do.
    """
    unit = np.sqrt(np.einsum("...jj->...j", precision))[..., None]
    covariance = np.linalg.inv(precision / unit / unit.mT) / unit / unit.mT
    if whitening == "eigenvectors":
        variances, axes = np.linalg.eigh(covariance)
        root = np.sqrt(variances)[..., None, :]
        return (axes / root).mT, axes * root
    spread = np.sqrt(np.einsum("...jj->...j", covariance))[..., None]
    variances, axes = np.linalg.eigh(covariance / spread / spread.mT)
    root = np.sqrt(variances)[..., None, :]
    return (axes / root) @ axes.mT / spread.mT, spread * ((axes * root) @ axes.mT)


def effective_sizes(information: Array, counts: Array | None = None) -> Array:
    """(Σ I_i)² / Σ I_i², from each case's information; cases run along the last axis but one.

    `counts` says how many cases each stands for.
    """
    totals = information if counts is None else information * counts[:, None]
    return np.square(totals.sum(-2)) / (totals * information).sum(-2)


def ebic_of(
    loglik: float,
    estimate: Any,
    information: ArrayLike,
    sample_sizes: ArrayLike | None = None,
    common: Any = (),
    case_information: Array | Callable[[Array], Array] | None = None,
    names: Sequence[str] | None = None,
    whitening: str = "symmetric",
    case_counts: Array | None = None,
) -> EBIC:
    """Integrate out the common parameters, whiten the rest, and give each the robust prior."""
    if whitening not in WHITENINGS:
        raise InputError(f"There is no whitening {whitening!r}. {nearest(whitening, WHITENINGS)}")
    loglik, theta, matrix, labels = _checked_fit(loglik, estimate, information, names)
    shared = common_mask(common, labels)
    tested = np.flatnonzero(~shared)
    unit = np.sqrt(np.diag(matrix))
    scaled = matrix / unit / unit[:, None]
    _require_definite(scaled, labels)

    inner, across = scaled[np.ix_(shared, shared)], scaled[np.ix_(shared, tested)]
    slopes = np.linalg.solve(inner, across)
    precision = scaled[np.ix_(tested, tested)] - across.T @ slopes
    to_z, from_z = whiten(precision * unit[tested] * unit[tested, None], whitening)
    z = to_z @ theta[tested]
    if (sample_sizes is None) == (case_information is None) and len(tested):
        raise InputError("Give either sample_sizes or case_information, from which they follow.")
    if case_information is None:
        n = _checked_sizes(sample_sizes, shared)
        if whitening == "eigenvectors":
            n = n @ np.square(from_z / np.linalg.norm(from_z, axis=0))
    else:
        # Along these the common parameters follow, so they carry no information on them.
        directions = np.empty((len(theta), len(tested)))
        directions[tested] = from_z
        directions[shared] = -slopes @ (unit[tested, None] * from_z) / unit[shared, None]
        n = effective_sizes(_along(case_information, directions), case_counts)
    if whitening == "eigenvectors":
        rows, values = [f"axis {j + 1}" for j in range(len(z))], z * np.linalg.norm(from_z, axis=0)
    else:
        rows, values = [labels[j] for j in tested], theta[tested]
    if (small := ~((n >= 1 - 1e-9) & (n < np.inf))).any():
        raise InputError(
            f"The effective sample size of {rows[small.argmax()]} is {n[small.argmax()]:.3g}, but "
            "the robust prior needs a finite one of 1 or more. Check it, or drop the parameter."
        )

    log_det = np.linalg.slogdet(inner)[1] + 2 * np.log(unit[shared]).sum()
    base = 2 * loglik + shared.sum() * math.log(2 * math.pi) - log_det
    costs = robust_costs(z * z, n)
    plain, star, approximate = (float(base - cost.sum()) for cost in costs)
    keys = ("name", "estimate", "z", "sample_size", "penalty", "penalty_star")
    columns = zip(rows, *(x.tolist() for x in (values, z, n, *costs[:2])), strict=True)
    table = [dict(zip(keys, row, strict=True)) for row in columns]
    kept = [labels[j] for j in np.flatnonzero(shared)]
    return EBIC(plain, star, approximate, plain / 2, star / 2, loglik, table, kept, whitening)


def _checked_fit(
    loglik: float, estimate: ArrayLike, information: ArrayLike, names: Sequence[str] | None
) -> tuple[float, Array, Array, list[str]]:
    try:
        value, theta = float(loglik), np.array(estimate, float, ndmin=1)
        matrix = np.array(information, float, ndmin=1)
    except TypeError, ValueError:
        raise InputError("Give loglik, estimate and information, each as numbers.") from None
    p = len(theta)
    if matrix.shape == (p,):
        matrix = np.diag(matrix)
    if theta.ndim > 1 or matrix.shape != (p, p):
        raise InputError(
            f"The estimate has shape {theta.shape} and the information {matrix.shape}. Give a "
            "vector, and a square matrix of its size or that matrix's diagonal."
        )
    for name, x in ("loglik", value), ("estimate", theta), ("information", matrix):
        if not np.isfinite(x).all():
            raise InputError(f"The {name} is not finite. Check that the fit converged.")
    labels = [f"theta{j + 1}" for j in range(p)] if names is None else list(map(str, names))
    if len(labels) != p:
        raise InputError(f"There are {p} parameters but {len(labels)} names. Give one for each.")
    if (flat := np.diag(matrix) <= 0).any():
        raise InputError(
            f"The information is singular or negative for {labels[flat.argmax()]}. Give minus the "
            "Hessian of the log-likelihood at its maximum, or drop that parameter."
        )
    if (
        np.abs(matrix - matrix.T) > 1e-4 * np.sqrt(np.diag(matrix) * np.diag(matrix)[:, None])
    ).any():
        raise InputError("The information matrix is not symmetric. Give minus the Hessian.")
    return value, theta, (matrix + matrix.T) / 2, labels


def _require_definite(scaled: Array, labels: list[str]) -> None:
    values, axes = np.linalg.eigh(scaled)
    if len(values) and values[0] < SINGULAR_BELOW:
        weights = np.abs(axes[:, 0])
        involved = [labels[j] for j in np.flatnonzero(weights > 0.05 * weights.max())]
        raise InputError(
            f"The information matrix is singular, or not positive definite, in "
            f"{', '.join(involved[:10])}. Drop a redundant parameter, or check that the fit is at "
            "a maximum."
        )


def common_mask(common: Any, labels: list[str]) -> Array:
    """From positions, names, or a flag for each parameter."""
    given = [] if common is None else [common] if np.ndim(common) == 0 else list(common)
    if len(given) == len(labels) and all(isinstance(x, bool | np.bool_) for x in given):
        return np.array(given, bool)
    mask = np.zeros(len(labels), bool)
    for each in given:
        if isinstance(each, str):
            if each not in labels:
                raise InputError(f"No parameter is named {each!r}. {nearest(each, labels)}")
            each = labels.index(each)
        if (
            isinstance(each, bool)
            or not isinstance(each, int | np.integer)
            or not -len(mask) <= each < len(mask)
        ):
            raise InputError(
                f"`common` holds {each!r}. Give names, or positions from 0 to {len(mask) - 1}."
            )
        mask[each] = True
    return mask


def _checked_sizes(sample_sizes: ArrayLike | None, shared: Array) -> Array:
    count = int((~shared).sum())
    try:
        sizes = np.array(1 if sample_sizes is None else sample_sizes, float)
        return sizes[~shared] if sizes.shape == shared.shape else np.broadcast_to(sizes, count)
    except TypeError, ValueError:
        raise InputError(
            f"Give sample_sizes as one number, or one for each of the {count} tested parameters."
        ) from None


def _along(case_information: Any, directions: Array) -> Array:
    if callable(case_information):
        return np.asarray(case_information(directions))
    each, p = np.asarray(case_information, float), len(directions)
    if each.ndim == 2 and each.shape[1] == p:
        return each @ np.square(directions)
    if each.shape[1:] != (p, p):
        raise InputError(
            f"case_information has shape {each.shape}. Give (cases, {p}, {p}), or (cases, {p}) "
            "for diagonals."
        )
    return np.asarray(((each @ directions) * directions).sum(1))
