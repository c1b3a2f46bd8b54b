"""From a likelihood to its maps onto the line, its score and its information."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from symgbic.derivation.expectation import expected_information
from symgbic.derivation.general import implied_domain
from symgbic.derivation.scores import Scores, derive_scores
from symgbic.document.display import render
from symgbic.document.parts import Document
from symgbic.engine.base import InputError
from symgbic.spec.expression import as_text, exact
from symgbic.spec.likelihood import Likelihood
from symgbic.symbolic.functions import log_of, without_abs
from symgbic.symbolic.intervals import LINE, Interval, margin
lazy from symgbic.derivation.words.general import likelihood_document


@dataclass(frozen=True)
class LineMap:
    """A parameter x, and its image u on the whole line."""

    x: sp.Symbol
    u: sp.Symbol
    interval: Interval
    to_line: sp.Expr
    from_line: sp.Expr
    #: Values of x. Unless the author states them, they are where u is 0.
    start: sp.Expr
    null: sp.Expr


@dataclass(frozen=True)
class LikelihoodDerivation:
    """The exact mathematics of one case."""

    family: Likelihood
    maps: tuple[LineMap, ...]
    #: The least and the greatest y, in the covariates.
    support: Interval
    #: In the parameters on the line.
    scores: Scores
    #: None where it must be summed or integrated over y.
    expected: tuple[tuple[sp.Expr, ...], ...] | None

    def document(self) -> Document:
        return likelihood_document(self)

    def _repr_markdown_(self) -> str:
        return render(self.document(), "markdown")


def derive_likelihood(model: Likelihood, search: bool = True) -> LikelihoodDerivation:
    (y,), is_log = model.y, model.stated_as == "loglik"
    density = sp.exp(model.formula, evaluate=False) if is_log else model.formula
    domain = implied_domain(model, model.own, density)
    maps = tuple(_line_map(model, x, _interval(domain, x, "domain")) for x in model.own)
    facts = [*model.nonnegative, *map(margin, domain)]
    value = without_abs(model.formula, facts)
    value = value if is_log else log_of(value, facts)
    line = [each.u for each in maps]

    def split_log(x: sp.Expr) -> sp.Expr:
        # Factored, 1 − p keeps its digits when p is near 1.
        alone = len(x.free_symbols) == 1 and x.has(*line)
        return log_of(sp.factor(x) if alone else x, facts)

    value = value.xreplace({each.x: each.from_line for each in maps}).replace(sp.log, split_log)
    scores = derive_scores(value, line)
    if scores.score is None:
        raise InputError(
            f"{model.stated_as} has a parameter inside abs, min or max, so it has no information "
            "matrix, which EBIC needs. Write a smooth model."
        )
    support = _interval(model.support, y, "support", whole=model.discrete)
    expected = expected_information(scores, y) if search else None
    return LikelihoodDerivation(model, maps, support, scores, expected)


def _interval(relations: Sequence[sp.Rel], x: sp.Symbol, key: str, whole: bool = False) -> Interval:
    """For a `whole` x, an end that is excluded moves in a little, so that rounding passes it."""
    lower, upper = [-sp.oo], [sp.oo]
    for relation in (relation for relation in relations if relation.has(x)):
        if (gap := margin(relation)).has(sp.oo, -sp.oo):
            continue
        if not (slope := gap.diff(x)).is_number or slope == 0:
            raise InputError(
                f"{key} has {as_text(relation)}. State it as bounds, as in 0 < {x} < 1."
            )
        excluded = whole and "=" not in relation.rel_op
        end = -gap.subs(x, 0) / slope + (sp.sign(slope) / 10**6 if excluded else 0)
        (lower if slope > 0 else upper).append(end)
    low, high = sp.Max(*lower), sp.Min(*upper)
    if (high - low).is_nonpositive:
        raise InputError(f"{key} leaves no room for {x}. Check its inequalities.")
    return Interval(low, high)


def _line_map(model: Likelihood, x: sp.Symbol, interval: Interval) -> LineMap:
    low, high = interval
    name = ("", "log_", "logit_")[sum(not end.is_infinite for end in interval)] + x.name
    while name != x.name and name in map(str, (*model.own, *(q.symbol for q in model.known))):
        name += "_"
    u = sp.Symbol(name, real=True)
    maps = x, u
    if interval != LINE:
        odds, from_line = interval.odds(x, sp.exp(u))
        maps = sp.log(odds), from_line
    points = []
    for key, stated in ("start", model.start), ("null", model.null):
        points.append(exact(stated[x.name]) if x.name in stated else maps[1].subs(u, 0))
        if not low < points[-1] < high:
            raise InputError(
                f"{key} has {x} = {stated[x.name]:g}, which has no image on the line. Give a value "
                f"strictly between {low} and {high}."
            )
    return LineMap(x, u, interval, *maps, *points)
