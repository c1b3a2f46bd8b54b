"""Ranking likelihoods that were fitted to the same rows."""

from collections.abc import Sequence
from typing import Any

from symgbic.runtime.base import InputError
from symgbic.selection.probabilities import model_probabilities


def check_rivals(models: Sequence[Any]) -> None:
    """Refuse the `MODEL`s of built modules if their EBICs are not on one scale."""
    first = models[0]
    common = [sorted(x.scale for x in model.parameters if x.common) for model in models]
    for model, shared in zip(models, common, strict=True):
        if sum(other.name == model.name for other in models) > 1:
            raise InputError(f"Two models are named {model.name}. Give each a name of its own.")
        if shared != common[0]:
            ours, theirs = (", ".join(each) or "none" for each in (common[0], shared))
            raise InputError(
                f"{first.name} and {model.name} differ in their common parameters ({ours} against "
                f"{theirs}), whose flat prior cancels only if they share them. Make them the same."
            )
        if model.discrete != first.discrete:
            raise InputError(
                f"Only one of {first.name} and {model.name} is discrete, and a probability cannot "
                "be compared with a density. Choose models of one kind."
            )


def ranked(results: Sequence[Any]) -> list[tuple[Any, float]]:
    """Each result with its probability by EBIC from equal prior odds, the best first."""
    order = sorted(results, key=lambda result: -result.ebic)
    shares = model_probabilities([result.log_marginal for result in order])[0]
    return list(zip(order, shares.tolist(), strict=True))
