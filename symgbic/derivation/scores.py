"""The score and the observed information of any log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.symbolic.functions import derivative


@dataclass(frozen=True)
class Scores:
    """One row's log-likelihood. Its derivatives are None if it has a kink in the parameters."""

    value: sp.Expr
    parameters: tuple[sp.Symbol, ...]
    score: tuple[sp.Expr, ...] | None
    #: Minus the Hessian.
    information: tuple[tuple[sp.Expr, ...], ...] | None


def derive_scores(value: sp.Expr, parameters: Sequence[sp.Symbol]) -> Scores:
    parameters = tuple(parameters)
    kinks = value.atoms(sp.Abs, sp.Min, sp.Max, sp.Rel, sp.floor, sp.ceiling)
    if any(part.has(*parameters) for part in kinks):
        return Scores(value, parameters, None, None)
    score = tuple(derivative(value, x) for x in parameters)
    k = len(score)
    upper = {(i, j): -derivative(score[i], parameters[j]) for j in range(k) for i in range(j + 1)}
    information = tuple(tuple(upper[min(i, j), max(i, j)] for j in range(k)) for i in range(k))
    return Scores(value, parameters, score, information)
