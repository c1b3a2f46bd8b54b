"""A module for JAX. Each function is written for one point, and `vmap` does the rest."""

import keyword
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, override

from symgbic.engine.base import InputError
from symgbic.languages.interface import Argument, Function, Signature
from symgbic.languages.printer import COMMON, WIDTH, Block, Language
from symgbic.link.stamp import check_destination, for_keeping, stamped
from symgbic.lower.printing import ATOM, LINE_LENGTH, PYTHON, Operators, Text
from symgbic.lower.program import Operation

_BROADCAST = '''
def @@broadcast(signature):
    """Let a function of one point take arrays, as `jnp.vectorize` does, and keywords too."""

    def decorate(function):
        parameters = inspect.signature(function)

        def of_point(*point):
            return function(**dict(zip(parameters.parameters, point, strict=True)))

        of_arrays = jax.jit(jnp.vectorize(of_point, signature=signature))

        @functools.wraps(function)
        def public(*arguments, **keywords):
            given = parameters.bind(*arguments, **keywords)
            given.apply_defaults()
            return of_arrays(*(jnp.asarray(x, float) for x in given.arguments.values()))

        return public

    return decorate
'''
_DERIVED = '''
def @@derived(slopes, data=0):
    """Take the derivatives from `slopes`, but for those by the first `data` arguments."""

    def decorate(function):
        smooth = jax.custom_jvp(function)

        @smooth.defjvp
        def _(point, change):
            by_data = jax.grad(function, tuple(range(data)))(*point) if data else ()
            return smooth(*point), jnp.hstack([*by_data, slopes(*point)]) @ jnp.hstack(change)

        return smooth

    return decorate
'''
_COMPENSATED_SUM = '''
def @@halves(x):
    """Two floats of 26 bits that add to x, so that their products are exact."""
    high = lax.reduce_precision(x, exponent_bits=11, mantissa_bits=25)
    return high, x - high


def @@plain_sum(*terms):
    return sum(functools.reduce(jnp.multiply, factors) for factors in terms)


@jax.custom_jvp
@jax.jit
def @@compensated_sum(*terms):
    """The sum of each list's product, with the rounding error of every step added back."""
    total = lost = 0.0
    for high, *factors in terms:
        low = 0.0
        for factor in factors:
            # XLA may fuse a product with a sum, which changes the result unless it is exact.
            (a, b), (c, d) = @@halves(high), @@halves(factor)
            high = a * c + (a * d + b * c)
            low = low * factor + (a * c - high + (a * d + b * c) + b * d)
        before, total = total, total + high
        added = total - before
        lost += (before - (total - added)) + (high - added) + low
    return jnp.where(jnp.isfinite(lost), total + lost, @@plain_sum(*terms))


@_compensated_sum.defjvp
def @@compensated_slope(terms, changes):
    return @@compensated_sum(*terms), jax.jvp(@@plain_sum, terms, changes)[1]
'''
#: Each import, by what shows that it is needed.
_IMPORTS = {
    "functools.": "import functools", "inspect.": "import inspect\n", "jax.": "import jax",
    "jnp.": "import jax.numpy as jnp", "lax.": "from jax import lax",
    "special.": "from jax.scipy import special",
}  # fmt: skip


class Jax(Language):
    title, comment, indent, suffixes, automatic = "JAX", "#", "    ", (".py",), True
    notes = (
        "Arguments broadcast, with a vector along the last axis, and every function works under "
        "jit, vmap and grad. Arguments outside a function's domain give NaN. Importing this "
        "module turns on JAX's 64-bit floats, which the formulas need."
    )
    infinity, nan, own = "jnp.inf", "jnp.nan", "_"
    reserved = "|".join([*keyword.kwlist, "A", "jax", "jnp", "lax", "special", "l", "O", "I"])
    operators: ClassVar[Operators] = PYTHON
    # JAX's own log_ndtr and betaln are too rough, and its xlogy has no gradient at 0.
    native: ClassVar[dict[str, str]] = {
        **{name: f"jnp.{name}({{0}})" for name in (*COMMON, "square", "sign")},
        **{
            name: f"special.{name}({{0}})"
            for name in ("gamma", "digamma", "expit", "erf", "erfc", "erfinv", "ndtri")
        },
        "true": "True", "false": "False", "not": "jnp.logical_not({0})",
        "ceiling": "jnp.ceil({0})", "is_inf": "jnp.isinf({0})", "atan2": "jnp.atan2({0}, {1})",
        "mod": "jnp.mod({0}, {1})", "min": "jnp.minimum({0}, {1})", "max": "jnp.maximum({0}, {1})",
        "loggamma": "special.gammaln({0})", "softplus": "jax.nn.softplus({0})",
        "log_add_exp": "jnp.logaddexp({0}, {1})",
        "vector": "jnp.array([{all}])", "matrix": "{0}.reshape({k}, {k})",
        "zero_gradient": "jnp.zeros({k} + 1)",
        "polynomial": "jnp.polyval(jnp.array([{falling}]), {0})",
        "factors": "[{all}]", "compensated_sum": "{own}compensated_sum({all})",
    }  # fmt: skip
    written: ClassVar[dict[str, str]] = {
        "broadcast": _BROADCAST,
        "derived": _DERIVED,
        "compensated_sum": _COMPENSATED_SUM,
    }

    @override
    def adapted(self, functions: list[Function]) -> list[Function]:
        """`jax.grad` is the way to the marginal's gradient."""
        return [replace(x, public=x.signature.name != "log_marginal_gradient") for x in functions]

    @override
    def stamped(self, body: str) -> str:
        return for_keeping(stamped(body))

    @classmethod
    @override
    def check_destination(cls, path: Path) -> None:
        check_destination(path)
        if path.stem in ("jax", "jaxlib"):
            raise InputError(f"{path.name} would hide JAX itself. Use {path.stem}_family.py.")

    @override
    def definition(self, function: Function) -> list[str]:
        signature, block = function.signature, Block.of(self, function, "{}{}")
        for each in signature.arguments:
            # Unpacking checks the length, which indexing in JAX does not.
            if each.length > 1:
                names = ", ".join(f"{each.name}{j + 1}" for j in range(each.length))
                block.lines.append(f"({names}) = {each.name}")
        text = block.text(function.result)
        if function.requires:
            value = block.named(function.result, text) if len(text[0]) > WIDTH // 2 else text
            text = f"jnp.where({block.text(function.requires)[0]}, {value[0]}, jnp.nan)", ATOM
        declared = [_declared(each) for each in signature.arguments]
        if known := sum(each.known for each in signature.arguments):
            declared.insert(-known, "*")
        doc = textwrap.wrap(f'"""{function.doc}', LINE_LENGTH - 2 * len(self.indent) - 3)
        doc = [*doc, '"""'] if doc[1:] else [f'{doc[0]}"""']
        return [
            *self._decorators(function),
            f"def {self.name_of(function)}({', '.join(declared)}):",
            *self.indented([*doc, *block.lines, f"return {text[0]}"]),
        ]

    def _decorators(self, function: Function) -> list[str]:
        lines = [f'@_broadcast("{_shapes(function.signature)}")' if function.public else "@jax.jit"]
        if function.slopes == "log_marginal_gradient":
            lines.append(f"@_derived(lambda *point: _{function.slopes}(*point), data=2)")
        elif function.slopes:
            lines.append(f"@_derived(lambda theta: {function.slopes}(theta))")
        return lines

    @override
    def choice(self, block: Block, tests: Sequence[Text], values: Sequence[Operation]) -> Text:
        """Unlike `where`, `cond` and `switch` keep a NaN in another case out of the gradient."""
        conditions = ", ".join(test for test, _ in tests)
        if len(tests) == 1 and all(map(block.is_plain, values)):
            return f"jnp.where({conditions}, {', '.join(block.text(x)[0] for x in values)})", ATOM
        branches = ", ".join(self._branch(block, value) for value in values)
        if len(tests) == 1:
            return f"lax.cond({conditions}, {branches})", ATOM
        return f"lax.switch(jnp.array([{conditions}, True]).argmax(), [{branches}])", ATOM

    def _branch(self, block: Block, value: Operation) -> str:
        text, _ = (inner := block.inner(value)).text(value)
        if not inner.lines and len(text) < WIDTH // 2:
            return f"lambda: {text}"
        name, lines = block.fresh("case"), self.indented([*inner.lines, f"return {text}"])
        block.lines += [*[""] * any(block.lines[-1:]), f"def {name}():", *lines, ""]
        return name

    @override
    def assignment(self, name: str, step: Operation, text: str) -> str:
        return f"{name} = {text}"

    @override
    def assembled(self, definitions: list[list[str]], written: list[list[str]]) -> list[str]:
        """The decorators must come first."""
        decorators = [each for each in written if "    return decorate" in each]
        rest = (each for each in written if each not in decorators)
        code = [line for each in (*decorators, *definitions, *rest) for line in ("", "", *each)]
        imports = [line for sign, line in _IMPORTS.items() if any(sign in each for each in code)]
        return [*imports, "", 'jax.config.update("jax_enable_x64", True)', *code]


def _declared(each: Argument) -> str:
    return each.name if each.default is None else f"{each.name}={each.default!r}"


def _shapes(signature: Signature) -> str:
    """As in "(2),()->(2)"."""
    lengths = [(each.length,) * (each.length > 1) for each in signature.arguments]
    *given, result = (f"({','.join(map(str, shape))})" for shape in (*lengths, signature.shape))
    return f"{','.join(given)}->{result}"
