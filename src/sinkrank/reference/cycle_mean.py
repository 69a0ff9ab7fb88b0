"""Karp's algorithm for the greatest cycle mean, in plain Python."""

from collections.abc import Sequence
from math import inf


def max_cycle_mean(W: Sequence[Sequence[float]]) -> tuple[float, list[int], list[float]]:
    """Return the greatest mean, a cycle that attains it, and p with ``W[i][j] + p[i] - p[j] <= mean``.

    An absent arc is ``-inf``. With no cycle, the mean is ``-inf`` and p is zero. Takes O(n^3) time.

    >>> max_cycle_mean([[0, 1], [5, 2]])
    (3.0, [0, 1], [0.0, -2.0])
    """
    n = len(W)
    walks = [[0.0] * n]  # walks[k][i] is the greatest weight of a walk of k arcs from i
    for _ in range(n):
        walks.append([max(W[i][j] + walks[-1][j] for j in range(n)) for i in range(n)])
    bounds = {i: min((walks[n][i] - walks[k][i]) / (n - k) for k in range(n)) for i in range(n) if walks[n][i] > -inf}
    if not bounds:
        return -inf, [], [0.0] * n
    node = max(bounds, key=lambda i: bounds[i])
    mean = bounds[node]

    # The best walk of n arcs from that node repeats a node, and any cycle on it is a best one.
    walk: list[int] = []
    while node not in walk:
        walk.append(node)
        offers = [W[node][j] + walks[n - len(walk)][j] for j in range(n)]
        node = offers.index(max(offers))
    cycle = walk[walk.index(node) :]
    first = cycle.index(min(cycle))

    biases = [max(walks[k][i] - k * mean for k in range(n)) for i in range(n)]
    return mean, cycle[first:] + cycle[:first], [biases[cycle[first]] - bias for bias in biases]
