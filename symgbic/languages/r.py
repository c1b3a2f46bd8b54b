"""Vectorised functions in base R."""

from collections.abc import Sequence
from typing import ClassVar, override

from symgbic.languages.interface import DERIVATIVES, Argument, Function
from symgbic.languages.printer import COMMON, WIDTH, Block, Language, quoted
from symgbic.lower.printing import AND, ARITHMETIC, ATOM, CHOICE, COMPARISON, OR, Operators, Text
from symgbic.lower.program import Operation

_REAL = """
# Products of integers would overflow.
@@real <- function(x) x + 0
"""
_POINTS = """
# A matrix with a row for each point. A vector is one point.
@@points <- function(x, k) {
  points <- if (length(dim(x)) < 2) rbind(c(x)) else as.matrix(x)
  if (ncol(points) != k) {
    stop(deparse(substitute(x)), " needs ", k, " entries, or ", k, " columns.", call. = FALSE)
  }
  unname(points) + 0
}
"""
_COLUMNS = """
@@columns <- function(...) do.call(cbind, lapply(list(...), as.vector))
"""
_MATRICES = """
@@matrices <- function(x, k) array(x, c(nrow(x), k, k))
"""
_CASES = """
# Tests and values in turn: the value after the first test that holds, or else the last one.
# A value may be NaN where it is not wanted, so its warnings are dropped.
@@cases <- function(...) {
  parts <- suppressWarnings(list(...))
  if (min(lengths(parts)) == 0) return(numeric())
  value <- parts[[which.max(lengths(parts))]]
  value[] <- parts[[length(parts)]]
  for (j in seq(length(parts) - 2, 1, by = -2)) {
    value[] <- ifelse(rep_len(parts[[j]], length(value)), parts[[j + 1]], value)
  }
  value + 0
}
"""
_POLYNOMIAL = """
# With the coefficients from the constant up.
@@polynomial <- function(x, coefficients) {
  Reduce(function(total, coefficient) total * x + coefficient, rev(coefficients))
}
"""
_COMPENSATED_SUM = """
# The sum of each list's product, with the rounding error of every step added back.
@@compensated_sum <- function(...) {
  upper_half <- function(x) 134217729 * x - (134217729 * x - x)
  total <- lost <- 0
  for (factors in list(...)) {
    high <- factors[[1]]
    low <- 0
    for (factor in factors[-1]) {
      a <- upper_half(high)
      b <- high - a
      u <- upper_half(factor)
      v <- factor - u
      high <- high * factor
      low <- low * factor + (a * u - high + a * v + b * u + b * v)
    }
    before <- total
    total <- total + high
    added <- total - before
    lost <- lost + ((before - (total - added)) + (high - added)) + low
  }
  total + ifelse(is.finite(lost), lost, 0)
}
"""


class R(Language):
    title, comment, indent, suffixes, automatic = "R", "#", "  ", (".R", ".r"), False
    notes = (
        "Arguments are recycled. Where theta, y, alpha or t has several components, give a vector "
        "for one point, or a matrix with a row for each; results then have a row for each point. "
        "Arguments outside a function's domain are an error, and NA stays NA."
    )
    infinity, nan, own = "Inf", "NaN", "."
    reserved = "|".join([
        "if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE",
        "NULL", "Inf", "NaN", "NA", "any", "stop", "c", *DERIVATIVES,
    ])  # fmt: skip
    operators: ClassVar[Operators] = ARITHMETIC | {
        "and": ("{} & {}", AND, (AND, COMPARISON)),
        "or": ("{} | {}", OR, (OR, COMPARISON)),
        "not": ("!{}", CHOICE, (ATOM,)),
    }
    native: ClassVar[dict[str, str]] = {
        **{name: f"{name}({{0}})" for name in (*COMMON, "sign", "ceiling", "gamma", "digamma")},
        "true": "TRUE", "false": "FALSE", "is_inf": "is.infinite({0})",
        "atan2": "atan2({0}, {1})", "min": "pmin({0}, {1})", "max": "pmax({0}, {1})",
        "loggamma": "lgamma({0})", "log_beta": "lbeta({0}, {1})", "expit": "plogis({0})",
        "higher_polygamma": "psigamma({1}, {0})", "ndtr": "pnorm({0})", "ndtri": "qnorm({0})",
        "log_ndtr": "pnorm({0}, log.p = TRUE)", "erfc": "(2 * pnorm(-sqrt(2) * ({0})))",
        "erf": "(sign({0}) * pgamma(({0})^2, 0.5))", "besselj": "besselJ({1}, {0})",
        "scaled_bessel_k": "besselK({1}, {0}, expon.scaled = TRUE)",
        "broadcast": "replace({1}, TRUE, {0})", "polynomial": "{own}polynomial({0}, c({rising}))",
        "vector": "{own}columns({all})", "matrix": "{own}matrices({0}, {k})", "zero_gradient": "0",
        "factors": "list({all})", "compensated_sum": "{own}compensated_sum({all})",
    }  # fmt: skip
    written: ClassVar[dict[str, str]] = {
        "real": _REAL,
        "points": _POINTS,
        "columns": _COLUMNS,
        "matrices": _MATRICES,
        "cases": _CASES,
        "polynomial": _POLYNOMIAL,
        "compensated_sum": _COMPENSATED_SUM,
    }

    @override
    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    @override
    def definition(self, function: Function) -> list[str]:
        arguments, block = function.signature.arguments, Block.of(self, function, "{}[, {}]")
        block.lines += map(_received, arguments if function.public else ())
        if function.requires:
            test, _ = block.text(function.requires)
            refusal = f"{self.indent}stop({quoted(function.refusal)})"
            block.lines += [f"if (!all({test}, na.rm = TRUE)) {{", refusal, "}"]
        text, _ = block.text(function.result)
        declared = ", ".join(
            x.name if x.default is None else f"{x.name} = {self.literal(x.default)}"
            for x in arguments
        )
        return [
            *self.commented(function.doc),
            f"{self.name_of(function)} <- function({declared}) {{",
            *self.indented("\n".join([*block.lines, text]).splitlines()),
            "}",
        ]

    @override
    def choice(self, block: Block, tests: Sequence[Text], values: Sequence[Operation]) -> Text:
        starts = [*(f"{test}, " for test, _ in tests), ""]
        rows = [x + self._branch(block, value) for x, value in zip(starts, values, strict=True)]
        if len(line := f".cases({', '.join(rows)})") <= WIDTH and "\n" not in line:
            return line, ATOM
        lines = self.indented(",\n".join(rows).splitlines())
        return "\n".join([".cases(", *lines, ")"]), ATOM

    def _branch(self, block: Block, value: Operation) -> str:
        text, _ = (inner := block.inner(value)).text(value)
        lines = self.indented("\n".join([*inner.lines, text]).splitlines())
        return "\n".join(["{", *lines, "}"]) if inner.lines else text

    @override
    def assignment(self, name: str, step: Operation, text: str) -> str:
        return f"{name} <- {text}"


def _received(each: Argument) -> str:
    value = f".points({each.name}, {each.length})" if each.length > 1 else f".real({each.name})"
    return f"{each.name} <- {value}"
