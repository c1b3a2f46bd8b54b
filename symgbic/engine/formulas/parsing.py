"""The syntax of formulas. Text is parsed into a tree and checked; it is never executed."""

import ast
import difflib
import keyword
import re
import warnings
from collections.abc import Collection, Iterable

from symgbic.engine.base import InputError

MAX_FORMULA_LENGTH = 2000
MAX_FORMULA_DEPTH = 60

_SPELLINGS = {
    "^": "**", "θ": "theta", "α": "alpha", "β": "beta", "π": "pi", "σ": "sigma", "μ": "mu",
    "λ": "lambda", "κ": "kappa", "∞": "oo", "−": "-", "·": "*", "×": "*", "≤": "<=", "≥": ">=",
    "≠": "!=", "\N{MICRO SIGN}": "mu", "\N{EN DASH}": "-",
}  # fmt: skip
_SYNONYMS = {
    "ln": "log", "lgamma": "loggamma", "gammaln": "loggamma", "Abs": "abs", "Gamma": "gamma",
    "choose": "binomial", "comb": "binomial", "arctan": "atan", "Min": "min", "Max": "max",
}  # fmt: skip
_GRAMMAR = (
    ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Call, ast.Name, ast.Constant, ast.Tuple,
    ast.Subscript, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub, ast.UAdd, ast.And,
    ast.BitAnd, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq, ast.Load,
)  # fmt: skip
_ESCAPE = "_keyword_"


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the closest choice, or lists them all."""
    options = sorted(choices)
    folded = {option.lower(): option for option in options}
    if close := difflib.get_close_matches(word.lower(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    return f"Choose from: {', '.join(options)}." if options else "None is defined."


def plain_name(name: str) -> str:
    """A name as formulas hold it: lambda for λ, and for Python's lambda_."""
    return (
        name[:-1]
        if name[-1:] == "_" and keyword.iskeyword(name[:-1])
        else _SPELLINGS.get(name, name)
    )


def argument_name(name: str) -> str:
    """The keyword argument by which Python gives a known quantity."""
    return name + "_" * keyword.iskeyword(name)


def parse_formula(text: str, where: str) -> ast.expr:
    """The tree of `text`, which holds only numbers, names, arithmetic, calls and comparisons."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"{where} is longer than {MAX_FORMULA_LENGTH} characters. Shorten it.")
    source = " ".join(text.translate(str.maketrans(_SPELLINGS)).split())
    # `lambda` is a natural name for a rate, so Python's keywords are read as plain names.
    source = re.sub(
        r"[^\W\d]\w*",
        lambda m: _ESCAPE + m[0] if keyword.iskeyword(m[0]) and m[0] != "and" else m[0],
        source,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_spell_factorials(source).replace("#", "?"), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise InputError(
            f"{where} is not a formula: {text!r}. Use numbers, names, + - * / ^, brackets and "
            "functions such as log(x), and write every product with *."
        ) from None
    _check_grammar(tree, where, text)
    return tree


def check_names(
    tree: ast.expr, names: Collection[str], functions: Collection[str], where: str
) -> None:
    """Refuse a symbol or a function that has not been declared."""
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            kind, known = ("function", functions) if id(node) in called else ("symbol", names)
            if node.id not in known:
                raise InputError(
                    f"{where} has the unknown {kind} {node.id!r}. {nearest(node.id, known)}"
                )


def comparisons(tree: ast.expr, where: str) -> list[tuple[ast.expr, ast.cmpop, ast.expr]]:
    """The single comparisons in chains joined by commas, `and` or `&`."""
    match tree:
        case ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
            return [single for part in parts for single in comparisons(part, where)]
        case ast.BinOp(op=ast.BitAnd()):
            return comparisons(tree.left, where) + comparisons(tree.right, where)
        case ast.Compare(left=left, ops=ops, comparators=rights):
            return list(zip([left, *rights], ops, rights, strict=False))
    raise InputError(
        f"{where} must be inequalities such as '0 < x < 1', but has {ast.unparse(tree)!r}."
    )


def _spell_factorials(source: str) -> str:
    """Turn y! and (n - y)! into calls."""
    while found := re.search(r"!(?!=)", source):
        end = start = len(source[: found.start()].rstrip())
        depth = 0
        while start and (depth or re.match(r"[\w.)\]]", source[start - 1])):
            start -= 1
            depth += (source[start] in ")]") - (source[start] in "([")
        if start == end or source[found.end() :].startswith("!"):
            raise SyntaxError
        source = f"{source[:start]}factorial({source[start:end]}){source[found.end() :]}"
    return source


def _check_grammar(tree: ast.expr, where: str, text: str) -> None:
    stack: list[tuple[ast.AST, int]] = [(tree, 0)]
    while stack:
        node, depth = stack.pop()
        if depth > MAX_FORMULA_DEPTH:
            raise InputError(f"{where} nests more than {MAX_FORMULA_DEPTH} deep. Simplify it.")
        if (
            not isinstance(node, _GRAMMAR)
            or (isinstance(node, ast.Constant) and type(node.value) not in (int, float))
            or (isinstance(node, ast.Call) and not isinstance(node.func, ast.Name))
        ):
            raise InputError(
                f"{where} holds code, not a formula: {text!r}. Use only numbers, names, "
                "+ - * / ^, brackets and mathematical functions."
            )
        if isinstance(node, ast.Name) and keyword.iskeyword(node.id.removeprefix(_ESCAPE)):
            node.id = node.id.removeprefix(_ESCAPE)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            node.func.id = _SYNONYMS.get(node.func.id, node.func.id)
        stack.extend((child, depth + 1) for child in ast.iter_child_nodes(node))
