"""What likelihoods must share to be compared."""

from typing import Any

import numpy as np


def likelihood_obstacle(one: Any, other: Any) -> str | None:
    """Why the EBICs of two likelihoods are not on one scale, if they are not."""
    ours, theirs = (", ".join(sorted(x.scales[name] for name in x.common)) for x in (one, other))
    if ours != theirs:
        return (
            f"they differ in their common parameters ({ours or 'none'} against "
            f"{theirs or 'none'}), so the flat prior does not cancel. Give both the same ones."
        )
    if one.discrete != other.discrete:
        return "one gives a probability mass and the other a density. Choose models of one kind."
    n, _, squares = one.fingerprint
    gaps = np.abs(np.subtract(one.fingerprint, other.fingerprint))
    if (gaps > 1e-12 * np.array([0, np.sqrt(n * squares), squares])).any():
        return "they were fitted to different rows or responses. Give both the same y."
    return None
