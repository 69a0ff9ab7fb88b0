"""Karp's algorithm for the greatest cycle mean, and Dinkelbach's for the greatest ratio, in plain Python."""

from collections.abc import Sequence
from fractions import Fraction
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


def min_cycle_mean(W: Sequence[Sequence[float]]) -> tuple[float, list[int], list[float]]:
    """As ``max_cycle_mean``, with the inequality reversed and ``inf`` for an absent arc.

    >>> min_cycle_mean([[4, 1], [5, inf]])[:2]
    (3.0, [0, 1])
    """
    mean, cycle, potentials = max_cycle_mean([[-weight for weight in row] for row in W])
    return -mean, cycle, [-potential for potential in potentials]


def max_cycle_ratio(n: int, arcs: Sequence[tuple[int, int, float, float]]) -> Fraction | None:
    """Return the exact greatest ratio of a cycle of (tail, head, weight, time) arcs, or None if there is no cycle.

    No cycle may take no time. A cycle that is positive under ``weight - ratio * time`` has a greater ratio.

    >>> max_cycle_ratio(2, [(0, 1, 5, 1), (1, 0, 2, 2), (1, 0, 7, 5)])
    Fraction(7, 3)
    """
    exact = [(i, j, Fraction(weight), Fraction(time)) for i, j, weight, time in arcs]
    ratio, charged = None, [(i, j, Fraction(1)) for i, j, _, _ in exact]  # at first any cycle will do
    while cycle := _positive_cycle(n, charged):
        ratio = sum(exact[k][2] for k in cycle) / sum((exact[k][3] for k in cycle), Fraction())
        charged = [(i, j, weight - ratio * time) for i, j, weight, time in exact]
    return ratio


def _positive_cycle(n: int, arcs: list[tuple[int, int, Fraction]]) -> list[int]:
    """Bellman and Ford's longest paths. If they still grow in round n, their last arcs lead back to such a cycle."""
    longest, last_arc = [Fraction()] * n, [-1] * n
    grown = -1
    for _ in range(n):
        grown = -1
        for k, (i, j, weight) in enumerate(arcs):
            if longest[i] + weight > longest[j]:
                longest[j], last_arc[j], grown = longest[i] + weight, k, j
    if grown < 0:
        return []
    walk: list[int] = []
    while (k := last_arc[grown]) not in walk:
        walk.append(k)
        grown = arcs[k][0]
    return walk[walk.index(k) :]
