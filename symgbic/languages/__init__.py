"""A family's programs in Stan, JAX and R."""

#: What each language's file needs. Python's is the standalone module, which `link` writes.
LANGUAGES = {"python": "NumPy and SciPy", "stan": "Stan", "jax": "JAX", "r": "base R"}
