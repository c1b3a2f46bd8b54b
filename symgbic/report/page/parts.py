"""Pictures and numbers, as a page sets them."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

lazy from matplotlib import style
lazy from matplotlib.figure import Figure

from symgbic.document.parts import Picture

#: In inches: narrow enough for a phone.
WIDTH, HEIGHT = 4.4, 3.3
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def picture(
    plot: Callable[..., Any], result: Any, caption: str, height: float = HEIGHT, **options: Any
) -> Picture:
    """It touches neither pyplot's figures nor the user's style."""
    image = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "symgbic", "font.size": 9.5}
    with style.context(["default", settings]), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
        figure = Figure((WIDTH, height), layout="constrained")
        plot(result, figure.subplots(), **options)
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    encoded = base64.b64encode(image.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", caption)


def with_powers(text: str) -> str:
    """With 2e-08 as 2 × 10⁻⁸. It is for our own sentences: a label might look like a number."""
    return re.sub(
        r"(?<=\d)e(-?\d+)", lambda x: f"\xa0×\xa010{str(int(x[1])).translate(_RAISED)}", text
    )
