"""The assignment problem, with the duals that prove the answer, and the scaling that those duals give."""

import math
from collections.abc import Iterator
from dataclasses import field, replace
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, SinkrankError
from sinkrank.graph.assignment import _assignment
from sinkrank.graph.assignment.loose_limit import solve_if_loose
from sinkrank.graph.structure.matching import pairs_by_label, reaching_only
from sinkrank.matrix import _entries, validation
from sinkrank.matrix.edges import best_arcs, edges_of, is_graph
from sinkrank.matrix.labels import Labels, labels_of
from sinkrank.matrix.logs import logarithm
from sinkrank.matrix.rounding import refuse_rounded
from sinkrank.matrix.storage import Dense, Matrix, Sparse
from sinkrank.results import Floats, Ints, Labelled, result

_FLOAT64 = np.dtype(np.float64)
_GATING_ADVICE = "; give max_cost to leave some unassigned"


@result
class Assignment(Labelled):
    """A best assignment, and the duals that prove it. It unpacks as ``rows, cols``.

    For a stack each field has one more axis, in front. With ``max_cost``, the members of a stack differ in their
    numbers of pairs, so ``rows`` and ``cols`` are then lists of arrays. ``to_frame`` gives a line for each pair.

    Attributes
    ----------
    rows, cols : ndarray of int
        Row ``rows[k]`` takes column ``cols[k]``, and ``rows`` increases.
    total : float
        The sum of the chosen entries.
    row_duals, col_duals : ndarray of float
        ``row_duals[i] + col_duals[j]`` is at most ``C[i, j]`` everywhere, and equal to it on the chosen entries. On
        the longer side of a rectangle the duals are at most 0, and are 0 where unassigned. So they add up to
        ``total``, and no assignment costs less. With ``max_cost`` the same holds of ``C - max_cost``, and of both
        sides. For a maximum, read "at least".
    labels : Labels or None
        The labels of the ``rows`` and the ``cols``, if the input was a frame or a graph.
    max_cost : float or None
        The limit to which the duals refer. If an infinite one was given, this is a finite one that does as well.

    Examples
    --------
    >>> best = assignment([[4, 1], [2, 3]])
    >>> best.total, float(best.row_duals.sum() + best.col_duals.sum())
    (3.0, 3.0)
    >>> rows, cols = best
    >>> cols.tolist()
    [1, 0]
    """

    rows: Ints
    cols: Ints
    total: Any
    row_duals: Floats
    col_duals: Floats
    labels: Labels | None = field(default=None, repr=False)
    max_cost: float | None = field(default=None, repr=False)

    @property
    def unassigned_rows(self) -> Any:
        """The rows that have no column, in increasing order. For a stack, a list of these."""
        return _left_out(self.rows, self.row_duals)

    @property
    def unassigned_cols(self) -> Any:
        """The columns that have no row, in increasing order. For a stack, a list of these."""
        return _left_out(self.cols, self.col_duals)

    def __iter__(self) -> Iterator[Ints]:
        return iter((self.rows, self.cols))

    def _columns(self) -> dict[str, Any]:
        if self.row_duals.ndim == 1:
            return pairs_by_label(self.labels, self.rows, self.cols)
        members = np.arange(len(self.rows)).repeat([len(rows) for rows in self.rows])
        rows, cols = (np.concatenate([members[:0], *lines]) for lines in self)
        return {"matrix": members, "row": rows, "col": cols}


@result
class HungarianScaling(Labelled, log_factor=("log_row", "log_col")):
    """Factors that scale a permutation's entries to 1, and no entry to more.

    ``to_frame`` gives a line for each row and each column.

    Attributes
    ----------
    log_row, log_col : ndarray of float
        ``A[i, j] * exp(log_row[i] + log_col[j])`` is at most 1 in magnitude.
    cols : ndarray of int
        The permutation. The scaled entry at ``(i, cols[i])`` has magnitude 1.
    labels : Labels or None
        The labels of the ``rows`` and the ``cols``, if the input was a frame or a graph.

    Examples
    --------
    >>> hungarian_scaling([[1, 4], [2, 3]]).cols.tolist()
    [1, 0]
    """

    log_row: Floats
    log_col: Floats
    cols: Ints
    labels: Labels | None = field(default=None, repr=False)


def assignment(C: Any, max_cost: float | None = None, *, maximize: bool = False) -> Assignment:
    """Pair rows with distinct columns for the least (or the greatest) total.

    Parameters
    ----------
    C : matrix, graph or 3-D array
        The costs, or a stack of matrices of them. An entry is forbidden if it is ``inf`` (``-inf`` when maximising)
        or is not stored; a stored zero is a cost. Of a graph's parallel arcs, the best counts.
    max_cost : float, optional
        By default every line of the shorter side is paired. With this, any number of pairs is chosen, to minimise
        the sum of ``C - max_cost``, so that none costs more. ``inf`` gives as many pairs as possible, and the
        cheapest such. When maximising it is the least entry worth taking, and ``-inf`` gives the most pairs.
    maximize : bool
        Whether to seek the greatest total.

    Returns
    -------
    Assignment
        The ``rows`` and ``cols`` of the pairs, their ``total``, and the duals that prove that none is better.

    Raises
    ------
    NoSolutionError
        If there is no ``max_cost``, and the forbidden entries leave no assignment. It holds ``rows`` that reach only
        the fewer ``cols``, or the reverse for a tall matrix.
    InputError
        If an entry is NaN or the other infinity.

    Notes
    -----
    Usually takes the time of a few passes over the entries. At worst it takes one shortest-path search for each row,
    which for a dense matrix is O(n^3) up to a logarithm.

    References
    ----------
    Jonker and Volgenant, A shortest augmenting path algorithm for dense and sparse linear assignment problems,
    Computing 38, 1987.

    Examples
    --------
    >>> C = [[8, 6, 5], [3, 3, 1], [1, 1, 2]]
    >>> best = assignment(C)
    >>> best.cols.tolist(), best.total
    ([1, 2, 0], 8.0)
    >>> rows, cols = assignment([[0.1, 0.9], [0.2, np.inf]], max_cost=0.7)
    >>> rows.tolist(), cols.tolist()
    ([0], [0])
    """
    limit = None if max_cost is None else _checked_limit(max_cost, maximize)
    if limit is None or math.isfinite(limit):
        try:  # the kernel checks a plain matrix as it reads it
            if (fields := _assignment.dense(C, maximize, limit)) is not None:
                return Assignment(*fields, None, limit)
        except _assignment.Failure as failure:
            raise _explained(failure, C, maximize, "C", _GATING_ADVICE) from None
        except MemoryError:
            validation.check_shape(C.shape, "C", False)
            raise
    labels = labels_of(C)
    if is_graph(C):
        C = best_arcs(edges_of(C), 1 if maximize else -1)
    costs = _converted(C, maximize)
    if limit is not None and math.isinf(limit):
        limit = _limit_beyond_reach(costs, maximize)
    best = _solve_each(costs, maximize, limit)
    # The duals prove the answer for the integers as given, unless they are large enough to come near a rounded one.
    if _largest(best.row_duals) + _largest(best.col_duals) + abs(limit or 0) >= validation.EXACT_BELOW / 2:
        refuse_rounded(C, "C")
    return replace(best, labels=labels, max_cost=limit)


def hungarian_scaling(A: Any, *, log: bool = False, absolute: bool = False) -> HungarianScaling:
    """Scale a square matrix so that no entry exceeds 1 and those of a permutation equal 1.

    Parameters
    ----------
    A : matrix or graph
        Square, and nonnegative unless ``absolute`` is set. Zero is absent, stored or not.
    log : bool
        Whether ``A`` holds the logs of the entries. An absent entry is then ``-inf``, or is not stored.
    absolute : bool
        Whether to go by the magnitudes of the entries, which may then be signed or complex.

    Returns
    -------
    HungarianScaling
        The logs of the factors, and the permutation ``cols``, which has the greatest product.

    Raises
    ------
    NoSolutionError
        If every permutation meets an absent entry. It holds ``rows`` that reach only the fewer ``cols``.
    InputError
        If ``A`` is not square, or an entry is NaN, infinite or, without ``absolute``, negative.

    Notes
    -----
    Costs one ``assignment``, on the logs. The factors are its duals.

    References
    ----------
    Olschowka and Neumaier, A new pivoting strategy for Gaussian elimination, Linear Algebra and its Applications
    240, 1996.

    Examples
    --------
    >>> A = np.array([[1.0, -8.0], [2.0, 4.0]])
    >>> scaling = hungarian_scaling(A, absolute=True)
    >>> scaled = A * np.exp(scaling.log_row[:, None] + scaling.log_col)
    >>> scaling.cols.tolist(), scaled[[0, 1], scaling.cols].round(12).tolist()
    ([1, 0], [-1.0, 1.0])
    """
    if log and absolute:
        raise InputError("logs have no signs to drop; give log=True or absolute=True, but not both")
    logs = validation.weights(A, "A", -np.inf, square=True) if log else logarithm(_magnitudes(A, absolute))
    best = _solve(logs, True, None, "A", advice="")
    return HungarianScaling(0.0 - best.row_duals, 0.0 - best.col_duals, best.cols, labels_of(A))


def _magnitudes(A: Any, absolute: bool) -> Matrix:
    matrix = validation.real_or_moduli(A, square=True) if absolute else validation.unchecked(A, square=True)
    if absolute:
        matrix = Dense(abs(matrix.array)) if isinstance(matrix, Dense) else matrix.with_data(abs(matrix.data))
    try:
        return validation.nonnegative(matrix)
    except InputError as error:
        advice = "; absolute=True goes by their magnitudes" * (-np.inf < validation.extremes(matrix)[0] < 0)
        raise InputError(f"{error}{advice}") from None


def _left_out(chosen: Any, duals: Floats) -> Any:
    if duals.ndim > 1:
        return list(map(_left_out, chosen, duals))
    return np.flatnonzero(np.bincount(chosen, minlength=len(duals)) == 0)


def _checked_limit(max_cost: Any, maximize: bool) -> float:
    unlimited = _forbidden(maximize)
    is_number = type(max_cost) is float or (isinstance(max_cost, Real) and not isinstance(max_cost, bool))
    if not (is_number and (math.isfinite(max_cost) or max_cost == unlimited)):
        raise InputError(f"max_cost must be a number, or {unlimited} for as many pairs as possible, not {max_cost!r}")
    return float(max_cost)


def _limit_beyond_reach(costs: Floats | Sparse, maximize: bool) -> float:
    """A limit at which one more pair always pays, however many others its augmenting path makes dearer."""
    values = costs.data if isinstance(costs, Sparse) else costs
    finite = values[np.isfinite(values)]
    least, greatest = _entries.extremes(finite) if finite.size else (0.0, 0.0)
    margin = 2 * min(costs.shape[-2:]) * (greatest - least) + (max(-least, greatest) or 1)
    if not math.isfinite(limit := least - margin if maximize else greatest + margin):
        raise InputError("the duals of C would be beyond the range of float64; scale it down")
    return float(limit)


def _largest(duals: Floats) -> float:
    least, greatest = _entries.extremes(duals.ravel())
    return max(-least, greatest)


def _converted(C: Any, maximize: bool) -> Floats | Sparse:
    """A checked sparse matrix, or an aligned float64 matrix or stack, whose entries the kernel will check."""
    if isinstance(C, Matrix) or validation.is_sparse(C):
        matrix = validation.weights(C, "C", _forbidden(maximize))
        return matrix.to_array() if isinstance(matrix, Dense) else matrix
    if isinstance(C, np.ndarray) and C.ndim in (2, 3):
        validation.check_shape(C.shape[-2:], "C", False)
    if not (type(C) is np.ndarray and C.dtype == _FLOAT64 and C.flags.aligned and C.ndim == 3):
        C = validation.real_array(C.T, "C").T if validation.is_column_major(C) else validation.real_array(C, "C")
    costs: Floats = np.empty((0, 0)) if C.shape == (0,) else C  # a list of no rows does not show its width
    if costs.ndim not in (2, 3):
        raise InputError(f"C must be a matrix or a stack of matrices, but its shape is {C.shape}")
    return costs


def _solve_each(costs: Floats | Sparse, maximize: bool, limit: float | None) -> Assignment:
    if isinstance(costs, Sparse) or costs.ndim == 2:
        return _solve(costs if isinstance(costs, Sparse) else Dense(costs), maximize, limit, "C")
    fields, failures, n_pairs = _assignment.stacked(costs, maximize, limit)
    if len(failures):
        _solve(Dense(costs[failures[0]]), maximize, limit, f"C[{failures[0]}]")
        raise MemoryError  # the one failure that solving a matrix alone need not repeat
    if limit is None:
        return Assignment(*fields)
    counts = n_pairs.tolist()
    ragged: Any = [[line[:count] for line, count in zip(lines, counts, strict=True)] for lines in fields[:2]]
    return Assignment(ragged[0], ragged[1], *fields[2:])


def _forbidden(maximize: bool) -> float:
    return -np.inf if maximize else np.inf


def _solve(costs: Matrix, maximize: bool, limit: float | None, name: str, advice: str = _GATING_ADVICE) -> Assignment:
    try:
        if isinstance(costs, Dense):
            fields = _assignment.dense(costs.to_array(), maximize, limit)
            assert fields is not None  # a checked matrix is aligned float64
            return Assignment(*fields)
        if limit is not None and (fields := solve_if_loose(costs, maximize, limit)) is not None:
            return Assignment(*fields)
        is_tall = costs.shape[0] > costs.shape[1]
        return Assignment(*_assignment.sparse(costs.transposed() if is_tall else costs, maximize, is_tall, limit))
    except _assignment.Failure as failure:
        raise _explained(failure, costs.array if isinstance(costs, Dense) else costs, maximize, name, advice) from None


def _explained(
    failure: _assignment.Failure, costs: Floats | Sparse, maximize: bool, name: str, advice: str
) -> SinkrankError:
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
            _solve(Dense(np.ascontiguousarray(costs)), maximize, None, name, advice)
        except SinkrankError as error:
            return error
    lead = f"{name} has no assignment of every {'row' if are_rows else 'column'}"
    rows, cols = (crowded, reached) if are_rows else (reached, crowded)
    return NoSolutionError(
        f"{lead}: {reaching_only(crowded, reached, are_rows=are_rows)}{advice}", rows=rows, cols=cols
    )
