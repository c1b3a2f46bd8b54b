"""From a family to its mathematics."""

from collections.abc import Sequence

import mpmath
import sympy as sp

from symgbic.derivation.branches import Branch
from symgbic.derivation.density import TOLERANCE, find_domain
from symgbic.derivation.mean import mean_range
from symgbic.derivation.mle import closed_mle
from symgbic.derivation.normaliser import find_normaliser
from symgbic.derivation.records import Derivation, Normaliser
from symgbic.derivation.rows import Row, trial_rows
from symgbic.derivation.saturated import saturated_log_density
from symgbic.derivation.shift import find_shift
from symgbic.derivation.substitution import rationalise
from symgbic.derivation.vector.pipeline import derive_vector
from symgbic.engine.base import InputError
from symgbic.spec.family import Family
from symgbic.symbolic.evaluate import BITS, numeric
from symgbic.symbolic.functions import derivative, log_of


def derive(family: Family, search: bool = True) -> Derivation:
    """Check a family, and derive its domain, mean map, MLE and conjugate normaliser.

    Without `search`, no closed form is looked for.
    """
    family = with_constants_fixed(family)
    if family.k > 1 or len(family.y) > 1:
        with mpmath.workprec(BITS):
            return derive_vector(family, search)
    (theta,), (m,) = family.theta, family.mean
    with mpmath.workprec(BITS):
        log_h = log_of(family.h, family.nonnegative)
        rows = trial_rows(family, log_h)
        family, branch = find_domain(family, rows)

        mean = -derivative(branch.A, theta)
        if s := (rationalise(mean, theta, branch.interval) if search else None):
            mean = s.in_theta(s.mean)
        mean_at = numeric(mean, theta)
        means = mean_range(mean, theta, branch, rows[0])
        mle = None if s is None else closed_mle(s, mean_at, m, branch, means)
        normaliser = find_normaliser(family, branch, s, mean_at, means)
        saturated = None
        if mle is not None:
            saturated = saturated_log_density(family, branch.A, log_h, mle, means, rows)
        return Derivation(
            family=family,
            domain=(branch.interval,),
            mean=(mean,),
            mean_space=means.margins(m),
            mle=None if mle is None else (mle,),
            normaliser=normaliser,
            log_h=log_h,
            saturated=saturated,
            shift=find_shift(family, log_h) if search else None,
            checks=_checks(branch, rows, mle, normaliser),
            units=(branch.unit,),
        )


def with_constants_fixed[F: Family](family: F) -> F:
    values = {}
    for known in family.known:
        if known.name in family.constants:
            if known.default is None:
                raise InputError(
                    f"{known.name} is part of {family.stated_as} or its domain, so it needs one "
                    f"value for all rows. Pass --set {known.name}=NUMBER, give it a default, or "
                    f"call family.fix({known.name}=NUMBER)."
                )
            values[known.name] = known.default
    return family.fix(**values) if values else family


def _checks(
    branch: Branch, rows: Sequence[Row], mle: sp.Expr | None, normaliser: Normaliser
) -> tuple[str, ...]:
    thetas = ", ".join(f"{theta:.3g}" for theta in sorted(branch.probes))
    settings = "; ".join(", ".join(row.describe()) for row in rows)
    verb = "sums" if rows[0].discrete else "integrates"
    checks = [
        f"The density {verb} to 1 within {TOLERANCE:g} at theta = {thetas}"
        + (f", for each of {settings}." if rows[0].values else "."),
        "A'' < 0 at points of every scale across the domain.",
    ]
    if mle is not None:
        checks.append("theta_hat inverts the mean, in floating point too, out to both ends.")
    if normaliser.log_C is not None:
        checks.append("log C agrees with quadrature at three values of (alpha, beta).")
    return tuple(checks)
