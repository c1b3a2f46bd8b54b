"""How a result that has a document shows itself. A format's libraries load when it is used."""

import importlib
from abc import ABC, abstractmethod

from symgbic.document.parts import Document


def render(document: Document, style: str = "text") -> str:
    """`style` is text, markdown, latex or html."""
    return str(importlib.import_module(f"{__package__}.{style}").render(document))


class Displayed(ABC):
    """A result that prints, and shows in a notebook, as its command does."""

    @abstractmethod
    def document(self) -> Document: ...

    def __str__(self) -> str:
        return render(self.document())

    def _repr_html_(self) -> str:
        from symgbic.document.html import fill

        return fill("notebook", self.document())
