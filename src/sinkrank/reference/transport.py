"""Entropic optimal transport by Sinkhorn's iteration on the potentials."""

import math
from collections.abc import Sequence

from sinkrank.reference.elimination import Matrix, log_sum

Vector = Sequence[float]


def transport(
    M: Matrix, a: Vector, b: Vector, eps: float, relax: float = math.inf, tol: float = 1e-12
) -> tuple[list[list[float]], float]:
    """Return the plan and its value, for positive weights, at O(mn) a step.

    >>> plan, value = transport([[0, 1], [1, 0]], [0.7, 0.3], [0.4, 0.6], 0.05)
    >>> [[round(mass, 3) for mass in row] for row in plan]
    [[0.4, 0.3], [0.0, 0.3]]
    """
    columns, g, damping = list(zip(*M, strict=True)), [0.0] * len(b), 1 / (1 + eps / relax)
    for _ in range(1_000_000):
        f = [damping * _soft_minimum(row, g, b, eps) for row in M]
        previous, g = g, [damping * _soft_minimum(column, f, a, eps) for column in columns]
        if all(abs(new - old) <= tol * eps for new, old in zip(g, previous, strict=True)):
            break
    else:
        raise ArithmeticError("Sinkhorn's iteration did not converge")
    rows, cols = range(len(a)), range(len(b))
    plan = [[a[i] * b[j] * math.exp((f[i] + g[j] - M[i][j]) / eps) for j in cols] for i in rows]
    value = sum(plan[i][j] * M[i][j] for i in rows for j in cols if plan[i][j])
    value += eps * sum(_divergence(plan[i], [a[i] * weight for weight in b]) for i in rows)
    if relax < math.inf:
        value += relax * _divergence([sum(row) for row in plan], a)
        value += relax * _divergence([sum(column) for column in zip(*plan, strict=True)], b)
    return plan, value


def _soft_minimum(costs: Vector, potentials: Vector, weights: Vector, eps: float) -> float:
    terms = zip(costs, potentials, weights, strict=True)
    return -eps * log_sum([(potential - cost) / eps + math.log(weight) for cost, potential, weight in terms])


def _divergence(p: Vector, q: Vector) -> float:
    """Kullback and Leibler's, for totals that may differ."""
    return sum((x * math.log(x / y) if x else 0) - x + y for x, y in zip(p, q, strict=True))
