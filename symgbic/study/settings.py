"""The values that a user gives to known quantities, and the module that they lead to."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sized
from types import ModuleType

import numpy as np

from symgbic import cache
from symgbic.engine.base import InputError
from symgbic.engine.formulas.parsing import nearest, parse_formula, plain_name
from symgbic.source import Source
lazy from symgbic.engine.formulas.evaluation import check_formula, evaluate

#: Each known quantity's number, or the name of its column.
type Settings = Mapping[str, float | str]


def constant(text: str) -> float | None:
    """The value of a formula without names, such as 2*pi; None for any other text."""
    with contextlib.suppress(ValueError):
        return float(text)
    with contextlib.suppress(InputError), np.errstate(all="ignore"):
        tree = parse_formula(text, text)
        check_formula(tree, [], text)
        return float(evaluate(tree, {}))
    return None


def constants(text: str, option: str, cure: str) -> list[float]:
    """Numbers or formulas, between commas."""
    values = [constant(part.strip()) for part in text.split(",")]
    if None in values:
        raise InputError(f"{option} is {text!r}. {cure}")
    return [value for value in values if value is not None]


def known_names(source: Source) -> list[str]:
    """What can be set, found without deriving the family."""
    table = source.table()
    if not isinstance(declared := table.get("known", {}), dict):
        declared = [quantity.name for quantity in source.family().known]
    return [*map(plain_name, declared), *["d"] * ("dimension" in table)]


def with_scale(hyperprior: str, scale: float | str | None) -> str:
    """The hyperprior as a module takes it, such as half-cauchy(0.1)."""
    if scale is None:
        return hyperprior
    name = re.sub(r"[\s_–]", "-", str(hyperprior).strip().lower())
    if name.startswith(("half-cauchy", "jzs")) and "(" in name:
        raise InputError(f"The hyperprior {hyperprior} has its scale already. Leave out --scale.")
    if name not in ("half-cauchy", "default", "jzs"):
        raise InputError(
            f"The hyperprior {hyperprior} has no scale. Leave out --scale, or use half-cauchy."
        )
    return f"{'jzs' if name == 'jzs' else 'half-cauchy'}({scale})"


def resolved(settings: Settings, is_column: Callable[[str], bool] = lambda _: False) -> Settings:
    """Text is a column's name, unless no column has it and it is a constant formula."""

    def read(value: float | str) -> float | str:
        if not isinstance(value, str):
            return value
        # A lone e is far more likely a mistyped column than Euler's number.
        number = None if value == "e" else constant(value)
        return value.removeprefix("column:") if number is None or is_column(value) else number

    return {name: read(value) for name, value in settings.items()}


def fix_constants(source: Source, settings: Settings, every: bool = False) -> Source:
    """Build in the settings that A holds, or `every` one."""
    settings = resolved(settings) if every else settings
    fixed = set(settings) if every or not settings else cache.constants(source) & set(settings)
    for name in sorted(fixed):
        if isinstance(settings[name], str):
            raise InputError(
                f"{name} is built into the module, so it must be one number for all rows, "
                f"not {settings[name]!r}."
            )
    return source.fixing({name: float(settings[name]) for name in fixed})


def module_for(source: Source, known: Settings, y: Sized, categories: Sized | None) -> ModuleType:
    """Unless it is set, the dimension is the number of categories, or of y's columns."""
    if categories is not None and "dimension" in source.table():
        known = {"d": len(categories), **known}
    elif source.counts_columns():
        known = {"d": len(y), **known}
    return cache.load(fix_constants(source, known))


def row_settings(source: Source | None, module: ModuleType, known: Settings) -> Settings:
    """Those that `summarize` takes, which the dimension is not. Any other name is refused."""
    names = [quantity.name for quantity in module.MODEL.known]
    if source and "dimension" in source.table():
        known = {name: value for name, value in known.items() if name != "d"}
    for name in known:
        if name not in names:
            hint = nearest(name, names)
            raise InputError(f"{module.MODEL.name} has no known quantity {name!r}. {hint}")
    return known
