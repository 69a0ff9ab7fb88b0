"""Following the heaviest arcs of a graph: aggregates for coarse levels, and a spanning tree for exact routing."""

import numpy as np

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t

from sinkrank.graph._adjacency cimport leader

cdef double STRONG = 0.25


def aggregate(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] weights):
    """Return a count and labels. A node joins another only along an arc that is among its own heaviest.

    So no aggregate spans a weak cut, and each node with an arc has company, which at least halves the graph.
    """
    cdef Py_ssize_t i, j, n = indptr.shape[0] - 1, n_strong, n_free
    cdef int64_t k
    cdef int32_t count = 0, lonely = -1
    array = np.full(n, -1, np.int32)
    cdef int32_t[::1] labels = array, nearest = np.full(n, -1, np.int32)
    cdef double[::1] heaviest = np.zeros(n)
    with nogil:
        for i in range(n):
            for k in range(indptr[i], indptr[i + 1]):
                j = indices[k]
                if weights[k] > heaviest[i]:
                    heaviest[i], nearest[i] = weights[k], j
                if weights[k] > heaviest[j]:
                    heaviest[j], nearest[j] = weights[k], i
        for i in range(n):
            if labels[i] >= 0:
                continue
            n_strong = n_free = 0
            for k in range(indptr[i], indptr[i + 1]):
                if weights[k] > STRONG * heaviest[indices[k]]:
                    n_strong += 1
                    n_free += labels[indices[k]] < 0
            if n_free and 2 * n_free >= n_strong:
                labels[i] = count
                for k in range(indptr[i], indptr[i + 1]):
                    if weights[k] > STRONG * heaviest[indices[k]] and labels[indices[k]] < 0:
                        labels[indices[k]] = count
                count += 1
        for i in range(n):
            if labels[i] < 0 and nearest[i] < 0:
                if lonely < 0:
                    lonely, count = count, count + 1
                labels[i] = lonely
            elif labels[i] < 0:
                if labels[nearest[i]] < 0:
                    labels[nearest[i]], count = count, count + 1
                labels[i] = labels[nearest[i]]
    return count, array


def total_by_aggregate(const int32_t[::1] labels, const double[::1] x, Py_ssize_t count):
    """``sum_by`` for the inner loop: NumPy would widen and check the labels at every call."""
    array = np.zeros(count)
    cdef double[::1] totals = array
    cdef Py_ssize_t i
    with nogil:
        for i in range(labels.shape[0]):
            totals[labels[i]] += x[i]
    return array


cdef enum:
    DIGIT_BITS = 32  # of a fixed-point number; each digit is an int64, with room for the carries of many additions


cdef inline void _add_exactly(int64_t* digits, int unit_exponent, double value) noexcept nogil:
    """Add to a fixed-point number whose lowest bit is worth 2**unit_exponent (Kulisch's long accumulator)."""
    cdef int exponent, k
    cdef double rest = frexp(value, &exponent)
    if value == 0:
        return
    cdef int top = (exponent - unit_exponent) // DIGIT_BITS
    rest = ldexp(rest, (exponent - unit_exponent) % DIGIT_BITS)
    for k in range(3):  # the 53 bits lie in at most three digits
        digits[top - k] += <int64_t>rest
        rest = (rest - <int64_t>rest) * 2.0**DIGIT_BITS


cdef double _rounded(const int64_t* digits, int n_digits, int unit_exponent) noexcept nogil:
    """Carry until each digit is within half a unit of the next from 0. Then nothing cancels in their sum."""
    cdef int64_t digit, carry = 0, half = <int64_t>1 << DIGIT_BITS - 1
    cdef double total = 0
    cdef int k
    for k in range(n_digits + 1):
        digit = carry + (digits[k] if k < n_digits else 0)
        carry = (digit + half) >> DIGIT_BITS if k < n_digits else 0
        total += ldexp(digit - carry * 2 * half, unit_exponent + DIGIT_BITS * k)
    return total


def route(const int32_t[::1] tails, const int32_t[::1] heads, const int64_t[::1] heaviest_first,
          const double[::1] supplies, const double[::1] exact_flows, double[::1] flows):
    """Add to ``flows`` the flow on a maximum spanning forest whose net outflow is the supplies plus that of
    ``exact_flows``.

    Sums are exact, so a weak arc carries just what the parts on its two sides exchange, however large their own flows.
    """
    cdef Py_ssize_t n = supplies.shape[0], rank, node
    cdef int32_t[::1] leaders = np.arange(n, dtype=np.int32), degrees = np.zeros(n, np.int32)
    cdef int64_t[::1] joined_at = np.full(n, tails.shape[0], np.int64), only_arc = np.zeros(n, np.int64)
    exponents = np.frexp(np.concatenate([supplies, exact_flows]))[1]
    cdef int k, unit = exponents.min() - 2 * DIGIT_BITS, n_digits = (exponents.max() - unit) // DIGIT_BITS + 1
    cdef int64_t[:, ::1] excess = np.zeros((n, n_digits), np.int64)
    cdef int32_t a, b
    cdef int64_t arc
    with nogil:
        for node in range(n):
            _add_exactly(&excess[node, 0], unit, supplies[node])
        for rank in range(tails.shape[0]):
            arc = heaviest_first[rank]
            a, b = tails[arc], heads[arc]
            _add_exactly(&excess[a, 0], unit, exact_flows[arc])
            _add_exactly(&excess[b, 0], unit, -exact_flows[arc])
            a, b = leader(&leaders[0], a), leader(&leaders[0], b)
            if a != b:
                if joined_at[b] < joined_at[a]:  # the heaviest part leads, and absorbs any rounding in the total
                    a, b = b, a
                leaders[b], joined_at[a] = a, min(joined_at[a], rank)
                a, b = tails[arc], heads[arc]
                degrees[a], degrees[b] = degrees[a] + 1, degrees[b] + 1
                only_arc[a], only_arc[b] = only_arc[a] ^ arc, only_arc[b] ^ arc
        for node in range(n):
            a = node
            while degrees[a] == 1 and leaders[a] != a:  # a leaf sends all that it has along its one arc
                arc = only_arc[a]
                b = tails[arc] ^ heads[arc] ^ a
                flows[arc] += _rounded(&excess[a, 0], n_digits, unit) * (1 if tails[arc] == a else -1)
                for k in range(n_digits):
                    excess[b, k] += excess[a, k]
                degrees[a], degrees[b], only_arc[b] = 0, degrees[b] - 1, only_arc[b] ^ arc
                a = b
