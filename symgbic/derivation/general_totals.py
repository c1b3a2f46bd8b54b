"""The check that each density of a general model has a total of 1."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from symgbic.derivation.trials import Trial, Values, described, substituted
from symgbic.engine.base import Array, InputError, stack
from symgbic.engine.general.model import Unknowns
from symgbic.engine.integrate.integral import Frame
from symgbic.engine.integrate.nodes import combined
from symgbic.engine.integrate.peaks import integrate
from symgbic.engine.integrate.rules import outer_rules
from symgbic.spec.density.points import Density, find_points
from symgbic.spec.expression import as_text, exact
from symgbic.spec.general import GeneralFamily
from symgbic.symbolic.evaluate import value_of

TOLERANCE = 1e-6
#: Trial points on the line. They fall on both sides of 0, and avoid it.
_TRIALS = (0.4, -0.7, 1.2)


@np.errstate(all="ignore")
def check_totals(
    family: GeneralFamily,
    domain: tuple[sp.Rel, ...],
    hyper_domain: tuple[sp.Rel, ...],
    logs: Sequence[sp.Expr],
) -> tuple[str, ...]:
    """Refuse a total that is not 1. Otherwise say what was checked."""
    log_density, log_prior, log_hyperprior = logs
    support = ", ".join(map(as_text, family.support)) or "all real y"
    pairs = zip(_points(family.own, domain), _known(family, domain), strict=True)
    rows = [point | known for point, known in pairs]
    priors = list(_points(family.hyper, hyper_domain))
    errors = [
        _require("density", support, at, _density_total(family, log_density, at), 0) for at in rows
    ]
    for key, log_f, symbols, bounds, points in (
        ("prior", log_prior, family.own, domain, priors),
        ("hyperprior", log_hyperprior, family.hyper, hyper_domain, [{}]),
    ):
        over = ", ".join(map(as_text, bounds)) or f"all real {', '.join(map(str, symbols))}"
        for at in points:
            errors.append(_require(key, over, at, *_total(log_f.xreplace(at), symbols, bounds)))
    return (
        f"The density has a total of 1 at {'; '.join(map(described, rows))}.",
        f"The prior has a total of 1 at {'; '.join(map(described, priors))}.",
        f"So has the hyperprior. All of these hold to within {max(errors):.1g}.",
    )


def _require(key: str, over: str, at: Values, total: float, error: float) -> float:
    allowed = min(max(TOLERANCE, 5 * error), 0.05)
    if abs(total) <= allowed:
        return allowed
    where = f" at {described(at)}" if at else ""
    found = f"a total of {math.exp(total):.7g}" if abs(total) < 200 else "no positive, finite total"
    bounds = 'support = "y > 0"' if key == "density" else 'domain = "tau > 0"'
    raise InputError(
        f"The {key} has {found} over {over}{where}, and must have a total of 1. Include its "
        f"normalising constant, and state every bound, as in {bounds}."
    )


def unknowns(symbols: Sequence[sp.Symbol], domain: Sequence[sp.Rel]) -> Unknowns:
    return Unknowns(tuple(map(str, symbols)), ", ".join(map(as_text, domain)))


def _points(symbols: Sequence[sp.Symbol], domain: Sequence[sp.Rel]) -> Iterator[Values]:
    region = unknowns(symbols, domain).region
    for first in range(len(_TRIALS)):
        u = [_TRIALS[(first + j) % len(_TRIALS)] * 0.9**j for j in range(len(symbols))]
        point = stack(region.from_line(u)[0])
        short = np.array([float(f"{x:.3g}") for x in point])
        point = short if region.contains(short) else point
        yield dict(zip(symbols, map(exact, point.tolist()), strict=True))


def _known(family: GeneralFamily, domain: tuple[sp.Rel, ...]) -> list[Values]:
    """The defaults, and then other values, since a default of 1 hides mistakes."""
    free = tuple(q for q in family.known if not q.fixed)
    found = []
    for known in (free, tuple(replace(q, default=None) for q in free)) if free else ():
        density = Density(
            family.density, family.own, family.y, known, family.support, family.discrete, domain
        )
        point = find_points(density)[0][0]
        found.append({q.symbol: exact(point[q.symbol]) for q in free})
    return [found[0], found[1], found[1]] if free else [{}] * len(_TRIALS)


def _density_total(family: GeneralFamily, log_density: sp.Expr, at: Values) -> float:
    log_f, support = log_density.xreplace(at), substituted(family.support, at)
    trial = Trial(at, family.y, log_f, (), sp.S.One, support, family.discrete)
    if (place := trial.undefined_at()) is not None:
        raise InputError(
            f"The density is negative or undefined at y = {float(place):g}, {described(at)}. "
            'State its support and domain, as in support = "y > 0" and domain = "sigma > 0".'
        )
    return trial.total().log


def _total(
    log_f: sp.Expr, symbols: Sequence[sp.Symbol], domain: Sequence[sp.Rel]
) -> tuple[float, float]:
    """The log total and its error. Variables that are independent are integrated one by one."""
    rest = sp.expand_mul(log_f, deep=False)
    parts = (*sp.Add.make_args(rest), *domain)
    joint = [x for x in symbols if any(p.has(x) and p.free_symbols != {x} for p in parts)]
    total = 0.0
    for x in (x for x in symbols if x not in joint):
        rest, own = rest.as_independent(x, as_Add=True)
        bounds = tuple(relation for relation in domain if relation.has(x))
        total += Trial({}, (x,), own, (), sp.S.One, bounds, discrete=False).total().log
    if not joint:
        return total + float(value_of(rest)), 0.0
    region = unknowns(joint, [relation for relation in domain if relation.has(*joint)]).region
    formula = sp.lambdify(joint, rest, "scipy", dummify=True)

    def on_line(u: list[Array], _: Array) -> tuple[Array, Any]:
        x, log_jacobian = region.from_line(u)
        value = np.real(formula(*x)) + log_jacobian + 0 * stack(u).sum(0)
        return np.where(value < np.inf, value, -np.inf), 0.0

    starts = Frame.around(np.tile([0.7, -0.6, 5.0, -5.0], (len(joint), 1)))
    peaks = integrate(on_line, starts, outer_rules(len(joint), 1), TOLERANCE / 10)
    log, error, noise, _ = combined(peaks)
    return total + log, error + noise
