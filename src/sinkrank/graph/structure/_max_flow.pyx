"""Maximum flow from the rows of a pattern to its columns, in floating point.

The method is push-relabel. A push passes through a column and displaces at most the flow that another row sends
there, so no node ever holds much more than its own sum, and its rounding errors are relative to that sum.
Nothing here tells rows from columns: either side can be the one that gives.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from sinkrank.graph._adjacency cimport POLL_MASK, Lists, borrow, borrow_zeros, leader, lists_of
from sinkrank.matrix._native cimport check_signals, prefetch

from sinkrank.graph.structure._lists import transpose

cdef enum:
    CUT_OFF = 0x7FFFFFF0  # the distance of a node that reaches no taker with room
    ASIDE = CUT_OFF + 1   # that of a node which takes no part for now
    AHEAD = 8


cdef struct Node:
    double unmet      # the node's sum less its flow ...
    double rounding   # ... and what rounding has left out of that
    double threshold  # the node is content when unmet is at most this; infinite if it is set aside
    int32_t distance
    int32_t n_tried


cdef struct Side:
    Lists lists
    const int64_t* places  # where each entry's flow is kept; NULL if in this side's own order
    const double* sums
    Node* nodes
    int32_t* queue


cdef inline int64_t _place(const Side* side, int64_t k) noexcept nogil:
    return k if side.places == NULL else side.places[k]


cdef inline bint _is_needy(const Node* node) noexcept nogil:
    return node.unmet > node.threshold


cdef inline void _add(Node* node, double amount) noexcept nogil:
    """A compensated sum, so that a million small pushes cost no more accuracy than one."""
    cdef double total = node.unmet + amount, part = total - node.unmet
    cdef double error = (node.unmet - (total - part)) + (amount - part) + node.rounding
    node.unmet = total + error
    node.rounding = error - (node.unmet - total)


cdef inline void _forget_distance(Node* node) noexcept nogil:
    node.distance, node.n_tried = ASIDE if node.threshold == INFINITY else CUT_OFF, 0


cdef Py_ssize_t _measure(Side* near, Side* far, const double* flow) except -1 nogil:
    """Set distances from the needy nodes of ``near``, going out along any entry and back along one with flow.

    Return how many nodes of ``far`` were reached; its queue lists them, nearest first.
    """
    cdef Py_ssize_t node, k, near_head = 0, near_tail = 0, far_head = 0, far_tail = 0
    cdef int32_t other, known, distance = 0
    for node in range(far.lists.n):
        _forget_distance(far.nodes + node)
    for node in range(near.lists.n):
        _forget_distance(near.nodes + node)
        near.nodes[node].distance *= not _is_needy(near.nodes + node)
        near.queue[near_tail] = node
        near_tail += _is_needy(near.nodes + node)
    while near_head < near_tail:
        while near_head < near_tail and far_tail < far.lists.n:
            _look_ahead(near, near_head, near_tail)
            node = near.queue[near_head]
            near_head += 1
            for k in range(near.lists.indptr[node], near.lists.indptr[node + 1]):
                other = near.lists.indices[k]
                far.queue[far_tail] = other
                known = far.nodes[other].distance
                far_tail += known == CUT_OFF
                far.nodes[other].distance = known + (known == CUT_OFF) * (distance + 1 - CUT_OFF)
        near_head = near_tail
        distance += 2
        while far_head < far_tail and near_tail < near.lists.n:
            _look_ahead(far, far_head, far_tail)
            node = far.queue[far_head]
            far_head += 1
            for k in range(far.lists.indptr[node], far.lists.indptr[node + 1]):
                other = far.lists.indices[k]
                if flow[_place(far, k)] > 0 and near.nodes[other].distance == CUT_OFF:
                    near.nodes[other].distance, near.queue[near_tail] = distance, other
                    near_tail += 1
    return far_tail


cdef inline int _look_ahead(const Side* side, Py_ssize_t head, Py_ssize_t tail) except -1 nogil:
    if head + 2 * AHEAD < tail and side.lists.indices != NULL:
        prefetch(side.lists.indptr + side.queue[head + 2 * AHEAD])
        prefetch(side.lists.indices + side.lists.indptr[side.queue[head + AHEAD]])
    return check_signals() if head & POLL_MASK == POLL_MASK else 0


cdef struct Pushing:
    Side* givers
    Side* takers
    double* flow
    Py_ssize_t tail  # of the givers' queue, which is then circular and holds each at most once
    Py_ssize_t work  # the entries scanned in relabelling since distances were last measured
    bint is_queueing
    int32_t farthest


cdef inline void _enqueue(Pushing* state, int32_t giver) noexcept nogil:
    if state.is_queueing:
        state.givers.queue[state.tail] = giver
        state.tail = 0 if state.tail == state.givers.lists.n else state.tail + 1


cdef inline void _push_through(Pushing* state, Node* source, double* sent, int32_t taker) noexcept nogil:
    """Fill a taker, then displace the flow of nearer givers. If the source is still needy, relabel the taker."""
    cdef Side* takers = state.takers
    cdef Node* node = takers.nodes + taker
    cdef Node* other
    cdef double* displaced
    cdef double amount
    cdef bint was_needy
    cdef int32_t nearest = CUT_OFF
    cdef Py_ssize_t k, begin = takers.lists.indptr[taker], end = takers.lists.indptr[taker + 1]
    if _is_needy(node):
        amount = min(source.unmet, node.unmet - min(2 * node.threshold, 0.0))
        sent[0] += amount
        _add(source, -amount)
        _add(node, -amount)
        if not _is_needy(source):
            return
    for k in range(begin + node.n_tried, end if node.distance else begin):
        displaced = state.flow + _place(takers, k)
        other = state.givers.nodes + takers.lists.indices[k]
        if displaced[0] > 0 and other.distance < node.distance:
            amount, was_needy = min(source.unmet, displaced[0]), _is_needy(other)
            sent[0] += amount
            displaced[0] -= amount
            _add(source, -amount)
            _add(other, amount)
            if _is_needy(other) and not was_needy:
                _enqueue(state, takers.lists.indices[k])
            if not _is_needy(source):
                node.n_tried = k - begin
                return
    for k in range(begin, end):
        if state.flow[_place(takers, k)] > 0:
            nearest = min(nearest, state.givers.nodes[takers.lists.indices[k]].distance)
    node.distance, node.n_tried = nearest + 1 if nearest < state.farthest else CUT_OFF, 0
    state.work += end - begin + 1


cdef inline void _discharge(Pushing* state, int32_t giver) noexcept nogil:
    """Push from a giver to the takers one step nearer. If it is still needy, relabel it and queue it again."""
    cdef Side* givers = state.givers
    cdef Node* node = givers.nodes + giver
    cdef Py_ssize_t k, begin = givers.lists.indptr[giver], end = givers.lists.indptr[giver + 1]
    cdef int32_t nearest = CUT_OFF
    for k in range(begin + node.n_tried, end):
        if state.takers.nodes[givers.lists.indices[k]].distance < node.distance:
            _push_through(state, node, state.flow + _place(givers, k), givers.lists.indices[k])
            if not _is_needy(node):
                node.n_tried = k - begin
                return
    for k in range(begin, end):
        nearest = min(nearest, state.takers.nodes[givers.lists.indices[k]].distance)
    node.distance, node.n_tried = nearest + 1 if nearest < state.farthest else CUT_OFF, 0
    state.work += end - begin + 1
    if node.distance != CUT_OFF:
        _enqueue(state, giver)


cdef int _drain(Pushing* state) except -1 nogil:
    """Discharge needy givers in turn, and return True when none is left; or False once the distances are stale."""
    cdef Py_ssize_t giver, head = 0, steps = 0, n = state.givers.lists.n
    cdef Py_ssize_t work_limit = n + state.takers.lists.n + state.givers.lists.indptr[n]
    state.is_queueing, state.tail, state.work = True, 0, 0
    for giver in range(n):
        if _is_needy(state.givers.nodes + giver) and state.givers.nodes[giver].distance != CUT_OFF:
            _enqueue(state, giver)
    while head != state.tail and state.work + steps <= work_limit:
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        _discharge(state, state.givers.queue[head])
        head = 0 if head == n else head + 1
    return head == state.tail


cdef int _push_all(Side* givers, Side* takers, double* flow) except -1 nogil:
    """Push until no needy giver can reach a needy taker."""
    cdef Pushing state
    cdef Py_ssize_t k
    state.givers, state.takers, state.flow = givers, takers, flow
    state.farthest = 2 * min(givers.lists.n, takers.lists.n)
    _measure(takers, givers, flow)
    while not _drain(&state):
        # Going once from the farthest giver to the nearest gathers small amounts, which then travel together.
        state.is_queueing = False
        for k in range(_measure(takers, givers, flow) - 1, -1, -1):
            if k & POLL_MASK == POLL_MASK:
                check_signals()
            if _is_needy(givers.nodes + givers.queue[k]):
                _discharge(&state, givers.queue[k])
    return 0


cdef bint _set_thresholds(Side* side, double share, double low=0, double high=INFINITY) noexcept nogil:
    """Let each sum from ``low`` to ``high`` leave this share unmet, set the rest aside, and say if any is needy."""
    cdef Py_ssize_t node
    cdef bint is_any_needy = False
    for node in range(side.lists.n):
        side.nodes[node].threshold = share * side.sums[node] if low <= side.sums[node] < high else INFINITY
        is_any_needy |= _is_needy(side.nodes + node)
    return is_any_needy


cdef int _satisfy(Side* givers, Side* takers, double* flow, double tolerance, bint may_overfill) except -1 nogil:
    """Try to meet the givers' sums to within the tolerance, and return whether that succeeded."""
    if not _set_thresholds(givers, tolerance):
        return True
    _set_thresholds(takers, -tolerance if may_overfill else tolerance)
    _push_all(givers, takers, flow)
    return not _set_thresholds(givers, tolerance)


cdef int _is_hopeless(Side* givers, Side* takers, const double* flow, double tolerance) except -1 nogil:
    """Whether the needy givers have more left than overfilling everything that they reach could take."""
    cdef Py_ssize_t k, node
    cdef double surplus = 0
    for k in range(_measure(givers, takers, flow)):
        surplus -= 4 * tolerance * takers.sums[takers.queue[k]]
    for node in range(givers.lists.n):
        if _is_needy(givers.nodes + node):
            surplus += givers.nodes[node].unmet
    return surplus > 0


cdef int _prepare(Side* side, list memory, const double[::1] sums) except -1:
    cdef Py_ssize_t node
    side.sums = &sums[0]
    side.nodes = <Node*>borrow_zeros(memory, side.lists.n, sizeof(Node))
    side.queue = <int32_t*>borrow(memory, side.lists.n, sizeof(int32_t))
    for node in range(side.lists.n):
        side.nodes[node].unmet = sums[node]
    return 0


cdef object _reached(const Side* side):
    marks = np.empty(side.lists.n, np.uint8)
    cdef uint8_t[::1] is_reached = marks
    cdef Py_ssize_t node
    for node in range(side.lists.n):
        is_reached[node] = side.nodes[node].distance != CUT_OFF
    return marks.view(bool)


def route(indptr, indices, const double[::1] row_sums, const double[::1] col_sums, double tolerance,
          const double[::1] scales):
    """Find a flow that meets every sum to within twice the relative tolerance. No side is empty.

    ``scales`` bounds ranges of sums, within each of which the nodes first serve one another.

    Return the columns' lists, the flow in their order, and ``None``; or in the last place the obstacle: whether it
    is rows that want more than their neighbours have, and which rows and which columns are involved.
    """
    cdef Side rows, cols
    cdef list memory = []
    cdef int64_t[::1] places = np.empty(len(indices) + 1, np.int64)
    col_indptr, col_indices = transpose(indptr, indices, col_sums.shape[0], places)
    flows = np.zeros(len(indices) + 1)
    cdef double[::1] view = flows
    cdef double* flow = &view[0]
    cdef Py_ssize_t k
    cdef bint rows_are_met, cols_are_met = False
    rows.lists, rows.places = lists_of(indptr, indices), &places[0]
    cols.lists, cols.places = lists_of(col_indptr, col_indices), NULL
    _prepare(&rows, memory, row_sums)
    _prepare(&cols, memory, col_sums)
    with nogil:
        for k in range(scales.shape[0] - 1):
            _set_thresholds(&rows, tolerance, scales[k], scales[k + 1])
            _set_thresholds(&cols, tolerance, scales[k], scales[k + 1])
            _push_all(&rows, &cols, flow)
        # What is rounding to a large node can be the whole sum of a small one. So nodes are overfilled only
        # afterwards, for the sake of those still in need, and rounding travels no farther than it must.
        rows_are_met = _satisfy(&rows, &cols, flow, tolerance, False)
        if not (rows_are_met or _is_hopeless(&rows, &cols, flow, tolerance)):
            rows_are_met = _satisfy(&rows, &cols, flow, tolerance, True)
        if not rows_are_met:
            _measure(&rows, &cols, flow)
        elif _satisfy(&cols, &rows, flow, tolerance, True):
            cols_are_met = True
        else:
            _measure(&cols, &rows, flow)
    obstacle = None if cols_are_met else (not rows_are_met, _reached(&rows), _reached(&cols))
    return col_indptr, col_indices, flows[:len(indices)], obstacle


def join_significant(const int32_t[::1] first, const int32_t[::1] second, const double[::1] flow,
                     double[::1] rounding):
    """Mark the flows, given largest first, that exceed the rounding of the lesser of the two blocks that they join.

    Each such flow unites its blocks, whose ``rounding`` adds up.
    """
    cdef int32_t[::1] parent = np.arange(rounding.shape[0], dtype=np.int32)
    marks = np.zeros(flow.shape[0], np.uint8)
    cdef uint8_t[::1] is_significant = marks
    cdef Py_ssize_t k
    cdef int32_t a, b
    with nogil:
        for k in range(flow.shape[0]):
            a, b = leader(&parent[0], first[k]), leader(&parent[0], second[k])
            if a != b and flow[k] > min(rounding[a], rounding[b]):
                is_significant[k], parent[b] = True, a
                rounding[a] += rounding[b]
    return marks.view(bool)
