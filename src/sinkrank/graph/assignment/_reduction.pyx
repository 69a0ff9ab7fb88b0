"""Starting duals, and the rows that they assign at once.

Taking its minimum from each row, and then from each column of a square, leaves every reduced cost nonnegative. Any
row that is assigned along a zero is then tight.

Source: the initialisation in Jonker and Volgenant, A shortest augmenting path algorithm for dense and sparse linear
assignment problems, Computing 38, 1987.
"""

from libc.math cimport INFINITY, NAN, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._candidates cimport Choice, best_listed
from sinkrank.graph.assignment._paths cimport use_whole_rows
from sinkrank.graph.assignment._workspace cimport (
    CHUNKS, FEW_ROWS, NONE, CostRow, assign, dense_cost, dense_row, listed_cost, padded, pass_work, release,
    take_free_column,
)
from sinkrank.matrix._native cimport chunk_start, parallel


cdef struct MinimaJob:
    Workspace* ws
    double ceiling
    bint reduces_columns
    double largest[CHUNKS]


cdef double _minima_of_rows(const MinimaJob* job, Py_ssize_t first, Py_ssize_t last, double* duals) noexcept nogil:
    cdef Workspace* ws = job.ws
    cdef Py_ssize_t j
    if job.reduces_columns:
        for j in range(padded(ws.n_cols)):
            duals[j] = INFINITY
    return ws.vector.find_minima(ws.dense + first * ws.stride, ws.stride, last - first, ws.n_cols, ws.factor,
                                 job.ceiling, ws.row_minima + first, duals if job.reduces_columns else NULL)


cdef void _minima_of_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef MinimaJob* job = <MinimaJob*>context
    cdef Py_ssize_t n = job.ws.n_rows
    cdef double* duals = job.ws.chunk_duals + chunk * padded(n) if job.reduces_columns else NULL
    job.largest[chunk] = _minima_of_rows(job, chunk_start(n, chunk, CHUNKS), chunk_start(n, chunk + 1, CHUNKS), duals)


cdef double _minima_of_dense(Workspace* ws, double ceiling, bint reduces_columns) noexcept nogil:
    cdef MinimaJob job
    cdef Py_ssize_t chunk, j
    cdef double largest = 0
    cdef const double* partial
    job.ws = ws
    job.ceiling = ceiling
    job.reduces_columns = reduces_columns
    if reduces_columns and ws.n_rows <= FEW_ROWS:
        return _minima_of_rows(&job, 0, ws.n_rows, ws.duals)
    parallel(_minima_of_chunk, &job, CHUNKS, ws.n_rows * pass_work(ws))
    for chunk in range(CHUNKS):
        if job.largest[chunk] != job.largest[chunk]:
            return NAN
        largest = max(largest, job.largest[chunk])
        if reduces_columns:
            partial = ws.chunk_duals + chunk * padded(ws.n_cols)
            for j in range(ws.n_cols):
                ws.duals[j] = min(ws.duals[j], partial[j]) if chunk else partial[j]
    return largest


cdef double _minima_of_sparse(Workspace* ws, double ceiling, bint reduces_columns) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double cost, least, largest = 0, factor = ws.factor
    if reduces_columns:
        for j in range(ws.n_cols):
            ws.duals[j] = INFINITY
    for i in range(ws.n_rows):
        least = INFINITY if ws.begin[i] < ws.end[i] else 0
        for k in range(ws.begin[i], ws.end[i]):
            cost = factor * ws.entries[k]
            least = min(least, cost)
            largest = max(largest, fabs(cost) if fabs(cost) < ceiling else 0)
        ws.row_minima[i] = least
        if reduces_columns:
            for k in range(ws.begin[i], ws.end[i]):
                j = ws.columns[k]
                ws.duals[j] = min(ws.duals[j], factor * ws.entries[k] - least)
    return largest


cdef double find_minima(Workspace* ws, double ceiling, bint reduces_columns) noexcept nogil:
    """Find each row's least cost. Returns the largest magnitude below ``ceiling``, or NaN if a cost is invalid."""
    if ws.dense:
        return _minima_of_dense(ws, ceiling, reduces_columns)
    return _minima_of_sparse(ws, ceiling, reduces_columns)


cdef void reduce(Workspace* ws) noexcept nogil:
    """Set every row free. Start each dual at 0 or, if every column must be used, at that column's minimum."""
    cdef Py_ssize_t i, j
    cdef bint is_square = ws.n_rows == ws.n_cols
    ws.largest = find_minima(ws, INFINITY, is_square)
    for j in range(ws.n_cols):
        ws.row_of[j] = NONE
        if not is_square or ws.duals[j] == INFINITY:
            ws.duals[j] = 0
    ws.n_free = 0
    for i in range(ws.n_rows):
        release(ws, i)


cdef bint assign_zeros_in_rows(Workspace* ws) noexcept nogil:
    """Give each row of a dense matrix, just reduced, a free column at a zero. Returns whether all rows were tried.

    A row is read from the diagonal onwards. Where zeros are far to seek, this stops and leaves them to the candidate
    lists, which are made in parallel. A wide matrix is unlikely to need those.
    """
    cdef Py_ssize_t i, j
    cdef int64_t n_read = 0, n = ws.n_cols
    cdef bint is_quick = True, is_wide = n >= 2 * ws.n_rows
    cdef CostRow row
    use_whole_rows(ws)
    ws.n_free = 0
    for i in range(ws.n_rows):
        j = NONE
        is_quick = is_quick and (is_wide or n_read < n * (16 + i // 8))
        if is_quick:
            row = dense_row(ws, i, ws.row_minima[i])
            j = ws.vector.find_tight(&row, ws.free_cols, i)
        if j == NONE:
            n_read += n
            release(ws, i)
        else:
            n_read += (j - i + n + 64) % n  # it starts up to 64 columns before the diagonal
            take_free_column(ws, j)
            assign(ws, i, j, dense_cost(ws, i, j))
    return is_quick


cdef void assign_zeros_in_lists(Workspace* ws) noexcept nogil:
    """Give each free row a free column at a zero in its list, if it has one."""
    cdef Py_ssize_t position, i, j, n_tried = ws.n_free
    cdef int64_t k
    ws.n_free = 0
    for position in range(n_tried):
        i = ws.free_rows[position]
        for k in range(ws.begin[i], ws.end[i]):
            j = ws.columns[k]
            if listed_cost(ws, k) - ws.row_minima[i] == ws.duals[j] and ws.row_of[j] == NONE:
                assign(ws, i, j, listed_cost(ws, k))
                break
        else:
            release(ws, i)


cdef void order_free_rows(Workspace* ws) noexcept nogil:
    """Stack the free rows so that those with most to lose by a second choice are served first.

    Where rows differ in scale, the later ones then take what is left, and displace nobody.
    """
    cdef Py_ssize_t k, last
    cdef Choice choice
    for k in range(ws.n_free):
        choice = best_listed(ws, ws.free_rows[k])
        sift_up(ws.heap, ws.place, k, choice.second - choice.best if choice.best < INFINITY else INFINITY,
                ws.free_rows[k])
    for k in range(ws.n_free):
        ws.free_rows[k] = ws.heap[0].node
        last = ws.n_free - 1 - k
        sift_down(ws.heap, ws.place, last, 0, ws.heap[last].key, ws.heap[last].node)


cdef void reduce_augmenting(Workspace* ws) noexcept nogil:
    """Augmenting row reduction of a small dense square, just reduced: rounds of bids with no epsilon.

    A free row takes its best column and lowers that dual until its second best is as good, so it is tight. The bids of
    a round are worked out before any is taken, so the processor overlaps them, as it cannot the steps of a search.
    The first bid for a column wins it. None exceeds the duals from the reduction, whose digits matter.
    """
    cdef Py_ssize_t this_round, k, i, j, holder, n_bidders, n_won
    cdef double cap = 0
    cdef double* margins = ws.distances
    cdef double* round_won = ws.predecessor  # the last round in which each column changed hands
    cdef CostRow row
    for j in range(ws.n_cols):
        cap = max(cap, ws.duals[j])
        round_won[j] = NONE
    use_whole_rows(ws)
    for this_round in range(4 + ws.n_rows // 8):
        n_bidders = ws.n_free
        for k in range(n_bidders):
            i = ws.free_rows[k]
            row = dense_row(ws, i, ws.row_minima[i])
            ws.closed[k] = ws.vector.cheapest(&row, &margins[k])
        ws.n_free = n_won = 0
        for k in range(n_bidders):
            i, j = ws.free_rows[k], ws.closed[k]
            if margins[k] > 0:
                j = NONE if round_won[j] == this_round else j
            elif ws.row_of[j] != NONE or dense_cost(ws, i, j) == INFINITY:  # a tie evicts nobody
                row = dense_row(ws, i, ws.row_minima[i])
                j = ws.vector.find_tight(&row, ws.free_cols, i)
            if j == NONE:
                release(ws, i)
                continue
            holder = ws.row_of[j]
            round_won[j] = this_round
            n_won += 1
            ws.duals[j] -= min(margins[k], cap)
            assign(ws, i, j, dense_cost(ws, i, j))
            take_free_column(ws, j)
            if holder != NONE:
                release(ws, holder)
        if 2 * n_won <= n_bidders or not ws.n_free:
            break
