"""From columns to a response and a design matrix without units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from symgbic.engine.base import Array, InputError
from symgbic.selection.subsets.columns import Factor, Roles, Where, require_rows

MAX_COLUMNS = 300
#: Below this eigenvalue of their correlation, columns count as collinear.
_COLLINEAR = 1e-10
#: A column with a smaller weight in a linear dependence takes no part in it.
_NO_WEIGHT = 1e-4
#: In fewer rows, 1, 2, 3, ... may well be a dose or a time.
_FEWEST_NUMBERED = 10
#: Levels' means are compared to this many decimals, so that rounding breaks no tie.
_TIE_DECIMALS = 9


@dataclass(frozen=True)
class DesignMatrix:
    #: "linear", "logistic" or "poisson".
    model: str
    response: str
    y: Array
    offset: Array
    #: A line for each column, with mean 0 and mean square 1.
    x: Array
    terms: list[str]
    #: The term that each column belongs to.
    owners: Array
    #: Each factor's reference level.
    references: dict[str, str]

    @property
    def n(self) -> int:
        return len(self.y)

    def named(self, columns: Array) -> str:
        return ", ".join(repr(self.terms[j]) for j in np.unique(self.owners[columns]))


def build_design(
    columns: Mapping[str, Array | Factor], roles: Roles, terms: list[str], model: str, where: Where
) -> DesignMatrix:
    for name in terms:
        if name not in (*roles.x, *roles.keep):
            _refuse_row_numbers(name, columns[name])
    y, given = _response(roles.y, columns[roles.y], model, where), [columns[name] for name in terms]
    offset = np.zeros(len(y))
    if roles.exposure is not None:
        exposure = _exposure(roles.exposure, columns[roles.exposure], y, where)
        # A row with no exposure has no events under every model, so it holds no data.
        used = exposure > 0
        y, offset, given = y[used], np.log(exposure[used]), [_rows(c, used) for c in given]
        _require_varying(roles.y, count_values(y))
    for name, column in zip(terms, given, strict=True):
        _check_regressor(name, column)
    widths = [len(c.levels) - 1 if isinstance(c, Factor) else 1 for c in given]
    _check_size(terms, widths, len(y))

    lines = {j: [standardised(c)[0]] for j, c in enumerate(given) if not isinstance(c, Factor)}
    # Each row's squared distance from the centre of the numeric columns.
    distance = sum((line**2 for (line,) in lines.values()), np.zeros(len(y)))
    references = {}
    for j, column in enumerate(given):
        if isinstance(column, Factor):
            first = _reference(column.codes, standardised(y)[0], distance)
            references[terms[j]] = column.levels[first]
            others = (level for level in range(len(column.levels)) if level != first)
            lines[j] = [standardised(1.0 * (column.codes == level))[0] for level in others]
    x = np.array([line for j in range(len(terms)) for line in lines[j]])
    owners = np.repeat(np.arange(len(terms)), widths)
    design = DesignMatrix(model, roles.y, y, offset, x, terms, owners, references)
    values, axes = np.linalg.eigh(x @ x.T / len(y))
    if values[0] < _COLLINEAR:
        involved = np.linalg.norm(axes[:, values < _COLLINEAR], axis=1) > _NO_WEIGHT
        raise InputError(
            f"The columns {design.named(involved)} are collinear: one is a combination of the "
            "others. Leave one out with --ignore."
        )
    return design


def standardised(column: Array) -> tuple[Array, float]:
    """The column with mean 0 and mean square 1, and its unit."""
    # A power of two rounds nothing, and keeps the squares from overflowing.
    exponent = np.frexp(np.abs(column).max())[1]
    column = np.ldexp(column, -exponent)
    column -= column[0]
    column -= column.mean()
    spread = column.std()
    return column / spread, float(np.ldexp(spread, exponent))


def count_values(column: Array | Factor) -> int:
    return len(column.levels if isinstance(column, Factor) else np.unique(column))


def _response(name: str, column: Array | Factor, model: str, where: Where) -> Array:
    count = count_values(column)
    _require_varying(name, count)
    if model == "logistic":
        if count > 2:
            raise InputError(
                f"The response {name!r} has {count:,} values, but a logistic model needs two. "
                "Merge them, or choose another --model."
            )
        return 1.0 * (column.codes if isinstance(column, Factor) else column == column.max())
    if isinstance(column, Factor):
        raise InputError(
            f"The response {name!r} is text with {count:,} values, but a {model} model needs "
            "numbers. Give numbers, or two values for a logistic model."
        )
    if model == "poisson":
        whole = (column >= 0) & (column < 2**53) & (column == np.floor(column))
        require_rows(whole, name, column, where, "but a Poisson model needs counts: 0, 1, 2, ...")
    return column


def _require_varying(name: str, count: int) -> None:
    if count < 2:
        raise InputError(f"The response {name!r} does not vary, so there is nothing to explain.")


def _exposure(name: str, column: Array | Factor, y: Array, where: Where) -> Array:
    if isinstance(column, Factor):
        raise InputError(f"The exposure {name!r} is text. Give a numeric column.")
    valid = (column > 0) | ((column == 0) & (y == 0))
    require_rows(valid, name, column, where, "but must be positive, or 0 in a row with no events.")
    return column


def _rows(column: Array | Factor, used: Array) -> Array | Factor:
    if not isinstance(column, Factor):
        return column[used]
    present, codes = np.unique(column.codes[used], return_inverse=True)
    return Factor(codes, [column.levels[level] for level in present])


def _refuse_row_numbers(name: str, column: Array | Factor) -> None:
    if isinstance(column, Factor):
        return
    if len(column) >= _FEWEST_NUMBERED and column[0] in (0, 1) and (np.diff(column) == 1).all():
        raise InputError(
            f"Column {name!r} numbers the rows. Leave it out with --ignore or, if it is a trend, "
            "list it with the other regressors in --x."
        )


def _check_regressor(name: str, column: Array | Factor) -> None:
    cure = "Leave it out with --ignore"
    if isinstance(column, Factor):
        rows, levels = len(column.codes), len(column.levels)
        if levels > 2 and 2 * levels > rows:
            raise InputError(
                f"Column {name!r} has {levels:,} different texts in {rows:,} rows, so it labels "
                f"the rows and is no factor. {cure}."
            )
        constant = levels == 1
    else:
        constant = column.min() == column.max()
    if constant:
        raise InputError(f"Column {name!r} is constant, so the intercept covers it. {cure}.")


def _check_size(terms: list[str], widths: list[int], rows: int) -> None:
    total = sum(widths)
    widest = f" ({terms[np.argmax(widths)]!r} has {max(widths):,})" * (max(widths) > 1)
    cure = "Choose fewer with --x or --ignore."
    if total > MAX_COLUMNS:
        raise InputError(
            f"The regressors have {total:,} coefficients{widest}, and the limit is "
            f"{MAX_COLUMNS}. {cure}"
        )
    if rows < total + 2:
        raise InputError(
            f"{rows} rows are too few for an intercept and the {total} coefficients{widest} of "
            f"{', '.join(map(repr, terms))}, which need {total + 2}. {cure}"
        )


def _reference(codes: Array, y: Array, distance: Array) -> int:
    """The commonest level, then the most central: no name or order of the levels enters.

    Symmetric whitening treats the other levels alike, so this settles the whole coding.
    """
    first_rows, counts = np.unique(codes, return_index=True, return_counts=True)[1:]
    means = (np.abs(np.bincount(codes, v) / counts) for v in (distance, y * y, y))
    return int(np.lexsort([first_rows, *np.round([*means], _TIE_DECIMALS), -counts])[0])
