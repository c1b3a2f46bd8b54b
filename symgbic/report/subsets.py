"""The ranking of subsets of regressors, in words and tables."""

import textwrap
from collections.abc import Mapping
from typing import Any

from symgbic.report.columns import aligned, probability
from symgbic.report.evidence import WIDTH

_CRITERIA = {"ebic": "EBIC", "ebic-star": "EBIC*", "bic": "BIC"}
_PRIORS = {
    "uniform": "All subsets are equally likely a priori.",
    "multiplicity": "All sizes are equally likely a priori, as are the subsets of one size.",
}


def as_text(fields: Mapping[str, Any]) -> str:
    criterion, models = _CRITERIA[fields["criterion"]], fields["models"]
    exposure = "" if fields["exposure"] is None else f", with exposure {fields['exposure']}"
    heading = (
        f"{fields['model'].capitalize()} regression of {fields['response']}{exposure}. "
        f"Rows: {fields['observations']:,}."
    )
    names = [" + ".join(model["terms"]) or "intercept only" for model in models]
    verdict = f"Verdict: {names[0]}, with probability {probability(models[0]['probability'])}."
    rows = [("Model", criterion, "probability")]
    rows += [
        (name, f"{model['value']:z.4f}", probability(model["probability"]))
        for name, model in zip(names, models, strict=True)
    ]
    inclusion = [("Regressor", "inclusion probability")]
    inclusion += [
        (name, "kept" if name in fields["kept"] else probability(chance))
        for name, chance in sorted(fields["inclusion"].items(), key=lambda item: -item[1])
    ]
    notes = [
        f"{criterion} is on the 2 log m scale, so larger is better. All models have an intercept.",
        f"{_PRIORS[fields['prior']]} {_search(fields)}",
        *(
            f"{name} is a factor, with reference level {level!r}."
            for name, level in fields["references"].items()
        ),
    ]
    prose = "\n".join(textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in notes)
    blocks = heading, textwrap.fill(verdict, WIDTH), aligned(rows), aligned(inclusion), prose
    return "\n\n".join(blocks)


def _search(fields: Mapping[str, Any]) -> str:
    if fields["search"] == "exhaustive":
        return f"All {fields['fitted']:,} were fitted."
    return (
        f"A Gibbs sampler with seed {fields['seed']} fitted {fields['fitted']:,} of the "
        f"2^{len(fields['inclusion']) - len(fields['kept'])}, so the probabilities are estimates. "
        f"Inclusion probabilities have standard errors up to {fields['inclusion_error']:.2g}."
    )
