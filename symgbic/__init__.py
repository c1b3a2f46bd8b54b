"""Exact Bayesian evidence for grouped data from any exponential family."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symgbic import plots
    from symgbic.api import build, derive, generate, plan, screen, verify
    from symgbic.engine.base import ConvergenceError, InputError
    from symgbic.partitions import summarize_dask
    from symgbic.report.page.writing import write_report
    from symgbic.selection.comparison import compare
    from symgbic.selection.criterion import ebic, robust_prior
    from symgbic.selection.regression.choice import regress
    from symgbic.selection.subsets.choice import select
    from symgbic.spec.family import Family
    from symgbic.spec.likelihood import Likelihood

__all__ = [
    "ConvergenceError",
    "Family",
    "InputError",
    "Likelihood",
    "build",
    "compare",
    "derive",
    "ebic",
    "generate",
    "plan",
    "plots",
    "regress",
    "robust_prior",
    "screen",
    "select",
    "summarize_dask",
    "verify",
    "write_report",
]

#: Loaded on first use, so that running a built module does not import SymPy, and so that the
#: command is ready for Ctrl-C before it imports NumPy.
_LAZY = {
    **dict.fromkeys(["build", "derive", "generate", "plan", "screen", "verify"], "symgbic.api"),
    **dict.fromkeys(["ConvergenceError", "InputError"], "symgbic.engine.base"),
    "Family": "symgbic.spec.family",
    "Likelihood": "symgbic.spec.likelihood",
    "compare": "symgbic.selection.comparison",
    "ebic": "symgbic.selection.criterion",
    "robust_prior": "symgbic.selection.criterion",
    "regress": "symgbic.selection.regression.choice",
    "select": "symgbic.selection.subsets.choice",
    "summarize_dask": "symgbic.partitions",
    "write_report": "symgbic.report.page.writing",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name == "plots":
        return importlib.import_module("symgbic.plots")
    if name not in _LAZY:
        raise AttributeError(f"module 'symgbic' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
