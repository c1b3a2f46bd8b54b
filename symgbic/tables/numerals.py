"""Labels that are one number, or one time, however each program wrote it."""

from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc

from symgbic.engine.base import InputError
from symgbic.tables.arrow import Cells, holds, matching, to_mask, to_numpy
from symgbic.tables.doubts import may_be_typed
from symgbic.tables.records import Labels, Rows

_WHOLE = r"^(?:-(0)|(0|-?[1-9]\d*))(?:\.0)?$"
#: With a leading zero it is a code, and an exponent with no sign may be a well on a plate.
_NUMERAL = r"^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)(e[+-]\d{1,3})?$"
_SECONDS = r"(\d:\d\d:\d\d)(?:(\.\d*[1-9])|\.)0*"


@dataclass
class Numerals:
    """One column's labels, over all its chunks."""

    #: What follows a whole number, as the first chunk that has one writes it.
    _suffix: str | None = None
    _seen: dict[Decimal, str] = field(default_factory=dict)

    def unified(self, labels: Labels, name: str, rows: Rows) -> Labels:
        """1, 1.0 and so on are one label. Other equal numbers, as 1.1 and 1.10, may not be."""
        text = self._respelt(labels.text)
        if text is not labels.text and not text.equals(labels.text):
            i = int(to_numpy(pc.not_equal(text, labels.text)).argmax())
            rows.table.options.log.note(
                f"In {name!r}, labels such as {labels.text[i].as_py()!r} are read as "
                f"{text[i].as_py()!r}. To take them as written, give --keep-labels.",
                topic=name,
            )
            labels = labels.respelt(text)
        if may_be_typed(labels, self._seen):
            self._refuse_equal(labels, name, rows)
        return labels

    def _respelt(self, text: Cells) -> Cells:
        pointed = holds(text, ".")
        if pointed and holds(text, ":"):
            text = pc.replace_substring_regex(text, _SECONDS, r"\1\2")
        if self._suffix is None and not pointed:
            self._suffix = "" if pc.any(pc.ascii_is_decimal(text)).as_py() else None
        elif self._suffix is None and (whole := matching(text, _WHOLE)).any():
            self._suffix = ".0" * bool(matching(text.filter(to_mask(whole)), r"\.").all())
        # A search for a fixed text is far quicker than for a pattern.
        if (
            self._suffix
            or (pointed and pc.any(pc.ends_with(text, ".0")).as_py())
            or (holds(text, "-") and pc.any(pc.starts_with(text, "-0")).as_py())
        ):
            return pc.replace_substring_regex(text, _WHOLE, rf"\1\2{self._suffix or ''}")
        return text

    def _refuse_equal(self, labels: Labels, name: str, rows: Rows) -> None:
        for code in np.flatnonzero(matching(labels.text, _NUMERAL)):
            label = labels.text[int(code)].as_py()
            if (first := self._seen.setdefault(Decimal(label), label)) != label:
                place = rows.where(labels.first_row(int(code)))
                raise InputError(
                    f"Column {name!r} has {first!r}, and {label!r} in {place}, which are one "
                    "number. If they are one label, spell them alike; if two, give --keep-labels."
                )
