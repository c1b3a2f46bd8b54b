"""A family's file in another language."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from symgbic.compiler import derive_source
from symgbic.derivation.records import Derivation
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.languages import LANGUAGES
from symgbic.languages.interface import Function, Signature, functions
from symgbic.languages.jax import Jax
from symgbic.languages.printer import Language
from symgbic.languages.r import R
from symgbic.languages.stan import Stan
from symgbic.languages.terms import Lacking
from symgbic.limits import within_limits
from symgbic.lower.pipeline import Kernels, lower
from symgbic.report.verification import left_out
from symgbic.source import Source
from symgbic.spec.expression import as_text

_PRINTERS: dict[str, type[Language]] = {"stan": Stan, "jax": Jax, "r": R}


@dataclass(frozen=True)
class Translation:
    derivation: Derivation
    language: str
    text: str
    #: Each public function's name in the file, and its signature there.
    functions: dict[str, tuple[str, Signature]]
    #: Why each other function is left out.
    missing: dict[str, str]


def printer_of(language: str) -> type[Language]:
    if language not in _PRINTERS:
        raise InputError(f"There is no language {language!r}. {nearest(str(language), LANGUAGES)}")
    return _PRINTERS[language]


def translation_of(source: Source, language: str) -> Translation:
    source.require_exponential(f"a file in {printer_of(language).title}")
    return within_limits("symgbic.languages.file:translate_source", source, language)


def translate_source(source: Source, search: bool, language: str) -> Translation:
    derivation = derive_source(source, search)
    return translate(derivation, lower(derivation), language)


def translate(derivation: Derivation, kernels: Kernels, language: str) -> Translation:
    """The same derivation always gives the same bytes."""
    if (family := derivation.family).computed:
        raise InputError(
            f"{family.name} has no formula for A, and only a Python module can compute it. "
            "Give A in the file, or leave out --language."
        )
    printer = printer_of(language)(family.name, family.k, kernels.derivatives[0])
    offered, missing = functions(derivation, kernels)
    written: dict[str, Function] = {}
    for each in offered:
        try:
            written[each.signature.name] = replace(
                each,
                signature=printer.renamed(each.signature),
                result=printer.resolved(each.result),
                requires=each.requires and printer.resolved(each.requires),
            )
        except Lacking as lack:
            missing[each.signature.name] = f"symgbic cannot write {lack} in {printer.title}"
    if not written:
        raise InputError(
            f"Nothing of {family.name} can be written: {missing['A']}. Generate it in Python."
        )
    kept = printer.adapted(
        [x if x.slopes in written else replace(x, slopes=None) for x in written.values()]
    )
    renamed = [
        f"{old.name} is named {new.name} here."
        for each in offered
        if (own := written.get(each.signature.name))
        for old, new in zip(each.signature.arguments, own.signature.arguments, strict=True)
        if old.name != new.name
    ]
    paragraphs = [printer.notes, " ".join(renamed), *left_out(missing)]
    lines = [*_opening(derivation, printer)]
    for paragraph in filter(None, paragraphs):
        lines += [printer.comment, *printer.commented(paragraph)]
    text = printer.stamped("\n".join([*lines, "", *printer.code(kept), ""]))
    public = {x.signature.name: (printer.name_of(x), x.signature) for x in kept if x.public}
    return Translation(derivation, language, text, public, missing)


def _opening(derivation: Derivation, printer: Language) -> Iterator[str]:
    family, own, words = derivation.family, derivation.family.parameters, derivation.conditions
    # Python would take its encoding from the words of a comment on the second line.
    yield printer.comment
    yield from printer.commented(f"The family {family.name}, in {printer.title}.")
    if family.description:
        yield from printer.commented(family.description)
    yield printer.comment
    formulas = {
        "density": "f(y | theta) = h(y) exp(psi(y) . theta + size A(theta))",
        "prior": "p(theta | alpha, beta) = C(alpha, beta) exp(alpha . theta + beta A(theta))",
        "totals": "t is the sum of psi(y) over a group's rows, and r the sum of size",
        "A": as_text(family.A),
        "h": as_text(family.h),
        "psi": ", ".join(map(as_text, family.psi)),
        "size": as_text(family.size),
        "theta": own and ", ".join(map(as_text, own.to_theta)),
        "built in": ", ".join(f"{q.name} = {q.default!r}" for q in family.known if q.fixed),
    }
    for label, text in (formulas | words).items():
        if text:
            yield from printer.commented(text, f"  {label:10}", " " * 12)
