"""A fill-reducing order, by approximate minimum degree (Amestoy, Davis and Duff, 1996), as a tree of fronts.

An eliminated node joins all its neighbours into a clique. The clique is stored as a list, an *element*, and never
as edges. Nodes with the same neighbours merge into one weighted node. Each element becomes a front: the dense matrix
in which its pivots are eliminated. Its parent is the element that later absorbs it.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t

from sinkrank.matrix._native cimport check_signals

cdef enum:
    NONE = -1


cdef struct Node:
    int64_t start                 # its list: elements, then nodes; once it is an element, its clique in the pool
    int32_t n_elements, length
    int32_t weight                # the nodes merged into it; 0 once it is merged or eliminated
    int32_t degree                # a bound on the weight of its neighbours; for an element, its clique's weight
    int32_t seen, outside         # for an element: the last front to meet it, and its weight outside that front
    int32_t absorbed_by           # the element or node that took it over
    int32_t previous, next        # the list of nodes of equal degree, or (next only) of equal hash
    int32_t front                 # an element's number
    int64_t mark


cdef class _Graph:
    cdef Node* nodes
    cdef int32_t[::1] lists, pool, by_degree, by_hash
    cdef Py_ssize_t n, pool_size, remaining, least_degree
    cdef int64_t mark
    cdef double steps
    cdef object storage

    cdef inline void enlist(self, int32_t v) noexcept nogil:
        cdef Node* node = &self.nodes[v]
        node.previous, node.next = NONE, self.by_degree[node.degree]
        if node.next != NONE:
            self.nodes[node.next].previous = v
        self.by_degree[node.degree] = v
        self.least_degree = min(self.least_degree, node.degree)

    cdef inline void delist(self, int32_t v) noexcept nogil:
        cdef Node* node = &self.nodes[v]
        if node.next != NONE:
            self.nodes[node.next].previous = node.previous
        if node.previous != NONE:
            self.nodes[node.previous].next = node.next
        else:
            self.by_degree[node.degree] = node.next

    cdef inline void collect(self, int32_t v, int32_t front) noexcept nogil:
        if self.nodes[v].weight and self.nodes[v].seen != front:
            self.nodes[v].seen = front
            self.delist(v)
            self.pool[self.pool_size] = v
            self.pool_size += 1

    cdef void form_clique(self, int32_t pivot, int32_t front) noexcept nogil:
        """Turn the pivot into the element that holds its neighbours, absorbing the elements that it was in."""
        cdef Node* node = &self.nodes[pivot]
        cdef Node* element
        cdef int64_t k, at, begin = self.pool_size
        self.delist(pivot)
        self.remaining -= node.weight
        node.weight, node.front = 0, front
        for k in range(node.start, node.start + node.n_elements):
            element = &self.nodes[self.lists[k]]
            if element.absorbed_by == NONE:
                element.absorbed_by = pivot
                for at in range(element.start, element.start + element.length):
                    self.collect(self.pool[at], front)
        for k in range(node.start + node.n_elements, node.start + node.length):
            self.collect(self.lists[k], front)
        node.start, node.length = begin, self.pool_size - begin

    cdef void update_lists(self, int32_t pivot, int32_t front) noexcept nogil:
        """Prune the list of each node in the clique, and bound its degree outside the clique."""
        cdef Node* node
        cdef Node* other
        cdef int64_t at, k, kept, n_elements, degree
        cdef uint32_t code
        cdef int32_t v
        for at in range(self.nodes[pivot].start, self.pool_size):
            node = &self.nodes[self.pool[at]]
            self.steps += node.length
            for k in range(node.start, node.start + node.n_elements):
                other = &self.nodes[self.lists[k]]
                if other.seen != front:
                    other.seen, other.outside = front, other.degree
                other.outside -= node.weight
        for at in range(self.nodes[pivot].start, self.pool_size):
            v = self.pool[at]
            node = &self.nodes[v]
            kept, degree, code = node.start, 0, 0
            for k in range(node.start, node.start + node.n_elements):
                other = &self.nodes[self.lists[k]]
                if other.absorbed_by == NONE and other.outside == 0:
                    other.absorbed_by = pivot
                elif other.absorbed_by == NONE:
                    degree, code, self.lists[kept] = degree + other.outside, code + self.lists[k], self.lists[k]
                    kept += 1
            n_elements = kept - node.start
            for k in range(node.start + node.n_elements, node.start + node.length):
                other = &self.nodes[self.lists[k]]
                if other.weight and other.seen != front:
                    degree, code, self.lists[kept] = degree + other.weight, code + self.lists[k], self.lists[k]
                    kept += 1
            if degree == 0:  # it touches only the clique, so it goes with the pivot at no cost in fill
                self.remaining -= node.weight
                node.weight, node.absorbed_by = 0, pivot
                continue
            # There is room for the pivot: the list has lost either it or an element that it absorbed.
            self.lists[kept] = self.lists[node.start + n_elements]
            self.lists[node.start + n_elements] = pivot
            node.n_elements, node.length = n_elements + 1, kept + 1 - node.start
            node.degree = min(node.degree, degree)
            node.previous = code % <uint32_t>min(self.n, 4 * self.nodes[pivot].length)
            node.next, self.by_hash[node.previous] = self.by_hash[node.previous], v

    cdef void merge_twins(self, int32_t pivot) noexcept nogil:
        cdef Node* node
        cdef Node* twin
        cdef int64_t at, k
        cdef int32_t v, candidate
        for at in range(self.nodes[pivot].start, self.pool_size):
            if self.nodes[self.pool[at]].weight == 0:
                continue
            v = self.by_hash[self.nodes[self.pool[at]].previous]
            self.by_hash[self.nodes[self.pool[at]].previous] = NONE
            while v != NONE and self.nodes[v].next != NONE:
                node = &self.nodes[v]
                if node.weight:
                    self.mark += 1
                    for k in range(node.start, node.start + node.length):
                        self.nodes[self.lists[k]].mark = self.mark
                    candidate = node.next
                    while candidate != NONE:
                        twin = &self.nodes[candidate]
                        if twin.weight and twin.length == node.length and self.is_all_marked(twin):
                            node.weight += twin.weight
                            twin.weight, twin.absorbed_by = 0, v
                        candidate = twin.next
                v = node.next

    cdef inline bint is_all_marked(self, const Node* node) noexcept nogil:
        cdef int64_t k
        for k in range(node.start, node.start + node.length):
            if self.nodes[self.lists[k]].mark != self.mark:
                return False
        return True

    cdef void finish_clique(self, int32_t pivot) noexcept nogil:
        cdef Node* element = &self.nodes[pivot]
        cdef Node* node
        cdef int64_t at, kept = element.start
        element.degree = 0
        for at in range(element.start, self.pool_size):
            if self.nodes[self.pool[at]].weight:
                element.degree += self.nodes[self.pool[at]].weight
                self.pool[kept] = self.pool[at]
                kept += 1
        self.pool_size, element.length = kept, kept - element.start
        for at in range(element.start, kept):
            node = &self.nodes[self.pool[at]]
            node.degree = min(<Py_ssize_t>node.degree + element.degree, self.remaining) - node.weight
            self.enlist(self.pool[at])


def minimum_degree(const int64_t[::1] indptr, const int32_t[::1] indices, double max_flops):
    """Return each node's front, and each front's parent, pivots and other rows; or None if the cost passes the limit.

    The graph is symmetric and has no loops. Children are numbered before their parents. The last front, which is
    the root and may be empty, takes the hubs and whatever remains once the graph is nearly complete.
    """
    cdef _Graph graph = _Graph()
    cdef Py_ssize_t v, n = indptr.shape[0] - 1, before
    cdef int32_t pivot, owner, n_fronts = 0
    cdef double flops = 0, side, hub_degree = max(16, 10 * sqrt(n))
    cdef char[::1] storage = np.empty(n * sizeof(Node), np.int8)
    cdef Node* nodes = <Node*>&storage[0]
    graph.nodes, graph.storage, graph.n, graph.least_degree = nodes, storage, n, n
    graph.lists, graph.pool = np.array(indices), np.empty(indices.shape[0] + n, np.int32)
    graph.by_degree, graph.by_hash = np.full((2, n + 1), NONE, np.int32)
    results = np.zeros((4, n + 1), np.int32)
    cdef int32_t[::1] front_of = results[0], parents = results[1], n_pivots = results[2], n_others = results[3]
    with nogil:
        for v in range(n):
            before = indptr[v + 1] - indptr[v]
            nodes[v] = Node(indptr[v], 0, before, before <= hub_degree, before, NONE, 0, NONE, NONE, NONE, NONE, 0)
            if nodes[v].weight:
                graph.enlist(v)
                graph.remaining += 1
        while graph.remaining:
            while graph.by_degree[graph.least_degree] == NONE:
                graph.least_degree += 1
            pivot, before = graph.by_degree[graph.least_degree], graph.remaining
            if nodes[pivot].degree + nodes[pivot].weight >= 0.8 * graph.remaining:
                break
            if graph.pool_size + graph.remaining > graph.pool.shape[0]:
                with gil:
                    larger = np.empty(2 * graph.pool.shape[0], np.int32)
                    larger[:graph.pool_size] = graph.pool[:graph.pool_size]
                    graph.pool = larger
            graph.form_clique(pivot, n_fronts)
            graph.update_lists(pivot, n_fronts)
            graph.merge_twins(pivot)
            graph.finish_clique(pivot)
            n_pivots[n_fronts], n_others[n_fronts] = before - graph.remaining, nodes[pivot].degree
            side = nodes[pivot].degree
            flops += n_pivots[n_fronts] * (side + n_pivots[n_fronts] / 2.0) ** 2
            n_fronts += 1
            # The new clique alone will cost side**3 / 3. A step here takes as long as a few hundred flops there.
            if flops + side ** 3 / 3 > max_flops or 200 * graph.steps > max_flops:
                with gil:
                    return None
            if n_fronts % 64 == 0:
                check_signals()
        for v in range(n):
            owner = v
            while nodes[owner].front == NONE and nodes[owner].absorbed_by != NONE:
                owner = nodes[owner].absorbed_by
            front_of[v] = n_fronts if nodes[owner].front == NONE else nodes[owner].front
            n_pivots[n_fronts] += front_of[v] == n_fronts
            if nodes[v].front != NONE:
                owner = nodes[v].absorbed_by
                parents[nodes[v].front] = n_fronts if owner == NONE else nodes[owner].front
        parents[n_fronts] = NONE
    return results[0, :n], results[1, :n_fronts + 1], results[2, :n_fronts + 1], results[3, :n_fronts + 1]


def merge_fronts(const int32_t[::1] parents, int32_t[::1] n_pivots, const int32_t[::1] n_others):
    """Merge each front into its parent where that stores few zeros, and renumber so that subtrees are contiguous.

    Returns each old front's new number, and each new front's parent and number of descendants, itself included.
    """
    cdef Py_ssize_t front, parent, root = parents.shape[0] - 1
    cdef double extra, merged
    cdef double[::1] zeros = np.zeros(root + 1)
    arrays = np.zeros((3, root + 1), np.int32)
    cdef int32_t[::1] new_number = arrays[0], size = arrays[1], next_free = arrays[2]
    cdef char[::1] is_merged = np.zeros(root + 1, np.int8)
    for front in range(root):
        parent = parents[front]
        extra = zeros[front] + <double>n_pivots[front] * (n_pivots[parent] + n_others[parent] - n_others[front])
        merged = n_pivots[front] + n_pivots[parent]
        is_merged[front] = extra + zeros[parent] <= 6 + 0.08 * merged * (merged / 2 + n_others[parent])
        if is_merged[front]:
            zeros[parent] += extra
            n_pivots[parent] += n_pivots[front]
        size[front] += not is_merged[front]
        size[parent] += size[front]
    size[root] += 1
    results = np.empty((2, size[root]), np.int32)
    cdef int32_t[::1] new_parents = results[0], new_size = results[1]
    new_number[root] = size[root] - 1
    new_parents[new_number[root]], new_size[new_number[root]] = NONE, size[root]
    for front in range(root - 1, -1, -1):
        parent = parents[front]
        next_free[front] = next_free[parent]
        next_free[parent] += size[front]
        if is_merged[front]:
            new_number[front] = new_number[parent]
        else:
            new_number[front] = next_free[parent] - 1
            new_parents[new_number[front]], new_size[new_number[front]] = new_number[parent], size[front]
    return arrays[0], results[0], results[1]
