"""A plan in words."""

from collections.abc import Mapping
from typing import Any

from symgbic.document.parts import Document, Section, entries
from symgbic.planning.scenario import MAX_R


def document(plan: Mapping[str, Any]) -> Document:
    share, r = f"{100 * plan['confidence']:g}%", plan["r"]
    amount = f"r = {r:,} row{'s' * (r > 1)} a group" if r else f"No r up to {MAX_R:,}"
    verdict = (
        f"{amount} keeps GBIC's first-stage error within {plan['tolerance']:g} "
        f"nat{'s' * (plan['tolerance'] != 1)}, with no boundary group, in about {share} of studies "
        f"of {plan['groups']:,} {plan['family']} groups."
    )
    rows = {}
    if r:
        rows["r by prediction alone"] = f"{plan['predicted_r']:,}"
    rows["r guaranteed at this prior"] = (
        f"{plan['guaranteed_r']:,}" if plan["guaranteed_r"] else f"none: {plan['no_guarantee']}"
    )
    if plan["predicted_error"] is not None:
        rows[f"predicted error, {share} quantile"] = f"{plan['predicted_error']:.3g}"
    if measured := plan["measured"]:
        rows[f"measured error, {share} quantile"] = f"{measured['error']:.3g}"
        rows["simulated studies that met the aim"] = (
            f"{measured['success']:.1%} of {plan['studies']:,}"
        )
        if measured["unsolved"]:
            rows["with (7) and (8) unsolved"] = f"{measured['unsolved']:.1%}"
    if plan["boundary_chance"] is not None:
        rows["chance of a boundary group"] = f"{plan['boundary_chance']:.1%}"
    figures = Section(lead=[verdict], entries=entries(rows.items()))
    return Document(sections=[figures, Section(lead=plan["notes"])])
