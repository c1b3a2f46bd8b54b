"""Kernels for A and its derivatives when θ is a vector."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import sympy as sp

from symgbic.derivation.records import Bounds
from symgbic.lower import composed, parts
from symgbic.lower.functions import Held
from symgbic.lower.program import Program
from symgbic.lower.rewrites import CANONICAL, SMOOTH, rewrite
from symgbic.lower.steps import Steps, delegated
from symgbic.symbolic.functions import log_of

#: With more parameters than this, the third and fourth derivatives have too many entries to print.
MAX_K_FOR_HIGHER_ORDERS = 6
#: A polynomial of more operations than this takes too long to expand.
_MAX_OPERATIONS = 200


def vector_kernels(
    A: sp.Expr, theta: Sequence[sp.Symbol], domain: Sequence[Bounds], shares: bool = False
) -> tuple[Program, ...]:
    """`_A`, `_A1`, ...: each derivative's distinct entries, with their indices in order."""
    steps = Steps(theta)
    pieces = list(_pieces(A, dict(zip(theta, domain, strict=True)), steps))

    def entry(index: parts.Index) -> sp.Expr:
        return sp.Add(*(piece(index) for piece in pieces))

    kernels = [steps.program("_A", entry(()), "Minus the log-partition.")]
    for order in range(1, 5 if len(theta) <= MAX_K_FOR_HIGHER_ORDERS else 3):
        doc = f"The distinct entries of derivative {order} of A."
        if shares and order == 2:
            kernels.append(delegated("_A2", theta, "softmax_curvature", doc))
        else:
            entries = list(map(entry, itertools.combinations_with_replacement(theta, order)))
            kernels.append(steps.program(f"_A{order}", entries, doc))
    return tuple(kernels)


def _pieces(A: sp.Expr, domain: composed.Domain, steps: Steps) -> Iterator[parts.Entry]:
    """A as a sum: each kind of term that needs care, and then the rest."""
    terms = list(_terms(A.replace(sp.log, log_of)))
    finders: list[Callable[..., parts.Part | None]] = [
        parts.multibeta,
        parts.softmax,
        parts.logs_of_lines,
    ]
    finders += [
        partial(f, domain=domain)
        for f in (composed.radial, composed.scaled, composed.single, composed.mixture)
    ]
    for find in finders:
        while part := find(terms, steps):
            terms = [term for term in terms if term not in part[0]]
            yield part[1]
    yield _as_written(terms, steps)


def _terms(formula: sp.Expr) -> Iterator[sp.Expr]:
    """Only constants are multiplied out: (θ + 1) log x must keep its zero."""
    for term in sp.Add.make_args(formula):
        c, f = parts.split_constant(term)
        yield from (c * inner for inner in _terms(f)) if f.is_Add else [term]


def _as_written(terms: Sequence[sp.Expr], steps: Steps) -> parts.Entry:
    @cache
    def exact(index: parts.Index) -> sp.Expr:
        if index:
            return exact(index[:-1]).diff(index[-1])
        return sp.Add(*(_hold_gaps(rewrite(term, (*CANONICAL, *SMOOTH))) for term in terms))

    def entry(index: parts.Index) -> sp.Expr:
        formula = exact(index).replace(Held, steps.polynomial)
        return formula.replace(sp.polygamma, lambda n, x: steps.call("fast_polygamma", int(n), x))

    return entry


def _hold_gaps(term: sp.Expr) -> sp.Expr:
    """Keep whole the polynomials that may measure the distance from a bound."""
    gaps = {f.args[0] for f in term.atoms(sp.log, sp.loggamma)}
    gaps |= {p.base for p in term.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)}
    gaps |= {a for a in term.atoms(sp.Add) if len(a.free_symbols) == 1 and parts.is_linear(a)}
    return term.xreplace({a: Held(a) for a in gaps if a.is_Add and _is_short_polynomial(a)})


def _is_short_polynomial(formula: sp.Expr) -> bool:
    return (
        bool(formula.free_symbols and formula.is_polynomial())
        and sp.count_ops(formula) < _MAX_OPERATIONS
    )
