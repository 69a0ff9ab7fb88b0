"""Matchings of a pattern given as lists: ``arcs[i]`` holds the columns of row ``i``."""

from sinkrank.reference.components import Arcs


def alternating_levels(arcs: Arcs, row_of: dict[int, int]) -> dict[int, int]:
    """The rows on alternating paths from unmatched rows, each with the number of matched pairs on the way."""
    queue = sorted(set(range(len(arcs))) - set(row_of.values()))
    level = dict.fromkeys(queue, 0)
    for row in queue:
        for col in arcs[row]:
            if col in row_of and row_of[col] not in level:
                level[row_of[col]] = level[row] + 1
                queue.append(row_of[col])
    return level


def _augment(arcs: Arcs, row_of: dict[int, int], level: dict[int, int], start: int) -> bool:
    """Climb the levels to an unmatched column and flip the path. A row that is tried loses its level."""
    path = [(start, iter(arcs[start]))]
    cols: list[int] = []
    while path:
        col = next((j for j in path[-1][1] if j not in row_of or level.get(row_of[j]) == len(path)), None)
        if col is None:
            path.pop()
            del cols[-1:]
            continue
        cols.append(col)
        if col not in row_of:
            row_of.update(zip(cols, (row for row, _ in path), strict=True))
            return True
        del level[row_of[col]]
        path.append((row_of[col], iter(arcs[row_of[col]])))
    return False


def max_matching(arcs: Arcs) -> tuple[dict[int, int], list[int], list[int]]:
    """The row of each matched column, by Hopcroft and Karp's phases, then the rows and columns of Koenig's cover."""
    row_of: dict[int, int] = {}
    while True:
        level = alternating_levels(arcs, row_of)
        reached = set(level)
        unmatched = [row for row in level if level[row] == 0]
        if not sum(_augment(arcs, row_of, level, row) for row in unmatched):
            cover_cols = {col for row in reached for col in arcs[row]}
            return row_of, sorted(set(range(len(arcs))) - reached), sorted(cover_cols)
