"""The optional parts of the engine. The linker settles every test of these, and copies none."""

#: Hyperpriors as text or as any density, shared unknowns, and data of extreme size.
COMPLETE = True
#: Shortcuts that change no result.
FAST = True
