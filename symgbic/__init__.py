"""Exact Bayesian evidence for grouped data from any exponential family."""
