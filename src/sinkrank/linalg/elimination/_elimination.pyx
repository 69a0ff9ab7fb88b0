"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman, 1985), front by front.

The matrix is D - W, for nonnegative arcs W and their row sums D, which include an arc to the ground. Eliminating
node k divides its row by its pivot, the sum of its remaining arcs, and adds ``W[a, k] * W[k, b]`` to ``W[a, b]``.
The diagonal is never read. A node with no arc left has the pivot 0: it is the last of a component with no ground.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from sinkrank.matrix._native cimport check_signals, hold_threads, parallel, release_threads, rows
from sinkrank.matrix.products._operator cimport total
from sinkrank.linalg.elimination._fronts cimport Front, Fronts
from sinkrank.linalg.elimination._numbers cimport Flow, Wide, assign, is_zero, number, over, plus, real, times, wide
from sinkrank.linalg.elimination._products cimport add_multiple, add_product

cpdef enum:
    PLAIN
    WIDE
    FLOW
    DUAL  # stored as a flow is, but the second part is a derivative, which a pivot has too

cdef enum:
    PANEL = 96   # pivots applied together to the rows below them
    BAND = 12    # rows of a panel that are finished one at a time
    STEP = 16    # columns of a triangular solve that are finished one at a time
    BLOCK = 96   # rows given to a thread


cdef inline real _dot(const real* x, const real* y, Py_ssize_t n) noexcept nogil:
    cdef real result
    cdef Py_ssize_t j
    if real is double:
        if n >= 8:
            return rows().dot(x, y, n)
    assign(&result, 0)
    for j in range(n):
        result = plus[real](result, times[real](x[j], y[j]))
    return result


cdef struct Update:
    # Rows whose arcs to some finished pivots (``lead``) are to be passed on to later nodes (``rest``).
    int kind
    void* lead
    void* rest
    const void* pivot_rows
    Py_ssize_t lead_stride, rest_stride, pivot_stride, n_rows, n_pivots, n_rest


cdef void _update_rows(const Update* job, Py_ssize_t first, const number* pivot_rows) noexcept nogil:
    cdef number* lead = <number*>job.lead + first * job.lead_stride
    cdef number* row
    cdef Py_ssize_t i, k, end, begin = 0, m = min(job.n_rows - first, <Py_ssize_t>BLOCK), stride = job.pivot_stride
    while begin < job.n_pivots:
        end = min(begin + STEP, job.n_pivots)
        add_product[number](lead + begin, job.lead_stride, lead, job.lead_stride, pivot_rows + begin, stride,
                            m, end - begin, begin)
        for k in range(begin, end - 1):
            for i in range(m):
                row = lead + i * job.lead_stride
                add_multiple[number](row + k + 1, row[k], pivot_rows + k * stride + k + 1, end - k - 1)
        begin = end
    add_product[number](<number*>job.rest + first * job.rest_stride, job.rest_stride, lead, job.lead_stride,
                        pivot_rows + job.n_pivots, stride, m, job.n_rest, job.n_pivots)


cdef void _update_block(void* context, ptrdiff_t block) noexcept nogil:
    cdef Update* job = <Update*>context
    if job.kind == PLAIN:
        _update_rows[double](job, block * BLOCK, <double*>job.pivot_rows)
    elif job.kind == WIDE:
        _update_rows[Wide](job, block * BLOCK, <Wide*>job.pivot_rows)
    else:
        _update_rows[Flow](job, block * BLOCK, <Flow*>job.pivot_rows)


cdef inline double _nanoseconds(int kind, double flops) noexcept nogil:
    return flops * (0.03 if kind == PLAIN else 1.5 if kind == WIDE else 0.12)


cdef int _update(int kind, number* lead, Py_ssize_t lead_stride, number* rest, Py_ssize_t rest_stride,
                 const number* pivot_rows, Py_ssize_t pivot_stride, Py_ssize_t n_rows, Py_ssize_t n_pivots,
                 Py_ssize_t n_rest, bint may_raise) except -1 nogil:
    cdef double row_time = _nanoseconds(kind, n_pivots * (n_pivots / 2.0 + n_rest))
    cdef Py_ssize_t done = 0, batch = BLOCK * max(2, <Py_ssize_t>(2e8 / (BLOCK * row_time + 1)))
    cdef Update job
    while done < n_rows and n_pivots:
        job = Update(kind, lead + done * lead_stride, rest + done * rest_stride, pivot_rows, lead_stride, rest_stride,
                     pivot_stride, min(batch, n_rows - done), n_pivots, n_rest)
        parallel(_update_block, &job, (job.n_rows + BLOCK - 1) // BLOCK, job.n_rows * row_time)
        done += batch
        if may_raise:
            check_signals()
    return 0


cdef inline void _normalise(int kind, number* arcs, Py_ssize_t n, number* pivot) noexcept nogil:
    cdef number weight
    cdef Py_ssize_t j
    if number is double:
        weight = total(arcs, n)
    else:
        assign(&weight, 0)
        for j in range(n):
            weight = plus[number](weight, arcs[j])
    if number is Flow:
        if kind == FLOW:
            weight.flow = 0
    pivot[0] = weight
    if not is_zero(weight):
        for j in range(n):
            arcs[j] = over[number](arcs[j], weight)


cdef int _eliminate_pivots(int kind, number* top, Py_ssize_t p, Py_ssize_t width, number* pivots,
                           bint may_raise) except -1 nogil:
    """A pivot needs its whole row, so rows are finished in order: singly within a band, by products otherwise."""
    cdef Py_ssize_t i, k, band, band_end, panel_end, panel = 0
    cdef number* row
    while panel < p:
        band, panel_end = panel, min(panel + PANEL, p)
        while band < panel_end:
            row, band_end = top + band * width, min(band + BAND, panel_end)
            _update[number](kind, row + panel, width, row + band, width, top + panel * (width + 1), width,
                            band_end - band, band - panel, width - band, False)
            for i in range(band, band_end):
                row = top + i * width
                for k in range(band, i):
                    add_multiple[number](row + k + 1, row[k], top + k * width + k + 1, width - k - 1)
                _normalise[number](kind, row + i + 1, width - i - 1, pivots + i)
            band = band_end
        row = top + panel_end * width
        if panel_end < p:
            _update[number](kind, row + panel, width, row + panel_end, width, top + panel * (width + 1), width,
                            p - panel_end, panel_end - panel, width - panel_end, may_raise)
        panel = panel_end
    return 0


cdef struct Elimination:
    int kind
    const Front* fronts
    const int32_t* rows_in_parent
    void* storage
    void* pivots
    void** leftovers          # for each finished front, the arcs among its other rows, until its parent takes them
    const int32_t* subtrees
    bint is_out_of_memory


cdef int _eliminate_front_as(Elimination* job, Py_ssize_t index, number* storage, bint may_raise) except -1 nogil:
    cdef const Front* front = &job.fronts[index]
    cdef Py_ssize_t p = front.n_pivots, b = front.n_others, width = p + b + 1, i, j, n, n_early, child = index - 1
    cdef number* top = storage + front.storage
    cdef number* left = top + p * width
    cdef number* rest = <number*>calloc(b * (b + 1) + 1, sizeof(number))
    cdef number* source
    cdef number* early
    cdef number* late
    cdef const int32_t* place
    job.leftovers[index] = rest
    if rest == NULL or job.is_out_of_memory:
        job.is_out_of_memory = True
        return 0
    while child > index - front.n_descendants:
        n, place, n_early = job.fronts[child].n_others, job.rows_in_parent + job.fronts[child].others, 0
        while n_early < n and place[n_early] < p:
            n_early += 1
        for i in range(n):
            source = <number*>job.leftovers[child] + i * (n + 1)
            early = top + place[i] * width if i < n_early else left + (place[i] - p) * p
            late = early + p if i < n_early else rest + (place[i] - p) * (b + 1)
            for j in range(n_early):
                early[place[j]] = plus[number](early[place[j]], source[j])
            for j in range(n_early, n):
                late[place[j] - p] = plus[number](late[place[j] - p], source[j])
            late[b] = plus[number](late[b], source[n])
        free(job.leftovers[child])
        job.leftovers[child] = NULL
        child -= job.fronts[child].n_descendants
    _eliminate_pivots[number](job.kind, top, p, width, <number*>job.pivots + front.first, may_raise)
    return _update[number](job.kind, left, p, rest, b + 1, top, width, b, p, b + 1, may_raise)


cdef int _eliminate_front(Elimination* job, Py_ssize_t index, bint may_raise) except -1 nogil:
    if job.kind == PLAIN:
        return _eliminate_front_as[double](job, index, <double*>job.storage, may_raise)
    if job.kind == WIDE:
        return _eliminate_front_as[Wide](job, index, <Wide*>job.storage, may_raise)
    return _eliminate_front_as[Flow](job, index, <Flow*>job.storage, may_raise)


cdef void _eliminate_run(void* context, ptrdiff_t run) noexcept nogil:
    cdef Elimination* job = <Elimination*>context
    cdef Py_ssize_t index
    for index in range(job.subtrees[2 * run], job.subtrees[2 * run + 1]):
        _eliminate_front(job, index, False)


cdef int _eliminate_tree(Elimination* job, Fronts symbolic) except -1:
    """Small subtrees are independent, and go to the threads in runs. The fronts above them use threads within."""
    cdef double small = min(symbolic.flops / 16, 2e7 / _nanoseconds(job.kind, 1)), flops = 0
    cdef int32_t[::1] runs = np.empty(2 * symbolic.n_fronts, np.int32)
    cdef const Front* front
    cdef Py_ssize_t index, done, n_runs = 0
    with nogil:
        for index in range(symbolic.n_fronts - 1):
            front = &job.fronts[index]
            if front.flops <= small < job.fronts[front.parent].flops:
                if n_runs == 0 or runs[2 * n_runs - 1] != index + 1 - front.n_descendants or flops > small:
                    runs[2 * n_runs], flops = index + 1 - front.n_descendants, 0
                    n_runs += 1
                runs[2 * n_runs - 1], flops = index + 1, flops + front.flops
        for done in range(0, n_runs, 16):
            job.subtrees = &runs[2 * done]
            parallel(_eliminate_run, job, min(n_runs - done, 16), _nanoseconds(job.kind, symbolic.flops))
            check_signals()
        for index in range(symbolic.n_fronts):
            if job.fronts[index].flops > small:
                _eliminate_front(job, index, True)
    return 0


def eliminate(Fronts symbolic, int kind, double[:, ::1] storage):
    """Eliminate every node in place and return the pivots. A row of either array is one number of the given kind."""
    array = np.empty((symbolic.n_nodes, storage.shape[1]))
    cdef double[:, ::1] pivots = array
    cdef Py_ssize_t index
    cdef Elimination job
    job.kind, job.fronts, job.storage, job.pivots = kind, symbolic.fronts, &storage[0, 0], &pivots[0, 0]
    job.rows_in_parent = &symbolic.rows_in_parent[0] if symbolic.n_fronts > 1 else NULL
    job.leftovers, job.is_out_of_memory = <void**>calloc(symbolic.n_fronts, sizeof(void*)), False
    if job.leftovers == NULL:
        raise MemoryError()
    hold_threads()
    try:
        if symbolic.n_fronts > 1:
            _eliminate_tree(&job, symbolic)
        else:
            with nogil:
                _eliminate_front(&job, 0, True)
    finally:
        release_threads()
        for index in range(symbolic.n_fronts):
            free(job.leftovers[index])
        free(job.leftovers)
    if job.is_out_of_memory:
        raise MemoryError()
    return array


def scatter(double[:, ::1] storage, const int64_t[::1] places, const double[::1] values, int part, double sign):
    """Add the values, times ``sign``, to one part of the numbers at the given places."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(places.shape[0]):
            storage[places[k], part] += sign * values[k]
            if k & 0x3FFF == 0x3FFF:
                check_signals()


def widen(const double[::1] values):
    """Return finite nonnegative numbers as rows of the kind WIDE."""
    array = np.zeros((values.shape[0], 2))
    cdef double[:, ::1] out = array
    cdef Wide value
    cdef Py_ssize_t k
    with nogil:
        for k in range(values.shape[0]):
            if values[k] != 0:
                value = Wide(values[k], 0)
                for _ in range(4):  # steps of 2**256 that span the range of a double
                    value = wide(value.mantissa, value.scale)
                out[k, 0], out[k, 1] = value.mantissa, value.scale
            if k & 0xFFFF == 0xFFFF:
                check_signals()
    return array


cdef inline void _gather(const Front* front, const int32_t* others, const number* x, number* local) noexcept nogil:
    cdef Py_ssize_t a
    memcpy(local, x + front.first, front.n_pivots * sizeof(number))
    for a in range(front.n_others):
        local[front.n_pivots + a] = x[others[front.others + a]]


cdef inline const Front* _front(Fronts symbolic, Py_ssize_t index) except NULL nogil:
    if symbolic.fronts[index].n_others > 100 or index & 0xFFF == 0xFFF:
        check_signals()
    return &symbolic.fronts[index]


cdef int _substitute_back(Fronts symbolic, const int32_t* others, const number* storage,
                          number* x, number* local) except -1 nogil:
    """Add to each x the mean of the later ones over its arcs. With flows, x is held as (1, potential)."""
    cdef const Front* front
    cdef const number* row
    cdef Py_ssize_t index, i, j, side
    for index in range(symbolic.n_fronts - 1, -1, -1):
        front = _front(symbolic, index)
        side = front.n_pivots + front.n_others
        _gather[number](front, others, x, local)
        for i in range(front.n_pivots - 1, -1, -1):
            row = storage + front.storage + i * (side + 1)
            if number is Flow:
                local[i] = Flow(1, 0)
                for j in range(i + 1, side):
                    local[i].flow += row[j].weight * local[j].flow + row[j].flow
            elif number is double:
                local[i] += _dot[double](row + i + 1, local + i + 1, side - i - 1)
            else:
                local[i] = plus[Wide](local[i], _dot[Wide](row + i + 1, local + i + 1, side - i - 1))
            x[front.first + i] = local[i]
    return 0


cdef int _solve_right(Fronts symbolic, const int32_t* others, const real* storage, const real* pivots, real* x,
                      real* local) except -1 nogil:
    cdef const Front* front
    cdef const real* row
    cdef real* own
    cdef real* later
    cdef Py_ssize_t index, i, p
    for index in range(symbolic.n_fronts):
        front = _front(symbolic, index)
        row, own, p = storage + front.storage, x + front.first, front.n_pivots
        for i in range(p):
            if is_zero(pivots[front.first + i]):
                assign(own + i, 0)
            else:
                own[i] = over[real](plus[real](own[i], _dot[real](row, own, i)), pivots[front.first + i])
            row += p + front.n_others + 1
        for i in range(front.n_others):
            later = x + others[front.others + i]
            later[0] = plus[real](later[0], _dot[real](row + i * p, own, p))
    return _substitute_back[real](symbolic, others, storage, x, local)


cdef int _solve_left(Fronts symbolic, const int32_t* others, const real* storage, const real* pivots, real* x,
                     real* local) except -1 nogil:
    cdef const Front* front
    cdef const real* top
    cdef real* own
    cdef Py_ssize_t index, i, p, width
    for index in range(symbolic.n_fronts):
        front = _front(symbolic, index)
        top, p, width = storage + front.storage, front.n_pivots, front.n_pivots + front.n_others + 1
        _gather[real](front, others, x, local)
        for i in range(p):
            add_multiple[real](local + i + 1, local[i], top + i * width + i + 1, width - i - 2)
        memcpy(x + front.first, local, p * sizeof(real))
        for i in range(front.n_others):
            x[others[front.others + i]] = local[p + i]
    for index in range(symbolic.n_fronts - 1, -1, -1):
        front = _front(symbolic, index)
        top, p, width = storage + front.storage, front.n_pivots, front.n_pivots + front.n_others + 1
        own = x + front.first
        for i in range(front.n_others):
            add_multiple[real](own, x[others[front.others + i]], top + p * width + i * p, p)
        for i in range(p - 1, -1, -1):
            if is_zero(pivots[front.first + i]):
                assign(own + i, 1)
            else:
                own[i] = over[real](own[i], pivots[front.first + i])
            add_multiple[real](own, own[i], top + i * width, i)
    return 0


def solve(Fronts symbolic, int kind, const double[:, ::1] storage, const double[:, ::1] pivots, double[:, ::1] x,
          bint is_left):
    """Replace a right side, given in the order of elimination, by the solution of (D - W) x = b or x (D - W) = b.

    A node with the pivot 0 gets 0 on the right and 1 on the left. Flows carry their own right side.
    """
    cdef double[::1] scratch = np.empty(2 * symbolic.widest)
    cdef const int32_t* others = &symbolic.others[0] if symbolic.n_fronts > 1 else NULL
    cdef const void* numbers = &storage[0, 0]
    cdef const void* divisors = &pivots[0, 0]
    cdef void* vector = &x[0, 0]
    cdef void* local = &scratch[0]
    with nogil:
        if kind == FLOW:
            _substitute_back[Flow](symbolic, others, <Flow*>numbers, <Flow*>vector, <Flow*>local)
        elif kind == WIDE and is_left:
            _solve_left[Wide](symbolic, others, <Wide*>numbers, <Wide*>divisors, <Wide*>vector, <Wide*>local)
        elif kind == WIDE:
            _solve_right[Wide](symbolic, others, <Wide*>numbers, <Wide*>divisors, <Wide*>vector, <Wide*>local)
        elif is_left:
            _solve_left[double](symbolic, others, <double*>numbers, <double*>divisors, <double*>vector, <double*>local)
        else:
            _solve_right[double](symbolic, others, <double*>numbers, <double*>divisors, <double*>vector, <double*>local)
