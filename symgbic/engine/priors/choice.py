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
from symgbic.engine.priors.box import Box, box_of
from symgbic.engine.priors.centred import JZS, Centred, Shrinkage, ZellnerSiow
from symgbic.engine.priors.densities import ImproperError, RegionDensity, on_bounds
from symgbic.engine.priors.explicit import Explicit
from symgbic.engine.priors.half_cauchy import DEFAULT_SCALE, FlatCentre, HalfCauchy

#: (a summary, θ₀ or None) → the hyperprior for those data
SetUp = Callable[..., Hyperprior]


def choose_hyperprior(choice: object, groups: Groups, null: Array | None) -> Hyperprior:
    model, name = groups.model, re.sub(r"[\s_–]", "-", str(choice).strip().lower())
    if name.startswith("half-cauchy") or name in ("default", "none"):
        return _with_centre(HalfCauchy(groups, _scale_in(choice, "half-cauchy")))
    if (ends := box_of(choice, model.hyperparameters)) is not None:
        return Box(groups, ends)
    if EXACT and name == "shrinkage":
        return _with_centre(Shrinkage(groups))
    if EXACT and name == "zellner-siow":
        return ZellnerSiow(groups, null)
    if not COMPLETE:
        cure = "Give a Uniform with a finite (lower, upper) for each of alpha and beta"
        raise needs_complete("This hyperprior", cure)
    if re.fullmatch(r"jzs-*(\(.*\))?", name):
        if model.gaussian:
            return JZS(groups, _scale_in(choice, "jzs"))
        raise InputError(
            f"jzs is a prior for the means of Gaussian groups, which {model.name} does not "
            "have. Use the default, half-cauchy."
        )
    if (ends := (density := density_of(choice, model.hyperparameters)).box) is None:
        return Explicit(groups, density, needs_mass=True)
    (box := Box(groups, ends)).description = density.description
    return box


def varied_hyperprior(
    choice: object,
    groups: Groups,
    null: Array | None,
    spread: float = 1.0,
    estimating: bool = False,
) -> Hyperprior:
    """`spread` multiplies the groups' prior spread. Estimates can do without a finite mass."""
    try:
        prior = choose_hyperprior(choice, groups, null)
    except ImproperError:
        if not estimating:
            raise
        prior = Explicit(groups, density_of(choice, groups.model.hyperparameters), needs_mass=False)
    model = groups.model
    if model.k == 1 and model.mean_range is None and estimating and isinstance(prior, HalfCauchy):
        prior = FlatCentre(groups, prior.spread)
    return prior if spread == 1 else prior.widened(spread)


def _with_centre(prior: Centred) -> Centred:
    if not math.isnan(prior.mode[0, 0]):
        return prior
    if COMPLETE:
        raise InputError(why_no_centre(prior.groups))
    raise InputError("The overall mean has no MLE to centre the hyperprior on. Give a Uniform.")


def _scale_in(choice: object, name: str) -> float:
    """The 0.3 of "name(0.3)"."""
    if not (text := str(choice).strip()[len(name) :].strip()).strip("() "):
        return DEFAULT_SCALE
    try:
        scale = float(text.removeprefix("(").removesuffix(")"))
    except ValueError:
        if not COMPLETE:
            raise needs_complete(f"The scale {text}", "Give a number") from None
        check_formula(
            tree := parse_formula(text, f"The scale of {name}"), [], f"The scale of {name}"
        )
        scale = float(evaluate(tree, {}))
    if not 1e-6 <= scale <= 1e6:
        raise InputError(f"The scale of {name} is {scale:g}. Give one between 1e-6 and 1e6.")
    return scale


def density_of(choice: Any, names: tuple[str, ...]) -> RegionDensity:
    # Each module has its own copy of the classes, so they are known by their fields.
    if hasattr(choice, "bounds"):
        return on_bounds(choice.log_density, choice.bounds, names)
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
        forms = [
            "half-cauchy",
            "shrinkage",
            "zellner-siow",
            "jzs",
            "uniform on REGION",
            "DENSITY on REGION",
        ]
        raise InputError(f"Unknown hyperprior {text[:200]!r}. {nearest(text[:200], forms)}")
    if shape.lower() == "uniform":
        return RegionDensity(text, None, parse_region(region, names, "The hyperprior's region"))
    tree = parse_formula(shape, "The hyperprior's density")
    check_formula(tree, list(names), "The hyperprior's density")

    def log_density(*x: Any) -> Array:
        return log_value(tree, dict(zip(names, x, strict=True)))

    cells = parse_region(region, names, "The hyperprior's region", tree)
    whole = RegionDensity(text, log_density, cells)
    # max(0, ...) leaves cells that have no mass.
    kept = [cell for cell in cells if not np.isneginf(whole.at(whole.probes_of(cell))).all()]
    return RegionDensity(text, log_density, tuple(kept) or cells)
