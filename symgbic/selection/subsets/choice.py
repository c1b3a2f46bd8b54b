"""Rank the subsets of regressors of a linear, logistic or Poisson model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symgbic.document.display import Displayed
from symgbic.document.parts import Document
from symgbic.engine.base import Array, InputError
from symgbic.engine.formulas.parsing import nearest
from symgbic.selection.subsets import words
from symgbic.selection.subsets.columns import Factor, Roles, Where, read_column, row_number
from symgbic.selection.subsets.design import DesignMatrix, build_design, count_values
from symgbic.selection.subsets.fitting import Fitter
from symgbic.selection.subsets.glm import Generalised
from symgbic.selection.subsets.linear import Linear
from symgbic.selection.subsets.search import Progress, Weigh, enumerate_subsets, sample_subsets
from symgbic.tables.frames import named_columns, require_distinct

MAX_ENUMERATED = 24
#: The work, in the units of `Fitter.work`, up to which all subsets are fitted.
_BUDGET = 4e7
#: So few are all fitted whatever they cost, since sampling would fit most of them anyway.
_FEW_SUBSETS = 512
_CHOICES = {
    "model": (None, "linear", "logistic", "poisson"),
    "criterion": ("ebic", "ebic-star", "bic"),
    "prior": ("uniform", "multiplicity"),
    "search": ("auto", "exhaustive", "gibbs"),
}


@dataclass(frozen=True)
class Method:
    model: str | None
    criterion: str
    prior: str
    search: str
    top: int
    seed: int

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                hint = nearest(str(value), filter(None, choices))
                raise InputError(f"There is no {name} {value!r}. {hint}")
        for name, least in ("top", 1), ("seed", 0):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < least:
                raise InputError(f"{name} is {value!r}. Give a whole number of {least} or more.")


@dataclass(frozen=True)
class Subset:
    terms: list[str]
    #: The criterion on the scale of 2 log m, without the model's prior. Larger is better.
    value: float
    probability: float


@dataclass(frozen=True)
class Selection(Displayed):
    response: str
    model: str
    exposure: str | None
    observations: int
    criterion: str
    prior: str
    #: "exhaustive" or "gibbs", which alone has a seed.
    search: str
    seed: int | None
    #: How many subsets were fitted.
    fitted: int
    kept: list[str]
    #: Each factor's reference level.
    references: dict[str, str]
    #: The most probable subsets, best first.
    models: list[Subset]
    inclusion: dict[str, float]
    #: The largest Monte Carlo standard error in `inclusion`.
    inclusion_error: float
    #: What the Poisson log-likelihoods were divided by, if the counts are too variable for them.
    dispersion: float | None = None

    @property
    def best(self) -> Subset:
        return self.models[0]

    def document(self) -> Document:
        return words.document(self)


def select(
    data: object,
    y: str,
    x: Sequence[str] = (),
    *,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    factors: Sequence[str] = (),
    exposure: str | None = None,
    model: str | None = None,
    criterion: str = "ebic",
    prior: str = "uniform",
    search: str = "auto",
    top: int = 10,
    seed: int = 0,
    progress: Progress = lambda _: None,
) -> Selection:
    """Rank the subsets of the regressors of `y`. `data` is a data frame, or columns by name."""
    method = Method(model, criterion, prior, search, top, seed)
    if (pairs := named_columns(data)) is None:
        raise InputError("The data have no named columns. Give a data frame or a dict of columns.")
    x, ignore, keep, factors = map(_names, (x, ignore, keep, factors))
    roles = Roles(str(y), x, ignore, keep, factors, None if exposure is None else str(exposure))
    given = dict(pairs)
    names = [roles.y, *roles.regressors([name for name, _ in pairs]), *_names(exposure)]
    require_distinct([name for name, _ in pairs if name in names])
    columns = {name: read_column(name, given[name], name in factors) for name in names}
    rows = {name: np.size(given[name]) for name in names}
    for name in names:
        if rows[name] != rows[roles.y]:
            raise InputError(
                f"Column {name!r} has {rows[name]:,} rows but {y!r} has {rows[roles.y]:,}. "
                "Give columns of one length."
            )
    return rank_subsets(columns, roles, method, row_number, progress)


def _names(given: Sequence[str] | None) -> list[str]:
    return [] if given is None else [str(given)] if np.isscalar(given) else list(map(str, given))


def rank_subsets(
    columns: Mapping[str, Array | Factor],
    roles: Roles,
    method: Method,
    where: Where,
    progress: Progress,
) -> Selection:
    terms = roles.regressors([*columns, *roles.ignore, *roles.factors])
    terms = [name for name in terms if name in columns]
    free = np.array([name not in roles.keep for name in terms], bool)
    if not (count := int(free.sum())):
        raise InputError("No regressor is left to choose. Give more, or keep or ignore fewer.")
    design = build_design(columns, roles, terms, _model(columns, roles, method.model), where)
    fitter: Fitter = Linear(design) if design.model == "linear" else Generalised(design)
    log_prior = np.zeros(count + 1)
    if method.prior == "multiplicity":
        log_prior -= [math.log(math.comb(count, size)) for size in range(count + 1)]

    def with_kept(subsets: Array) -> Array:
        flags = np.ones((len(subsets), len(terms)), bool)
        flags[:, free] = subsets
        return flags

    def weigher(score: Callable[[Array, str], Array]) -> Weigh:
        return lambda flags: score(with_kept(flags), method.criterion) / 2 + log_prior[flags.sum(1)]

    weigh, guide = weigher(fitter.criterion), weigher(fitter.guide)
    budget = _BUDGET / fitter.work(len(design.x) - int(free[design.owners].sum()) // 2)
    exhaustive = _enumerates(method.search, count, budget)
    if exhaustive:
        found = enumerate_subsets(weigh, count, method.top, progress)
    else:
        likeness = _likeness(design)[np.ix_(free, free)]
        found = sample_subsets(weigh, guide, likeness, budget, method.seed, method.top, progress)
    values = 2 * (found.weights - log_prior[found.subsets.sum(1)])
    shares = np.exp(found.weights - found.log_total)
    inclusion = np.ones(len(terms))
    inclusion[free] = np.minimum(found.inclusion, 1)
    return Selection(
        response=roles.y,
        model=design.model,
        exposure=roles.exposure,
        observations=design.n,
        criterion=method.criterion,
        prior=method.prior,
        search="exhaustive" if exhaustive else "gibbs",
        seed=None if exhaustive else int(method.seed),
        fitted=found.fitted,
        kept=[name for name in terms if name in roles.keep],
        references=design.references,
        models=[
            Subset([terms[j] for j in np.flatnonzero(flags)], float(value), float(share))
            for flags, value, share in zip(with_kept(found.subsets), values, shares, strict=True)
        ],
        inclusion=dict(zip(terms, inclusion.tolist(), strict=True)),
        inclusion_error=float(found.errors.max()),
        dispersion=fitter.dispersion if fitter.dispersion > 1 else None,
    )


def _model(columns: Mapping[str, Array | Factor], roles: Roles, asked: str | None) -> str:
    if roles.exposure is None:
        return asked or ("logistic" if count_values(columns[roles.y]) == 2 else "linear")
    if asked not in (None, "poisson"):
        raise InputError(f"A {asked} model has no exposure. Leave it out, or use --model poisson.")
    return "poisson"


def _enumerates(search: str, count: int, budget: float) -> bool:
    if search == "exhaustive" and count > MAX_ENUMERATED:
        raise InputError(
            f"An exhaustive search takes at most {MAX_ENUMERATED} regressors, but there are "
            f"{count}. Choose fewer, or use --search gibbs."
        )
    return search == "exhaustive" or (search == "auto" and 2**count <= max(budget, _FEW_SUBSETS))


def _likeness(design: DesignMatrix) -> Array:
    """For two terms, the largest fourth power of a correlation between their columns."""
    starts = np.flatnonzero(np.diff(design.owners, prepend=-1))
    powers = (design.x @ design.x.T / design.n) ** 4
    return np.maximum.reduceat(np.maximum.reduceat(powers, starts, 0), starts, 1)
