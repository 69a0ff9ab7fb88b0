"""Selected inversion (Takahashi, Fagan and Chen, 1973): the inverse's entries on the pattern of a factor.

A symmetric elimination gives (I - U)' D (I - U), where U holds the normalised pivot rows. So on and above the diagonal
the inverse is Z = D^-1 + U Z. The rows of a front's pivots thus need only the Z among its other nodes, which all lie in
its parent. If the weights are nonnegative, nothing is subtracted.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free

from sinkrank.matrix._native cimport check_signals, hold_threads, parallel, release_threads
from sinkrank.linalg.elimination._fronts cimport Front, Fronts
from sinkrank.linalg.elimination._numbers cimport Flow, assign, over, plus, times
from sinkrank.linalg.elimination._products cimport add_multiple, add_product

ctypedef fused scalar:
    double
    Flow

cdef enum:
    BAND = 12     # pivots that are finished one at a time
    PANEL = 96    # pivots whose product with the finished block is taken together
    STRIP = 192   # columns of a product given to a thread


cdef struct Product:
    # C += A B, where C and B are blocks of Z, and A is a block of U.
    void* c
    const void* a
    const void* b
    Py_ssize_t side, m, n, k
    bint is_dual


cdef void _add_strip_as(const Product* job, Py_ssize_t first, scalar* c) noexcept nogil:
    cdef Py_ssize_t side = job.side, n = min(job.n - first, <Py_ssize_t>STRIP)
    if scalar is double:
        add_product[double](c + first, side, <double*>job.a, side + 1, <double*>job.b + first, side, job.m, n, job.k)
    else:
        add_product[Flow](c + first, side, <Flow*>job.a, side + 1, <Flow*>job.b + first, side, job.m, n, job.k)


cdef void _add_strip(void* context, ptrdiff_t strip) noexcept nogil:
    cdef Product* job = <Product*>context
    if job.is_dual:
        _add_strip_as[Flow](job, strip * STRIP, <Flow*>job.c)
    else:
        _add_strip_as[double](job, strip * STRIP, <double*>job.c)


cdef inline void _pull(scalar* z, const scalar* u, Py_ssize_t side, Py_ssize_t top, Py_ssize_t bottom,
                       Py_ssize_t end, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    """Z[top:bottom, left:right] += U[top:bottom, bottom:end] Z[bottom:end, left:right]."""
    cdef Product job = Product(z + top * side + left, u + top * (side + 1) + bottom, z + bottom * side + left, side,
                               bottom - top, right - left, end - bottom, scalar is Flow)
    if job.k and job.n > STRIP:
        parallel(_add_strip, &job, (job.n + STRIP - 1) // STRIP, 0.03 * job.m * job.n * job.k)
    elif job.k and job.n:
        _add_strip(&job, 0)


cdef inline void _mirror(scalar* z, Py_ssize_t side, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t left,
                         Py_ssize_t right) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(left, right):
        for i in range(top, bottom):
            z[j * side + i] = z[i * side + j]


cdef void _substitute(scalar* z, const scalar* u, Py_ssize_t side, Py_ssize_t top, Py_ssize_t bottom,
                      Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    """Multiply Z[top:bottom, left:right] by the inverse of I - U on those rows."""
    cdef Py_ssize_t i, k, band, end = bottom
    while end > top:
        band = max(top, end - BAND)
        _pull(z, u, side, band, end, bottom, left, right)
        for i in range(end - 2, band - 1, -1):
            for k in range(i + 1, end):
                if scalar is double:
                    add_multiple[double](z + i * side + left, u[i * (side + 1) + k], z + k * side + left, right - left)
                else:
                    add_multiple[Flow](z + i * side + left, u[i * (side + 1) + k], z + k * side + left, right - left)
        end = band


cdef void _finish_corner(scalar* z, const scalar* u, const scalar* pivots, Py_ssize_t side, Py_ssize_t top,
                         Py_ssize_t bottom) noexcept nogil:
    """Finish Z[top:bottom, top:bottom], which holds what the later nodes add, entry by entry from the last."""
    cdef Py_ssize_t i, j, k
    cdef scalar total, one
    assign(&one, 1)
    for i in range(bottom - 1, top - 1, -1):
        for j in range(bottom - 1, i - 1, -1):
            total = z[i * side + j]
            for k in range(i + 1, bottom):
                total = plus(total, times(u[i * (side + 1) + k], z[j * side + k]))
            z[i * side + j] = z[j * side + i] = total
        z[i * side + i] = plus(z[i * side + i], over(one, pivots[i]))


cdef int _invert_pivots(scalar* z, const scalar* u, const scalar* pivots, Py_ssize_t side, Py_ssize_t first,
                        Py_ssize_t last, Py_ssize_t end, Py_ssize_t step) except -1 nogil:
    """Fill the rows and columns from ``first`` to ``last`` of Z[:end, :end], in blocks of ``step``.

    Z[last:end, last:end] is finished, and what the nodes from ``end`` on add to these rows is already there.
    """
    cdef Py_ssize_t top, bottom = last
    while bottom > first:
        top = max(first, bottom - step)
        _pull(z, u, side, top, bottom, end, bottom, end)
        _substitute(z, u, side, top, bottom, bottom, end)
        _mirror(z, side, top, bottom, bottom, end)
        _pull(z, u, side, top, bottom, end, top, bottom)
        if bottom - top > BAND:
            _invert_pivots(z, u, pivots, side, top, bottom, bottom, BAND)
            check_signals()
        else:
            _finish_corner(z, u, pivots, side, top, bottom)
        bottom = top
    return 0


cdef int _invert(Fronts symbolic, const int32_t* rows_in_parent, const scalar* storage, const scalar* pivots,
                 void** blocks, scalar* out) except -1 nogil:
    """Parents come before their children. ``blocks`` keeps each front's Z until its last child has read it."""
    cdef const Front* front
    cdef const Front* parent
    cdef const int32_t* place
    cdef const scalar* source
    cdef scalar* z
    cdef Py_ssize_t index, i, j, p, side
    for index in range(symbolic.n_fronts - 1, -1, -1):
        front = &symbolic.fronts[index]
        p, side = front.n_pivots, front.n_pivots + front.n_others
        blocks[index] = z = <scalar*>calloc(side * side + 1, sizeof(scalar))
        if z == NULL:
            with gil:
                raise MemoryError()
        if front.parent >= 0:
            parent, place = &symbolic.fronts[front.parent], rows_in_parent + front.others
            for i in range(front.n_others):
                source = <scalar*>blocks[front.parent] + <Py_ssize_t>place[i] * (parent.n_pivots + parent.n_others)
                for j in range(front.n_others):
                    z[(p + i) * side + p + j] = source[place[j]]
            if index - front.n_descendants == front.parent - parent.n_descendants:
                free(blocks[front.parent])
                blocks[front.parent] = NULL
        _invert_pivots(z, storage + front.storage, pivots + front.first, side, 0, p, side, PANEL)
        for i in range(p):
            out[front.first + i] = z[i * side + i]
        if front.n_descendants == 1:
            free(z)
            blocks[index] = NULL
        if side > 100 or index & 0xFFF == 0xFFF:
            check_signals()
    return 0


def diagonal(Fronts symbolic, const double[:, ::1] storage, const double[:, ::1] pivots):
    """The diagonal of the inverse, in the order of elimination. A row of each array is a plain or a dual number."""
    array = np.empty((symbolic.n_nodes, storage.shape[1]))
    cdef double[:, ::1] out = array
    cdef const int32_t* places = &symbolic.rows_in_parent[0] if symbolic.n_fronts > 1 else NULL
    cdef void** blocks = <void**>calloc(symbolic.n_fronts, sizeof(void*))
    cdef Py_ssize_t index
    if blocks == NULL:
        raise MemoryError()
    hold_threads()
    try:
        with nogil:
            if storage.shape[1] == 1:
                _invert[double](symbolic, places, &storage[0, 0], &pivots[0, 0], blocks, &out[0, 0])
            else:
                _invert[Flow](symbolic, places, <Flow*>&storage[0, 0], <Flow*>&pivots[0, 0], blocks, <Flow*>&out[0, 0])
    finally:
        release_threads()
        for index in range(symbolic.n_fronts):
            free(blocks[index])
        free(blocks)
    return array
