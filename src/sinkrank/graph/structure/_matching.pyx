"""Maximum matchings of adjacency lists, and the cover that proves one.

Three methods are tried in turn, each from the matching that the last one left. A greedy pass settles patterns whose
order gives a matching away. Depth-first searches with lookahead settle those whose augmenting paths are short or local,
and stop as soon as they prove costly. Push-relabel finishes any.

A mate is the index on the other side, or -1. A matching is maximum when no alternating path leads from an unmatched
row to a free column.

Source of the searches: Pothen and Fan, Computing the block triangular form of a sparse matrix, ACM TOMS 16, 1990.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport abs
from libc.string cimport memset

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, Lists, borrow, borrow_zeros, lists_of
from sinkrank.graph.structure._push_relabel cimport UNREACHABLE, Matching, flip_path, push_relabel
from sinkrank.matrix._arrays cimport INT32, UINT8, elements, int32s, new_array, new_table
from sinkrank.matrix._native cimport check_signals, prefetch

cdef enum:
    AHEAD = 8
    SPARE_WORK = 512
    SAMPLES = 32
    NEARBY = 64  # columns
    LOCAL_PASSES = 4
    FEW_STARTS = 16  # once more are unsettled, a phase must have settled two thirds of its rows so far to go on
    USUAL_ROUNDS = 32  # of push-relabel


cdef struct Search:
    int32_t* path  # of rows
    int64_t* cursors  # the next entry to try in each of them
    int32_t* visited  # columns
    uint8_t* is_crowded  # whether a row is known to have no free column
    uint32_t number  # of the search in hand, from 1
    uint32_t first_of_phase
    int64_t budget  # in entries read


cdef Py_ssize_t _count_unmatched(const int32_t* mates, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t node
    cdef int32_t count = 0
    for node in range(n):
        count += mates[node] == NONE
    return count


cdef bint _match_diagonal(Lists rows, Py_ssize_t n_cols, int32_t* mates) noexcept nogil:
    """Match along the diagonal, if all of it is present."""
    cdef Py_ssize_t i, k, half, length, n = min(rows.n, n_cols)
    for i in range(n):
        k = rows.indptr[i]
        length = rows.indptr[i + 1] - k
        while length > 1:  # a binary search without branches
            half = length >> 1
            k += half if rows.indices[k + half] <= i else 0
            length -= half
        if length == 0 or rows.indices[k] != i:
            return False
    for i in range(rows.n):
        mates[i] = i if i < n else NONE
    return True


cdef Py_ssize_t _match_greedily(Lists rows, Py_ssize_t n_cols, int32_t* mates, uint8_t* is_taken) except -1 nogil:
    """Give each row its first free column. Return how many rows a longer search might yet help."""
    cdef Py_ssize_t row, first = 0, last, k, stop, n_empty = 0, n_unmatched = 0
    cdef int32_t col
    while first < rows.n and first - n_unmatched < n_cols:  # a block at a time, while any column is free
        last = min(first + POLL_MASK, rows.n)
        stop = rows.indptr[first]
        for row in range(first, last):
            k = stop
            stop = rows.indptr[row + 1]
            while k < stop:
                col = rows.indices[k]
                if not is_taken[col]:
                    mates[row] = col
                    is_taken[col] = True
                    break
                k += 1
            else:
                mates[row] = NONE
                n_unmatched += 1
                n_empty += rows.indptr[row] == stop
        first = last
        check_signals()
    memset(mates + first, 0xFF, (rows.n - first) * sizeof(int32_t))
    return n_unmatched - n_empty if first - n_unmatched < n_cols else 0


cdef void _invert(const int32_t* row_mates, Py_ssize_t n_rows, int32_t* col_mates, Py_ssize_t n_cols) noexcept nogil:
    """Fill ``col_mates``, which has a spare item at the end for the unmatched rows to write to."""
    cdef Py_ssize_t row
    memset(col_mates, 0xFF, n_cols * sizeof(int32_t))
    for row in range(n_rows):
        col_mates[min(<size_t>row_mates[row], <size_t>n_cols)] = row


cdef inline int32_t _first_free(Lists rows, const int32_t* col_mates, int32_t row) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        if col_mates[rows.indices[k]] == NONE:
            return rows.indices[k]
    return NONE


cdef inline bint _search_from(Matching* matching, Search* search, int32_t start, int step) noexcept nogil:
    """Search depth first from a row with no free column, and flip any path found. Return whether the row is settled.

    Here a column's label is the number of the last search to visit it, and no phase visits a column twice. If a search
    fails without meeting an earlier one, no later path can use its columns, so they become UNREACHABLE. Such searches
    cost one pass in all, and are not charged to the budget. Rows are read in the direction of ``step``.
    """
    cdef Lists rows = matching.rows
    cdef uint32_t* labels = matching.labels
    cdef Py_ssize_t k, stop, depth = 0, n_visited = 0, is_back = step < 0
    cdef uint32_t first_of_phase = search.first_of_phase, number = search.number + 1
    cdef bint was_blocked = False
    cdef int64_t work = 0
    cdef int32_t row, col
    search.number = number
    search.path[0] = start
    search.cursors[0] = rows.indptr[start + is_back] - is_back
    while depth >= 0:
        k = search.cursors[depth]
        stop = rows.indptr[search.path[depth] + 1 - is_back] - is_back
        while k != stop and labels[rows.indices[k]] >= first_of_phase:
            was_blocked |= labels[rows.indices[k]] < number
            k += step
        if k == stop:
            depth -= 1
            continue
        col = rows.indices[k]
        labels[col] = number
        search.visited[n_visited] = col
        n_visited += 1
        search.cursors[depth] = k + step
        depth += 1
        row = search.path[depth] = matching.col_mates[col]
        search.cursors[depth] = rows.indptr[row + is_back] - is_back
        work += 1 + rows.indptr[row + 1] - rows.indptr[row]
        if work > search.budget:
            search.budget = -1
            return False
        if not search.is_crowded[row]:
            col = _first_free(rows, matching.col_mates, row)
            if col != NONE:
                flip_path(matching, search.path, depth, col)
                search.budget -= work
                return True
            search.is_crowded[row] = True
    if was_blocked:
        search.budget -= work
        return False
    for k in range(n_visited):
        labels[search.visited[k]] = UNREACHABLE
    return True


cdef Py_ssize_t _list_unmatched(const Matching* matching, int32_t* starts) noexcept nogil:
    cdef Py_ssize_t row, count = 0
    for row in range(matching.rows.n):
        starts[count] = row
        count += matching.row_mates[row] == NONE and matching.rows.indptr[row] < matching.rows.indptr[row + 1]
    return count


cdef bint _has_locality(Lists rows) noexcept nogil:
    """Whether, in a sample, most rows end near where the row before begins, as in a narrow band.

    A mesh does not count. Its searches wander, and leave the free rows further from the free columns than they were.
    """
    cdef Py_ssize_t sample, row, n_near = 0
    for sample in range(SAMPLES if rows.n > 1 else 0):
        row = (rows.n - 1) * sample // SAMPLES
        if rows.indptr[row] < rows.indptr[row + 1] < rows.indptr[row + 2]:
            n_near += abs(rows.indices[rows.indptr[row]] - rows.indices[rows.indptr[row + 2] - 1]) <= NEARBY
    return 2 * n_near > SAMPLES


cdef int _search_in_phases(Matching* matching, Search* search, int32_t* starts) except -1 nogil:
    """Search from each unmatched row, to and fro, until all are settled. Return False if that gets costly.

    Without locality each step of a search waits on memory, as pushes do not. Each search is then a phase by itself,
    and earns its share of most of a pass, so that a pattern that needs long ones is found out early.
    """
    cdef Py_ssize_t k, n_tried, count = _list_unmatched(matching, starts)
    cdef int64_t size = matching.rows.n + matching.rows.indptr[matching.rows.n]
    cdef bint is_local = _has_locality(matching.rows)
    cdef int64_t share = 0 if is_local else 3 * size // (4 * count) + 1
    cdef int step = 1
    search.budget = SPARE_WORK + (LOCAL_PASSES * size if is_local else size // 64)
    while count:
        n_tried, count = count, 0
        for k in range(n_tried):
            if k & POLL_MASK == POLL_MASK:
                check_signals()
            if k == 0 or not is_local:
                search.first_of_phase = search.number + 1
            search.budget += share
            starts[count] = starts[k]
            count += not _search_from(matching, search, starts[k], step)
            if search.budget < 0 or (count > FEW_STARTS and 3 * count > k + 1):
                return False
        step = -step
    return True


cdef int _complete(indptr, indices, Py_ssize_t n_cols, int32_t* row_mates, Py_ssize_t n_rounds) except -1:
    """Make a greedy matching maximum."""
    cdef list memory = []
    cdef Matching matching = Matching(rows=lists_of(indptr, indices), n_cols=n_cols, row_mates=row_mates,
                                      col_mates=<int32_t*>borrow(memory, n_cols, sizeof(int32_t)),
                                      labels=<uint32_t*>borrow_zeros(memory, n_cols, sizeof(uint32_t)))
    cdef Py_ssize_t col, most_pairs = min(matching.rows.n, n_cols)
    cdef Search search = Search(path=<int32_t*>borrow(memory, most_pairs, sizeof(int32_t)),
                                cursors=<int64_t*>borrow(memory, most_pairs, sizeof(int64_t)),
                                visited=<int32_t*>borrow(memory, most_pairs, sizeof(int32_t)),
                                is_crowded=<uint8_t*>borrow_zeros(memory, matching.rows.n, sizeof(uint8_t)),
                                number=0, first_of_phase=1, budget=0)
    cdef int32_t* starts = <int32_t*>borrow(memory, matching.rows.n, sizeof(int32_t))
    with nogil:
        _invert(row_mates, matching.rows.n, matching.col_mates, n_cols)
        if _search_in_phases(&matching, &search, starts):
            return 0
        for col in range(n_cols):
            if matching.labels[col] != UNREACHABLE:
                matching.labels[col] = matching.col_mates[col] != NONE
    return push_relabel(&matching, indptr, indices, n_rounds)


def match(indptr, indices, Py_ssize_t n_cols, Py_ssize_t n_rounds=USUAL_ROUNDS):
    """Return the mate of each row in a maximum matching, and whether every row has one."""
    cdef Lists rows = lists_of(indptr, indices)
    cdef Py_ssize_t n_failed = 0
    cdef list memory = []
    mates = new_array(rows.n, INT32)
    cdef int32_t* row_mates = int32s(mates)
    cdef uint8_t* is_taken = <uint8_t*>borrow_zeros(memory, n_cols, sizeof(uint8_t))
    with nogil:
        if not _match_diagonal(rows, n_cols, row_mates):
            n_failed = _match_greedily(rows, n_cols, row_mates, is_taken)
    if n_failed:
        _complete(indptr, indices, n_cols, row_mates, n_rounds)
    return mates, _count_unmatched(row_mates, rows.n) == 0


def inverse(row_mates, Py_ssize_t n_cols):
    """Return the mate of each column."""
    mates = new_array(n_cols + 1, INT32)
    cdef Py_ssize_t n_rows = len(row_mates)
    cdef const int32_t* of_rows = int32s(row_mates)
    cdef int32_t* of_cols = int32s(mates)
    with nogil:
        _invert(of_rows, n_rows, of_cols, n_cols)
    return mates[:n_cols]


cdef inline Py_ssize_t _enqueue_columns(Lists rows, int32_t row, uint8_t* is_seen, int32_t* queue,
                                        Py_ssize_t tail) noexcept nogil:
    """Queue the row's unseen columns, without a branch, and return the new tail. The queue has a spare item."""
    cdef Py_ssize_t k
    cdef int32_t col
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        col = queue[tail] = rows.indices[k]
        tail += 1 - is_seen[col]
        is_seen[col] = True
    return tail


def alternating_reach(indptr, indices, row_mates, col_mates):
    """Mark the columns on alternating paths from unmatched rows, by a breadth-first search."""
    cdef Lists rows = lists_of(indptr, indices)
    cdef Py_ssize_t row, head = 0, tail = 0, n_cols = len(col_mates)
    cdef const int32_t* of_rows = int32s(row_mates)
    cdef const int32_t* of_cols = int32s(col_mates)
    cdef list memory = []
    cdef int32_t* queue = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    marks = new_array(n_cols, UINT8)
    cdef uint8_t* is_seen = <uint8_t*>memset(elements(marks, 1), 0, n_cols)
    with nogil:
        for row in range(rows.n):
            if row & POLL_MASK == POLL_MASK:
                check_signals()
            if of_rows[row] == NONE and tail < n_cols:
                tail = _enqueue_columns(rows, row, is_seen, queue, tail)
        while head < tail < n_cols:
            if head & POLL_MASK == POLL_MASK:
                check_signals()
            if head + 3 * AHEAD < tail:
                prefetch(of_cols + queue[head + 3 * AHEAD])
                prefetch(rows.indptr + max(of_cols[queue[head + 2 * AHEAD]], 0))
                prefetch(rows.indices + rows.indptr[max(of_cols[queue[head + AHEAD]], 0)])
            row = of_cols[queue[head]]
            head += 1
            if row != NONE:
                tail = _enqueue_columns(rows, row, is_seen, queue, tail)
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
            # Each line is written in any case, and kept by counting it, which spares a branch.
            out[0, size] = row
            out[1, size] = col
            out[2, n_cover_rows] = row
            size += col != NONE
            n_cover_rows += (col != NONE) & (is_reached[max(col, 0)] == 0)
        for col in range(is_reached.shape[0]):
            out[3, n_cover_cols] = col
            n_cover_cols += is_reached[col]
    return size, lines[0, :size], lines[1, :size], lines[2, :n_cover_rows], lines[3, :n_cover_cols]
