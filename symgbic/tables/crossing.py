"""Groups that are the combinations of several columns' labels."""

from collections.abc import Sequence

import numpy as np

from symgbic.tables.arrow import to_cells, to_indices, to_numpy
from symgbic.tables.records import Labels


def crossed(factors: Sequence[Labels]) -> Labels:
    """Labels such as VC:0.5, for the combinations that occur, in the order of their first rows."""
    if len(factors) == 1:
        return factors[0]
    codes, names = factors[0].codes, _parts(factors[0])
    for factor in factors[1:]:
        parts = _parts(factor)
        pairs = to_indices(codes * len(parts) + factor.codes).dictionary_encode()
        codes = to_numpy(pairs.indices).astype(np.intp)
        used = (divmod(pair, len(parts)) for pair in pairs.dictionary.to_pylist())
        names = [f"{names[i]}:{parts[j]}" for i, j in used]
    return Labels(codes, to_cells(names))


def _parts(factor: Labels) -> list[str]:
    """Quotes keep a:b with c apart from a with b:c."""
    return [
        '"' + label.replace('"', '""') + '"' if ":" in label or '"' in label else label
        for label in factor.text.to_pylist()
    ]
