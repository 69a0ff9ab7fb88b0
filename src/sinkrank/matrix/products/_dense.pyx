"""One thread's share of a pass over a dense matrix, whose rows are stored or are made as they are needed."""

from libc.math cimport INFINITY, NAN
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from sinkrank.matrix._native cimport BAND, GROUP, Band, RowGroups, rows, singles

cdef enum:
    TRIPS_PER_RUN = 16  # after which the sums down the columns leave single precision


cdef void dense_chunk(void* context, ptrdiff_t turn) noexcept nogil:
    """Leaves the least entry in ``smallest``, or NaN if there was no memory to work in."""
    cdef Sweep job = (<Sweep*>context)[0]
    cdef Py_ssize_t chunk = turn ^ job.order_mask
    cdef bint is_in_passing = job.rows.stored == NULL
    cdef char* room = NULL
    if job.is_rough or is_in_passing:
        room = <char*>malloc((2 * FILLED * is_in_passing + 1) * job.rows.stride + 64)
        if room == NULL:
            job.smallest[chunk] = NAN
            return
    cdef double* columns = NULL
    if job.col_out != NULL:
        columns = <double*>memset(job.copies + chunk * job.n_cols, 0, job.n_cols * sizeof(double))
    job.smallest[chunk] = _pass(&job, job.bounds[chunk], job.bounds[chunk + 1], columns, room + (-<size_t>room & 63))
    free(room)


cdef double _pass(const Sweep* job, Py_ssize_t first, Py_ssize_t end, double* columns, char* room) noexcept nogil:
    """Each trip takes the dot products of one group of rows while it adds the previous group to the columns.

    ``room`` holds the columns' sums in single precision, and then two groups of rows that are made in passing.
    """
    cdef void (*dot_and_add)(RowGroups*) noexcept nogil
    cdef RowGroups groups
    cdef Py_ssize_t numbers[GROUP]
    cdef Py_ssize_t r, i, trip, stride = job.rows.stride
    memset(&groups, 0, sizeof(groups))
    groups.n, groups.is_float32, groups.checks, groups.smallest = job.n_cols, job.rows.is_float32, job.checks, INFINITY
    groups.x, dot_and_add = job.x, rows().dot_and_add
    cdef bint takes_half = job.is_uncached or job.rows.fill != NULL or (job.x != NULL and columns != NULL)
    groups.count = GROUP // 2 if takes_half else GROUP
    if job.is_rough:
        groups.x, groups.count, dot_and_add = <const double*>job.rough_x, GROUP // 2, singles().dot_and_add
        memset(room, 0, job.n_cols * sizeof(float))
    # A group takes one row from each of several runs, so that each of them is one unbroken stream from memory.
    cdef Py_ssize_t run = (end - first + groups.count - 1) // groups.count
    for trip in range(run):
        for r in range(groups.count):
            numbers[r] = min(first + r * run + trip, end - 1)
            if job.rows.stored == NULL:
                groups.dotted[r] = room + (1 + (trip & 1) * FILLED + r) * stride
            else:
                groups.dotted[r] = job.rows.stored + numbers[r] * stride
        if job.rows.fill != NULL:
            job.rows.fill(job.rows.source, numbers, <void**>groups.dotted, job.is_rough)
        dot_and_add(&groups)
        for r in range(groups.count):
            i = first + r * run + trip
            if job.x != NULL and i < end:
                finish_row(job, i, groups.dots[r] + (job.row_base[i] if job.row_base != NULL else 0))
            if columns != NULL:
                groups.added[r], groups.weights[r] = groups.dotted[r], 0
                if i < end:
                    groups.weights[r] = job.u[i] - (job.u_base[i] if job.u_base != NULL else 0)
        if columns != NULL:
            groups.y = <double*>room if job.is_rough else columns
            if job.is_rough and trip % TRIPS_PER_RUN == TRIPS_PER_RUN - 1:
                singles().drain(<float*>room, job.n_cols, columns)
    groups.x = NULL
    dot_and_add(&groups)
    if job.is_rough and columns != NULL:
        singles().drain(<float*>room, job.n_cols, columns)
    return groups.smallest if job.checks else 0


cdef void triangle_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    """Add to the chunk's copy of A x, reading only the lower triangle of a stored matrix that is symmetric."""
    cdef Sweep job = (<Sweep*>context)[0]
    cdef Py_ssize_t r, count, i = job.bounds[chunk], end = job.bounds[chunk + 1]
    cdef double* products = <double*>memset(job.copies + chunk * job.n_cols, 0, job.n_cols * sizeof(double))
    cdef Band band
    band.is_float32, band.ahead, band.count, band.stride = job.rows.is_float32, BAND * job.rows.stride, 1, 0
    while i < end:
        count = min(end - i, <Py_ssize_t>BAND)
        for r in range(BAND):
            band.rows[r] = job.rows.stored + (i + min(r, count - 1)) * job.rows.stride
        band.n, band.vectors = i + count, <double*>job.x
        rows().dot_band(&band)
        for r in range(count):
            products[i + r] += band.numbers[0][r]
        for r in range(BAND):
            band.numbers[0][r] = job.x[i + r] if r < count else 0
        band.n, band.vectors = i, products  # the mirror image of all but the square on the diagonal
        rows().add_band(&band)
        i += count
