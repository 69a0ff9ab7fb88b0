"""Maximum flow from the rows of a pattern to its columns, in floating point.

The method is push-relabel, from the nodes of one side (the suppliers) to those of the other (the consumers). Nothing
here tells rows from columns: either side can supply. A node's excess is its sum less its flow, and it is active while
that is above a threshold.

Invariant: a node's distance is at most that of a shortest residual path to an active consumer. A push passes through a
consumer and displaces at most the flow that another supplier sends there, so no node ever holds much more than its own
sum, and its rounding errors are relative to that sum.

Source: Goldberg and Tarjan, A new approach to the maximum-flow problem, Journal of the ACM 35, 1988.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from sinkrank.graph._adjacency cimport POLL_MASK, Lists, borrow, borrow_zeros, leader, lists_of
from sinkrank.matrix._native cimport check_signals, prefetch

from sinkrank.graph.structure._lists import transpose

cdef enum:
    UNREACHABLE = 0x7FFFFFF0  # the distance of a node that reaches no consumer with room
    ASIDE = UNREACHABLE + 1   # that of a node which takes no part for now
    AHEAD = 8


cdef struct Node:
    double excess     # the node's sum less its flow ...
    double rounding   # ... and what rounding has left out of that
    double threshold  # the node is inactive when excess is at most this; infinite if it is set aside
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


cdef inline bint _is_active(const Node* node) noexcept nogil:
    return node.excess > node.threshold


cdef inline void _add(Node* node, double amount) noexcept nogil:
    """A compensated sum, so that a million small pushes cost no more accuracy than one."""
    cdef double total = node.excess + amount, part = total - node.excess
    cdef double error = (node.excess - (total - part)) + (amount - part) + node.rounding
    node.excess = total + error
    node.rounding = error - (node.excess - total)


cdef inline void _forget_distance(Node* node) noexcept nogil:
    node.distance = ASIDE if node.threshold == INFINITY else UNREACHABLE
    node.n_tried = 0


cdef Py_ssize_t _relabel_globally(Side* near, Side* far, const double* flow) except -1 nogil:
    """Set distances from the active nodes of ``near``, going out along any entry and back along one with flow.

    Return how many nodes of ``far`` were reached; its queue lists them, nearest first.
    """
    cdef Py_ssize_t node, k, near_head = 0, near_tail = 0, far_head = 0, far_tail = 0
    cdef int32_t other, known, distance = 0
    for node in range(far.lists.n):
        _forget_distance(far.nodes + node)
    for node in range(near.lists.n):
        _forget_distance(near.nodes + node)
        near.nodes[node].distance *= not _is_active(near.nodes + node)
        near.queue[near_tail] = node
        near_tail += _is_active(near.nodes + node)
    while near_head < near_tail:
        while near_head < near_tail and far_tail < far.lists.n:
            _look_ahead(near, near_head, near_tail)
            node = near.queue[near_head]
            near_head += 1
            for k in range(near.lists.indptr[node], near.lists.indptr[node + 1]):
                other = near.lists.indices[k]
                far.queue[far_tail] = other
                known = far.nodes[other].distance
                far_tail += known == UNREACHABLE
                far.nodes[other].distance = known + (known == UNREACHABLE) * (distance + 1 - UNREACHABLE)
        near_head = near_tail
        distance += 2
        while far_head < far_tail and near_tail < near.lists.n:
            _look_ahead(far, far_head, far_tail)
            node = far.queue[far_head]
            far_head += 1
            for k in range(far.lists.indptr[node], far.lists.indptr[node + 1]):
                other = far.lists.indices[k]
                if flow[_place(far, k)] > 0 and near.nodes[other].distance == UNREACHABLE:
                    near.nodes[other].distance = distance
                    near.queue[near_tail] = other
                    near_tail += 1
    return far_tail


cdef inline int _look_ahead(const Side* side, Py_ssize_t head, Py_ssize_t tail) except -1 nogil:
    if head + 2 * AHEAD < tail and side.lists.indices != NULL:
        prefetch(side.lists.indptr + side.queue[head + 2 * AHEAD])
        prefetch(side.lists.indices + side.lists.indptr[side.queue[head + AHEAD]])
    return check_signals() if head & POLL_MASK == POLL_MASK else 0


cdef struct Preflow:
    Side* suppliers
    Side* consumers
    double* flow
    Py_ssize_t tail  # of the suppliers' queue, which is then circular and holds each at most once
    Py_ssize_t work  # the entries scanned in relabelling since distances were last made exact
    bint is_queueing
    int32_t farthest


cdef inline void _enqueue(Preflow* state, int32_t supplier) noexcept nogil:
    if state.is_queueing:
        state.suppliers.queue[state.tail] = supplier
        state.tail = 0 if state.tail == state.suppliers.lists.n else state.tail + 1


cdef inline void _push_through(Preflow* state, Node* source, double* sent, int32_t consumer) noexcept nogil:
    """Fill a consumer, then displace the flow of nearer suppliers. Relabel it if the source is still active."""
    cdef Side* consumers = state.consumers
    cdef Node* node = consumers.nodes + consumer
    cdef Node* other
    cdef double* displaced
    cdef double amount
    cdef bint was_active
    cdef int32_t nearest = UNREACHABLE
    cdef Py_ssize_t k, begin = consumers.lists.indptr[consumer], end = consumers.lists.indptr[consumer + 1]
    if _is_active(node):
        amount = min(source.excess, node.excess - min(2 * node.threshold, 0.0))
        sent[0] += amount
        _add(source, -amount)
        _add(node, -amount)
        if not _is_active(source):
            return
    for k in range(begin + node.n_tried, end if node.distance else begin):
        displaced = state.flow + _place(consumers, k)
        other = state.suppliers.nodes + consumers.lists.indices[k]
        if displaced[0] > 0 and other.distance < node.distance:
            amount = min(source.excess, displaced[0])
            was_active = _is_active(other)
            sent[0] += amount
            displaced[0] -= amount
            _add(source, -amount)
            _add(other, amount)
            if _is_active(other) and not was_active:
                _enqueue(state, consumers.lists.indices[k])
            if not _is_active(source):
                node.n_tried = k - begin
                return
    for k in range(begin, end):
        if state.flow[_place(consumers, k)] > 0:
            nearest = min(nearest, state.suppliers.nodes[consumers.lists.indices[k]].distance)
    node.distance = nearest + 1 if nearest < state.farthest else UNREACHABLE
    node.n_tried = 0
    state.work += end - begin + 1


cdef inline void _discharge(Preflow* state, int32_t supplier) noexcept nogil:
    """Push from a supplier to the consumers one step nearer. If it is still active, relabel it and queue it again."""
    cdef Side* suppliers = state.suppliers
    cdef Node* node = suppliers.nodes + supplier
    cdef Py_ssize_t k, begin = suppliers.lists.indptr[supplier], end = suppliers.lists.indptr[supplier + 1]
    cdef int32_t nearest = UNREACHABLE
    for k in range(begin + node.n_tried, end):
        if state.consumers.nodes[suppliers.lists.indices[k]].distance < node.distance:
            _push_through(state, node, state.flow + _place(suppliers, k), suppliers.lists.indices[k])
            if not _is_active(node):
                node.n_tried = k - begin
                return
    for k in range(begin, end):
        nearest = min(nearest, state.consumers.nodes[suppliers.lists.indices[k]].distance)
    node.distance = nearest + 1 if nearest < state.farthest else UNREACHABLE
    node.n_tried = 0
    state.work += end - begin + 1
    if node.distance != UNREACHABLE:
        _enqueue(state, supplier)


cdef int _discharge_all(Preflow* state) except -1 nogil:
    """Discharge active suppliers in turn, and return True when none is left; or False once the distances are stale."""
    cdef Py_ssize_t supplier, head = 0, steps = 0, n = state.suppliers.lists.n
    cdef Py_ssize_t work_limit = n + state.consumers.lists.n + state.suppliers.lists.indptr[n]
    state.is_queueing = True
    state.tail = 0
    state.work = 0
    for supplier in range(n):
        if _is_active(state.suppliers.nodes + supplier) and state.suppliers.nodes[supplier].distance != UNREACHABLE:
            _enqueue(state, supplier)
    while head != state.tail and state.work + steps <= work_limit:
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        _discharge(state, state.suppliers.queue[head])
        head = 0 if head == n else head + 1
    return head == state.tail


cdef int _push_all(Side* suppliers, Side* consumers, double* flow) except -1 nogil:
    """Push until no active supplier can reach an active consumer."""
    cdef Preflow state
    cdef Py_ssize_t k
    state.suppliers = suppliers
    state.consumers = consumers
    state.flow = flow
    state.farthest = 2 * min(suppliers.lists.n, consumers.lists.n)
    _relabel_globally(consumers, suppliers, flow)
    while not _discharge_all(&state):
        # Going once from the farthest supplier to the nearest gathers small amounts, which then travel together.
        state.is_queueing = False
        for k in range(_relabel_globally(consumers, suppliers, flow) - 1, -1, -1):
            if k & POLL_MASK == POLL_MASK:
                check_signals()
            if _is_active(suppliers.nodes + suppliers.queue[k]):
                _discharge(&state, suppliers.queue[k])
    return 0


cdef bint _set_thresholds(Side* side, double share, double low=0, double high=INFINITY) noexcept nogil:
    """Let each sum from ``low`` to ``high`` leave this share unmet, set the rest aside, and say if any is active."""
    cdef Py_ssize_t node
    cdef bint is_any_active = False
    for node in range(side.lists.n):
        side.nodes[node].threshold = share * side.sums[node] if low <= side.sums[node] < high else INFINITY
        is_any_active |= _is_active(side.nodes + node)
    return is_any_active


cdef int _satisfy(Side* suppliers, Side* consumers, double* flow, double tolerance, bint may_overfill) except -1 nogil:
    """Try to meet the suppliers' sums to within the tolerance, and return whether that succeeded."""
    if not _set_thresholds(suppliers, tolerance):
        return True
    _set_thresholds(consumers, -tolerance if may_overfill else tolerance)
    _push_all(suppliers, consumers, flow)
    return not _set_thresholds(suppliers, tolerance)


cdef int _is_infeasible(Side* suppliers, Side* consumers, const double* flow, double tolerance) except -1 nogil:
    """Whether the active suppliers have more left than overfilling everything that they reach could take."""
    cdef Py_ssize_t k, node
    cdef double surplus = 0
    for k in range(_relabel_globally(suppliers, consumers, flow)):
        surplus -= 4 * tolerance * consumers.sums[consumers.queue[k]]
    for node in range(suppliers.lists.n):
        if _is_active(suppliers.nodes + node):
            surplus += suppliers.nodes[node].excess
    return surplus > 0


cdef int _prepare(Side* side, list memory, const double[::1] sums) except -1:
    cdef Py_ssize_t node
    side.sums = &sums[0]
    side.nodes = <Node*>borrow_zeros(memory, side.lists.n, sizeof(Node))
    side.queue = <int32_t*>borrow(memory, side.lists.n, sizeof(int32_t))
    for node in range(side.lists.n):
        side.nodes[node].excess = sums[node]
    return 0


cdef object _reached(const Side* side):
    marks = np.empty(side.lists.n, np.uint8)
    cdef uint8_t[::1] is_reached = marks
    cdef Py_ssize_t node
    for node in range(side.lists.n):
        is_reached[node] = side.nodes[node].distance != UNREACHABLE
    return marks.view(bool)


def max_flow(indptr, indices, const double[::1] row_sums, const double[::1] col_sums, double tolerance,
             const double[::1] scales):
    """Find a flow that meets every sum to within twice the relative tolerance. No side is empty.

    ``scales`` bounds ranges of sums, within each of which the nodes first serve one another.

    Return the columns' lists, the flow in their order, and ``None``; or in the last place the cut: whether it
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
    rows.lists = lists_of(indptr, indices)
    rows.places = &places[0]
    cols.lists = lists_of(col_indptr, col_indices)
    cols.places = NULL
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
        if not (rows_are_met or _is_infeasible(&rows, &cols, flow, tolerance)):
            rows_are_met = _satisfy(&rows, &cols, flow, tolerance, True)
        if not rows_are_met:
            _relabel_globally(&rows, &cols, flow)
        elif _satisfy(&cols, &rows, flow, tolerance, True):
            cols_are_met = True
        else:
            _relabel_globally(&cols, &rows, flow)
    cut = None if cols_are_met else (not rows_are_met, _reached(&rows), _reached(&cols))
    return col_indptr, col_indices, flows[:len(indices)], cut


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
            a = leader(&parent[0], first[k])
            b = leader(&parent[0], second[k])
            if a != b and flow[k] > min(rounding[a], rounding[b]):
                is_significant[k], parent[b] = True, a
                rounding[a] += rounding[b]
    return marks.view(bool)
