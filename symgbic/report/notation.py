"""Sentences with notation in them, written in one piece."""

from symgbic.report.document import Math, Phrase, Value

MLE = Math("theta_hat", r"\hat\theta")


def prose(template: str, *values: Value) -> Phrase:
    """`$text|latex$` is notation, as is `$both$`. Outside these, each `{}` takes the next value.

    The template is set as it is, so it never holds users' text.
    """
    parts: list[Value] = []
    remaining = iter(values)
    for n, piece in enumerate(template.split("$")):
        if n % 2:
            text, _, latex = piece.partition("|")
            parts.append(Math(text, latex or text))
        else:
            first, *others = piece.split("{}")
            parts += [first, *(part for words in others for part in (next(remaining), words))]
    return Phrase(*(part for part in parts if part != ""))
