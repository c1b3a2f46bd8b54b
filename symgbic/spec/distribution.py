"""A distribution of `sympy.stats`, as the keys of a family that is given by its density."""

import ast
from typing import Any

import sympy as sp
lazy from sympy.stats import crv_types, drv_types, frv_types

from symgbic.engine.base import InputError
from symgbic.engine.formulas.evaluation import free_names
from symgbic.engine.formulas.parsing import nearest
from symgbic.spec.expression import as_text, expression, trees
from symgbic.spec.known import read_known
from symgbic.spec.observation import symbols
from symgbic.symbolic.piecewise import where_nonzero


def as_density(given: dict[str, Any]) -> dict[str, Any]:
    """The keys with a density in place of `distribution`. Those that were stated are kept."""
    keys = {key: value for key, value in given.items() if value is not None}
    stated = keys.pop("distribution")
    for key in ("density", "A", "log_partition", "h", "psi", "size"):
        if key in keys:
            raise InputError(f"{key} is derived from the distribution. Give one or the other.")
    variable = _variable(stated) if isinstance(stated, str) else stated
    law = getattr(getattr(variable, "pspace", None), "distribution", None)
    if not isinstance(law, sp.Basic) or not hasattr(law, "set") or not variable.is_symbol:
        raise InputError(
            "distribution must be a random variable of sympy.stats, or a call such as "
            f'"Gamma(k, s)", not {stated!r}.'
        )
    (y,) = symbols("y", 1)
    density, support = _density_and_support(law, y)
    known = {quantity.name for quantity in read_known(keys.get("known", {}), set())}
    names = (str(x) for part in law.args for x in sp.ordered(part.free_symbols))
    found = {"parameters": [x for x in dict.fromkeys(names) if x not in known], "support": support}
    discrete = not isinstance(law.set, sp.Interval)
    return found | keys | {"density": as_text(density), "discrete": discrete}


def _variable(text: str) -> sp.Expr:
    """The text is parsed, and its name is looked up among SymPy's univariate distributions."""
    makers = {
        name: getattr(kind, name)
        for kind in (crv_types, drv_types, frv_types)
        for name in kind.__all__
        if hasattr(kind, f"{name}Distribution")
    }
    match trees(text, "distribution"):
        case [ast.Call(func=ast.Name(id=name), args=parts) as call]:
            # The parser has read Gamma as the function gamma.
            name = name[0].upper() + name[1:]
        case _:
            raise InputError(f'distribution must be a call such as "Gamma(k, s)", not {text!r}.')
    if name not in makers:
        raise InputError(f"sympy.stats has no distribution {name!r}. {nearest(name, makers)}")
    scope = {each: sp.Symbol(each, real=True) for each in free_names(call)}
    arguments = [expression(part, scope, "distribution") for part in parts]
    try:
        return makers[name]("y", *arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"sympy.stats refuses {text}: {error}. Check its arguments.") from None


def _density_and_support(law: Any, y: sp.Symbol) -> tuple[sp.Expr, list[str]]:
    values = law.set
    if isinstance(values, set):
        values = sp.FiniteSet(*values)
    elif isinstance(values, sp.Intersection):
        (values,) = values.atoms(sp.Interval)
    try:
        density = law.pmf(y) if hasattr(law, "pmf") else law.pdf(y)
        low, high = values.inf, values.sup
    except AttributeError, NotImplementedError, TypeError, ValueError:
        raise InputError(
            f"SymPy has no density in one y for {type(law).__name__}. Write the density out."
        ) from None
    # A last branch of 0 only restates the support.
    density = where_nonzero(density)[0]

    def sign(end: sp.Expr) -> str:
        """SymPy closes every end, even one at which the density is 0 or infinite."""
        value = density.subs(y, end)
        vanishes = value == 0 or any(power.base == 0 for power in value.atoms(sp.Pow))
        is_open = vanishes or value.has(sp.zoo, sp.nan)
        return "" if is_open and isinstance(law.set, sp.Interval) else "="

    ends = ((">", low), ("<", high))
    return density, [
        f"y {way}{sign(end)} {as_text(end)}" for way, end in ends if not end.is_infinite
    ]
