"""A likelihood's standalone EBIC module, as text."""

from symgbic.derivation.likelihood import LikelihoodDerivation
from symgbic.emit.module import is_binary, known_slots, render_head, spec_lines
from symgbic.lower.likelihood import LikelihoodKernels
from symgbic.spec.expression import as_text


def emit_likelihood(derivation: LikelihoodDerivation, kernels: LikelihoodKernels) -> str:
    model = derivation.family
    support = ", ".join(map(as_text, model.support)) or "any real y"
    slots = {
        "family": model,
        "kernels": kernels,
        "spec": spec_lines(model),
        "formula": as_text(model.formula),
        "parameters": [
            {
                "name": each.x.name,
                "scale": as_text(each.to_line),
                "common": each.x.name in model.common,
                "start": float(each.to_line.subs(each.x, each.start)),
                "centre": float(each.to_line.subs(each.x, each.null)),
                "null": float(each.null),
            }
            for each in derivation.maps
        ],
        "support": support + (", whole numbers" if model.discrete else ""),
        "bounded": tuple(not end.is_infinite for end in derivation.support),
        "binary": is_binary(model),
    }
    return render_head("likelihood.py.jinja", slots | known_slots(model, kernels.admits))
