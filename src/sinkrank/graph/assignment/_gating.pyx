"""Gated assignment: a row may stay free at the cost ``limit``, so no pair that costs more is ever chosen.

Either of two reductions makes this an ordinary assignment, and neither subtracts the limit from a cost, which would
lose digits to a large one.

- Where few entries pass the gate, list them, and give each row a *slack* column of its own that costs the limit. A
  search then never leaves its connected component of the listed entries.
- Where many do, clip the costs at the limit, and afterwards undo the pairs that were clipped.

The workspace may have more rows than columns, so that a matrix is read as it lies in memory. Both reductions
leave the free rows with the column NONE, and the columns with duals of at most 0, which are 0 where free.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

from sinkrank.graph.assignment._big_costs cimport solve_unswamped
from sinkrank.graph.assignment._hungarian cimport lay_out
from sinkrank.graph.assignment._workspace cimport (
    INVALID, NONE, OUT_OF_MEMORY, SOLVED, UNFINISHED, CostRow, Workspace, dense_cost, dense_row,
)
from sinkrank.matrix._native cimport check_signals

cdef enum:
    LISTED_SHARE = 16  # a dense matrix is listed if about one entry in so many passes, or fewer
    LISTED_ANYWAY = 4  # entries for each row
    BAND = 32
    ROW_POLL_MASK = 1023


cdef int _list_passing(const Workspace* ws, double limit, int64_t capacity, Workspace* listed) except -1 nogil:
    """Fill the lists, and return ``SOLVED``, or ``UNFINISHED`` if they overflow. They have a spare row of room."""
    cdef Py_ssize_t i
    cdef int64_t k, count = 0
    cdef double ceiling = ws.factor * limit
    cdef CostRow row
    listed.begin[0] = 0
    for i in range(ws.n_rows):
        if ws.dense:
            row = dense_row(ws, i, 0)
            count += ws.vector.gate(&row, ceiling, listed.columns + count)
            for k in range(listed.begin[i], count):
                listed.entries[k] = row.entries[listed.columns[k]]
                if not ws.factor * listed.entries[k] > -INFINITY:
                    return INVALID
        else:
            for k in range(ws.begin[i], ws.end[i]):
                listed.columns[count], listed.entries[count] = ws.columns[k], ws.entries[k]
                count += ws.factor * ws.entries[k] <= ceiling
        listed.columns[count], listed.entries[count] = ws.n_cols + i, limit
        listed.end[i] = count = count + 1
        if count > capacity:
            return UNFINISHED
        if i & ROW_POLL_MASK == ROW_POLL_MASK:
            check_signals()
    return SOLVED


cdef void _copy_solution(const Workspace* solved, Workspace* ws) noexcept nogil:
    """A row that has a slack column becomes free."""
    cdef Py_ssize_t i, j
    for i in range(ws.n_rows):
        ws.col_of[i] = solved.col_of[i] if solved.col_of[i] < ws.n_cols else NONE
        ws.assigned_cost[i] = solved.assigned_cost[i]
    for j in range(ws.n_cols):
        ws.row_of[j], ws.duals[j] = solved.row_of[j], solved.duals[j]


cdef size_t _prepare(Workspace* inner, const Workspace* ws, Py_ssize_t m, Py_ssize_t n, bint is_dense) noexcept nogil:
    """Describe the workspace of a reduced problem, and return how many bytes its arrays need."""
    inner.n_rows, inner.n_cols, inner.vector, inner.dense, inner.largest = m, n, ws.vector, NULL, 0
    return lay_out(inner, NULL, is_dense)


cdef int _solve_listed(Workspace* ws, bint maximize, double limit, int64_t capacity) except -1 nogil:
    cdef Workspace listed
    cdef int outcome
    cdef size_t room = capacity + ws.n_cols + 1
    cdef size_t n_bytes = _prepare(&listed, ws, ws.n_rows, ws.n_cols + ws.n_rows, False)
    cdef char* memory = <char*>malloc(n_bytes + 8 * (ws.n_rows + 1) + 12 * room)
    if not memory:
        return OUT_OF_MEMORY
    lay_out(&listed, memory, False)
    listed.begin = <int64_t*>(memory + n_bytes)
    listed.end = listed.begin + 1
    listed.entries = <double*>(listed.end + ws.n_rows)
    listed.columns = <int32_t*>(listed.entries + room)
    try:
        outcome = _list_passing(ws, limit, capacity, &listed)
        if outcome == SOLVED:
            outcome = solve_unswamped(&listed, maximize)
        if outcome == SOLVED:
            ws.factor, ws.largest = listed.factor, listed.largest
            _copy_solution(&listed, ws)
    finally:
        free(memory)
    return outcome


cdef void _level_duals(Workspace* ws) noexcept nogil:
    """Make the highest dual 0. No row's dual then exceeds the limit, so the column of a clipped pair has 0 too."""
    cdef Py_ssize_t j
    cdef double highest = -INFINITY
    for j in range(ws.n_cols):
        highest = max(highest, ws.duals[j])
    for j in range(ws.n_cols):
        ws.duals[j] -= highest


cdef void _undo_clipped(Workspace* ws, double limit) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(ws.n_rows):
        j = ws.col_of[i]
        if j != NONE and dense_cost(ws, i, j) > ws.factor * limit:
            ws.col_of[i] = ws.row_of[j] = NONE
            ws.duals[j] = 0


cdef int _clip(const Workspace* ws, double limit, bint transposes, double* out) except -1 nogil:
    """Copy the costs, a band of rows at a time so that a transpose uses up its cache lines. NaN stays NaN."""
    cdef Py_ssize_t i, j, band = 0, m = ws.n_rows, n = ws.n_cols
    cdef double cost, ceiling = ws.factor * limit
    while band < m:
        if transposes:
            for j in range(n):
                for i in range(band, min(band + BAND, m)):
                    cost = dense_cost(ws, i, j)
                    out[j * m + i] = ceiling if cost > ceiling else cost
        else:
            for i in range(band, min(band + BAND, m)):
                for j in range(n):
                    cost = dense_cost(ws, i, j)
                    out[i * n + j] = ceiling if cost > ceiling else cost
        band += BAND
        if band & ROW_POLL_MASK == 0:
            check_signals()
    return 0


cdef void _transpose_solution(const Workspace* solved, double ceiling, Workspace* ws) noexcept nogil:
    """The dual of a row, less the limit, becomes that of a column."""
    cdef Py_ssize_t i, j
    for i in range(ws.n_rows):
        ws.col_of[i] = solved.row_of[i]
    for j in range(ws.n_cols):
        ws.row_of[j] = i = solved.col_of[j]
        ws.assigned_cost[i] = solved.assigned_cost[j]
        ws.duals[j] = min((solved.assigned_cost[j] - solved.duals[i]) - ceiling, 0)


cdef int _solve_clipped(Workspace* ws, double limit) except -1 nogil:
    cdef Workspace clipped
    cdef bint is_tall = ws.n_rows > ws.n_cols
    cdef int outcome
    cdef size_t n_bytes = _prepare(&clipped, ws, min(ws.n_rows, ws.n_cols), max(ws.n_rows, ws.n_cols), True)
    cdef char* memory = <char*>malloc(n_bytes + 8 * ws.n_rows * ws.n_cols)
    if not memory:
        return OUT_OF_MEMORY
    lay_out(&clipped, memory, True)
    clipped.dense, clipped.stride = <double*>(memory + n_bytes), clipped.n_cols
    try:
        _clip(ws, limit, is_tall, <double*>clipped.dense)
        outcome = solve_unswamped(&clipped, False)
        if outcome == SOLVED:
            ws.factor, ws.largest = ws.factor * clipped.factor, clipped.largest
            if is_tall:
                _transpose_solution(&clipped, ws.factor * limit, ws)
            else:
                _copy_solution(&clipped, ws)
                _level_duals(ws)
            _undo_clipped(ws, limit)
    finally:
        free(memory)
    return outcome


cdef int solve_gated(Workspace* ws, bint maximize, double limit) except -1 nogil:
    """Solve the problem that the workspace describes, with a finite limit on its entries. Return the ``Outcome``."""
    ws.factor = -1 if maximize else 1
    if not ws.dense:
        return _solve_listed(ws, maximize, limit, ws.begin[ws.n_rows] + ws.n_rows)
    cdef int outcome = _solve_listed(ws, maximize, limit, ws.n_rows * (LISTED_ANYWAY + ws.n_cols // LISTED_SHARE))
    return _solve_clipped(ws, limit) if outcome == UNFINISHED else outcome
