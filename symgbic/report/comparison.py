"""A ranking of models, in words and a table."""

import textwrap
from collections.abc import Mapping
from typing import Any

from symgbic.report.columns import aligned, probability
from symgbic.report.evidence import WIDTH, factor


def as_text(fields: Mapping[str, Any]) -> str:
    best, second, *_ = models = fields["models"]
    winner, loser = (best, second) if second["log_bf"] <= 0 else (second, best)
    verdict = (
        f"Verdict: {best['name']} is the most probable model, at "
        f"{probability(best['probability'])}.",
        f"  The Bayes factor is {factor(second['log_bf'])} in favour of {winner['name']}, "
        f"against {loser['name']}.",
    )
    rows = [("Model", "log evidence", "log Bayes factor", "prior", "probability", "error")]
    rows += [
        (
            model["name"],
            "undefined" if model["exact"] is None else f"{model['exact']:z.4f}",
            f"{model['log_bf']:z.4f}",
            f"{model['prior']:.3g}",
            probability(model["probability"]),
            f"{model['probability_error']:.0e}",
        )
        for model in models
    ]
    notes = [
        "Logs are natural, and each Bayes factor is against the first model. The last column is "
        "the numerical error of the probability.",
        *fields.get("notes", ()),
    ]
    if fields["improper"]:
        notes.append(
            f"An improper prior ({'; '.join(fields['improper'])}) leaves the evidence undefined. "
            "All the models share it, so it cancels from the other columns."
        )
    above, below = (
        "\n".join(textwrap.fill(line, WIDTH, subsequent_indent="  ") for line in lines)
        for lines in (verdict, notes)
    )
    return "\n\n".join([above, aligned(rows), below])
