"""The evidence of a family or a general model, in words and tables."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.figures import assigned, counted, fixed, in_favour
from symgbic.document.parts import Document, Section, Table, entries
from symgbic.report.wording import Dispersion, Wording

MAX_GROUPS_SHOWN = 20
APPROXIMATIONS = {"laplace": "Laplace", "gbic": "GBIC", "bic": "BIC"}
#: Kass and Raftery's bands, as natural logs of the Bayes factor.
_STRENGTH = ((5, "Very strong"), (3, "Strong"), (1, "Positive"))
_SEPARATE, _POOLED, _NULL = "a difference", "no difference", "the null"
_MODELS = {"exact": "groups differ (exact)", "pooled": "groups alike (pooled)", "null": _NULL}
_UNNAMED = Wording()

type Fields = Mapping[str, Any]
#: From a value and its decimals to its text.
type Formatter = Callable[[float | None, int], str]


@dataclass(frozen=True)
class VerdictReport(Displayed):
    """What the reports on the evidence share, with terms or without."""

    #: The result of a module's `evidence`.
    result: Any
    wording: Wording

    @cached_property
    def fields(self) -> Fields:
        return fields_of(self.result)

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    def as_dict(self) -> dict[str, Any]:
        found = self.wording.dispersion
        own = {name: value for name, value in self.fields.items() if name != "reasons"}
        own |= {"terms": self.wording.terms} if self.wording.terms else {}
        return own | {"verdict": self.verdict, "dispersion": found and asdict(found)}


@dataclass(frozen=True)
class EvidenceReport(VerdictReport):
    binary: bool
    #: The null hypothesis in words, if there is one.
    null: str | None
    #: Gives the wording's `typical`, which only the text needs.
    typical: Callable[[], Fields | None]
    remarks: Sequence[str] = ()
    details: bool = False

    @property
    def verdict(self) -> str:
        return verdict(self.fields, self.binary, self.wording)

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
            more = (_ebic, _solution) * self.details
            makers = (shared_table, _approximations, *more, _estimates)
            tables = [model_table(fields, _MODELS), *(x for make in makers if (x := make(fields)))]
            if terms := self.wording.terms:
                aside = "The verdict does not rest on these, which let no rows differ."
                tables = [term_table(terms), replace(tables[0], caption=aside), *tables[1:]]
            size = sample_size(fields)
            first, *rest = footnotes(fields, self.null, self.details)
            section = Section(tables=tables, notes=[first, *self.remarks, *rest, *notes])
        wording = replace(self.wording, typical=self.typical())
        return Document(fields["family"], size, [section], findings(fields, self.binary, wording))


def fields_of(result: Any) -> dict[str, Any]:
    """What the functions here take: a result's fields, and its `reasons` for those it lacks."""
    return {**result.as_dict(), "reasons": result.reasons}


def is_binary(model: Any, general: bool) -> bool:
    """Whether one observation is a single outcome, which can show no spread."""
    return bool(model.binary and not model.known if general else model.binary or model.categorical)


def because(fields: Fields, name: str) -> str:
    """The clause that says why a field is None."""
    return f"because {fields['reasons'][name]}."


def sample_size(fields: Fields) -> str:
    return ", ".join(counted(fields[f"{noun}s"], noun) for noun in ("group", "observation"))


def band(log_bf: float | None) -> tuple[str, bool] | None:
    """The strength of the evidence, and whether it is for the first model. None if it is weak."""
    if log_bf is None:
        return None
    return next(((word, log_bf > 0) for least, word in _STRENGTH if abs(log_bf) >= least), None)


def verdict(fields: Fields, binary: bool = False, wording: Wording = _UNNAMED) -> str:
    """Whether the groups differ. With a `binary` family, groups of one cannot show it."""
    if (log_bf := fields["log_bf_pooled"]) is None:
        return f"There is none, {because(fields, 'log_bf_pooled')}"
    if obstacle := obstacle_to_verdict(fields, binary):
        return obstacle
    if wording.terms:
        (log_bf,) = (term["log_bf"] for term in wording.terms.values())
    elif wording.dispersion and wording.dispersion.changes_verdict:
        return (
            f"{fields['family']} does not fit these data, so it cannot say whether "
            f"{wording.claim(True)}."
        )
    return weighed(log_bf, wording.claim)


def weighed(log_bf: float, claim: Callable[[bool], str]) -> str:
    """The strength of the evidence for a claim, or for its denial."""
    if found := band(log_bf):
        return f"{found[0]} evidence that {claim(found[1])}."
    return f"The data do not settle whether {claim(True)}."


def term_table(terms: Fields) -> Table:
    rows = [(name, fixed(x["log_bf"], 3), f"{x['error']:.0e}") for name, x in terms.items()]
    return Table(("Term", "log Bayes factor", "numerical error"), rows)


def by_rows(family: str, found: Dispersion, factor: str | None = None) -> str:
    """Why each row became a group."""
    how = f", with {factor} as a factor" if factor else ""
    return f"{found.seen(family)}, so this is from the model that lets rows differ{how}."


def obstacle_to_verdict(fields: Fields, binary: bool) -> str | None:
    """Why the Bayes factor against one common θ reflects only the priors, if it does."""
    if fields["groups"] == 1:
        return "There is only one group, so there is nothing to compare."
    if binary and fields["observations"] == fields["groups"]:
        return "With one outcome in each group, no difference can show. Give --group."
    return None


def findings(fields: Fields, binary: bool, wording: Wording = _UNNAMED) -> list[list[str]]:
    """On the groups, and on any null: the claim, and then what it rests on."""
    found = [[verdict(fields, binary, wording)]]
    if (pooled := fields["log_bf_pooled"]) is None:
        return found
    if wording.terms and wording.dispersion:
        ((name, term),) = wording.terms.items()
        why = by_rows(fields["family"], wording.dispersion, name)
        found[0] += [in_favour(term["log_bf"], _SEPARATE, _POOLED), why]
    elif not obstacle_to_verdict(fields, binary):
        if not (wording.dispersion and wording.dispersion.changes_verdict):
            differ = pooled > 0 and band(pooled) is not None
            found[0] += [*wording.size(differ), in_favour(pooled, _SEPARATE, _POOLED)]
        found[0] += _misfit(fields, wording)
    return [*found, *filter(None, [_on_null(fields, wording)])]


def _misfit(fields: Fields, wording: Wording) -> list[str]:
    if (found := wording.dispersion) is None or found.fits:
        return []
    seen = f"{found.seen(fields['family'])}."
    if not found.changes_verdict:
        return [f"{seen} Allowing for that leaves the verdict as it is."]
    words = [seen]
    if found.log_bf_pooled is not None:
        words.append(
            "Allowing roughly for that moves the log Bayes factor from "
            f"{fixed(fields['log_bf_pooled'], 1)} to {fixed(found.log_bf_pooled, 1)}."
        )
    return [*words, "Choose a family that lets the variance be unknown: see `symgbic families`."]


def _on_null(fields: Fields, wording: Wording) -> list[str]:
    if (log_bf := fields.get("log_bf_mean")) is not None:
        if wording.dispersion and wording.dispersion.changes_null:
            return [f"{fields['family']} does not fit well enough to say whether the null holds."]
        quantity = (wording.quantity or "mean").replace("distribution of", "level of", 1)
        grounds = [
            in_favour(log_bf, f"another overall {quantity}", "the null's value"),
            "Both sides let the groups differ.",
        ]
    elif fields["log_bf_null"] is not None:
        # The null can fail because the groups differ or because their common θ is not θ₀.
        pooled = fields["log_bf_pooled"]
        log_bf = fields["log_bf_null"] - min(pooled, 0)
        rival = "groups that differ" if pooled >= 0 else "another common value"
        grounds = [
            in_favour(log_bf, rival, "every group having the null's value"),
            "This is no test of the overall mean alone.",
        ]
    else:
        return []
    if found := band(log_bf):
        return [f"{found[0]} evidence {'against' if found[1] else 'for'} the null.", *grounds]
    return ["The data do not settle whether the null holds.", *grounds]


def footnotes(fields: Fields, null: str | None, details: bool = True) -> list[str]:
    notes = [f"Hyperprior: {fields['hyperprior']}."]
    if "categories" in fields:
        notes.append(f"Categories, in order: {', '.join(map(str, fields['categories']))}.")
    for name, each in fields.get("shared", {}).items():
        notes.append(
            f"{name} was not set, so every model integrates it out under the prior "
            f"{each['prior']}. GBIC, Laplace and BIC need it: give --set {name}=... for them."
        )
    if fields["exact"] is None:
        notes.append(f"Only Bayes factors are given, {because(fields, 'exact')}")
    if fields["log_bf_null"] is not None:
        notes.append(f"Null: {null or 'θ = θ₀'}. In the table, every group has that value.")
    elif null is not None and fields.get("log_bf_mean") is None:
        notes.append(f"There is no Bayes factor against the null, {because(fields, 'log_bf_null')}")
    notes.append(
        "Logs are natural, and a positive log Bayes factor favours the first model. "
        f"The numerical error{'' if fields['exact'] is None else ' of the exact value'} is about "
        f"{fields['exact_error']:.0e}."
    )
    if details and "boundary_groups" in fields["notes"]:
        notes.append(fields["notes"]["boundary_groups"])
    undefined: dict[str, list[str]] = {}
    for name, label in APPROXIMATIONS.items():
        if fields[name] is None and _approximates(fields):
            reason = because(fields, name) if details else "for these data; --details says why."
            undefined.setdefault(reason, []).append(label)
    for reason, labels in undefined.items():
        notes.append(f"{' and '.join(labels)} {'are' if labels[1:] else 'is'} undefined {reason}")
    return notes


def model_rows(
    fields: Fields, labels: Mapping[str, str], figure: Formatter = fixed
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


def _approximates(fields: Fields) -> bool:
    """Whether the approximations apply to this kind of model at all."""
    return fields["exact"] is not None and "shared" not in fields


def model_table(fields: Fields, labels: Mapping[str, str], figure: Formatter = fixed) -> Table:
    """Under an improper prior it has only the Bayes factors."""
    rows = model_rows(fields, labels, figure)
    if fields["exact"] is None and fields["log_bf_pooled"] is not None:
        factors = [(label.lower(), log_bf) for label, _, log_bf in rows[1:]]
        return Table(("Groups that differ, against", "log Bayes factor"), factors)
    return Table(("Model", "log evidence", "log Bayes factor"), rows)


def _approximations(fields: Fields) -> Table | None:
    header = ("Approximation to exact", "log evidence", "error")
    return Table(header, error_rows(fields, APPROXIMATIONS)) if _approximates(fields) else None


def _ebic(fields: Fields) -> Table | None:
    if fields.get("ebic") is None:
        return None
    rival = _POOLED if "no null" in fields["reasons"].get("null", "") else _NULL
    rows = []
    for label, name in ("EBIC / 2", "ebic"), ("EBIC* / 2", "ebic_star"):
        log_bf = fields["ebic_log_bf"] + (fields[name] - fields["ebic"]) / 2
        rows.append((label, fixed(fields[name] / 2, 6), fixed(log_bf)))
    header = ("Under EBIC's own prior", "log evidence", "log Bayes factor")
    return Table(header, [*rows, ("", "", f"(against {rival})")])


def _solution(fields: Fields) -> Table | None:
    if fields.get("alpha_hat") is None:
        return None
    alpha = fields["alpha_hat"] if isinstance(fields["alpha_hat"], list) else [fields["alpha_hat"]]
    rows = [("α̂", ", ".join(f"{x:z.6g}" for x in alpha)), ("β̂", f"{fields['beta_hat']:.6g}")]
    return Table(("Solution of (7) and (8)", ""), rows)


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
