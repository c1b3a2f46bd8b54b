"""The expected information in closed form, from the fact that every score has mean 0."""

import sympy as sp

from symgbic.derivation.scores import Scores


def expected_information(scores: Scores, y: sp.Symbol) -> tuple[tuple[sp.Expr, ...], ...] | None:
    """None unless the scores settle the mean of each statistic in the observed information."""
    assert scores.score is not None and scores.information is not None
    means: dict[sp.Expr, sp.Expr] = {}
    unknown = sp.Dummy(real=True)
    # The shortest score is the least likely to hold a covariate that may be 0.
    ordered = sorted(scores.score, key=sp.count_ops)
    for score in ordered * 2:
        if len(left := _statistics(score, y) - means.keys()) == 1:
            (statistic,) = left
            line = _averaged(score, y, means | {statistic: unknown})
            if (slope := sp.factor_terms(line.diff(unknown))) != 0:
                means[statistic] = -sp.factor_terms(line.xreplace({unknown: 0})) / slope
    if any(_statistics(entry, y) - means.keys() for row in scores.information for entry in row):
        return None
    return tuple(tuple(_averaged(entry, y, means) for entry in row) for row in scores.information)


def _statistics(expr: sp.Expr, y: sp.Symbol) -> set[sp.Expr]:
    """The functions of y in which `expr` is linear."""
    found: set[sp.Expr] = set()
    for term in sp.Add.make_args(expr):
        if term.has(y):
            part = term.as_independent(y, as_Add=False)[1]
            found |= _statistics(part, y) if part.is_Add else {part}
    return found


def _averaged(expr: sp.Expr, y: sp.Symbol, means: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    terms = []
    for term in sp.Add.make_args(expr):
        factor, part = term.as_independent(y, as_Add=False)
        if part.has(y):
            term = factor * (_averaged(part, y, means) if part.is_Add else means[part])
        terms.append(term)
    return sp.Add(*terms)
