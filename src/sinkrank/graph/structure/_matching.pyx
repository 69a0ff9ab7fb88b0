"""Maximum matchings of adjacency lists: three methods, each tried if the one before leaves work to do.

Plain searches, on a linear budget, settle patterns whose order gives a matching away. Karp and Sipser's rule
nearly settles random ones. Hopcroft and Karp's phases finish any.
A mate is the index on the other side, or -1.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, Lists, borrow, borrow_zeros, lists_of
from sinkrank.graph.structure._karp_sipser cimport karp_sipser
from sinkrank.matrix._arrays cimport INT32, UINT8, elements, int32s, new_array, new_table
from sinkrank.matrix._native cimport check_signals, prefetch

from sinkrank.graph.structure._lists import transpose

cdef enum:
    AHEAD = 8
    SPARE_WORK = 512
    DEAD_END = 0x7FFFFFFF


cdef struct Side:
    Lists lists
    int32_t* mate


cdef struct Phase:
    int32_t* level    # of each row: its distance from an unmatched row, or -1
    uint8_t* is_seen  # of each column
    int32_t* queue    # the columns seen, in order
    int32_t* ends     # the unmatched ones among them
    int32_t* end_levels
    Py_ssize_t n_ends
    int32_t* path
    int64_t* cursors


cdef inline void _unmatch(Side* side) noexcept nogil:
    memset(side.mate, 0xFF, side.lists.n * sizeof(int32_t))


cdef Py_ssize_t _count_unmatched(const int32_t* mates, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t node
    cdef int32_t count = 0
    for node in range(n):
        count += mates[node] == NONE
    return count


cdef bint _match_diagonal(Side* rows, Py_ssize_t n_cols) noexcept nogil:
    """Match along the diagonal, if all of it is present."""
    cdef Py_ssize_t i, k, half, length, n = min(rows.lists.n, n_cols)
    for i in range(n):
        k, length = rows.lists.indptr[i], rows.lists.indptr[i + 1] - rows.lists.indptr[i]
        while length > 1:
            half = length >> 1
            k += half if rows.lists.indices[k + half] <= i else 0
            length -= half
        if length == 0 or rows.lists.indices[k] != i:
            return False
    for i in range(rows.lists.n):
        rows.mate[i] = i if i < n else NONE
    return True


cdef inline int32_t _first_free(Lists rows, const int32_t* col_mates, int32_t row) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        if col_mates[rows.indices[k]] == NONE:
            return rows.indices[k]
    return NONE


cdef inline Py_ssize_t _search_from(Side* rows, Side* cols, Phase* phase, int32_t start,
                                    Py_ssize_t budget) noexcept nogil:
    """Search depth first from a row with no free column, and flip the path found. Return what is left of the budget.

    A row's level is 1 more than the last start to visit it. No later path can use the rows of a failed search.
    """
    cdef Py_ssize_t depth = 0, n_visited = 0, k, stop
    cdef int32_t row, col
    cdef Lists lists = rows.lists
    phase.path[0], phase.cursors[0] = start, lists.indptr[start]
    while depth >= 0 and budget > 0:
        k, stop = phase.cursors[depth], lists.indptr[phase.path[depth] + 1]
        while k < stop and phase.level[cols.mate[lists.indices[k]]] > start:
            k += 1
        if k == stop:
            depth -= 1
            continue
        row = cols.mate[lists.indices[k]]
        phase.level[row], phase.queue[n_visited], phase.cursors[depth] = start + 1, row, k + 1
        n_visited, depth = n_visited + 1, depth + 1
        phase.path[depth], phase.cursors[depth] = row, lists.indptr[row]
        budget -= 1 + lists.indptr[row + 1] - lists.indptr[row]
        col = _first_free(lists, cols.mate, row)
        if col != NONE:
            for k in range(depth, -1, -1):
                row = cols.mate[col] = phase.path[k]
                rows.mate[row], col = col, rows.mate[row]
            return budget
    for k in range(n_visited):
        phase.level[phase.queue[k]] = DEAD_END
    return budget


cdef Py_ssize_t _match_greedily(Side* rows, Py_ssize_t n_cols, uint8_t* is_taken) except -1 nogil:
    """Give each row its first free column. Return how many rows a longer search might yet help."""
    cdef Py_ssize_t row, first = 0, last, k, stop, n_empty = 0, n_unmatched = 0
    cdef Lists lists = rows.lists
    cdef int32_t* mate = rows.mate
    cdef int32_t col
    while first < lists.n and first - n_unmatched < n_cols:
        last, stop = min(first + POLL_MASK, lists.n), lists.indptr[first]
        for row in range(first, last):
            k, stop = stop, lists.indptr[row + 1]
            while k < stop:
                col = lists.indices[k]
                if not is_taken[col]:
                    mate[row], is_taken[col] = col, True
                    break
                k += 1
            else:
                mate[row] = NONE
                n_unmatched, n_empty = n_unmatched + 1, n_empty + (lists.indptr[row] == stop)
        first = last
        check_signals()
    memset(mate + first, 0xFF, (lists.n - first) * sizeof(int32_t))
    return n_unmatched - n_empty if first - n_unmatched < n_cols else 0


cdef void _invert(const int32_t* row_mates, Py_ssize_t n_rows, int32_t* col_mates, Py_ssize_t n_cols) noexcept nogil:
    """Fill ``col_mates``, which has a spare item at the end for the unmatched rows to write to."""
    cdef Py_ssize_t row
    memset(col_mates, 0xFF, n_cols * sizeof(int32_t))
    for row in range(n_rows):
        col_mates[min(<size_t>row_mates[row], <size_t>n_cols)] = row


cdef int _search_in_order(Side* rows, Side* cols, Phase* phase, Py_ssize_t n_failed) except -1 nogil:
    """Search from each unmatched row in turn. Return False if that gets costly."""
    cdef Py_ssize_t row, share
    cdef Lists lists = rows.lists
    memset(phase.level, 0, lists.n * sizeof(int32_t))
    # Each search adds its share to the budget, so a pattern that needs long ones is found out early.
    cdef Py_ssize_t budget = SPARE_WORK + lists.indptr[lists.n] // 64
    share = (lists.n + lists.indptr[lists.n]) // (2 * n_failed) + 1
    for row in range(lists.n):
        if row & POLL_MASK == POLL_MASK:
            check_signals()
        if rows.mate[row] == NONE and lists.indptr[row] < lists.indptr[row + 1]:
            budget = _search_from(rows, cols, phase, row, budget + share)
            if budget <= 0:
                return False
    return True


cdef inline Py_ssize_t _enqueue_columns(Lists rows, int32_t row, Phase* phase, Py_ssize_t tail) noexcept nogil:
    cdef Py_ssize_t k
    cdef int32_t* queue = phase.queue
    cdef uint8_t* is_seen = phase.is_seen
    cdef int32_t col
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        col = rows.indices[k]
        queue[tail] = col
        tail += 1 - is_seen[col]
        is_seen[col] = True
    return tail


cdef int _find_levels(Side* rows, Side* cols, Phase* phase, Py_ssize_t enough) except -1 nogil:
    """Search breadth first along alternating paths from the unmatched rows, until there are ``enough`` ends."""
    cdef Py_ssize_t head = 0, tail = 0, level_end, row
    cdef int32_t level = 0
    cdef Lists lists = rows.lists
    memset(phase.is_seen, 0, cols.lists.n)
    phase.n_ends = 0
    for row in range(lists.n):
        phase.level[row] = 0 if rows.mate[row] == NONE else NONE
    for row in range(lists.n):
        if row & POLL_MASK == POLL_MASK:
            check_signals()
        if rows.mate[row] == NONE and tail < cols.lists.n:
            tail = _enqueue_columns(lists, row, phase, tail)
    while head < tail and phase.n_ends < enough:
        level_end = tail
        while head < level_end:
            if head & POLL_MASK == POLL_MASK:
                check_signals()
            if head + 3 * AHEAD < tail:
                prefetch(cols.mate + phase.queue[head + 3 * AHEAD])
                prefetch(lists.indptr + max(cols.mate[phase.queue[head + 2 * AHEAD]], 0))
                prefetch(lists.indices + lists.indptr[max(cols.mate[phase.queue[head + AHEAD]], 0)])
            row = cols.mate[phase.queue[head]]
            if row == NONE:
                phase.ends[phase.n_ends], phase.end_levels[phase.n_ends] = phase.queue[head], level
                phase.n_ends += 1
            else:
                phase.level[row] = level + 1
                if tail < cols.lists.n:
                    tail = _enqueue_columns(lists, row, phase, tail)
            head += 1
        level += 1
    return 0


cdef int _augment(Side* rows, Side* cols, Phase* phase, int32_t end, int32_t level) except -1 nogil:
    """Descend the levels from an unmatched column, and flip the path if it arrives. Each row is tried once a phase."""
    cdef Py_ssize_t depth = 0, k, stop, steps = 0
    cdef int32_t row, col
    phase.path[0], phase.cursors[0] = end, cols.lists.indptr[end]
    while depth >= 0:
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        k, stop = phase.cursors[depth], cols.lists.indptr[phase.path[depth] + 1]
        while k < stop and phase.level[cols.lists.indices[k]] != level - depth:
            k += 1
        if k == stop:
            depth -= 1
            continue
        row = cols.lists.indices[k]
        phase.level[row], phase.cursors[depth] = NONE, k + 1
        if depth == level:
            for k in range(depth + 1):
                row, col = cols.lists.indices[phase.cursors[k] - 1], phase.path[k]
                rows.mate[row], cols.mate[col] = col, row
            return 1
        depth += 1
        phase.path[depth], phase.cursors[depth] = rows.mate[row], cols.lists.indptr[rows.mate[row]]
    return 0


cdef Py_ssize_t _count_hopeful(Side* side) noexcept nogil:
    """The number of unmatched nodes that have a neighbour."""
    cdef Py_ssize_t node, count = 0
    for node in range(side.lists.n):
        count += (side.mate[node] == NONE) & (side.lists.indptr[node] < side.lists.indptr[node + 1])
    return count


cdef int _hopcroft_karp(Side* rows, Side* cols, Phase* phase) except -1 nogil:
    """Each phase blocks every shortest augmenting path, so there are O(sqrt n) phases.

    It also takes the longer paths that the levels offer. No level falls by that, so the bound stands.
    """
    cdef Py_ssize_t end, missing = min(_count_hopeful(rows), _count_hopeful(cols))
    while missing:
        check_signals()
        _find_levels(rows, cols, phase, missing)
        if phase.n_ends == 0:
            break
        for end in range(phase.n_ends):
            if end & POLL_MASK == POLL_MASK:
                check_signals()
            missing -= _augment(rows, cols, phase, phase.ends[end], phase.end_levels[end])
    return 0


cdef int _prepare(Phase* phase, list memory, Py_ssize_t n_rows, Py_ssize_t n_cols) except -1:
    phase.level = <int32_t*>borrow(memory, n_rows, sizeof(int32_t))
    phase.is_seen = <uint8_t*>borrow(memory, n_cols, sizeof(uint8_t))
    phase.queue = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    phase.ends = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    phase.end_levels = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    phase.path = <int32_t*>borrow(memory, min(n_rows, n_cols), sizeof(int32_t))
    phase.cursors = <int64_t*>borrow(memory, min(n_rows, n_cols), sizeof(int64_t))
    return 0


def match(indptr, indices, Py_ssize_t n_cols):
    """Return the mate of each row in a maximum matching, and whether every row has one."""
    cdef Side rows
    cdef Py_ssize_t n_failed = 0
    cdef list memory = []
    rows.lists = lists_of(indptr, indices)
    mates = new_array(rows.lists.n, INT32)
    cdef uint8_t* is_taken = <uint8_t*>borrow_zeros(memory, n_cols, sizeof(uint8_t))
    rows.mate = int32s(mates)
    with nogil:
        if not _match_diagonal(&rows, n_cols):
            n_failed = _match_greedily(&rows, n_cols, is_taken)
    if n_failed:
        _complete(indptr, indices, rows, n_cols, n_failed)
    return mates, _count_unmatched(rows.mate, rows.lists.n) == 0


cdef int _complete(indptr, indices, Side rows, Py_ssize_t n_cols, Py_ssize_t n_failed) except -1:
    """Make a greedy matching maximum."""
    cdef Side cols
    cdef Phase phase
    cdef bint is_maximum
    cdef list memory = []
    cols.lists.n, cols.mate = n_cols, <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    _prepare(&phase, memory, rows.lists.n, n_cols)
    with nogil:
        _invert(rows.mate, rows.lists.n, cols.mate, n_cols)
        is_maximum = _search_in_order(&rows, &cols, &phase, n_failed)
    if is_maximum:
        return 0
    col_indptr, col_indices = transpose(indptr, indices, cols.lists.n)
    cols.lists = lists_of(col_indptr, col_indices)
    with nogil:
        _unmatch(&rows)
        _unmatch(&cols)
    karp_sipser(rows.lists, cols.lists, rows.mate, cols.mate, phase.level, phase.queue)
    with nogil:
        _hopcroft_karp(&rows, &cols, &phase)
    return 0


def inverse(row_mates, Py_ssize_t n_cols):
    """Return the mate of each column."""
    mates = new_array(n_cols + 1, INT32)
    cdef Py_ssize_t n_rows = len(row_mates)
    cdef const int32_t* of_rows = int32s(row_mates)
    cdef int32_t* of_cols = int32s(mates)
    with nogil:
        _invert(of_rows, n_rows, of_cols, n_cols)
    return mates[:n_cols]


def alternating_reach(indptr, indices, row_mates, col_mates):
    """Mark the columns on alternating paths from unmatched rows."""
    cdef Side rows, cols
    cdef Phase phase
    cdef list memory = []
    rows.lists, rows.mate = lists_of(indptr, indices), int32s(row_mates)
    cols.lists.n, cols.mate = len(col_mates), int32s(col_mates)
    _prepare(&phase, memory, rows.lists.n, cols.lists.n)
    marks = new_array(cols.lists.n, UINT8)
    phase.is_seen = <uint8_t*>elements(marks, 1)
    with nogil:
        _find_levels(&rows, &cols, &phase, cols.lists.n)
    return marks


cdef object _count_up(Py_ssize_t n):
    numbers = new_array(n, INT32)
    cdef int32_t* out = int32s(numbers)
    cdef int32_t k
    for k in range(<int32_t>n):
        out[k] = k
    return numbers


def of_every_row(row_mates):
    """Return the certificate of a matching that leaves out no row. The rows are then a cover."""
    cdef Py_ssize_t n = len(row_mates)
    return n, _count_up(n), row_mates, _count_up(n), _count_up(0)


def certificate(const int32_t[::1] row_mates, const uint8_t[::1] is_reached):
    """Return a maximum matching's size, rows and columns, then a cover with one end of each pair.

    That end is the column if an alternating path from an unmatched row reaches it, and otherwise the row.
    """
    cdef Py_ssize_t row, col, size = 0, n_cover_rows = 0, n_cover_cols = 0
    lines = new_table(4, min(row_mates.shape[0], is_reached.shape[0]) + 1, INT32)
    cdef int32_t[:, ::1] out = lines
    with nogil:
        for row in range(row_mates.shape[0] if is_reached.shape[0] else 0):
            col = row_mates[row]
            out[0, size], out[1, size], out[2, n_cover_rows] = row, col, row
            size += col != NONE
            n_cover_rows += (col != NONE) & (is_reached[max(col, 0)] == 0)
        for col in range(is_reached.shape[0]):
            out[3, n_cover_cols] = col
            n_cover_cols += is_reached[col]
    return size, lines[0, :size], lines[1, :size], lines[2, :n_cover_rows], lines[3, :n_cover_cols]
