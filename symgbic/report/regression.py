"""The choice among nested regressions, in words and tables."""

import textwrap
from collections.abc import Mapping
from typing import Any

from symgbic.report.columns import aligned, probability
from symgbic.report.evidence import WIDTH


def as_text(fields: Mapping[str, Any]) -> str:
    models = fields["models"]
    best = models[fields["best"] - 1]
    noise = "integrated out" if fields["sigma"] is None else f"= {fields['sigma']:g}"
    heading = f"Groups: {fields['groups']:,}. Rows: {fields['observations']:,}. σ {noise}."
    verdict = (
        f"Verdict: {' + '.join(best['terms'])} (l = {fields['best']}), with posterior probability "
        f"{probability(best['probability'])}."
    )
    if (other := fields["best_gbic"]) is not None:
        verdict += " GBIC agrees." if other == fields["best"] else f" GBIC picks l = {other}."
    rows = [("Model", "exact", "probability", "exact, all vary", "GBIC", "by GBIC")]
    rows += [
        (
            f"{count} {'+ ' * (count > 1)}{model['terms'][-1]}",
            f"{model['exact']:z.4f}",
            probability(model["probability"]),
            f"{model['exact_all_vary']:z.4f}",
            "undefined" if model["gbic"] is None else f"{model['gbic']:z.4f}",
            "" if model["gbic_probability"] is None else probability(model["gbic_probability"]),
        )
        for count, model in enumerate(models, 1)
    ]
    varies = [("Term", "chance that it varies by group")]
    varies += zip(best["terms"], map(probability, best["varies"]), strict=True)
    notes = [
        "The values are natural logs of the evidence, and the models are equally likely a priori. "
        f"The numerical error is about {max(m['exact_error'] for m in models):.0e} in an exact "
        f"value, and {max(m['probability_error'] for m in models):.0e} in a probability."
    ]
    notes += [
        f"GBIC is undefined at l = {count}, because {model['note']}."
        for count, model in enumerate(models, 1)
        if model["note"]
    ]
    prose = "\n".join(textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in notes)
    blocks = heading, textwrap.fill(verdict, WIDTH), aligned(rows), aligned(varies), prose
    return "\n\n".join(blocks)
