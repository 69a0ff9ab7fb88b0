"""Two arrangements of a sparse matrix that pay for themselves over many passes.

Nearby rows are taken in order of length, since each change of length is a mispredicted branch. And results of games,
contacts and links are mostly small whole numbers or halves, which share a 32-bit word with their column: a third of
the memory to wait for.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memset

cdef enum:
    NEARBY = 256
    LONG = 48  # a row beside which a mispredicted branch is cheap


cdef union Bits:
    double number
    uint64_t bits


cdef inline uint32_t _halves(double entry) noexcept nogil:
    """The last byte of the integer nearest to twice the entry. Beside 2**52, that is in a double's last bits."""
    cdef Bits rounded
    rounded.number = 2 * entry + 4503599627370496.0
    return rounded.bits & 255


cdef bint are_small_counts(const double* data, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    cdef int64_t n_misfits = 0
    for k in range(n):
        n_misfits += <int32_t>_halves(data[k]) != 2 * data[k]
    return n_misfits == 0


cdef bint has_uneven_rows(const int64_t* indptr, Py_ssize_t n_rows) noexcept nogil:
    cdef Py_ssize_t i, n_changes = 0
    if n_rows < 4 * NEARBY or indptr[n_rows] > LONG * n_rows:
        return False
    for i in range(1, n_rows):
        n_changes += indptr[i + 1] - indptr[i] != indptr[i] - indptr[i - 1]
    return 3 * n_changes >= n_rows


cdef void _order_by_length(const int64_t* indptr, Py_ssize_t first, Py_ssize_t end, int32_t* order) noexcept nogil:
    cdef Py_ssize_t starts[LONG + 2]
    cdef Py_ssize_t i, length
    memset(starts, 0, sizeof(starts))
    for i in range(first, end):
        starts[min(indptr[i + 1] - indptr[i], <int64_t>LONG) + 1] += 1
    for length in range(LONG):
        starts[length + 1] += starts[length]
    for i in range(first, end):
        length = min(indptr[i + 1] - indptr[i], <int64_t>LONG)
        order[first + starts[length]] = i
        starts[length] += 1


cdef void arrange_chunk(void* arrangement, ptrdiff_t chunk) noexcept nogil:
    cdef Arrangement job = (<Arrangement*>arrangement)[0]
    cdef Py_ssize_t place, first, end = job.bounds[chunk]
    cdef int64_t k, at
    while end < job.bounds[chunk + 1]:
        first, end = end, min(end + NEARBY, job.bounds[chunk + 1])
        _order_by_length(job.indptr, first, end, job.order)
        if job.words == NULL:
            continue
        at = job.indptr[first]
        if not are_small_counts(job.data + at, job.indptr[end] - at):
            job.words, (<Arrangement*>arrangement).has_misfit = NULL, True
            continue
        for place in range(first, end):
            for k in range(job.indptr[job.order[place]], job.indptr[job.order[place] + 1]):
                job.words[at] = <uint32_t>job.indices[k] << 8 | _halves(job.data[k])
                at += 1
