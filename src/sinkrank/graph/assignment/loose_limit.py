"""Sparse assignment under a limit so loose that it only asks for the cheapest of the largest matchings.

Slack columns would serve, but nearly all would stay free, and an auction must bid for each of those in every phase.
Instead, take a least vertex cover. Every largest matching pairs each row of the cover with a column outside it, and
each column of the cover with a row outside it (Konig's theorem). Those are two ordinary assignments, in which the limit
plays no part. Their duals then show whether it was loose enough.
"""

import numpy as np

from sinkrank.graph.assignment import _assignment
from sinkrank.graph.structure.matching import max_matching
from sinkrank.matrix import Sparse, _entries
from sinkrank.results import Floats, Ints

Fields = tuple[Ints, Ints, float, Floats, Floats]

_FEW_ENTRIES = 5000  # slack columns cost less than the steps here
_LOOSE = 3  # times the range of the costs. A limit that is nearer to them usually leaves out more rows than it must.


def solve_if_loose(costs: Sparse, maximize: bool, limit: float) -> Fields | None:
    """Answer as ``_assignment.sparse`` does, or return None if the limit may decide how many pairs there are."""
    if costs.size < _FEW_ENTRIES:
        return None
    least, greatest = _entries.extremes(costs.data)
    if not (least - limit if maximize else limit - greatest) > _LOOSE * (greatest - least):
        return None
    try:
        with np.errstate(over="raise"):
            if not maximize:
                return _by_cover(costs, limit)
            if (found := _by_cover(costs.with_data(-costs.data), -limit)) is None:
                return None
    except (_assignment.OutOfRange, FloatingPointError):
        return None
    rows, cols, total, row_duals, col_duals = found
    return rows, cols, 0.0 - total, 0.0 - row_duals, 0.0 - col_duals


def _by_cover(costs: Sparse, limit: float) -> Fields | None:
    m, n = costs.shape
    matching = max_matching(costs.with_data(np.ones(costs.size)))
    cover_rows, cover_cols = matching.cover_rows, matching.cover_cols
    other_rows, other_cols = np.delete(np.arange(m), cover_rows), np.delete(np.arange(n), cover_cols)
    wide = costs if len(other_cols) == n and len(cover_rows) == m else costs.take(cover_rows, other_cols)
    tall = costs.take(other_rows, cover_cols).transposed()
    row_duals, col_duals, col_of = np.empty(m), np.empty(n), np.full(m, -1)
    cols_taken, wide_total, row_duals[cover_rows], col_duals[other_cols] = _solve_wide(wide, limit)
    rows_taken, tall_total, col_duals[cover_cols], row_duals[other_rows] = _solve_wide(tall, limit)
    # Two conditions remain: no dual is positive, and none of the entries where the cover's lines cross is worth taking.
    crossed = costs.take(cover_rows if len(cover_cols) else cover_rows[:0], cover_cols)
    bounds = row_duals[cover_rows][crossed.entry_rows()] + col_duals[cover_cols][crossed.indices]
    if max(row_duals.max(), col_duals.max()) > 0 or (bounds > crossed.data - limit).any():
        return None
    col_of[cover_rows], col_of[other_rows[rows_taken]] = other_cols[cols_taken], cover_cols
    rows = np.flatnonzero(col_of >= 0)
    return rows, col_of[rows], float(np.add(wide_total, tall_total)), row_duals, col_duals


def _solve_wide(costs: Sparse, limit: float) -> tuple[Ints, float, Floats, Floats]:
    """Assign every row. The duals are those of the costs less the limit, and the columns' highest is 0."""
    _, cols, total, row_duals, col_duals = _assignment.sparse(costs, False, False, None)
    highest = col_duals.max() if len(col_duals) else 0.0
    return cols, total, (row_duals + highest) - limit, col_duals - highest
