"""``balance``: scale the rows and columns of a nonnegative matrix to given sums (Smith, sections 4 and 10.8)."""

from dataclasses import field, replace
from typing import Any

import numpy as np

from sinkrank.errors import (
    ConvergenceError,
    InputError,
    NoSolutionError,
    SinkrankError,
    check_choice,
    check_whole,
    counted,
    listing,
)
from sinkrank.graph.structure.matching import shortage
from sinkrank.graph.structure.max_flow import ScalingBlocks
from sinkrank.linalg.options import MARGIN, check_tol, plain_step_limit, step_limit
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.edges import shaped
from sinkrank.matrix.labels import Labels, Names, in_order_of, labels_of, matching_order
from sinkrank.matrix.logs import exponential, logarithm, shifted
from sinkrank.matrix.machine import holding_threads
from sinkrank.results import Floats, Ints, Labelled, result
from sinkrank.scaling.factors import Factors, on_grid
from sinkrank.scaling.kernels import Kernel, LogKernel
from sinkrank.scaling.search import Scaling, Settings
from sinkrank.scaling.stacks import Solved, in_member, solve_easy_members, symmetric_members
from sinkrank.scaling.targets import Targets, checked_targets

METHODS = ("auto", "sinkhorn", "smith")
NOTHING_DROPPED: Ints = np.empty((0, 2), np.intp)


@result
class Balance(Labelled, factor=("row", "col")):
    """``diag(row) A diag(col)`` has the wanted sums, each to a relative error of at most ``residual``.

    For a stack, each array has one more axis in front, and ``dropped`` one more column.

    Attributes
    ----------
    row, col : ndarray
        The factors. The positive ones have the same geometric mean on the two sides.
    log_row, log_col : ndarray
        Their logs, which stay in range where the factors may not.
    residual : float
    iterations : int
    dropped : ndarray
        The (row, column) of each entry that ``limit=True`` set to zero.
    history : ndarray or None
        Each step's residual, for ``method="sinkhorn"``.
    labels : Labels or None
        Those of the input, if it had any.

    Examples
    --------
    >>> found = balance([[1, 4], [1, 1]])
    >>> found.matrix().round(3).tolist(), found.residual <= 1e-10
    ([[0.333, 0.667], [0.667, 0.333]], True)
    """

    row: Floats
    col: Floats
    log_row: Floats = field(repr=False)
    log_col: Floats = field(repr=False)
    _log_rounding: tuple[Floats, Floats] | None = field(repr=False)
    residual: Any
    iterations: Any
    dropped: Ints = field(repr=False)
    history: Floats | None = field(repr=False)
    _source: tuple[Any, bool] = field(repr=False)
    labels: Labels | None = field(default=None, repr=False)

    def matrix(self) -> Any:
        """Return the scaled matrix, as an array or a ``csr_array``, in one pass. It reads the input again."""
        with np.errstate(divide="ignore", under="ignore"):
            return self._scaled(*self._source)

    def _scaled(self, A: Any, is_log: bool) -> Any:
        if self.row.ndim == 2:
            logs = A if is_log else np.log(A, dtype=np.float64)
            for rows, cols in self._log_parts():
                logs = logs + (rows[:, :, None] + cols[:, None, :])
            logs[tuple(self.dropped.T)] = -np.inf
            return np.exp(logs)
        matrix = _without(validation.logs(A) if is_log else validation.nonnegative(A, keep_float32=True), self.dropped)
        if is_log or max(abs(self.log_row).max(initial=0), abs(self.log_col).max(initial=0)) > 300:
            coarse, fine = self._log_parts()
            matrix = exponential(shifted(shifted(matrix if is_log else logarithm(matrix), *coarse), *fine))
        elif isinstance(matrix, Dense):
            return np.multiply(product := self.row[:, None] * self.col, matrix.array, out=product)
        else:
            matrix = matrix.with_data(matrix.data * (self.row[matrix.entry_rows()] * self.col[matrix.indices]))
        return matrix.array if isinstance(matrix, Dense) else matrix.where(matrix.data != 0).to_scipy()

    def _log_parts(self) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        """Split the logs into a part that cancels large log entries exactly, and the small rest."""
        coarse_row, coarse_col = (on_grid(np.nan_to_num(logs, neginf=0)) for logs in (self.log_row, self.log_col))
        lost_row, lost_col = self._log_rounding or (0.0, 0.0)
        return (coarse_row, coarse_col), (self.log_row - coarse_row + lost_row, self.log_col - coarse_col + lost_col)


def balance(
    A: Any,
    row_sums: Any = None,
    col_sums: Any = None,
    *,
    tol: float = 1e-10,
    converge: str = "sums",
    method: str = "auto",
    log: bool = False,
    limit: bool = False,
    skip_empty: bool = False,
    min_entries: int = 0,
    start: Any = None,
    max_iter: int | None = None,
) -> Balance:
    """Find factors for the rows and the columns of ``A`` that give it the wanted sums: by default 1, and m / n.

    Parameters
    ----------
    A : array_like, sparse matrix, frame or graph
        Nonnegative entries. A 3-D array is a stack of matrices; for a three-way table, see ``rake``.
    row_sums, col_sums : float or array_like, optional
        The wanted sums, which may include zeros. A side that is not given shares the other's total equally.
    tol : float
        The largest relative error in any sum.
    converge : {"sums", "factors"}
        With ``"factors"``, each factor is accurate to ``tol`` too.
    method : {"auto", "sinkhorn", "smith"}
        ``"sinkhorn"`` is the plain iteration, and ``"smith"`` is Hungarian scaling and then Newton's method.
    log : bool
        Whether ``A`` holds the logs of the entries.
    limit : bool
        Whether to drop the entries that would have to vanish, rather than raise.
    skip_empty : bool
        Whether to give empty rows and columns a sum and a factor of 0.
    min_entries : int
        Do the same for rows and columns with fewer entries than this.
    start : Balance or array_like, optional
        An earlier result, or column factors.
    max_iter : int, optional
        The most steps to take.

    Returns
    -------
    Balance

    Raises
    ------
    NoSolutionError
        If the sums are impossible, or some entries would have to vanish. It carries the proof.
    ConvergenceError
        If ``max_iter`` steps, or the precision of float64, are not enough. It carries the best result.

    Notes
    -----
    An easy matrix costs a few passes over its entries, and a hard one a few dozen Laplacian solves.

    References
    ----------
    Smith, "Sinkhorn ratings, and new strongly polynomial time algorithms for Sinkhorn balancing, Perron eigenvectors,
    and Markov chains" (2005), sections 4 and 10.8.

    Examples
    --------
    >>> balance([[1, 4], [1, 1]]).matrix().round(4)
    array([[0.3333, 0.6667],
           [0.6667, 0.3333]])
    >>> balance([[1, 1], [0, 1]], limit=True).dropped.tolist()
    [[0, 1]]
    """
    check_tol(tol)
    check_choice("method", method, METHODS)
    check_choice("converge", converge, ("sums", "factors"))
    settings = Settings(tol, converge == "factors", method, step_limit(max_iter))
    check_whole("min_entries", min_entries, 0)
    fewest = min_entries or bool(skip_empty)
    A = shaped(A)
    labels = labels_of(A)
    rows, cols = labels or (None, None)
    row_sums = in_order_of(row_sums, rows, "row_sums", "the rows of A")
    col_sums = in_order_of(col_sums, cols, "col_sums", "the columns of A")
    start = None if start is None else _logs_of_start(start, cols)
    found = _balance_any(A, row_sums, col_sums, settings, log, limit, fewest, start)
    return found if labels is None else replace(found, labels=labels)


def _balance_any(
    A: Any, row_sums: Any, col_sums: Any, settings: Settings, log: bool, limit: bool, fewest: int, start: Any
) -> Balance:
    if type(A) is not np.ndarray and not (isinstance(A, Matrix) or validation.is_sparse(A)):
        A = validation.real_array(A, "A", keep_float32=True)
    if isinstance(A, np.ndarray) and A.ndim == 3:
        return _balance_stack(
            validation.real_array(A, "A", keep_float32=True), row_sums, col_sums, settings, log, limit, fewest, start
        )
    if (
        row_sums is None
        and col_sums is None
        and start is None
        and validation.is_column_major(A)
        and A.shape[0] == A.shape[1]
    ):
        try:
            other = _balance(A.T, None, None, settings, log, limit, fewest, None)
        except SinkrankError:
            pass  # the second attempt raises it again, with rows and columns the right way round
        else:
            # The default sums favour the rows, unless what is left without the empty ones is still square.
            if not fewest or np.isfinite(other.log_row).sum() == np.isfinite(other.log_col).sum():
                flipped = (
                    other.col,
                    other.row,
                    other.log_col,
                    other.log_row,
                    other._log_rounding and other._log_rounding[::-1],
                )
                dropped = other.dropped[np.lexsort(other.dropped.T), ::-1]
                return Balance(*flipped, other.residual, other.iterations, dropped, other.history, (A, log))
    return _balance(A, row_sums, col_sums, settings, log, limit, fewest, start)


@holding_threads
def _balance(
    A: Any, row_sums: Any, col_sums: Any, settings: Settings, log: bool, limit: bool, fewest: int, start: Any
) -> Balance:
    is_plain = row_sums is None and col_sums is None and not fewest and 0 not in A.shape
    if log:
        kernel: Kernel = LogKernel(validation.unchecked(A, keep_float32=True, absent=-np.inf))
    else:  # zero sums could hide a bad entry from the first pass, which otherwise checks them all
        kernel = Kernel(validation.deferred(A) if is_plain else validation.nonnegative(A, keep_float32=True))
    matrix = kernel.matrix
    if settings.method == "sinkhorn" and settings.max_steps == np.inf:
        settings = settings._replace(max_steps=plain_step_limit(matrix.size))
    targets = None if is_plain else checked_targets(matrix, row_sums, col_sums, fewest, settings.tol)
    log_start = None if start is None else _checked_start(start, matrix.shape[1])
    if targets is None:
        part, sums = matrix, None
    elif len(targets.rows) == 0:
        nothing = np.empty(0)
        return Balance(
            *targets.spread(Factors(nothing, nothing, nothing, nothing)), 0.0, 0, NOTHING_DROPPED, None, (A, log)
        )
    else:
        part, sums = targets.restrict(matrix), targets.sums
        log_start = None if log_start is None else log_start[targets.cols]

    search, dropped = Scaling(kernel if part is matrix else type(kernel)(part), sums, settings), NOTHING_DROPPED
    has_converged = search.try_quickly(log_start)
    if not has_converged:
        blocks = _blocks(search, matrix, targets, fewest)
        if blocks is not None and len(forced := _between_blocks(part.to_sparse(), blocks)):
            dropped = forced if targets is None else targets.original(forced)
            if not limit:
                raise _vanishing_error(dropped, sums is None and part.shape[0] == part.shape[1])
            search = Scaling(type(kernel)(_without(part, forced)), sums, settings)
            search.try_quickly(log_start)
        has_converged = search.finish(blocks)

    factors: Factors = search.factors() if targets is None else targets.spread(search.factors())
    residual = search.iteration.residual + (0 if targets is None else targets.mismatch)
    found = Balance(*factors, residual, search.steps, dropped, search.history, (A, log))
    if not has_converged:
        wanted = "factors" if settings.for_factors else "sums"
        advice = "" if settings.method == "auto" else '; method="auto" is made for hard matrices'
        raise ConvergenceError(
            f"the {wanted} were not accurate to {settings.tol:g} after {counted(search.steps, 'step')};"
            f" the residual is {residual:.3g}{advice}",
            result=found,
        )
    return found


def _blocks(search: Scaling, whole: Matrix, targets: Targets | None, fewest: int) -> ScalingBlocks | None:
    """The structure of the part with positive sums. A refusal is restated for the whole matrix."""
    try:
        return search.structure()
    except NoSolutionError as error:
        (m, n), rows = whole.shape, error.rows if targets is None else targets.rows[error.rows]
        reached = whole.take(rows, np.arange(n)).to_sparse().indices
        refusal = shortage(
            "A cannot be scaled to these sums",
            np.bincount(rows, minlength=m) > 0,
            np.bincount(reached, minlength=n) > 0,
        )
        if not fewest and Targets.has_empty(whole):
            refusal.args = (f"{refusal}; skip_empty=True leaves out empty rows and columns",)
        raise refusal from None


def _between_blocks(matrix: Sparse, blocks: ScalingBlocks) -> Ints:
    rows, cols = matrix.entry_rows(), matrix.indices
    between = np.flatnonzero(blocks.row_labels[rows] != blocks.col_labels[cols])
    return np.stack([rows[between], cols[between]], axis=1).astype(np.intp)


def _vanishing_error(entries: Ints, is_doubly_stochastic: bool) -> NoSolutionError:
    shown = listing([tuple(entry) for entry in entries[:7].tolist()] + [None] * (len(entries) - 7))
    cause = (
        "on no perfect matching" if is_doubly_stochastic else "zero in every matrix with this pattern and these sums"
    )
    subject = f"entry {shown} is" if len(entries) == 1 else f"entries {shown} are"
    return NoSolutionError(
        f"A has no total support: {subject} {cause}, so no finite factors exist; limit=True drops such entries",
        entries=entries,
    )


def _without(matrix: Matrix, entries: Ints) -> Matrix:
    """Remove entries that are present."""
    if not len(entries):
        return matrix
    if isinstance(matrix, Dense):
        array = matrix.array.copy()
        array[tuple(entries.T)] = matrix.absent
        return Dense(array, matrix.absent)
    keep = np.ones(matrix.size, bool)
    keep[matrix.find(*entries.T)] = False
    return matrix.where(keep)


def _logs_of_start(start: Any, cols: Names | None) -> Floats:
    if not isinstance(start, Balance):
        with np.errstate(divide="ignore", invalid="ignore"):
            logs: Floats = np.log(validation.real_array(in_order_of(start, cols, "start", "the columns of A"), "start"))
        return logs
    order = matching_order(start.labels.cols, cols, "start", "the columns of A") if start.labels and cols else None
    return start.log_col if order is None else start.log_col[order]


def _checked_start(logs: Floats, n_cols: int) -> Floats:
    if logs.shape != (n_cols,) or not (logs < np.inf).all():
        raise InputError(f"start must be an earlier result, or {n_cols:,} finite and nonnegative column factors")
    return np.where(logs > -np.inf, logs, 0)


def _balance_stack(
    A: Floats, row_sums: Any, col_sums: Any, settings: Settings, log: bool, limit: bool, fewest: int, start: Any
) -> Balance:
    """Compiled loops take the easy matrices, and the others go one at a time."""
    count, m, n = A.shape
    given: list[Any] = []
    for name, values in (("row_sums", row_sums), ("col_sums", col_sums), ("start", start)):
        given.append(None if values is None else validation.real_array(values, name, keep_float32=True))
        if np.ndim(given[-1]) == 2 and len(values) != count:
            raise InputError(f"{name} has {counted(len(values), 'row')}, but the stack has {count:,} matrices")
    fields = Solved.nothing(count, m, n)
    if (
        A.size
        and settings.method == "auto"
        and not settings.for_factors
        and start is None
        and all(np.ndim(values) < 2 for values in given)
        and fewest <= min(m, n)
        and not (fewest and row_sums is not None and col_sums is not None)  # their totals need not agree
    ):
        targets = checked_targets(Dense(np.ones((m, n))), row_sums, col_sums, False, settings.tol)
        if (len(targets.rows), len(targets.cols)) == (m, n) and not targets.power:
            fields = solve_easy_members(A, log, targets.sums, MARGIN * settings.tol, settings.max_steps)
            fields.residuals[:] += targets.mismatch
            fields.residuals[symmetric_members(A)] = np.inf  # so that they get symmetric factors
    dropped, rounding = [np.empty((0, 3), np.intp)], (np.zeros((count, m)), np.zeros((count, n)))
    for k in np.flatnonzero(fields.residuals == np.inf).tolist():
        rows, cols, first = (values[k] if np.ndim(values) == 2 else values for values in given)
        with in_member(k):
            one = _balance(A[k], rows, cols, settings, log, limit, fewest, first)
        answers = one.row, one.col, one.log_row, one.log_col, one.residual, one.iterations
        for column, answer in zip(fields, answers, strict=True):
            column[k] = answer
        rounding[0][k], rounding[1][k] = one._log_rounding or (0, 0)
        dropped.append(np.insert(one.dropped, 0, k, axis=1))
    row, col, log_row, log_col, residuals, steps = fields
    return Balance(row, col, log_row, log_col, rounding, residuals, steps, np.concatenate(dropped), None, (A, log))
