"""The evidence in one call, from a table or a path."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from symgbic.document.display import Displayed
from symgbic.document.parts import Document, Section
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import plain_name
from symgbic.report.evidence import VerdictReport
from symgbic.report.wording import Dispersion
from symgbic.source import AnyFamily, Source
from symgbic.study import answers
from symgbic.study.grouped import Study
from symgbic.study.settings import known_names, with_scale
from symgbic.tables.memory import as_file, categorical_names
from symgbic.tables.parts import data_files
from symgbic.tables.table import ReadOptions

type Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Answer(Displayed):
    """A command's output, with the fields of the module's `result` as attributes."""

    result: Any
    study: Study
    shown: Displayed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.result.FIELDS]

    def __repr__(self) -> str:
        return str(self)

    def document(self) -> Document:
        document, notes = self.shown.document(), self.study.reading.log.notes
        return replace(
            document, sections=[*document.sections, *[Section(lead=notes)] * bool(notes)]
        )

    def __str__(self) -> str:
        return self.study.reading.log.under(str(self.shown))

    def as_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return self.shown.as_dict() | self.study.reading.log.as_dict()


@dataclass(frozen=True, repr=False)
class Analysis(Answer):
    """What `symgbic.evidence` returns. The data are not read again."""

    shown: VerdictReport

    @property
    def terms(self) -> dict[str, dict[str, float]] | None:
        """Each term's `log_bf` and `error`, if the verdict rests on any."""
        return self.shown.wording.terms

    @property
    def verdict(self) -> str:
        return self.shown.verdict

    @property
    def dispersion(self) -> Dispersion | None:
        return self.shown.wording.dispersion

    def posterior(
        self, level: float = 0.9, versus: object = None, margin: float | None = None
    ) -> Answer:
        """Each group's estimate, as `symgbic posterior` gives it."""
        with self.study.own_errors():
            shown = answers.posterior(self.study, level, None, False, versus=versus, margin=margin)
        return Answer(shown.result, self.study, shown)

    def report(
        self, path: str | os.PathLike[str], versus: object = None, margin: float | None = None
    ) -> None:
        """Write the page of `symgbic evidence --report`."""
        with self.study.own_errors():
            answers.evidence(self.study, Path(path), versus=versus, margin=margin)


def evidence(
    data: Any,
    /,
    family: AnyFamily,
    *,
    y: Names,
    group: Names | None = None,
    terms: str | None = None,
    factors: Names | None = None,
    weights: str | None = None,
    scale: float | str | None = None,
    null: Any = None,
    hyperprior: Any = "half-cauchy",
    success: object = None,
    categories: Sequence[object] | None = None,
    details: bool = False,
    drop_missing: bool = False,
    keep_labels: bool = False,
    **known: float | str,
) -> Analysis:
    """Whether the groups differ. The result prints as `symgbic evidence` does.

    `data` is a pandas, Polars or Arrow table, a dictionary of columns, or a path. `y`, `group` and
    `weights` name columns. A known quantity, such as `trials`, is a column's name or a number.
    `null` is {"mean": 0.5}, parameters by name, or θ₀. `terms` is as in "a*b + x", and `factors`
    names those whose numbers are only labels.
    """
    reading = ReadOptions(drop_missing=drop_missing, keep_labels=keep_labels)
    columns, crossing = _names("y", y), () if group is None else _names("group", group)
    if not isinstance(weights, str | None):
        raise InputError("`weights` is the name of a column. Put the weights in the table.")
    if scale is not None and "scale" in known_names(Source.of(family)):
        # The hyperprior's scale can still be given in its name.
        known, scale = {**known, "scale": scale}, None
    settings = {plain_name(name): _setting(name, value) for name, value in known.items()}
    if not isinstance(terms, str | None):
        raise InputError('`terms` is text that names columns, as in "a*b + x". Give that.')
    if not isinstance(factors, str | None):
        factors = _joined(_names("factors", factors)) if factors else None
    named = (*columns, *crossing, weights, terms, *settings.values())
    mentions = [x for x in named if isinstance(x, str)]
    is_path = isinstance(data, str | os.PathLike)
    with (
        data_files([Path(data)], reading) if is_path else nullcontext((as_file(data, mentions),))
    ) as files:
        study = Study(
            data=files,
            family=family,
            y=columns,
            group=group if isinstance(group, str | None) else _joined(crossing),
            settings=settings,
            weights=weights,
            success=None if success is None else _label(success),
            categories=categories if isinstance(categories, str | None) else _joined(categories),
            null=_null(null),
            hyperprior=with_scale(hyperprior, scale),
            reading=reading,
            terms=terms,
            as_factors=factors,
            categorical=() if is_path or terms is None else categorical_names(data, terms),
        )
        with study.own_errors():
            shown = answers.evidence(study, details=details, keep_rows=True)
    return Analysis(shown.result, study, shown)


def _names(keyword: str, given: Names) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"`{keyword}` is the name of a column, or a list of names. Give those.")
    return tuple(map(str, names))


def _setting(name: str, value: object) -> float | str:
    if isinstance(value, Real):
        return float(value)
    if not isinstance(value, str):
        raise InputError(f"`{name}` is a {type(value).__name__}. Give a number or a column's name.")
    return value


def _label(value: object) -> str:
    """As Arrow spells it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _joined(labels: Sequence[object]) -> str:
    """As on the command line, where a label that holds a comma is in quotes."""
    texts = map(_label, labels)
    return ",".join('"' + x.replace('"', '""') + '"' if {*x} & {*',"'} else x for x in texts)


def _null(null: Any) -> str | None:
    """As on the command line."""
    if isinstance(null, Mapping):
        return ",".join(f"{name}={value}" for name, value in null.items())
    if null is None or isinstance(null, str | Real):
        return None if null is None else str(null)
    return ",".join(map(str, null))
