"""A generated file, run in its own language and measured against mpmath."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from symgbic.derivation.records import Derivation
from symgbic.derivation.trials import Trial, trials
from symgbic.derivation.vector import region
from symgbic.engine.base import Array, InputError
from symgbic.languages.file import Translation, printer_of, translation_of
from symgbic.languages.interface import DERIVATIVES
from symgbic.languages.running import Runner, absence, running
from symgbic.lower.accuracy import ordinary_points, scattered, worst_entry, worst_error
from symgbic.lower.reference import Reference
from symgbic.source import Source
from symgbic.symbolic.evaluate import BITS, Real, numeric, value_of
from symgbic.symbolic.intervals import holds
from symgbic.verification import Row, error_row, worst_row

TARGET = 1e-10
#: The prior's strengths β, and the groups' sizes r.
_STRENGTHS = (1.3e-3, 0.7, 12.3, 950.0, 1.7e4, 2.9e7, 4.1e9, 1e12)
_SIZES = (1.0, 23.0, 1700.0, 1e6)
#: How many rows are tried at each setting of the known quantities.
_ROWS = 5

#: The true results at each point.
type Truth = Sequence[Sequence[Real]] | Array


@dataclass(frozen=True)
class _Sample:
    """A row in the support, with every column of y, and its true ψ(y) and size."""

    y: list[float]
    known: list[float]
    log_h: Real
    totals: Array


def verify_language(source: Source, language: str) -> dict[str, Any]:
    """The fields of `symgbic.verify`."""
    printer_of(language)
    if reason := absence(language):
        raise InputError(reason)
    file = translation_of(source, language)
    with running([file]) as run:
        return measure(file, run)


def measure(file: Translation, run: Runner) -> dict[str, Any]:
    with np.errstate(all="ignore"), mpmath.workprec(BITS):
        rows = [*_Measurer(file, run).rows()]
    return {
        "family": file.derivation.family.name,
        "language": file.language,
        "parameters": file.derivation.family.k,
        "kernels": rows,
        "missing": file.missing,
        "ok": all(row["status"] != "wrong" for row in rows),
    }


class _Measurer:
    def __init__(self, file: Translation, run: Runner) -> None:
        self.file, self.run, self.derivation = file, partial(run, file), file.derivation
        self.family = family = file.derivation.family
        self.automatic = printer_of(file.language).automatic
        self.A = Reference(family.A, *family.theta)
        self.domain = region.mapped(file.derivation.domain, family.theta)
        self.thetas, self.means = ordinary_points(file.derivation)
        self.samples = [*_samples(file.derivation)]

    def rows(self) -> Iterator[Row]:
        family, derivation = self.family, self.derivation
        names = [name for name in DERIVATIVES if name in self.file.functions]
        yield from (self._scalar_derivatives if family.k == 1 else self._vector_derivatives)(names)
        if "logpdf" in self.file.functions:
            yield from self._density() if self.samples else [error_row("logpdf", np.nan, [], 0)]
        if "mle" in self.file.functions and derivation.mle:
            yield self._compared("mle", self.means, _truth(derivation.mle, family.mean, self.means))
        if (log_C := derivation.normaliser.log_C) is not None:
            yield from self._of_prior(log_C)

    def _slopes_of_A(self, theta: Array) -> list[Real]:
        return [self.A.entry(theta, (j,)) for j in range(self.family.k)]

    def _compared(
        self, name: str, points: Array, truth: Truth, by: slice | None = None, floor: Any = 1.0
    ) -> Row:
        """A function's results, or its gradient `by` some components of its arguments.

        An error is relative to the larger of the true value and `floor`.
        """
        expected = np.array(truth, float)
        found = self.run(name, points, True)[:, by] if by else self.run(name, points)
        errors = np.abs(found - expected) / np.maximum(np.abs(expected), floor)
        errors[(found == expected) | np.isnan(expected)] = 0
        return worst_row(f"grad {name}" if by else name, errors.max(1).tolist(), points, TARGET)

    def _scalar_derivatives(self, names: Sequence[str]) -> Iterator[Row]:
        (theta,), (domain,) = self.family.theta, self.derivation.domain

        def row(name: str, slopes: bool) -> Row:
            def found(points: Array) -> Array:
                values = self.run(name, points[:, None], slopes)[:, 0]
                if not slopes:
                    return values
                # No gradient is promised where the true one overflows.
                true = np.array([self.A(x, 1) for x in points.tolist()], float)
                return np.where(np.isinf(true), true, values)

            order = DERIVATIVES.index(name) + slopes
            worst = worst_error(self.family.A, theta, domain, found, order, floor=name == "A")
            return error_row("grad " * slopes + name, worst.error, worst.at, worst.points, TARGET)

        yield from (row(name, slopes=False) for name in names)
        if self.automatic and "A" in names:
            yield row("A", slopes=True)

    def _vector_derivatives(self, names: Sequence[str]) -> Iterator[Row]:
        k = self.family.k
        points = scattered(self.domain, 60 if k < 9 else 12)
        for name in names:
            order, found = DERIVATIVES.index(name), self.run(name, points.T)
            entries = found.reshape(-1, k, k)[:, *np.triu_indices(k)] if order == 2 else found
            result = entries.T if order else entries[:, 0]
            worst = worst_entry(self.A, lambda *_, x=result: x, order, self.domain, points)
            yield error_row(name, *worst, len(found), TARGET)
        if self.automatic and "A" in names:
            yield self._compared("A", points.T, [*map(self._slopes_of_A, points.T)], slice(None))

    def _density(self) -> Iterator[Row]:
        pairs = [*itertools.product(self.samples, self.thetas)]
        points = np.array([[*row.y, *theta, *row.known] for row, theta in pairs])
        values, slopes = [], []
        for row, theta in pairs:
            exponent = mpmath.fdot(row.totals, [*theta.tolist(), self.A.entry(theta)])
            values.append([row.log_h + exponent])
            slopes.append(row.totals[:-1] + row.totals[-1] * np.array(self._slopes_of_A(theta)))
        yield self._compared("logpdf", points, values)
        if self.automatic:
            columns = self.family.observation.columns
            yield self._compared("logpdf", points, slopes, slice(columns, columns + self.family.k))

    def _of_prior(self, log_C: sp.Expr) -> Iterator[Row]:
        hyper = [*self.family.alpha, self.family.beta]
        totals = [sp.Dummy(real=True) for _ in hyper]
        after = {h: h + t for h, t in zip(hyper, totals, strict=True)}

        def proper(points: Array) -> Array:
            margins = _truth(self.derivation.normaliser.proper, hyper, points)
            return np.array([all(margin > 0 for margin in each) for each in margins])

        def scaled(scales: Sequence[float]) -> Array:
            return np.array([np.append(mean, 1) * x for mean in self.means for x in scales])

        priors = (tried := scaled(_STRENGTHS))[proper(tried)]
        # A group has the prior's own mean, where the slopes cancel, or another. Or it has one row,
        # which may be on the boundary, or none.
        singles = [each.totals.astype(float) for each in self.samples[:2]]
        groups = [*scaled(_SIZES)[: 2 * len(_SIZES)], *singles, np.zeros(len(hyper))]
        pairs = np.array([[*t, *h] for t in groups for h in priors[proper(t + priors)]])
        marginal = log_C - log_C.xreplace(after)
        for name, formula, symbols, points in (
            ("log_C", log_C, hyper, priors),
            ("log_marginal", marginal, [*totals, *hyper], pairs),
        ):
            if name not in self.file.functions:
                continue
            yield self._compared(name, points, _truth([formula], symbols, points))
            # The slope by a large argument is small in proportion, and must still be right.
            floor = 1 / np.maximum(np.abs(points), 1)
            slopes = np.array(_truth([formula.diff(each) for each in symbols], symbols, points))
            if self.automatic:
                yield self._compared(name, points, slopes, slice(None), floor)
            elif (gradient := f"{name}_gradient") in self.file.functions:
                last = slice(len(totals), None)
                yield self._compared(gradient, points, slopes[:, last], floor=floor[:, last])


def _truth(formulas: Sequence[sp.Expr], symbols: Sequence[sp.Symbol], points: Array) -> Truth:
    functions = [numeric(formula, *symbols) for formula in formulas]
    return [[function(*point) for function in functions] for point in points.tolist()]


def _samples(derivation: Derivation) -> Iterator[_Sample]:
    family = derivation.family
    for trial in trials(family, derivation.log_h):
        known = [float(trial.values[each.symbol]) for each in family.known if not each.fixed]
        for free in itertools.islice(_in_support(trial), _ROWS):
            point = trial.values | dict(zip(family.y, free, strict=True))
            y = [float(value_of(each, point)) for each in family.observation.coordinates]
            totals = np.array([value_of(each, point) for each in (*family.psi, family.size)])
            yield _Sample(y, known, value_of(derivation.log_h, point), totals)


def _in_support(trial: Trial) -> Iterator[tuple[float, ...]]:
    if not trial.is_scalar:
        candidates = trial.candidates().T.tolist()
    elif trial.discrete:
        steps = (0, 1, -1, 2, 7, -5, 40)
        candidates = [[min(max(0, a), b) + j] for a, b in trial.runs() for j in steps]
    else:
        samples = zip(*(piece.samples() for piece in trial.intervals()), strict=True)
        candidates = [[float(y)] for each in samples for y in each]
    for y in dict.fromkeys(map(tuple, candidates)):
        if holds(trial.support, dict(zip(trial.y, y, strict=True))):
            yield y
