"""A document for a browser. The templates escape every value that is not marked as markup."""

from functools import cache

import jinja2
from markupsafe import Markup

from symgbic.document.parts import Document, Value, inlines
from symgbic.paths import data_folder
lazy from symgbic.document.mathml import as_mathml


def render(document: Document) -> str:
    # It goes to standard output, whose encoding is the terminal's to choose.
    return fill("page", document).encode("ascii", "xmlcharrefreplace").decode()


def fill(template: str, document: Document, **slots: object) -> str:
    page = _environment().get_template(f"{template}.html.jinja")
    return page.render(document=document, typeset=_set, **slots)


def _set(value: Value) -> str:
    return Markup().join(x if isinstance(x, str) else Markup(as_mathml(x)) for x in inlines(value))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates") / "html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
