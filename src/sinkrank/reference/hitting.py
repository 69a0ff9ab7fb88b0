"""Hitting times and probabilities of a Markov chain. Given fractions, the answers are exact."""

import math
from collections.abc import Collection

from sinkrank.reference.elimination import Matrix, solve_dominant


def hitting_times(P: Matrix, target: Collection[int]) -> list[float]:
    """Return the expected time to reach the target, for transition probabilities or rates, in O(n^3) time.

    >>> hitting_times([[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]], [1])
    [2.0, 0, inf]
    """
    _, certain = _classify(P, target, ())
    times = _solve(P, {a: 1 for a in certain if a not in target})
    return [times.get(a, 0 if a in target else math.inf) for a in range(len(P))]


def hitting_probabilities(P: Matrix, target: Collection[int], avoid: Collection[int] = ()) -> list[float]:
    """Return the chance of reaching the target before any state to avoid, in O(n^3) time.

    >>> hitting_probabilities([[1, 0, 0], [0.75, 0, 0.25], [0, 0, 1]], [2])
    [0, 0.25, 1]
    """
    possible, certain = _classify(P, target, avoid)
    chances = _solve(P, {a: sum(P[a][b] for b in certain) for a in possible - certain})
    return [chances.get(a, int(a in certain)) for a in range(len(P))]


def _classify(P: Matrix, target: Collection[int], avoid: Collection[int]) -> tuple[set[int], set[int]]:
    """The states from which success is possible, and those from which it is certain."""
    states = set(range(len(P)))
    possible = _leading_to(P, target, avoid)
    return possible, states - _leading_to(P, states - possible, target)


def _leading_to(P: Matrix, ends: Collection[int], blocked: Collection[int]) -> set[int]:
    seen, waiting = set(ends), list(ends)
    while waiting:
        b = waiting.pop()
        found = [a for a, row in enumerate(P) if row[b] > 0 and a not in seen and a not in blocked]
        seen.update(found)
        waiting += found
    return seen


def _solve(P: Matrix, right_side: dict[int, float]) -> dict[int, float]:
    """Solve on the states that have a right side. An arc to any other state is slack."""
    weights = [[P[a][b] for b in right_side] for a in right_side]
    slack = [sum(rate for b, rate in enumerate(P[a]) if b not in right_side) for a in right_side]
    return dict(zip(right_side, solve_dominant(weights, slack, list(right_side.values())), strict=True))
