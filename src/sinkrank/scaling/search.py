"""The escalation behind ``balance``: iterate, look at the structure if that is slow, and then turn to Newton."""

from typing import NamedTuple

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.graph.structure.max_flow import ScalingBlocks, scaling_blocks
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.iteration._maps import SinkhornMap, SymmetricMap
from sinkrank.linalg.options import MARGIN, MAX_FILLED
from sinkrank.matrix import Dense, validation
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats
from sinkrank.scaling.entropic import Entropic
from sinkrank.scaling.factors import Factors, on_grid
from sinkrank.scaling.kernels import Kernel, LogKernel
from sinkrank.scaling.newton import NewtonScaling, step_in_logs
from sinkrank.scaling.scores import Table

FIRST_LOOK = 40  # if more steps than this seem to remain, it is worth making sure that there is an answer
MAX_ABSORPTIONS = 1000  # times that the plain iteration may leave the range of float64
FEWEST_TO_TRUNCATE = 40_000  # entries
SAMPLE = 4096  # entries, which often settle a question about them all

Base = tuple[Floats | float, Floats | float]


class Settings(NamedTuple):
    tol: float
    for_factors: bool
    method: str
    max_steps: float


class Scaling:
    """The search for the factors of one matrix, which has rows and columns; the sums are positive, or None for 1, m/n.

    Call ``try_quickly``. Unless that says that all is done, make sure of the ``structure`` and call ``finish``.
    """

    def __init__(self, kernel: Kernel, sums: tuple[Floats, Floats] | None, settings: Settings) -> None:
        self._kernel, self._matrix, self._sums, self._settings = kernel, kernel.matrix, sums, settings
        self._offsets: tuple[Floats, Floats] | None = None  # logs of the factors already in the iterated matrix
        self._earlier_steps = 0
        self._earlier_residuals: list[float] = []
        self._is_symmetric = (sums is None or np.array_equal(*sums)) and kernel.seems_symmetric()
        self._is_sure = not self._is_symmetric or kernel.is_judged_in_full
        if settings.for_factors or settings.method != "auto" or settings.max_steps < np.inf:
            self._confirm_symmetry()

    @property
    def steps(self) -> int:
        return self._earlier_steps + self.iteration.steps

    @property
    def history(self) -> Floats | None:
        """The residual at each step, for the plain iteration."""
        return None if self.iteration.history is None else np.array(self._earlier_residuals + self.iteration.history)

    def try_quickly(self, log_start: Floats | None = None) -> bool:
        """Take a few steps, and say whether they have both converged and shown that every entry can be positive."""
        tol, for_factors, method, max_steps = self._settings
        if self._kernel.is_log or (log_start is not None and abs(log_start).max() > 200):
            log_col = np.zeros(self._matrix.shape[1]) if log_start is None else log_start
            self._absorb(self._kernel.in_logs(), None, log_col, is_final=False)
        else:
            self._begin(self._kernel.operator(), None if log_start is None else np.exp(log_start), is_final=False)
        has_converged = self.iteration.run(
            MARGIN * tol, 1 if method == "smith" else max_steps - self._earlier_steps, FIRST_LOOK
        )
        is_unread = isinstance(self._matrix, Dense) and self._operator.smallest == np.inf
        if (is_unread or self.iteration.residual == np.inf) and not self._kernel.is_log:
            validation.nonnegative(self._matrix, keep_float32=True)
        if not has_converged and self.steps < max_steps and not self._confirm_symmetry():
            self._earlier_steps = self.steps
            return self.try_quickly(log_start)
        is_done = has_converged and not for_factors and method != "smith"
        return is_done and (self._is_positive() or self._has_no_small_entry())

    def structure(self) -> ScalingBlocks | None:
        """Raise if the sums are impossible. Return the blocks if there are several."""
        if self._is_positive():
            return None
        m, n = self._matrix.shape
        blocks = scaling_blocks(self._matrix, *(self._full_sums() if m != n or self._sums else ()))
        return blocks if blocks.count > 1 else None

    def finish(self, blocks: ScalingBlocks | None) -> bool:
        """Converge, if the limit on steps and the precision allow it. The factors are known to exist."""
        with np.errstate(under="ignore"):
            return self._finish(blocks)

    def _finish(self, blocks: ScalingBlocks | None) -> bool:
        tol, for_factors, method, max_steps = self._settings
        if method != "smith":
            can_escalate = method == "auto" and (self._kernel.constant == 0 or self._matrix.shape[0] <= MAX_FILLED)
            patience = self._patience() if can_escalate else np.inf if method == "sinkhorn" else 20_000
            if method == "sinkhorn":
                self._run_absorbing()
            steps_left = max_steps - self._earlier_steps
            if not for_factors:
                has_converged = self.iteration.run(MARGIN * tol, steps_left, patience)
            else:
                labels = None if blocks is None else blocks.col_labels.astype(np.int32, copy=False)
                has_converged = self.iteration.settle(MARGIN * tol, tol, steps_left, patience, labels)
            if has_converged and for_factors and self._is_symmetric:
                return self._polish(None if self._offsets is None else self._kernel.in_logs(), *self.factors()[2:4])
            if has_converged or not can_escalate or self.steps + 1 >= max_steps:
                return has_converged
        return self._by_newton()

    def factors(self) -> Factors:
        """The factors at which the residual was last measured. Rows and columns have the same geometric mean."""
        if self.iteration.residual == np.inf:
            m, n = self._matrix.shape
            return Factors(np.full(m, np.nan), np.full(n, np.nan), np.full(m, np.nan), np.full(n, np.nan))
        factors = Factors(*self._map.factors(self.iteration))
        return factors if self._offsets is None else factors.after(*self._offsets)

    def _confirm_symmetry(self) -> bool:
        """Say whether a matrix that seemed symmetric is so."""
        is_confirmed = self._is_sure or self._matrix.is_symmetric()
        self._is_symmetric, self._is_sure = self._is_symmetric and is_confirmed, True
        return is_confirmed

    def _begin(self, operator: Operator, start: Floats | None, *, is_final: bool) -> None:
        _, for_factors, method, _ = self._settings
        self._operator = operator
        # One vector cannot show the error of factors on a bipartite pattern.
        if self._is_symmetric and (is_final or not for_factors):
            is_bold = method == "auto" and start is None and isinstance(self._matrix, Dense)
            self._map: SinkhornMap = SymmetricMap(
                operator, self._sums, is_sure=self._is_sure, is_quick=method == "auto", is_bold=is_bold
            )
        else:
            self._map = SinkhornMap(operator, self._sums, not for_factors)
        self.iteration = Iteration(self._map, start, method != "sinkhorn", method == "sinkhorn")

    def _absorb(
        self, logs: LogKernel, log_row: Floats | None, log_col: Floats, base: Base = (0.0, 0.0), *, is_final: bool
    ) -> None:
        """Iterate on the matrix with these factors applied. By default, the row factors make each row's peak 1.

        The factors are on top of the ``base``, which is on the grid. What is off the grid becomes the start.
        """
        if log_row is None:
            log_row = -logs.row_peaks(log_col)
        if self._is_symmetric:
            log_row = log_col = (log_row + log_col) / 2
            base = ((base[0] + base[1]) / 2,) * 2
        self._offsets = base[0] + on_grid(log_row), base[1] + on_grid(log_col)
        self._begin(logs.scaled(*self._offsets), np.exp(log_col - on_grid(log_col)), is_final=is_final)
        self.iteration.is_far = not (is_final or log_col.any())

    def _run_absorbing(self) -> None:
        """Take plain steps. One that leaves the range of float64 is taken again in logs, and its factors absorbed."""
        for _ in range(MAX_ABSORPTIONS):
            self.iteration.run(MARGIN * self._settings.tol, self._settings.max_steps - self._earlier_steps)
            if self.iteration.residual < np.inf:
                return
            logs, log_col = self._kernel.in_logs(), np.log(self.iteration.point.clip(1e-300, 1e300))
            if self._offsets is not None:
                log_col += self._offsets[1]
            self._earlier_steps = self.steps - 1
            self._earlier_residuals += (self.iteration.history or [])[:-1]
            self._absorb(logs, *step_in_logs(logs.matrix.to_sparse(), *self._full_sums(), log_col), is_final=False)

    def _polish(self, logs: LogKernel | None, log_row: Floats, log_col: Floats, base: Base = (0.0, 0.0)) -> bool:
        """Measure the residual of the given factors, taking the few steps that making them symmetric may call for."""
        self._earlier_steps = self.steps
        self._earlier_residuals += self.iteration.history or []
        if logs is None:
            self._offsets = None
            self._begin(self._kernel.operator(), np.exp((log_row + log_col) / 2), is_final=True)
        else:
            self._absorb(logs, log_row, log_col, base, is_final=True)
        steps_left = max(1, self._settings.max_steps - self._earlier_steps)
        return self.iteration.run(MARGIN * self._settings.tol, steps_left, 100)

    def _by_newton(self) -> bool:
        tol, for_factors, method, max_steps = self._settings
        logs = self._kernel.in_logs()
        if method == "auto" and not for_factors and max_steps == np.inf and self._by_truncation(logs):
            return True
        newton = NewtonScaling(entries := logs.matrix.to_sparse(), *self._full_sums(), max_steps - self.steps - 1)
        entry_range = np.ptp(validation.extremes(entries))
        if method == "auto" and self.iteration.residual < 0.5 and entry_range < 30:
            newton.start_from(self.factors()[3])
        else:
            newton.start_afresh(for_factors=for_factors)
        newton.absorb()
        try:
            newton.reach_sums(1e-4 if for_factors else tol / 10)
            has_converged = not for_factors or newton.reach_factors(tol / 10)
        except ConvergenceError:
            has_converged = False
        self._earlier_steps += newton.steps
        return self._polish(logs, *newton.log_factors(), newton.absorbed()) and has_converged

    def _by_truncation(self, logs: LogKernel) -> bool:
        """Few entries of a dense matrix with a wide range matter, once it is nearly balanced."""
        if not isinstance(logs.matrix, Dense) or logs.matrix.size < FEWEST_TO_TRUNCATE or logs.least == -np.inf:
            return False
        if logs.greatest - logs.least < 200 or max(map(np.ptp, map(np.log, self._full_sums()))) > 100:
            return False
        solver, tol = Entropic(Table(logs.matrix.array), *self._full_sums()), self._settings.tol
        has_converged = solver.solve(1, (logs.least, logs.greatest), 0, tol / 4)
        self._earlier_steps += solver.steps
        return has_converged and self._polish(logs, np.log(solver.row), np.log(solver.col), solver.offsets)

    def _patience(self) -> float:
        """About how many passes a solution by Newton's method would cost, or half that if a probe is to follow."""
        per_row = self._operator.n_entries / self._matrix.shape[0]
        return min(40 + sum(self._matrix.shape) / 2, 200 + 10 * per_row, 600) / (1 + self._settings.for_factors)

    def _is_positive(self) -> bool:
        is_checked = self._kernel.is_log or not isinstance(self._matrix, Dense) or self.iteration.residual < np.inf
        return is_checked and self._kernel.is_positive(self._operator)

    def _has_no_small_entry(self) -> bool:
        """An entry that must vanish in the limit is within the total error of the sums."""
        if isinstance(self._matrix, Dense) or self._offsets is not None:
            return False
        row, col = self.factors()[:2]
        total_error = (self.iteration.residual + 1e-14) * self._full_sums()[1].sum()
        large = 4 * float(total_error) / float(row.min()) / float(col.min())
        return bool(self._matrix.data[:SAMPLE].min() > large and validation.extremes(self._matrix)[0] > large)

    def _full_sums(self) -> tuple[Floats, Floats]:
        m, n = self._matrix.shape
        return self._sums or (np.ones(m), np.full(n, m / n))
