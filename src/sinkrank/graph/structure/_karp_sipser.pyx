"""Karp and Sipser's rule, which finds a nearly maximum matching of a random pattern in linear time."""

from libc.stdint cimport int32_t, uint64_t

from sinkrank.graph._adjacency cimport POLL_MASK, Lists, borrow
from sinkrank.matrix._native cimport check_signals, prefetch

cdef enum:
    AHEAD = 8


cdef struct Neighbours:
    int32_t count  # of those unmatched; not positive once the node itself is matched
    int32_t mixed  # their exclusive or, which names the last one without a look at the lists


cdef struct Side:
    Lists lists
    int32_t* mate
    Neighbours* left
    int32_t* forced  # a queue of the nodes that are down to one neighbour, which happens once to each
    Py_ssize_t n_forced
    Py_ssize_t n_served


cdef void _count_neighbours(Side* side) noexcept nogil:
    cdef Py_ssize_t node, k, n_forced = 0
    cdef int32_t mixed
    for node in range(side.lists.n):
        mixed = 0
        for k in range(side.lists.indptr[node], side.lists.indptr[node + 1]):
            mixed ^= side.lists.indices[k]
        side.left[node].count, side.left[node].mixed = side.lists.indptr[node + 1] - side.lists.indptr[node], mixed
        side.forced[n_forced] = node
        n_forced += side.left[node].count == 1
    side.n_forced, side.n_served = n_forced, 0


cdef inline void _lose_neighbour(Side* side, int32_t node, int32_t lost) noexcept nogil:
    side.left[node].count -= 1
    side.left[node].mixed ^= lost
    side.forced[side.n_forced] = node
    side.n_forced += side.left[node].count == 1


cdef inline void _withdraw(Side* side, Side* other, int32_t node, int32_t mate) noexcept nogil:
    """Match a node, and tell its other neighbours."""
    cdef Py_ssize_t k
    if side.left[node].count == 2:
        _lose_neighbour(other, side.left[node].mixed ^ mate, node)
    elif side.left[node].count > 2:
        for k in range(side.lists.indptr[node], side.lists.indptr[node + 1]):
            if side.lists.indices[k] != mate:
                _lose_neighbour(other, side.lists.indices[k], node)
    side.mate[node], side.left[node].count = mate, 0


cdef inline void _guess(Side* rows, Side* cols, int32_t row) noexcept nogil:
    """Match a row, if it still can be, to the column that has the fewest other choices."""
    cdef Py_ssize_t k
    cdef int32_t col
    cdef uint64_t best = <uint64_t>-1
    if rows.left[row].count <= 0:
        return
    for k in range(rows.lists.indptr[row], rows.lists.indptr[row + 1]):
        col = rows.lists.indices[k]
        best = min(best, <uint64_t>(cols.left[col].count - 1) << 32 | <uint64_t>col)  # below 1 wraps round to huge
    col = <int32_t>(best & 0x7FFFFFFF)
    _withdraw(rows, cols, row, col)
    _withdraw(cols, rows, col, row)


cdef inline void _serve_forced(Side* side, Side* other) noexcept nogil:
    cdef int32_t mate, node = side.forced[side.n_served]
    if side.n_served + 2 * AHEAD < side.n_forced:
        mate = _only_neighbour(side, side.forced[side.n_served + 2 * AHEAD])
        prefetch(other.left + mate)
        prefetch(other.lists.indptr + mate)
        prefetch(other.lists.indices + other.lists.indptr[_only_neighbour(side, side.forced[side.n_served + AHEAD])])
    side.n_served += 1
    if side.left[node].count == 1:
        mate = side.left[node].mixed
        prefetch(other.lists.indptr + mate)
        _withdraw(side, other, node, mate)
        _withdraw(other, side, mate, node)


cdef inline int32_t _only_neighbour(Side* side, int32_t node) noexcept nogil:
    """A node's neighbour if it has just one left, and otherwise 0."""
    return side.left[node].mixed * (side.left[node].count == 1)


cdef int _match(Side* rows, Side* cols) except -1 nogil:
    """Matching a node that has one neighbour left is never a mistake, so guess only when there is none."""
    cdef Py_ssize_t next_row = 0, steps = 0
    _count_neighbours(rows)
    _count_neighbours(cols)
    while next_row < rows.lists.n:
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        if rows.n_served == rows.n_forced and cols.n_served == cols.n_forced:
            _guess(rows, cols, next_row)
            next_row += 1
        if rows.n_served < rows.n_forced:
            _serve_forced(rows, cols)
        if cols.n_served < cols.n_forced:
            _serve_forced(cols, rows)
    return 0


cdef int karp_sipser(Lists row_lists, Lists col_lists, int32_t* row_mates, int32_t* col_mates, int32_t* row_queue,
                     int32_t* col_queue) except -1:
    """Fill in mates that are all -1. Each queue is working memory, with room for its side's nodes and one more."""
    cdef list memory = []
    cdef Neighbours* left = <Neighbours*>borrow(memory, row_lists.n + col_lists.n, sizeof(Neighbours))
    cdef Side rows = Side(row_lists, row_mates, left, row_queue, 0, 0)
    cdef Side cols = Side(col_lists, col_mates, left + row_lists.n, col_queue, 0, 0)
    with nogil:
        return _match(&rows, &cols)
