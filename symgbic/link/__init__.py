"""Joining a family's head to the parts of the engine that it reaches. This needs no SymPy."""
