"""The plan a[i] b[j] exp(scale * score[i, j] + f[i] + g[j]) whose sums are a and b, for dense scores of any range.

Sinkhorn's iteration runs on a kernel that holds most of f and g, so that what is left stays in range. A large scale is
approached in stages. Where the iteration is slow, the plan is nearly sparse, and Newton's method takes over on the
entries that matter. The stages and the truncation follow Schmitzer, "Stabilized sparse scaling algorithms for entropy
regularized transport problems" (2019).
"""

import math

import numpy as np

from sinkrank.linalg.iteration._iteration import Iteration, Map
from sinkrank.linalg.iteration._maps import RelaxedMap, SinkhornMap, SymmetricMap
from sinkrank.matrix import Sparse
from sinkrank.results import Floats
from sinkrank.scaling._gibbs import Gibbs
from sinkrank.scaling.factors import on_grid
from sinkrank.scaling.newton import NewtonScaling, RelaxedNewton
from sinkrank.scaling.scores import Scores

DIRECT = 3000  # the widest spread of scaled scores that is solved without stages
FIRST_STAGE = 300
STAGE_RATIO = 3
STAGE_TOL = 0.05
WIDE = 30  # the spread of the logs of factors at which they are moved into the kernel
SATURATED = 100  # beyond which a relaxed factor may have stood still only because its product underflowed
NEGLIGIBLE = 1e-30  # a point that sends a smaller share of its weight has no say in convergence
PATIENCE = 100  # steps
STEPS_PER_DENSITY = 4000  # that Newton's method costs on all the entries
MOST_KEPT = 30_000_000  # entries
MOST_STEPS = 100_000
REACH = 12.0  # by which Newton's steps may raise the log of an entry, before the entries are chosen again
FEW_PER_POINT = 15  # entries, below which the reach may grow
MOST_TRUNCATIONS = 300


def log_products(scores: Scores, scale: float, logs: Floats, side: int) -> Floats:
    """The logs of exp(scale * scores) times exp(logs), for each row (side 0) or column (side 1), in any range."""

    def kernel(own_shifts: Floats) -> Gibbs:
        return scores.kernel(scale, logs, own_shifts) if side else scores.kernel(scale, own_shifts, logs)

    peaks = kernel(np.zeros(scores.shape[side])).peaks(0)[side]
    with np.errstate(divide="ignore"):
        products: Floats = peaks + np.log(kernel(-peaks).sums()[side])
    return products


class Entropic:
    """The weights are positive. With a ``softness`` s > 0, the sums are a exp(-s f) and b exp(-s g) instead.

    The potentials are ``offsets`` on the grid, plus the logs of ``row`` / a and ``col`` / b.
    """

    def __init__(self, scores: Scores, a: Floats, b: Floats, *, is_symmetric: bool = False) -> None:
        self._scores, self._a, self._b, self._is_symmetric = scores, a, b, is_symmetric
        self.steps, self.residual, self._prefers_newton = 0, math.inf, False
        self.excess_mass = 0.0  # of the plan over the rows' targets; only symmetric steps leave any

    def solve(
        self,
        scale: float,
        extremes: tuple[float, float],
        softness: float,
        tol: float,
        start: tuple[Floats, Floats] | None = None,
    ) -> bool:
        """``extremes`` bound the finite scores. Says whether the sums are right to ``tol``."""
        spread, (m, n) = abs(scale) * (extremes[1] - extremes[0]), self._scores.shape
        is_direct = spread <= DIRECT or self._is_symmetric or start is not None
        n_stages = 0 if is_direct else math.ceil(math.log(spread / FIRST_STAGE, STAGE_RATIO))
        peak = max(scale * extremes[0], scale * extremes[1]) / STAGE_RATIO**n_stages
        f, g = start or (np.full(m, -peak / 2), np.full(n, -peak / 2))
        with np.errstate(all="ignore"):
            for stage in range(n_stages, -1, -1):
                self.scale, self._softness = scale / STAGE_RATIO**stage, softness * STAGE_RATIO**stage
                self._move_to((0.0, 0.0), f, g)
                # Near a vertex, to put a small error right may take a move in proportion to the scale.
                is_early = stage > 0 and spread <= DIRECT * STAGE_RATIO**stage
                has_converged = self._reach(max(tol, STAGE_TOL) if is_early else tol)
                f, g = (STAGE_RATIO * side for side in self.potentials())
        return has_converged

    def potentials(self) -> tuple[Floats, Floats]:
        return self.offsets[0] + np.log(self.row / self._a), self.offsets[1] + np.log(self.col / self._b)

    def _move_to(self, base: tuple[Floats | float, Floats | float], f: Floats, g: Floats) -> None:
        """Take these potentials, on top of some that are on the grid."""
        self.offsets = base[0] + on_grid(f), base[1] + on_grid(g)
        self.row, self.col = self._a * np.exp(f - on_grid(f)), self._b * np.exp(g - on_grid(g))
        self._iteration: Iteration | None = None

    def _reach(self, tol: float) -> bool:
        if not self._prefers_newton and self._iterate(tol, PATIENCE):
            return True
        reach = REACH
        for attempt in range(MOST_TRUNCATIONS):
            self._settle_negligible()
            if self._iterate(tol, 0):
                return True
            if (logs := self._truncated(tol, reach)) is None:
                break
            cost = STEPS_PER_DENSITY * logs.size / math.prod(logs.shape)
            if attempt == 0 and cost > PATIENCE and not self._prefers_newton:
                if self._iterate(tol, cost):
                    return True
                continue
            self._prefers_newton = True
            self._newton_steps(logs, tol, reach)
            reach *= 2 if logs.size < FEW_PER_POINT * sum(logs.shape) and reach < 1e9 else 1
        return self._iterate(tol, MOST_STEPS * (logs is None))

    def _iterate(self, tol: float, patience: float) -> bool:
        """Take a step, and go on while the recent rate promises to reach ``tol`` within ``patience`` more."""
        taken, length, best, has_recentred = 0, 1, math.inf, False
        while True:
            iteration = self._iteration = self._iteration or Iteration(self._map(), self.col)
            before, iteration.is_far = iteration.steps, self.residual > 1e-2 and not self._prefers_newton
            has_converged = iteration.run(tol, before + length)
            taken, self.steps = taken + iteration.steps - before, self.steps + iteration.steps - before
            if iteration.residual == math.inf:
                if has_recentred and before == 0:
                    return False
                self._recentre()
                length, has_recentred = 1, True
                continue
            self.row, self.residual, has_recentred = iteration.side_report.copy(), iteration.residual, False
            self.col = self.row if self._is_symmetric else iteration.point.copy()
            if self._is_symmetric:  # a half step divides each factor by the root of its sum over its target
                self.excess_mass = float((self._a * ((self.row / iteration.next_point) ** 2 - 1)).sum())
            if has_converged and self._softness and self._absorb_if_wide(SATURATED):
                has_converged, self.residual = False, 1.0
            if has_converged or taken >= 2 * patience:
                return has_converged
            if length >= 16 and math.log(self.residual / tol) * length > patience * math.log(best / self.residual):
                return False
            best, length = self.residual, min(4 * length, max(16, int(patience) // 8))
            self._absorb_if_wide(WIDE)

    def _map(self) -> Map:
        self.kernel = self._scores.kernel(self.scale, *self.offsets)
        if self._is_symmetric:
            return SymmetricMap(self.kernel, (self._a, self._b), is_sure=True)
        if not (s := self._softness):
            return SinkhornMap(self.kernel, (self._a, self._b))
        # With f = offset + log(row / a), row * (K col) = a exp(-s f) is row**(1 + s) = target / (K col).
        row_targets = (1 + s) * np.log(self._a) - s * self.offsets[0]
        col_targets = (1 + s) * np.log(self._b) - s * self.offsets[1]
        power = min(1 / (1 + s), math.nextafter(1, 0))
        return RelaxedMap(self.kernel, row_targets, col_targets, power, NEGLIGIBLE * self._b)

    def _absorb_if_wide(self, limit: float) -> bool:
        rests = [np.log(self.row / self._a), np.log(self.col / self._b)]
        for rest, offset in zip(rests, self.offsets, strict=True):
            rest[self._softness * (offset + rest) > -math.log(NEGLIGIBLE)] = 0
        if is_wide := bool(max(np.ptp(rest) + abs(rest.mean()) for rest in rests) > limit):
            self._move_to(self.offsets, *rests)
        return is_wide

    def _recentre(self) -> None:
        """Take the step with maxima in place of sums, which cannot leave the range."""
        g, power = self.potentials()[1], 1 / (1 + self._softness)
        row_peaks, col_peaks = self._scores.kernel(self.scale, np.zeros(len(self._a)), g).peaks(power)
        self._move_to((0.0, 0.0), -power * row_peaks, -power * (col_peaks - g))

    def _settle_negligible(self) -> None:
        """Take Sinkhorn's step in logs for the points whose sums are too small for the kernel, or for Newton."""
        for own, other_weights in (0, self._b), (1, self._a):
            potentials = self.potentials()
            is_negligible = self._softness * potentials[own] > -math.log(NEGLIGIBLE)
            if is_negligible.any():
                logs = potentials[1 - own] + np.log(other_weights)
                wanted = -log_products(self._scores, self.scale, logs, own) / (1 + self._softness)
                rests = [np.log(self.row / self._a), np.log(self.col / self._b)]
                rests[own] = np.where(is_negligible & np.isfinite(wanted), wanted - self.offsets[own], rests[own])
                self._move_to(self.offsets, *rests)

    def _log_sums(self) -> tuple[Floats, Floats]:
        """The logs of the sums that the potentials ask for, or infinity where those are negligible."""
        logs = []
        for weights, side in zip((self._a, self._b), self.potentials(), strict=True):
            shares = -self._softness * side
            logs.append(np.where(shares > math.log(NEGLIGIBLE) - REACH, np.log(weights) + shares, np.inf))
        return logs[0], logs[1]

    def _truncated(self, tol: float, reach: float) -> Sparse | None:
        """The logs of the entries of the plan that could come to matter to a row's sum or a column's."""
        depth, (log_a, log_b) = reach + 3 - math.log(tol), self._log_sums()
        plan = self._scores.kernel(self.scale, self.offsets[0] + np.log(self.row), self.offsets[1] + np.log(self.col))
        if (arrays := plan.logs_above(log_a - depth, log_b - depth, MOST_KEPT)) is None:
            return None
        return Sparse(*arrays, len(log_b))

    def _newton_steps(self, logs: Sparse, tol: float, reach: float) -> None:
        log_a, log_b = self._log_sums()
        rows, cols = np.flatnonzero(log_a < np.inf), np.flatnonzero(log_b < np.inf)
        if not (len(rows) and len(cols)):
            return
        newton: NewtonScaling
        if self._softness:
            newton = RelaxedNewton(logs.take(rows, cols), np.exp(log_a[rows]), np.exp(log_b[cols]), self._softness)
        else:
            newton = NewtonScaling(logs, self._a, self._b, math.inf)
        newton.start_as_given()
        newton.reach_sums(tol / 4, reach)
        f, g, (row_changes, col_changes) = np.log(self.row / self._a), np.log(self.col / self._b), newton.log_factors()
        f[rows] += row_changes
        g[cols] += col_changes
        self._move_to(self.offsets, f, g)
        self.steps += newton.steps
