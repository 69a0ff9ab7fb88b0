"""Where each number of an elimination is stored. It depends on the pattern alone, so many eliminations share it.

A front with p pivots and b other rows stores p rows of p + b + 1 numbers, the last being the arc to the ground, and
then b rows of p numbers.
"""

import numpy as np

from libc.stdlib cimport calloc, free

from sinkrank.matrix._native cimport check_signals


cdef class Fronts:
    """By default, one dense front that takes the nodes in order."""

    def __cinit__(self, Py_ssize_t n_nodes, Py_ssize_t n_fronts=1):
        self.n_nodes, self.n_fronts = n_nodes, n_fronts
        self.fronts = <Front*>calloc(max(n_fronts, 1), sizeof(Front))
        if self.fronts == NULL:
            raise MemoryError()
        if n_fronts == 1:
            self.fronts[0].n_pivots, self.fronts[0].parent, self.fronts[0].n_descendants = n_nodes, -1, 1
            self.lay_out()

    def __dealloc__(self):
        free(self.fronts)

    @staticmethod
    def from_tree(front_of, const int32_t[::1] parents, const int32_t[::1] n_descendants,
                  const int64_t[::1] indptr, const int32_t[::1] indices):
        """Take the fronts of a symmetric graph, numbered so that each subtree is contiguous and ends in its root."""
        cdef Fronts self = Fronts(len(front_of), parents.shape[0])
        cdef Py_ssize_t k, n_listed = 0, first = 0
        if self.n_fronts == 1:
            return self
        self.order = np.argsort(front_of, kind="stable").astype(np.int32)
        rank = np.empty(self.n_nodes, np.int32)
        rank[self.order] = np.arange(self.n_nodes)
        self.rank, self.front_at = rank, front_of[self.order]
        for k in range(self.n_nodes):
            self.fronts[self.front_at[k]].n_pivots += 1
        for k in range(self.n_fronts):
            self.fronts[k].first, self.fronts[k].parent = first, parents[k]
            self.fronts[k].n_descendants = n_descendants[k]
            first += self.fronts[k].n_pivots
        self.walk_up(indptr, indices, True)
        for k in range(self.n_fronts):
            self.fronts[k].others = n_listed
            n_listed += self.fronts[k].n_others
        self.others, self.rows_in_parent = np.empty((2, n_listed + 1), np.int32)
        self.walk_up(indptr, indices, False)
        self.lay_out()
        return self

    cdef int walk_up(self, const int64_t[::1] indptr, const int32_t[::1] indices, bint is_counting) except -1:
        """A node is among the others of every front on the way up from an earlier neighbour to its own front."""
        cdef const int32_t[::1] order = self.order
        cdef Front* front
        cdef Front* parent
        cdef int32_t node, at
        cdef int64_t k
        with nogil:
            for k in range(self.n_fronts):
                self.fronts[k].n_others, self.fronts[k].last_added = 0, -1
            for node in range(self.n_nodes):
                for k in range(indptr[order[node]], indptr[order[node] + 1]):
                    at = self.front_at[self.rank[indices[k]]]
                    while at < self.front_at[node] and self.fronts[at].last_added != node:
                        front, at = &self.fronts[at], self.fronts[at].parent
                        parent = &self.fronts[at]
                        if not is_counting:
                            self.others[front.others + front.n_others] = node
                            self.rows_in_parent[front.others + front.n_others] = (
                                node - parent.first if at == self.front_at[node]
                                else parent.n_pivots + parent.n_others - (parent.last_added == node))
                        front.n_others, front.last_added = front.n_others + 1, node
                if node % 1024 == 0:
                    check_signals()
        return 0

    cdef void lay_out(self) noexcept:
        cdef Front* front
        cdef Py_ssize_t k, p, b
        for k in range(self.n_fronts):
            front = &self.fronts[k]
            p, b = front.n_pivots, front.n_others
            front.storage = self.size
            self.size += p * (p + 2 * b + 1)
            self.widest = max(self.widest, p + b)
            # Moving a number from child to parent costs about as much as twenty multiplications.
            front.flops += p * (<double>b * (b + p) + p * (p / 3.0)) + 20.0 * (p + b) * (p + b) + 2000
            if front.parent >= 0:
                self.fronts[front.parent].flops += front.flops
        self.flops = self.fronts[self.n_fronts - 1].flops

    cdef int64_t place(self, int32_t i, int32_t j) noexcept nogil:
        """Where the arc from node i to node j is stored: in the front that eliminates the earlier of them."""
        if self.n_fronts == 1:
            return i * (self.n_nodes + 1) + j
        cdef int32_t row = self.rank[i], col = self.rank[j], later = max(row, col)
        cdef const Front* front = &self.fronts[self.front_at[min(row, col)]]
        cdef int64_t p = front.n_pivots, width = p + front.n_others + 1, low = 0, span = front.n_others, half
        if later < front.first + p:
            return front.storage + (row - front.first) * width + col - front.first
        while span > 1:
            half = span // 2
            low += half * (self.others[front.others + low + half] <= later)
            span -= half
        if row < col:
            return front.storage + (row - front.first) * width + p + low
        return front.storage + p * width + low * p + col - front.first

    cdef int64_t ground_place(self, int32_t i) noexcept nogil:
        cdef int32_t row = self.rank[i] if self.n_fronts > 1 else i
        cdef const Front* front = &self.fronts[self.front_at[row] if self.n_fronts > 1 else 0]
        return front.storage + <int64_t>(row - front.first + 1) * (front.n_pivots + front.n_others + 1) - 1

    def places(self, const int64_t[::1] indptr, const int32_t[::1] indices, bint is_reversed):
        """The place of each arc of a CSR pattern, or of each arc turned round."""
        array = np.empty(indices.shape[0], np.int64)
        cdef int64_t[::1] out = array
        cdef int32_t i
        cdef int64_t k
        with nogil:
            for i in range(self.n_nodes):
                for k in range(indptr[i], indptr[i + 1]):
                    out[k] = self.place(indices[k], i) if is_reversed else self.place(i, indices[k])
        return array

    def ground_places(self):
        array = np.empty(self.n_nodes, np.int64)
        cdef int64_t[::1] out = array
        cdef int32_t i
        for i in range(self.n_nodes):
            out[i] = self.ground_place(i)
        return array
