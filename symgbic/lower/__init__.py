"""Floating-point programs for a Derivation's formulas."""
