"""Reruns of the published tables and simulations."""
