# distutils: sources = csrc/vector/costs.c
"""Arrays in and out of the Hungarian method: one dense matrix, a stack of them, or a sparse one.

Each entry point returns ``(rows, cols, total, row_duals, col_duals)``, in the caller's orientation, sign and scale.
With a ``limit`` on the entries there may be fewer pairs than the shorter side has, and the duals are those of the
entries less the limit.
"""

import numpy as np

from libc.math cimport NAN, isfinite
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.stdlib cimport free, malloc

from sinkrank.graph._adjacency cimport borrow
from sinkrank.graph.assignment._big_costs cimport solve_unswamped
from sinkrank.graph.assignment._gating cimport solve_gated
from sinkrank.graph.assignment._hungarian cimport lay_out
from sinkrank.graph.assignment._workspace cimport (
    INFEASIBLE, INVALID, NONE, OUT_OF_MEMORY, OUT_OF_RANGE, SOLVED, Costs, Workspace,
)
from sinkrank.matrix._arrays cimport (
    FLOAT64, INT32, INTP, Grid, Kind, doubles, elements, grid_of, int32s, new_array, new_table, widened,
)
from sinkrank.matrix._native cimport check_signals, chunk_start, parallel, target, threads_for, two_sum

from sinkrank.matrix import validation


cdef extern from "vector/costs.h" nogil:
    const Costs* sr_costs_for(int target)


cdef enum:
    TILE = 32
    STACK_CHUNKS = 16
    ALONE = -1  # the length of the stack, for a matrix that is in none
    MOST_WIDENED = 65536  # entries; for more, the way through validation costs as little
    ALIGNMENT = 64

cdef double EXACT_BELOW = validation.EXACT_BELOW


class Failure(Exception):
    """No answer was found, for a reason that the caller puts into words."""


class Infeasible(Failure):
    """The arguments are some rows (or columns), the fewer columns (or rows) that they reach, and whether rows."""


class Invalid(Failure):
    """An entry is NaN or the wrong infinity."""


class OutOfRange(Failure):
    """The total or a dual overflows."""


cdef struct Answer:
    Py_ssize_t* rows
    Py_ssize_t* cols
    Py_ssize_t* n_pairs
    double* total
    double* row_duals
    double* col_duals


cdef struct Problem:
    const char* entries
    Py_ssize_t shape[2]
    Py_ssize_t strides[2]  # in bytes
    bint maximize
    double limit  # or NaN
    bint is_transposed  # whether the solver's rows are the caller's columns


cdef inline object _new_field(Py_ssize_t count, Py_ssize_t n, Kind kind):
    return new_array(n, kind) if count == ALONE else new_table(count, n, kind)


cdef tuple _new_answer(Answer* answer, const Problem* problem, Py_ssize_t count):
    cdef Py_ssize_t n_pairs = min(problem.shape[0], problem.shape[1])
    rows = _new_field(count, n_pairs, INTP)
    cols = _new_field(count, n_pairs, INTP)
    row_duals = _new_field(count, problem.shape[0], FLOAT64)
    col_duals = _new_field(count, problem.shape[1], FLOAT64)
    answer.rows = <Py_ssize_t*>elements(rows, sizeof(Py_ssize_t))
    answer.cols = <Py_ssize_t*>elements(cols, sizeof(Py_ssize_t))
    answer.row_duals = doubles(row_duals)
    answer.col_duals = doubles(col_duals)
    return rows, cols, row_duals, col_duals


cdef size_t _describe(Workspace* ws, const Problem* problem, bint is_dense) noexcept nogil:
    """Set the shape of a workspace, and return how many bytes ``_give_memory`` needs for it."""
    ws.n_rows = problem.shape[<int>problem.is_transposed]
    ws.n_cols = problem.shape[1 - problem.is_transposed]
    ws.vector = sr_costs_for(target())
    ws.largest = 0
    cdef size_t n_copied = ws.n_rows * ws.n_cols if is_dense and _needs_copy(problem) else 0
    return ALIGNMENT + lay_out(ws, NULL, is_dense) + n_copied * sizeof(double)


cdef void _give_memory(Workspace* ws, void* memory, bint is_dense) noexcept nogil:
    """Lay out the arrays of a workspace. ``ws.dense`` then points to the room for a copy of the matrix."""
    cdef char* aligned = <char*>memory + (ALIGNMENT - <uintptr_t>memory % ALIGNMENT)
    cdef size_t n_bytes = lay_out(ws, aligned, is_dense)
    ws.dense = <double*>(aligned + n_bytes) if is_dense else NULL


cdef int _write_answer(const Workspace* ws, const Problem* problem, const Answer* answer) noexcept nogil:
    """Copy out a solution, and return the ``Outcome``. Adding 0.0 turns the -0.0 of a maximum into 0.0."""
    cdef Py_ssize_t i, j, count = 0
    cdef bint is_transposed = problem.is_transposed, is_gated = isfinite(problem.limit), is_finite = True
    cdef double* own_duals = answer.col_duals if is_transposed else answer.row_duals
    cdef double* other_duals = answer.row_duals if is_transposed else answer.col_duals
    cdef double dual, total = 0, lost = 0, unscale = 1 / ws.factor
    for i in range(ws.n_rows):
        own_duals[i] = 0
        if ws.col_of[i] == NONE:
            continue
        total = two_sum(total, ws.assigned_cost[i], &lost)
        dual = ws.assigned_cost[i] - ws.duals[ws.col_of[i]]
        own_duals[i] = (min(dual - ws.factor * problem.limit, 0) if is_gated else dual) * unscale + 0.0
        is_finite &= isfinite(own_duals[i]) != 0
        if not is_transposed:
            answer.rows[count] = i
            answer.cols[count] = ws.col_of[i]
            count += 1
    for j in range(ws.n_cols):
        other_duals[j] = ws.duals[j] * unscale + 0.0
        is_finite &= isfinite(other_duals[j]) != 0
        if is_transposed and ws.row_of[j] >= 0:
            answer.rows[count] = j
            answer.cols[count] = ws.row_of[j]
            count += 1
    answer.n_pairs[0] = count
    answer.total[0] = (total + lost) * unscale + 0.0
    return SOLVED if is_finite and isfinite(answer.total[0]) else OUT_OF_RANGE


cdef int _solve_into(Workspace* ws, const Problem* problem, const Answer* answer) except -1 nogil:
    cdef int outcome
    if isfinite(problem.limit):
        outcome = solve_gated(ws, problem.maximize, problem.limit)
    else:
        outcome = solve_unswamped(ws, problem.maximize)
    return _write_answer(ws, problem, answer) if outcome == SOLVED else outcome


cdef int _raise_for(int outcome, const Workspace* ws, const Problem* problem) except -1:
    if outcome == INFEASIBLE:
        reached = [ws.closed[k] for k in range(ws.n_closed)]
        crowded = [ws.row_of[j] for j in reached] + [ws.free_rows[ws.n_free - 1]]
        raise Infeasible(np.sort(np.array(crowded, np.intp)), np.sort(np.array(reached, np.intp)),
                         not problem.is_transposed)
    raise Invalid if outcome == INVALID else OutOfRange if outcome == OUT_OF_RANGE else MemoryError


cdef Problem _dense_problem(const Grid* grid, bint maximize, double limit) noexcept:
    """The first matrix in an array. A square or gated one is read in whichever direction is contiguous."""
    cdef Problem problem
    cdef int axis
    problem.entries = grid.entries
    problem.maximize = maximize
    problem.limit = limit
    for axis in range(2):
        problem.shape[axis] = grid.shape[grid.n_axes - 2 + axis]
        problem.strides[axis] = grid.strides[grid.n_axes - 2 + axis]
    cdef bint is_column_major = problem.strides[0] == 8 and problem.strides[1] != 8
    if problem.shape[0] == problem.shape[1] or isfinite(limit):
        problem.is_transposed = is_column_major
    else:
        problem.is_transposed = problem.shape[0] > problem.shape[1]
    return problem


cdef inline bint _needs_copy(const Problem* problem) noexcept nogil:
    return problem.strides[1 - problem.is_transposed] != 8


cdef int _copy_by_rows(const Problem* problem, Py_ssize_t m, Py_ssize_t n, double* out) except -1 nogil:
    """Copy a matrix whose rows are not contiguous, a few columns at a time so that its cache lines are used up."""
    cdef Py_ssize_t i, j, left = 0
    cdef Py_ssize_t down = problem.strides[<int>problem.is_transposed]
    cdef Py_ssize_t along = problem.strides[1 - problem.is_transposed]
    while left < n:
        for i in range(m):
            for j in range(left, min(left + TILE, n)):
                out[i * n + j] = (<const double*>(problem.entries + i * down + j * along))[0]
        left += TILE
        if m > TILE:
            check_signals()
    return 0


cdef int _solve_dense(Workspace* ws, const Problem* problem, const Answer* answer) except -1 nogil:
    if _needs_copy(problem):
        _copy_by_rows(problem, ws.n_rows, ws.n_cols, <double*>ws.dense)
        ws.stride = ws.n_cols
    else:
        ws.dense = <const double*>problem.entries
        ws.stride = problem.strides[<int>problem.is_transposed] // 8
    return _solve_into(ws, problem, answer)


cdef tuple _solve_alone(Workspace* ws, const Problem* problem, bint is_dense):
    cdef Answer answer
    cdef double total = 0
    cdef Py_ssize_t n_pairs = 0
    cdef int outcome
    cdef list memory = []
    rows, cols, row_duals, col_duals = _new_answer(&answer, problem, ALONE)
    answer.total = &total
    answer.n_pairs = &n_pairs
    _give_memory(ws, borrow(memory, _describe(ws, problem, is_dense), 1), is_dense)
    with nogil:
        outcome = _solve_dense(ws, problem, &answer) if is_dense else _solve_into(ws, problem, &answer)
    if outcome != SOLVED:
        _raise_for(outcome, ws, problem)
    if n_pairs < len(rows):
        rows, cols = rows[:n_pairs], cols[:n_pairs]
    return rows, cols, total, row_duals, col_duals


def dense(costs, bint maximize, limit=None):
    """Solve an aligned float64 matrix with any strides, or a small one whose numbers float64 holds exactly.

    Returns None for anything else.
    """
    copy = widened(costs, MOST_WIDENED)
    cdef Grid grid = grid_of(costs if copy is None else copy)
    if grid.n_axes != 2 or grid.item_size != sizeof(double):
        return None
    cdef Workspace ws
    cdef Problem problem = _dense_problem(&grid, maximize, NAN if limit is None else limit)
    fields = _solve_alone(&ws, &problem, True)
    return None if copy is not None and ws.largest >= EXACT_BELOW else fields


def sparse(costs, bint maximize, bint is_transposed, limit=None):
    """Solve a ``Sparse`` of finite costs with no more rows than columns, and answer for it or for its transpose."""
    cdef Workspace ws
    cdef Problem problem
    problem.maximize = maximize
    problem.limit = NAN if limit is None else limit
    problem.is_transposed = is_transposed
    problem.shape[<int>is_transposed], problem.shape[1 - is_transposed] = costs.shape
    ws.begin = <int64_t*>elements(costs.indptr, sizeof(int64_t))
    ws.end = ws.begin + 1
    ws.columns = int32s(costs.indices)
    ws.entries = doubles(costs.data)
    return _solve_alone(&ws, &problem, False)


cdef struct Stack:
    Problem first
    Answer answers
    Py_ssize_t stride, begin, end
    int32_t* outcomes


cdef int _solve_range(const Stack* stack, Py_ssize_t begin, Py_ssize_t end) except -1 nogil:
    cdef Workspace ws
    cdef Problem problem = stack.first
    cdef Answer answer
    cdef Py_ssize_t k, most_pairs = min(problem.shape[0], problem.shape[1])
    cdef void* memory = malloc(_describe(&ws, &problem, True))
    if memory:
        _give_memory(&ws, memory, True)
    try:
        for k in range(begin, end):
            problem.entries = stack.first.entries + k * stack.stride
            answer.rows = stack.answers.rows + k * most_pairs
            answer.cols = stack.answers.cols + k * most_pairs
            answer.row_duals = stack.answers.row_duals + k * problem.shape[0]
            answer.col_duals = stack.answers.col_duals + k * problem.shape[1]
            answer.n_pairs = stack.answers.n_pairs + k
            answer.total = stack.answers.total + k
            stack.outcomes[k] = _solve_dense(&ws, &problem, &answer) if memory else OUT_OF_MEMORY
    finally:
        free(memory)
    return 0


cdef void _solve_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    """Runs only within a team, where no signal is looked for and so nothing is raised."""
    cdef Stack* stack = <Stack*>context
    cdef Py_ssize_t count = stack.end - stack.begin
    _solve_range(stack, stack.begin + chunk_start(count, chunk, STACK_CHUNKS),
                 stack.begin + chunk_start(count, chunk + 1, STACK_CHUNKS))


def stacked(costs, bint maximize, limit=None):
    """Solve a stack of matrices. Also returns which of them ``dense`` would raise for, and how many pairs each has."""
    cdef Grid grid = grid_of(costs)
    cdef Stack stack
    cdef Py_ssize_t count, n_rows, n_cols, batch
    count, n_rows, n_cols = costs.shape
    if grid.n_axes != 3 or grid.item_size != sizeof(double):
        raise TypeError("expected a plain stack of aligned float64")
    stack.first = _dense_problem(&grid, maximize, NAN if limit is None else limit)
    stack.stride = grid.strides[0]
    stack.end = 0
    rows, cols, row_duals, col_duals = _new_answer(&stack.answers, &stack.first, count)
    totals = new_array(count, FLOAT64)
    outcomes = new_array(count, INT32)
    n_pairs = new_array(count, INTP)
    stack.answers.n_pairs = <Py_ssize_t*>elements(n_pairs, sizeof(Py_ssize_t))
    stack.answers.total = doubles(totals)
    stack.outcomes = int32s(outcomes)
    # A team cannot be interrupted, so it takes a batch of at most a few tens of milliseconds' work at a time.
    cdef double usual = 100 + 2.0 * n_rows * n_cols
    cdef double worst = usual * (1 + min(n_rows, n_cols) / 16.0)
    batch = <Py_ssize_t>(1e8 / worst) + 1
    with nogil:
        while stack.end < count:
            stack.begin = stack.end
            stack.end = min(stack.end + batch, count)
            if stack.end - stack.begin > 1 and threads_for(usual * (stack.end - stack.begin)) > 1:
                parallel(_solve_chunk, &stack, STACK_CHUNKS, usual * (stack.end - stack.begin))
            else:
                _solve_range(&stack, stack.begin, stack.end)
            check_signals()
    return (rows, cols, totals, row_duals, col_duals), np.flatnonzero(outcomes), n_pairs
