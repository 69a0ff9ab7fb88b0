"""The assignment problem, with the duals that prove the answer, and the scaling that those duals give."""

from dataclasses import field, replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, SinkrankError
from sinkrank.graph.assignment import _assignment
from sinkrank.graph.structure.matching import reaching_only
from sinkrank.matrix import _entries, validation
from sinkrank.matrix.edges import best_arcs, edges_of, is_graph
from sinkrank.matrix.labels import Labels, labels_of
from sinkrank.matrix.logs import logarithm
from sinkrank.matrix.rounding import refuse_rounded
from sinkrank.matrix.storage import Dense, Matrix, Sparse
from sinkrank.results import Floats, Ints, result

_FLOAT64 = np.dtype(np.float64)


@result
class Assignment:
    """Row ``rows[k]`` takes column ``cols[k]``, ``rows`` increases, and the chosen entries add up to ``total``.

    ``row_duals[i] + col_duals[j]`` is at most ``C[i, j]`` everywhere, and equal to it on the chosen entries. On the
    longer side of a rectangle the duals are at most 0, and 0 where unassigned. So they add up to ``total``, and no
    assignment costs less. For a maximum, read "at least". For a stack, each field has one more axis, in front.

    >>> best = assignment([[4, 1], [2, 3]])
    >>> best.total, float(best.row_duals.sum() + best.col_duals.sum())
    (3.0, 3.0)
    """

    rows: Ints
    cols: Ints
    total: Any
    row_duals: Floats
    col_duals: Floats
    labels: Labels | None = field(default=None, repr=False)


@result
class HungarianScaling:
    """``A[i, j] * exp(log_row[i] + log_col[j])`` is at most 1, and is 1 where ``j == cols[i]``.

    >>> hungarian_scaling([[1, 4], [2, 3]]).cols.tolist()
    [1, 0]
    """

    log_row: Floats
    log_col: Floats
    cols: Ints
    labels: Labels | None = field(default=None, repr=False)


def assignment(C: Any, *, maximize: bool = False) -> Assignment:
    """Pair rows with distinct columns, as many as the shorter side has, for the least (or greatest) total.

    ``C`` is a dense or sparse matrix, or a 3-D stack of dense ones. An entry is forbidden if it is ``inf`` (``-inf``
    when maximising) or is not stored; a stored zero is a cost. If the forbidden entries leave no assignment,
    ``NoSolutionError`` holds ``rows`` that reach only the fewer ``cols``, or the reverse for a tall matrix.

    Takes one shortest-path search for each row at worst, O(n^3) for a dense matrix up to a logarithm, and usually
    the time of a few passes over the entries.

    >>> best = assignment([[8, 6, 5], [3, 3, 1], [1, 1, 2]])
    >>> best.cols.tolist(), best.total
    ([1, 2, 0], 8.0)
    >>> float(best.row_duals.sum() + best.col_duals.sum())
    8.0
    """
    try:  # the kernel checks a plain matrix as it reads it
        if (fields := _assignment.dense(C, maximize)) is not None:
            return Assignment(*fields)
    except _assignment.Failure as failure:
        raise _explained(failure, C, maximize, "C") from None
    except MemoryError:
        validation.check_shape(C.shape, "C", False)
        raise
    labels = labels_of(C)
    if is_graph(C):
        C = best_arcs(edges_of(C), 1 if maximize else -1)
    best = _solve_converted(C, maximize)
    # The duals prove the answer for the integers as given, unless they are large enough to come near a rounded one.
    if _largest(best.row_duals) + _largest(best.col_duals) >= validation.EXACT_BELOW / 2:
        refuse_rounded(C, "C")
    return replace(best, labels=labels)


def hungarian_scaling(A: Any, *, log: bool = False) -> HungarianScaling:
    """Scale a square nonnegative matrix so that no entry exceeds 1 and those of a permutation equal 1.

    The permutation has the greatest product, and the factors are the duals of that assignment problem in logs
    (Smith, section 10.8). With ``log=True``, ``A`` holds the logs, and an absent entry is ``-inf`` or not stored.
    Raises ``NoSolutionError`` if every permutation meets an absent entry. Costs one ``assignment``.

    >>> A = np.array([[1.0, 8.0], [2.0, 4.0]])
    >>> scaling = hungarian_scaling(A)
    >>> scaled = A * np.exp(scaling.log_row[:, None] + scaling.log_col)
    >>> scaling.cols.tolist(), scaled[[0, 1], scaling.cols].round(12).tolist(), float(scaled.max().round(12))
    ([1, 0], [1.0, 1.0], 1.0)
    """
    logs = (
        validation.weights(A, "A", -np.inf, square=True) if log else logarithm(validation.nonnegative(A, square=True))
    )
    best = _solve(logs, True, "A")
    return HungarianScaling(0.0 - best.row_duals, 0.0 - best.col_duals, best.cols, labels_of(A))


def _largest(duals: Floats) -> float:
    least, greatest = _entries.extremes(duals.ravel())
    return max(-least, greatest)


def _solve_converted(C: Any, maximize: bool) -> Assignment:
    if isinstance(C, Matrix) or validation.is_sparse(C):
        return _solve(validation.weights(C, "C", _forbidden(maximize)), maximize, "C")
    if isinstance(C, np.ndarray) and C.ndim in (2, 3):
        validation.check_shape(C.shape[-2:], "C", False)
    if not (type(C) is np.ndarray and C.dtype == _FLOAT64 and C.flags.aligned and C.ndim == 3):
        C = validation.real_array(C.T, "C").T if validation.is_column_major(C) else validation.real_array(C, "C")
    if C.ndim == 2:
        return _solve(Dense(C), maximize, "C")
    if C.ndim != 3:
        raise InputError(f"C must be a matrix or a stack of matrices, but its shape is {C.shape}")
    fields, failures = _assignment.stacked(C, maximize)
    if len(failures):
        _solve(Dense(C[failures[0]]), maximize, f"C[{failures[0]}]")
        raise MemoryError  # the one failure that solving a matrix alone need not repeat
    return Assignment(*fields)


def _forbidden(maximize: bool) -> float:
    return -np.inf if maximize else np.inf


def _solve(costs: Matrix, maximize: bool, name: str) -> Assignment:
    try:
        if isinstance(costs, Dense):
            fields = _assignment.dense(costs.to_array(), maximize)
            assert fields is not None  # a checked matrix is aligned float64
            return Assignment(*fields)
        is_tall = costs.shape[0] > costs.shape[1]
        return Assignment(*_assignment.sparse(costs.transposed() if is_tall else costs, maximize, is_tall))
    except _assignment.Failure as failure:
        raise _explained(failure, costs.array if isinstance(costs, Dense) else costs, maximize, name) from None


def _explained(failure: _assignment.Failure, costs: Floats | Sparse, maximize: bool, name: str) -> SinkrankError:
    if isinstance(failure, _assignment.Invalid):
        try:
            validation.weights(costs, name, _forbidden(maximize))
        except InputError as error:
            return error
    if not isinstance(failure, _assignment.Infeasible):
        return InputError(f"the total or the duals of {name} are beyond the range of float64; scale it down")
    crowded, reached, are_rows = failure.args
    if not are_rows and costs.shape[0] == costs.shape[1]:
        try:  # it was read by columns, but the witness for a square does not depend on its layout
            _solve(Dense(np.ascontiguousarray(costs)), maximize, name)
        except SinkrankError as error:
            return error
    lead = f"{name} has no assignment of every {'row' if are_rows else 'column'}"
    rows, cols = (crowded, reached) if are_rows else (reached, crowded)
    return NoSolutionError(f"{lead}: {reaching_only(crowded, reached, are_rows=are_rows)}", rows=rows, cols=cols)
