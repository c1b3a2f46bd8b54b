"""What the languages share: which operations must be defined, and how functions are printed."""

import inspect
import itertools
import math
import re
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import ClassVar, override

from symgbic.engine.base import InputError
from symgbic.languages.interface import Argument, Function, Signature
from symgbic.languages.special import DEFINITIONS
from symgbic.languages.terms import Lacking, Term, argument, call, cases, substituted
from symgbic.link.stamp import refuse_anothers_work, stamped
from symgbic.lower.printing import (
    ATOM,
    LINE_LENGTH,
    Operators,
    Statements,
    Text,
    as_number,
    operated,
)
from symgbic.lower.program import ELEMENTARY, Operation, Program, apply, walk

#: The room for an expression, after a few indents and what it is assigned to.
WIDTH = 76
#: The functions of one operand that have the same names in all the languages.
COMMON = sorted({"sqrt", *ELEMENTARY} - {"sign", "mod", "ceiling", "is_inf", "atan2"})
#: Steps that every language prints in a way of its own.
_STRUCTURE = {"argument", "number", "cases"}


class Language(ABC):
    """The printer of one file."""

    title: ClassVar[str]
    #: What its user should know, for the opening comment.
    notes: ClassVar[str]
    comment: ClassVar[str]
    indent: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    #: Whether it differentiates programs itself.
    automatic: ClassVar[bool]
    infinity: ClassVar[str]
    nan: ClassVar[str]
    #: Matches the names that an argument cannot have.
    reserved: ClassVar[str]
    operators: ClassVar[Operators]
    #: A template for each operation that it has. {all} is any number of operands, {k} the number
    #: of parameters, and {own} what starts the name of a private function. A polynomial's
    #: coefficients are {rising} from the constant, or {falling} to it.
    native: ClassVar[dict[str, str]]
    #: The private functions that no program could express, by name, with @@ for that start.
    written: ClassVar[dict[str, str]]

    def __init__(self, family: str, k: int, A: Program) -> None:
        self.family, self.k, self._A = family, k, A
        self.resolved = cache(self._resolve)

    @property
    @abstractmethod
    def own(self) -> str:
        """What starts the name of a private function."""

    @abstractmethod
    def definition(self, function: Function) -> list[str]: ...

    @abstractmethod
    def assignment(self, name: str, step: Operation, text: str) -> str: ...

    @abstractmethod
    def choice(self, block: Block, tests: Sequence[Text], values: Sequence[Operation]) -> Text:
        """The cases, such that one that is not taken spoils no value and no gradient."""

    def assembled(self, definitions: list[list[str]], written: list[list[str]]) -> list[str]:
        return [line for each in (*definitions, *written) for line in ("", *each)][1:]

    def name_of(self, function: Function) -> str:
        return ("" if function.public else self.own) + function.signature.name

    def call_of(self, public: str) -> str:
        return public

    def adapted(self, functions: list[Function]) -> list[Function]:
        """Those that the file is to have, from those that it could."""
        return functions

    def literal(self, value: float) -> str:
        if math.isfinite(value):
            return repr(value)
        return self.nan if math.isnan(value) else "-" * (value < 0) + self.infinity

    def stamped(self, body: str) -> str:
        return stamped(body, self.comment)

    @classmethod
    def check_destination(cls, path: Path) -> None:
        refuse_anothers_work(path)
        if path.suffix not in cls.suffixes:
            name = f"{path.stem}{cls.suffixes[0]}"
            raise InputError(f"{path.name} is no name for a file in {cls.title}. Use {name}.")

    def _resolve(self, step: Operation) -> Operation:
        """In operations that the language has, and calls of helpers that are so too."""
        operands, value = step.operands, step.value
        if step.name == "piecewise":
            return self.resolved(_as_cases(step))
        if step.name == "call" and isinstance(value, Program):
            if not isinstance(value.outputs, Operation):
                raise Lacking("a call with several results")
            if value != self._A:
                return self.resolved(substituted(value.outputs, operands))
            self.resolved(value.outputs)
            step = Operation("public_A", (apply("vector", *operands),) if self.k > 1 else operands)
        elif step.name == "helper" and isinstance(value, Program):
            step = replace(step, value=replace(value, outputs=self.resolved(value.outputs)))
        elif not self._has(step):
            if step.name not in DEFINITIONS:
                # What it is applied to may lack too, and then says more about the cause.
                for operand in operands:
                    self.resolved(operand)
            return self.resolved(_defined(step))
        return replace(step, operands=tuple(map(self.resolved, step.operands)))

    def _has(self, step: Operation) -> bool:
        if (template := self.native.get(step.name)) is None:
            return step.name in _STRUCTURE or step.name in self.operators
        return "{all}" in template or len({*re.findall(r"{\d}", template)}) == len(step.operands)

    def code(self, functions: list[Function]) -> list[str]:
        """The functions, and then the helpers that they reach."""
        functions, seen = [*functions], set()
        for function in functions:
            for step in walk(filter(None, [function.requires, function.result])):
                if isinstance(program := step.value, Program) and program.name not in seen:
                    seen.add(program.name)
                    signature = Signature(program.name, tuple(map(Argument, program.arguments)))
                    assert isinstance(program.outputs, Operation)
                    functions.append(
                        Function(signature, program.doc, program.outputs, public=False)
                    )
        definitions = [
            [piece for line in self.definition(each) for piece in self._folded(line)]
            for each in functions
        ]
        text = "\n".join(itertools.chain(*definitions))
        written = [
            code.replace("@@", self.own).strip("\n").splitlines()
            for name, code in self.written.items()
            if f"{self.own}{name}(" in text
        ]
        return self.assembled(definitions, written)

    def _folded(self, line: str) -> list[str]:
        """A long line breaks after commas, since any comma outside a string is inside brackets."""
        if len(line) <= LINE_LENGTH - len(self.indent) or '"' in line:
            return [line]
        margin, room = line[: len(line) - len(line.lstrip())], LINE_LENGTH - len(self.indent) - 1
        first, *others = line.split(", ")
        lines = [first]
        for piece in others:
            if len(lines[-1]) + len(piece) + 2 <= room:
                lines[-1] += f", {piece}"
            else:
                lines[-1:] = [f"{lines[-1]},", f"{margin}{self.indent * 2}{piece}"]
        return lines

    def indented(self, lines: Iterable[str]) -> list[str]:
        return [self.indent + line if line else "" for line in lines]

    def commented(self, text: str, start: str = "", hanging: str = "") -> list[str]:
        """On lines that no character of the text can end."""
        width = LINE_LENGTH - 2 * len(self.indent) - len(self.comment) - 2
        lines = textwrap.wrap(
            " ".join(text.split()),
            width,
            initial_indent=start,
            subsequent_indent=hanging,
            break_on_hyphens=False,
        )
        return [f"{self.comment} {line}".rstrip() for line in lines or [""]]

    def renamed(self, signature: Signature) -> Signature:
        """With a name for each known quantity that is plain, and that hides nothing."""
        called = re.findall(r"\w+(?=\()", " ".join(self.native.values()))
        ours = [r"(x|case)\d+", r"(y|theta)\d*", f"{re.escape(self.own)}.*"]
        unfit = re.compile("|".join([self.reserved, *ours, *called]))
        arguments = [*signature.arguments]
        for j, each in enumerate(arguments):
            if not each.known:
                continue
            stem, others = identifier(each.name, "known"), {x.name for x in arguments} - {each.name}
            options = itertools.chain([stem, f"{stem}_"], (f"known{n}" for n in itertools.count(1)))
            name = next(x for x in options if x not in others and not unfit.fullmatch(x))
            arguments[j] = replace(each, name=name)
        return replace(signature, arguments=tuple(arguments))


def _as_cases(step: Operation) -> Operation:
    assert isinstance(step.value, tuple)
    x, *branches = map(Term, step.operands)
    parts: list[Term] = []
    for cut, branch in zip(step.value, branches, strict=False):
        parts += [x < cut, branch]
    if (last := branches[-1]).step.is_constant:
        # Only NaN then passes every test, and it must not become a number.
        return cases(*parts, call("greater_equal", x, step.value[-1]), last, x).step
    return cases(*parts, last).step


def _defined(step: Operation) -> Operation:
    try:
        inspect.signature(definition := DEFINITIONS[step.name]).bind(*step.operands)
    except KeyError, TypeError:
        raise Lacking(step.name.removeprefix("signed_")) from None
    return definition(*map(Term, step.operands)).step


def in_ascii(text: str) -> str:
    """With sigma for σ, e for é, and the code of any other character."""

    def spelt(found: re.Match[str]) -> str:
        script, *_, letter = unicodedata.name(found[0], "no name").split()
        if script == "GREEK":
            return letter.capitalize() if found[0].isupper() else letter.lower()
        return "" if unicodedata.combining(found[0]) else f"u{ord(found[0]):04x}"

    return re.sub(r"[^ -~]", spelt, unicodedata.normalize("NFKD", text))


def identifier(name: str, kind: str) -> str:
    """Words of letters and digits, joined by single underscores, that start with a letter."""
    words = re.findall(r"[A-Za-z0-9]+", in_ascii(name))
    return "_".join(words if words and words[0][0].isalpha() else [kind, *words])


def quoted(text: str) -> str:
    """A string in any of the languages."""
    return '"' + re.sub(r'["\\]', "'", in_ascii(text)) + '"'


class Block(Statements):
    width, too_short = WIDTH, 20

    def __init__(
        self,
        language: Language,
        outputs: Iterable[Operation | None],
        names: dict[Operation, str],
        numbers: Iterator[int] | None = None,
    ) -> None:
        super().__init__(filter(None, outputs), names, numbers)
        self.language = language

    @classmethod
    def of(cls, language: Language, function: Function, component: str) -> Block:
        """A function's body. `component` is a template for the jth entry of a vector, from 1."""
        names: dict[Operation, str] = {}
        for each, span in function.signature.spans():
            steps = [argument(j).step for j in span]
            if each.length > 1:
                names |= {x: component.format(each.name, j) for j, x in enumerate(steps, 1)}
            names[apply("vector", *steps) if each.length > 1 else steps[0]] = each.name
        return cls(language, [function.requires, function.result], names)

    def inner(self, step: Operation) -> Block:
        """For a step that is computed only in some cases."""
        return Block(self.language, [step], self.names, self._numbers)

    def tests_and_values(self, step: Operation) -> tuple[list[Text], list[Operation]]:
        *pairs, otherwise = step.operands
        return [self.text(test) for test in pairs[::2]], [*pairs[1::2], otherwise]

    @override
    def assignment(self, name: str, step: Operation, text: str) -> str:
        return self.language.assignment(name, step, text)

    @override
    def expression(self, step: Operation) -> Text:
        if step.name == "cases":
            return self.language.choice(self, *self.tests_and_values(step))
        return super().expression(step)

    @override
    def named(self, step: Operation, text: Text) -> Text:
        """A list is written where it is used, since Stan would need its type and its length."""
        return text if step.name in ("factors", "vector") else super().named(step, text)

    @override
    def written(self, step: Operation, parts: Sequence[Text]) -> Text:
        language, texts = self.language, [text for text, _ in parts]
        if isinstance(step.value, float):
            return as_number(language.literal(step.value))
        if step.name in language.operators:
            return operated(language.operators, step.name, parts)
        if isinstance(step.value, Program):
            return f"{language.own}{step.value.name}({', '.join(texts)})", ATOM
        if step.name.startswith("public_"):
            name = language.call_of(step.name.removeprefix("public_"))
            return f"{name}({', '.join(texts)})", ATOM
        table = [*map(language.literal, step.value or ())]
        lists = {"all": texts, "rising": table, "falling": table[::-1]}
        slots = {slot: ", ".join(items) for slot, items in lists.items()}
        return language.native[step.name].format(
            *texts, **slots, k=language.k, own=language.own
        ), ATOM
