"""Algebra on SymPy expressions, and their values at high precision."""
