"""The sufficient statistics of grouped data."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from symgbic.engine.base import EPS, Array, InputError
from symgbic.engine.data.labels import factorise, without_unused
from symgbic.engine.data.typical import merged_typical
from symgbic.engine.family.likelihood import anchor, change
from symgbic.engine.family.model import Model
from symgbic.engine.family.newton import invert_mean
from symgbic.engine.parts import COMPLETE, FAST

#: A number keeps all its digits while its log is within this of 0.
_LOG_LARGEST = 708.0
#: Fewer groups than this take less time as they are than their ties take to find.
_WORTH_MERGING = 3000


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
    unknowns = ()

    @property
    def t(self) -> Array:
        """Each group's Σ ψ(y)."""
        return np.asarray(self.model.public(self.from_origin(self.totals)[:-1]))

    @property
    def r(self) -> Array:
        """Each group's Σ size."""
        return np.asarray(self.totals[-1])

    @property
    def p(self) -> int:
        """The number of groups."""
        return len(self.labels) if self.copies is None else int(self.copies.sum())

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Groups({self.model.name}: {self.p} groups, {self.sum(self.n):.0f} observations)"

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def observations(self) -> float:
        return float(self.sum(self.n))

    def sum(self, values: Array) -> Any:
        """The sum over groups, along the last axis."""
        return values.sum(-1) if self.copies is None else values @ self.copies

    def select(self, chosen: Array) -> Groups:
        """Some of the groups. The constants still refer to them all."""
        if chosen.all():
            return self
        totals, labels = self.totals.compress(chosen, 1), self.labels[chosen]
        copies = None if self.copies is None else self.copies[chosen]
        return replace(self, labels=labels, totals=totals, n=self.n[chosen], copies=copies)

    @cached_property
    def overall(self) -> Array:
        """(t, r) of all the rows."""
        return np.asarray(self.sum(self.totals))

    @cached_property
    def size_range(self) -> tuple[float, float]:
        return float(self.r.min()), float(self.r.max())

    @cached_property
    def median_size(self) -> float:
        """r̄, the median of the positive r_i."""
        if FAST and self.size_range[0] == self.size_range[1]:
            return self.size_range[0]
        return self.median(self.r)

    @cached_property
    def mean_unit(self) -> float:
        """The mean size of one observation."""
        return float(self.overall[-1] / self.sum(self.n))

    @cached_property
    def median_unit(self) -> float:
        """The size of a typical observation."""
        return self.median(self.r / self.n)

    def median(self, values: Array) -> float:
        """Over the groups in which the value is positive."""
        values, copies = values[held := values > 0], self.copies
        if copies is None:
            middle = [(len(values) - 1) // 2, len(values) // 2]
            return float(np.partition(values, middle)[middle].sum() / 2)
        running = copies[held][order := values.argsort()].cumsum()
        ranks = running.searchsorted([(running[-1] - 1) // 2, running[-1] // 2], "right")
        return float(values[order[ranks]].mean())

    @cached_property
    def informative(self) -> Groups:
        """The groups without those that have no exposure and no events."""
        if FAST and self.size_range[0] > 0:
            return self
        if not self.totals.any():
            raise InputError("No row has any exposure, trials or size, so there are no data.")
        return self.select(np.asarray(self.totals.any(0)))

    @cached_property
    def interior(self) -> Groups:
        """The groups that have a finite θ̂_i."""
        return self.select(~np.isnan(self.estimates[0]))

    @cached_property
    def boundary(self) -> Groups:
        return self.select(np.isnan(self.estimates[0]))

    @cached_property
    def pooled(self) -> Groups:
        """All the rows as one group."""
        totals, n = self.overall[:, None], np.atleast_1d(self.sum(self.n))
        merged = replace(self, labels=np.array(["all"]), totals=totals, n=n, copies=None)
        if self.log_anchored is None:
            return merged
        return replace(merged, log_anchored=self.log_likelihood(merged.anchors))

    @cached_property
    def tied(self) -> Groups:
        """Many groups with small whole totals, as copies of a few. Ties share their mean `n`."""
        if (
            len(self) < _WORTH_MERGING
            or (self.totals[:, :20] % 1).any()
            or not self.totals.min() >= 0
        ):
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
        return invert_mean(self.model, self.totals[:-1] / self.r)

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
    def constant(self) -> float:
        """The part of every log evidence that no choice of groups changes."""
        return self.log_h if self.log_anchored is None else self.log_anchored

    @property
    def rounding(self) -> float:
        """The rounding error of the constant that every model shares."""
        if self.log_anchored is None:
            return EPS * self.log_h_size
        return 4 * EPS * abs(self.log_anchored)

    def from_origin(self, vector: Array) -> Array:
        """(t, r) or (α, β) for y as the user gave it."""
        if self.log_unit:
            return np.array([_times_exp(vector[0], self.log_unit), vector[1]])
        return vector if self.origin is None else self.model.moved(self.origin)[0] @ vector

    def theta_to_origin(self, theta: Array) -> Array:
        """The user's θ, for y measured from the origin."""
        if self.origin is None:
            return _times_exp(theta, self.log_unit) if self.log_unit else theta
        matrix, tilt = self.model.moved(self.origin)
        return np.asarray((matrix.T @ np.append(theta, 0.0) + tilt)[:-1])

    def theta_from_origin(self, theta: Array) -> Array:
        """Columns of θ, for y as the user gave it."""
        if self.origin is None:
            return _times_exp(theta, -self.log_unit) if self.log_unit else theta
        matrix, tilt = self.model.moved(-self.origin)
        return np.asarray(matrix[:-1, :-1].T @ theta + tilt[:-1, None])

    def __radd__(self, other: int) -> Groups:
        return self if other == 0 else NotImplemented

    def __add__(self, other: Groups) -> Groups:
        return cast(Groups, merge_groups([self, other]))


def accepted(model: Model, groups: Any) -> Any:
    """A summary of this family as this module's own, whichever module or release made it."""
    if getattr(groups, "model", None) is model:
        return groups
    if not COMPLETE or getattr(getattr(groups, "model", None), "name", None) != model.name:
        raise InputError(
            f"Expected a summary of {model.name} data. Call this module's summarize()."
        )
    if getattr(groups.model, "k", 1) != model.k:
        raise InputError("The summary has another dimension. Make it with this module.")
    if getattr(groups.model, "spec", "") not in ("", model.spec):
        raise InputError(
            "The summary is from another version of the family. Make it with this one."
        )
    if getattr(groups, "unknowns", ()):
        return groups
    own = {
        each.name: vars(groups)[each.name] for each in fields(Groups) if each.name in vars(groups)
    }
    own["model"] = model
    return Groups(**own)


@np.errstate(all="ignore")
def merge_groups(parts: list[Any]) -> Any:
    """The summary of all the parts' rows together."""
    first, model = parts[0], parts[0].model
    parts = [accepted(model, part) for part in parts]
    for part in parts:
        if part.by_row != first.by_row:
            raise InputError("One summary has group labels and the other has none. Label both.")
        if model.categorical and part.categories != first.categories:
            raise InputError(
                f"One summary has the categories {first.categories} and the other has "
                f"{part.categories}. Give both the same list in `categories`."
            )
        if model.shared and (
            unset := {q.name for q in part.unknowns} ^ {q.name for q in first.unknowns}
        ):
            raise InputError(f"Only one summary has {min(unset)} set. Set it in both or neither.")
    if first.unknowns:
        return first.merged(parts)
    if model.scaling is not None and any(part.log_unit for part in parts):
        log_unit = max(part.log_unit for part in parts if part.totals[0].any())
        parts = [_rescaled(part, log_unit) for part in parts]
    if model.shift is not None:
        parts = [_rebased(part, first.origin) for part in parts]
    table, copies = np.hstack([[*part.totals, part.n] for part in parts]), None
    labels = codes = np.arange(table.shape[1])
    if not first.by_row:
        labels, codes = merged_labels(parts)
        table = np.array([np.bincount(codes, line) for line in table])
    elif any(part.copies is not None for part in parts):
        copies = np.hstack([np.ones(len(g)) if g.copies is None else g.copies for g in parts])
    log_h, size = sum(g.log_h for g in parts), sum(g.log_h_size for g in parts)
    own = {"labels": labels, "totals": table[:-1], "n": table[-1], "copies": copies}
    merged = replace(parts[0], **own, log_h=log_h, log_h_size=size)
    if COMPLETE:
        marks = [g.fingerprint for g in parts if g.fingerprint is not None]
        fingerprint = np.sum(marks, axis=0) if len(marks) == len(parts) else None
        typical = merged_typical([part.typical for part in parts])
        merged = replace(merged, fingerprint=fingerprint, typical=typical)
    if COMPLETE and any(part.log_anchored is not None for part in parts):
        pieces = np.split(codes, np.cumsum([len(part) for part in parts[:-1]]))
        pairs = zip(parts, pieces, strict=True)
        anchored = sum(part.log_likelihood(merged.anchors[:, piece]) for part, piece in pairs)
        merged = replace(merged, log_anchored=anchored)
    return merged


def merged_labels(parts: list[Any]) -> tuple[Array, Array]:
    """The labels of all the parts, and the index among them of each part's groups in turn."""
    dtype = object if len({part.labels.dtype.kind for part in parts}) > 1 else None
    found = factorise(np.concatenate([part.labels for part in parts], dtype=dtype))
    return without_unused(*found) if FAST else found


def _times_exp(values: Array, log_factor: float) -> Array:
    """The product may be within floating point when the factor is not. If it is not, NaN."""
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
    old, new = (np.zeros(groups.model.columns) if x is None else x for x in (groups.origin, origin))
    if (old == new).all():
        return groups
    matrix, tilt = groups.model.moved(old - new)
    tilted = float(tilt @ groups.overall)
    moved = replace(
        groups,
        totals=matrix @ groups.totals,
        log_h=groups.log_h + tilted,
        log_h_size=groups.log_h_size + abs(tilted),
        origin=origin,
    )
    if COMPLETE and groups.log_anchored is None and EPS * abs(tilted) > 1e-9:
        return replace(moved, log_anchored=groups.log_likelihood(groups.anchors))
    return moved
