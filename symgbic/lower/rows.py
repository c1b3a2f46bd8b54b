"""The programs of one row: its support, its statistics and its density."""

from collections.abc import Sequence

import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.derivation.response import linear_forms
from symgbic.lower.functions import IsInf
from symgbic.lower.program import Program
from symgbic.lower.rewrites import IN_LOGS
from symgbic.lower.steps import Recipe, Steps, magnitude, programs, straight
from symgbic.spec.family import Family
from symgbic.spec.known import Known
from symgbic.spec.observation import symbols

#: Proportions may miss their total by this share of it, for rounding.
_TOTAL_ROUNDING = sp.Rational(1, 10**9)


def row_of(family: Family) -> list[sp.Symbol]:
    return [*family.observation.given, *(known.symbol for known in family.known)]


def support_of(family: Family) -> sp.Basic:
    """With the conditions that tie known quantities to y or to each other."""
    joint = [r for known in family.known for r in known.domain if len(r.free_symbols) > 1]
    return sp.And(*map(family.observation.as_given, family.support), *joint)


def admits_kernels(known: Sequence[Known]) -> tuple[Program | None, ...]:
    return tuple(
        straight(f"_admits_{j + 1}", [q.symbol], sp.And(*own), f"The domain of {q.name}.")
        if (own := [r for r in q.domain if r.free_symbols == {q.symbol}])
        else None
        for j, q in enumerate(known)
    )


def row_kernels(derivation: Derivation, A: Program) -> dict[str, Program | None]:
    family, shift, cycle = derivation.family, derivation.shift, derivation.family.cycle
    row, as_given = row_of(family), family.observation.as_given
    given, log_h = [known.symbol for known in family.known], as_given(derivation.log_h)
    statistics = [*map(as_given, family.psi), family.size, family.observations]
    saturated = None if derivation.saturated is None else as_given(derivation.saturated)
    *psi, one = (sp.Dummy(str(x), real=True) for x in (*symbols("psi", family.k), "one"))
    recipes: dict[str, Recipe] = {
        "in_support": (row, support_of(family), "Whether y is in the support."),
        "statistics": (row, statistics, "A row's ψ(y), its size and its number of observations."),
        "saturated": (row, saturated, "A row's log density at its own MLE."),
        "y_from_psi": (
            [*psi, one, *given],
            linear_forms(family, psi, one),
            "Each column's y, log y, cosine and sine, where it is linear in ψ(y); otherwise 0.",
        ),
        "total": (given, family.observation.total, "What y's columns add up to."),
        "cycle": (
            given,
            cycle and [cycle.period, *(start for _, start, _ in cycle.angles)],
            "The period, and where each angle's cycle starts.",
        ),
        "shift": (
            shift.origin if shift else (),
            shift and [*shift.matrix, *shift.tilt],
            "How (ψ, size) and log h change when y's origin moves.",
        ),
    }
    doc = "log h(y), and the size of its terms."
    return programs("_", recipes) | {
        "log_h": Steps(row, IN_LOGS).program("_log_h", [log_h, magnitude(log_h)], doc),
        "log_density": _density_kernel(family, derivation.log_h, A),
    }


def _density_kernel(family: Family, log_h: sp.Expr, A: Program) -> Program:
    shape, steps = family.observation, Steps([*row_of(family), *family.theta], IN_LOGS)
    value = log_h + sp.Add(*(psi * x for psi, x in zip(family.psi, family.theta, strict=True)))
    # No θ of a softmax is a Gaussian's location, and testing each of many is slow.
    maybe = () if family.softmax else family.theta
    locations = [x for x in maybe if family.A.diff(x, 3) == 0 != family.A.diff(x, 2)]
    value += family.size * (family.A if locations else steps.call(A, *family.theta))
    squares = sp.S.Zero
    for x in locations:
        # Far from the origin a Gaussian's terms cancel, so its square is completed.
        if (bend := value.diff(x, 2)) != 0:
            centre = -sp.cancel(value.diff(x).subs(x, 0) / bend)
            squares += bend / 2 * steps.let(shape.as_given(x - centre)) ** 2
            value = sp.expand_mul(sp.expand_multinomial(value.subs(x, 0) - bend / 2 * centre**2))
    # Every comparison with NaN is false, so a missing y is not outside, and gives NaN.
    outside = [*map(sp.Not, sp.And.make_args(support_of(family))), *map(IsInf, shape.given)]
    outside += [steps.call("floor", y) < y for y in shape.given if family.discrete]
    if shape.total is not None:
        outside.append(abs(sp.Add(*shape.given) - shape.total) > _TOTAL_ROUNDING * shape.total)
    density = steps.call("where", sp.Or(*outside), -sp.oo, shape.as_given(value + squares))
    return steps.program("_logpdf", density, "log f(y | θ).")


def density_test(family: Family, in_domain: sp.Basic) -> Program:
    given = [known.symbol for known in family.known]
    tests = [r for q in family.known for r in q.domain if r.free_symbols <= {*given}]
    steps = Steps([*family.theta, *given])
    tests += [sp.Eq(steps.call("floor", q.symbol), q.symbol) for q in family.known if q.integer]
    tests += [sp.Eq(q.symbol, q.default) for q in family.known if q.fixed]
    return steps.program("_has_density", sp.And(in_domain, *tests), "Whether these give a density.")
