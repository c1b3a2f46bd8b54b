"""A fit's EBIC: observed information for the criterion, and expected for the sample sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
lazy from statsmodels.genmod.families.links import Link

from symgbic.engine.base import Array, InputError
from symgbic.engine.data.grouping import Grouping, group_rows
from symgbic.engine.data.labels import label_column
from symgbic.engine.ebic.criterion import EBIC, common_mask, ebic_of
from symgbic.engine.ebic.dependence import require_independent_rows
from symgbic.selection.fits.likelihood import (
    derivatives,
    fitted_dispersion,
    log_likelihood,
    require_reproduced,
)
from symgbic.selection.fits.maximum import maximum, require_independent
from symgbic.selection.fits.reading import COUNTS, GLM, StatsmodelsFit, read_fit

#: Parameters by name or by position, or a flag for each.
type Common = str | int | Sequence[str | int] | Array | None
#: A label for each row, or the name of the column that holds them.
type Clusters = str | ArrayLike | None

_DISPERSION = "log dispersion"
#: Links are told apart by their values, since one class may hold many. These suit every link.
_PROBE_MEANS = np.array([0.02, 0.3, 0.6, 0.95])


@dataclass(frozen=True)
class Footing:
    """What two fits must share, if the difference of their EBICs is to be a Bayes factor."""

    #: The response, the trials and the frequency of each row.
    rows: Array
    labels: ArrayLike | None
    discrete: bool
    common_columns: Array
    #: The scales on which the common parameters have their flat prior.
    link: str
    link_values: Array
    dispersion_of: str | None


@dataclass(frozen=True, repr=False)
class FitEBIC(EBIC):
    footing: Footing = field(compare=False)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_dict().items() if name != "footing"}


def ebic_of_fit(
    fit: StatsmodelsFit,
    common: Common = (),
    clusters: Clusters = None,
    test_intercept: bool = False,
    whitening: str = "symmetric",
) -> FitEBIC:
    glm = read_fit(fit)
    require_independent(glm)
    free = glm.dispersion is None
    shared = common_mask(common, glm.names + [_DISPERSION] * free)[: len(glm.names)]
    constant = (glm.x == glm.x[0]).all(0)
    shared |= constant & (not test_intercept)
    as_read, glm = glm, _centred(glm, shared, np.where(constant & shared, glm.x[0], 1))

    with np.errstate(all="ignore"):  # What is not finite is refused, with its cause.
        estimate, mean = maximum(glm)
        require_reproduced(as_read, fit)
        dispersion, curvature = (
            (glm.dispersion, 0) if glm.dispersion else fitted_dispersion(glm, mean)
        )
        loglik = log_likelihood(glm, mean, dispersion)
        _, observed, expected = derivatives(glm, mean)
    information = (glm.x.T * observed) @ glm.x / dispersion
    if free:
        # The cross terms are the coefficients' score, which is 0 at the maximum.
        information = linalg.block_diag(information, [curvature])
        estimate = np.append(estimate, math.log(dispersion))

    # A trial is a case, so that aggregating binary rows changes no Bayes factor.
    trials = np.rint(glm.weights) if glm.kind == "Binomial" else np.ones(len(mean))
    counts = trials * glm.frequencies
    groups = None if clusters is None else _clusters(fit, clusters, glm.kept)

    def along(directions: Array) -> Array:
        moves = glm.x @ directions[: len(shared)]
        rows = np.square(moves) * expected[:, None]
        if groups is None:
            return rows / counts[:, None]
        scores, cases = _case_scores(glm, mean, expected / counts, counts)
        require_independent_rows(groups, scores[..., None] * moves, cases)
        totals = [groups.sum(column) for column in rows.T]
        return np.reshape(totals, (-1, len(groups.labels))).T

    result = ebic_of(
        loglik,
        estimate,
        information,
        common=[*shared, *[True] * free],
        case_information=along,
        names=glm.names + [_DISPERSION] * free,
        whitening=whitening,
        case_counts=counts if groups is None else None,
    )
    response = np.rint(glm.y * glm.weights) if glm.kind in COUNTS else glm.y
    footing = Footing(
        np.column_stack([response, trials, glm.frequencies]),
        _row_labels(fit),
        glm.kind in COUNTS,
        glm.x[:, shared],
        _link_name(glm.family.link),
        glm.family.link(_PROBE_MEANS),
        f"{glm.kind} {getattr(glm.family, 'var_power', '')}".strip() if free else None,
    )
    return FitEBIC(**vars(result), footing=footing)


def _case_scores(glm: GLM, mean: Array, information: Array, counts: Array) -> tuple[Array, Array]:
    """The score of each kind of case in a row, and their number. Trials succeed or fail."""
    slope = information * glm.family.link.deriv(mean)
    if glm.kind != "Binomial":
        return (slope * (glm.y - mean))[None], counts[None]
    return slope * np.array([1 - mean, -mean]), counts * np.array([glm.y, 1 - glm.y])


def _centred(glm: GLM, shared: Array, unit: Array) -> GLM:
    """Take the common columns out of the others, so that a far origin costs no digits.

    Only the common parameters change, by a shift that their flat prior does not see.
    """
    x, estimate = glm.x / unit, glm.estimate * unit
    basis, triangle = np.linalg.qr(x[:, shared])
    parts = basis.T @ x[:, ~shared]
    x[:, ~shared] -= basis @ parts
    estimate[shared] += np.linalg.solve(triangle, parts @ estimate[~shared])
    return replace(glm, x=x, estimate=estimate)


def _row_labels(fit: StatsmodelsFit) -> ArrayLike | None:
    data = fit.model.data
    if data.row_labels is None and len(dropped := getattr(data, "missing_row_idx", ())):
        return np.delete(np.arange(len(fit.model.endog) + len(dropped)), dropped)
    return data.row_labels


def _clusters(fit: StatsmodelsFit, clusters: Any, kept: Array) -> Grouping:
    rows, labels = len(fit.model.endog), fit.model.data.row_labels
    if isinstance(clusters, str):
        frame: Any = getattr(fit.model.data, "frame", ())
        if clusters not in frame:
            raise InputError(
                f"The fit's data have no column {clusters!r}. Give the labels instead."
            )
        clusters = frame[clusters]
    if hasattr(clusters, "loc") and labels is not None:
        index = clusters.index
        if index.is_unique and labels.isin(index).all():
            clusters = clusters.loc[labels]
    if np.shape(clusters) != (rows,):
        raise InputError(f"Give `clusters` one label for each of the {rows:,} rows of the fit.")
    return group_rows(label_column(clusters)[kept], int(kept.sum()))


def _link_name(link: Link) -> str:
    if hasattr(link, "power"):
        return "identity" if link.power == 1 else f"power {link.power:g}"
    return type(link).__name__.lower()
