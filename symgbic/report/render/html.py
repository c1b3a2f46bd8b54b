"""A document as one page for a browser."""

from markupsafe import Markup

from symgbic.report.document import Document, Value, inlines
from symgbic.report.render.mathml import as_mathml
from symgbic.report.render.pages import fill


def render(document: Document) -> str:
    page = fill("derivation", document=document, typeset=_set)
    # It goes to standard output, whose encoding is the terminal's to choose.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _set(value: Value) -> Markup:
    return Markup().join(x if isinstance(x, str) else Markup(as_mathml(x)) for x in inlines(value))
