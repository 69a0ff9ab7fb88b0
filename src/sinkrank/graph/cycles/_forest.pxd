"""The forest of best paths that ``_parametric`` maintains, and the changes to its shape."""

from libc.stdint cimport int32_t, int64_t

from sinkrank.graph._adjacency cimport NONE
from sinkrank.graph.cycles._digraph cimport Heap
from sinkrank.matrix._native cimport prefetch

cdef enum:
    ALL = 0x7FFFFFFF  # as a limit on how many groups are listed


cdef struct Node:
    double total
    int32_t depth
    int32_t group  # named after its first member


cdef packed struct Arc:
    double weight
    int32_t other


cdef struct Group:  # one cache line
    int32_t parent  # any member of the parent group
    int32_t first_child, next_sibling, previous_sibling
    int32_t last_member
    int32_t next_member  # this and the node's own arcs still count once it has joined another's group
    int32_t tail, head  # the arc from which the group has its key
    double weight
    int64_t n_arcs
    # The node's own arcs lie together, the outgoing ones first, so that a scan waits for memory once.
    const Arc* arcs
    int32_t n_outgoing, n_incoming


cdef struct Forest:
    Py_ssize_t n
    Node* nodes
    Group* groups
    # Each arc is owned by the group at one of its ends, whose key is at least the arc's.
    double* keys
    Heap heap  # of the groups whose keys are at least the floor, which are few enough to stay in the cache
    double floor
    int32_t* moved  # the groups that one event moves, parents first; each appears once
    Py_ssize_t n_moved
    int64_t work, next_check


cdef inline int32_t parent_of(const Forest* forest, int32_t group) noexcept nogil:
    return forest.nodes[forest.groups[group].parent].group


cdef inline void detach(Forest* forest, int32_t child) noexcept nogil:
    cdef Group* group = &forest.groups[child]
    if group.parent == NONE:
        return
    if group.previous_sibling == NONE:
        forest.groups[parent_of(forest, child)].first_child = group.next_sibling
    else:
        forest.groups[group.previous_sibling].next_sibling = group.next_sibling
    if group.next_sibling != NONE:
        forest.groups[group.next_sibling].previous_sibling = group.previous_sibling


cdef inline void attach(Forest* forest, int32_t child, int32_t parent) noexcept nogil:
    cdef Group* group = &forest.groups[child]
    group.parent = parent
    group.previous_sibling = NONE
    group.next_sibling = forest.groups[parent].first_child
    if group.next_sibling != NONE:
        forest.groups[group.next_sibling].previous_sibling = child
    forest.groups[parent].first_child = child


cdef inline void list_children(Forest* forest, int32_t group, Py_ssize_t limit) noexcept nogil:
    cdef int32_t child = forest.groups[group].first_child
    while child != NONE and forest.n_moved < limit:
        forest.moved[forest.n_moved] = child
        forest.n_moved += 1
        prefetch(forest.nodes + child)
        prefetch(forest.keys + child)
        child = forest.groups[child].next_sibling


cdef inline void shift(Forest* forest, int32_t member, double gain, int32_t steps, int32_t new_group) noexcept nogil:
    while member != NONE:
        forest.nodes[member].total += gain
        forest.nodes[member].depth += steps
        forest.nodes[member].group = new_group
        member = forest.groups[member].next_member


cdef inline bint list_subtree(Forest* forest, int32_t top, Py_ssize_t limit) noexcept nogil:
    """Put a subtree in ``moved``, or as much as reaches the limit. Return whether it is smaller than that."""
    cdef Py_ssize_t k = 0
    forest.moved[0], forest.n_moved = top, 1
    while k < forest.n_moved < limit:
        list_children(forest, forest.moved[k], limit)
        k += 1
    return forest.n_moved < limit


cdef inline bint closes_cycle(Forest* forest, int32_t top, int32_t bottom, int32_t length) noexcept nogil:
    """Whether bottom ends a path of this many groups that hangs from top. If not, ``moved`` lists top's subtree."""
    if list_subtree(forest, top, length):  # most are too small for such a path, which spares the climb
        return False
    while length > 1 and forest.groups[bottom].parent != NONE:
        bottom = parent_of(forest, bottom)
        length -= 1
    if bottom != top:
        list_subtree(forest, top, ALL)
    return bottom == top
