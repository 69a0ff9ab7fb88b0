"""The state that the stages of the assignment solver share.

There are no more rows than columns, and costs are minimised. Only the column duals are stored. The *reduced cost* of
an entry is ``cost[i, j] - duals[j]``, and the dual of an assigned row is the reduced cost of its own entry. The row is
*tight* if none of its reduced costs is below that, which is complementary slackness. An assignment of every row is
optimal if all are tight and the columns left over share the highest dual. While candidate lists are in use, duals
only fall.
"""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sinkrank.graph._heap cimport HeapItem
from sinkrank.matrix._native cimport check_signals, prefetch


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
        double (*find_minima)(const double* entries, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, double factor,
                              double ceiling, double* least, double* column_least) noexcept nogil
        ptrdiff_t (*find_tight)(const CostRow* row, const uint64_t* columns, ptrdiff_t start) noexcept nogil
        ptrdiff_t (*cheapest)(const CostRow* row, double* margin) noexcept nogil
        ptrdiff_t (*relax)(const CostRow* row, double offset, double reached, ptrdiff_t closed, double label,
                           double* distances, double* labels, const uint64_t* preferred) noexcept nogil
        double (*threshold)(const CostRow* row, int rank) noexcept nogil
        ptrdiff_t (*collect)(const CostRow* row, ptrdiff_t begin, ptrdiff_t end, double limit, int32_t* columns,
                             ptrdiff_t capacity) noexcept nogil
        ptrdiff_t (*gate)(const CostRow* row, double limit, int32_t* columns) noexcept nogil


cdef enum:
    NONE = -1  # the partner of a free row or column
    DUMMY = -2  # the partner of a column that is held by one of the rows of zeros that would make the matrix square
    MAX_CANDIDATES = 16  # the most columns listed for a row of a dense matrix
    CHUNKS = 8
    FEW_ROWS = 256  # up to here a dense matrix has no candidate lists: searching whole rows is as fast
    WORK_BETWEEN_POLLS = 1000000


cdef enum Outcome:
    SOLVED, INFEASIBLE, INVALID, OUT_OF_RANGE, OUT_OF_MEMORY, UNFINISHED


cdef struct TreeNode:  # a column in the shortest-path tree of price refinement
    int32_t parent
    int32_t depth
    int32_t before, after  # its neighbours in preorder


cdef struct Workspace:
    Py_ssize_t n_rows, n_cols
    const Costs* vector  # the passes along a dense row, for this processor
    double factor  # cost = factor * entry
    double largest  # the largest magnitude of a finite cost
    const double* dense  # NULL for a sparse matrix
    Py_ssize_t stride

    # Row i lists the columns from begin[i] to end[i]: all of a sparse row, or the candidates of a dense one.
    int64_t* begin
    int64_t* end
    int32_t* columns
    double* entries
    double* unlisted_bound  # dense only: (cost - row_minima[i]) - dual is at least this for each column not listed

    double* row_minima
    double* duals
    double* assigned_cost  # of each row's entry; the row's minimum while it is free
    int32_t* col_of
    int32_t* row_of
    int32_t* free_rows  # a stack
    Py_ssize_t n_free
    uint64_t* free_cols  # a bit set, kept only while whole rows are read

    # A search reaches column j at distances[j] from row predecessor[j], and closes columns in the order of closed.
    # After one fails, closed holds all the columns that the top free row and their own rows can reach.
    double* distances
    double* predecessor  # as doubles, which a vector pass can write beside the distances
    double* predecessor_cost
    int32_t* closed
    Py_ssize_t n_closed
    HeapItem* heap
    int32_t* place  # where each node is in the heap, or NONE
    uint8_t* stage  # of each node, in the search or the refinement that is under way
    TreeNode* tree
    int32_t* found  # dense only: room for each chunk of rows to list columns
    double* chunk_duals  # dense only: room for each chunk of rows to reduce the columns
    bint reads_whole_rows  # or else lists
    double saving  # the work that lists have lately saved over whole rows
    double path_length  # of the last augmenting path
    double typical_path_length  # of recent ones

    double work  # a count of operations, weighted to be roughly nanoseconds
    double next_poll


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + COLUMN_PADDING - 1) & -<Py_ssize_t>COLUMN_PADDING


cdef inline CostRow dense_row(const Workspace* ws, Py_ssize_t i, double base) noexcept nogil:
    """Row ``i``, for a vector pass that takes ``base`` from each of its costs."""
    cdef CostRow row
    row.entries = ws.dense + i * ws.stride
    row.duals = ws.duals
    row.n = ws.n_cols
    row.factor = ws.factor
    row.base = base
    return row


cdef inline double dense_cost(const Workspace* ws, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return ws.factor * ws.dense[i * ws.stride + j]


cdef inline double listed_cost(const Workspace* ws, int64_t at) noexcept nogil:
    return ws.factor * ws.entries[at]


cdef inline double pass_work(const Workspace* ws) noexcept nogil:
    """The work of one pass along a dense row."""
    return 20 + 0.2 * ws.n_cols


cdef inline int poll(Workspace* ws) except -1 nogil:
    """Look for Ctrl-C, if enough work has been done since the last look."""
    if ws.work > ws.next_poll:
        ws.next_poll = ws.work + WORK_BETWEEN_POLLS
        check_signals()
    return 0


cdef inline void prefetch_list(Workspace* ws, Py_ssize_t i) noexcept nogil:
    """Ask early for the list of row ``i``. The processor itself fetches the middle of a long one."""
    cdef int64_t begin = ws.begin[i], end = ws.end[i]
    ws.work += 5  # gcc also needs this: it drops calls to a function that does nothing but prefetch
    prefetch(ws.columns + begin)
    prefetch(ws.columns + end)
    prefetch(ws.entries + begin)
    prefetch(ws.entries + begin + (end - begin) // 3)
    prefetch(ws.entries + end - (end - begin) // 3)
    prefetch(ws.entries + end)


cdef inline void assign(Workspace* ws, Py_ssize_t i, Py_ssize_t j, double cost) noexcept nogil:
    ws.col_of[i] = j
    ws.row_of[j] = i
    ws.assigned_cost[i] = cost


cdef inline void take_free_column(Workspace* ws, Py_ssize_t j) noexcept nogil:
    ws.free_cols[j >> 6] &= ~(<uint64_t>1 << (j & 63))


cdef inline void release(Workspace* ws, Py_ssize_t i) noexcept nogil:
    """Make row ``i`` free. Its column, if it had one, is the caller's concern."""
    ws.col_of[i] = NONE
    ws.assigned_cost[i] = ws.row_minima[i]
    ws.free_rows[ws.n_free] = i
    ws.n_free += 1
