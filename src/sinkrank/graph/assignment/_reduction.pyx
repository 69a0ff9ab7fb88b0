"""Starting duals from the least costs of the rows and columns, and the rows that they assign at once."""

from libc.math cimport INFINITY, NAN, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._workspace cimport (
    CHUNKS, FEW_ROWS, NONE, CostRow, assign, dense_cost, dense_row, padded, pass_work, release, take_free_column,
)
from sinkrank.graph.assignment._paths cimport prepare_dense
from sinkrank.matrix._native cimport chunk_start, parallel


cdef struct Survey:
    Market* market
    double ceiling
    bint reduces_columns
    double largest[CHUNKS]


cdef double _survey_rows(const Survey* job, Py_ssize_t first, Py_ssize_t last, double* duals) noexcept nogil:
    cdef Market* market = job.market
    cdef Py_ssize_t j
    if job.reduces_columns:
        for j in range(padded(market.n_cols)):
            duals[j] = INFINITY
    return market.passes.survey(market.dense + first * market.stride, market.stride, last - first, market.n_cols,
                                market.factor, job.ceiling, market.least + first,
                                duals if job.reduces_columns else NULL)


cdef void _survey_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Survey* job = <Survey*>context
    cdef Py_ssize_t n = job.market.n_rows
    cdef double* duals = job.market.chunk_duals + chunk * padded(n) if job.reduces_columns else NULL
    job.largest[chunk] = _survey_rows(job, chunk_start(n, chunk, CHUNKS), chunk_start(n, chunk + 1, CHUNKS), duals)


cdef double _survey_dense(Market* market, double ceiling, bint reduces_columns) noexcept nogil:
    cdef Survey job
    cdef Py_ssize_t chunk, j
    cdef double largest = 0
    cdef const double* partial
    job.market, job.ceiling, job.reduces_columns = market, ceiling, reduces_columns
    if reduces_columns and market.n_rows <= FEW_ROWS:
        return _survey_rows(&job, 0, market.n_rows, market.duals)
    parallel(_survey_chunk, &job, CHUNKS, market.n_rows * pass_work(market))
    for chunk in range(CHUNKS):
        if job.largest[chunk] != job.largest[chunk]:
            return NAN
        largest = max(largest, job.largest[chunk])
        if reduces_columns:
            partial = market.chunk_duals + chunk * padded(market.n_cols)
            for j in range(market.n_cols):
                market.duals[j] = min(market.duals[j], partial[j]) if chunk else partial[j]
    return largest


cdef double _survey_sparse(Market* market, double ceiling, bint reduces_columns) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double cost, least, largest = 0, factor = market.factor
    if reduces_columns:
        for j in range(market.n_cols):
            market.duals[j] = INFINITY
    for i in range(market.n_rows):
        least = INFINITY if market.begin[i] < market.end[i] else 0
        for k in range(market.begin[i], market.end[i]):
            cost = factor * market.entries[k]
            least, largest = min(least, cost), max(largest, fabs(cost) if fabs(cost) < ceiling else 0)
        market.least[i] = least
        if reduces_columns:
            for k in range(market.begin[i], market.end[i]):
                j = market.columns[k]
                market.duals[j] = min(market.duals[j], factor * market.entries[k] - least)
    return largest


cdef double survey(Market* market, double ceiling, bint reduces_columns) noexcept nogil:
    """Find each row's least cost. Returns the largest magnitude below ``ceiling``, or NaN if a cost is invalid."""
    if market.dense:
        return _survey_dense(market, ceiling, reduces_columns)
    return _survey_sparse(market, ceiling, reduces_columns)


cdef void reduce(Market* market) noexcept nogil:
    """Start each dual at 0 or, if every column must be used, at the most that leaves all reduced costs nonnegative."""
    cdef Py_ssize_t j
    cdef bint is_square = market.n_rows == market.n_cols
    market.largest = survey(market, INFINITY, is_square)
    for j in range(market.n_cols):
        market.row_of[j] = NONE
        if not is_square or market.duals[j] == INFINITY:
            market.duals[j] = 0


cdef void assign_greedily(Market* market) noexcept nogil:
    """Give each row a free column of reduced cost 0, if it has one."""
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double cost = 0
    cdef CostRow row
    market.n_free = 0
    if market.dense:
        prepare_dense(market)
    for i in range(market.n_rows):
        j = NONE
        if market.dense:
            row = dense_row(market, i, market.least[i])
            j = market.passes.find_tight(&row, market.free_cols, i)
            if j != NONE:
                take_free_column(market, j)
                cost = dense_cost(market, i, j)
        else:
            for k in range(market.begin[i], market.end[i]):
                cost = market.factor * market.entries[k]
                if cost - market.least[i] == market.duals[market.columns[k]] and market.row_of[market.columns[k]] < 0:
                    j = market.columns[k]
                    break
        if j == NONE:
            release(market, i)
        else:
            assign(market, i, j, cost)


cdef void order_free_rows(Market* market) noexcept nogil:
    """Stack the free rows of a dense matrix so that those with most to lose by a second choice are served first.

    Where rows differ in scale, the later ones then take what is left, and displace nobody.
    """
    cdef Py_ssize_t k, i, last
    cdef double margin
    cdef CostRow row
    for k in range(market.n_free):
        i = market.free_rows[k]
        row = dense_row(market, i, market.least[i])
        market.passes.cheapest(&row, &margin)
        sift_up(market.heap, market.place, k, margin if margin >= 0 else INFINITY, i)
    for k in range(market.n_free):
        market.free_rows[k], last = market.heap[0].node, market.n_free - 1 - k
        sift_down(market.heap, market.place, last, 0, market.heap[last].key, market.heap[last].node)


cdef void raise_free_duals(Market* market) noexcept nogil:
    """Raise the dual of each free column of a square dense matrix until some row is tied for it.

    Among equally good columns an auction leaves duals that differ by a step or so; this makes them equal again.
    None goes above the highest dual, or a column whose entries in the assigned rows are all huge would lose its digits.
    """
    cdef Py_ssize_t i, j, k, n_free = 0
    cdef double held, top = -INFINITY
    cdef double* highest = market.via_cost
    for j in range(market.n_cols):
        top = max(top, market.duals[j])
    for j in range(market.n_cols):
        if market.row_of[j] == NONE:
            market.found[n_free], highest[n_free] = j, top
            n_free += 1
    for i in range(market.n_rows):
        if market.col_of[i] != NONE:
            held = market.duals[market.col_of[i]]
            for k in range(n_free):
                highest[k] = min(highest[k], (dense_cost(market, i, market.found[k]) - market.paid[i]) + held)
    for k in range(n_free):
        market.duals[market.found[k]] = highest[k]
