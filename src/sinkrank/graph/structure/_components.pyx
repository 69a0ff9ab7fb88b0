"""Strong components of adjacency lists, numbered in topological order.

A quicker search first finds a core (see ``_core``), which Tarjan's search then treats as one node.

Invariant: the core lies within one component, and a component is labelled only after all those that it reaches.

Source of the search: Pearce, A space-efficient algorithm for finding strongly connected components, Information
Processing Letters 116, 2016.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from sinkrank.graph._adjacency cimport POLL_MASK, Lists, borrow, borrow_zeros, has, lists_of, words_for
from sinkrank.graph.structure._core cimport Frame, Graph, arcs_mostly_rise, find_core, is_everything
from sinkrank.matrix._arrays cimport INT32, int32s, new_array
from sinkrank.matrix._native cimport check_signals, lowest_bit, prefetch

cdef enum:
    UNSEEN = 0
    CORE = 1


cdef struct Search:
    # Pearce's economy: one number a node. It is UNSEEN, or a rank counting up from 1 while the node is open,
    # or a label counting down from n once its component is closed. Every label exceeds every rank.
    Graph graph
    int32_t* state
    Frame* path
    int32_t* waiting  # nodes that are finished but still open
    Py_ssize_t n_waiting
    int32_t next_rank
    int32_t next_label
    size_t steps


cdef int _explore(Search* search, int32_t node) except -1 nogil:
    """Tarjan's search from an unseen node. Nodes that reach the core are left waiting."""
    cdef const int64_t* begins = search.graph.begins
    cdef const int64_t* ends = search.graph.ends
    cdef const int32_t* indices = search.graph.indices
    cdef int32_t* state = search.state
    cdef int32_t* waiting = search.waiting
    cdef Frame* top = search.path
    cdef Py_ssize_t k = begins[node], end = ends[node], ahead, n_waiting = search.n_waiting
    cdef int32_t rank = search.next_rank, low = rank, next_rank = rank + 1, other
    cdef size_t steps = search.steps
    state[node] = rank
    while True:
        while k < end:
            other = indices[k]
            k += 1
            if state[other] != UNSEEN:
                low = min(low, state[other])
                continue
            top.node = node
            top.rank = rank
            top.low = low
            top.n_untried = end - k
            top += 1
            node = other
            k, end = begins[node], ends[node]
            rank = low = next_rank
            state[node] = rank
            next_rank += 1
            steps += 1
            if steps & POLL_MASK == POLL_MASK:
                check_signals()
            for ahead in range(k, min(end, k + 8)):
                prefetch(state + indices[ahead])
                prefetch(begins + indices[ahead])
        if low == rank:
            while n_waiting and state[waiting[n_waiting - 1]] >= rank:
                n_waiting -= 1
                state[waiting[n_waiting]] = search.next_label
            state[node] = search.next_label
            search.next_label -= 1
            next_rank = rank
        else:
            state[node], waiting[n_waiting] = low, node
            n_waiting += 1
        steps += 1
        if steps & POLL_MASK == POLL_MASK:
            check_signals()
        if top == search.path:
            search.n_waiting = n_waiting
            search.next_rank = next_rank
            search.steps = steps
            return 0
        top -= 1
        node = top.node
        rank = top.rank
        low = min(top.low, low)
        end = ends[node] if top.n_untried else 0
        k = end - top.n_untried


cdef int _close_core(Search* search, const uint64_t* core, const uint64_t* reached) except -1 nogil:
    """Label everything that the core reaches. What is still open after that is in the core's component."""
    cdef Py_ssize_t node, word, n = search.graph.n
    cdef int32_t* state = search.state
    cdef uint64_t pending
    for node in range(n):
        state[node] = CORE * has(core, node)
    search.next_rank = CORE + 1
    for word in range(words_for(n)):
        pending = reached[word] & ~core[word]
        while pending:
            node = 64 * word + lowest_bit(pending)
            pending &= pending - 1
            if state[node] == UNSEEN:
                _explore(search, node)
    cdef int32_t label = search.next_label, next_rank = search.next_rank
    for node in range(n):
        state[node] = label if (state[node] != UNSEEN) & (state[node] < next_rank) else state[node]
    search.n_waiting = 0
    search.next_rank = 1
    search.next_label = label - 1
    return 0


cdef inline bint _leads_to_unseen(const Search* search, Py_ssize_t node) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(search.graph.begins[node], search.graph.ends[node]):
        if search.state[search.graph.indices[k]] == UNSEEN and search.graph.indices[k] != node:
            return True
    return False


cdef int _close_rest(Search* search) except -1 nogil:
    """Label the unseen nodes. Starting from the end that the arcs lead to keeps the searches short."""
    cdef Py_ssize_t step, node, n = search.graph.n
    cdef bint is_descending = arcs_mostly_rise(search.graph, 0.5)
    for step in range(n):
        node = n - 1 - step if is_descending else step
        if search.state[node] != UNSEEN:
            continue
        if _leads_to_unseen(search, node):
            _explore(search, node)
        else:  # no node is open, so this one is a component by itself
            search.state[node] = search.next_label
            search.next_label -= 1
        if step & POLL_MASK == POLL_MASK:
            check_signals()
    return 0


cdef Graph _graph_of(indptr, indices, row_of, list memory) except *:
    cdef Lists rows = lists_of(indptr, indices)
    if row_of is None:
        return Graph(rows.n, rows.indptr[rows.n], rows.indptr, rows.indptr + 1, rows.indices)
    cdef const int32_t[::1] chosen = row_of
    cdef Py_ssize_t node, n = chosen.shape[0]
    cdef int64_t* begins = <int64_t*>borrow(memory, 2 * n, sizeof(int64_t))
    with nogil:
        for node in range(n):
            begins[node] = rows.indptr[max(chosen[node], 0)]
            begins[n + node] = rows.indptr[chosen[node] + 1]
    return Graph(n, rows.indptr[rows.n], begins, begins + n, rows.indices)


def strong_labels(indptr, indices, row_of=None):
    """Return the number of strong components, and labels that no arc lowers.

    With ``row_of``, node j has the arcs of row ``row_of[j]``, or none if that is -1.
    """
    cdef Py_ssize_t n = len(indptr) - 1 if row_of is None else len(row_of), n_words = words_for(n), n_full = 0, node
    labels = new_array(n, INT32)
    if n == 0:
        return 0, labels
    cdef int32_t* state = int32s(labels)
    cdef list memory = []
    cdef uint64_t* core = <uint64_t*>borrow_zeros(memory, 4 * n_words, sizeof(uint64_t))
    cdef uint64_t* reached = core + n_words
    cdef int32_t first_label = n
    cdef bint has_core
    cdef Search search
    search.graph = _graph_of(indptr, indices, row_of, memory)
    search.state = state
    search.path = <Frame*>borrow(memory, n, sizeof(Frame))
    search.waiting = <int32_t*>borrow(memory, n, sizeof(int32_t))
    search.n_waiting = 0
    search.next_rank = 1
    search.next_label = n
    search.steps = 0
    with nogil:
        memset(state, UNSEEN, n * sizeof(int32_t))
        has_core = find_core(search.graph, search.path, core, reached, reached + n_words)
        if not (has_core and is_everything(core, n, &n_full)):
            if has_core:
                _close_core(&search, core, reached)
            _close_rest(&search)
            first_label = search.next_label + 1
            for node in range(n):
                state[node] -= first_label
    return n + 1 - first_label, labels
