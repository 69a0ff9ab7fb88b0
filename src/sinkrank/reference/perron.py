"""Three ways to the Perron root and right vector of an irreducible nonnegative matrix.

Each returns ``(value, vector)``, the vector summing to 1. The root lies between the least and the greatest of
``(A x)[i] / x[i]`` for any positive x, and each stops when those bounds are within ``tol``, relatively.
"""

import math

from sinkrank.reference.elimination import Matrix, logs_of, shares, solve_dominant
from sinkrank.reference.max_balance import max_balance
from sinkrank.reference.stationary import reachable


def power(A: Matrix, tol: float = 1e-12, max_iter: int = 1_000_000) -> tuple[float, list[float]]:
    """Iterate ``x <- A x``, at O(n^2) a step. A periodic matrix oscillates, and raises ``ArithmeticError``.

    >>> value, vector = power([[1, 4], [1, 1]])
    >>> round(value, 6), round(vector[0], 6)
    (3.0, 0.666667)
    """
    x = [1 / len(A)] * len(A)
    for _ in range(max_iter):
        image = _times(A, x)
        value = sum(image)
        if _is_settled(x, image, tol):
            return value, x
        x = [entry / value for entry in image]
    raise ArithmeticError(f"power iteration did not converge in {max_iter} steps")


def squaring(A: Matrix, tol: float = 1e-12) -> tuple[float, list[float]]:
    """Square the matrix until its row sums are the vector (Smith 10.3), at O(n^3) a step.

    >>> value, vector = squaring([[0, 4], [1, 0]])
    >>> round(value, 6), round(vector[0], 6)
    (2.0, 0.666667)
    """
    require_irreducible(A)
    B = [list(row) for row in A]
    for _ in range(64):
        total = sum(map(sum, B))
        B = [[entry / total for entry in row] for row in B]
        x = [sum(row) for row in B]
        image = _times(A, x)
        if _is_settled(x, image, tol):
            return sum(image), x
        # B (B + c I) has the same vector for any c > 0, and cannot stay periodic when c is near B's root.
        shift = sum(_times(B, x)) / 8
        columns = list(zip(*B, strict=True))
        B = [[entry + shift * old for entry, old in zip(_times(columns, row), row, strict=True)] for row in B]
    raise ArithmeticError("squaring did not converge")


def perron(A: Matrix, tol: float = 1e-13) -> tuple[float, list[float]]:
    """Check the structure, max-balance, then take Noda's steps (after Smith 10.5), at O(n^3) a step.

    Noda's step is inverse iteration shifted by the upper bound. It lowers that bound, which is the F of Smith's
    theorem 13, from any start, and it ends as quadratically as Newton's.

    >>> value, vector = perron([[0, 1e-30], [1, 0]])
    >>> f"{value:.6g} {vector[0]:.6g}"
    '1e-15 1e-15'
    """
    require_irreducible(A)
    n, logs = len(A), logs_of(A)
    if n == 1:
        return A[0][0], [1.0]
    log_x = [-potential for potential in max_balance(logs)]
    log_scale = max(logs[i][j] + log_x[j] - log_x[i] for i in range(n) for j in range(n))
    B = [[math.exp(logs[i][j] + log_x[j] - log_x[i] - log_scale) for j in range(n)] for i in range(n)]
    for _ in range(10_000):
        sums = [math.fsum(row) for row in B]
        upper = max(sums)
        if upper - min(sums) <= tol * upper:
            return upper * math.exp(log_scale), shares(log_x)
        step = solve_dominant(B, [upper - total for total in sums], [upper] * n)
        B = [[B[i][j] * (step[j] / step[i]) for j in range(n)] for i in range(n)]
        largest = max(step)
        log_x = [x + math.log(factor / largest) for x, factor in zip(log_x, step, strict=True)]
    raise ArithmeticError("Noda's iteration did not converge")


def require_irreducible(A: Matrix) -> None:
    """Raise ``ValueError`` unless every node reaches every other, in O(n^2) time.

    >>> require_irreducible([[0, 1], [1, 0]])
    """
    if not len(reachable(A, 0)) == len(reachable(list(zip(*A, strict=True)), 0)) == len(A):
        raise ValueError("the matrix is reducible")


def _times(A: Matrix, x: list[float]) -> list[float]:
    return [sum(entry * factor for entry, factor in zip(row, x, strict=True)) for row in A]


def _is_settled(x: list[float], image: list[float], tol: float) -> bool:
    if not all(x):
        raise ArithmeticError("an entry of the vector vanished")
    ratios = [after / before for before, after in zip(x, image, strict=True)]
    return max(ratios) - min(ratios) <= tol * max(ratios)
