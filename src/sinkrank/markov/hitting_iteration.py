"""Iteration on M x = b, for a nonsingular M-matrix M = D - W, with a proof of every entry's relative error.

The inverse of M is nonnegative. So if a witness v has M v >= w > 0, and a residual is at most d w in every entry, then
the error is at most d v in every entry. Where b is positive, x is its own witness. Residuals that small need x in twice
the working precision, so BiCGSTAB only supplies the corrections of an iterative refinement.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sinkrank.linalg._vectors import dot, white_noise
from sinkrank.markov import _hitting
from sinkrank.matrix import Sparse
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

REDUCTION = 1e-8  # the most that is asked of one correction
RESOLVED = 1e-6  # an entry below this share of its scale may still be all error
MAX_ROUNDS = 60  # each resolves six more orders of magnitude, so these span the range of float64
# The share of the dropped fill that goes to the diagonal. It halves the steps on a mesh, where errors are smooth, but
# multiplies them on a random graph. There the share is 0, which gives symmetric Gauss-Seidel.
COMPENSATION = 0.96
SETTLING_STEPS = 500


class Solution(NamedTuple):
    """``error`` bounds the relative error of every entry. It is infinite if nothing was proved."""

    x: Floats
    error: float
    steps: int


def iterate(rates: Sparse, ground: Floats, b: Floats, tol: float, max_steps: float, is_mesh: bool) -> Solution:
    """Aim at a relative error of ``tol``. The solution is known to be positive."""
    system = _System(rates, ground, max_steps, is_mesh)
    with np.errstate(all="ignore"):
        x, error = system.solve(b, tol)
    return Solution(x, error, system.steps)


def regenerate(rates: Sparse, ground: Floats, b: Floats, tol: float, max_steps: float, is_mesh: bool) -> Solution:
    """Split the paths at their visits to one busy state r, for a ground that is reached too rarely to iterate on.

    With r as a second ground, let y be the solution, and p and q the chances of ending at the first ground and at r.
    Then x = y + q x[r], and x[r] = (b[r] + W[r] y) / (ground[r] + W[r] p). Nothing is subtracted, so the three relative
    errors just add. The new systems are well conditioned if the chain keeps coming back to r.
    """
    is_busiest = np.arange(len(b)) == _busiest(rates, ground)
    operator, parts = Operator(rates), []
    into, out_of = operator.products(1.0 * is_busiest, None)[0], operator.products(None, 1.0 * is_busiest)[1]
    backwards, steps = rates.transposed(), 0
    for side in (b, ground, into):
        is_source, values = (side > 0) & ~is_busiest, np.zeros(len(b))
        marks = is_source.view(np.uint8), is_busiest.view(np.uint8)
        is_positive = _hitting.distances(backwards.indptr, backwards.indices, *marks) >= 0
        error, states = 0.0, np.flatnonzero(is_positive)
        if len(states):
            leaving = (ground + operator.products((~is_positive).astype(np.float64), None)[0])[states]
            values[states], error, taken = iterate(
                rates.take(states, states), leaving, side[states], tol / 4, max_steps, is_mesh
            )
            steps += taken
        if not error < 0.1:
            return Solution(values, math.inf, steps)
        parts.append((values, error))
    (y, y_error), (p, p_error), (q, q_error) = parts
    with np.errstate(all="ignore"):
        x = y + (q + is_busiest) * ((b[is_busiest] + (out_of * y).sum()) / (ground[is_busiest] + (out_of * p).sum()))
    error = (1 + y_error) * (1 + q_error) / (1 - p_error) - 1 + 4e-15
    return Solution(x, error if 1e-290 < x.min() <= x.max() < 1e290 else math.inf, steps)


def _busiest(rates: Sparse, ground: Floats) -> int:
    """The state in which a lazy jump chain, from a uniform start, is likeliest to be after a while."""
    operator, mass = Operator(rates), np.ones(len(ground))
    outflow = operator.products(mass, None)[0] + ground
    for _ in range(SETTLING_STEPS):
        mass = 0.2 * mass + 0.8 * operator.products(None, mass / outflow)[1]
    return int(mass.argmax())


class _System:
    def __init__(self, rates: Sparse, ground: Floats, max_steps: float, is_mesh: bool) -> None:
        self.steps, self._max_steps = 0, max_steps
        self._rates, self._ground, n = rates, ground, len(ground)
        is_lower = rates.indices < rates.entry_rows()
        lower, upper = rates.where(is_lower), rates.where(~is_lower)
        lower_sums, upper_sums = (Operator(part).products(np.ones(n), None)[0] for part in (lower, upper))
        self._outflow = lower_sums + upper_sums + ground
        arcs = lower.indptr, lower.indices, lower.data
        self._pivots = _hitting.incomplete_pivots(*arcs, upper_sums, self._outflow, COMPENSATION * is_mesh)
        self._lower, self._upper = (
            part.with_data(part.data / self._pivots.repeat(np.diff(part.indptr))) for part in (lower, upper)
        )

    def solve(self, b: Floats, tol: float) -> tuple[Floats, float]:
        x = np.zeros((2, len(b)))
        if b.all():
            excess = self._refine(x, b, b, tol / 2, np.ones(len(b)))
            return x[0], _rounded(excess / (1 - excess)) if excess < 1 else math.inf
        if not self._resolve(x, b):
            return x[0], math.inf
        # With w = D x, the ratio v / x is the expected number of jumps on the paths that count.
        scale, witness = x[0].copy(), np.zeros_like(x)
        w = self._outflow * scale
        if not (slack := 1 - self._refine(witness, w, w, 0.5, scale)) > 0:
            return x[0], math.inf
        excess = self._refine(x, b, w, tol / 2 * slack / float((witness[0] / scale).max()), scale)
        error = excess / slack * float((witness[0] / abs(x[0])).max())
        return x[0], _rounded(error / (1 - error)) if error < 1 else math.inf

    def _resolve(self, x: Floats, b: Floats) -> bool:
        """Find every entry's order of magnitude, the largest first, by scaling each round to what is still unknown."""
        scale = np.ones(len(b))
        for _ in range(MAX_ROUNDS):
            correction = self._correction(self._residual(x, b)[0], scale, REDUCTION)
            if not np.isfinite(correction).all():
                return False
            _hitting.accumulate(x[0], x[1], correction)
            if (x[0] > RESOLVED * scale).all():
                return True
            scale = np.maximum(x[0], RESOLVED * scale)
            if scale.min() < 1e-280 or self.steps >= self._max_steps:
                break
        return False

    def _refine(self, x: Floats, b: Floats, w: Floats, goal: float, scale: Floats) -> float:
        """Improve x until its residual is at most ``goal`` times w, or stalls. Return the ratio that is proved."""
        before, n_stalls = math.inf, 0
        while True:
            residual, rounding = self._residual(x, b)
            excess = float(((abs(residual) + rounding) / w).max())
            n_stalls += not excess < before / 2
            if not excess > goal or n_stalls > 3 or self.steps >= self._max_steps:
                return excess
            correction = self._correction(residual, scale, max(REDUCTION, min(goal / excess / 30, 1e-3)))
            _hitting.accumulate(x[0], x[1], correction)
            before = min(before, excess)

    def _residual(self, x: Floats, b: Floats) -> tuple[Floats, Floats]:
        rates = self._rates
        return _hitting.residual(rates.indptr, rates.indices, rates.data, self._ground, b, x[0], x[1])

    def _correction(self, residual: Floats, scale: Floats, reduction: float) -> Floats:
        """Solve roughly, in units of ``scale``, preconditioned on both sides by a relaxed incomplete factorisation.

        With each row over its pivot, the matrix is (I - L)^-1 (D - L - U) (I - U)^-1. Since the middle factor is
        (I - L) + (I - U) - (2 - D), a product takes just the two sweeps (Eisenstat, 1981).
        """
        lower, upper = (_scaled(part, scale) for part in (self._lower, self._upper))
        factors = 2 - self._outflow / self._pivots

        def times(vector: Floats) -> Floats:
            self.steps += 1
            swept = _hitting.sweep_up(upper.indptr, upper.indices, upper.data, vector)
            _hitting.sweep_down(lower.indptr, lower.indices, lower.data, vector, factors, swept)
            return swept

        b = np.zeros(len(residual))
        _hitting.sweep_down(lower.indptr, lower.indices, lower.data, residual / self._pivots / scale, factors, b)
        if not (size := float(abs(b).max())) > 0:
            return b
        solution = _bicgstab(times, b / size, reduction, self._max_steps - self.steps)
        return size * scale * _hitting.sweep_up(upper.indptr, upper.indices, upper.data, solution)


def _scaled(matrix: Sparse, scale: Floats) -> Sparse:
    """The similar matrix that acts on x / scale."""
    if (scale == 1).all():
        return matrix
    return matrix.with_data(matrix.data * (scale.take(matrix.indices) / scale.repeat(np.diff(matrix.indptr))))


def _bicgstab(times: Callable[[Floats], Floats], b: Floats, reduction: float, max_products: float) -> Floats:
    """Van der Vorst's method (1992). After a breakdown it returns what it has, and the refinement starts it afresh."""
    x, residual, direction = np.zeros(len(b)), b.copy(), b.copy()
    shadow = 1 + white_noise(len(b))  # b may be sparse, and would then be orthogonal to the later residuals
    goal, rho = reduction**2 * dot(b, b), dot(shadow, b)
    for _ in range(math.ceil(max_products / 2)):
        image = times(direction)
        if not abs(slope := dot(shadow, image)) > 0 or not rho:
            break
        alpha = rho / slope
        x += alpha * direction
        residual -= alpha * image
        if not dot(residual, residual) > goal:
            break
        turned = times(residual)
        if not (length := dot(turned, turned)) > 0 or not (omega := dot(turned, residual) / length):
            break
        x += omega * residual
        residual -= omega * turned
        if not dot(residual, residual) > goal:
            break
        before, rho = rho, dot(shadow, residual)
        direction -= omega * image
        direction *= rho / before * alpha / omega
        direction += residual
    return x


def _rounded(error: float) -> float:
    """Allow for the rounding of the bound itself, and of x to the working precision."""
    return error * (1 + 1e-14) + 2.3e-16
