"""Between θ and the parameters in which the family's author wrote its density."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError, Null, stack
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.model import Model, Parameters
from symgbic.engine.formulas.parsing import nearest, plain_name
from symgbic.engine.parts import COMPLETE


def null_theta(groups: Groups, null: Null) -> Array:
    """θ₀, on the summary's own scale."""
    if groups.log_unit and isinstance(null, Mapping) and _has_inverse(groups.model):
        return checked_theta(groups.model.in_unit(groups.log_unit), null)
    return groups.theta_to_origin(checked_theta(groups.model, null))


def _has_inverse(model: Model) -> bool:
    return model.parameters is not None and model.parameters.from_theta is not None


def checked_theta(model: Model, null: Null) -> Array:
    """θ₀, from itself or from a value for each named parameter."""
    theta = _named_theta(model, null) if COMPLETE and isinstance(null, Mapping) else null
    try:
        point = np.array(theta, float).reshape(model.k)
    except TypeError, ValueError:
        count = "one number" if model.k == 1 else f"{model.k} numbers"
        raise InputError(f"The null θ₀ is {theta!r}, but {model.name} needs {count}.") from None
    if not model.domain.contains(point):
        cure = "Give it on the natural scale."
        if model.parameters is not None:
            cure = (
                f"Give values of {', '.join(model.parameters.names)} by name, inside their range."
            )
        raise InputError(
            f"The null θ₀ = {model.public(point)} is outside the domain of {model.name} "
            f"({model.domain_text}). {cure}"
        )
    return point


def _named_theta(model: Model, null: Mapping[Any, Any]) -> Array:
    names, values = model.parameter_names, {plain_name(str(key)): null[key] for key in null}
    for name in values:
        if name not in names:
            raise InputError(f"{model.name} has no parameter {name!r}. {nearest(name, names)}")
    if missing := [name for name in names if name not in values]:
        raise InputError(f"The null must fix every parameter. Give {', '.join(missing)} too.")
    try:
        point = np.array([values[name] for name in names], float).reshape(model.k)
    except TypeError, ValueError:
        raise InputError(f"The null is {dict(null)!r}. Give one number for each name.") from None
    if model.parameters is None:
        return point
    theta = stack(model.parameters.to_theta(*point))
    inside = model.parameters.admits(*point) and model.domain.contains(theta)
    if inside and model.parameters.from_theta is not None and not model.angles:
        # A value on another branch, such as a negative scale, has the θ of a valid one.
        inside = np.allclose(stack(model.parameters.from_theta(*theta)), point, 1e-3, 1e-9)
    if not inside:
        stated = ", ".join(f"{name} = {x:g}" for name, x in zip(names, point, strict=True))
        raise InputError(
            f"The null {stated} is outside the parameter space of {model.name}, or on its "
            "boundary. Give a value inside it."
        )
    return theta


@np.errstate(all="ignore")
def estimates_of(groups: Groups) -> list[dict[str, float] | None]:
    """Each group's MLE by name; None where it is on the boundary."""
    model, values = groups.model, groups.estimates
    if groups.log_unit and _has_inverse(model):
        model = model.in_unit(groups.log_unit)
    else:
        values = groups.theta_from_origin(values)
    if model.parameters is not None:
        parameters, inverse = model.parameters, model.parameters.from_theta
        values = (
            _solve_parameters(parameters, values) if inverse is None else stack(inverse(*values))
        )
    exists: Any = np.isfinite(values).all(0).tolist()
    return [
        dict(zip(model.parameter_names, point, strict=True)) if finite else None
        for point, finite in zip(values.T.tolist(), exists, strict=True)
    ]


def _solve_parameters(parameters: Parameters, theta: Array) -> Array:
    """Damped Newton from the example. NaN where no parameters give that θ."""
    k, n = theta.shape
    point, damping = np.repeat(np.array(parameters.example)[:, None], n, 1), np.ones(n)

    def excess(at: Array) -> Array:
        return np.where(parameters.admits(*at), stack(parameters.to_theta(*at)) - theta, np.nan)

    def newton_step(inverse: Array, at: Array) -> Array:
        return np.asarray(np.einsum("nij,jn->in", inverse, excess(at)))

    for _ in range(2000):
        slopes = stack([*parameters.jacobian(*point), damping])[:-1].T.reshape(n, k, k)
        inverse = np.linalg.pinv(np.where(np.isfinite(slopes), slopes, 0), rcond=0)
        step = newton_step(inverse, point)
        done = (np.abs(step) <= 1e-10 * np.abs(point)).all(0) | (damping < 1e-30)
        if (done | np.isnan(theta[0])).all():
            break
        trial = point - damping * step
        better = np.abs(newton_step(inverse, trial)).max(0) < np.abs(step).max(0)
        point = np.where(better, trial, point)
        damping = np.where(better, np.minimum(4 * damping, 1), damping / 4)
    point = np.where(done & (damping >= 1e-30), point - step, point)
    return np.where((np.abs(excess(point)) <= 1e-9 * (1 + np.abs(theta))).all(0), point, np.nan)
