"""Balancing in logs by Newton's method, for the matrices on which Sinkhorn's iteration is slow.

Rows and columns are the nodes of a graph and the entries its arcs. With the potentials x = (log_row, -log_col),
the scaling minimises the sum of ``exp(log A[i, j] + x[i] - x[j])`` less the sums times x (Smith's theorem 3, VI).
"""

import math

import numpy as np

from sinkrank.graph.assignment.linear_sum import hungarian_scaling
from sinkrank.graph.cycles.max_balance import max_balance
from sinkrank.graph.structure.components import connected_labels
from sinkrank.linalg._vectors import dot
from sinkrank.linalg.laplacian._arcs import EXPONENTIAL
from sinkrank.linalg.laplacian.newton import ROUNDING, Network, minimize
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints, max_by, sum_by

MAX_STEPS = 1000
MILD_SPREAD = 30.0  # logs that span no more than this need no special start
SAFE_SUM = 1e240  # from its inverse to this, a sum is not affected by terms that underflow


def on_grid(logs: Floats | float) -> Floats:
    """Round to multiples of 2**-8. These add up exactly, and so do their sum and a log entry that it nearly cancels."""
    return np.asarray(np.rint(logs * 256) / 256)


def power_for_sums(least: float, greatest: float) -> int:
    """The power of two that brings the greatest sum near 1, or as much higher as the least one needs to be safe.

    Sums too far apart for that are centred on 1.
    """
    bottom, top, safe = (math.frexp(value)[1] for value in (least, greatest, SAFE_SUM))
    return min(max(-top, -safe - bottom), -(top + bottom) // 2)


class NewtonScaling:
    """Moves the potentials ``x`` towards the scaling of a matrix of logs, which is known to exist."""

    def __init__(self, logs: Sparse, row_sums: Floats, col_sums: Floats, max_steps: float) -> None:
        self._logs, (m, n) = logs, logs.shape
        self._is_even = bool(np.ptp(row_sums) == np.ptp(col_sums) == 0)
        # The factors across a weak link depend on the last bit of the sums, so those are rescaled without rounding.
        given = row_sums[0]
        if self._is_even:
            row_sums, col_sums = np.full(m, float(n)), np.full(n, float(m))
        sums = np.concatenate([row_sums, col_sums])
        self._sums = np.ldexp(sums, power_for_sums(sums.min(), row_sums.max()))
        self._log_unit = np.log(given) - np.log(self._sums[0])
        self._supplies = np.concatenate([self._sums[:m], -self._sums[m:]])
        self._graph = logs.bipartite()
        count, labels = connected_labels(self._graph)
        self._network = Network(EXPONENTIAL, self._graph, self._sums, self._supplies, labels if count > 1 else None)
        self._steps_left = max_steps
        self.x, self.steps = np.zeros(m + n), 0
        self._absorbed = np.zeros(m + n)

    def log_factors(self) -> tuple[Floats, Floats]:
        """The logs of the row and column factors, beyond those that have been absorbed."""
        m = self._logs.shape[0]
        return self.x[:m] + self._log_unit, -self.x[m:]

    def absorbed(self) -> tuple[Floats, Floats]:
        m = self._logs.shape[0]
        return self._absorbed[:m], -self._absorbed[m:]

    def absorb(self) -> None:
        """Move the potentials into the entries. Large ones would round each entry by more than a tolerance."""
        coarse = on_grid(self.x)
        self._absorbed += coarse
        self.x -= coarse
        gaps = self._absorbed.take(self._logs.entry_rows()) - self._absorbed.take(self._graph.indices)
        self._network.graph = self._graph.with_data(self._logs.data + gaps)

    def start_from(self, log_col: Floats) -> None:
        self.x[self._logs.shape[0] :] = -log_col
        self._normalise(self._logs.data)

    def start_afresh(self, *, for_factors: bool) -> None:
        """Find a start whose distance from the answer does not grow with the range of the entries."""
        if self._is_even and self._logs.shape[0] == self._logs.shape[1]:
            self.start_from(_hungarian_start(self._logs, for_factors))
            return
        # No assignment stands behind general sums. Instead, solve for a small power of the matrix and raise it.
        self.start_from(np.zeros(self._logs.shape[1]))
        reduced = self._logs.data + self.x[self._logs.entry_rows()] - self.x[self._graph.indices]
        n_stages = int(np.log(max(1.0, np.ptp(reduced) / MILD_SPREAD)) / np.log(3) + 0.99)
        self.x /= 3.0**n_stages
        for stage in range(n_stages, 0, -1):
            self._network.graph = self._graph.with_data(self._logs.data / 3.0**stage)
            self._normalise(self._network.graph.data)
            self.reach_sums(0.02)
            self.x *= 3
        self._network.graph = self._graph
        self._normalise(self._logs.data)

    def reach_sums(self, tol: float) -> bool:
        """Newton steps damped in proportion to the residual (Levenberg and Marquardt), between Sinkhorn steps.

        The damping bounds each step, and leaves alone the directions that are too weak to matter to the sums.
        The Sinkhorn steps look after rows and columns whose sums are too small to show in the slope.
        """
        network, damping = self._network, 0.1
        network.move_to(self.x)
        for _ in range(MAX_STEPS):
            attainable = 4 * ROUNDING * (1 + abs(self.x).max())
            if network.residual <= max(tol, attainable) or not self._take_step():
                break
            negative_gradient = self._sinkhorn_step()
            typical = np.sqrt(dot(negative_gradient, negative_gradient / self._sums) / self._sums.sum())
            ground = max(damping * max(typical, network.residual / 100), 1e-15) * self._sums
            network.laplacian.set_weights(network.weights, network.degrees, ground)
            step = network.laplacian.solve(
                negative_gradient, min(0.1, max(network.residual, 0.1 * tol / (network.residual + tol)))
            )
            slope, length = dot(negative_gradient, step), 1.0
            while length > 1e-12:
                negative_gradient = network.move_to(self.x + length * step)
                is_gentle = length * np.ptp(step) <= 1
                if is_gentle or (network.residual < 1e3 and dot(negative_gradient, step) >= -0.5 * slope):
                    break
                length /= 3
            self.x += length * step
            damping = min(max(damping / 4, 1e-7) if length == 1 else 3 * damping / length, 1e3)
        return network.residual <= tol

    def reach_factors(self, accuracy: float) -> bool:
        """Undamped steps, from a point whose sums are already close."""
        self.x, steps, has_converged = minimize(self._network, self.x, accuracy, self._steps_left - self.steps)
        self.steps += steps
        return has_converged

    def _take_step(self) -> bool:
        has_room = self.steps < self._steps_left
        self.steps += has_room
        return has_room

    def _sinkhorn_step(self) -> Floats:
        m = self._logs.shape[0]
        for part, sign in ((slice(m), 1), (slice(m, None), -1)):
            self.x[part] += sign * (np.log(self._sums[part]) - np.log(self._network.degrees[part].clip(min=1e-300)))
            negative_gradient = self._network.move_to(self.x)
        return negative_gradient

    def _normalise(self, logs: Floats) -> None:
        m = self._logs.shape[0]
        log_row, log_col = step_in_logs(self._logs.with_data(logs), self._sums[:m], self._sums[m:], -self.x[m:])
        self.x[:m], self.x[m:] = log_row, -log_col


def step_in_logs(logs: Sparse, row_sums: Floats, col_sums: Floats, log_col: Floats) -> tuple[Floats, Floats]:
    """The log factors after one Sinkhorn step from the given ones, which cannot overflow."""
    (m, n), rows, cols = logs.shape, logs.entry_rows(), logs.indices
    log_row = np.log(row_sums) - _log_sums(logs.data + log_col[cols], rows, m)
    return log_row, np.log(col_sums) - _log_sums(logs.data + log_row[rows], cols, n)


def _log_sums(logs: Floats, labels: Ints, count: int) -> Floats:
    peaks = max_by(labels, logs, count)
    sums: Floats = peaks + np.log(sum_by(labels, np.exp(logs - peaks[labels]), count))
    return sums


def _hungarian_start(logs: Sparse, for_factors: bool) -> Floats:
    """Log column factors under which no entry is above 1 and a permutation is all ones (Smith 10.8).

    Many factors do that. The max-balanced ones also even out every weak link, to within the number of entries.
    """
    scaling = hungarian_scaling(logs, log=True)
    if not for_factors:
        return scaling.log_col
    rows = logs.entry_rows()
    reduced = logs.data + scaling.log_row[rows] + scaling.log_col[logs.indices]
    on_columns = Sparse.from_triples(scaling.cols[rows], logs.indices, reduced, logs.shape)
    log_col = scaling.log_col.copy()
    for cols, block in on_columns.diagonal_blocks(connected_labels(on_columns)[1]):
        if len(cols) > 1:
            log_col[cols] -= max_balance(block).potentials
    return log_col
