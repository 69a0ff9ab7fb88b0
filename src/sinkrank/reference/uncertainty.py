"""Bradley-Terry with effects, its covariances and its bootstrap, by the textbook formulas."""

import math
from collections.abc import Sequence

Game = tuple[int, int, float, float, Sequence[float]]  # a, b, a's share, weight, covariates
Table = list[list[float]]
MASK = 2**64 - 1


def derivatives(n: int, games: Sequence[Game], x: Sequence[float]) -> tuple[Table, Table]:
    """Return each game's gradient of the log-likelihood, and minus the Hessian; x is n levels and then the effects.

    >>> derivatives(2, [(0, 1, 1.0, 4.0, [])], [0, 0])
    ([[2.0, -2.0]], [[1.0, -1.0], [-1.0, 1.0]])
    """
    gradients, hessian = [], [[0.0] * len(x) for _ in x]
    for a, b, share, weight, covariates in games:
        z = {a: 1.0, b: -1.0, **dict(enumerate(covariates, n))}
        chance = 1 / (1 + math.exp(-sum(value * x[i] for i, value in z.items())))
        gradients.append([weight * (share - chance) * z[i] if i in z else 0.0 for i in range(len(x))])
        for i, one in z.items():
            for j, other in z.items():
                hessian[i][j] += weight * chance * (1 - chance) * one * other
    return gradients, hessian


def fit(n: int, games: Sequence[Game]) -> list[float]:
    """Return the levels, of mean zero, and then the effects, by Newton's method in cubic time.

    >>> [round(x, 6) for x in fit(2, [(0, 1, 0.75, 1.0, [])])]
    [0.549306, -0.549306]
    """
    x = [0.0] * (n + len(games[0][4]))
    for _ in range(100):
        gradients, hessian = derivatives(n, games, x)
        slope = [math.fsum(column) for column in zip(*gradients, strict=True)]
        step = [_dot(row, slope) for row in pseudoinverse(n, hessian)]
        size = max(map(abs, step))
        x = [old + change / max(1, size) for old, change in zip(x, step, strict=True)]
        if size < 1e-11:
            return x
    raise ArithmeticError("Newton's method did not converge")


def variances(n: int, games: Sequence[Game], clusters: Sequence[int] | None = None) -> list[float]:
    """Return Fisher's variances for ``fit`` or, given each game's cluster, the uncorrected sandwich's.

    >>> [round(v, 6) for v in variances(2, [(0, 1, 0.5, 4.0, [])])]
    [0.25, 0.25]
    """
    gradients, hessian = derivatives(n, games, fit(n, games))
    inverse = pseudoinverse(n, hessian)
    if clusters is None:
        return [row[i] for i, row in enumerate(inverse)]
    totals = {cluster: [0.0] * len(inverse) for cluster in clusters}
    for cluster, gradient in zip(clusters, gradients, strict=True):
        totals[cluster] = [old + new for old, new in zip(totals[cluster], gradient, strict=True)]
    return [sum(_dot(row, total) ** 2 for total in totals.values()) for row in inverse]


def draw(tickets: Sequence[int], n_units: int, key: int, number: int) -> list[int]:
    """Count the units on as many random tickets as there are, for the resample with this number, in linear time.

    >>> sum(draw([0, 0, 1], 2, key=7, number=0))
    3
    """
    counts, stream = [0] * n_units, _scramble(key + number)
    for k in range(len(tickets)):
        bits = _scramble(stream + k // 2)
        counts[tickets[(bits & 0xFFFFFFFF if k % 2 else bits >> 32) * len(tickets) >> 32]] += 1
    return counts


def bootstrap(n: int, games: Sequence[Game], resamples: int, key: int = 0) -> Table:
    """Return ``fit`` for each resample of rows of whole weight.

    >>> len(bootstrap(2, [(0, 1, 1.0, 30.0, []), (0, 1, 0.0, 20.0, [])], 3))
    3
    """
    tickets = [row for row, game in enumerate(games) for _ in range(int(game[3]))]
    drawn = (zip(games, draw(tickets, len(games), key, number), strict=True) for number in range(resamples))
    return [fit(n, [(a, b, share, count, rest) for (a, b, share, _, rest), count in rows]) for rows in drawn]


def _scramble(x: int) -> int:
    x = (x + 1) * 0x9E3779B97F4A7C15 & MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def _dot(x: Sequence[float], y: Sequence[float]) -> float:
    return sum(one * other for one, other in zip(x, y, strict=True))


def pseudoinverse(n: int, hessian: Table) -> Table:
    """With P the projection on equal levels, this is (H + P)^-1 - P; the inverse is by Gauss-Jordan elimination.

    >>> pseudoinverse(2, [[1, -1], [-1, 1]])
    [[0.25, -0.25], [-0.25, 0.25]]
    """
    size = range(len(hessian))
    rows = [[hessian[i][j] + (max(i, j) < n) / max(n, 1) for j in size] + [float(i == j) for j in size] for i in size]
    for k in size:
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        for i in size:
            if i != k:
                rows[i] = [entry - rows[i][k] * pivot for entry, pivot in zip(rows[i], rows[k], strict=True)]
    return [[rows[i][len(size) + j] - (max(i, j) < n) / max(n, 1) for j in size] for i in size]
