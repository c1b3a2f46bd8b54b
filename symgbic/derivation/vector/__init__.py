"""Derivation for several parameters, and for observations that are vectors."""
