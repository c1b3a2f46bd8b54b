"""Which rules to try, in order. That depends on the dimension, and on what a node costs."""

from symgbic.engine.integrate.cliffs import refit
from symgbic.engine.integrate.hermite import Hermite
from symgbic.engine.integrate.integral import Rule
from symgbic.engine.integrate.nodes import GAUSSIAN_GRID, SKEWED_GRID, first_grid
from symgbic.engine.integrate.slices import Sliced
from symgbic.engine.integrate.sobol import Sobol
from symgbic.engine.integrate.trapezoid import Trapezoid

#: First steps and reaches, in t, for inner integrals. Their peaks are nearly Gaussian, and the more
#: axes share the nodes, the coarser a first grid must be: on a line, a tensor grid and in slices.
_INNER_LINE, _INNER_TENSOR, _INNER_SLICES = (0.4, 6.6), (0.46, 5.9), (0.5, 6.0)
#: Where each node is an integral, a first grid errs on the coarse side: by this much in the step
#: across the slices, and with this grid within each.
_COSTLY_COARSER, _COSTLY_WITHIN = 0.1, (0.56, 6.7)
#: The most nodes on a line: as a rule, where each is a slice, and for a lone integral.
_LINE_NODES, _MOST_ACROSS, _LONE_NODES = 2000, 400, 40_000
#: A peak on the line that needs more nodes than this has a frame that does not fit it.
_FITTING_NODES = 150
#: Beyond this many nodes, slices cost less than a tensor grid on the plane.
_PLANE_NODES = 12_000
#: The fewest nodes along an axis with which the trapezoid rule can converge, and Gauss–Hermite.
_TRAPEZOID_ORDER, _HERMITE_ORDER = 27, 5
#: With more nodes than this, sampling can do better than a Gauss–Hermite rule that has failed.
_SAMPLING_NODES = 8000
#: So many groups make a posterior nearly Gaussian. A rule of the first order below then tends to
#: serve, and is tried up to the second if it costs no more than a few slices do.
_GAUSSIAN_FROM, _WHOLE_ORDERS, _FEW_SLICES = 100, (8, 11), 20


def line_rules(step: float, reach: float, max_nodes: int = _LINE_NODES) -> list[Rule]:
    return [Trapezoid(step, reach, _FITTING_NODES), refit, Trapezoid(step, reach, max_nodes)]


def plane_rules(step: float, reach: float) -> list[Rule]:
    """For cheap nodes, of which a grid has many for the price of one call."""
    line = line_rules(*SKEWED_GRID)
    return [Trapezoid(step, reach, _PLANE_NODES), Sliced(line, line)]


def batch_rules(d: int, max_nodes: int) -> list[Rule]:
    """For many integrals, most of them nearly Gaussian, that can each afford so many nodes."""
    if d == 1:
        return line_rules(*_INNER_LINE)
    order, tensor = int(max_nodes ** (1 / d) + 1e-9), Trapezoid(*_INNER_TENSOR, max_nodes)
    if d == 2:
        line = line_rules(*_INNER_SLICES, _MOST_ACROSS)
        return [Hermite(order), tensor, Sliced(line, line)]
    if order >= _TRAPEZOID_ORDER:
        return [Hermite(order), tensor]
    if order < _HERMITE_ORDER:
        return [Sobol(max_nodes)]
    return [Hermite(order, last_resort=True), *[Sobol(max_nodes)] * (max_nodes > _SAMPLING_NODES)]


def outer_rules(d: int, groups: float, budget: int = 0) -> list[Rule]:
    """For one integral. Nodes are cheap unless there is a `budget`: the most for one slice."""
    step, reach = first_grid(groups)
    if d == 1:
        return line_rules(step, reach, _LONE_NODES)
    if not budget:
        if d == 2:
            return plane_rules(step, reach)
        within = batch_rules(d - 1, _LONE_NODES if d > 3 else _SAMPLING_NODES)
        return [Sliced(line_rules(*SKEWED_GRID), within)]
    across = line_rules(step + _COSTLY_COARSER, GAUSSIAN_GRID[1], _MOST_ACROSS)
    sliced = Sliced(across, batch_rules(d - 1, budget) if d > 2 else line_rules(*_COSTLY_WITHIN))
    if groups >= _GAUSSIAN_FROM and _WHOLE_ORDERS[0] ** d <= _FEW_SLICES * budget:
        return [Hermite(_WHOLE_ORDERS[1]), sliced]
    return [sliced]
