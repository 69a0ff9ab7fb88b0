"""Two ways to scale a nonnegative matrix to given sums. Each returns ``(log_row, log_col)``."""

import math
from collections.abc import Sequence

from sinkrank.reference.assignment import hungarian_scaling
from sinkrank.reference.elimination import Matrix, log_sum, logs_of, solve_flows
from sinkrank.reference.stationary import reachable


def sinkhorn(
    A: Matrix,
    row_sums: Sequence[float] | None = None,
    col_sums: Sequence[float] | None = None,
    tol: float = 1e-10,
    max_iter: int = 1_000_000,
) -> tuple[list[float], list[float]]:
    """Rescale rows and columns in turn until every sum is within ``tol``, relatively, at O(mn) a step.

    By default the rows sum to 1 and the columns share the same total equally.

    >>> log_row, log_col = sinkhorn([[1, 4], [1, 1]])
    >>> round(4 * math.exp(log_row[0] + log_col[1]), 6)
    0.666667
    """
    columns = list(zip(*A, strict=True))
    if row_sums is None:
        row_sums = [1.0 if col_sums is None else sum(col_sums) / len(A)] * len(A)
    if col_sums is None:
        col_sums = [sum(row_sums) / len(columns) for _ in columns]
    row = _fit(A, [1.0] * len(columns), row_sums)
    for _ in range(max_iter):
        col = _fit(columns, row, col_sums)
        better = _fit(A, col, row_sums)
        if all(abs(old / new - 1) <= tol for old, new in zip(row, better, strict=True)):
            return [math.log(factor) for factor in row], [math.log(factor) for factor in col]
        row = better
    raise ArithmeticError(f"Sinkhorn's iteration did not converge in {max_iter} steps")


def _fit(lines: Matrix, factors: list[float], targets: Sequence[float]) -> list[float]:
    """Return the factors that give the lines their target sums, once the other side has ``factors``."""
    return [
        target / sum(entry * factor for entry, factor in zip(line, factors, strict=True))
        for line, target in zip(lines, targets, strict=True)
    ]


def balance(A: Matrix, tol: float = 1e-10) -> tuple[list[float], list[float]]:
    """Make a square matrix doubly stochastic, with factors accurate to ``tol`` (Smith 10.8), at O(n^3) a step.

    A Hungarian scaling comes first, then Sinkhorn's steps, then Newton's. Without total support it raises
    ``ValueError``.

    >>> log_row, log_col = balance([[1, 1e-6], [1e-12, 1]])
    >>> f"{1e-6 * math.exp(log_row[0] + log_col[1]):.6g}"
    '1e-09'
    """
    n, logs = len(A), logs_of(A)
    log_row, log_col, matched = hungarian_scaling(A)
    arcs = [[row[j] for j in matched] for row in A]
    reach = [reachable(arcs, a) for a in range(n)]
    if any(a not in reach[b] for a in range(n) for b in reach[a]):
        raise ValueError("some entries lie on no perfect matching")
    for _ in range(n):
        log_row = [-log_sum([logs[i][j] + log_col[j] for j in range(n)]) for i in range(n)]
        log_col = [-log_sum([logs[i][j] + log_row[i] for i in range(n)]) for j in range(n)]
    for _ in range(10_000):
        # Newton's system is a Laplacian on rows and columns. Its weights are the scaled entries, and its
        # flows are what they lack of a permutation matrix, which has the right sums.
        weights = [[0.0] * (2 * n) for _ in range(2 * n)]
        flows = [[0.0] * (2 * n) for _ in range(2 * n)]
        for i in range(n):
            for j in range(n):
                entry = math.exp(logs[i][j] + log_row[i] + log_col[j])
                weights[i][n + j] = weights[n + j][i] = entry
                flows[i][n + j] = (j == matched[i]) - entry
                flows[n + j][i] = -flows[i][n + j]
        step, size = newton_step(weights, flows)
        log_row = [log_row[i] + step[i] for i in range(n)]
        log_col = [log_col[j] - step[n + j] for j in range(n)]
        if size <= tol:
            return log_row, log_col
    raise ArithmeticError("Newton's iteration did not converge")


def newton_step(weights: Matrix, flows: Matrix) -> tuple[list[float], float]:
    """Return a damped Newton step for a Laplacian Hessian, and the largest change along an edge before damping.

    No weight grows by more than ``exp(size)`` along the step, so ``log(1 + size) / size`` of it always descends.

    >>> step, size = newton_step([[0, 1], [1, 0]], [[0, 1], [-1, 0]])
    >>> round(step[0] - step[1], 6), size
    (0.693147, 1.0)
    """
    step = solve_flows(weights, flows)
    size = max((abs(step[a] - step[b]) for a in range(len(step)) for b in range(a) if weights[a][b]), default=0.0)
    damping = math.log1p(size) / size if size else 1.0
    return [damping * x for x in step], size
