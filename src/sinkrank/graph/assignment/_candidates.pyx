"""The few cheapest columns of each dense row, with a lower bound on the reduced costs of the rest.

Duals only fall, so reduced costs only rise and the bound stays true. A row is read again only when it matters.
"""

from libc.math cimport INFINITY, nextafter
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.graph.assignment._workspace cimport CHUNKS, SHORTLIST, CostRow, dense_row, pass_work
from sinkrank.matrix._native cimport chunk_start, parallel, scramble

cdef enum:
    RANK = 13  # of the threshold among the minima of 32 classes: about SHORTLIST columns lie below it
    ROOM = 64


cdef Py_ssize_t _trim(const Market* market, const CostRow* row, int32_t* found, Py_ssize_t count,
                      double* limit) noexcept nogil:
    """Lower ``limit`` until at most SHORTLIST of the found columns are below it, and keep those."""
    cdef double entries[ROOM]
    cdef double duals[ROOM]
    cdef CostRow sample = row[0]
    cdef Py_ssize_t k, kept
    sample.entries, sample.duals = entries, duals
    while count > SHORTLIST:
        sample.n = min(count, <Py_ssize_t>ROOM)
        for k in range(sample.n):
            entries[k], duals[k] = row.entries[found[k]], row.duals[found[k]]
        limit[0] = market.passes.threshold(&sample, SHORTLIST + 1)
        kept = 0
        for k in range(count):
            found[kept] = found[k]
            kept += (row.factor * row.entries[found[k]] - row.base) - row.duals[found[k]] < limit[0]
        count = kept
    return count


cdef Py_ssize_t _add_ties(const Market* market, const CostRow* row, Py_ssize_t start, int32_t* found,
                          Py_ssize_t count, double limit) noexcept nogil:
    """Fill the list with columns that cost exactly ``limit``, from ``start`` on, so that like rows list unlike ones."""
    cdef int32_t tied[SHORTLIST]
    cdef double above = nextafter(limit, INFINITY)
    cdef Py_ssize_t k, n_tied = market.passes.collect(row, start, row.n, above, tied, SHORTLIST)
    n_tied += market.passes.collect(row, 0, start, above, tied + n_tied, SHORTLIST - n_tied)
    for k in range(n_tied):
        if count < SHORTLIST and (row.factor * row.entries[tied[k]] - row.base) - row.duals[tied[k]] == limit:
            found[count] = tied[k]
            count += 1
    return count


cdef void shortlist(Market* market, Py_ssize_t i, int32_t* found) noexcept nogil:
    """List row ``i`` afresh. ``found`` has room for every column and for a shortlist."""
    cdef CostRow row = dense_row(market, i, market.least[i])
    cdef double limit = market.passes.threshold(&row, RANK)
    cdef Py_ssize_t k, count = market.passes.collect(&row, 0, row.n, limit, found, row.n)
    cdef int64_t begin = i * <int64_t>SHORTLIST
    count = _trim(market, &row, found, count, &limit)
    if count < RANK - 1 and limit < INFINITY:
        count = _add_ties(market, &row, scramble(i) % row.n, found, count, limit)
    for k in range(count):
        market.columns[begin + k], market.entries[begin + k] = found[k], row.entries[found[k]]
    market.begin[i], market.end[i], market.unlisted[i] = begin, begin + count, limit


cdef void _shortlist_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Market* market = <Market*>context
    cdef Py_ssize_t i
    for i in range(chunk_start(market.n_rows, chunk, CHUNKS), chunk_start(market.n_rows, chunk + 1, CHUNKS)):
        shortlist(market, i, market.found + chunk * (market.n_cols + SHORTLIST))


cdef void shortlist_all(Market* market) noexcept nogil:
    parallel(_shortlist_chunk, market, CHUNKS, 2 * market.n_rows * pass_work(market))
