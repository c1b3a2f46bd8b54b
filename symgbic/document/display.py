"""How a result that has a document shows itself. A format's libraries load when it is used."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any

from symgbic.document.parts import Document
lazy from symgbic.document import html, latex, markdown, text


def render(document: Document, style: str = "text") -> str:
    """`style` is text, markdown, latex or html."""
    match style:
        case "markdown":
            return markdown.render(document)
        case "latex":
            return latex.render(document)
        case "html":
            return html.render(document)
    return text.render(document)


@dataclass(frozen=True)
class Displayed(ABC):
    """A result that prints, and shows in a notebook, as its command does."""

    @abstractmethod
    def document(self) -> Document: ...

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        return asdict(self)

    def __str__(self) -> str:
        return render(self.document())

    def _repr_html_(self) -> str:
        return html.fill("notebook", self.document())
