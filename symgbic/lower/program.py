"""What the lower stage hands over: kernels as data, which a backend prints in its language."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

COMPARISONS = {
    "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=",
    "equal": "==", "not_equal": "!=",
}  # fmt: skip
ELEMENTARY = frozenset(
    {"exp", "expm1", "log", "log1p", "abs", "sign", "floor", "ceiling", "mod", "atan2", "is_inf"}
    | {f"{a}{name}{h}" for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")}
)
#: These are SymPy's, or are defined in `functions.py`.
SPECIAL = frozenset({
    "gamma", "loggamma", "polygamma", "zeta", "zeta_derivative", "erf", "erfinv", "erfcinv", "erfi",
    "erfcx", "ei", "ndtr", "log_ndtr", "expit", "softplus", "log1mexp", "xlogy", "xlog1py",
    "lambert_w", "besselj", "scaled_bessel_i", "scaled_bessel_k", "log_scaled_bessel_i",
    "log_scaled_bessel_k", "bessel_i_sign", "stirling_rest", "log_rising", "gammasgn",
    "signed_hyp1f1", "signed_hyp2f1", "signed_poly_log", "signed_lower_gamma",
    "signed_upper_gamma", "signed_beta_cdf", "log_size", "sign_of",
})  # fmt: skip


@dataclass(frozen=True)
class Operation:
    """One step of a program. Equal steps are computed once.

    Its name is that of an arithmetic or logical operator, of a function, or one of these:

    argument    the program's argument whose position is `value`
    number      the float `value`
    where       (test, if true, if false)
    broadcast   the first operand, in the shape of the second
    polynomial  of the operand, with the coefficients `value` from the constant up
    piecewise   (x, branches...): one branch for each interval between the cuts `value`
    call        the program `value`, which is private to its caller if it has no name
    signed_series  (first index, last index, values...): the sum of the program `value`, which
                takes an index and the values, and gives its term's log size and sign
    factors     a term of `sum_of_products` or `compensated_sum`

    The functions are those above, and others of `engine/numerics/` under their own names.
    """

    name: str
    operands: tuple[Operation, ...] = ()
    value: float | tuple[float, ...] | Program | None = None

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.operands, self.value))

    def __hash__(self) -> int:
        """Remembered, since hashing a shared step once for each path to it takes too long."""
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Without the hash, since that of a string differs from one process to the next."""
        return Operation, (self.name, self.operands, self.value)

    @property
    def is_constant(self) -> bool:
        return all(step.name != "argument" for step in walk([self]))


@dataclass(frozen=True)
class Program:
    """A function of floats, applied elementwise. Overflow and NaN pass through it silently."""

    name: str
    #: As the user wrote them. A backend renames those that its language reserves.
    arguments: tuple[str, ...]
    #: Each has the shape of the arguments that it uses.
    outputs: Operation | tuple[Operation, ...]
    doc: str


def apply(name: str, *operands: Operation) -> Operation:
    return Operation(name, operands)


def number(value: float) -> Operation:
    return Operation("number", value=float(value))


def argument_at(position: int) -> Operation:
    return Operation("argument", value=position)


def walk(outputs: Iterable[Operation]) -> Iterator[Operation]:
    """Each distinct step once."""
    waiting, seen = list(outputs), set()
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            waiting += step.operands
            yield step
