"""Whether a pattern can have given row and column sums, and which of its entries can then be positive."""

from contextlib import suppress

import numpy as np

from sinkrank.errors import NoSolutionError
from sinkrank.graph.structure import _bit_rows, _lists, _matching, _max_flow
from sinkrank.graph.structure.matching import perfect_mates, shortage
from sinkrank.graph.structure.patterns import BitRows, Lists, Pattern, band_of, pattern_of
from sinkrank.matrix import Matrix, Sparse
from sinkrank.results import Bools, Floats, Ints, result, sum_by

ROUNDING = 5e-14  # sums that are not integers are taken to be uncertain by this much, relatively
FLOW_ROUNDING = 4  # a row and a column may each be off by twice the tolerance, and a false flow by both together
SAMPLED_ENTRIES = 16  # for each line on the longer side
LONG = 64  # a pattern is long if a shortest path passes through this many rows
SCALE_GAP = 20  # sums belong to different scales when this many powers of two between them are unused


@result
class ScalingBlocks:
    """Entry ``(i, j)`` can be positive exactly when ``row_labels[i] == col_labels[j]``.

    No entry has a row label above its column label.
    """

    count: int
    row_labels: Ints
    col_labels: Ints


def scaling_blocks(matrix: Matrix, row_sums: Floats | None = None, col_sums: Floats | None = None) -> ScalingBlocks:
    """Split a checked matrix into the blocks that any nonnegative matrix within its pattern and with these sums has.

    The sums are positive and their totals agree to rounding; without them the matrix is square and they are 1.
    Raises ``NoSolutionError``, with rows whose sums exceed those of the only columns that they reach.
    """
    n_rows, n_cols = matrix.shape
    if row_sums is None or col_sums is None or n_rows == n_cols == 0:
        return _square_blocks(matrix)
    row_sums, col_sums = np.ascontiguousarray(row_sums, np.float64), np.ascontiguousarray(col_sums, np.float64)
    if row_sums.min() == row_sums.max() and col_sums.min() == col_sums.max():
        if n_rows == n_cols:
            return _square_blocks(matrix)
        row_sums, col_sums = np.full(n_rows, float(n_cols)), np.full(n_cols, float(n_rows))
    pattern = pattern_of(matrix)
    if isinstance(pattern, BitRows) and _is_plainly_one_block(pattern, row_sums, col_sums):
        return ScalingBlocks(1, np.zeros(n_rows, np.int32), np.zeros(n_cols, np.int32))
    sums = np.concatenate([row_sums, col_sums])
    count, labels = _flow_labels(pattern.to_lists(), sums, _tolerance(row_sums, col_sums))
    return ScalingBlocks(count, labels[:n_rows], labels[n_rows:])


def unit_blocks(pattern: Pattern) -> ScalingBlocks:
    """The fully indecomposable blocks of a square pattern: its strong components, once a matching is the diagonal."""
    row_mates, col_mates = perfect_mates(pattern)
    count, labels = pattern.strong_labels(col_mates)
    return ScalingBlocks(count, labels.take(row_mates) if count > 1 else labels.copy(), labels)


def _square_blocks(matrix: Matrix) -> ScalingBlocks:
    with suppress(NoSolutionError):
        if (band := band_of(matrix)) and (blocks := unit_blocks(band)).count == 1:
            return blocks
    return unit_blocks(pattern_of(matrix))


def _is_plainly_one_block(pattern: BitRows, row_sums: Floats, col_sums: Floats) -> bool:
    """Two tests that spare most dense matrices a flow over all their entries. False decides nothing."""
    # Only a block of zeros whose row and column sums reach the total can force another entry to be zero.
    with np.errstate(under="ignore"):
        row_weights, col_weights = row_sums / row_sums.max(), col_sums / row_sums.max()
    if _bit_rows.zero_blocks_are_light(pattern.bits, row_weights, col_weights, (1 - 1e-6) * row_weights.sum()):
        return True
    # More entries never split a block.
    if (bits := _bit_rows.thinned(pattern.bits, SAMPLED_ENTRIES * max(pattern.shape))) is not None:
        with suppress(NoSolutionError):
            sample, sums = BitRows(bits, pattern.shape[1]).to_lists(), np.concatenate([row_sums, col_sums])
            return _flow_labels(sample, sums, _tolerance(row_sums, col_sums))[0] == 1
    return False


def _tolerance(row_sums: Floats, col_sums: Floats) -> float:
    """The relative error to allow in each sum: none for integers that float64 adds exactly."""
    unit = max(row_sums.max(), col_sums.max())
    is_exact = unit < 2**53 and row_sums.sum() == col_sums.sum() < 2**53
    if is_exact and all((sums == np.rint(sums)).all() for sums in (row_sums, col_sums)):
        return 0.0
    with np.errstate(under="ignore"):
        return ROUNDING + abs(float((row_sums / unit).sum() / (col_sums / unit).sum()) - 1)


def _scales(sums: Floats) -> Floats:
    """The bounds of groups of sums that lie far apart, or nothing if there is one group."""
    exponents = np.flatnonzero(np.bincount(np.frexp(sums)[1] + 1074)) - 1074
    gaps = exponents[:-1][np.diff(exponents) > SCALE_GAP]
    return np.array([0, *(2.0**exponent for exponent in gaps.tolist()), np.inf] if len(gaps) else [])


def _find_flow(
    pattern: Lists, sums: Floats, tolerance: float
) -> tuple[Ints, Ints, Floats, tuple[bool, Bools, Bools] | None]:
    """Call the kernel, renumbering a long thin pattern so that its rows are served from one end to the other.

    Any other order leaves surpluses and gaps, which cancel only over long distances.
    """
    row_sums, col_sums, scales = sums[: pattern.shape[0]], sums[pattern.shape[0] :], _scales(sums)
    orders = _lists.banded_order(pattern.indptr, pattern.indices, pattern.shape[1], LONG)
    if orders is None:
        return _max_flow.max_flow(pattern.indptr, pattern.indices, row_sums, col_sums, tolerance, scales)
    row_order, col_order = orders
    new_row, new_col = _matching.inverse(row_order, len(row_order)), _matching.inverse(col_order, len(col_order))
    band = pattern.take_rows(row_order).transposed().take_rows(col_order).transposed()
    col_indptr, rows, amounts, cut = _max_flow.max_flow(
        band.indptr, band.indices, row_sums.take(row_order), col_sums.take(col_order), tolerance, scales
    )
    if cut is not None:
        rows_want_more, in_rows, in_cols = cut
        cut = rows_want_more, in_rows.take(new_row), in_cols.take(new_col)
    by_col = Sparse(col_indptr, rows, amounts, len(row_order)).take(new_col, np.arange(len(row_order)))
    return by_col.indptr, row_order.take(by_col.indices), by_col.data, cut


class _Flow:
    """One matrix with the given sums. Another can use an entry exactly when it is on a cycle of the residual graph.

    That graph's nodes are the rows and then the columns. Each entry is an arc, and each flow is an arc back.
    """

    def __init__(self, pattern: Lists, sums: Floats, tolerance: float) -> None:
        col_indptr, rows, amounts, cut = _find_flow(pattern, sums, tolerance)
        if cut is not None:
            raise _refusal(*cut)
        self.pattern, self.col_indptr, self.rows, self.amounts = pattern, col_indptr, rows, amounts

    def ends(self, chosen: Ints) -> tuple[Ints, Ints]:
        """The two nodes of each chosen flow."""
        return self.rows[chosen], self.pattern.shape[0] - 1 + self.col_indptr.searchsorted(chosen, "right")

    def residual_labels(self, is_counted: Bools) -> tuple[int, Ints]:
        """The strong components of the residual graph, with arcs back for the marked flows alone."""
        counted, pattern = np.flatnonzero(is_counted), self.pattern
        indptr = np.concatenate([pattern.indptr[:-1], len(self.rows) + counted.searchsorted(self.col_indptr)])
        indices = np.concatenate([pattern.indices + pattern.shape[0], self.rows[counted]])
        return Lists(indptr, indices, sum(pattern.shape)).strong_labels()


def _flow_labels(pattern: Lists, sums: Floats, tolerance: float, retries: int = 3) -> tuple[int, Ints]:
    """The blocks of the rows and then the columns, leaving out flows that may be nothing but rounding."""
    flow, n_rows = _Flow(pattern, sums, tolerance), pattern.shape[0]
    with np.errstate(under="ignore"):
        rounding = FLOW_ROUNDING * tolerance * sums
    is_real = flow.amounts > rounding[:n_rows].sum()
    count, labels = flow.residual_labels(is_real)
    if count == 1 or not len(small := np.flatnonzero((flow.amounts > 0) & ~is_real)):
        return count, labels

    # These flows could be rounding in the whole problem, so each is judged against the blocks that it joins.
    small = small[np.argsort(-flow.amounts[small], kind="stable")]
    (rows, cols), amounts = flow.ends(small), flow.amounts[small]
    is_real[small] = _max_flow.join_significant(labels[rows], labels[cols], amounts, sum_by(labels, rounding))
    count, labels = flow.residual_labels(is_real)
    is_missed = (labels[rows] != labels[cols]) & (amounts > np.minimum(rounding[rows], rounding[cols]))
    if not is_missed.any():
        return count, labels

    # A flow that was left out matters to a small sum. Either the blocks can do without it, or it is real.
    if retries:
        with suppress(NoSolutionError):
            inside = pattern.within(labels[:n_rows], labels[n_rows:])
            n_inner, inner = _flow_labels(inside, sums, tolerance, retries - 1)
            pairs = labels.astype(np.int64) * n_inner + inner  # ordered by the outer label, and then by the inner
            return n_inner, np.unique(pairs, return_inverse=True)[1].astype(np.int32)
    is_real[small[is_missed]] = True
    return flow.residual_labels(is_real)


def _refusal(rows_want_more: bool, in_rows: Bools, in_cols: Bools) -> NoSolutionError:
    lead = "no matrix with this pattern has these sums"
    if rows_want_more:
        return shortage(lead, in_rows, in_cols)
    return shortage(lead, ~in_rows, ~in_cols, by_columns=True)
