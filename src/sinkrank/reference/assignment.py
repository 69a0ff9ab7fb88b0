"""The Hungarian method in plain Python, on lists of lists."""

import math
from collections.abc import Sequence

Table = Sequence[Sequence[float]]


def assignment(C: Table, *, maximize: bool = False) -> tuple[list[int], list[int], float, list[float], list[float]]:
    """Return the rows, columns, total, row duals and column duals of a best assignment, in O(n^3) time.

    A forbidden entry is the unhelpful infinity. Raises ``ValueError`` if there is no assignment.

    >>> assignment([[8, 6, 5], [3, 3, 1], [1, 1, 2]])[:3]
    ([0, 1, 2], [1, 2, 0], 8.0)
    """
    sign = -1.0 if maximize else 1.0
    costs = [[sign * entry for entry in row] for row in C]
    if costs and len(costs) > len(costs[0]):
        partners, col_duals, row_duals = _assign_every_row(list(zip(*costs, strict=True)))
        pairs = sorted((i, j) for j, i in enumerate(partners))
    else:
        partners, row_duals, col_duals = _assign_every_row(costs)
        pairs = list(enumerate(partners))
    total = math.fsum(C[i][j] for i, j in pairs)
    rows, cols = [i for i, _ in pairs], [j for _, j in pairs]
    return rows, cols, total, [sign * dual for dual in row_duals], [sign * dual for dual in col_duals]


def gated_assignment(C: Table, max_cost: float) -> tuple[list[int], list[int], float]:
    """Return the rows, columns and total of the pairs, of any number, with the least sum of ``C - max_cost``.

    Each row is offered a column of its own at ``max_cost``, which stands for staying unassigned.

    >>> gated_assignment([[1, 9], [2, 8]], 5)
    ([0], [0], 1.0)
    """
    widened = [[*row, *(max_cost if k == i else math.inf for k in range(len(C)))] for i, row in enumerate(C)]
    pairs = [(i, j) for i, j in enumerate(_assign_every_row(widened)[0]) if j < len(C[i])]
    return [i for i, _ in pairs], [j for _, j in pairs], math.fsum(C[i][j] for i, j in pairs)


def hungarian_scaling(A: Table) -> tuple[list[float], list[float], list[int]]:
    """Return the logs of the row and column factors, and the permutation that they scale to 1, in O(n^3) time.

    >>> hungarian_scaling([[1, 8], [2, 4]])[2]
    [1, 0]
    """
    _, cols, _, log_row, log_col = assignment([[-math.log(a) if a else math.inf for a in row] for row in A])
    return log_row, log_col, cols


def _assign_every_row(costs: Table) -> tuple[list[int], list[float], list[float]]:
    """Add one row at a time, along the path of least reduced cost to a free column."""
    n_cols = len(costs[0]) if costs else 0
    row_duals, col_duals = [0.0] * len(costs), [0.0] * n_cols
    col_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    for root in range(len(costs)):
        distances = dict.fromkeys(range(n_cols), math.inf)
        closed: dict[int, float] = {}
        via: dict[int, int] = {}
        i, reached = root, 0.0
        while True:
            for j, distance in distances.items():
                offered = reached + (costs[i][j] - row_duals[i] - col_duals[j])
                if offered < distance:
                    distances[j], via[j] = offered, i
            j = min(distances, key=distances.__getitem__)
            reached = distances.pop(j)
            if reached == math.inf:
                raise ValueError("the forbidden entries leave no assignment")
            if j not in row_of:
                break
            closed[j], i = reached, row_of[j]

        row_duals[root] += reached
        for column, distance in closed.items():
            row_duals[row_of[column]] += reached - distance
            col_duals[column] -= reached - distance
        while j >= 0:
            i = row_of[j] = via[j]
            col_of[i], j = j, col_of.get(i, -1)
    return [col_of[i] for i in range(len(costs))], row_duals, col_duals
