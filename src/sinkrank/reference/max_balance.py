"""Schneider and Schneider's max-balancing by repeated use of Karp's algorithm (Smith 10.5), in plain Python."""

from collections.abc import Sequence
from math import inf

from sinkrank.reference.cycle_mean import max_cycle_mean


def max_balance(W: Sequence[Sequence[float]]) -> list[float]:
    """Return p, with mean 0, such that ``W[i][j] + p[i] - p[j]`` has equal maxima into and out of every subset.

    An absent arc is ``-inf``. Raises ``ValueError`` unless the graph is strongly connected. Takes O(n^4) time.

    >>> max_balance([[0, 4], [2, 0]])
    [-0.5, 0.5]
    """
    potentials = [0.0] * len(W)
    groups = [[i] for i in range(len(W))]

    def heaviest(tails: list[int], heads: list[int]) -> float:
        return max(W[i][j] + potentials[i] - potentials[j] for i in tails for j in heads)

    while len(groups) > 1:
        contracted = [[-inf if tails is heads else heaviest(tails, heads) for heads in groups] for tails in groups]
        _, cycle, shifts = max_cycle_mean(contracted)
        if not cycle:
            raise ValueError("the graph is not strongly connected")
        for group, shift in zip(groups, shifts, strict=True):
            for i in group:
                potentials[i] += shift
        merged = [i for index in cycle for i in groups[index]]
        groups = [merged, *(group for index, group in enumerate(groups) if index not in cycle)]
    return [potential - sum(potentials) / len(W) for potential in potentials]
