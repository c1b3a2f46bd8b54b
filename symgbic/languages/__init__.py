"""A family's programs in Stan, JAX and R."""

from collections.abc import Iterator

#: What each language's file needs. Python's is the standalone module, which `link` writes.
LANGUAGES = {"python": "NumPy and SciPy", "stan": "Stan", "jax": "JAX", "r": "base R"}


def left_out(missing: dict[str, str]) -> Iterator[str]:
    """A sentence for each cause."""
    for cause in dict.fromkeys(missing.values()):
        names = ", ".join(name for name in missing if missing[name] == cause)
        yield f"Left out, because {cause}: {names}."
