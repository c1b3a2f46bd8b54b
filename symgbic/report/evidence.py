"""The evidence of a family or a general model, in words and tables."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.figures import assigned, counted, fixed, in_favour
from symgbic.document.parts import Document, Section, Table, entries

MAX_GROUPS_SHOWN = 20
APPROXIMATIONS = {"laplace": "Laplace", "gbic": "GBIC", "bic": "BIC"}
#: Kass and Raftery's bands, as natural logs of the Bayes factor.
_STRENGTH = ((5, "Very strong"), (3, "Strong"), (1, "Positive"))
_SEPARATE, _POOLED, _NULL = "a θ for each group", "one common θ", "the null"
_MODELS = {"exact": f"{_SEPARATE} (exact)", "pooled": f"{_POOLED} (pooled)", "null": _NULL}

type Fields = Mapping[str, Any]


@dataclass(frozen=True)
class EvidenceReport(Displayed):
    #: The `as_dict()` of a module's `evidence`.
    fields: Fields
    binary: bool
    #: The null hypothesis in words, if there is one.
    null: str | None

    def as_dict(self) -> dict[str, Any]:
        return {**self.fields, "verdict": verdict(self.fields, self.binary)}

    def document(self) -> Document:
        fields, fitted = self.fields, self.fields.get("hyperparameters")
        notes = [] if fitted is None else [f"Fitted hyperparameters: {assigned(fitted)}."]
        if fields["log_bf_pooled"] is None:
            labels = {"exact": "Exact", "pooled": "Pooled", "null": "Null"} | APPROXIMATIONS
            values = {
                label: fields["notes"][name] if fields[name] is None else fixed(fields[name], 6)
                for name, label in labels.items()
            }
            size = f"{fields['groups']:,} groups"
            section = Section(entries=entries(values.items()), notes=notes)
        else:
            makers = (_models, shared_table, _approximations, _ebic, _estimates)
            tables = [table for make in makers if (table := make(fields))]
            size = sample_size(fields)
            section = Section(tables=tables, notes=footnotes(fields, self.null) + notes)
        return Document(fields["family"], size, [section], findings(fields, self.binary))


def is_binary(model: Any, general: bool) -> bool:
    """Whether one observation is a single outcome, which can show no spread."""
    return bool(model.binary and not model.known if general else model.binary or model.categorical)


def why(notes: Mapping[str, str], name: str) -> str:
    """The clause that says why a field is None, or nothing."""
    return notes.get(name, "").removeprefix("None, ")


def sample_size(fields: Fields) -> str:
    return ", ".join(counted(fields[f"{noun}s"], noun) for noun in ("group", "observation"))


def verdict(fields: Fields, binary: bool = False) -> str:
    """Whether the groups differ. With a `binary` family, groups of one cannot show it."""
    if (log_bf := fields["log_bf_pooled"]) is None:
        return f"There is none, {why(fields['notes'], 'log_bf_pooled')}"
    if obstacle := obstacle_to_verdict(fields, binary):
        return obstacle
    if strength := _strength(log_bf):
        return f"{strength} evidence that the groups {'differ' if log_bf > 0 else 'are alike'}."
    return "The data do not settle whether the groups differ."


def obstacle_to_verdict(fields: Fields, binary: bool) -> str | None:
    """Why the Bayes factor against one common θ reflects only the priors, if it does."""
    if fields["groups"] == 1:
        return "There is only one group, so there is nothing to compare."
    if binary and fields["observations"] == fields["groups"]:
        return "With one outcome in each group, no difference can show. Give --group."
    return None


def findings(fields: Fields, binary: bool) -> list[list[str]]:
    """On the groups, and on any null: the claim, and the Bayes factor that it rests on."""
    found = [[verdict(fields, binary)]]
    if (pooled := fields["log_bf_pooled"]) is None:
        return found
    if not obstacle_to_verdict(fields, binary):
        found[0].append(in_favour(pooled, _SEPARATE, _POOLED))
    if fields["log_bf_null"] is not None:
        # The null can fail because the groups differ or because their common θ is not θ₀.
        log_bf = fields["log_bf_null"] - min(pooled, 0)
        claim = "The data do not settle whether the null holds."
        if strength := _strength(log_bf):
            claim = f"{strength} evidence {'against' if log_bf > 0 else 'for'} the null."
        found.append([claim, in_favour(log_bf, _SEPARATE if pooled >= 0 else _POOLED, _NULL)])
    return found


def footnotes(fields: Fields, null: str | None) -> list[str]:
    notes, reasons = [f"Hyperprior: {fields['hyperprior']}."], fields["notes"]
    if "categories" in fields:
        notes.append(f"Categories, in order: {', '.join(map(str, fields['categories']))}.")
    for name, each in fields.get("shared", {}).items():
        notes.append(
            f"{name} was not set, so every model integrates it out under the prior "
            f"{each['prior']}. GBIC, Laplace and BIC need it: give --set {name}=... for them."
        )
    if fields["exact"] is None:
        notes.append(f"Only Bayes factors are given, {why(reasons, 'exact')}")
    if fields["log_bf_null"] is not None:
        notes.append(f"Null: every group has {null or 'θ = θ₀'}.")
    elif null is not None:
        notes.append(f"There is no Bayes factor against the null, {why(reasons, 'log_bf_null')}")
    notes.append(
        "Logs are natural, and a positive log Bayes factor favours the first model. "
        f"The numerical error{'' if fields['exact'] is None else ' of the exact value'} is about "
        f"{fields['exact_error']:.0e}."
    )
    if "boundary_groups" in reasons:
        notes.append(reasons["boundary_groups"])
    undefined: dict[str, list[str]] = {}
    for name, label in APPROXIMATIONS.items():
        if fields[name] is None and _approximates(fields):
            undefined.setdefault(why(reasons, name), []).append(label)
    for reason, labels in undefined.items():
        notes.append(f"{' and '.join(labels)} {'are' if labels[1:] else 'is'} undefined {reason}")
    return notes


def model_rows(
    fields: Fields, labels: Mapping[str, str], figure: Callable[[float | None, int], str] = fixed
) -> list[tuple[str, str, str]]:
    """The first model and each rival: its log evidence, and the first's log Bayes factor."""
    return [(labels["exact"], figure(fields["exact"], 6), "")] + [
        (labels[name], figure(fields[name], 6), figure(fields[f"log_bf_{name}"], 4))
        for name in ("pooled", "null")
        if fields[name] is not None or fields[f"log_bf_{name}"] is not None
    ]


def error_rows(fields: Fields, labels: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Each approximation, and how far it is from the exact value."""
    return [
        (label, fixed(x, 6), "" if x is None else fixed(x - fields["exact"], 4, "+"))
        for label, x in ((label, fields[name]) for name, label in labels.items())
    ]


def central_95(unknown: Fields) -> list[float]:
    """A shared unknown's lower end, median and upper end."""
    return [unknown["quantiles"][level] for level in ("0.025", "0.5", "0.975")]


def shared_table(fields: Fields) -> Table | None:
    rows = []
    for name, each in (fields.get("shared") or {}).items():
        low, middle, high = central_95(each)
        # Enough digits to show the interval's width.
        style = f"z.{4 + int(math.log10(max(abs(middle) / (high - low), 1)))}g"
        rows.append((name, f"{middle:{style}}", f"{low:{style}} to {high:{style}}"))
    header = ("Shared by all groups", "posterior median", "95% interval")
    return Table(header, rows) if rows else None


def _strength(log_bf: float) -> str | None:
    return next((word for least, word in _STRENGTH if abs(log_bf) >= least), None)


def _approximates(fields: Fields) -> bool:
    """Whether the approximations apply to this kind of model at all."""
    return fields["exact"] is not None and "shared" not in fields


def _models(fields: Fields) -> Table:
    rows = model_rows(fields, _MODELS)
    if fields["exact"] is None:
        factors = [(label, log_bf) for label, _, log_bf in rows[1:] if log_bf != fixed(None)]
        return Table(("A θ for each group against", "log Bayes factor"), factors)
    return Table(("Model", "log evidence", "log Bayes factor"), rows)


def _approximations(fields: Fields) -> Table | None:
    header = ("Approximation to exact", "log evidence", "error")
    return Table(header, error_rows(fields, APPROXIMATIONS)) if _approximates(fields) else None


def _ebic(fields: Fields) -> Table | None:
    if fields.get("ebic") is None:
        return None
    rival = _POOLED if "no null" in why(fields["notes"], "null") else _NULL
    rows = []
    for label, name in ("EBIC / 2", "ebic"), ("EBIC* / 2", "ebic_star"):
        log_bf = fields["ebic_log_bf"] + (fields[name] - fields["ebic"]) / 2
        rows.append((label, fixed(fields[name] / 2, 6), fixed(log_bf)))
    header = ("Under EBIC's own prior", "log evidence", "log Bayes factor")
    return Table(header, [*rows, ("", "", f"(against {rival})")])


def _estimates(fields: Fields) -> Table | None:
    if "estimates" not in fields:
        return None
    each = fields["estimates"]["groups"]
    found = [("all rows (pooled)", fields["estimates"]["pooled"])]
    found += itertools.islice(each.items(), MAX_GROUPS_SHOWN)
    names = next((list(values) for _, values in found if values), [""])
    boundary = ["on the boundary", *[""] * (len(names) - 1)]
    rows: list[Sequence[str]] = [
        (str(label), *([f"{x:z.6g}" for x in values.values()] if values else boundary))
        for label, values in found
    ]
    return Table(("Maximum likelihood", *names), rows, footer=others(len(each), "--format json"))


def others(groups: int, option: str) -> str:
    """How to see the groups that a table leaves out."""
    hidden = groups - MAX_GROUPS_SHOWN
    return f"For the other {hidden:,}, give {option}." if hidden > 0 else ""
