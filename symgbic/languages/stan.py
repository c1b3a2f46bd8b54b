"""A `functions` block for Stan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, override

from symgbic.languages.interface import Argument, Function
from symgbic.languages.printer import COMMON, WIDTH, Block, Language, identifier, quoted
from symgbic.languages.terms import Term, argument, call, cases, substituted, total
from symgbic.lower.printing import (
    AND,
    ARITHMETIC,
    ATOM,
    CHOICE,
    COMPARISON,
    NEGATION,
    OR,
    Operators,
    Text,
    bracketed,
)
from symgbic.lower.program import COMPARISONS, Operation, apply, number, walk

OPENING = "functions {"
_TESTS = {*COMPARISONS, "and", "or", "not", "is_inf", "is_nan"}
#: The rounding of Stan's gradient grows with the arguments. Up to this size it stays near 1e-11,
#: and the derived gradient, which takes several times as long, is not needed.
_PLAIN_GRADIENT = 1e5
_TYPES = ("real", "vector", "matrix")
#: Stan's own words, those that the printer writes, and some macros of C++.
_RESERVED = """
    array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex
    complex_matrix complex_row_vector complex_vector continue corr_matrix cov_matrix data else
    export extern false fatal_error for functions generated if in int jacobian lower matrix
    model multiplier offset ordered parameters positive_ordered print profile quantities real
    reject repeat return row_stochastic_matrix row_vector simplex static struct
    sum_to_zero_matrix sum_to_zero_vector target then transformed true tuple typedef unit_vector
    until upper var vector void while counts errno linux unix size to_vector positive_infinity
    negative_infinity not_a_number
"""

_POLYNOMIAL = """
// With the coefficients from the constant up.
real @@polynomial(real x, array[] real coefficients) {
  real total = 0;
  for (coefficient in reverse(coefficients)) {
    total = total * x + coefficient;
  }
  return total;
}
"""
_COMPENSATED_SUM = """
// The sum of each row's product, with the rounding error of every step added back.
real @@compensated_sum(array[,] real terms) {
  real total = 0;
  real lost = 0;
  for (factors in terms) {
    real high = factors[1];
    real low = 0;
    for (factor in factors[2:]) {
      real product = high * factor;
      low = low * factor + fma(high, factor, -product);
      high = product;
    }
    real before = total;
    total += high;
    real added = total - before;
    lost += (before - (total - added)) + (high - added) + low;
  }
  return is_nan(lost) ? total : total + lost;
}
"""
_HELD = """
// x itself, with no gradient. Scaled by this power of two, it is a whole number.
real @@held(real x) {
  real scale = abs(x) < 1 ? 2.0^1000 : abs(x) < 2.0^53 ? 2.0^53 : 1.0;
  return trunc(x * scale) / scale;
}
"""


class Stan(Language):
    title, comment, indent, suffixes, automatic = "Stan", "//", "  ", (".stan",), True
    notes = (
        "Start a model with #include and this file's name, or copy the functions into a block of "
        "your own. Arguments outside a function's domain are rejected."
    )
    infinity, nan = "positive_infinity()", "not_a_number()"
    # Words in capitals may be macros of C++, into which Stan is translated.
    reserved = "|".join([*_RESERVED.split(), ".*_lup[dm]f", "[A-Z][A-Z0-9_]*[A-Z0-9]"])
    operators: ClassVar[Operators] = ARITHMETIC | {
        "and": ("{} && {}", AND, (AND, COMPARISON)),
        "or": ("{} || {}", OR, (OR, COMPARISON)),
        "not": ("!{}", NEGATION, (ATOM,)),
    }
    # Stan's own trigamma, Phi and std_normal_lcdf are too rough, in value or in gradient.
    native: ClassVar[dict[str, str]] = {
        **{
            name: f"{name}({{0}})"
            for name in (
                *COMMON, "square", "is_inf", "is_nan", "digamma", "erf", "erfc", "lambert_w0",
                "lambert_wm1",
            )
        },
        "true": "1", "false": "0", "ceiling": "ceil({0})", "atan2": "atan2({0}, {1})",
        "min": "fmin({0}, {1})", "max": "fmax({0}, {1})", "gamma": "tgamma({0})",
        "loggamma": "lgamma({0})", "log_beta": "lbeta({0}, {1})", "expit": "inv_logit({0})",
        "softplus": "log1p_exp({0})", "log1mexp": "log1m_exp({0})",
        "log_add_exp": "log_sum_exp({0}, {1})", "erfcinv": "inv_erfc({0})",
        "bessel_k": "modified_bessel_second_kind(to_int({0}), {1})",
        "vector": "[{all}]'", "matrix": "to_matrix({0}, {k}, {k})",
        "zero_gradient": "zeros_vector({k} + 1)", "dot": "dot_product({0}, {1})",
        "factors": "{{{all}}}", "compensated_sum": "{own}compensated_sum({{{all}}})",
        "held": "{own}held({0})", "polynomial": "{own}polynomial({0}, {{{rising}}})",
    }  # fmt: skip
    written: ClassVar[dict[str, str]] = {
        "polynomial": _POLYNOMIAL,
        "compensated_sum": _COMPENSATED_SUM,
        "held": _HELD,
    }

    @property
    @override
    def own(self) -> str:
        """Every name has it, so that a model can hold several families."""
        return f"{identifier(self.family, 'family')}_"

    @override
    def call_of(self, public: str) -> str:
        return self.own + public

    @override
    def name_of(self, function: Function) -> str:
        name, (first, *_) = function.signature.name, function.signature.arguments
        # Stan has its own poisson_lpmf and the like, which take other parameters.
        density = "natural_lpmf" if first.whole else "natural_lpdf"
        return self.own + (density if name == "logpdf" else name)

    @override
    def literal(self, value: float) -> str:
        return super().literal(value).replace("-positive", "negative")

    @override
    def adapted(self, functions: list[Function]) -> list[Function]:
        """Where Stan's own gradient would cancel, the derived one takes its place."""
        return [*map(self._with_slopes, functions)]

    def _with_slopes(self, function: Function) -> Function:
        result, slopes = function.result, function.slopes
        # The cases of A were chosen for their values, and may even be constants.
        if slopes == "dA" and any(step.name == "cases" for step in walk([result])):
            # Far in a tail, the derivative of A′ as written may overflow.
            carried = _carried(Term(result), function, first=0, second_order=False)
        elif slopes == "log_marginal_gradient":
            improper, impossible, value = map(Term, result.operands)
            *_, beta = point = [*map(argument, range(2 * self.k + 2))]
            plain = total(map(abs, point)) < _PLAIN_GRADIENT * call("min", beta, 1)
            careful = _carried(value, function, first=self.k + 1, second_order=True)
            carried = cases(improper, impossible, plain, value, careful)
        else:
            return function
        doc = f"{function.doc} The term in {slopes} is 0, and supplies an accurate gradient."
        return replace(function, result=carried.step, doc=doc)

    @override
    def _resolve(self, step: Operation) -> Operation:
        step = super()._resolve(step)
        if step.name != "compensated_sum":
            return step
        # The rows of an array are all of one length.
        rows = [each.operands for each in step.operands]
        ones = ([number(1)] * (max(map(len, rows)) - len(row)) for row in rows)
        padded = (apply("factors", *row, *more) for row, more in zip(rows, ones, strict=True))
        return apply(step.name, *padded)

    @override
    def definition(self, function: Function) -> list[str]:
        name, signature = self.name_of(function), function.signature
        block = Block.of(self, function, "{}[{}]")
        for each in signature.arguments:
            block.lines += self._received(name, each)
        if function.requires:
            test = bracketed(block.text(function.requires), ATOM)
            block.lines += self._rejection(f"!{test}", f"{name}: {function.refusal}")
        declared = ", ".join(map(_declared, signature.arguments))
        defaults = [
            f"{x.name} = {x.default:g}" for x in signature.arguments if x.default is not None
        ]
        usual = f" The family's defaults are {', '.join(defaults)}." * bool(defaults)
        return [
            *self.commented(function.doc + usual),
            f"{_TYPES[len(signature.shape)]} {name}({declared}) {{",
            *self.indented(self._returning(block, function.result)),
            "}",
        ]

    def _received(self, function: str, each: Argument) -> Iterator[str]:
        """Counts become real, since integers overflow and their quotients are rounded."""
        if each.length > 1:
            test = f"size({'counts' if each.whole else each.name}) != {each.length}"
            yield from self._rejection(
                test, f"{function}: {each.name} needs {each.length} entries."
            )
        if each.whole and each.length > 1:
            yield f"vector[{each.length}] {each.name} = to_vector(counts);"
        elif each.whole:
            yield f"real {each.name} = counts;"

    def _rejection(self, test: str, message: str) -> list[str]:
        return [f"if ({test}) {{", f"{self.indent}reject({quoted(message)});", "}"]

    def _returning(self, block: Block, step: Operation) -> list[str]:
        if step.name != "cases" or step in block.names:
            text, _ = block.text(step)
            return [*block.lines, f"return {text};"]
        tests, values = block.tests_and_values(step)
        *others, last = (self._returning(block.inner(value), value) for value in values)
        for (test, _), lines in zip(tests, others, strict=True):
            block.lines += [f"if ({test}) {{", *self.indented(lines), "}"]
        return [*block.lines, *last]

    @override
    def choice(self, block: Block, tests: Sequence[Text], values: Sequence[Operation]) -> Text:
        inner = [block.inner(value) for value in values]
        texts = [each.text(value) for each, value in zip(inner, values, strict=True)]
        pairs = zip(tests, texts, strict=False)
        line = "".join(f"{bracketed(a, OR)} ? {bracketed(b, OR)} : " for a, b in pairs)
        if len(line := line + texts[-1][0]) <= WIDTH and not any(each.lines for each in inner):
            return line, CHOICE
        name, openings = block.fresh(), [f"if ({test}) {{" for test, _ in tests]
        openings[1:] = (f"}} else {each}" for each in (*openings[1:], "{"))
        block.lines.append(f"real {name};")
        for opening, each, (text, _) in zip(openings, inner, texts, strict=True):
            block.lines += [opening, *self.indented([*each.lines, f"{name} = {text};"])]
        block.lines.append("}")
        return name, ATOM

    @override
    def assignment(self, name: str, step: Operation, text: str) -> str:
        lengths = {"public_dA": self.k, "public_log_marginal_gradient": self.k + 1}
        length = lengths.get(step.name, 1)
        kind = "int" if step.name in _TESTS else "real" if length == 1 else f"vector[{length}]"
        return f"{kind} {name} = {text};"

    @override
    def assembled(self, definitions: list[list[str]], written: list[list[str]]) -> list[str]:
        return [OPENING, *self.indented(super().assembled(definitions, written)), "}"]


def _carried(value: Term, function: Function, first: int, second_order: bool) -> Term:
    """The same value, whose derivatives by the arguments from `first` on are the derived ones.

    Stan has no way to state a gradient. So x is split into a constant and a step of 0, which is
    multiplied by the slope. The slope at the step's middle gives the second derivative too.
    """
    spans = [span for _, span in function.signature.spans()]
    point = [*map(argument, range(spans[-1].stop))]
    data, held = point[:first], [call("held", x) for x in point[first:]]
    steps = [x - start for x, start in zip(point[first:], held, strict=True)]
    middle = (start + step / 2 for start, step in zip(held, steps, strict=True))
    at = [*data, *(middle if second_order else held)]
    operands = (call("vector", *at[j.start : j.stop]) if j[1:] else at[j.start] for j in spans)
    slopes = call(f"public_{function.slopes}", *operands)
    change = call("dot", slopes, call("vector", *steps)) if steps[1:] else slopes * steps[0]
    # Where the slope overflows, the value must not become NaN.
    change = cases(call("is_nan", change), 0, change)
    return Term(substituted(value.step, [x.step for x in (*data, *held)])) + change


def _declared(each: Argument) -> str:
    if each.whole:
        return "array[] int counts" if each.length > 1 else "int counts"
    return f"{_TYPES[each.length > 1]} {each.name}"
