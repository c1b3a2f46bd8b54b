"""Users' formulas and inequalities, parsed and never executed."""
