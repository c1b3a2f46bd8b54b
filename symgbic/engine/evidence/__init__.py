"""The exact evidence, its approximations, and the check of one against the other."""
