"""The evidence, in words and a table."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

#: Kass and Raftery's bands, as natural logs of the Bayes factor.
_STRENGTH = ((5, "Very strong"), (3, "Strong"), (1, "Positive"))


def verdict(log_bf: float, rival: str = "the groups share one θ") -> str:
    """What a log Bayes factor for differing groups says."""
    for least, strength in _STRENGTH:
        if abs(log_bf) >= least:
            return f"{strength} evidence that {'the groups differ' if log_bf > 0 else rival}."
    return f"The data barely tell whether the groups differ or {rival}."


def odds(log_bf: float) -> str:
    """A Bayes factor as odds, even where its exponential would overflow."""
    power = abs(log_bf) / math.log(10)
    if power < 5:
        size = f"{10**power:,.0f}" if power >= 2 else f"{10**power:.3g}"
    else:
        mantissa, _, carry = f"{10 ** (power % 1):.1e}".partition("e")
        size = f"{mantissa}e{int(power) + int(carry)}"
    return f"{size} to 1" if log_bf >= 0 else f"1 to {size}"


def as_text(fields: Mapping[str, Any]) -> str:
    exact, pooled, null = fields["exact"], fields["log_bf_pooled"], fields["log_bf_null"]
    lines = [
        f"{fields['family']}: {fields['groups']:,} groups, {fields['observations']:,.0f} observations",
        "",
        f"Verdict: {verdict(pooled)}",
        f"  Bayes factor against one shared θ: {odds(pooled)} (log {pooled:.4f})",
    ]
    if fields["groups"] == 1:
        lines[2] = "Verdict: There is one group, so the data cannot say whether groups differ."
    if null is not None:
        lines.append(f"  Bayes factor against the null θ₀:  {odds(null)} (log {null:.4f})")
        lines.append(f"  Against the null: {verdict(null, 'every group has θ = θ₀')}")
    lines += ["", f"{'Model':<28}{'log evidence':>18}"]
    lines.append(f"{'groups differ (exact)':<28}{exact:>18.6f}  ± {fields['exact_error']:.0e}")
    for label, name in ("one shared θ (pooled)", "pooled"), ("θ = θ₀ (null)", "null"):
        if fields[name] is not None:
            lines.append(f"{label:<28}{fields[name]:>18.6f}")
    lines += ["", f"{'Approximation':<28}{'log evidence':>18}{'less exact':>14}"]
    for label, name in ("Laplace", "laplace"), ("GBIC", "gbic"), ("BIC", "bic"):
        value = fields[name]
        shown = f"{'undefined':>18}" if value is None else f"{value:>18.6f}{value - exact:>+14.3f}"
        lines.append(f"{label:<28}{shown}")
    notes = {"Hyperprior": fields["hyperprior"]} | {
        label: fields["notes"][name].removeprefix("None, because ")
        for name, label in _NOTES.items()
        if name in fields["notes"]
    }
    lines.append("")
    lines += [textwrap.fill(f"{k}: {v}", 100, subsequent_indent="  ") for k, v in notes.items()]
    return "\n".join(lines)


_NOTES = {
    "boundary_groups": "Boundary",
    "laplace": "No Laplace value",
    "gbic": "No GBIC",
    "bic": "No BIC",
}
