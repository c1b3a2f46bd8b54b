"""A screen of binary variables, in words and as CSV."""

import math

from symgbic.document import spreadsheet
from symgbic.document.parts import Document, Section, Table
from symgbic.selection.words import LEAST_FOR_VERDICT
lazy from symgbic.selection.screening.posterior import Screen

_SHOWN = 50
#: A probability with a smaller log would underflow.
_LEAST_LOG = -700


def document(screen: Screen) -> Document:
    p, best = len(screen.variables), screen.best
    first, second = (_printable(label) for label in screen.treatments)
    log_chance = screen.best_log_probability
    chance = f"{math.exp(log_chance):.3g}" if log_chance > _LEAST_LOG else f"exp({log_chance:.1f})"
    verdict = (
        f"Under the best hypothesis, {first} and {second} differ in {len(best):,} of {p:,} "
        f"variable{'s' * (p > 1)}{' (marked *)' * bool(best)}. Its posterior probability is "
        f"{chance}. The share of the variables that differ is estimated at "
        f"{100 * screen.share:.3g}%, with a standard deviation of {100 * screen.share_sd:.2g}%."
    )
    if log_chance < math.log(LEAST_FOR_VERDICT):
        verdict = f"The data do not single out one set of variables. {verdict}"
    stratified = screen.variables[0].stratum != "all"
    header, rows = ("", "variable", "P(differs)", first, second, "stratum" * stratified), []
    for v in sorted(screen.variables, key=lambda v: -v.probability)[:_SHOWN]:
        shares = (f"{ones}/{size}" for ones, size in zip(v.ones, screen.sizes, strict=True))
        mark, probability = "*" * v.in_best, f"{v.probability:.4f}"
        name, stratum = _printable(v.name), v.stratum * stratified
        rows.append((mark, name, probability, next(shares), next(shares), stratum))
    more = f"... and {p - _SHOWN:,} more. --csv or --format json gives them all." * (p > _SHOWN)
    ranking = Section(lead=[verdict], tables=[Table(header, rows, footer=more, align="<<>>><")])
    if screen.prior is None:
        notes = ["The share is learnt from the data, which allows for the number screened."]
    else:
        notes = [
            f"Each variable differs with prior probability {screen.prior:g}. Without --prior, "
            "that is learnt from the data."
        ]
    if stratified:
        notes.append("The strata come from the same data, so read middling values as a ranking.")
    if best:
        false = sum(1 - v.probability for v in screen.variables if v.in_best)
        notes.append(f"Expect {false:.1f} of the marked not to differ.")
    error = max(v.error for v in screen.variables)
    notes.append(f"The probabilities' numerical error is about {error:.0e} at most.")
    return Document(sections=[ranking, Section(lead=[" ".join(notes)])])


def as_csv(screen: Screen) -> str:
    columns: dict[str, list[object]] = {
        field: [getattr(v, field) for v in screen.variables]
        for field in ("name", "probability", "error", "in_best", "stratum")
    }
    for i, label in enumerate(screen.treatments):
        columns[f"ones_{label}"] = [v.ones[i] for v in screen.variables]
        columns[f"rows_{label}"] = [screen.sizes[i]] * len(screen.variables)
    return spreadsheet.as_csv(columns)


def _printable(label: str) -> str:
    return label if label.isprintable() else repr(label)
