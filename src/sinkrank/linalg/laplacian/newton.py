"""Newton's method for potentials on a graph: Bradley-Terry, least squares and balancing all have this form."""

from typing import Protocol

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg._vectors import dot, largest_ratio
from sinkrank.linalg.laplacian import _clusters
from sinkrank.linalg.laplacian._arcs import LOGISTIC, SPRING, SQUARED_ERROR
from sinkrank.linalg.laplacian.solver import Laplacian
from sinkrank.matrix import Sparse, _entries
from sinkrank.results import Floats, Ints

MAX_STEPS = 2000
ROUNDING = 2e-16
USEFUL_GAP = 1e-5  # a looser bound would ask for more digits than an estimate costs
WILD = 20  # a step that reaches further may be rounding error across a weak link


class Objective(Protocol):
    """A smooth convex function. Each term's curvature changes by at most a factor e when its argument moves by 1."""

    def move_to(self, x: Floats) -> Floats:
        """Make x the current point, and return minus the gradient there."""

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        """Return the step from the current point, and a bound on the error in that step."""

    def reach(self, step: Floats) -> float:
        """Bound how far the step moves the argument of any term that is not quadratic."""


def minimize(
    objective: Objective, x: Floats, accuracy: float, max_steps: float = MAX_STEPS
) -> tuple[Floats, int, bool]:
    """Return a point, the steps taken, and whether every entry is within ``accuracy`` of the minimum.

    A step of reach 1 or less always descends. Longer ones are capped, since a term too small to show in the slope can
    still be thrown far off, and are halved while the slope at their end is steeply uphill.
    """
    negative_gradient, previous, cap, steps = objective.move_to(x), None, 4.0, 0
    while steps < min(max_steps, MAX_STEPS):
        step, error = objective.newton_step(accuracy)
        least, greatest = _entries.extremes(step)
        size, steps = greatest - least, steps + 1
        if not size < np.inf:
            break
        reach = objective.reach(step)
        if error + 4 * reach * size <= accuracy:
            return x + step, steps, True
        length = 1.0
        if reach > 1:
            if previous is not None:
                cap = 2 * cap if dot(step, previous) > 0 else 1.0
            length, slope = min(1.0, cap / reach), dot(negative_gradient, step)
            cap = min(cap, reach, WILD)
        while True:
            trial = x + (step if length == 1 else length * step)
            negative_gradient = objective.move_to(trial)
            if length * reach <= 1 or dot(negative_gradient, step) >= -0.3 * slope:
                break
            length /= 2
        x, previous = trial, step
    return x, steps, False


def is_swamped(noise_growth: float, accuracy: float) -> bool:
    """Whether rounding in sums at the nodes could spoil the accuracy, so that each arc's flow must be kept apart."""
    return not 4 * ROUNDING * noise_growth < accuracy


class Network:
    """The sum over arcs of a cost of ``x[tail] - x[head]`` (see ``_arcs``), less ``supplies @ x``.

    ``graph`` holds each arc's coefficient. ``scale`` bounds the flows at each node, and so their rounding errors.
    """

    def __init__(
        self, law: int, graph: Sparse, scale: Floats, supplies: Floats | None = None, labels: Ints | None = None
    ) -> None:
        self.law, self.graph, self.scale, self.supplies = law, graph, scale, supplies
        self.laplacian = Laplacian(graph, scale, labels)
        self._is_quadratic = law in (SPRING, SQUARED_ERROR)
        self.weights = np.empty(graph.size)
        self._flows: Floats | None = None
        self._stiffening = 1.0
        self._gap, self.noise_growth, self._point_of_gap = 0.0, 1.0, np.empty(0)

    def move_to(self, x: Floats) -> Floats:
        self._x = x
        self.outflow, self.degrees = self.laplacian.arcs.linearise(
            self.law, self.graph.data, x, self.weights, self._flows
        )
        if self.supplies is not None:
            self.outflow += self.supplies
        self.residual = largest_ratio(self.outflow, self.scale)
        return self.outflow

    def reach(self, step: Floats) -> float:
        if self._is_quadratic:
            return 0.0
        least, greatest = _entries.extremes(step)
        return greatest - least if greatest - least <= 1 else self.laplacian.arcs.steepest(step)

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        if self._flows is not None:
            return self._step_by_flows(self._flows)
        self.laplacian.set_weights(self.weights, self.degrees)
        if self.residual > 1e-3 and not self._is_quadratic:
            step = self.laplacian.solve(self.outflow, min(0.1, self.residual))
            least, greatest = _entries.extremes(step)
            if greatest - least < WILD or self.reach(step) < WILD:
                return step, np.inf
        if not self._is_gap_current():
            self._point_of_gap, (self._gap, self.noise_growth) = self._x, self._conditioning(accuracy)
            if is_swamped(self.noise_growth, accuracy):
                self._flows = np.empty(self.graph.size)
                self.move_to(self._x)
                return self.newton_step(accuracy)
        needed = accuracy * self._gap / (2 * self.residual + 1e-300)
        reduction = min(0.1, max(needed, 1e-11 if self._is_quadratic else self.residual, 1e-11))
        step = self.laplacian.solve(self.outflow, reduction)
        return step, (4 * ROUNDING if self.laplacian.is_direct else reduction) * self.residual / self._gap

    def _conditioning(self, accuracy: float) -> tuple[float, float]:
        """A hub, such as a prior adds as the last node, gives a bound that saves the solve behind an estimate.

        By the maximum principle, no node is further from the hub than the largest ratio of a node's residual to the
        weight of its arc from the hub.
        """
        first, n = self.graph.indptr[-2], len(self.scale)
        if not self.laplacian.is_direct and np.array_equal(self.graph.indices[first:], np.arange(n - 1)):
            gap = float((self.weights[first:] / self.scale[:-1]).min()) / 2
            if gap > USEFUL_GAP and not is_swamped(1 / gap, accuracy):
                return gap, 1 / gap
        return self.laplacian.conditioning()

    def _is_gap_current(self) -> bool:
        return len(self._point_of_gap) > 0 and self.reach(self._x - self._point_of_gap) <= 1

    def _step_by_flows(self, flows: Floats) -> tuple[Floats, float]:
        """Keep each arc's flow within a modest multiple of its weight, so that rounding on one never swamps another."""
        exact = np.zeros(len(flows))
        if self.law == LOGISTIC:
            # An upset against long odds has a flow just short of its coefficient. Only the shortfall is inexact.
            upsets = np.flatnonzero(flows > 0.99 * self.graph.data)
            exact[upsets] = self.graph.data[upsets]
            flows[upsets] = -self.weights[upsets] * (exact[upsets] / flows[upsets])
        if self.supplies is not None or exact.any():
            supplies = np.zeros(len(self.scale)) if self.supplies is None else self.supplies
            heaviest_first = np.argsort(-self.weights).astype(np.int64, copy=False)
            _clusters.route(self.graph.entry_rows(), self.graph.indices, heaviest_first, supplies, exact, flows)
        step, stiffening = self.laplacian.solve_flows(self.weights, flows), 0.0
        # Upsets have almost no curvature to hold the step back. Lend them the least that does.
        while stiffening < 1 and exact.any() and not self.reach(step) < WILD:
            self._stiffening = stiffening = 10 * stiffening or max(self._stiffening / 1e4, 1e-300)
            step = self.laplacian.solve_flows(self.weights + stiffening * exact, flows)
        return step, np.inf if stiffening else 0.0


def solve_network(network: Objective, start: Floats, accuracy: float) -> Floats:
    """``minimize``, raising if it does not get there."""
    with np.errstate(under="ignore"):
        x, steps, has_converged = minimize(network, start, accuracy)
    if not has_converged:
        raise ConvergenceError(f"Newton's method did not reach an accuracy of {accuracy:g} in {steps:,} steps")
    return x
