"""Gaussian elimination on Laplacians and their relatives, in which no pivot comes from a subtraction.

Removing node k joins each pair of its neighbours a and b with the weight ``w[a][k] * w[k][b] / pivot``. The
pivot is the sum of the weights that still leave k, so it is accurate however small it is. Diagonals are ignored.
"""

import math
from collections.abc import Sequence

Matrix = Sequence[Sequence[float]]


def log_sum(logs: Sequence[float]) -> float:
    """Return the log of the sum of the numbers that have these logs.

    >>> round(log_sum([-1000.0, -1000.0]) + 1000, 6)
    0.693147
    """
    top = max(logs, default=-math.inf)
    return top if top == -math.inf else top + math.log(sum(math.exp(x - top) for x in logs))


def logs_of(matrix: Matrix) -> list[list[float]]:
    """Return the log of each entry, with ``-inf`` for zero.

    >>> logs_of([[1, 0]])
    [[0.0, -inf]]
    """
    return [[math.log(entry) if entry else -math.inf for entry in row] for row in matrix]


def shares(logs: Sequence[float]) -> list[float]:
    """Return the numbers that have these logs, divided by their sum.

    >>> [round(share, 6) for share in shares([1000.0, 1000.0])]
    [0.5, 0.5]
    """
    total = log_sum(logs)
    return [math.exp(x - total) for x in logs]


def centred(values: Sequence[float]) -> list[float]:
    """Return the values less their mean.

    >>> centred([1, 2, 6])
    [-2.0, -1.0, 3.0]
    """
    total = math.fsum(values)
    return [value - total / len(values) for value in values]


def solve_flows(weights: Matrix, flows: Matrix) -> list[float]:
    """Return x of mean zero with ``sum_b weights[a][b] * (x[a] - x[b]) == sum_b flows[a][b]``, in O(n^3) time.

    ``weights`` is symmetric and ``flows`` antisymmetric. The flows are never summed into a right side, where
    the large ones inside a cluster would cancel and bury the small ones that place the cluster.

    >>> solve_flows([[0, 2], [2, 0]], [[0, 6], [-6, 0]])
    [1.5, -1.5]
    """
    n = len(weights)
    w, f = [list(row) for row in weights], [list(row) for row in flows]
    pivots = [0.0] * n
    for k in reversed(range(n)):
        pivots[k] = sum(w[k][:k])
        if not pivots[k]:  # the last node of its component, which stays at 0
            continue
        part = [weight / pivots[k] for weight in w[k][:k]]
        for a in range(k):
            if w[k][a] or f[k][a]:
                for b in range(a):  # the lower triangles say everything
                    w[a][b] += w[k][a] * part[b]
                    f[a][b] += part[a] * f[k][b] - f[k][a] * part[b]
    x = [0.0] * n
    for k in range(n):
        if pivots[k]:
            x[k] = sum(w[k][b] * x[b] + f[k][b] for b in range(k)) / pivots[k]
    return centred(x)


def solve_laplacian(weights: Matrix, rhs: Sequence[float]) -> list[float]:
    """Return x of mean zero with ``sum_b weights[a][b] * (x[a] - x[b]) == rhs[a]``, in O(n^3) time.

    ``weights`` is symmetric and connected. The equations need ``rhs`` to sum to zero, so its mean is removed.

    >>> solve_laplacian([[0, 1, 0], [1, 0, 1], [0, 1, 0]], [1, 0, -1])
    [1.0, 0.0, -1.0]
    """
    return centred(solve_dominant(weights, [0.0] * len(rhs), centred(rhs)))


def solve_dominant(weights: Matrix, slack: Sequence[float], rhs: Sequence[float]) -> list[float]:
    """Return x with ``slack[a] * x[a] + sum_b weights[a][b] * (x[a] - x[b]) == rhs[a]``, in O(n^3) time.

    ``weights`` and ``slack`` are nonnegative. A component without slack has its first node fixed at 0.

    >>> solve_dominant([[0, 1], [3, 0]], [1, 0], [1, 3])
    [2.0, 3.0]
    """
    w, slack, rhs = [list(row) for row in weights], list(slack), list(rhs)
    pivots = _eliminate(w, slack, rhs)
    x = [0.0] * len(w)
    for k, pivot in enumerate(pivots):
        if pivot:
            x[k] = (rhs[k] + sum(w[k][b] * x[b] for b in range(k))) / pivot
    return x


def log_equilibrium(rates: Matrix) -> list[float]:
    """Return the logs of an x with ``sum_a x[a] * rates[a][b] == x[b] * sum_a rates[b][a]``, in O(n^3) time.

    This is the method of Grassmann, Taksar and Heyman, for irreducible rates. Substituting back in logs lets x
    span more than the range of a float.

    >>> [round(math.exp(x), 6) for x in log_equilibrium([[0, 3], [1, 0]])]
    [1.0, 3.0]
    """
    n = len(rates)
    w = [list(row) for row in rates]
    pivots = _eliminate(w, [0.0] * n, [0.0] * n)
    if not all(pivots[1:]):
        raise ValueError("the rates are not irreducible")
    x = [0.0] * n
    for k in range(1, n):
        x[k] = log_sum([x[a] + math.log(w[a][k]) for a in range(k) if w[a][k]]) - math.log(pivots[k])
    return x


def _eliminate(w: list[list[float]], slack: list[float], rhs: list[float]) -> list[float]:
    """Remove the nodes from last to first, in place, and return their pivots."""
    pivots = [0.0] * len(w)
    for k in reversed(range(len(w))):
        pivots[k] = slack[k] + sum(w[k][:k])
        for a in range(k):
            if w[a][k] and pivots[k]:
                part = w[a][k] / pivots[k]
                slack[a] += part * slack[k]
                rhs[a] += part * rhs[k]
                for b in range(k):
                    w[a][b] += part * w[k][b]
    return pivots
