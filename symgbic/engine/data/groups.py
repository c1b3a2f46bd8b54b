"""The sufficient statistics of grouped data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from symgbic.engine.base import EPS, Array, InputError
from symgbic.engine.data.labels import factorise, without_unused
from symgbic.engine.data.typical import merged_typical
from symgbic.engine.family.likelihood import anchor, change, group_mle
from symgbic.engine.family.model import Model

#: A number keeps all its digits while its log is within this of 0.
_LOG_LARGEST = 708.0


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """All that the evidence needs to know of the data. Two summaries add, label by label."""

    model: Model
    labels: Array
    #: (t, r) for each group, with y measured from `origin`.
    totals: Array
    #: Each group's number of observations.
    n: Array
    #: Σ log h over the rows, and the size of the terms in it, which sets its rounding error.
    log_h: float
    log_h_size: float
    #: The log-likelihood at the groups' anchors, kept where `log_h` has lost too many digits.
    log_anchored: float | None = None
    #: A location family's data are centred here, so that a large mean costs no digits.
    origin: Array | None = None
    #: Every row is a group of its own, and the labels are row numbers.
    by_row: bool = False
    #: How many times each such row occurs, where frequency weights were given.
    copies: Array | None = None
    #: The labels that y's coordinates stand for, in a family of categories.
    categories: tuple[Any, ...] | None = None
    #: The number of rows, Σy and Σy², with a column for each coordinate of y as it was given.
    #: It depends on neither the family nor the grouping, and so tells whether data differ.
    fingerprint: Array | None = None
    #: Where ψ is too far from 1 for floating point, `totals` holds it in units of exp(this).
    log_unit: float = 0.0
    #: The known quantities of a typical row, after its weight.
    typical: Array | None = None
    #: The quantities left unset. Only `SharedGroups` has any.
    unknowns: ClassVar = ()

    @property
    def t(self) -> Array:
        """Each group's Σ ψ(y)."""
        return self.model.public(self.from_origin(self.totals)[:-1])

    @property
    def r(self) -> Array:
        """Each group's Σ size."""
        return self.totals[-1]

    @property
    def p(self) -> int:
        """The number of groups."""
        return len(self.labels) if self.copies is None else int(self.copies.sum())

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Groups({self.model.name}: {self.p} groups, {self.sum(self.n):.0f} observations)"

    def sum(self, values: Array) -> Any:
        """The sum over groups, along the last axis."""
        return values.sum(-1) if self.copies is None else values @ self.copies

    def select(self, chosen: Array) -> Groups:
        """Some of the groups. The constants still refer to them all."""
        copies = None if self.copies is None else self.copies[chosen]
        # A mask is applied to one line far faster than to a table.
        totals = np.array([line[chosen] for line in self.totals])
        kept = {"labels": self.labels[chosen], "totals": totals}
        return replace(self, n=self.n[chosen], copies=copies, **kept)  # type: ignore[arg-type]

    @cached_property
    def size_range(self) -> tuple[float, float]:
        return float(self.r.min()), float(self.r.max())

    @cached_property
    def informative(self) -> Groups:
        """The groups without those that have no exposure and no events."""
        if self.size_range[0] > 0:
            return self
        chosen = np.asarray(self.totals.any(0))
        if not chosen.any():
            raise InputError("No row has any exposure, trials or size, so there are no data.")
        return self.select(chosen)

    @cached_property
    def pooled(self) -> Groups:
        """All the rows as one group."""
        totals, n = self.sum(self.totals)[:, None], np.atleast_1d(self.sum(self.n))
        merged = replace(self, labels=np.array(["all"]), totals=totals, n=n, copies=None)
        if self.log_anchored is None:
            return merged
        return replace(merged, log_anchored=self.log_likelihood(merged.anchors))

    @cached_property
    def tied(self) -> Groups:
        """Many groups with small whole totals, as copies of a few. Ties share their mean `n`."""
        if len(self) < 3000 or (self.totals[:, :20] % 1).any() or not self.totals.min() >= 0:
            return self
        shape = [int(most) + 1 for most in self.totals.max(1)]
        if math.prod(shape) > len(self):
            return self
        cells: Array = np.zeros(len(self), np.intp)
        for line, size in zip(self.totals, shape, strict=True):
            whole = line.astype(cells.dtype)
            if (whole != line).any():
                return self
            cells *= size
            cells += whole
        copies = np.bincount(cells, self.copies).astype(float)
        filled = np.flatnonzero(copies)
        n = np.bincount(cells, self.n if self.copies is None else self.n * self.copies)
        totals, copies = np.array(np.unravel_index(filled, shape), float), copies[filled]
        return replace(self, labels=filled, totals=totals, n=n[filled] / copies, copies=copies)

    @cached_property
    def estimates(self) -> Array:
        """Each group's θ̂; NaN for a boundary group."""
        return group_mle(self.model, self.totals)

    @cached_property
    def anchors(self) -> Array:
        finite = not np.isnan(self.estimates[0]).any()
        return self.estimates if finite else anchor(self.model, self.totals)

    def log_likelihood(self, theta: Array) -> float:
        """Σ log f(y | θ_i), for one θ or one for each group."""
        if self.log_anchored is None:
            return float(self.log_h + self.sum(self.model.exponent(self.totals, theta)))
        drop = change(self.model, self.totals, self.anchors, theta, careful=True)
        return float(self.log_anchored + self.sum(drop))

    @property
    def rounding(self) -> float:
        """The rounding error of the constant that every model shares."""
        size = self.log_h_size if self.log_anchored is None else 4 * abs(self.log_anchored)
        return EPS * size

    def from_origin(self, vector: Array) -> Array:
        """(t, r) or (α, β) for y as the user gave it."""
        if self.log_unit:
            return np.array([_times_exp(vector[0], self.log_unit), vector[1]])
        return vector if self.origin is None else self.model.moved(self.origin)[0] @ vector

    def theta_to_origin(self, theta: Array) -> Array:
        """The user's θ, for y measured from the origin."""
        if self.origin is None:
            return _times_exp(theta, self.log_unit)
        matrix, tilt = self.model.moved(self.origin)
        return (matrix.T @ np.append(theta, 0.0) + tilt)[:-1]

    def theta_from_origin(self, theta: Array) -> Array:
        """Columns of θ, for y as the user gave it."""
        if self.origin is None:
            return _times_exp(theta, -self.log_unit)
        matrix, tilt = self.model.moved(-self.origin)
        return matrix[:-1, :-1].T @ theta + tilt[:-1, None]

    def __radd__(self, other: int) -> Groups:
        return self if other == 0 else NotImplemented

    def __add__(self, other: Groups) -> Groups:
        if getattr(getattr(other, "model", None), "name", None) != self.model.name:
            raise InputError(f"Only another summary of {self.model.name} data adds to this one.")
        return merge_groups([self, other])


def merge_groups(parts: list[Any]) -> Any:
    """The summary of all the parts' rows together."""
    first = parts[0]
    if any(part.by_row != first.by_row for part in parts):
        raise InputError("One summary has group labels and the other has none. Label both.")
    for part in parts:
        if part.categories != first.categories:
            raise InputError(
                f"One summary has the categories {first.categories} and the other has "
                f"{part.categories}. Give both the same list in `categories`."
            )
        if part.model.k != first.model.k:
            raise InputError("The summaries differ in dimension. Make both with one module.")
        if unset := {q.name for q in part.unknowns} ^ {q.name for q in first.unknowns}:
            raise InputError(f"Only one summary has {min(unset)} set. Set it in both or neither.")
    if first.unknowns:
        return first.merged(parts)
    with np.errstate(all="ignore"):
        log_unit = 0.0
        if any(part.log_unit for part in parts):
            log_unit = max(part.log_unit for part in parts if part.totals[0].any())
        parts = [_rescaled(_rebased(part, first.origin), log_unit) for part in parts]
        totals = np.concatenate([part.totals for part in parts], axis=1)
        n = np.concatenate([part.n for part in parts])
        copies = None
        if first.by_row:
            labels = codes = np.arange(len(n))
            if any(part.copies is not None for part in parts):
                each = [np.ones(len(g)) if g.copies is None else g.copies for g in parts]
                copies = np.concatenate(each)
        else:
            labels, codes = merged_labels(parts)
            *rows, n = (np.bincount(codes, values) for values in (*totals, n))
            totals = np.array(rows)
        log_h, size = sum(g.log_h for g in parts), sum(g.log_h_size for g in parts)
        merged = Groups(
            first.model, labels, totals, n, log_h, size, None, first.origin, first.by_row, copies
        )
        merged = replace(merged, log_unit=log_unit)
        marks = [g.fingerprint for g in parts if g.fingerprint is not None]
        fingerprint = np.sum(marks, axis=0) if len(marks) == len(parts) else None
        merged = replace(merged, categories=first.categories, fingerprint=fingerprint)
        merged = replace(merged, typical=merged_typical([part.typical for part in parts]))
        if all(part.log_anchored is None for part in parts):
            return merged
        pieces = np.split(codes, np.cumsum([len(part) for part in parts[:-1]]))
        anchored = sum(
            part.log_likelihood(merged.anchors[:, piece])
            for part, piece in zip(parts, pieces, strict=True)
        )
        return replace(merged, log_anchored=anchored)


def merged_labels(parts: list[Any]) -> tuple[Array, Array]:
    """The labels of all the parts, and the index among them of each part's groups in turn."""
    mixed = len({part.labels.dtype.kind for part in parts}) > 1
    dtype = object if mixed else None
    labels = np.concatenate([part.labels for part in parts], dtype=dtype)
    return without_unused(*factorise(labels))


def _times_exp(values: Array, log_factor: float) -> Array:
    """The product may be within floating point when the factor is not. If it is not, NaN."""
    if not log_factor:
        return values
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(values)) + log_factor
        held = (np.abs(logs) < _LOG_LARGEST) | (values == 0)
        return np.where(held, np.sign(values) * np.exp(logs), np.nan)


def _rescaled(groups: Groups, log_unit: float) -> Groups:
    if groups.log_unit == log_unit or groups.model.scaling is None:
        return groups
    change = groups.log_unit - log_unit
    moved = groups.model.scaling.kappa * change * float(groups.sum(groups.r))
    return replace(
        groups,
        totals=np.array([groups.totals[0] * np.exp(change), groups.r]),
        log_h=groups.log_h + moved,
        log_h_size=groups.log_h_size + abs(moved),
        log_unit=log_unit,
    )


def _rebased(groups: Groups, origin: Array | None) -> Groups:
    if groups.origin is None or origin is None or (groups.origin == origin).all():
        return groups
    matrix, tilt = groups.model.moved(groups.origin - origin)
    tilted = float(tilt @ groups.sum(groups.totals))
    moved = replace(
        groups,
        totals=matrix @ groups.totals,
        log_h=groups.log_h + tilted,
        log_h_size=groups.log_h_size + abs(tilted),
        origin=origin,
    )
    if groups.log_anchored is None and EPS * abs(tilted) > 1e-9:
        return replace(moved, log_anchored=groups.log_likelihood(groups.anchors))
    return moved
