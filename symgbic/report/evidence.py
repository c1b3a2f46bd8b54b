"""The evidence, in words and tables."""

import itertools
import math
import textwrap
from collections.abc import Mapping
from typing import Any

WIDTH = 100
MAX_GROUPS_SHOWN = 20
#: Kass and Raftery's bands, as natural logs of the Bayes factor.
_STRENGTH = ((5, "Very strong"), (3, "Strong"), (1, "Positive"))
_SEPARATE, _POOLED, _NULL = "a θ for each group", "one common θ", "the null"
APPROXIMATIONS = {"laplace": "Laplace", "gbic": "GBIC", "bic": "BIC"}

Fields = Mapping[str, Any]


def is_binary(model: Any) -> bool:
    """Whether one observation is a single outcome, which can show no spread."""
    return model.binary or model.categorical


def verdict(fields: Fields, binary: bool = False) -> str:
    """Whether the groups differ. With a `binary` family, groups of one cannot show it."""
    if obstacle := obstacle_to_verdict(fields, binary):
        return obstacle
    log_bf = fields["log_bf_pooled"]
    if strength := _strength(log_bf):
        return f"{strength} evidence that the groups {'differ' if log_bf > 0 else 'are alike'}."
    return "The data do not settle whether the groups differ."


def factor(log_bf: float) -> str:
    """A Bayes factor for the model that it favours, even where that would overflow."""
    power = abs(log_bf) / math.log(10)
    if power < 5:
        return f"{10**power:,.0f}" if power >= 2 else f"{10**power:.3g}"
    if power >= 1e6:
        return f"10^({power:.3g})"
    mantissa, _, carry = f"{10 ** (power % 1):.1e}".partition("e")
    return f"{mantissa}e{int(power) + int(carry)}"


def as_text(fields: Fields, binary: bool = False, null: str | None = None) -> str:
    """The report for a terminal. `null` states the null hypothesis, if there is one."""
    counts = counted(fields["groups"], "group"), counted(fields["observations"], "observation")
    blocks = (
        [f"{fields['family']}: {', '.join(counts)}"],
        conclusions(fields, binary),
        _models(fields),
        shared_table(fields),
        _approximations(fields),
        _ebic(fields),
        _estimates(fields),
        [textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in footnotes(fields, null)],
    )
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def obstacle_to_verdict(fields: Fields, binary: bool) -> str | None:
    """Why the Bayes factor against one common θ reflects only the priors, if it does."""
    if fields["groups"] == 1:
        return "There is only one group, so there is nothing to compare."
    if binary and fields["observations"] == fields["groups"]:
        return "With one outcome in each group, no difference can show. Give --group."
    return None


def _strength(log_bf: float) -> str | None:
    return next((word for least, word in _STRENGTH if abs(log_bf) >= least), None)


def counted(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"


def conclusions(fields: Fields, binary: bool) -> list[str]:
    lines = [f"Verdict: {verdict(fields, binary)}"]
    if not obstacle_to_verdict(fields, binary):
        lines.append(_comparison(fields["log_bf_pooled"], _SEPARATE, _POOLED))
    if fields["log_bf_null"] is not None:
        # The null can fail because the groups differ or because their common θ is not θ₀.
        rival = _SEPARATE if fields["log_bf_pooled"] >= 0 else _POOLED
        log_bf = fields["log_bf_null"] - min(fields["log_bf_pooled"], 0)
        if strength := _strength(log_bf):
            lines.append(f"{strength} evidence {'against' if log_bf > 0 else 'for'} the null.")
        else:
            lines.append("The data do not settle whether the null holds.")
        lines.append(_comparison(log_bf, rival, _NULL))
    return lines


def _comparison(log_bf: float, first: str, second: str) -> str:
    winner, loser = (first, second) if log_bf >= 0 else (second, first)
    return f"  The Bayes factor is {factor(log_bf)} in favour of {winner}, against {loser}."


def _models(fields: Fields) -> list[str]:
    if fields["exact"] is None:
        rivals = (f"{_POOLED} (pooled)", fields["log_bf_pooled"]), (_NULL, fields["log_bf_null"])
        defined = [(label, fixed(x, 4), "") for label, x in rivals if x is not None]
        return _table([("A θ for each group against", "log Bayes factor", ""), *defined])
    rows = [("Model", "log evidence", "log Bayes factor")]
    rows.append((f"{_SEPARATE} (exact)", fixed(fields["exact"], 6), ""))
    for label, name in (f"{_POOLED} (pooled)", "pooled"), (_NULL, "null"):
        if fields[name] is not None:
            rows.append((label, fixed(fields[name], 6), fixed(fields[f"log_bf_{name}"], 4)))
    return _table(rows)


def shared_table(fields: Fields) -> list[str]:
    if not fields.get("shared"):
        return []
    rows = [("Shared by all groups", "posterior median", "95% interval")]
    for name, each in fields["shared"].items():
        low, middle, high = (each["quantiles"][level] for level in ("0.025", "0.5", "0.975"))
        # Enough digits to show the interval's width.
        digits = 3 + max(int(math.log10(max(abs(middle) / (high - low), 1))), 0) + 1
        shown = [f"{x:z.{digits}g}" for x in (low, middle, high)]
        rows.append((name, shown[1], f"{shown[0]} to {shown[2]}"))
    return _table(rows)


def _approximates(fields: Fields) -> bool:
    """Whether the approximations apply to this kind of model at all."""
    return fields["exact"] is not None and "shared" not in fields


def _approximations(fields: Fields) -> list[str]:
    if not _approximates(fields):
        return []
    rows = [("Approximation to exact", "log evidence", "error")]
    for name, label in APPROXIMATIONS.items():
        if (value := fields[name]) is None:
            rows.append((label, "undefined", ""))
        else:
            rows.append((label, fixed(value, 6), fixed(value - fields["exact"], 4, "+")))
    return _table(rows)


def _ebic(fields: Fields) -> list[str]:
    if fields.get("ebic") is None:
        return []
    rival = _POOLED if "no null" in fields["notes"].get("null", "") else _NULL
    rows = [("Under EBIC's own prior", "log evidence", "log Bayes factor")]
    for label, name in ("EBIC / 2", "ebic"), ("EBIC* / 2", "ebic_star"):
        log_bf = fields["ebic_log_bf"] + (fields[name] - fields["ebic"]) / 2
        rows.append((label, fixed(fields[name] / 2, 6), fixed(log_bf, 4)))
    return [*_table(rows), f"(against {rival})".rjust(len(_table(rows)[0]))]


def _estimates(fields: Fields) -> list[str]:
    if "estimates" not in fields:
        return []
    each = fields["estimates"]["groups"]
    rows = [("all rows (pooled)", fields["estimates"]["pooled"])]
    rows += itertools.islice(each.items(), MAX_GROUPS_SHOWN)
    names = next((list(values) for _, values in rows if values), [])
    cells = [("Maximum likelihood", names)] + [
        (label, [f"{x:z.6g}" for x in values.values()] if values else ["on the boundary"])
        for label, values in rows
    ]
    lines = [f"{label:<26}" + "".join(f" {x:>19}" for x in row) for label, row in cells]
    if len(each) > MAX_GROUPS_SHOWN:
        lines.append(f"For the other {len(each) - MAX_GROUPS_SHOWN:,}, give --format json.")
    return lines


def fixed(value: float, decimals: int, sign: str = "") -> str:
    return f"{value:{sign}z.{decimals}{'f' if abs(value) < 1e11 else 'e'}}"


def _table(rows: list[tuple[str, str, str]]) -> list[str]:
    return [f"{label:<26} {value:>19} {gap:>19}".rstrip() for label, value, gap in rows]


def _reason(fields: Fields, name: str) -> str:
    return fields["notes"][name].removeprefix("None, ")


def footnotes(fields: Fields, null: str | None) -> list[str]:
    notes = [f"Hyperprior: {fields['hyperprior']}."]
    if "categories" in fields:
        notes.append(f"Categories, in order: {', '.join(map(str, fields['categories']))}.")
    for name, each in fields.get("shared", {}).items():
        notes.append(
            f"{name} was not set, so every model integrates it out under the prior "
            f"{each['prior']}. GBIC, Laplace and BIC need it: give --set {name}=... for them."
        )
    if fields["exact"] is None:
        notes.append(f"Only Bayes factors are given, {_reason(fields, 'exact')}")
    if fields["log_bf_null"] is not None:
        notes.append(f"Null: every group has {null or 'θ = θ₀'}.")
    elif null is not None:
        notes.append(f"There is no Bayes factor against the null, {_reason(fields, 'log_bf_null')}")
    notes.append(
        "Logs are natural, and a positive log Bayes factor favours the first model. "
        f"The numerical error{'' if fields['exact'] is None else ' of the exact value'} is about "
        f"{fields['exact_error']:.0e}."
    )
    if "boundary_groups" in fields["notes"]:
        notes.append(fields["notes"]["boundary_groups"])
    undefined: dict[str, list[str]] = {}
    for name, label in APPROXIMATIONS.items():
        if fields[name] is None and _approximates(fields):
            undefined.setdefault(_reason(fields, name), []).append(label)
    for reason, labels in undefined.items():
        notes.append(f"{' and '.join(labels)} {'are' if labels[1:] else 'is'} undefined {reason}")
    return notes
