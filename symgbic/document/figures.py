"""Numbers as people read them."""

import math
from collections.abc import Mapping


def fixed(value: float | None, decimals: int = 4, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return f"{value:{sign}z.{decimals}{'f' if abs(value) < 1e11 else 'e'}}"


def signed(text: str) -> str:
    """A number with a true minus sign."""
    return text.replace("-", "−")


def interval_name(level: float) -> str:
    return f"{100 * level:g}% interval"


def probability(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-3 else f"{value:.1e}" if value > 1e-300 else "<1e-300"


def counted(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"


def assigned(values: Mapping[str, float], separator: str = ", ") -> str:
    return separator.join(f"{name} = {float(value):z.6g}" for name, value in values.items())


def factor(log_bf: float) -> str:
    """A Bayes factor for the model that it favours, even where that would overflow."""
    power = abs(log_bf) / math.log(10)
    if power < 5:
        return f"{10**power:,.0f}" if power >= 2 else f"{10**power:.3g}"
    if power >= 1e6:
        return f"10^({power:.3g})"
    mantissa, _, carry = f"{10 ** (power % 1):.1e}".partition("e")
    return f"{mantissa}e{int(power) + int(carry)}"


def in_favour(log_bf: float, first: str, second: str) -> str:
    winner, loser = (first, second) if log_bf >= 0 else (second, first)
    return f"The Bayes factor is {factor(log_bf)} in favour of {winner}, against {loser}."
