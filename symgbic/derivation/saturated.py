"""A row's log density at its own MLE.

It is of order log y, but log h and the exponent are each of order y log y or y², with opposite
signs. Stirling's formula shows those terms, so that they cancel before any rounding.
"""

import itertools
from collections.abc import Callable, Sequence

import mpmath
import sympy as sp

from symgbic.derivation.trials import Trial
from symgbic.spec.family import Family
from symgbic.symbolic.algebra import collected, factored, with_exponentials, with_prime_logs
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import StirlingRest, log_of
from symgbic.symbolic.intervals import LINE, Interval


def saturated_log_density(
    family: Family,
    A: sp.Expr,
    log_h: sp.Expr,
    mle: sp.Expr,
    means: Interval,
    trials: Sequence[Trial],
) -> sp.Expr | None:
    """log h + ψ θ̂ + size · A(θ̂) for a row whose mean is inside `means`, if it can be verified."""
    (theta,), (m,), (psi,), size = family.theta, family.mean, family.psi, family.size
    plain = log_h + (psi * theta + size * A).subs(theta, mle.subs(m, psi / size))
    if any(p.base.is_Add and not p.exp.is_Integer for p in mle.atoms(sp.Pow)):
        # The root of a sum has no log to split, and expanding around it loses digits.
        return plain
    facts = [*family.nonnegative, *means.margins(psi, size)]

    def of_row(per_size: sp.Expr) -> sp.Expr:
        split = _map_logs(per_size, lambda u: log_of(factored(u), means.margins(m)))
        return _map_logs(split, lambda u: log_of(factored(u.subs(m, psi / size)), facts))

    peak = _at_mle(with_exponentials(A), theta, mle, m, means)
    exponent = (psi * of_row(mle) + size * of_row(peak)).subs(m, psi / size)
    logs = {log for log in exponent.atoms(sp.log) if not log.is_number}
    stirling = log_h.replace(sp.loggamma, lambda z: _stirling(z, logs, facts))
    result = _pair_logs(_collect(with_prime_logs(stirling + exponent)))
    return result if all(_agree(result, plain, trial, means) for trial in trials) else None


def _at_mle(A: sp.Expr, theta: sp.Symbol, mle: sp.Expr, m: sp.Symbol, means: Interval) -> sp.Expr:
    """A(θ̂), by way of a positive variable p: SymPy undoes a root only if it knows the sign."""
    if means == LINE:
        return A.subs(theta, mle)
    back, mean = means.odds(m, p := sp.Dummy(positive=True))
    theta_hat = _map_logs(mle.subs(m, mean), lambda u: sp.log(factored(u)))
    return _map_logs(A.subs(theta, theta_hat), lambda u: log_of(sp.together(u))).subs(p, back)


def _map_logs(expr: sp.Expr, rule: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Replace each outermost log(u) by rule(u). The inner ones belong to ψ."""
    return expr.xreplace({log: rule(log.args[0]) for log in expr.atoms(sp.log)})


def _stirling(argument: sp.Expr, logs: set[sp.Expr], facts: Sequence[sp.Expr]) -> sp.Expr:
    """loggamma(argument) about a nearby z whose log is in `logs`, so that z log z can cancel."""
    for shift in (1, 0, 2, -1) if argument.free_symbols else ():
        z = argument - shift
        log_z = log_of(factored(z), facts)
        if all(log in logs or log.is_number for log in log_z.atoms(sp.log)):
            return (z - sp.S.Half) * log_z - z + StirlingRest(z) + log_of(sp.rf(z, shift), facts)
    return sp.loggamma(argument, evaluate=False)


def _collect(expr: sp.Expr) -> sp.Expr:
    """One term for each product of functions, with its coefficient in lowest terms."""
    masks = {f: sp.Dummy() for f in sp.ordered(expr.atoms(sp.Function))}
    # A function that is divided by must be in the coefficients, or it could not cancel.
    divisors = sp.Tuple(*(p.base for p in expr.atoms(sp.Pow) if p.exp.is_negative))
    outer = [mask for f, mask in masks.items() if not divisors.has(f)]
    groups = collected(sp.expand(expr.xreplace(masks), power_base=False), *outer)
    total = sp.Add(*(factored(coefficient) * key for key, coefficient in groups.items()))
    return total.xreplace({mask: f for f, mask in masks.items()})


def _pair_logs(expr: sp.Expr) -> sp.Expr:
    """y log(1 + 1/y) in place of y log(y + 1) − y log y, whose terms cancel."""
    for low, high in itertools.permutations(sp.ordered(expr.atoms(sp.log)), 2):
        gap, a, b = high.args[0] - low.args[0], expr.coeff(low), expr.coeff(high)
        if gap.is_number and gap.is_positive and b.free_symbols and sp.expand(a + b).is_number:
            ratio = sp.log(1 + gap / low.args[0])
            expr += sp.expand(a + b) * low + b * ratio - a * low - b * high
    return expr


def _agree(result: sp.Expr, plain: sp.Expr, trial: Trial, means: Interval) -> bool:
    """The identity holds between the integers too, which is all the interior a Bernoulli has."""
    ours, theirs = (numeric(expr.xreplace(trial.values), *trial.y) for expr in (result, plain))
    mean = numeric(trial.psi[0] / trial.size, *trial.y)
    points = [y for piece in trial.intervals() for y in piece.samples() if means.contains(mean(y))]
    pairs = [(ours(y), value) for y in points if mpmath.isfinite(value := theirs(y))]
    return bool(pairs) and all(abs(a - b) <= 1e-20 * (1 + abs(b)) for a, b in pairs)
