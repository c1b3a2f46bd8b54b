"""The templates of the HTML pages. They escape every value that is not marked as markup."""

from functools import cache
from typing import Any

import jinja2

from symgbic.paths import data_folder


def fill(template: str, **slots: Any) -> str:
    return _environment().get_template(f"{template}.html.jinja").render(slots)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates") / "html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
