"""The best cycles in falling order of mean, by parametric longest paths with contractions.

At a level L, let x[i] be the greatest weight of a path from i, the empty one included, when L is taken from
each arc. The best paths form a forest, and x[i] = total[i] - L * depth[i]. As L falls from infinity, an arc from
i to j becomes as good as i's path at its *key*,

    L = (weight + total[j] - total[i]) / (1 + depth[j] - depth[i]),

if that denominator is positive. Then i takes the arc, unless j hangs below i: in that case the arc closes a cycle
of mean L, and no cycle has a greater mean. The cycle is contracted to a *group*, whose members keep their
differences in x for ever, and L falls further. Each change of parent deepens a node, so rounding cannot make it loop.

Source: Young, Tarjan and Orlin, Faster parametric shortest path and minimum-balance algorithms, Networks 21, 1991.
"""

import numpy as np

from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t, int64_t

from sinkrank.graph._adjacency cimport NONE, POLL_MASK, borrow
from sinkrank.graph.cycles._digraph cimport Digraph, digraph_of, empty_heap, set_key, top_key
from sinkrank.graph.cycles._forest cimport (
    ALL, Arc, Forest, Group, Node, attach, closes_cycle, detach, list_children, parent_of, shift,
)
from sinkrank.matrix._native cimport check_signals, prefetch, scramble

cdef enum:
    FEW_ARCS = 64
    FEW_NODES = 2048  # up to here the heap holds every group
    SAMPLES = 128
    WORK_BETWEEN_SIGNALS = 50000

cdef enum Direction:
    OUTGOING = 1
    INCOMING = 2
    BOTH = 3

cdef double[2] EXCLUSION = [0, -INFINITY]  # added to a key, in place of a branch that cannot be predicted


cdef inline void fetch_arcs(const Forest* forest, int32_t node, Direction direction) noexcept nogil:
    """Ask early for the ends of a node's lists. On a large graph this method does little but wait for memory."""
    cdef const Group* own = &forest.groups[node]
    prefetch(own.arcs + own.n_outgoing)
    if direction & OUTGOING:
        prefetch(own.arcs)
    if direction & INCOMING:
        prefetch(own.arcs + own.n_outgoing + own.n_incoming)


cdef inline void rekey(Forest* forest, int32_t group, double key) noexcept nogil:
    if max(key, forest.keys[group]) >= forest.floor:
        set_key(&forest.heap, group, key if key >= forest.floor else -INFINITY)
    forest.keys[group] = key


cdef inline void propose(Forest* forest, int32_t owner, int32_t tail, int32_t head, double weight,
                         double key) noexcept nogil:
    cdef Group* group = &forest.groups[owner]
    group.tail = tail
    group.head = head
    group.weight = weight
    rekey(forest, owner, key)


cdef inline double scan_arcs(Forest* forest, int32_t member, bint is_outgoing, double best) noexcept nogil:
    """Return the greater of ``best`` and the keys of a member's arcs one way, noting the arc in its group.

    A large group lets smaller neighbours own its arcs, so that it is seldom scanned again.
    """
    cdef const Group* own = &forest.groups[member]
    cdef const Arc* arcs = own.arcs if is_outgoing else own.arcs + own.n_outgoing
    cdef Node here = forest.nodes[member], there
    cdef Group* group = &forest.groups[here.group]
    cdef bint is_large = group.n_arcs > FEW_ARCS
    cdef Py_ssize_t k, count = own.n_outgoing if is_outgoing else own.n_incoming
    cdef int32_t other, tail, head, steps
    cdef double gain, key
    for k in range(count):
        other = arcs[k].other
        there = forest.nodes[other]
        if is_outgoing:
            tail, head = member, other
            steps = 1 + there.depth - here.depth
            gain = arcs[k].weight + (there.total - here.total)
        else:
            tail, head = other, member
            steps = 1 + here.depth - there.depth
            gain = arcs[k].weight + (here.total - there.total)
        key = gain / max(steps, 1) + EXCLUSION[(steps <= 0) | (there.group == here.group)]
        if is_large and key > -INFINITY and 2 * forest.groups[there.group].n_arcs < group.n_arcs:
            if key > forest.keys[there.group]:
                propose(forest, there.group, tail, head, arcs[k].weight, key)
        elif key > best:
            best = key
            group.tail = tail
            group.head = head
            group.weight = arcs[k].weight
    forest.work += 1 + count
    return best


cdef inline int scan(Forest* forest, int32_t member, Direction direction, double best) except -1 nogil:
    """Find an owner for arcs of the members from this one on. Any others that the group owns have keys up to best."""
    cdef int32_t group = forest.nodes[member].group
    cdef double before = best
    while member != NONE:
        if direction & OUTGOING:
            best = scan_arcs(forest, member, True, best)
        if direction & INCOMING:
            best = scan_arcs(forest, member, False, best)
        member = forest.groups[member].next_member
        if forest.work >= forest.next_check:
            check_signals()
            forest.next_check = forest.work + WORK_BETWEEN_SIGNALS
    if direction == BOTH or best > before:
        rekey(forest, group, best)
    return 0


cdef int scan_moved(Forest* forest, Py_ssize_t first, Direction rising) except -1 nogil:
    """Scan the arcs whose keys a move may have raised. A key that fell is put right if it comes to be the highest."""
    cdef Py_ssize_t k
    for k in range(first, forest.n_moved):
        fetch_arcs(forest, forest.moved[k], rising)
    for k in range(first, forest.n_moved):
        scan(forest, forest.moved[k], rising, forest.keys[forest.moved[k]])
    return 0


cdef int pivot(Forest* forest, int32_t parent, double gain, int32_t steps) except -1 nogil:
    """Move the subtree in ``moved`` to a new parent, or to none. It deepens, which raises only the keys of arcs in."""
    cdef int32_t child = forest.moved[0]
    cdef Py_ssize_t k
    detach(forest, child)
    if parent == NONE:
        forest.groups[child].parent = NONE
    else:
        attach(forest, child, parent)
    for k in range(forest.n_moved):
        shift(forest, forest.moved[k], gain, steps, forest.moved[k])
    scan(forest, child, BOTH, -INFINITY)
    return scan_moved(forest, 1, INCOMING)


cdef int contract(Forest* forest, int32_t top, int32_t bottom, double level) except -1 nogil:
    """Merge the path from bottom up to top into top. What hung from the path rises, with x unchanged at this level."""
    cdef Group* merged = &forest.groups[top]
    cdef int32_t group = bottom, above, steps, last_old_member = merged.last_member
    cdef Py_ssize_t k
    forest.n_moved = 0
    while group != top:
        above = parent_of(forest, group)
        detach(forest, group)
        list_children(forest, group, ALL)
        steps = forest.nodes[top].depth - forest.nodes[group].depth
        shift(forest, group, level * steps, steps, top)
        rekey(forest, group, -INFINITY)
        forest.groups[merged.last_member].next_member = group
        merged.last_member = forest.groups[group].last_member
        merged.n_arcs += forest.groups[group].n_arcs
        group = above
    for k in range(forest.n_moved):
        attach(forest, forest.moved[k], top)
    k = 0
    while k < forest.n_moved:
        group = forest.moved[k]
        steps = forest.nodes[forest.groups[group].parent].depth + 1 - forest.nodes[group].depth
        shift(forest, group, level * steps, steps, group)
        list_children(forest, group, ALL)
        k += 1
    scan(forest, forest.groups[last_old_member].next_member, BOTH, forest.keys[top])
    return scan_moved(forest, 0, OUTGOING)


cdef inline int32_t head_start(int64_t n_arcs) noexcept nogil:
    """The depth that a large group takes as a root, rather than hang from a shallower node.

    A group that hung from a small neighbour would soon swallow it and then hang from the next, moving each time.
    With a head start it rises faster than its neighbours, which come to hang from it instead.
    """
    return <int32_t>(6 * log2(<double>n_arcs / FEW_ARCS)) if n_arcs > 2 * FEW_ARCS else 0


cdef inline void fetch_group(const Forest* forest, int32_t group) noexcept nogil:
    prefetch(forest.nodes + group)
    fetch_arcs(forest, group, BOTH)


cdef void refill(Forest* forest) noexcept nogil:
    """Lower the floor to the highest of a sample of keys, and fetch what the events above it will read."""
    cdef Py_ssize_t k, n = forest.n
    cdef const double* keys = forest.keys
    cdef double floor = -INFINITY
    cdef const Group* group
    for k in range(SAMPLES if n > FEW_NODES else 0):
        floor = max(floor, keys[scramble(forest.work + k) % n])
    forest.floor = floor
    for k in range(n):
        if keys[k] >= floor:
            set_key(&forest.heap, k, keys[k])
    for k in range(forest.heap.size if floor > -INFINITY else 0):
        group = &forest.groups[forest.heap.items[k].node]
        fetch_group(forest, forest.heap.items[k].node)
        fetch_group(forest, group.head if group.tail == forest.heap.items[k].node else group.tail)


cdef inline double highest_key(Forest* forest) noexcept nogil:
    if not forest.heap.size:
        refill(forest)
    return top_key(&forest.heap) if forest.heap.size else -INFINITY


cdef struct Cycle:
    int32_t top, bottom
    double level


cdef int next_cycle(Forest* forest, double lowest, int64_t budget, Cycle* cycle) except -1 nogil:
    """Lower the level until a cycle closes and return 1; return 0 on reaching ``lowest`` or using up the budget."""
    cdef Group* owner
    cdef Node tail, head
    cdef int32_t steps, lead
    cdef double gain
    while highest_key(forest) > lowest and forest.work < budget:
        owner = &forest.groups[forest.heap.items[0].node]
        tail = forest.nodes[owner.tail]
        head = forest.nodes[owner.head]
        steps = 1 + head.depth - tail.depth
        gain = owner.weight + (head.total - tail.total)
        if tail.group == head.group or steps <= 0 or gain / steps < top_key(&forest.heap):
            scan(forest, forest.heap.items[0].node, BOTH, -INFINITY)
            continue
        cycle.level = gain / steps
        if closes_cycle(forest, tail.group, head.group, steps):
            cycle.top = tail.group
            cycle.bottom = head.group
            return 1
        lead = head_start(forest.groups[tail.group].n_arcs) - tail.depth
        if lead > steps:
            pivot(forest, NONE, cycle.level * lead, lead)
        else:
            pivot(forest, head.group, gain, steps)
    return 0


cdef inline int32_t copy_arcs(const Digraph* arcs, int32_t node, Arc* out) noexcept nogil:
    cdef int64_t k, begin = arcs.start[node]
    for k in range(begin, arcs.start[node + 1]):
        out[k - begin] = Arc(arcs.weight[k], arcs.other[k])
    return arcs.start[node + 1] - begin


cdef Forest new_forest(list memory, graph, reverse) except *:
    """The forest at an infinite level, where every best path is empty."""
    cdef Forest forest
    cdef Digraph outgoing = digraph_of(graph), incoming = digraph_of(reverse)
    cdef Py_ssize_t k, n = outgoing.n
    cdef int32_t i
    cdef Group* group
    cdef Arc* arcs = <Arc*>borrow(memory, 2 * outgoing.start[n], sizeof(Arc))
    cdef char* unaligned = <char*>borrow(memory, n, sizeof(Group))
    forest.n, forest.heap = n, empty_heap(memory, n)
    forest.nodes = <Node*>borrow(memory, n, sizeof(Node))
    forest.groups = <Group*>(unaligned + (sizeof(Group) - <size_t>unaligned % sizeof(Group)))
    forest.moved = <int32_t*>borrow(memory, n, sizeof(int32_t))
    forest.keys = <double*>borrow(memory, n, sizeof(double))
    forest.floor = INFINITY
    forest.n_moved = forest.work = forest.next_check = 0
    with nogil:
        for i in range(n):
            forest.nodes[i] = Node(0, 0, i)
            group = &forest.groups[i]
            group.parent = group.first_child = group.next_member = NONE
            group.last_member = group.tail = group.head = i
            group.arcs, group.n_outgoing = arcs, copy_arcs(&outgoing, i, arcs)
            group.n_incoming = copy_arcs(&incoming, i, arcs + group.n_outgoing)
            group.n_arcs = group.n_outgoing + group.n_incoming
            group.weight = -INFINITY
            for k in range(group.n_outgoing):
                if arcs[k].weight > group.weight and arcs[k].other != i:
                    group.head = arcs[k].other
                    group.weight = arcs[k].weight
            forest.keys[i] = group.weight
            arcs += group.n_arcs
            if i & POLL_MASK == POLL_MASK:
                check_signals()
    return forest


cdef object biases_at(const Forest* forest, double level):
    cdef double[::1] x = np.empty(forest.n)
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        x[i] = forest.nodes[i].total - level * forest.nodes[i].depth
    return x.base


def first_cycle(graph, reverse, int64_t budget):
    """Return a cycle of greatest mean and x at that level, or None after scanning ``budget`` arcs.

    The graph has a cycle, and ``reverse`` is its transpose.
    """
    cdef list memory = []
    cdef Forest forest = new_forest(memory, graph, reverse)
    cdef Digraph arcs = digraph_of(graph)
    cdef Cycle cycle
    cdef int32_t i, looped = NONE
    cdef int64_t k
    cdef double loop_weight = -INFINITY
    cdef bint is_closed
    with nogil:
        for i in range(forest.n):
            for k in range(arcs.start[i], arcs.start[i + 1]):
                if arcs.other[k] == i and arcs.weight[k] > loop_weight:
                    looped, loop_weight = i, arcs.weight[k]
        is_closed = next_cycle(&forest, loop_weight, budget, &cycle)
    if not is_closed:
        if forest.work >= budget:
            return None
        cycle = Cycle(looped, looped, loop_weight)
    cdef int32_t[::1] nodes = np.empty(1 + forest.nodes[cycle.bottom].depth - forest.nodes[cycle.top].depth, np.int32)
    nodes[0] = cycle.bottom
    for k in range(1, nodes.shape[0]):
        nodes[k] = forest.groups[nodes[k - 1]].parent
    return nodes.base, biases_at(&forest, cycle.level)


def contract_cycles(graph, reverse, int64_t budget, int64_t credit):
    """Contract until one group is left or ``budget`` arcs have been scanned. Return their count, labels and x.

    Each group fewer adds ``credit`` to the budget. The graph is strongly connected, and ``reverse`` is its transpose.
    Self-loops are ignored.
    """
    cdef list memory = []
    cdef Forest forest = new_forest(memory, graph, reverse)
    cdef Cycle cycle = Cycle(NONE, NONE, 0)
    cdef int32_t[::1] labels = np.empty(forest.n, np.int32)
    cdef int32_t i, member, count = 0
    with nogil:
        while next_cycle(&forest, -INFINITY, budget, &cycle):
            budget += credit * (forest.nodes[cycle.bottom].depth - forest.nodes[cycle.top].depth)
            contract(&forest, cycle.top, cycle.bottom, cycle.level)
        for i in range(labels.shape[0]):
            if forest.nodes[i].group == i:
                member = i
                while member != NONE:
                    labels[member] = count
                    member = forest.groups[member].next_member
                count += 1
    return count, labels.base, biases_at(&forest, cycle.level)
