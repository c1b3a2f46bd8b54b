"""EBIC for a likelihood with covariates, from its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgbic.engine.base import Array
from symgbic.engine.data.grouping import group_rows
from symgbic.engine.data.rows import check_support, checked_known, outcome_column
from symgbic.engine.data.summary import fingerprint_rows
from symgbic.engine.ebic.case_fit import ascent_error, best_ascent, finite_start
from symgbic.engine.ebic.case_information import check_total, expected_along
from symgbic.engine.ebic.case_model import CaseModel, Cases
from symgbic.engine.ebic.criterion import EBIC, ebic_of
from symgbic.engine.ebic.dependence import require_independent_rows
from symgbic.engine.solve.ascent import Ending


@dataclass(frozen=True, repr=False)
class LikelihoodEBIC(EBIC):
    """Estimates and null values are on the author's scale, in `table` as well."""

    model: str
    #: The number of rows, or of clusters.
    cases: int
    discrete: bool
    #: The number of rows, Σy and Σy², by which a comparison tells other data.
    fingerprint: list[float]
    estimates: dict[str, float]
    #: The centre of each tested parameter's prior.
    null: dict[str, float]
    #: Each parameter's image on the line, where its prior lives and its z is measured.
    scales: dict[str, str]

    def __repr__(self) -> str:
        def listed(values: dict[str, float]) -> str:
            return ", ".join(f"{name} = {value:.6g}" for name, value in values.items())

        parts = {
            "Their estimates": listed({name: self.estimates[name] for name in self.common}),
            "Null values": listed(self.null),
            "On the line": ", ".join(x for name, x in self.scales.items() if x != name),
        }
        lines = [f"{title}: {text}" for title, text in parts.items() if text]
        return "\n".join([f"{self.model}, {self.cases} cases", super().__repr__(), *lines])


@np.errstate(all="ignore")
def likelihood_ebic(
    model: CaseModel, y: Any, covariates: Sequence[Any], clusters: ArrayLike | None, whitening: str
) -> LikelihoodEBIC:
    checks: Any = model  # The checks on rows read only fields that every kind of model has.
    y = outcome_column(checks, y).astype(float)
    known = [checked_known(q, x, len(y)) for q, x in zip(model.known, covariates, strict=True)]
    check_support(checks, y[None], known)
    grouping = group_rows(clusters, len(y))
    cases = Cases(model, y, [np.broadcast_to(x, y.shape) for x in known])
    found, parameters = best_ascent(cases), model.parameters
    u = found.point[0]
    if found.ending != Ending.MAXIMUM:
        # A missing term of the normalising constant is the likelier fault.
        check_total(cases, finite_start(cases) + 0.1 * model.mapped)
        raise ascent_error(cases, found)

    def by_case(directions: Array) -> Array:
        along = expected_along(cases, u, directions)
        if clusters is not None:
            scores = cases.columns(model.score(y, *cases.covariates, *u)).T @ directions
            require_independent_rows(grouping, scores[None], np.ones(1))
        sums = [grouping.sum(column) for column in along.T]
        return np.reshape(sums, (len(sums), len(grouping.rows))).T

    names = [x.name for x in parameters]
    result = ebic_of(
        float(np.sum(model.value(y, *cases.covariates, *u))),
        u - [x.centre for x in parameters],
        found.information[0],
        common=[x.name for x in parameters if x.common],
        case_information=by_case,
        names=names,
        whitening=whitening,
    )
    estimates = dict(zip(names, map(float, model.from_line(*u)), strict=True))
    for row in result.table:
        row["estimate"] = estimates.get(row["name"], row["estimate"])
    return LikelihoodEBIC(
        **vars(result),
        model=model.name,
        cases=int(np.count_nonzero(grouping.rows)),
        discrete=model.discrete,
        fingerprint=fingerprint_rows(y[None], None).ravel().tolist(),
        estimates=estimates,
        null={x.name: x.null for x in parameters if not x.common},
        scales={x.name: x.scale for x in parameters},
    )
