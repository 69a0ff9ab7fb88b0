"""A *core* of a directed graph: nodes that both reach a pivot and are reached from it.

A depth-first search of a large graph waits on memory at every step. Passes over the rows in order do not. They may stop
at any point, and do when they are not paying, so the core need not be a whole strong component.

Source: the forward-backward search of Fleischer, Hendrickson and Pinar, On identifying strongly connected components in
parallel, IPDPS 2000.
"""

from libc.math cimport sqrt
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from sinkrank.graph._adjacency cimport has, insert, words_for
from sinkrank.matrix._native cimport check_signals, lowest_bit, parallel

cdef enum:
    FORWARD_PASSES = 40
    BACKWARD_PASSES = 12
    WORD_POLL_MASK = 63
    ARCS_AT_ONCE = 100_000_000  # between looks for Ctrl-C
    FEWEST_SHARED = 150_000  # arcs that are worth a second thread
    SAMPLES = 32
    SHORT_ROW = 16


cdef struct Forward:
    uint64_t* reached
    uint64_t* expanded
    Py_ssize_t n_full, n_passes
    bint is_done


cdef struct Backward:
    uint64_t* core
    const uint64_t* candidates
    Py_ssize_t size, n_passes
    bint is_descending, reads_all, is_done


cdef struct CoreSearch:
    Graph graph
    Forward forward
    Backward backward
    Py_ssize_t passes_at_once


cdef Py_ssize_t _long_path(Graph graph, uint64_t* seen, Frame* path) except -1 nogil:
    """Search depth first through a small share of the nodes, and return the length of the path that is left."""
    cdef Py_ssize_t depth = 0, root = 0, k
    cdef int32_t node
    # A random path meets itself after about sqrt(n) steps.
    for _ in range(graph.n // 256 + 3 * <Py_ssize_t>sqrt(graph.n)):
        if depth == 0:
            while root < graph.n and has(seen, root):
                root += 1
            if root == graph.n:
                break
            node = root
        else:
            node = path[depth - 1].node
            k = graph.begins[node] + path[depth - 1].n_untried - 1
            while k >= graph.begins[node] and has(seen, graph.indices[k]):
                k -= 1
            if k < graph.begins[node]:
                depth -= 1
                continue
            path[depth - 1].n_untried = k - graph.begins[node]
            node = graph.indices[k]
        insert(seen, node)
        path[depth].node = node
        path[depth].n_untried = graph.ends[node] - graph.begins[node]
        depth += 1
    return depth


cdef bint _returns_to(Graph graph, const Frame* path, Py_ssize_t length, const uint64_t* core) noexcept nogil:
    """Whether any node of the path has an arc into the core."""
    cdef Py_ssize_t step
    for step in range(length):
        if _leads_into(graph, path[step].node, core):
            return True
    return False


cdef bint is_everything(const uint64_t* members, Py_ssize_t n, Py_ssize_t* n_full) noexcept nogil:
    """``n_full`` counts the leading words that are known to be full, so that asking again costs little."""
    while n_full[0] < n // 64:
        if ~members[n_full[0]]:
            return False
        n_full[0] += 1
    return n % 64 == 0 or members[n // 64] == (<uint64_t>1 << n % 64) - 1


cdef uint64_t* _fill(uint64_t* members, Py_ssize_t n) noexcept nogil:
    memset(members, 255, words_for(n) * sizeof(uint64_t))
    members[words_for(n) - 1] >>= -n & 63
    return members


cdef inline void _insert_all(uint64_t* members, const int32_t* nodes, Py_ssize_t count) noexcept nogil:
    """Take from each quarter in turn, since neighbours in a row often share a word and would wait for each other."""
    cdef Py_ssize_t k, part, quarter = count >> 2
    for k in range(quarter):
        for part in range(4):
            insert(members, nodes[part * quarter + k])
    for k in range(4 * quarter, count):
        insert(members, nodes[k])


cdef inline void _insert_any_new(uint64_t* members, const int32_t* nodes, Py_ssize_t count) noexcept nogil:
    """A long row seldom leads anywhere new, and to look is quicker than to write."""
    cdef Py_ssize_t k, part
    cdef uint64_t are_old
    for k in range(0, count - 7, 8):
        are_old = 1
        for part in range(8):
            are_old &= has(members, nodes[k + part])
        if not are_old:
            _insert_all(members, nodes + k, 8)
    _insert_all(members, nodes + (count & -8), count & 7)


cdef inline void _expand(Graph graph, Py_ssize_t first, uint64_t nodes, uint64_t* reached) noexcept nogil:
    """Add the targets of the arcs from some of the 64 nodes that start at ``first``.

    The end of a loop over a short row cannot be predicted. So such rows are first laid end to end, by copies of one
    fixed length, and a single loop reads them all.
    """
    cdef int32_t targets[64 * SHORT_ROW]
    cdef Py_ssize_t node, begin, end, n_targets = 0
    while nodes:
        node = first + lowest_bit(nodes)
        nodes &= nodes - 1
        begin, end = graph.begins[node], graph.ends[node]
        if end - begin <= SHORT_ROW and begin + SHORT_ROW <= graph.n_arcs:
            memcpy(targets + n_targets, graph.indices + begin, SHORT_ROW * sizeof(int32_t))
            n_targets += end - begin
        else:
            _insert_any_new(reached, graph.indices + begin, end - begin)
    _insert_all(reached, targets, n_targets)


cdef void _forward_pass(Graph graph, Forward* search) noexcept nogil:
    """Add the targets of the arcs from reached nodes, each of which is expanded once."""
    cdef Py_ssize_t step, word, n_words = words_for(graph.n)
    cdef uint64_t* reached = search.reached
    cdef uint64_t* expanded = search.expanded
    cdef uint64_t pending
    cdef bint is_descending = search.n_passes % 4 == 3, has_grown = False
    for step in range(n_words):
        word = n_words - 1 - step if is_descending else step
        pending = reached[word] & ~expanded[word]
        if pending and step & WORD_POLL_MASK == WORD_POLL_MASK and is_everything(reached, graph.n, &search.n_full):
            memcpy(expanded, reached, n_words * sizeof(uint64_t))  # for the other arcs can add nothing
            has_grown = False
            break
        while pending:
            has_grown = True
            expanded[word] |= pending
            _expand(graph, 64 * word, pending, reached)
            pending = reached[word] & ~expanded[word]
    search.n_passes += 1
    search.is_done = not has_grown or search.n_passes == FORWARD_PASSES


cdef inline uint64_t _reversed_bits(uint64_t bits) noexcept nogil:
    """Swap the halves, then the halves of each half, and so on."""
    cdef uint64_t mask = ~<uint64_t>0
    cdef int width = 64
    for _ in range(6):
        width >>= 1
        mask ^= mask << width
        bits = (bits >> width) & mask | (bits & mask) << width
    return bits


cdef inline uint64_t _ends_lead_into(Graph graph, Py_ssize_t node, const uint64_t* core) noexcept nogil:
    """Whether the first two or the last two arcs of a node lead into the core. No branch depends on the answer."""
    cdef Py_ssize_t first = graph.begins[node], last = graph.ends[node] - 1, step = first < last
    if last < first:
        return False
    return (has(core, graph.indices[first]) | has(core, graph.indices[first + step])
            | has(core, graph.indices[last - step]) | has(core, graph.indices[last]))


cdef inline uint64_t _leads_into(Graph graph, Py_ssize_t node, const uint64_t* core) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(graph.begins[node], graph.ends[node]):
        if has(core, graph.indices[k]):
            return True
    return False


cdef void _backward_pass(Graph graph, Backward* search) noexcept nogil:
    """Add candidates with an arc into the core. Passes go on while each doubles it or takes an eighth of the rest.

    Where most nodes lead only to later ones the passes run backwards, so that one of them can follow a long path.
    They read only the ends of each row for as long as that pays.
    """
    cdef Py_ssize_t step, word, node, n_tested = 0, n_added = 0, n_words = words_for(graph.n)
    cdef bint is_descending = search.is_descending, reads_all = search.reads_all
    cdef uint64_t* core = search.core
    cdef uint64_t pending, joins
    for step in range(n_words):
        word = n_words - 1 - step if is_descending else step
        pending = search.candidates[word] & ~core[word]
        pending = _reversed_bits(pending) if is_descending else pending
        while pending:
            node = 64 * word + (lowest_bit(pending) ^ 63 * is_descending)
            pending &= pending - 1
            n_tested += 1
            joins = _leads_into(graph, node, core) if reads_all else _ends_lead_into(graph, node, core)
            core[word] |= joins << (node & 63)
            n_added += joins
    cdef bint is_slow = n_added < search.size and 8 * n_added <= n_tested
    search.n_passes += 1
    search.size += n_added
    search.reads_all |= is_slow
    search.is_done = (is_slow and (reads_all or not n_tested)) or search.n_passes == BACKWARD_PASSES


cdef void _take_passes(void* context, ptrdiff_t direction) noexcept nogil:
    cdef CoreSearch* job = <CoreSearch*>context
    for _ in range(job.passes_at_once):
        if direction == 0 and not job.forward.is_done:
            _forward_pass(job.graph, &job.forward)
        elif direction == 1 and not job.backward.is_done:
            _backward_pass(job.graph, &job.backward)


cdef bint arcs_mostly_rise(Graph graph, double quantile) noexcept nogil:
    """Whether, in a sample of nodes, the arc that lies so far along the row tends to lead to a later node."""
    cdef Py_ssize_t sample, node, k, balance = 0
    for sample in range(SAMPLES):
        node = graph.n * sample // SAMPLES
        if graph.begins[node] < graph.ends[node]:
            k = graph.begins[node] + <Py_ssize_t>(quantile * (graph.ends[node] - graph.begins[node]))
            balance += 1 if graph.indices[k] > node else -1
    return balance > 0


cdef int find_core(Graph graph, Frame* path, uint64_t* core, uint64_t* reached, uint64_t* spare) except -1 nogil:
    """Fill empty sets with a core and with nodes that it reaches, its neighbours among them. Say if there is one.

    ``spare`` has room for two more sets.
    """
    cdef Py_ssize_t k, n_words = words_for(graph.n), length = _long_path(graph, spare, path)
    # The pivot is the last of the leading nodes. They all reach it, which gives the backward passes a head start.
    cdef Py_ssize_t n_leading = length - length // 4
    for k in range(n_leading):
        insert(core, path[k].node)
    if length == 0 or not _returns_to(graph, path + n_leading - 1, length - n_leading + 1, core):
        return False
    cdef uint64_t* expanded = <uint64_t*>memset(spare, 0, n_words * sizeof(uint64_t))
    cdef CoreSearch job = CoreSearch(graph, Forward(reached, expanded, 0, 0, False),
                                     Backward(core, expanded, n_leading, 0, arcs_mostly_rise(graph, 0), False, False),
                                     min(1 + ARCS_AT_ONCE // (graph.n_arcs + 1), <Py_ssize_t>FORWARD_PASSES))
    insert(reached, path[n_leading - 1].node)
    if graph.n_arcs >= FEWEST_SHARED:  # the two searches go side by side, so the second cannot be limited by the first
        job.backward.candidates = _fill(spare + n_words, graph.n)
    while not (job.forward.is_done and job.backward.is_done):
        # A small graph gets one thread, which takes the forward passes first: they find the candidates.
        parallel(_take_passes, &job, 2, graph.n_arcs if graph.n_arcs >= FEWEST_SHARED else 0)
        check_signals()
    for k in range(n_words):
        core[k] &= expanded[k]
    return True
