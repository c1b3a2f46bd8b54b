"""Every operation that a program may hold, in each language, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from symgbic.languages.file import Translation, printer_of
from symgbic.languages.interface import Argument, Function, Signature
from symgbic.languages.running import running
from symgbic.languages.terms import Lacking, argument, call
from symgbic.lower.program import ELEMENTARY
from tests.languages.support import installed

X = argument(0)
POSITIVE = [1e-9, 0.013, 0.7, 3.1, 9.9, 10.1, 24.9, 25.1, 650.0]
BOTH = [*POSITIVE, *(-x for x in POSITIVE)]
UNIT = [-0.99, -0.3, 1e-3, 0.6]
ORDERS = [-4.0, -0.5, 0.0, 1.0, 7.3, 29.0, 31.0, 500.0]
NEAR_BRANCH = [-0.36787, -0.3678, -0.367, -0.3, -0.02, -1e-3, -1e-7]
DOMAINS = {
    "log": POSITIVE, "log1p": POSITIVE, "acosh": POSITIVE[3:], "ceiling": BOTH,
    **dict.fromkeys(["asin", "acos", "atanh"], UNIT),
}  # fmt: skip


def ndtr(x):
    return mp.erfc(-x / mp.sqrt(2)) / 2


#: Each operation's other operands, with X for the variable; its value; and where it is tried.
CASES = [
    *(
        (name, [X], getattr(mp, name, None) or {"abs": abs, "ceiling": mp.ceil}[name], points)
        for name in sorted(ELEMENTARY - {"mod", "atan2", "is_inf"})
        for points in [DOMAINS.get(name, BOTH)]
    ),
    ("mod", [X, 3], lambda x: x % 3, BOTH),
    ("atan2", [X, -2], lambda x: mp.atan2(x, -2), BOTH),
    ("gamma", [X], mp.gamma, POSITIVE[:-1]),
    ("erf", [X], mp.erf, BOTH),
    ("erfinv", [X], mp.erfinv, UNIT),
    ("erfcinv", [X], lambda x: mp.erfinv(1 - x), [1e-9, 0.3, 1.7]),
    ("erfcx", [X], lambda x: mp.exp(x**2) * mp.erfc(x), [*POSITIVE, -0.3, -20.0, 1e9]),
    ("ndtr", [X], ndtr, BOTH[:-1]),
    ("log_ndtr", [X], lambda x: mp.log1p(-ndtr(-x)) if x > 0 else mp.log(ndtr(x)), BOTH),
    ("expit", [X], lambda x: 1 / (1 + mp.exp(-x)), BOTH),
    ("softplus", [X], lambda x: mp.log1p(mp.exp(x)), BOTH),
    ("log1mexp", [-X], lambda x: mp.log1p(-mp.exp(-x)), POSITIVE),
    ("xlogy", [0, X], lambda x: 0, [0.0, 2.0]),
    ("xlog1py", [0, X], lambda x: 0, [-1.0, 2.0]),
    ("lambert_w", [X], mp.lambertw, [*POSITIVE, *NEAR_BRANCH, 0.0, 1e200]),
    ("lambert_w", [X, -1], lambda x: mp.lambertw(x, -1), [*NEAR_BRANCH, -1e-200]),
    *(("polygamma", [n, X], lambda x, n=n: mp.psi(n, x), [*POSITIVE, 1e9]) for n in (0, 1, 3)),
    ("zeta", [4, X], lambda x: mp.zeta(4, x), POSITIVE),
    *(
        ("zeta_derivative", [n, X], lambda x, n=n: mp.zeta(x, 1, n), [1 + 1e-9, *POSITIVE[3:8]])
        for n in (0, 1, 4)
    ),
    *(
        ("scaled_bessel_i", [v, X], lambda x, v=v: mp.besseli(v, x) * mp.exp(-abs(x)), points)
        for v, points in [(0, [*BOTH, 0.0, 1e9]), (3, BOTH), (-0.25, POSITIVE), (12, POSITIVE)]
    ),
    *(
        ("log_scaled_bessel_i", [X, x], lambda v, x=x: mp.log(mp.besseli(v, x)) - x, ORDERS)
        for x in (1e-5, 2.2, 29.9, 30.1, 1e4)
    ),
    ("scaled_bessel_i", [13, X], lambda x: mp.besseli(13, x) * mp.exp(-abs(x)), BOTH),
    ("log_scaled_bessel_k", [2, X], lambda x: mp.log(mp.besselk(2, x)) + x, [*POSITIVE, 1e9]),
    ("log_rising", [X, 2.5], lambda x: mp.log(mp.rf(x, 2.5)), [*POSITIVE, 16.0, 1e15]),
]


@pytest.mark.parametrize("language", installed(quick=()))
def test_operations(language):
    printer, functions, lacking = printer_of(language)("test", 1, None), {}, []
    for j, (name, operands, *_) in enumerate(CASES):
        try:
            result = printer.resolved(call(name, *operands).step)
            functions[j] = Function(Signature(f"f{j}", (Argument("x"),)), name, result)
        except Lacking:
            lacking.append(name)
    assert lacking == ["log_scaled_bessel_k"] * (language == "jax")
    text = "\n".join(["", *printer.code([*functions.values()]), ""])
    offered = {j: (printer.name_of(each), each.signature) for j, each in functions.items()}
    file = Translation(None, language, text, offered, {})
    with running([file]) as run, mp.workdps(60):
        for j in functions:
            name, _, truth, points = CASES[j]
            expected = [float(mp.re(truth(mp.mpf(x)))) for x in points]
            found = run(file, j, np.array(points)[:, None])[:, 0]
            assert found == pytest.approx(expected, rel=2e-12, abs=1e-300), (name, j)
