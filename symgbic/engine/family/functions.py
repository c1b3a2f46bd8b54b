"""The family's functions in the user's layout, with their arguments checked."""

from typing import Any

import numpy as np

from symgbic.engine.base import Array, ConvergenceError, InputError, stack
from symgbic.engine.family.conjugate import is_proper, log_normaliser, normalise
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean


def _components(model: Model, name: str, values: Any) -> Array:
    array = np.asarray(values, float)
    if model.k == 1:
        return array[None]
    if array.shape[-1:] != (model.k,):
        raise InputError(f"{name} has shape {array.shape}, but its last axis must have {model.k}.")
    return np.moveaxis(array, -1, 0)


@np.errstate(all="ignore")
def derivative_of_A(model: Model, theta: Any, order: int) -> Any:
    if order not in range(len(model.derivatives)):
        raise InputError(f"order is {order!r}. Give 0 to {len(model.derivatives) - 1}.")
    point = _components(model, "theta", theta)
    inside = model.domain.contains(point)
    if not inside.all():
        raise InputError(
            f"theta = {model.public(point[:, ~inside][:, 0])} is outside the domain of "
            f"{model.name}: {model.domain_text}."
        )
    flat = point.reshape(model.k, -1)
    values = model.derivative(flat, order) if order else model.A(flat)
    return model.public(values.reshape(values.shape[:-1] + point.shape[1:]), order)


@np.errstate(all="ignore")
def mle_of_mean(model: Model, mean: Any) -> Any:
    point = _components(model, "mean", mean)
    flat = point.reshape(model.k, -1)
    theta = invert_mean(model, flat)
    if (missing := np.isnan(theta[0])).any():
        raise InputError(
            f"The mean {model.public(flat[:, missing][:, 0])} has no finite MLE in {model.name}: "
            "it is on or beyond the boundary of the family's means."
        )
    return model.public(theta.reshape(point.shape))


@np.errstate(all="ignore")
def log_C_at(model: Model, alpha: Any, beta: Any) -> Any:
    hyper = stack([*_components(model, "alpha", alpha), np.asarray(beta, float)])
    flat = hyper.reshape(len(hyper), -1)
    if not (proper := is_proper(model, flat)).all():
        raise InputError(
            f"The conjugate prior of {model.name} is not proper at (alpha, beta) = "
            f"{tuple(flat[:, ~proper][:, 0].tolist())}. It needs {model.propriety}."
        )
    value, error = log_normaliser(model, flat)
    if model.closed_log_C is None and (rough := error > 1e-10).any():
        prior = normalise(model, flat[:, rough], 1e-13, careful=True)
        if not (prior.error < (1e-6 if model.k < 4 else 1e-3)).all():
            raise ConvergenceError("log C did not converge so near the edge of propriety.")
        value[rough] = -model.exponent(flat[:, rough], prior.centre) - prior.log_width
    return value.reshape(hyper.shape[1:])[()]
