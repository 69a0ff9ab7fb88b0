"""The Hungarian method, in stages that each give way to the next when they prove slow.

Reduce the rows and columns and assign along the zeros; search whole rows; search lists; scale an auction. Every stage
leaves the assigned rows tight, so whichever assigns the last row is optimal.

Source: Jonker and Volgenant, A shortest augmenting path algorithm for dense and sparse linear assignment problems,
Computing 38, 1987.
"""

from libc.float cimport DBL_EPSILON, DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sinkrank.graph._heap cimport HeapItem
from sinkrank.graph.assignment._candidates cimport list_all_candidates
from sinkrank.graph.assignment._paths cimport augment_all, use_lists
from sinkrank.graph.assignment._reduction cimport (
    assign_zeros_in_lists, assign_zeros_in_rows, order_free_rows, reduce, reduce_augmenting,
)
from sinkrank.graph.assignment._scaling cimport solve_by_scaling
from sinkrank.graph.assignment._workspace cimport (
    CHUNKS, FEW_ROWS, INVALID, MAX_CANDIDATES, NONE, SOLVED, UNFINISHED, WORK_BETWEEN_POLLS, TreeNode, padded,
    pass_work,
)
from sinkrank.matrix._native cimport check_signals

cdef enum:
    FEW_FREE_ROWS = 30  # an auction costs about as much as this many searches that cover the whole graph


cdef inline void* _take(char* memory, size_t* used, size_t n_bytes) noexcept nogil:
    cdef size_t start = used[0]
    used[0] += (n_bytes + 63) & ~<size_t>63
    return memory + start if memory else NULL


cdef size_t lay_out(Workspace* ws, char* memory, bint is_dense) noexcept nogil:
    """Point the workspace's arrays into ``memory``, which may be NULL, and return how many bytes they need."""
    cdef size_t used = 0, m = ws.n_rows, n = padded(ws.n_cols + 1)
    cdef bint has_candidates = is_dense and m > FEW_ROWS
    ws.row_minima = <double*>_take(memory, &used, 8 * m)
    ws.assigned_cost = <double*>_take(memory, &used, 8 * m)
    ws.col_of = <int32_t*>_take(memory, &used, 4 * m)
    ws.free_rows = <int32_t*>_take(memory, &used, 4 * m)
    ws.closed = <int32_t*>_take(memory, &used, 4 * m)
    ws.duals = <double*>_take(memory, &used, 8 * n)
    ws.row_of = <int32_t*>_take(memory, &used, 4 * n)
    ws.free_cols = <uint64_t*>_take(memory, &used, n // 8 + 8)
    ws.distances = <double*>_take(memory, &used, 8 * n)
    ws.predecessor = <double*>_take(memory, &used, 8 * n)
    ws.predecessor_cost = <double*>_take(memory, &used, 8 * n)
    if has_candidates or not is_dense:
        ws.heap = <HeapItem*>_take(memory, &used, sizeof(HeapItem) * n)
        ws.place = <int32_t*>_take(memory, &used, 4 * n)
        ws.tree = <TreeNode*>_take(memory, &used, sizeof(TreeNode) * n)
        ws.stage = <uint8_t*>_take(memory, &used, n)
    if has_candidates:
        ws.begin = <int64_t*>_take(memory, &used, 8 * m)
        ws.end = <int64_t*>_take(memory, &used, 8 * m)
        ws.unlisted_bound = <double*>_take(memory, &used, 8 * m)
        ws.columns = <int32_t*>_take(memory, &used, 4 * MAX_CANDIDATES * m)
        ws.entries = <double*>_take(memory, &used, 8 * MAX_CANDIDATES * m)
        ws.found = <int32_t*>_take(memory, &used, 4 * CHUNKS * (n + MAX_CANDIDATES))
        ws.chunk_duals = <double*>_take(memory, &used, 8 * CHUNKS * n if ws.n_rows == ws.n_cols else 0)
    return used


cdef int _search_whole_rows(Workspace* ws) except -1 nogil:
    """Solve a small dense matrix, or as much of a large one as is cheaper than listing its candidates."""
    if ws.n_rows <= FEW_ROWS and ws.n_rows == ws.n_cols:
        reduce_augmenting(ws)
        return augment_all(ws, INFINITY)
    if ws.n_rows <= FEW_ROWS:
        assign_zeros_in_rows(ws)
        return augment_all(ws, INFINITY)
    return augment_all(ws, 2 * ws.n_rows * pass_work(ws)) if assign_zeros_in_rows(ws) else UNFINISHED


cdef int _search_lists(Workspace* ws, double budget) except -1 nogil:
    if ws.dense:
        check_signals()
        list_all_candidates(ws)
    assign_zeros_in_lists(ws)
    if ws.dense:
        order_free_rows(ws)
    use_lists(ws)
    return augment_all(ws, budget)


cdef double _patience(const Workspace* ws) noexcept nogil:
    """The work that searches on lists may look set to take: a small share of an auction's, as they slow down later."""
    cdef double n_dummies = ws.n_cols - ws.n_rows  # each has to bid in every phase
    if ws.dense:
        return ws.n_rows * (400 + 1.5 * pass_work(ws)) + 2000 * n_dummies
    return 1e5 + 80.0 * ws.n_rows + 4.0 * ws.end[ws.n_rows - 1] + 2000 * n_dummies


cdef int _search_then_scale(Workspace* ws, double patience, bint declines_mixed_scales) except -1 nogil:
    cdef int outcome = _search_lists(ws, patience)
    if outcome != UNFINISHED:
        return outcome
    if ws.n_free < FEW_FREE_ROWS:
        return augment_all(ws, INFINITY)
    return solve_by_scaling(ws, declines_mixed_scales)


cdef int run_stages(Workspace* ws) except -1 nogil:
    """Solve a problem that has just been reduced, and return the ``Outcome``."""
    cdef int outcome = _search_whole_rows(ws) if ws.dense else UNFINISHED
    if outcome == UNFINISHED:
        outcome = _search_then_scale(ws, _patience(ws), True)
    if outcome == UNFINISHED:  # an auction would take many phases, whereas searches are indifferent to scale
        reduce(ws)
        outcome = _search_then_scale(ws, 30 * _patience(ws), False)
    if outcome == UNFINISHED:  # searches alone move the duals no further than they must, and so keep most digits
        reduce(ws)
        outcome = _search_lists(ws, INFINITY)
    return outcome


cdef bint _was_shrunk_in_vain(const Workspace* ws, double headroom) noexcept nogil:
    """Whether the chosen costs are so small that shrinking took digits from them, and the huge ones are penalties."""
    cdef Py_ssize_t i
    for i in range(ws.n_rows):
        if fabs(ws.assigned_cost[i]) > DBL_MIN / DBL_EPSILON or ws.row_minima[i] < -headroom * fabs(ws.factor):
            return False
    return True


cdef int solve(Workspace* ws, bint maximize) except -1 nogil:
    """Solve the problem that the workspace describes, and return the ``Outcome``."""
    cdef double headroom = DBL_MAX / 2.0**17 / max(ws.n_cols, 1)  # a dual adds up a path's costs, or many bids
    cdef Py_ssize_t j
    cdef double sign = -1 if maximize else 1
    cdef int outcome
    ws.factor = sign
    ws.work = 0
    ws.next_poll = WORK_BETWEEN_POLLS
    if ws.n_rows == 0:
        for j in range(ws.n_cols):
            ws.duals[j] = 0
            ws.row_of[j] = NONE
        return SOLVED
    reduce(ws)
    if ws.largest != ws.largest:
        return INVALID
    if ws.largest > headroom:
        while ws.largest > headroom:
            ws.factor = ws.factor / 2
            ws.largest = ws.largest / 2
        reduce(ws)
        outcome = run_stages(ws)
        if outcome != SOLVED or not _was_shrunk_in_vain(ws, headroom):
            return outcome
        ws.factor = sign  # a penalty that is not needed may overflow, which only forbids it
        reduce(ws)
    return run_stages(ws)
