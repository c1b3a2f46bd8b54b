"""Solvers that use exact slopes."""
