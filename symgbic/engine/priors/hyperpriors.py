"""Hyperpriors π₁(α, β), set up for one data set.

Each is a set of charts from ℝᵈ onto (α, β), for y measured from the summary's origin.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from symgbic.engine.base import Array, Components, InputError, dot, log_det
from symgbic.engine.data.groups import Groups
from symgbic.engine.family.conjugate import is_proper, log_prior, normalise, prior_mode
from symgbic.engine.family.likelihood import change
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.formulas.evaluation import check_formula, evaluate, log_value
from symgbic.engine.formulas.inequalities import parse_region
from symgbic.engine.formulas.parsing import nearest, parse_formula
from symgbic.engine.numerics.region import Region
from symgbic.engine.priors.boundary import why_no_centre
from symgbic.engine.priors.densities import Density, ImproperError, RegionDensity


@dataclass(frozen=True)
class Chart:
    #: (u, careful) → ((α, β), the log density of u, its error)
    from_line: Callable[[Components, bool], tuple[list[Any], Any, Any]]
    #: (α, β) → the nearest u
    to_line: Callable[[Array], list[Any]]


class Hyperprior:
    description: str
    charts: list[Chart]
    #: Its columns span the hyperparameters that are free; None when all k + 1 are.
    basis: Array | None = None
    #: The pooled θ's conjugate prior, unless it has the prior that a single group has.
    pooled: Array | None = None
    #: The error of the normalising constant.
    error = 0.0
    bounded = False
    #: It is constant on one bounded cell.
    flat = False
    #: The charts divide (α, β) by the square of this.
    spread = 1.0
    #: The parts of it that have no finite integral, in words.
    improper: tuple[str, ...] = ()

    def contains(self, hyper: Array) -> Array:
        """Whether each column is in the region."""
        return hyper[-1] > 0

    def log_density(self, hyper: Array) -> float:
        """log π₁ over the free hyperparameters; −inf outside the region."""
        raise NotImplementedError


class Shrinkage(Hyperprior):
    """β / (β + r̄) is uniform, and the centre has one group's information about the overall mean."""

    description = "shrinkage (the default: uniform shrinkage, centred on the data's overall mean)"

    def __init__(self, groups: Groups) -> None:
        self.model = groups.model
        totals = groups.sum(groups.totals)
        self.mean = totals[:-1] / totals[-1]
        self.centre = invert_mean(self.model, self.mean[:, None])
        if np.isnan(self.centre).any():
            raise InputError(why_no_centre(groups))
        self.size = median_size(groups)
        self.tolerance = 1e-10 if self.model.k < 3 or self.model.closed_width else 1e-3
        self.pooled = self.size * totals / totals[-1]
        self.charts = [Chart(self._from_line, self._to_line)]
        self._widths: dict[bool, dict[float, tuple[float, float]]] = {False: {}, True: {}}

    def _log_centre(self, beta: Any, centre: Components, careful: bool) -> tuple[Any, Any]:
        strength = self.size / (1 + self.size / beta)
        unit = np.append(self.mean, 1.0)
        if self.model.closed_log_C is not None and not careful:
            return log_prior(self.model, [strength * part for part in unit], centre, careful)
        # A rule meets each of a few strengths many times, and each costs an integral.
        strengths, index = np.unique(np.nan_to_num(strength), return_inverse=True)
        widths = self._widths[careful]
        if new := [each for each in strengths.tolist() if each not in widths]:
            hyper, guess = np.outer(unit, new), np.repeat(self.centre, len(new), 1)
            found = normalise(self.model, hyper, self.tolerance, careful, guess)
            widths |= zip(new, zip(found.log_width, found.error, strict=True), strict=True)
        width, error = np.array([widths[each] for each in strengths.tolist()]).T[:, index]
        return strength * change(self.model, unit, self.centre, centre, careful) - width, error

    def beta_from_line(self, u: Array) -> tuple[Array, Array]:
        """β, and the log density of u."""
        odds = np.exp(u)
        return self.size * odds, u - 2 * np.log1p(odds)

    def _from_line(self, u: Components, careful: bool) -> tuple[list[Any], Any, Any]:
        beta, log_weight = self.beta_from_line(u[0])
        centre, log_jacobian = self.model.domain.scales_first.from_line(u[1:])
        log_centre, error = self._log_centre(beta, centre, careful)
        hyper = [*(beta * mean for mean in self.model.mean(centre)), beta]
        return hyper, log_weight + log_jacobian + log_centre, error

    def _to_line(self, hyper: Array) -> list[Any]:
        centre = invert_mean(self.model, hyper[:-1] / hyper[-1])
        return [np.log(hyper[-1] / self.size), *self.model.domain.scales_first.to_line(centre)]

    def contains(self, hyper: Array) -> Array:
        return prior_mode(self.model, hyper)[1]

    def log_density(self, hyper: Array) -> float:
        beta = hyper[-1:]
        centre = invert_mean(self.model, hyper[:-1, None] / beta)
        if not beta[0] > 0 or np.isnan(centre).any():
            return -math.inf
        value = (
            np.log(self.size / (beta + self.size) ** 2) + self._log_centre(beta, centre, True)[0]
        )
        return float(
            (value - self.model.k * np.log(beta) - log_det(self.model.variance(centre)))[0]
        )


def median_size(groups: Groups) -> float:
    """r̄, the median of the positive r_i."""
    r, copies, (low, high) = groups.r, groups.copies, groups.size_range
    if low == high:
        return low
    if copies is None:
        r = r if low > 0 else r[r > 0]
        middle = [(len(r) - 1) // 2, len(r) // 2]
        return float(np.partition(r, middle)[middle].sum() / 2)
    order = np.argsort(r)
    running = np.cumsum(np.where(r > 0, copies, 0)[order])
    ranks = np.searchsorted(running, [(running[-1] - 1) // 2, running[-1] // 2], "right")
    return float(r[order[ranks]].mean())


class ZellnerSiow(Hyperprior):
    """α = −β A′(θ₀) and β = u χ²₁, where u is the mean size of one observation."""

    description = "zellner-siow (centred on the null, with beta = u * chi-squared(1))"

    def __init__(self, groups: Groups, null: Array | None) -> None:
        if null is None:
            raise InputError(
                "The zellner-siow hyperprior is centred on the null. Give it: null=THETA0 in "
                "Python, or --null=THETA0 on the command line."
            )
        self.direction = np.append(groups.model.mean(null), 1.0)
        self.basis = self.direction[:, None]
        self.unit = float(groups.sum(groups.r) / groups.sum(groups.n))
        if not self.unit > 0:
            raise InputError("There are no events, so zellner-siow has no scale. Choose a region.")
        self.charts = [Chart(self._from_line, lambda hyper: [np.log(hyper[-1] / self.unit)])]

    def _from_line(self, u: Components, careful: bool) -> tuple[list[Any], Any, Any]:
        square = np.exp(u[0])
        log_weight = (u[0] - square - math.log(2 * math.pi)) / 2
        return [part * self.unit * square for part in self.direction], log_weight, 0.0

    def log_density(self, hyper: Array) -> float:
        return float(self._from_line([np.log(hyper[-1] / self.unit)], False)[1] - np.log(hyper[-1]))


class JZS(Hyperprior):
    """θ_i ~ N(centre, g σ²), with g ~ InvGamma(1/2, scale²/2) and a flat centre.

    So β = u χ²₁ / scale², where u is the mean size of one observation.
    """

    improper = ("the flat centre of jzs",)

    def __init__(self, groups: Groups, scale: float) -> None:
        self.model, totals = groups.model, groups.sum(groups.totals)
        if not self.model.gaussian:
            raise InputError(
                f"jzs is a prior for the means of Gaussian groups, which {self.model.name} does "
                "not have. Use the default, shrinkage."
            )
        self.description = f"jzs({scale:g}) (Cauchy effects in units of sigma, about a flat centre)"
        self.p, self.size = groups.p, totals[-1] / groups.p
        self.unit = float(totals[-1] / groups.sum(groups.n)) / scale**2
        self.centre = invert_mean(self.model, totals[:-1, None] / totals[-1])[:, 0]
        self.log_variance = float(log_det(self.model.variance(self.centre[:, None]))[0])
        self.charts = [Chart(self._from_line, self._to_line)]

    def beta_from_line(self, u: Array) -> tuple[Array, Array]:
        """β, and the log density of u."""
        square = np.exp(u)
        return self.unit * square, (u - square - math.log(2 * math.pi)) / 2

    def _width(self, beta: Any) -> Any:
        """About the centre's posterior s.d. given β. In these units the posterior has no funnel."""
        return np.sqrt((1 / beta + 1 / self.size) / self.p)

    def _from_line(self, u: Components, careful: bool) -> tuple[list[Any], Any, Any]:
        beta, log_weight = self.beta_from_line(u[0])
        width = self._width(beta)
        means = self.model.mean([c + width * v for c, v in zip(self.centre, u[1:], strict=True)])
        hyper = [*(beta * mean for mean in means), beta]
        return hyper, log_weight + self.model.k * np.log(width), 0.0

    def _to_line(self, hyper: Array) -> list[Any]:
        offset = invert_mean(self.model, hyper[:-1] / hyper[-1]) - self.centre[:, None]
        return [np.log(hyper[-1] / self.unit), *(offset / self._width(hyper[-1]))]

    def log_density(self, hyper: Array) -> float:
        beta = hyper[-1]
        if not beta > 0:
            return -math.inf
        log_weight = self.beta_from_line(np.log(beta / self.unit))[1]
        return float(log_weight - (self.model.k + 1) * np.log(beta) - self.log_variance)


def _jzs_scale(text: str | None) -> float:
    if text is None:
        return 0.5
    tree = parse_formula(text, "The scale of jzs")
    check_formula(tree, [], "The scale of jzs")
    scale = float(evaluate(tree, {}))
    if not 1e-6 <= scale <= 1e6:
        raise InputError(
            f"The scale of jzs is {scale:g}. Give one between 1e-6 and 1e6, as in jzs(0.5)."
        )
    return scale


class Explicit(Hyperprior):
    """A user's density on a region, normalised."""

    def __init__(self, groups: Groups, density: RegionDensity, normalised: bool) -> None:
        self.groups, self.density = groups, density
        for cell in density.cells:
            self._check(density.probes(cell))
        try:
            self.log_mass, self.error = density.log_mass
        except ImproperError:
            if normalised:
                raise
            self.log_mass, self.improper = 0.0, (f"the hyperprior {density.description}",)
        self.description = density.description
        ends = [end for cell in density.cells for pair in cell.bounds for end in pair]
        self.bounded = all(callable(end) or math.isfinite(end) for end in ends)
        self.flat = self.bounded and density.log_density is None and len(density.cells) == 1
        if density.log_density is not None and abs(self.log_mass) > 1e-6:
            self.description += f" (divided by its integral, exp({self.log_mass:.6g}))"
        self.charts = [
            Chart(partial(self._from_line, cell), partial(self._to_line, cell))
            for cell in density.cells
        ]

    def _check(self, points: Array) -> None:
        model = self.groups.model

        def first(failing: Array) -> str:
            point = np.round(points[:, np.argmax(failing)], 9) + 0.0
            pairs = zip(model.hyperparameters, point, strict=True)
            return ", ".join(
                f"{name} = {value:.6g}" if abs(value) < 1e25 else f"unbounded {name}"
                for name, value in pairs
            )

        if not (proper := is_proper(model, points)).all():
            raise InputError(
                f"The hyperprior's region reaches {first(~proper)}, where the conjugate prior of "
                f"{model.name} is not proper. Keep the region within: {model.propriety}."
            )
        if self.density.log_density is not None:
            # At the extremes a formula may meet inf − inf with no fault of the user's.
            ordinary = ((np.abs(points) < 1e6) & (np.abs(points) > 1e-6)).all(0)
            if (undefined := np.isnan(self.density.at(points)) & ordinary).any():
                raise InputError(
                    f"The hyperprior's density is negative or undefined at {first(undefined)}. "
                    "Correct the density, or shrink the region."
                )

    @cached_property
    def _to_origin(self) -> Array | None:
        if self.groups.log_unit:
            return np.diag(np.exp([-self.groups.log_unit, 0]))
        origin = self.groups.origin
        return None if origin is None else self.groups.model.moved(-origin)[0]

    def _from_line(self, cell: Region, u: Components, careful: bool) -> tuple[list[Any], Any, Any]:
        hyper, log_weight = self.density.from_line(cell, u)
        if self._to_origin is not None:
            hyper = [*(dot(row, hyper) for row in self._to_origin[:-1]), hyper[-1]]
        return hyper, log_weight - self.log_mass, 0.0

    def _to_line(self, cell: Region, hyper: Array) -> list[Any]:
        return cell.to_line(self.groups.from_origin(hyper), margin=0.03)

    def contains(self, hyper: Array) -> Array:
        points = self.groups.from_origin(hyper)
        return np.any([cell.contains(points) for cell in self.density.cells], 0)

    def log_density(self, hyper: Array) -> float:
        point = self.groups.from_origin(hyper)
        if not self.contains(hyper):
            return -math.inf
        value = np.ravel(self.density.at(point[:, None]))[0] - self.log_mass
        return float(value + self.groups.log_unit)


def choose_hyperprior(
    groups: Groups, choice: Any, null: Array | None, normalised: bool = True
) -> Hyperprior:
    """The hyperprior for a name, a description in words, or a density with its region."""
    names, explicit = groups.model.hyperparameters, partial(Explicit, groups, normalised=normalised)
    match choice:
        case str():
            name = re.sub(r"[\s_–]", "-", choice.strip().lower())
            if name in ("shrinkage", "default"):
                return Shrinkage(groups)
            if name == "zellner-siow":
                return ZellnerSiow(groups, null)
            if jzs := re.fullmatch(r"jzs\s*(?:\((.*)\))?", choice.strip().lower()):
                return JZS(groups, _jzs_scale(jzs[1] or None))
            return explicit(parse_hyperprior(choice, names))
        case None:
            return Shrinkage(groups)
        case (log_density, Mapping() as bounds) if callable(log_density):
            return explicit(Density(log_density, **bounds).resolve(names))
        case (log_density, str() as region) if callable(log_density):
            cells = parse_region(region, names, "The hyperprior's region")
            return explicit(RegionDensity(f"a density on {region}", log_density, cells))
    # Each module has its own copy of the class, so a Density is known by its method.
    if hasattr(choice, "resolve"):
        return explicit(choice.resolve(names))
    if hasattr(choice, "set_up"):
        return choice.set_up(groups, null)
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
    kept = [cell for cell in cells if not np.isneginf(whole.at(whole.probes(cell))).all()]
    return RegionDensity(text, log_density, tuple(kept) or cells)
