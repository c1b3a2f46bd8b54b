"""Plots of results. Each draws on the matplotlib axes given, or on new ones, and returns them."""

from symgbic.report.plots.effects import effects
from symgbic.report.plots.evidence import errors, sensitivity
from symgbic.report.plots.groups import estimates, shrinkage
from symgbic.report.plots.hyperparameters import heterogeneity

__all__ = ["effects", "errors", "estimates", "heterogeneity", "sensitivity", "shrinkage"]
