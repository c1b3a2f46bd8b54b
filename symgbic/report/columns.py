"""Tables of models for a terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Names to the left and figures to the right, in columns as wide as they need."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for name, *cells in rows
    )


def probability(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-3 else f"{value:.1e}" if value > 1e-300 else "<1e-300"
