"""Which rules to try, in order. That depends on the dimension, and on what a node costs."""

from symgbic.engine.integrate.cliffs import refit
from symgbic.engine.integrate.hermite import Hermite
from symgbic.engine.integrate.integral import Rule
from symgbic.engine.integrate.nodes import GAUSSIAN_GRID, SKEWED_GRID, first_grid
from symgbic.engine.integrate.slices import Sliced
from symgbic.engine.integrate.sobol import Sobol
from symgbic.engine.integrate.trapezoid import Trapezoid

#: A peak on the line that needs more nodes than this has a frame that does not fit it.
_FITTING_NODES = 150
#: Beyond this many nodes, slices cost less than a tensor grid on the plane.
_PLANE_NODES = 12_000
#: The fewest nodes along an axis with which the trapezoid rule can converge.
_TRAPEZOID_ORDER = 27


def line_rules(step: float, reach: float, max_nodes: int = 2000) -> list[Rule]:
    return [Trapezoid(step, reach, _FITTING_NODES), refit, Trapezoid(step, reach, max_nodes)]


def plane_rules(step: float, reach: float) -> list[Rule]:
    """For cheap nodes, of which a grid has many for the price of one call."""
    line = line_rules(*SKEWED_GRID)
    return [Trapezoid(step, reach, _PLANE_NODES), Sliced(line, line)]


def batch_rules(d: int, max_nodes: int) -> list[Rule]:
    """For many integrals, most of them nearly Gaussian, that can each afford so many nodes."""
    if d == 1:
        return line_rules(0.4, 6.6)
    order = int(max_nodes ** (1 / d) + 1e-9)
    if d == 2:
        line = line_rules(0.5, 6.0, 400)
        return [Hermite(order), Trapezoid(0.46, 5.9, max_nodes), Sliced(line, line)]
    if order >= _TRAPEZOID_ORDER:
        return [Hermite(order), Trapezoid(0.46, 5.9, max_nodes)]
    sampling = [Sobol(max_nodes)] * (order < 5 or max_nodes > 8000)
    return [*[Hermite(order, last_resort=True)] * (order >= 5), *sampling]


def outer_rules(d: int, groups: float, budget: int = 0) -> list[Rule]:
    """For one integral. Nodes are cheap unless there is a `budget`: the most for one slice."""
    step, reach = first_grid(groups)
    if d == 1:
        return line_rules(step, reach, 40_000)
    if not budget:
        if d == 2:
            return plane_rules(step, reach)
        return [Sliced(line_rules(*SKEWED_GRID), batch_rules(d - 1, 40_000 if d > 3 else 8000))]
    across = line_rules(step + 0.1, GAUSSIAN_GRID[1], 400)
    sliced = Sliced(across, batch_rules(d - 1, budget) if d > 2 else line_rules(0.56, 6.7))
    nearly_gaussian = groups >= 100 and 8**d <= 20 * budget
    return [Hermite(11), sliced] if nearly_gaussian else [sliced]
