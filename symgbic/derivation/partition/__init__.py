"""A from h and ψ, for a family that has no formula for it."""
