# distutils: sources = csrc/vector/costs.c
"""Arrays in and out of the Hungarian method: one dense matrix, a stack of them, or a sparse one."""

import numpy as np

from libc.math cimport isfinite
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.stdlib cimport free, malloc

from sinkrank.graph.assignment._big_costs cimport refine
from sinkrank.graph.assignment._hungarian cimport (
    INFEASIBLE, INVALID, OUT_OF_MEMORY, OUT_OF_RANGE, SOLVED, lay_out, solve,
)
from sinkrank.graph.assignment._workspace cimport Costs, Market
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
    BRIEF_SIDE = 32  # up to here a solve takes microseconds, and keeps the GIL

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
    double* total
    double* row_duals
    double* col_duals


cdef struct Problem:
    const char* entries
    Py_ssize_t shape[2]
    Py_ssize_t strides[2]  # in bytes
    bint maximize
    bint is_transposed  # whether the market's rows are the caller's columns


cdef inline object _new_field(Py_ssize_t count, Py_ssize_t n, Kind kind):
    return new_array(n, kind) if count == ALONE else new_table(count, n, kind)


cdef tuple _new_answer(Answer* answer, const Problem* problem, Py_ssize_t count):
    cdef Py_ssize_t n_pairs = min(problem.shape[0], problem.shape[1])
    rows, cols = _new_field(count, n_pairs, INTP), _new_field(count, n_pairs, INTP)
    row_duals, col_duals = _new_field(count, problem.shape[0], FLOAT64), _new_field(count, problem.shape[1], FLOAT64)
    answer.rows = <Py_ssize_t*>elements(rows, sizeof(Py_ssize_t))
    answer.cols = <Py_ssize_t*>elements(cols, sizeof(Py_ssize_t))
    answer.row_duals, answer.col_duals = doubles(row_duals), doubles(col_duals)
    return rows, cols, row_duals, col_duals


cdef object _result(result_type, tuple arrays, total):
    return result_type(arrays[0], arrays[1], total, arrays[2], arrays[3])


cdef char* _open_market(Market* market, const Problem* problem, bint is_dense, size_t n_extra) noexcept nogil:
    """Allocate a market with room for ``n_extra`` more bytes at ``market.dense``. The caller frees what is returned."""
    market.n_rows, market.n_cols = problem.shape[<int>problem.is_transposed], problem.shape[1 - problem.is_transposed]
    market.passes = sr_costs_for(target())
    cdef size_t n_bytes = lay_out(market, NULL, is_dense)
    cdef char* memory = <char*>malloc(n_bytes + n_extra + 64)
    cdef char* aligned
    if memory:
        aligned = memory + (64 - <uintptr_t>memory % 64)
        lay_out(market, aligned, is_dense)
        market.dense = <double*>(aligned + n_bytes) if is_dense else NULL
    return memory


cdef int _solve_into(Market* market, const Problem* problem, const Answer* answer) except -1 nogil:
    """Solve, and write the answer in the caller's orientation, sign and scale."""
    cdef Py_ssize_t i, j, count = 0
    cdef double* own_duals = answer.col_duals if problem.is_transposed else answer.row_duals
    cdef double* other_duals = answer.row_duals if problem.is_transposed else answer.col_duals
    cdef double total = 0, lost = 0, term, unscale
    cdef bint is_finite = True
    if market.n_rows == 0:
        answer.total[0] = 0
        for j in range(market.n_cols):
            other_duals[j] = 0
        return SOLVED
    cdef int outcome = solve(market, problem.maximize)
    if outcome == SOLVED:
        outcome = refine(market)
    if outcome != SOLVED:
        return outcome
    unscale = 1 / market.factor
    for i in range(market.n_rows):
        term = market.paid[i]
        total = two_sum(total, term, &lost)
        own_duals[i] = (term - market.duals[market.col_of[i]]) * unscale + 0.0
        is_finite &= isfinite(own_duals[i]) != 0
        if not problem.is_transposed:
            answer.rows[i], answer.cols[i] = i, market.col_of[i]
    for j in range(market.n_cols):
        other_duals[j] = market.duals[j] * unscale + 0.0
        is_finite &= isfinite(other_duals[j]) != 0
        if problem.is_transposed and market.row_of[j] >= 0:
            answer.rows[count], answer.cols[count] = j, market.row_of[j]
            count += 1
    answer.total[0] = (total + lost) * unscale + 0.0
    return SOLVED if is_finite and isfinite(answer.total[0]) else OUT_OF_RANGE


cdef int _raise_for(int outcome, const Market* market, const Problem* problem) except -1:
    if outcome == INFEASIBLE:
        reached = [market.closed[k] for k in range(market.n_closed)]
        crowded = [market.row_of[j] for j in reached] + [market.free_rows[market.n_free - 1]]
        raise Infeasible(np.sort(np.array(crowded, np.intp)), np.sort(np.array(reached, np.intp)),
                         not problem.is_transposed)
    raise Invalid if outcome == INVALID else OutOfRange if outcome == OUT_OF_RANGE else MemoryError


cdef Problem _dense_problem(const Grid* grid, bint maximize) noexcept:
    """The first matrix in an array. A square one is read in whichever direction is contiguous."""
    cdef Problem problem
    cdef int axis
    problem.entries, problem.maximize = grid.entries, maximize
    for axis in range(2):
        problem.shape[axis] = grid.shape[grid.n_axes - 2 + axis]
        problem.strides[axis] = grid.strides[grid.n_axes - 2 + axis]
    problem.is_transposed = problem.shape[0] > problem.shape[1] or (
        problem.shape[0] == problem.shape[1] and problem.strides[0] == 8 and problem.strides[1] != 8)
    return problem


cdef inline bint _needs_copy(const Problem* problem) noexcept nogil:
    return problem.strides[1 - problem.is_transposed] != 8


cdef char* _open_dense_market(Market* market, const Problem* problem) noexcept nogil:
    return _open_market(market, problem, True, 8 * problem.shape[0] * problem.shape[1] if _needs_copy(problem) else 0)


cdef int _solve_dense(Market* market, const Problem* problem, const Answer* answer) except -1 nogil:
    cdef Py_ssize_t i, j, left = 0, n = market.n_cols
    cdef Py_ssize_t down = problem.strides[<int>problem.is_transposed]
    cdef Py_ssize_t along = problem.strides[1 - problem.is_transposed]
    cdef double* copy = <double*>market.dense
    if _needs_copy(problem):
        market.stride = n
        while left < n:
            for i in range(market.n_rows):
                for j in range(left, min(left + TILE, n)):
                    copy[i * n + j] = (<const double*>(problem.entries + i * down + j * along))[0]
            left += TILE
            if market.n_rows > TILE:
                check_signals()
    else:
        market.dense, market.stride = <const double*>problem.entries, down // 8
    return _solve_into(market, problem, answer)


def dense(costs, bint maximize, result_type):
    """Solve an aligned float64 matrix with any strides, or a small one whose numbers float64 holds exactly.

    Returns None for anything else.
    """
    copy = widened(costs, MOST_WIDENED)
    cdef Grid grid = grid_of(costs if copy is None else copy)
    if grid.n_axes != 2 or grid.item_size != sizeof(double):
        return None
    cdef Market market
    cdef Answer answer
    cdef Problem problem = _dense_problem(&grid, maximize)
    cdef double total = 0
    cdef int outcome = OUT_OF_MEMORY
    market.largest = 0
    arrays = _new_answer(&answer, &problem, ALONE)
    answer.total = &total
    cdef char* memory = _open_dense_market(&market, &problem)
    try:
        if memory and market.n_cols <= BRIEF_SIDE:
            outcome = _solve_dense(&market, &problem, &answer)
        elif memory:
            with nogil:
                outcome = _solve_dense(&market, &problem, &answer)
        if outcome != SOLVED:
            _raise_for(outcome, &market, &problem)
    finally:
        free(memory)
    return None if copy is not None and market.largest >= EXACT_BELOW else _result(result_type, arrays, total)


cdef struct Stack:
    Problem first
    Answer answers
    Py_ssize_t stride, begin, end
    int32_t* outcomes


cdef int _solve_range(const Stack* stack, Py_ssize_t begin, Py_ssize_t end) except -1 nogil:
    cdef Market market
    cdef Problem problem = stack.first
    cdef Answer answer
    cdef Py_ssize_t k
    cdef char* memory = _open_dense_market(&market, &problem)
    try:
        for k in range(begin, end):
            problem.entries = stack.first.entries + k * stack.stride
            answer.rows, answer.cols = stack.answers.rows + k * market.n_rows, stack.answers.cols + k * market.n_rows
            answer.row_duals = stack.answers.row_duals + k * problem.shape[0]
            answer.col_duals = stack.answers.col_duals + k * problem.shape[1]
            answer.total = stack.answers.total + k
            stack.outcomes[k] = _solve_dense(&market, &problem, &answer) if memory else OUT_OF_MEMORY
    finally:
        free(memory)
    return 0


cdef void _solve_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    """Runs only within a team, where no signal is looked for and so nothing is raised."""
    cdef Stack* stack = <Stack*>context
    cdef Py_ssize_t count = stack.end - stack.begin
    _solve_range(stack, stack.begin + chunk_start(count, chunk, STACK_CHUNKS),
                 stack.begin + chunk_start(count, chunk + 1, STACK_CHUNKS))


def stacked(costs, bint maximize, result_type):
    """Return the result for a stack of matrices, and which of them ``dense`` would raise for."""
    cdef Grid grid = grid_of(costs)
    cdef Stack stack
    cdef Py_ssize_t count, n_rows, n_cols, batch
    count, n_rows, n_cols = costs.shape
    if grid.n_axes != 3 or grid.item_size != sizeof(double):
        raise TypeError("expected a plain stack of aligned float64")
    stack.first, stack.stride, stack.end = _dense_problem(&grid, maximize), grid.strides[0], 0
    arrays = _new_answer(&stack.answers, &stack.first, count)
    totals, outcomes = new_array(count, FLOAT64), new_array(count, INT32)
    stack.answers.total, stack.outcomes = doubles(totals), int32s(outcomes)
    # A team cannot be interrupted, so it takes a batch of at most a few tens of milliseconds' work at a time.
    cdef double usual = 100 + 2.0 * n_rows * n_cols, worst = usual * (1 + min(n_rows, n_cols) / 16.0)
    batch = <Py_ssize_t>(1e8 / worst) + 1
    with nogil:
        while stack.end < count:
            stack.begin, stack.end = stack.end, min(stack.end + batch, count)
            if stack.end - stack.begin > 1 and threads_for(usual * (stack.end - stack.begin)) > 1:
                parallel(_solve_chunk, &stack, STACK_CHUNKS, usual * (stack.end - stack.begin))
            else:
                _solve_range(&stack, stack.begin, stack.end)
            check_signals()
    return _result(result_type, arrays, totals), np.flatnonzero(outcomes)


def sparse(costs, bint maximize, bint is_transposed, result_type):
    """Return the result for a ``Sparse`` of finite costs with no more rows than columns, or for their transpose."""
    cdef Market market
    cdef Answer answer
    cdef Problem problem
    cdef double total = 0
    cdef int outcome = OUT_OF_MEMORY
    problem.maximize, problem.is_transposed = maximize, is_transposed
    problem.shape[<int>is_transposed], problem.shape[1 - is_transposed] = costs.shape
    market.begin = <int64_t*>elements(costs.indptr, sizeof(int64_t))
    market.end, market.columns, market.entries = market.begin + 1, int32s(costs.indices), doubles(costs.data)
    arrays = _new_answer(&answer, &problem, ALONE)
    answer.total = &total
    cdef char* memory = _open_market(&market, &problem, False, 0)
    try:
        if memory:
            with nogil:
                outcome = _solve_into(&market, &problem, &answer)
        if outcome != SOLVED:
            _raise_for(outcome, &market, &problem)
    finally:
        free(memory)
    return _result(result_type, arrays, total)
