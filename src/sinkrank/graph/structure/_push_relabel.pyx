"""Making a matching maximum by push-relabel, with Hopcroft and Karp's phases in reserve.

A column's *distance* is the number of matched pairs on a shortest alternating path from it to a free column.

Invariant: a column's label is at most its distance, and is UNREACHABLE only if there is no such path.

An unmatched row takes its column of least label, evicting the holder (a double push), and relabels that column to one
more than its second least. A row whose columns are all UNREACHABLE is on no augmenting path, now or later, and is
dropped. When the pushes stall, a breadth-first search from the free columns makes every label exact (global
relabelling). A few rounds of this are the rule. After many, each search is followed by a maximal set of disjoint
shortest paths instead, which bounds the time by O(E sqrt(n)). At the first stall, forced pairs are made outright.

Sources: Kaya, Langguth, Manne and Ucar, Push-relabel based algorithms for the maximum transversal problem, 2013;
Hopcroft and Karp, An n^(5/2) algorithm for maximum matchings in bipartite graphs, 1973.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, Lists, borrow, borrow_zeros, lists_of
from sinkrank.matrix._native cimport check_signals, prefetch

from sinkrank.graph.structure._lists import transpose

cdef enum:
    AHEAD = 8
    PUSH_WORK = 8  # what a push costs, in entries read, besides its row's


cdef struct Active:  # the unmatched rows that have not been dropped
    int32_t* rows
    Py_ssize_t count


cdef struct Tally:  # of the rows that a column has left
    int32_t count
    int32_t rows  # their exclusive or, which names the last one


cdef struct Phase:
    uint32_t* lengths  # of a shortest augmenting path from each active row, when the phase began
    int32_t* path  # of rows
    int64_t* cursors  # the next entry to try in each of them


cdef inline int32_t _double_push(Matching* matching, int32_t row, uint32_t tie_mask) noexcept nogil:
    """Match a row if it can be, and return the row that this evicts, or -1."""
    cdef Lists rows = matching.rows
    cdef uint32_t* labels = matching.labels
    cdef Py_ssize_t k
    # A key is a label and then a column, so that minima need no branch. The mask reverses the order of ties.
    cdef uint64_t key, least = <uint64_t>UNREACHABLE << 32, second = least
    for k in range(rows.indptr[row], rows.indptr[row + 1]):
        key = <uint64_t>labels[rows.indices[k]] << 32 | (<uint32_t>rows.indices[k] ^ tie_mask)
        second = min(second, key if key > least else least)
        least = key if key < least else least
    if least >> 32 == UNREACHABLE:
        return NONE
    cdef int32_t col = <uint32_t>least ^ tie_mask, evicted = matching.col_mates[col]
    second >>= 32
    labels[col] = UNREACHABLE if second == UNREACHABLE else min(second + 1, <uint64_t>matching.n_cols)
    matching.col_mates[col] = row
    return evicted


cdef int64_t _push_each(Matching* matching, Active* active, uint32_t tie_mask) except -1 nogil:
    """Push once from each active row. Those that are evicted take their places. Returns the work done."""
    cdef Lists rows = matching.rows
    cdef Py_ssize_t k, count = 0
    cdef int32_t row
    cdef int64_t work = 0
    for k in range(active.count):
        if k & POLL_MASK == POLL_MASK:
            check_signals()
        if k + 2 * AHEAD < active.count:
            prefetch(rows.indptr + active.rows[k + 2 * AHEAD])
            prefetch(rows.indices + rows.indptr[active.rows[k + AHEAD]])
        row = active.rows[k]
        work += PUSH_WORK + rows.indptr[row + 1] - rows.indptr[row]
        active.rows[count] = _double_push(matching, row, tie_mask)
        count += active.rows[count] != NONE
    active.count = count
    return work


cdef int _push_until_stalled(Matching* matching, Active* active, int64_t patience) except -1 nogil:
    """Push until no row is active, or this much work has failed to halve their number. Leaves ``row_mates`` stale."""
    cdef Py_ssize_t goal = active.count // 2, n_passes = 0
    cdef int64_t work = 0
    while active.count and work < patience:
        n_passes += 1
        work += _push_each(matching, active, 0xFFFFFFFFU if n_passes % 2 else 0)
        if active.count <= goal:
            goal = active.count // 2
            work = 0
        if n_passes & POLL_MASK == 0:
            check_signals()
    return 0


cdef void _restore_row_mates(Matching* matching) noexcept nogil:
    cdef Py_ssize_t row, col
    for row in range(matching.rows.n):
        matching.row_mates[row] = NONE
    for col in range(matching.n_cols):
        if matching.col_mates[col] != NONE:
            matching.row_mates[matching.col_mates[col]] = col


cdef int _match_pendants(Matching* matching, Tally* tallies, int32_t* queue) except -1 nogil:
    """Give each column that has one row to that row, strike the row out, and repeat. No step shrinks the matching.

    This is Karp and Sipser's rule. It settles a path or a triangle in one pass, whatever its order.
    """
    cdef Lists rows = matching.rows
    cdef Py_ssize_t row, col, k, head = 0, tail = 0
    cdef Tally* tally
    for row in range(rows.n):
        if row & POLL_MASK == POLL_MASK:
            check_signals()
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            tallies[rows.indices[k]].count += 1
            tallies[rows.indices[k]].rows ^= row
    for col in range(matching.n_cols):
        queue[tail] = col
        tail += tallies[col].count == 1
    while head < tail:  # a count falls to 1 only once, so no column is queued twice
        if head & POLL_MASK == POLL_MASK:
            check_signals()
        col = queue[head]
        head += 1
        if not tallies[col].count:
            continue
        row = tallies[col].rows
        if matching.row_mates[row] != NONE:
            matching.col_mates[matching.row_mates[row]] = NONE
        # Any other holder of this column has been struck out, and gave it up then.
        matching.row_mates[row] = col
        matching.col_mates[col] = row
        for k in range(rows.indptr[row], rows.indptr[row + 1]):
            tally = tallies + rows.indices[k]
            tally.count -= 1
            tally.rows ^= row
            queue[tail] = rows.indices[k]
            tail += tally.count == 1
    return 0


cdef void _activate_unmatched(const Matching* matching, Active* active) noexcept nogil:
    cdef Py_ssize_t row
    active.count = 0
    for row in range(matching.rows.n):
        active.rows[active.count] = row
        active.count += matching.row_mates[row] == NONE


cdef int64_t _relabel_globally(Matching* matching, Lists cols, int32_t* queue) except -1 nogil:
    """Set each label to the column's distance. Returns the work done."""
    cdef Py_ssize_t k, col, head = 0, tail = 0
    cdef size_t mate, spare = matching.n_cols
    cdef uint32_t label
    cdef uint32_t* labels = matching.labels
    cdef int64_t work = 0
    for col in range(matching.n_cols):
        labels[col] = 0 if matching.col_mates[col] == NONE else UNREACHABLE
        queue[tail] = col
        tail += matching.col_mates[col] == NONE
    labels[spare] = 0  # stands for the mate of an unmatched row, which is thus never queued
    while head < tail:
        if head & POLL_MASK == POLL_MASK:
            check_signals()
        if head + 2 * AHEAD < tail:
            prefetch(cols.indptr + queue[head + 2 * AHEAD])
            prefetch(cols.indices + cols.indptr[queue[head + AHEAD]])
        col = queue[head]
        head += 1
        label = labels[col] + 1
        for k in range(cols.indptr[col], cols.indptr[col + 1]):
            mate = min(<size_t>matching.row_mates[cols.indices[k]], spare)
            queue[tail] = mate
            tail += labels[mate] == UNREACHABLE
            labels[mate] = min(labels[mate], label)
        work += PUSH_WORK + cols.indptr[col + 1] - cols.indptr[col]
    return work


cdef uint32_t _least_label(const Matching* matching, int32_t row) noexcept nogil:
    cdef Py_ssize_t k
    cdef uint32_t least = UNREACHABLE
    for k in range(matching.rows.indptr[row], matching.rows.indptr[row + 1]):
        least = min(least, matching.labels[matching.rows.indices[k]])
    return least


cdef int _descend(Matching* matching, Phase* phase, int32_t start, Py_ssize_t length) except -1 nogil:
    """Search depth first down the labels from an unmatched row at this distance, and flip the path if it arrives.

    A column that is tried becomes UNREACHABLE until the next global relabelling, so the paths of a phase are disjoint.
    """
    cdef Lists rows = matching.rows
    cdef Py_ssize_t k, stop, depth = 0, steps = 0
    cdef int32_t* path = phase.path
    cdef int64_t* cursors = phase.cursors
    cdef int32_t col
    path[0] = start
    cursors[0] = rows.indptr[start]
    while depth >= 0:
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        k = cursors[depth]
        stop = rows.indptr[path[depth] + 1]
        while k < stop and matching.labels[rows.indices[k]] != length - depth:
            k += 1
        if k == stop:
            depth -= 1
            continue
        col = rows.indices[k]
        matching.labels[col] = UNREACHABLE
        cursors[depth] = k + 1
        if depth == length:
            flip_path(matching, path, depth, col)
            break
        depth += 1
        path[depth] = matching.col_mates[col]
        cursors[depth] = rows.indptr[path[depth]]
    return 0


cdef void _drop_unreachable(const Matching* matching, Active* active, uint32_t* lengths) noexcept nogil:
    """Keep the active rows that are still unmatched and have an augmenting path, and note its length."""
    cdef Py_ssize_t k, count = 0
    cdef int32_t row
    for k in range(active.count):
        row = active.rows[count] = active.rows[k]
        lengths[count] = _least_label(matching, row)
        count += matching.row_mates[row] == NONE and lengths[count] != UNREACHABLE
    active.count = count


cdef int _hopcroft_karp(Matching* matching, Active* active, Lists cols, int32_t* queue, Phase* phase) except -1 nogil:
    """Each phase blocks every shortest augmenting path, so there are O(sqrt n) phases.

    It also takes the longer paths that the labels offer. No distance falls by that, so the bound stands.
    """
    cdef Py_ssize_t k
    while active.count:
        check_signals()
        _relabel_globally(matching, cols, queue)
        _drop_unreachable(matching, active, phase.lengths)
        for k in range(active.count):
            if k & POLL_MASK == POLL_MASK:
                check_signals()
            _descend(matching, phase, active.rows[k], phase.lengths[k])
    return 0


cdef int push_relabel(Matching* matching, indptr, indices, Py_ssize_t n_rounds) except -1:
    """Make a matching maximum, given valid labels. After ``n_rounds`` of pushes, use Hopcroft and Karp's phases."""
    cdef list memory = []
    cdef Py_ssize_t n_rows = matching.rows.n, n_cols = matching.n_cols
    cdef Active active = Active(<int32_t*>borrow(memory, n_rows, sizeof(int32_t)), 0)
    cdef int32_t* queue = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
    cdef Phase phase
    cdef Lists cols
    # Pushes may stall for a share of what relabelling costs, which at first includes a transpose.
    cdef int64_t patience = PUSH_WORK * n_rows + matching.rows.indptr[n_rows] if n_rounds else 0
    with nogil:
        _activate_unmatched(matching, &active)
        _push_until_stalled(matching, &active, patience)
        _restore_row_mates(matching)
    cdef Tally* tallies
    if active.count and n_rounds:
        tallies = <Tally*>borrow_zeros(memory, n_cols, sizeof(Tally))
        with nogil:
            _match_pendants(matching, tallies, queue)
            _activate_unmatched(matching, &active)
    if not active.count:
        return 0
    col_indptr, col_indices = transpose(indptr, indices, n_cols)
    cols = lists_of(col_indptr, col_indices)
    with nogil:
        while active.count and n_rounds > 1:
            n_rounds -= 1
            patience = (n_cols + _relabel_globally(matching, cols, queue)) // 2
            _push_until_stalled(matching, &active, patience)
            _restore_row_mates(matching)
    if active.count:
        phase.lengths = <uint32_t*>borrow(memory, active.count, sizeof(uint32_t))
        phase.path = <int32_t*>borrow(memory, n_cols, sizeof(int32_t))
        phase.cursors = <int64_t*>borrow(memory, n_cols, sizeof(int64_t))
        with nogil:
            _hopcroft_karp(matching, &active, cols, queue, &phase)
    return 0
