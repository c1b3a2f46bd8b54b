"""Exact mathematics: from a Family to a Derivation."""
