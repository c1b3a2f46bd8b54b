"""Exact Bayesian evidence for grouped data from any exponential family."""

# These load on first use, so that running a built module does not import SymPy, and so that the
# command is ready for Ctrl-C before it imports NumPy.
lazy import symgbic.plots as plots
lazy from symgbic.api import build, derive, generate, plan, screen, verify
lazy from symgbic.engine.base import ConvergenceError, InputError
lazy from symgbic.partitions import summarize_dask
lazy from symgbic.report.page.writing import write_report
lazy from symgbic.selection.comparison import compare
lazy from symgbic.selection.criterion import ebic, robust_prior
lazy from symgbic.selection.regression.choice import regress
lazy from symgbic.selection.subsets.choice import select
lazy from symgbic.spec.family import Family
lazy from symgbic.spec.likelihood import Likelihood
lazy from symgbic.study.analysis import evidence
lazy from symgbic.version import __version__

__all__ = [
    "ConvergenceError",
    "Family",
    "InputError",
    "Likelihood",
    "__version__",
    "build",
    "compare",
    "derive",
    "ebic",
    "evidence",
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
