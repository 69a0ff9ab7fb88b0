"""The state that the stages of the assignment solver share.

There are no more rows than columns, and costs are minimised. Only the column duals are stored: the dual of an
assigned row is ``paid[i] - duals[col_of[i]]``. The row is *tight* if no ``cost[i, j] - duals[j]`` is below that.
While shortlists are in use, duals only fall.
"""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sinkrank.graph._heap cimport HeapItem


cdef extern from "vector/costs.h" nogil:
    enum:
        COLUMN_PADDING "SR_COLUMN_PADDING"

    ctypedef struct CostRow "sr_cost_row":
        const double* entries
        const double* duals
        ptrdiff_t n
        double factor
        double base

    ctypedef struct Costs "sr_costs":
        double (*survey)(const double* entries, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, double factor,
                         double ceiling, double* least, double* column_least) noexcept nogil
        ptrdiff_t (*find_tight)(const CostRow* row, const uint64_t* columns, ptrdiff_t start) noexcept nogil
        ptrdiff_t (*cheapest)(const CostRow* row, double* margin) noexcept nogil
        ptrdiff_t (*relax)(const CostRow* row, double offset, double reached, ptrdiff_t closed, double label,
                           double* distances, double* labels, const uint64_t* preferred) noexcept nogil
        double (*threshold)(const CostRow* row, int rank) noexcept nogil
        ptrdiff_t (*collect)(const CostRow* row, ptrdiff_t begin, ptrdiff_t end, double limit, int32_t* columns,
                             ptrdiff_t capacity) noexcept nogil


cdef enum:
    NONE = -1  # the partner of a free row or column
    SPARE = -2  # the partner of a column that is set aside, there being more columns than rows
    SHORTLIST = 16  # the most columns listed for a row of a dense matrix
    CHUNKS = 8
    FEW_ROWS = 256  # up to here a dense matrix has no shortlists: searching whole rows is as fast


cdef struct Market:
    Py_ssize_t n_rows, n_cols
    const Costs* passes
    double factor  # cost = factor * entry
    double largest  # the largest magnitude of a finite cost
    const double* dense  # NULL for a sparse matrix
    Py_ssize_t stride

    # Row i lists the columns from begin[i] to end[i]: all of a sparse row, or the shortlist of a dense one.
    int64_t* begin
    int64_t* end
    int32_t* columns
    double* entries
    double* unlisted  # dense only: (cost - least[i]) - dual is at least this for each column not listed

    double* least  # the least cost of each row
    double* duals
    double* paid  # the cost of each row's assigned entry; its least cost while it is free
    int32_t* col_of
    int32_t* row_of
    int32_t* free_rows  # a stack
    Py_ssize_t n_free
    uint64_t* free_cols  # a bit set, kept only while whole rows are read

    # A search reaches column j at distances[j] from row via[j], and closes columns in the order of closed.
    # After one fails, closed holds all the columns that the top free row and their own rows can reach.
    double* distances
    double* via
    double* via_cost
    int32_t* closed
    Py_ssize_t n_closed
    HeapItem* heap
    int32_t* place  # where each node is in the heap, or NONE
    uint8_t* stage
    int32_t* found  # room for a list of columns
    double* chunk_duals  # dense only: room for each chunk of rows to reduce the columns
    bint reads_whole_rows  # or else lists
    double saving  # the work that lists have lately saved over whole rows
    double length  # of the last path
    double typical_length  # of recent paths

    double work  # a count of operations, weighted to be roughly nanoseconds
    double next_poll


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + COLUMN_PADDING - 1) & -<Py_ssize_t>COLUMN_PADDING


cdef inline CostRow dense_row(const Market* market, Py_ssize_t i, double base) noexcept nogil:
    cdef CostRow row
    row.entries, row.duals, row.n = market.dense + i * market.stride, market.duals, market.n_cols
    row.factor, row.base = market.factor, base
    return row


cdef inline double dense_cost(const Market* market, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return market.factor * market.dense[i * market.stride + j]


cdef inline double pass_work(const Market* market) noexcept nogil:
    """The work of one pass along a dense row."""
    return 20 + 0.2 * market.n_cols


cdef inline void assign(Market* market, Py_ssize_t i, Py_ssize_t j, double cost) noexcept nogil:
    market.col_of[i], market.row_of[j], market.paid[i] = j, i, cost


cdef inline void take_free_column(Market* market, Py_ssize_t j) noexcept nogil:
    market.free_cols[j >> 6] &= ~(<uint64_t>1 << (j & 63))


cdef inline void release(Market* market, Py_ssize_t i) noexcept nogil:
    """Make row ``i`` free. Its column, if it had one, is the caller's concern."""
    market.col_of[i], market.paid[i] = NONE, market.least[i]
    market.free_rows[market.n_free] = i
    market.n_free += 1
