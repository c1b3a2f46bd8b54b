"""A in closed form: a familiar kernel's integral, or a hypergeometric series that is elementary."""

import math

import sympy as sp
from sympy.concrete.summations import eval_sum_hyper

from symgbic.derivation.partition.support import intervals_of, runs_of
from symgbic.derivation.partition.survey import Survey
from symgbic.derivation.vector.normaliser import log_integral_in_closed_form
from symgbic.symbolic.algebra import linear
from symgbic.symbolic.evaluate import numeric
from symgbic.symbolic.functions import log_of
from symgbic.symbolic.intervals import POSITIVE, Interval

#: A longer sum is slower to make safe in floating point than to tabulate.
_MAX_OPERATIONS = 12
#: SymPy may not return from a series whose terms' ratio has a higher degree.
_MAX_DEGREE = 2
_AGREEMENT = 1e-8


def closed_A(survey: Survey) -> sp.Expr | None:
    """None unless a form is found that agrees with mpmath at the probes."""
    log_total = _log_series(survey) if survey.trial.discrete else _log_kernel(survey)
    if log_total is None:
        return None
    A = sp.expand_mul(-log_total / survey.trial.size, deep=False)
    f = numeric(A, *survey.family.theta)
    pairs = zip(survey.probes, survey.values, strict=True)
    return A if all(abs(f(*at) - x) < _AGREEMENT * max(1, abs(x)) for at, x in pairs) else None


def _log_kernel(survey: Survey) -> sp.Expr | None:
    trial, theta = survey.trial, survey.family.theta
    (y,), pieces = trial.y, intervals_of(trial)
    interval = Interval(pieces[0].low, pieces[-1].high)
    exponent = trial.log_h + sp.Add(*(x * T for x, T in zip(theta, trial.psi, strict=True)))
    if interval == POSITIVE:
        # A power of y serves as the variable of a gamma kernel.
        power = sp.Max(*(abs(p.exp) for p in exponent.atoms(sp.Pow) if p.base == y), 1)
        z = sp.Dummy(positive=True)
        exponent = exponent.xreplace({y: z ** (1 / power)}).replace(sp.log, log_of)
        exponent, y = exponent + (1 / power - 1) * sp.log(z) - sp.log(power), z
    point = dict(zip((*theta, y), (*survey.probes[0], float(interval.samples()[0])), strict=True))
    return log_integral_in_closed_form(exponent, y, interval, point)


def _log_series(survey: Survey) -> sp.Expr | None:
    trial, runs = survey.trial, runs_of(survey.trial)
    line = linear(trial.psi[0], trial.y[0])
    if survey.family.k > 1 or not line or len(runs) > 1 or math.isinf(runs[0][0]):
        return None
    (theta,), n, x = (
        survey.family.theta,
        sp.Dummy(integer=True, nonnegative=True),
        sp.Dummy(positive=True),
    )
    first = int(runs[0][0])
    h = survey.family.h.xreplace(trial.values | {trial.y[0]: n + first})
    ratio = None if h.has(sp.Sum, sp.Piecewise) else sp.hypersimp(h, n)
    if ratio is None or max(sp.degree(part, n) for part in sp.fraction(ratio)) > _MAX_DEGREE:
        return None
    if (total := eval_sum_hyper(h * x**n, (n, 0, sp.oo))) is None:
        return None
    total = total.replace(sp.Piecewise, lambda converged, *_: converged[0])
    elementary = all(isinstance(f, sp.exp | sp.log) for f in total.atoms(sp.Function))
    if not elementary or total.has(sp.Sum, sp.I) or sp.count_ops(total) > _MAX_OPERATIONS:
        return None
    return log_of((total * x**first).xreplace({x: sp.exp(line[0] * theta)})) + line[1] * theta
