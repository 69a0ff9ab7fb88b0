"""Perron vectors of hard matrices: a max-plus start, and then Noda's iteration or repeated squaring.

All the work is on ``B[i, j] = A[i, j] x[j] / x[i]`` for the current x, whose Perron vector is near all ones. So small
entries of x are as accurate as large ones. The largest row sum of B is the exponential of Smith's F (theorem 13).
"""

import itertools
from collections.abc import Callable

import numpy as np

from sinkrank.graph.cycles.cycle_mean import max_cycle_mean
from sinkrank.graph.cycles.max_balance import max_balance
from sinkrank.graph.structure.components import is_strongly_connected
from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration
from sinkrank.linalg.options import Goal
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Sparse
from sinkrank.matrix.machine import reserve_blas_memory
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats
from sinkrank.spectral._ratios import scaled_ratios
from sinkrank.spectral.peak import FEWEST, Estimate, PeakSearch

MAX_ELIMINATIONS = 500
EARLY_ELIMINATIONS = 6  # a start that is still far off after these may be worse than the max-plus one
LATE_ELIMINATIONS = 20  # and one that is far off after these has a long way to go in logs
MAX_LEAPS = 50
MAX_SQUARINGS = 60
SOLVES_PER_ELIMINATION = 12


class PerronSearch:
    """A positive vector ``x`` and its bounds on the root, for two or more rows with a positive eigenvector.

    The bounds are ``upper`` and ``upper - spread``, in units of ``2**unit``.
    """

    def __init__(self, matrix: Sparse, is_log: bool, goal: Goal) -> None:
        self._matrix, self._is_log = matrix, is_log
        self._entries = WideVector.exp(matrix.data) if is_log else WideVector.of(matrix.data)
        self._tol, self._accuracy, self._max_steps = goal
        self.steps, self._has_tried_max_plus = 0, False

    def move_to(self, x: WideVector) -> None:
        self.x = x
        self.unit, self._scaled, diagonal, high, low = scaled_ratios(
            self._matrix.indptr, self._matrix.indices, *self._entries, *x
        )
        top = np.where(high == high.max(), low, -np.inf).argmax()
        self._slack = (high[top] - high) + (low[top] - low)
        self.upper, self.spread = float(diagonal + high[top]), float(self._slack.max())

    def start_from_max_plus(self, *, is_balanced: bool) -> None:
        """Scale so that no entry is above the largest cycle mean, which is within a factor n of the root."""
        self._has_tried_max_plus = True
        logs = self._matrix if self._is_log else self._matrix.with_data(np.log(self._matrix.data))
        if is_balanced := is_balanced and is_strongly_connected(logs):
            self.move_to(WideVector.exp(-max_balance(logs).potentials))
        if not is_balanced or self._scaled.min() < 1e-280:  # an eigenvector leaves a large entry in every row
            self.move_to(WideVector.exp(-max_cycle_mean(logs).potentials))

    def start_from_ceiling(self, ceiling: Floats, symbolic: SymbolicFactor | None) -> None:
        """Begin with a vector that has the right root and peak, and tails that are too high."""
        self.move_to(WideVector.of(ceiling))
        if symbolic is not None and self.spread > 1e-3 * self.upper:
            self._fill_in_tails(symbolic)

    def by_noda(self, symbolic: SymbolicFactor) -> bool:
        """Inverse iteration with the upper bound as the shift. That lowers F at every step, in the end quadratically.

        The shifted matrix is given by its arcs and its row sums, which the elimination takes without subtracting.
        """
        n = self._matrix.shape[0]
        is_accurate, was_stuck = self._accuracy is None, False
        for count in range(MAX_ELIMINATIONS):
            if is_accurate and self._has_bounds():
                return True
            if self.steps >= self._max_steps:
                break
            if count == EARLY_ELIMINATIONS and not self._has_tried_max_plus and self.spread > 1e-6 * self.upper:
                self._keep_if_better(lambda: self.start_from_max_plus(is_balanced=True))
            if count == LATE_ELIMINATIONS and self.spread > 1e-6 * self.upper:
                self._keep_if_better(lambda: self._leap_in_logs(symbolic))
            was_at_rounding, previous_spread = self.spread <= 2e-15 * self.upper, self.spread / self.upper
            previous_upper = self._log_upper()
            # Where rounding leaves no slack at all, a little keeps the matrix regular.
            slack = self._slack + max(1e-30 * self._off_diagonal_scale(), 1e-250)
            factor = symbolic.directed(self._scaled, slack)
            iteration = Iteration(FunctionMap(factor.solve, n, symbolic.fronts.size), None, previous_spread < 1e-2)
            limits = self._max_steps - self.steps, SOLVES_PER_ELIMINATION * (4 if was_at_rounding else 1)
            is_accurate = iteration.settle(self._tol, self._accuracy, *limits) or self._accuracy is None
            self.steps += iteration.steps
            improved = iteration.next_point if iteration.residual < np.inf else factor.solve(np.ones(n))
            del factor, iteration  # before the next is made
            self.move_to(self.x.times(WideVector.of(improved)))
            has_root = previous_upper - self._log_upper() < 1e-9
            if has_root and self.spread > 1e-3 * self.upper:
                self._fill_in_tails(symbolic)
            if was_stuck and was_at_rounding and not is_accurate:
                if self._has_tried_max_plus:
                    break
                self.start_from_max_plus(is_balanced=True)  # which treats equal parts alike, down to their rounding
                was_at_rounding = False
            was_stuck = was_at_rounding
        return is_accurate and self._has_bounds()

    def by_iteration(self, patience: float) -> bool:
        """Search from the peak of the scaled matrix, for one that is dear to eliminate."""
        if self.steps + FEWEST >= self._max_steps:
            return False
        scaled = self._matrix.with_data(self._scaled)
        goal = Goal(self._tol / 2, self._accuracy, self._max_steps - self.steps)
        exact = scaled if self._scaled.min() > 1e-300 else None
        start = Estimate(np.ones(scaled.shape[0]), self.upper - self.spread, self.upper)
        with np.errstate(all="ignore"):
            search = PeakSearch(Operator(scaled), False, exact, start, goal)
            found = search.attempt(patience)
        self.steps += search.passes
        if found:
            self.move_to(self.x.times(found.vector()))
            if self._accuracy is None:  # the lower bound may have come from another vector
                self.spread = self.upper * (1 - found.low / found.high)
        return found is not None and self._has_bounds()

    def by_squaring(self) -> bool:
        """Smith 10.3: square B + I until its columns agree. The shift lets a periodic matrix converge too."""
        n = self._matrix.shape[0]
        reserve_blas_memory()
        power = self._matrix.with_data(self._scaled).to_array() + self._scaled.max() * np.eye(n)
        while self.steps < min(self._max_steps, MAX_SQUARINGS):
            # In slices, so that Ctrl-C can land between them.
            power = np.concatenate([rows @ power for rows in np.array_split(power, 1 + n**3 // 3_000_000_000)])
            sums = power.sum(axis=1)
            if not sums.min() > 1e-280 * sums.max():
                break
            self.steps += 1
            self.move_to(self.x.times(WideVector.of(sums)))
            power *= sums / sums.max() / sums[:, None]
            power /= power.sum(axis=1).max()
            disagreement = np.ptp(power, axis=0).sum()
            if self._has_bounds() and (self._accuracy is None or disagreement <= self._accuracy):
                # Each squaring doubles the effect of the rounding in the first.
                return self._accuracy is None or 2.0**self.steps * 1e-17 <= self._accuracy
        return False

    def _log_upper(self) -> float:
        return float(np.log(self.upper) + self.unit * np.log(2))

    def _keep_if_better(self, move: Callable[[], None]) -> None:
        x, log_upper = self.x, self._log_upper()
        move()
        if self._log_upper() >= log_upper:
            self.move_to(x)

    def _leap_in_logs(self, symbolic: SymbolicFactor) -> None:
        """Newton's method on the logs of the row sums. One of Noda's solves changes log x by only about log n.

        A slight ground stands in for the unknown root, and keeps the elimination free of subtraction.
        """
        for _ in range(MAX_LEAPS):
            sums = Operator(self._matrix.with_data(self._scaled)).sums()[0]
            if self.spread < 1e-9 * self.upper or sums.min() < 1e-200 or self.steps >= self._max_steps:
                return
            step = symbolic.directed(self._scaled, 1e-6 / len(sums) * sums).solve(sums * np.log(sums / sums.min()))
            self.steps += 1
            self.move_to(self.x.times(WideVector.exp(step - step.max())))

    def _has_bounds(self) -> bool:
        return self.spread <= max(0.9 * self._tol - 8e-16, 5e-16) * (self.upper - self.spread)

    def _off_diagonal_scale(self) -> float:
        return float(self._scaled[self._matrix.entry_rows() != self._matrix.indices].max())

    def _fill_in_tails(self, symbolic: SymbolicFactor) -> None:
        """With the root known, one solve from the peak alone gives every tail, however far it falls.

        Plain arithmetic reaches only so far, but where fronts are wide it is quicker to use it several times.
        """
        ones, peak = np.ones(self._matrix.shape[0]), None
        fronts = symbolic.fronts
        wide_cost = (fronts.size + 0.15 * fronts.flops) / (fronts.size + 0.003 * fronts.flops)
        for count in itertools.count(1):
            weights, slack = self._scaled.clip(min=1e-300), self._slack + 1e-17 * self.upper
            factor = symbolic.directed(weights, slack)
            if peak is None:
                peak = np.zeros(len(ones))
                peak[(factor.solve(ones) * factor.solve(ones, left=True)).argmax()] = 1
            tails = factor.solve(peak)
            del factor
            self.steps += 1
            share_reached = np.mean(tails > 1e-250)
            if share_reached < 1 and count > wide_cost * share_reached:
                self.move_to(self.x.times(symbolic.directed(weights, slack, wide=True).solve_wide(peak)))
                return
            self.move_to(self.x.times(WideVector.of(tails + 1e-280)))  # a sum of upper bounds is one too
            if share_reached == 1:
                return
