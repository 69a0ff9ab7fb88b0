"""Properties of a pattern given as lists: ``arcs[i]`` holds the columns of row ``i``."""

import random
from collections import Counter, deque
from collections.abc import Sequence
from fractions import Fraction

from sinkrank.reference.components import Arcs, period, reversed_arcs, strong_components, without_node
from sinkrank.reference.matching import max_matching

PRIME = 2**61 - 1

Block = tuple[list[int], list[int]]


def dulmage_mendelsohn(arcs: Arcs, n_cols: int) -> tuple[Block, list[Block], Block]:
    """The rows and columns of the wide part, of each square block in triangular order, and of the tall part."""
    row_of, other_rows, tall_cols = max_matching(arcs)
    _, other_cols, wide_rows = max_matching(reversed_arcs(arcs, n_cols))
    square_cols = set(other_cols) - set(tall_cols)
    labels = strong_components([arcs[row_of[col]] if col in square_cols else [] for col in range(n_cols)])
    groups: dict[int, list[int]] = {}
    for col in sorted(square_cols):
        groups.setdefault(labels[col], []).append(col)
    squares = [(sorted(row_of[col] for col in groups[label]), groups[label]) for label in sorted(groups)]
    wide_cols, tall_rows = set(range(n_cols)) - set(other_cols), set(range(len(arcs))) - set(other_rows)
    return (wide_rows, sorted(wide_cols)), squares, (sorted(tall_rows), tall_cols)


def is_irreducible(arcs: Arcs) -> bool:
    """Whether there is at most one strong component."""
    return not any(strong_components(arcs))


def is_primitive(arcs: Arcs) -> bool:
    """Whether the graph is irreducible and its cycle lengths have no common factor."""
    return not arcs or (is_irreducible(arcs) and period(arcs) == 1)


def has_support(arcs: Arcs) -> bool:
    """Whether a square pattern has a perfect matching."""
    return len(max_matching(arcs)[0]) == len(arcs)


def _with_matched_diagonal(arcs: Arcs) -> Arcs | None:
    row_of = max_matching(arcs)[0]
    return [arcs[row_of[col]] for col in range(len(arcs))] if len(row_of) == len(arcs) else None


def has_total_support(arcs: Arcs) -> bool:
    """Whether, with a perfect matching moved to the diagonal, no arc joins two strong components."""
    if (graph := _with_matched_diagonal(arcs)) is None:
        return False
    labels = strong_components(graph)
    return all(labels[i] == labels[j] for i, row in enumerate(graph) for j in row)


def is_fully_indecomposable(arcs: Arcs) -> bool:
    """Whether, with a perfect matching moved to the diagonal, the graph is irreducible."""
    graph = _with_matched_diagonal(arcs)
    return graph is not None and is_irreducible(graph)


def stewart_test(arcs: Arcs) -> bool:
    """Full indecomposability of a tournament: two or more nodes, no loop, and at least one arc within each pair.

    It must be strongly connected, and the removal of one node must never leave another as a component by itself.
    """
    n = len(arcs)
    pairs = {frozenset((i, j)) for i, row in enumerate(arcs) for j in row}
    if n < 2 or len(pairs) != n * (n - 1) // 2 or any(len(pair) == 1 for pair in pairs):
        raise ValueError("Stewart's test needs two or more nodes, a zero diagonal and an arc within each pair")
    sizes = (Counter(strong_components(without_node(arcs, node))).values() for node in range(n))
    return is_irreducible(arcs) and all(1 not in counts for counts in sizes)


def determinant_test(arcs: Arcs, seed: int = 0, prime: int = PRIME) -> bool:
    """Whether the pattern, filled with random numbers modulo the prime, is nonsingular.

    True proves that there is a perfect matching. False is wrong with probability at most n / prime.
    """
    generator, n = random.Random(seed), len(arcs)
    rows = [[generator.randrange(prime) if j in present else 0 for j in range(n)] for present in map(set, arcs)]
    for col in range(n):
        pivot = next((row for row in rows if row[col]), None)
        if pivot is None:
            return False
        rows.remove(pivot)
        rows = [[(a * pivot[col] - b * row[col]) % prime for a, b in zip(row, pivot, strict=True)] for row in rows]
    return True


def scaling_blocks(
    arcs: Arcs, row_sums: Sequence[int | Fraction], col_sums: Sequence[int | Fraction]
) -> tuple[list[int], list[int]] | None:
    """Row and column labels that agree where a matrix with these exact sums can be positive; ``None`` if none exists.

    Finds one such matrix by shortest augmenting paths, then the strong components of its residual graph.
    """
    m = len(arcs)
    unmet = [*row_sums, *col_sums]
    flow: list[dict[int, int | Fraction]] = [{} for _ in unmet]  # into each column, by row

    def residual(node: int) -> list[int]:
        return [m + j for j in arcs[node]] if node < m else [i for i, amount in flow[node].items() if amount]

    while any(unmet):
        before: dict[int, int | None] = {row: None for row in range(m) if unmet[row]}
        queue = deque(before)
        while queue and not (queue[0] >= m and unmet[queue[0]]):
            node = queue.popleft()
            for other in residual(node):
                if other not in before:
                    before[other] = node
                    queue.append(other)
        if not queue:
            return None
        path = [queue[0]]
        while (previous := before[path[-1]]) is not None:
            path.append(previous)
        cols, rows = path[::2], path[1::2]
        displaced = list(zip(rows, cols[1:], strict=False))
        amount = min(unmet[cols[0]], unmet[rows[-1]], *(flow[col][row] for row, col in displaced))
        for row, col in zip(rows, cols, strict=True):
            flow[col][row] = flow[col].get(row, 0) + amount
        for row, col in displaced:
            flow[col][row] -= amount
        unmet[cols[0]] -= amount
        unmet[rows[-1]] -= amount
    labels = strong_components([residual(node) for node in range(len(unmet))])
    return labels[:m], labels[m:]
