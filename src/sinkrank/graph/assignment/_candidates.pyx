"""The few cheapest columns of each dense row, with a lower bound on the reduced costs of the rest.

Duals only fall, so reduced costs only rise and the bound stays true. A row is read again only when it matters.
In the literature on dense assignment, these lists are the *core* of the problem.
"""

from libc.math cimport INFINITY, nextafter
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.graph.assignment._workspace cimport CHUNKS, MAX_CANDIDATES, CostRow, dense_row
from sinkrank.matrix._native cimport chunk_start, parallel, scramble

cdef enum:
    RANK = 13  # of the threshold among the minima of 32 classes: about MAX_CANDIDATES columns lie below it
    ROOM = 64


cdef Py_ssize_t _trim(const Workspace* ws, const CostRow* row, int32_t* found, Py_ssize_t count,
                      double* limit) noexcept nogil:
    """Lower ``limit`` until at most MAX_CANDIDATES of the found columns are below it, and keep those."""
    cdef double entries[ROOM]
    cdef double duals[ROOM]
    cdef CostRow sample = row[0]
    cdef Py_ssize_t k, kept
    sample.entries = entries
    sample.duals = duals
    while count > MAX_CANDIDATES:
        sample.n = min(count, <Py_ssize_t>ROOM)
        for k in range(sample.n):
            entries[k] = row.entries[found[k]]
            duals[k] = row.duals[found[k]]
        limit[0] = ws.vector.threshold(&sample, MAX_CANDIDATES + 1)
        kept = 0
        for k in range(count):
            found[kept] = found[k]
            kept += (row.factor * row.entries[found[k]] - row.base) - row.duals[found[k]] < limit[0]
        count = kept
    return count


cdef Py_ssize_t _add_ties(const Workspace* ws, const CostRow* row, Py_ssize_t start, int32_t* found,
                          Py_ssize_t count, double limit) noexcept nogil:
    """Fill the list with columns that cost exactly ``limit``, from ``start`` on, so that like rows list unlike ones."""
    cdef int32_t tied[MAX_CANDIDATES]
    cdef double above = nextafter(limit, INFINITY)
    cdef Py_ssize_t k, n_tied = ws.vector.collect(row, start, row.n, above, tied, MAX_CANDIDATES)
    n_tied += ws.vector.collect(row, 0, start, above, tied + n_tied, MAX_CANDIDATES - n_tied)
    for k in range(n_tied):
        if count < MAX_CANDIDATES and (row.factor * row.entries[tied[k]] - row.base) - row.duals[tied[k]] == limit:
            found[count] = tied[k]
            count += 1
    return count


cdef void list_candidates(Workspace* ws, Py_ssize_t i, int32_t* found) noexcept nogil:
    """List row ``i`` afresh. ``found`` has room for every column and for one list more."""
    cdef CostRow row = dense_row(ws, i, ws.row_minima[i])
    cdef double limit = ws.vector.threshold(&row, RANK)
    cdef Py_ssize_t k, count = ws.vector.collect(&row, 0, row.n, limit, found, row.n)
    cdef int64_t begin = i * <int64_t>MAX_CANDIDATES
    count = _trim(ws, &row, found, count, &limit)
    if count < RANK - 1 and limit < INFINITY:
        count = _add_ties(ws, &row, scramble(i) % row.n, found, count, limit)
    for k in range(count):
        ws.columns[begin + k] = found[k]
        ws.entries[begin + k] = row.entries[found[k]]
    ws.begin[i] = begin
    ws.end[i] = begin + count
    ws.unlisted_bound[i] = limit


cdef void _list_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Workspace* ws = <Workspace*>context
    cdef Py_ssize_t i
    for i in range(chunk_start(ws.n_rows, chunk, CHUNKS), chunk_start(ws.n_rows, chunk + 1, CHUNKS)):
        list_candidates(ws, i, room_for_chunk(ws, chunk))


cdef void list_all_candidates(Workspace* ws) noexcept nogil:
    parallel(_list_chunk, ws, CHUNKS, ws.n_rows * listing_work(ws))
