"""From what the user gives as `hyperprior` to a prior for their data."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symgbic.engine.base import Array, InputError, needs_complete
from symgbic.engine.data.groups import Groups
from symgbic.engine.formulas.evaluation import check_formula, evaluate, log_value
from symgbic.engine.formulas.inequalities import parse_region
from symgbic.engine.formulas.parsing import nearest, parse_formula
from symgbic.engine.parts import COMPLETE, EXACT
from symgbic.engine.priors.base import Hyperprior
from symgbic.engine.priors.boundary import why_no_centre
from symgbic.engine.priors.centred import JZS, Shrinkage, ZellnerSiow
from symgbic.engine.priors.densities import RegionDensity, on_bounds
from symgbic.engine.priors.explicit import Explicit

#: (a summary, θ₀ or None) → the hyperprior for those data
SetUp = Callable[[Groups, Array | None], Hyperprior]
_NO_CENTRE = "The overall mean has no MLE on which to centre the hyperprior. Give a Uniform."


def choose_hyperprior(
    choice: Any, groups: Groups, null: Array | None, spread: float = 1.0, needs_mass: bool = True
) -> Hyperprior:
    """`spread` multiplies the groups' prior spread. A posterior can do without a finite mass."""
    model, name = groups.model, re.sub(r"[\s_–]", "-", str(choice).strip().lower())
    if name in ("shrinkage", "default", "none"):
        if math.isnan((prior := Shrinkage(groups, spread)).mode[0, 0]):
            raise InputError(why_no_centre(groups) if COMPLETE else _NO_CENTRE)
        return prior
    if EXACT and name == "zellner-siow":
        return ZellnerSiow(groups, spread, null)
    if COMPLETE and re.fullmatch(r"jzs-*(\(.*\))?", name):
        if model.gaussian:
            return JZS(groups, spread, _scale_in(choice.strip()[3:], "jzs"))
        raise InputError(
            f"jzs is a prior for the means of Gaussian groups, which {model.name} does not "
            "have. Use the default, shrinkage."
        )
    return Explicit(groups, density_of(choice, model.hyperparameters), spread, needs_mass)


def _scale_in(text: str, name: str) -> float:
    """The 0.3 of "(0.3)"."""
    if not text.strip("() "):
        return 0.5
    tree = parse_formula(text, f"The scale of {name}")
    check_formula(tree, [], f"The scale of {name}")
    scale = float(evaluate(tree, {}))
    if not 1e-6 <= scale <= 1e6:
        raise InputError(
            f"The scale of {name} is {scale:g}. Give one between 1e-6 and 1e6, as in {name}(0.5)."
        )
    return scale


def density_of(choice: Any, names: tuple[str, ...]) -> RegionDensity:
    # Each module has its own copy of the classes, so they are known by their fields.
    if hasattr(choice, "bounds"):
        return on_bounds(choice.log_density, choice.bounds, names)
    if not COMPLETE:
        raise needs_complete(f"The hyperprior {choice!r}", "Give a Uniform")
    match choice:
        case RegionDensity():
            return choice
        case str():
            return parse_hyperprior(choice, names)
        case (log_density, Mapping() as bounds) if callable(log_density):
            return on_bounds(log_density, bounds, names)
        case (log_density, str() as region) if callable(log_density):
            cells = parse_region(region, names, "The hyperprior's region")
            return RegionDensity(f"a density on {region}", log_density, cells)
    raise InputError(f"{choice!r} is no hyperprior. Give a name, a Uniform or a Density.")


def parse_hyperprior(text: str, names: tuple[str, ...]) -> RegionDensity:
    """Read 'uniform on REGION' or 'DENSITY on REGION'."""
    text = " ".join(text.split())
    shape, found, region = text.partition(" on ")
    if not found:
        forms = ["shrinkage", "zellner-siow", "jzs", "uniform on REGION", "DENSITY on REGION"]
        raise InputError(f"Unknown hyperprior {text[:200]!r}. {nearest(text[:200], forms)}")
    if shape.lower() == "uniform":
        return RegionDensity(text, None, parse_region(region, names, "The hyperprior's region"))
    tree = parse_formula(shape, "The hyperprior's density")
    check_formula(tree, list(names), "The hyperprior's density")

    def log_density(*x: Any) -> Any:
        return log_value(tree, dict(zip(names, x, strict=True)))

    cells = parse_region(region, names, "The hyperprior's region", tree)
    whole = RegionDensity(text, log_density, cells)
    # max(0, ...) leaves cells that have no mass.
    kept = [cell for cell in cells if not np.isneginf(whole.at(whole.probes_of(cell))).all()]
    return RegionDensity(text, log_density, tuple(kept) or cells)
