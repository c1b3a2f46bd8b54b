"""The special functions that mpmath lacks, or is too slow at for thousands of calls."""

import mpmath

from symgbic.derive.evaluate import Function

FUNCTIONS: dict[str, Function] = {
    "Ndtr": mpmath.ncdf,
    "ZetaDerivative": lambda n, s: mpmath.zeta(s, derivative=int(n)),
}
