"""Rearranging adjacency lists, and the linear-time searches on them: orders, connected pieces, cut nodes, periods.

Lists that are returned keep the invariant of ``Sparse``: the columns of each row increase.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, Lists, borrow, borrow_zeros, gcd, leader, lists_of
from sinkrank.matrix._native cimport check_signals, prefetch

cdef enum:
    AHEAD = 16


def transpose(const int64_t[::1] indptr, const int32_t[::1] indices, Py_ssize_t n_cols, int64_t[::1] out_places=None):
    """Return the lists of the columns. ``out_places`` receives the new position of each entry."""
    starts = np.zeros(n_cols + 2, np.int64)
    rows = np.empty(indices.shape[0], np.int32)
    cdef int64_t[::1] cursor = starts
    cdef int32_t[::1] out = rows
    cdef Py_ssize_t i, j, k, size = indices.shape[0]
    cdef bint wants_places = out_places is not None
    with nogil:
        # Counts sit two places up, so that filling column j moves cursor[j + 1] from its start to its end.
        for k in range(size):
            cursor[indices[k] + 2] += 1
        for j in range(n_cols):
            cursor[j + 2] += cursor[j + 1]
        for i in range(indptr.shape[0] - 1):
            if i & POLL_MASK == POLL_MASK:
                check_signals()
            for k in range(indptr[i], indptr[i + 1]):
                if k + 2 * AHEAD < size:
                    prefetch(&cursor[indices[k + 2 * AHEAD] + 1])
                    prefetch(&out[cursor[indices[k + AHEAD] + 1]])
                j = indices[k] + 1
                if wants_places:
                    out_places[k] = cursor[j]
                out[cursor[j]] = i
                cursor[j] += 1
    return starts[:n_cols + 1], rows


def gather(indptr, indices, const int32_t[::1] chosen):
    """Return the lists of the chosen rows, which are distinct; -1 chooses an empty list."""
    starts = np.empty(chosen.shape[0] + 1, np.int64)
    columns = np.empty(len(indices), np.int32)
    cdef int64_t[::1] out_indptr = starts
    cdef int32_t[::1] out_indices = columns
    cdef Lists rows = lists_of(indptr, indices)
    cdef Py_ssize_t i, k, count = 0, n = chosen.shape[0]
    with nogil:
        out_indptr[0] = 0
        for i in range(n):
            if i & POLL_MASK == POLL_MASK:
                check_signals()
            if i + 2 * AHEAD < n:
                prefetch(rows.indptr + max(chosen[i + 2 * AHEAD], 0))
                prefetch(rows.indices + rows.indptr[max(chosen[i + AHEAD], 0)])
            if chosen[i] != NONE:
                for k in range(rows.indptr[chosen[i]], rows.indptr[chosen[i] + 1]):
                    out_indices[count] = rows.indices[k]
                    count += 1
            out_indptr[i + 1] = count
    return starts, columns[:count]


cdef struct Visit:
    Lists lists
    int32_t* order  # of the nodes on one side, as they are reached
    uint8_t* laps  # the last search that reached each
    Py_ssize_t head, tail


cdef inline int64_t _degree(Lists lists, int32_t node) noexcept nogil:
    return lists.indptr[node + 1] - lists.indptr[node]


cdef inline void _sort_by_degree(Lists lists, int32_t* nodes, Py_ssize_t n) noexcept nogil:
    """Shell's sort, as there are seldom more than a few nodes."""
    cdef Py_ssize_t k, at, gap = n
    cdef int32_t node
    while gap > 1:
        gap = (gap + 1) // 3
        for k in range(gap, n):
            node, at = nodes[k], k
            while at >= gap and _degree(lists, nodes[at - gap]) > _degree(lists, node):
                nodes[at] = nodes[at - gap]
                at -= gap
            nodes[at] = node


cdef inline int _visit_neighbours(Visit* near, Visit* far, uint8_t lap) except -1 nogil:
    """Visit one level. After the first lap, the neighbours that a node finds go in order of degree."""
    cdef Py_ssize_t k, node, first
    cdef int32_t other
    while near.head < near.tail:
        if near.head & POLL_MASK == POLL_MASK:
            check_signals()
        if near.head + 2 * AHEAD < near.tail:
            prefetch(near.lists.indptr + near.order[near.head + 2 * AHEAD])
            prefetch(near.lists.indices + near.lists.indptr[near.order[near.head + AHEAD]])
        node = near.order[near.head]
        first = far.tail
        near.head += 1
        for k in range(near.lists.indptr[node], near.lists.indptr[node + 1]):
            far.order[far.tail] = other = near.lists.indices[k]
            far.tail += far.laps[other] != lap
            far.laps[other] = lap
        if lap > 1:
            _sort_by_degree(far.lists, far.order + first, far.tail - first)
    return 0


def banded_order(indptr, indices, Py_ssize_t n_cols, Py_ssize_t min_levels):
    """Return orders of the rows and of the columns that bring the entries near the diagonal, by Cuthill and McKee.

    Each piece is searched breadth first. If that takes ``min_levels``, it is searched again from where that ended,
    and from the other end after that. Return None if no piece is so long.
    """
    cdef Py_ssize_t root, start, first_row, first_col, col, levels, n_rows = len(indptr) - 1
    cdef bint is_long = False
    cdef uint8_t lap
    cdef list memory = []
    cdef int32_t[::1] row_order = np.empty(n_rows + 1, np.int32), col_order = np.empty(n_cols + 1, np.int32)
    col_indptr, col_indices = transpose(indptr, indices, n_cols)
    cdef Visit rows = Visit(lists_of(indptr, indices), &row_order[0], <uint8_t*>borrow_zeros(memory, n_rows, 1), 0, 0)
    cdef Visit cols = Visit(lists_of(col_indptr, col_indices), &col_order[0],
                            <uint8_t*>borrow_zeros(memory, n_cols, 1), 0, 0)
    with nogil:
        for root in range(n_rows):
            if rows.laps[root]:
                continue
            start = root
            first_row = rows.tail
            first_col = cols.tail
            for lap in range(1, 4):
                rows.order[first_row] = start
                rows.laps[start] = lap
                rows.head = first_row
                rows.tail = first_row + 1
                cols.head = first_col
                cols.tail = first_col
                levels = 0
                while rows.head < rows.tail:
                    levels += 1
                    _visit_neighbours(&rows, &cols, lap)
                    _visit_neighbours(&cols, &rows, lap)
                if levels < min_levels:
                    break
                start = rows.order[rows.tail - 1]
                is_long = True
        for col in range(n_cols):
            cols.order[cols.tail] = col
            cols.tail += cols.laps[col] == 0
    return (row_order.base[:n_rows], col_order.base[:n_cols]) if is_long else None


cdef inline bint _join(int32_t* parent, int32_t a, int32_t b) noexcept nogil:
    """Unite two sets under their least node, and return whether they were apart."""
    a, b = leader(parent, a), leader(parent, b)
    parent[max(a, b)] = min(a, b)
    return a != b


def connected_labels(const int64_t[::1] indptr, const int32_t[::1] indices):
    """Return the number of pieces, ignoring direction, and labels in the order of each piece's first node."""
    cdef Py_ssize_t i, k, begin, end, n = indptr.shape[0] - 1, count = n
    cdef int lap
    labels = np.arange(n, dtype=np.int32)
    if n == 0:
        return 0, labels
    cdef int32_t[::1] view = labels
    cdef int32_t* parent = &view[0]
    with nogil:
        # The two ends of each row are usually enough to join a well-mixed graph.
        for lap in range(2):
            for i in range(n):
                if count == 1:
                    break
                if i & POLL_MASK == POLL_MASK:
                    check_signals()
                begin, end = indptr[i], indptr[i + 1]
                if lap == 0 and begin < end:
                    count -= _join(parent, i, indices[begin])
                    count -= _join(parent, i, indices[end - 1])
                elif lap == 1:
                    for k in range(begin + 1, end - 1):
                        if parent[indices[k]] != parent[i]:
                            count -= _join(parent, i, indices[k])
        count = 0
        for i in range(n):  # a parent precedes its child, so it holds its label already
            if parent[i] == i:
                parent[i] = count
                count += 1
            else:
                parent[i] = parent[parent[i]]
    return count, labels


def cut_nodes(indptr, indices):
    """Mark the articulation points, ignoring direction.

    Hopcroft and Tarjan's search: a node cuts off a child whose subtree has no edge to an earlier node.
    """
    cdef Py_ssize_t n = len(indptr) - 1, root, depth, position, out_degree, steps = 0
    cdef int32_t node, other, clock = 0, root_children
    reverse_indptr, reverse_indices = transpose(indptr, indices, n)
    cdef Lists forward = lists_of(indptr, indices), backward = lists_of(reverse_indptr, reverse_indices)
    cdef list memory = []
    cdef int32_t* entered = <int32_t*>borrow_zeros(memory, n, sizeof(int32_t))
    cdef int32_t* path = <int32_t*>borrow(memory, n, sizeof(int32_t))
    cdef int32_t* earliest = <int32_t*>borrow(memory, n, sizeof(int32_t))  # by depth, as is n_tried
    cdef int32_t* n_tried = <int32_t*>borrow(memory, n, sizeof(int32_t))
    marks = np.zeros(n, np.uint8)
    cdef uint8_t[::1] is_cut = marks
    with nogil:
        for root in range(n):
            if entered[root]:
                continue
            clock += 1
            depth, root_children = 0, 0
            path[0] = root
            n_tried[0] = 0
            earliest[0] = clock
            entered[root] = clock
            while True:
                steps += 1
                if steps & POLL_MASK == POLL_MASK:
                    check_signals()
                node, position = path[depth], n_tried[depth]
                out_degree = forward.indptr[node + 1] - forward.indptr[node]
                if position < out_degree:
                    other = forward.indices[forward.indptr[node] + position]
                elif position - out_degree < backward.indptr[node + 1] - backward.indptr[node]:
                    other = backward.indices[backward.indptr[node] + position - out_degree]
                elif depth == 0:
                    break
                else:
                    depth -= 1
                    root_children += depth == 0
                    is_cut[path[depth]] |= earliest[depth + 1] >= entered[path[depth]]
                    earliest[depth] = min(earliest[depth], earliest[depth + 1])
                    continue
                n_tried[depth] += 1
                if entered[other]:
                    earliest[depth] = min(earliest[depth], entered[other])
                else:
                    clock += 1
                    depth += 1
                    path[depth] = other
                    n_tried[depth] = 0
                    earliest[depth] = clock
                    entered[other] = clock
            is_cut[root] = root_children > 1
    return marks


def period(const int64_t[::1] indptr, const int32_t[::1] indices):
    """Return the period of a strongly connected graph, and each node's distance from node 0 unless the period is 1.

    The period is the greatest common divisor of ``distance[i] + 1 - distance[j]`` over the arcs.
    """
    cdef Py_ssize_t n = indptr.shape[0] - 1, head = 0, tail = 1, k
    cdef int32_t node, other, gap, divisor = 0
    distances = np.full(n, NONE, np.int32)
    cdef int32_t[::1] distance = distances
    cdef list memory = []
    cdef int32_t* queue = <int32_t*>borrow(memory, n, sizeof(int32_t))
    with nogil:
        queue[0] = distance[0] = 0
        while head < tail and divisor != 1:
            if head & POLL_MASK == POLL_MASK:
                check_signals()
            node = queue[head]
            head += 1
            for k in range(indptr[node], indptr[node + 1]):
                other = indices[k]
                if distance[other] == NONE:
                    distance[other] = distance[node] + 1
                    queue[tail] = other
                    tail += 1
                gap = distance[node] + 1 - distance[other]
                if gap != 0 and gap != divisor:
                    divisor = gcd(gap, divisor)
    return divisor, distances
