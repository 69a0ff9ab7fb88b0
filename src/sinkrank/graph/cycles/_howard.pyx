"""The greatest cycle mean or ratio by Howard's policy iteration, on one strong component after another.

A policy gives each node one outgoing arc. It is evaluated by finding its best cycle, leading every node to that
cycle, and solving x[i] = weight - mean + x[successor] for the biases x. It is improved by giving each node its best
arc under x.

Where arcs have times, the mean of a cycle is its weight for each unit of time, and an arc is charged mean * time.
Without them each arc takes time 1. No cycle may take no time.

Invariant: the mean is that of a cycle, and never falls; while the cycle stays the same, no bias falls. When no arc
improves, x is a max-plus eigenvector, which proves that no cycle is better.

Sources: Cochet-Terrasson, Cohen and others, Numerical computation of spectral elements in max-plus algebra; Dasdan,
Irani and Gupta, Efficient algorithms for optimum cycle mean and optimum cost to time ratio problems, DAC 1999.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, borrow
from sinkrank.graph.cycles._digraph cimport Digraph, digraph_of, sort_by_label
from sinkrank.matrix._arrays cimport FLOAT64, INT32, doubles, elements, int32s, new_array
from sinkrank.matrix._native cimport check_signals, prefetch, two_sum

cdef enum:
    AHEAD = 16

cdef enum:
    UNSEEN, ON_PATH, ORDERED


cdef struct Policy:
    Digraph outgoing, incoming
    const double* times  # of the outgoing arcs, or NULL
    int64_t* arc  # that each node follows; kept only if there are times
    void* graphs  # a list of the graph and, once the incoming arcs are needed, its transpose
    const int32_t* labels
    const int32_t* members  # of the component in hand
    Py_ssize_t size
    int32_t* successor
    double* weight
    double* time  # of that arc, kept beside its weight to spare a read from afar; only if there are times
    # -inf until a node is evaluated. Arcs that leave the component end at such nodes, so they are never chosen.
    double* x
    uint8_t* state
    int32_t* order  # each node once, after its successor unless it closes a cycle
    int32_t* path
    int32_t root  # on the best cycle
    double mean


cdef inline int poll(Py_ssize_t count) except -1 nogil:
    return check_signals() if count & POLL_MASK == POLL_MASK else 0


cdef inline double time_of(const Policy* policy, int32_t i) noexcept nogil:
    return policy.time[i] if policy.times else 1


cdef inline double excess(const Policy* policy, int32_t i) noexcept nogil:
    """What the arc that i follows weighs beyond its share of the mean."""
    return policy.weight[i] - policy.mean * time_of(policy, i)


cdef inline void choose(Policy* policy, int32_t i, int64_t k) noexcept nogil:
    policy.successor[i] = policy.outgoing.other[k]
    policy.weight[i] = policy.outgoing.weight[k]
    if policy.times:
        policy.arc[i] = k
        policy.time[i] = policy.times[k]


cdef bint choose_heaviest(Policy* policy) noexcept nogil:
    """Start from each node's heaviest arc within the component. Return whether there are any."""
    cdef const Digraph* arcs = &policy.outgoing
    cdef Py_ssize_t position
    cdef int32_t i
    cdef int64_t k
    cdef double best = -INFINITY
    for position in range(policy.size):
        i = policy.members[position]
        best = -INFINITY
        for k in range(arcs.start[i], arcs.start[i + 1]):
            if arcs.weight[k] > best and policy.labels[arcs.other[k]] == policy.labels[i]:
                best = arcs.weight[k]
                choose(policy, i, k)
    return best > -INFINITY


cdef double mean_through(const Policy* policy, int32_t start) noexcept nogil:
    """The mean of a cycle of the policy, summed with Knuth's compensation."""
    cdef double weight = 0, lost_weight = 0, time = 0, lost_time = 0
    cdef int32_t i = start
    while True:
        weight = two_sum(weight, policy.weight[i], &lost_weight)
        time = two_sum(time, time_of(policy, i), &lost_time)
        i = policy.successor[i]
        if i == start:
            return (weight + lost_weight) / (time + lost_time)


cdef int find_best_cycle(Policy* policy) except -1 nogil:
    """Follow the policy from every node, filling ``order``. The old best cycle wins a tie."""
    cdef uint8_t* state = policy.state
    cdef Py_ssize_t position, length, n_ordered = 0
    cdef int32_t i, old_root = policy.root
    cdef double mean
    for position in range(policy.size):
        i = policy.members[position]
        state[i], policy.x[i] = UNSEEN, -INFINITY
    policy.mean = -INFINITY
    for position in range(-1, policy.size):
        i = old_root if position < 0 else policy.members[position]
        if position + AHEAD < policy.size:
            prefetch(&policy.successor[policy.successor[policy.members[position + AHEAD]]])
        length = 0
        while state[i] == UNSEEN:
            state[i], policy.path[length] = ON_PATH, i
            i, length = policy.successor[i], length + 1
            poll(n_ordered + length)
        if state[i] == ON_PATH:
            mean = mean_through(policy, i)
            if mean > policy.mean:
                policy.root, policy.mean = i, mean
        while length:
            length -= 1
            i = policy.path[length]
            state[i] = ORDERED
            policy.order[n_ordered] = i
            n_ordered += 1
    return 0


cdef void evaluate_cycle(Policy* policy) noexcept nogil:
    """Set x on the best cycle, spreading the rounding of the mean over its arcs so that no one arc bears it all."""
    cdef int32_t i = policy.root
    cdef Py_ssize_t step, length = 0
    cdef double x = 0
    while length == 0 or i != policy.root:
        policy.x[i], policy.path[length] = x, i
        x -= excess(policy, i)
        i, length = policy.successor[i], length + 1
    x /= length
    for step in range(1, length):
        policy.x[policy.path[step]] -= step * x


cdef inline int64_t best_arc(const Policy* policy, int32_t i, double* value) noexcept nogil:
    """The arc from i with the greatest weight - mean * time + x, which goes to ``value``."""
    cdef const Digraph* arcs = &policy.outgoing
    cdef int64_t k, chosen = arcs.start[i]
    cdef double best = -INFINITY, offer
    for k in range(arcs.start[i], arcs.start[i + 1]):
        offer = arcs.weight[k] - policy.mean * policy.times[k] if policy.times else arcs.weight[k]
        offer += policy.x[arcs.other[k]]
        chosen += (k - chosen) * (offer > best)  # in place of a branch that cannot be predicted
        best = offer if offer > best else best
    value[0] = best if policy.times else best - policy.mean
    return chosen


cdef inline void follow(Policy* policy, int32_t i, int64_t k) noexcept nogil:
    choose(policy, i, k)
    policy.x[i] = excess(policy, i) + policy.x[policy.successor[i]]


cdef int evaluate(Policy* policy) except -1 nogil:
    """Set x everywhere. Nodes that led to another cycle are *unattached*, and are redirected to the best one."""
    cdef double* x = policy.x
    cdef int32_t* unattached = policy.order
    cdef Py_ssize_t position, mirror, n_unattached = 0, n_left, n_redirected = 0, patience = 2 * policy.size
    cdef int32_t i
    cdef int64_t k
    cdef double value
    evaluate_cycle(policy)
    for position in range(policy.size):
        i = policy.order[position]
        if x[i] == -INFINITY:  # the successor of an unattached node is one too, so it stays at -inf
            x[i] = excess(policy, i) + x[policy.successor[i]]
    for position in range(policy.size):
        unattached[n_unattached] = i = policy.members[position]
        n_unattached += x[i] == -INFINITY
    # Passes to and fro usually redirect them all, and spare the transpose that a search needs.
    while n_unattached and patience > 0:
        patience -= n_unattached
        n_left = n_redirected = 0
        for position in range(n_unattached):
            i = unattached[position]
            k = best_arc(policy, i, &value)
            if value > -INFINITY:
                follow(policy, i, k)
                policy.path[n_redirected] = i
                n_redirected += 1
            else:
                unattached[n_left] = i
                n_left += 1
            poll(position)
        n_unattached = n_left
        for position in range(n_unattached // 2):
            mirror = n_unattached - 1 - position
            unattached[position], unattached[mirror] = unattached[mirror], unattached[position]
    return search_backwards(policy, n_redirected, n_redirected + n_unattached) if n_unattached else 0


cdef int search_backwards(Policy* policy, Py_ssize_t n_queued, Py_ssize_t n_wanted) except -1 nogil:
    """Redirect the nodes that are still unattached, breadth first from the nodes in ``path``."""
    cdef int32_t* queue = policy.path
    cdef Py_ssize_t position = 0
    cdef int32_t i, j
    cdef int64_t k
    cdef double value
    if policy.incoming.start == NULL:
        with gil:
            graphs = <list>policy.graphs
            graphs.append(graphs[0].transposed())
            policy.incoming = digraph_of(graphs[1])
    while position < n_queued < n_wanted:
        j = queue[position]
        for k in range(policy.incoming.start[j], policy.incoming.start[j + 1]):
            i = policy.incoming.other[k]
            if policy.x[i] == -INFINITY:
                follow(policy, i, best_arc(policy, i, &value))
                queue[n_queued] = i
                n_queued += 1
        position += 1
        poll(position)
    return 0


cdef Py_ssize_t improve(Policy* policy, bint is_backwards) except -1 nogil:
    """Give each node its best arc, using new values at once. Return how many nodes changed arcs.

    A gain counts if it exceeds the rounding of the terms that make it up, so the test has no scale of its own.
    """
    cdef Py_ssize_t position, n_changed = 0
    cdef int32_t i
    cdef int64_t k
    cdef double value, charge, rounding, path_rounding = 0
    for position in range(policy.size):
        i = policy.members[position]
        path_rounding += fabs(policy.weight[i]) + (fabs(policy.mean) * time_of(policy, i) if policy.times else 0)
    path_rounding *= DBL_EPSILON / sqrt(<double>policy.size)  # what the weights' rounding typically adds up to
    for position in range(policy.size):
        i = policy.members[policy.size - 1 - position if is_backwards else position]
        k = best_arc(policy, i, &value)
        charge = policy.mean * policy.times[k] if policy.times else policy.mean
        rounding = 4 * DBL_EPSILON * (fabs(policy.outgoing.weight[k]) + fabs(policy.x[i]) + fabs(charge))
        if value > policy.x[i] + (path_rounding + rounding):
            n_changed += k != policy.arc[i] if policy.times else policy.outgoing.other[k] != policy.successor[i]
            follow(policy, i, k)
        poll(position)
    return n_changed


cdef int solve_component(Policy* policy, int64_t* budget) except -1 nogil:
    """Return whether the policy became optimal within the budget, which counts visits to nodes."""
    cdef bint is_backwards = False
    policy.root = policy.members[0]
    policy.mean = -INFINITY
    if not choose_heaviest(policy):
        policy.x[policy.root] = 0
        return True
    while budget[0] > 0:
        find_best_cycle(policy)
        evaluate(policy)
        if not improve(policy, is_backwards):
            return True
        is_backwards = not is_backwards  # so that gains travel far in one round, whichever way the arcs point
        budget[0] -= policy.size
        if (budget[0] + policy.size) // POLL_MASK != budget[0] // POLL_MASK:  # many small rounds add up
            check_signals()
    return False


def howard(graph, labels, Py_ssize_t n_components, int64_t max_rounds, times=None, out_arcs=None):
    """Return the greatest mean, a cycle that attains it, and each component's own max-plus eigenvector.

    Return None if that takes more work than ``max_rounds`` improvements of every node. No arc runs from a higher
    label to a lower. The cycle is empty if there is none. Given the ``times`` of the stored arcs, which may then be
    parallel and in any order within a row, ``out_arcs`` receives the arc that each node of the cycle follows.
    """
    cdef list memory = [], graphs = [graph]
    cdef Py_ssize_t label, position, n = len(labels), length = 0
    biases = new_array(n, FLOAT64)
    cdef int32_t* members = <int32_t*>borrow(memory, n, sizeof(int32_t))
    cdef int32_t* bounds = <int32_t*>borrow(memory, n_components + 1, sizeof(int32_t))
    cdef int32_t i, root = NONE
    cdef int64_t budget = max_rounds * n
    cdef double mean = -INFINITY
    cdef bint is_solved = True
    cdef Policy policy
    policy.outgoing = digraph_of(graph)
    policy.times = NULL if times is None else doubles(times)
    policy.arc = NULL if times is None else <int64_t*>elements(out_arcs, sizeof(int64_t))
    policy.labels = int32s(labels)
    policy.x = doubles(biases)
    policy.incoming = Digraph(0, NULL, NULL, NULL)
    policy.graphs = <void*>graphs
    policy.successor = <int32_t*>borrow(memory, n, sizeof(int32_t))
    policy.order = <int32_t*>borrow(memory, n, sizeof(int32_t))
    policy.path = <int32_t*>borrow(memory, n, sizeof(int32_t))
    policy.weight = <double*>borrow(memory, n, sizeof(double))
    policy.time = NULL if times is None else <double*>borrow(memory, n, sizeof(double))
    policy.state = <uint8_t*>borrow(memory, n, sizeof(uint8_t))
    with nogil:
        for position in range(n):
            policy.x[position] = -INFINITY
        sort_by_label(policy.labels, n, n_components, members, bounds)
        for label in range(n_components):
            policy.members = members + bounds[label]
            policy.size = bounds[label + 1] - bounds[label]
            is_solved = solve_component(&policy, &budget)
            if not is_solved:
                break
            if policy.mean > mean:
                root, mean = policy.root, policy.mean
            poll(label)
        i = root
        while is_solved and root != NONE and (length == 0 or i != root):
            policy.path[length] = i
            i, length = policy.successor[i], length + 1
    if not is_solved:
        return None
    cycle = new_array(length, INT32)
    memcpy(int32s(cycle), policy.path, length * sizeof(int32_t))
    return mean, cycle, biases
