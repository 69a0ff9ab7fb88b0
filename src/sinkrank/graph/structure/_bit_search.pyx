"""Strong components and matchings of a dense pattern, by searches that look at 64 entries at a time.

No side of the pattern is empty. Each search keeps the columns that it has yet to try as a set of bits, so the time
that it spends on a row does not depend on the number of entries.

Sources: Gabow, Path-based depth-first search for strong and biconnected components, Information Processing Letters 74,
2000; Hopcroft and Karp, An n^(5/2) algorithm for maximum matchings in bipartite graphs, 1973.
"""

import numpy as np

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from sinkrank.graph._adjacency cimport NONE, borrow, has, insert, remove, words_for
from sinkrank.matrix._arrays cimport INT32, elements, int32s, new_array
from sinkrank.matrix._native cimport check_signals, lowest_bit

cdef enum:
    ROW_POLL_MASK = 1023


cdef struct Frame:
    int32_t node
    int32_t cursor  # no earlier word of the node's row has anything left to try


cdef inline int32_t _first_common(const uint64_t* row, const uint64_t* members, Py_ssize_t word,
                                  Py_ssize_t n_words) noexcept nogil:
    """The first column in both sets, from the given word on, or -1."""
    while word < n_words:
        if row[word] & members[word]:
            return 64 * word + lowest_bit(row[word] & members[word])
        word += 1
    return NONE


def strong_labels(words, Py_ssize_t n, rows):
    """Return the number of strong components and labels that no arc lowers. Node j has the arcs of ``rows[j]``.

    This is the path-based search. The open nodes form a stack of groups, each known to be strongly connected. A
    finished node merges groups until it has no arc below the top one, which is complete when its first node finishes.
    """
    cdef Py_ssize_t n_words = words_for(n), n_bytes = n_words * sizeof(uint64_t), capacity = min(n, len(words) + 1)
    cdef Py_ssize_t root, depth = 0, n_groups = 0, n_open = 0, steps = 0
    cdef int32_t node, other, count = 0
    cdef const uint64_t* bits = <const uint64_t*>elements(words, sizeof(uint64_t))
    cdef const uint64_t* arcs
    cdef const int32_t* row_of = NULL if rows is None else int32s(rows)
    cdef list memory = []
    cdef uint64_t* unseen = <uint64_t*>borrow(memory, (2 + capacity) * n_words, sizeof(uint64_t))
    cdef uint64_t* is_open = unseen + n_words
    cdef uint64_t* below = is_open + n_words  # for each group, the open nodes below it
    cdef Frame* path = <Frame*>borrow(memory, capacity, sizeof(Frame))
    cdef int32_t* first_nodes = <int32_t*>borrow(memory, capacity + n, sizeof(int32_t))
    cdef int32_t* open_nodes = first_nodes + capacity
    labels = new_array(n, INT32)
    cdef int32_t* label = int32s(labels)
    with nogil:
        memset(unseen, 0xFF, n_bytes)
        memset(is_open, 0, n_bytes)
        for root in range(n):
            other = root if has(unseen, root) else NONE
            while other != NONE or depth:
                steps += 1
                if steps & ROW_POLL_MASK == ROW_POLL_MASK:
                    check_signals()
                if other != NONE and row_of != NULL and row_of[other] == NONE:
                    remove(unseen, other)
                    label[other] = count
                    count += 1
                    if depth == 0:
                        break
                elif other != NONE:
                    memcpy(below + n_groups * n_words, is_open, n_bytes)
                    remove(unseen, other)
                    insert(is_open, other)
                    path[depth] = Frame(node=other, cursor=0)
                    first_nodes[n_groups] = other
                    open_nodes[n_open] = other
                    depth += 1
                    n_groups += 1
                    n_open += 1
                node = path[depth - 1].node
                arcs = bits + n_words * (row_of[node] if row_of else node)
                other = _first_common(arcs, unseen, path[depth - 1].cursor, n_words)
                if other != NONE:
                    path[depth - 1].cursor = other >> 6
                    continue
                depth -= 1
                while n_groups > 1 and _first_common(arcs, below + (n_groups - 1) * n_words, 0, n_words) >= 0:
                    n_groups -= 1
                if first_nodes[n_groups - 1] == node:
                    n_groups -= 1
                    while has(is_open, node):
                        n_open -= 1
                        remove(is_open, open_nodes[n_open])
                        label[open_nodes[n_open]] = count
                    count += 1
        for root in range(n):
            label[root] = count - 1 - label[root]
    return count, labels


cdef struct Levels:
    const uint64_t* bits
    Py_ssize_t n_rows
    Py_ssize_t n_words
    int32_t* row_mates
    int32_t* col_mates
    uint64_t* seen
    uint64_t* columns  # for each level, those first reached from its rows
    Py_ssize_t count
    int32_t* queue     # rows


cdef int _prepare(Levels* levels, list memory, words, int32_t* row_mates, int32_t* col_mates,
                  Py_ssize_t n_cols) except -1:
    # Each level but the last passes through a matched pair of its own.
    cdef Py_ssize_t most_levels = min(len(words), n_cols) + 1
    levels.bits = <const uint64_t*>elements(words, sizeof(uint64_t))
    levels.n_rows, levels.n_words = len(words), words_for(n_cols)
    levels.row_mates = row_mates
    levels.col_mates = col_mates
    levels.seen = <uint64_t*>borrow(memory, (1 + most_levels) * levels.n_words, sizeof(uint64_t))
    levels.columns = levels.seen + levels.n_words
    levels.queue = <int32_t*>borrow(memory, levels.n_rows, sizeof(int32_t))
    return 0


cdef Py_ssize_t _find_levels(Levels* levels, Py_ssize_t enough) except -1 nogil:
    """Search breadth first from the unmatched rows until ``enough`` unmatched columns are found; return how many."""
    cdef Py_ssize_t row, word, head = 0, tail = 0, n_ends = 0, n_words = levels.n_words
    cdef uint64_t* reached
    cdef const uint64_t* entries
    cdef uint64_t pending
    memset(levels.seen, 0, n_words * sizeof(uint64_t))
    for row in range(levels.n_rows):
        levels.queue[tail] = row
        tail += levels.row_mates[row] == NONE
    levels.count = 0
    while head < tail and n_ends < enough:
        reached = <uint64_t*>memset(levels.columns + levels.count * n_words, 0, n_words * sizeof(uint64_t))
        levels.count += 1
        while head < tail:
            if head & ROW_POLL_MASK == ROW_POLL_MASK:
                check_signals()
            entries = levels.bits + levels.queue[head] * n_words
            head += 1
            for word in range(n_words):
                reached[word] |= entries[word]
        for word in range(n_words):
            pending = reached[word] & ~levels.seen[word]
            reached[word] = pending
            levels.seen[word] |= pending
            while pending:
                row = levels.col_mates[64 * word + lowest_bit(pending)]
                pending &= pending - 1
                levels.queue[tail] = row
                tail += row != NONE
                n_ends += row == NONE
    return n_ends


cdef bint _augment(Levels* levels, Frame* path, int32_t start) noexcept nogil:
    """Climb the levels from an unmatched row, and flip the path if it arrives. Each column is tried once a phase."""
    cdef Py_ssize_t depth = 0, n_words = levels.n_words
    cdef int32_t col, row
    path[0].node, path[0].cursor = start, 0
    while depth >= 0:
        row = path[depth].node
        col = _first_common(levels.bits + row * n_words, levels.columns + depth * n_words, path[depth].cursor, n_words)
        if col == NONE:
            depth -= 1
            continue
        remove(levels.columns + depth * n_words, col)
        path[depth].cursor = col >> 6
        if levels.col_mates[col] == NONE:
            for depth in range(depth, -1, -1):
                row = path[depth].node
                levels.col_mates[col] = row
                levels.row_mates[row], col = col, levels.row_mates[row]
            return True
        if depth + 1 < levels.count:
            depth += 1
            path[depth].node = levels.col_mates[col]
            path[depth].cursor = 0
    return False


cdef Py_ssize_t _match_greedily(Levels* levels) except -1 nogil:
    """Give each row its first free column, and return how many have one."""
    cdef Py_ssize_t row, size = 0, n_words = levels.n_words, first_word = 0
    cdef uint64_t* free = <uint64_t*>memset(levels.seen, 0xFF, n_words * sizeof(uint64_t))
    cdef int32_t col
    for row in range(levels.n_rows):
        if row & ROW_POLL_MASK == ROW_POLL_MASK:
            check_signals()
        col = _first_common(levels.bits + row * n_words, free, first_word, n_words)
        levels.row_mates[row] = col
        if col != NONE:
            remove(free, col)
            levels.col_mates[col], size = row, size + 1
            while first_word < n_words and not free[first_word]:
                first_word += 1
    return size


def match(words, Py_ssize_t n_cols):
    """Return the mate of each row in a maximum matching, and whether every row has one.

    The method is Hopcroft and Karp's, whose first phase is greedy.
    """
    cdef Py_ssize_t row, n_ends, missing = min(len(words), n_cols)
    cdef Levels levels
    cdef list memory = []
    mates = new_array(len(words), INT32)
    _prepare(&levels, memory, words, int32s(mates), <int32_t*>borrow(memory, n_cols, sizeof(int32_t)), n_cols)
    cdef Frame* path = <Frame*>borrow(memory, missing + 1, sizeof(Frame))
    with nogil:
        memset(levels.col_mates, 0xFF, n_cols * sizeof(int32_t))
        missing -= _match_greedily(&levels)
        while missing:
            n_ends = _find_levels(&levels, missing)
            if n_ends == 0:
                break
            for row in range(levels.n_rows):
                if row & ROW_POLL_MASK == ROW_POLL_MASK:
                    check_signals()
                if levels.row_mates[row] == NONE and _augment(&levels, path, row):
                    missing, n_ends = missing - 1, n_ends - 1
                    if n_ends == 0:
                        break
    return mates, missing == 0 and levels.n_rows <= n_cols


def column_levels(words, row_mates, col_mates):
    """Return how many matched pairs lie on a shortest alternating path from an unmatched row to each column, or -1."""
    cdef Py_ssize_t level, word, n_cols = len(col_mates)
    cdef uint64_t pending
    cdef Levels levels
    cdef list memory = []
    _prepare(&levels, memory, words, int32s(row_mates), int32s(col_mates), n_cols)
    found = np.full(n_cols, NONE, np.int32)
    cdef int32_t* out = int32s(found)
    with nogil:
        _find_levels(&levels, n_cols + 1)
        for level in range(levels.count):
            for word in range(levels.n_words):
                pending = levels.columns[level * levels.n_words + word]
                while pending:
                    out[64 * word + lowest_bit(pending)] = level
                    pending &= pending - 1
    return found
