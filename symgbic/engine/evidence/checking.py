"""Whether GBIC can be trusted on these data, and how they stand to assumptions (A)–(G)."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError, inverse_root
from symgbic.engine.data.groups import Groups
from symgbic.engine.evidence.assumptions import CONDITIONS, window_quantities
from symgbic.engine.evidence.conjugate import ConjugateEvidence
from symgbic.engine.family.correction import signed_correction
from symgbic.engine.notebook import html_fields
from symgbic.engine.numerics.edge import edge_distance

#: How many groups are named in a list, worst first.
_NAMED = 20
_TOLERATED = 1.0
_ORDER_NAMES = ("E1", "E2", "E3", "E4")


@dataclass(frozen=True)
class Check:
    """Errors are in nats, as the approximation less the truth. None: undefined or infinite."""

    trusted: bool
    #: Why it is not.
    reasons: list[str]
    boundary_groups: int
    boundary_labels: list[Any]
    alpha_hat: float | list[float] | None
    beta_hat: float | None
    #: Whether (α̂, β̂) is in the hyperprior's region, and how many posterior s.d. from its edge.
    inside: bool | None
    edge_distance: float | None
    #: Σ log(Î_i / I_i) at (α̂, β̂): the 1 / r estimate, and the value itself.
    first_stage_error: float | None
    actual_first_stage_error: float | None
    #: The groups with the largest shares of that estimate.
    largest_errors: list[dict[str, Any]]
    exact: float
    gbic: float | None
    laplace: float | None
    #: Laplace less the estimated error of its first stage.
    corrected_laplace: float | None
    assumptions: dict[str, dict[str, Any]]
    #: E1–E4, summed over the groups. They are orders of magnitude, and bound nothing.
    orders: dict[str, float | None]

    def _repr_html_(self) -> str:
        verdict = f"GBIC {'can' if self.trusted else 'cannot'} be trusted on these data."
        names = ("exact", "gbic", "laplace", "corrected_laplace", "actual_first_stage_error")
        return html_fields(" ".join([verdict, *self.reasons]), self, names)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@np.errstate(all="ignore")
def check_evidence(result: ConjugateEvidence) -> Check:
    if result.improper:
        raise InputError(
            f"An improper prior ({'; '.join(result.improper)}) leaves no evidence for GBIC to "
            "approximate. Give a proper hyperprior, such as the default."
        )
    exact, groups, solved = result.unnormalised, result.data.interior, result.gbic is not None
    inside = distance = predicted = actual = corrected = None
    largest = []
    if solved:
        fit = result.approximations
        errors = -signed_correction(groups.model, groups.anchors, fit.hyper) / groups.r
        predicted = _finite(groups.sum(errors))
        actual = fit.first_stage_error()
        worst = _worst_first(np.abs(errors))[:5]
        pairs = zip(groups.labels[worst].tolist(), errors[worst], strict=True)
        largest = [{"group": label, "error": _finite(error)} for label, error in pairs]
        if inside := bool(result.prior.holds(fit.hyper[:, None])[0]):
            root = fit.axes @ inverse_root(groups.p * fit.information)
            distance = _finite(edge_distance(result.prior.holds, fit.hyper, root))
    if result.laplace is not None and predicted is not None:
        corrected = result.laplace - predicted

    reasons = []
    if count := result.boundary_groups:
        reasons.append(f"{count:,} of {result.data.p:,} groups have their MLE on the boundary.")
    if actual is None:
        reasons.append(f"GBIC is undefined, because {result.reasons['gbic']}.")
    else:
        if not inside:
            reasons.append("The solution of (7) and (8) is outside the hyperprior's region.")
        if not abs(actual) < _TOLERATED:
            reasons.append(f"The first stage's error is over {_TOLERATED:g} nat.")
        elif predicted is None or abs(predicted) >= _TOLERATED:
            reasons.append(f"The first stage's estimated error is over {_TOLERATED:g} nat.")

    quantities: dict[str, Array] = {}
    if groups.model.k == 1 and len(groups):
        quantities = window_quantities(groups, result.approximations.hyper if solved else None)
    return Check(
        trusted=not reasons,
        reasons=reasons,
        boundary_groups=result.boundary_groups,
        boundary_labels=result.data.boundary.labels[:_NAMED].tolist(),
        alpha_hat=result.alpha_hat,
        beta_hat=result.beta_hat,
        inside=inside,
        edge_distance=distance,
        first_stage_error=predicted,
        actual_first_stage_error=actual,
        largest_errors=largest,
        exact=exact,
        gbic=result.gbic,
        laplace=result.laplace,
        corrected_laplace=corrected,
        assumptions=_assumptions(result, quantities, inside, distance),
        orders={
            name: _finite(groups.sum(quantities[name])) if name in quantities else None
            for name in _ORDER_NAMES
        },
    )


def _assumptions(
    result: ConjugateEvidence,
    quantities: dict[str, Array],
    inside: bool | None,
    distance: float | None,
) -> dict[str, dict[str, Any]]:
    groups, boundary = result.data.interior, result.data.boundary
    why = "It needs (7) and (8) solved." if len(groups) else "No group has a finite MLE."
    if groups.model.k > 1:
        why = "The theorem covers one parameter only."
    found = {}
    for name, condition in CONDITIONS.items():
        entry = found[name] = _entry(condition.quantity, condition.limit, why)
        if name in quantities:
            entry |= _strain(groups, quantities[name], condition.limit) | {"note": condition.note}
    if len(boundary):
        entry = found["A"]
        labels = (boundary.labels[:_NAMED].tolist() + entry["groups"])[:_NAMED]
        entry |= {"strained": True, "value": None, "count": entry["count"] + boundary.p}
        entry |= {"groups": labels, "note": "A boundary group has no MLE inside the domain."}

    note = "" if result.prior.bounded else "The theorem also asks for a bounded region."
    found["F"] = _entry("posterior s.d. from the solution of (7) and (8) to the edge", 2, note)
    found["F"] |= {"value": distance, "strained": not inside or (distance or math.inf) < 2}
    found["G"] = _entry("the sum of E1 + E2 + E3 + E4", 1, why)
    if "E1" in quantities:
        h = np.sum([quantities[name] for name in _ORDER_NAMES], 0)
        total = groups.sum(h)
        found["G"] |= _strain(groups, h, 1 / groups.p) | {"value": _finite(total)}
        found["G"] |= {"strained": not total <= 1, "note": "It is an order, and bounds nothing."}
    return found


def _entry(quantity: str, limit: float, note: str) -> dict[str, Any]:
    """An assumption that has not been evaluated."""
    unknown: dict[str, Any] = {"value": None, "strained": None, "count": 0, "groups": []}
    return {"quantity": quantity, "limit": limit, **unknown, "note": note}


def _strain(groups: Groups, values: Array, limit: float) -> dict[str, Any]:
    straining = ~(values <= limit)
    worst = _worst_first(values)
    return {
        "value": _finite(values.max()),
        "strained": bool(straining.any()),
        "count": int(groups.sum(straining.astype(float))),
        "groups": groups.labels[worst[straining[worst]]].tolist(),
    }


def _worst_first(values: Array) -> Array:
    return np.argsort(-np.nan_to_num(values, nan=np.inf), kind="stable")[:_NAMED]


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
