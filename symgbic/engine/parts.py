"""The optional parts of the engine. The linker settles every test of these, and copies none."""

#: Hyperpriors as text or as any density, shared unknowns, and data of extreme size.
COMPLETE = True
#: Shortcuts that change no result.
FAST = True
#: The exact evidence. A module without it has only the approximations.
EXACT = True
#: The third and fourth derivatives of A.
HIGHER_DERIVATIVES = True
#: θ may have several components.
VECTOR = True
#: Factors and covariates.
TERMS = True
