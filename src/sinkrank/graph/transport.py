"""Whether a pattern can have given row and column sums, and which of its entries can then be positive."""

import numpy as np

from sinkrank.errors import NoSolutionError, named
from sinkrank.graph import _transport
from sinkrank.graph.matching import perfect_mates, reach_only
from sinkrank.graph.patterns import Lists, Pattern, pattern_of
from sinkrank.matrix import Matrix
from sinkrank.results import Bools, Floats, Ints, result

ROUNDING = 5e-14  # sums that are not integers are taken to be uncertain by this much, relatively
FLOW_ROUNDING = 4  # a row and a column may each be off by twice the tolerance, and a false flow by both together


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
    pattern = pattern_of(matrix)
    n_rows, n_cols = pattern.shape
    if row_sums is None or col_sums is None or n_rows == n_cols == 0:
        return unit_blocks(pattern)
    row_sums, col_sums = np.ascontiguousarray(row_sums, np.float64), np.ascontiguousarray(col_sums, np.float64)
    if row_sums.min() == row_sums.max() and col_sums.min() == col_sums.max():
        if n_rows == n_cols:
            return unit_blocks(pattern)
        return _flow_blocks(pattern.to_lists(), np.full(n_rows, float(n_cols)), np.full(n_cols, float(n_rows)))
    return _flow_blocks(pattern.to_lists(), row_sums, col_sums)


def unit_blocks(pattern: Pattern) -> ScalingBlocks:
    """The fully indecomposable blocks of a square pattern: its strong components, once a matching is the diagonal."""
    row_mates, col_mates = perfect_mates(pattern)
    count, labels = pattern.strong_labels(col_mates)
    return ScalingBlocks(count, labels.take(row_mates) if count > 1 else labels.copy(), labels)


def _tolerance(row_sums: Floats, col_sums: Floats) -> float:
    """The relative error to allow in each sum: none for integers that float64 adds exactly."""
    unit = max(row_sums.max(), col_sums.max())
    if unit < 2**53 and row_sums.sum() == col_sums.sum() < 2**53:
        if all((sums == np.rint(sums)).all() for sums in (row_sums, col_sums)):
            return 0.0
    with np.errstate(under="ignore"):
        return ROUNDING + abs(float((row_sums / unit).sum() / (col_sums / unit).sum()) - 1)


def _flow_blocks(pattern: Lists, row_sums: Floats, col_sums: Floats) -> ScalingBlocks:
    """Given one flow with these sums, another can use an entry exactly when it lies on a cycle of the residual graph."""
    n_rows, n_cols = pattern.shape
    tolerance = _tolerance(row_sums, col_sums)
    col_indptr, flow_rows, flows, obstacle = _transport.route(
        pattern.indptr, pattern.indices, row_sums, col_sums, tolerance
    )
    if obstacle is not None:
        raise _refusal(*obstacle)

    def residual_labels(reversible: Ints) -> tuple[int, Ints]:
        indptr = np.concatenate([pattern.indptr[:-1], len(flows) + reversible.searchsorted(col_indptr)])
        indices = np.concatenate([pattern.indices + n_rows, flow_rows[reversible]])
        return Lists(indptr, indices, n_rows + n_cols).strong_labels()

    with np.errstate(under="ignore"):
        rounding = FLOW_ROUNDING * tolerance * np.concatenate([row_sums, col_sums])
    is_reversible = flows > rounding[:n_rows].sum()
    count, labels = residual_labels(np.flatnonzero(is_reversible))
    if count > 1 and len(small := np.flatnonzero((flows > 0) & ~is_reversible)):
        # These flows could be rounding in the whole problem, so each is judged against the blocks that it joins.
        small = small[np.argsort(-flows[small], kind="stable")]
        ends = labels[flow_rows[small]], labels[n_rows - 1 + col_indptr.searchsorted(small, "right")]
        is_reversible[small] = _transport.join_significant(*ends, flows[small], np.bincount(labels, rounding) / 2)
        count, labels = residual_labels(np.flatnonzero(is_reversible))
    return ScalingBlocks(count, labels[:n_rows], labels[n_rows:])


def _refusal(rows_want_more: bool, in_rows: Bools, in_cols: Bools) -> NoSolutionError:
    rows, cols = np.flatnonzero(in_rows), np.flatnonzero(in_cols)
    if rows_want_more:
        cause = reach_only(rows, cols) + (", whose sums are too small" if len(cols) else "")
    else:
        cause = f"{named('column', cols)} can be reached from "
        cause += f"only {named('row', rows)}, whose sums are too small" if len(rows) else "no row"
        rows, cols = np.flatnonzero(~in_rows), np.flatnonzero(~in_cols)
    return NoSolutionError(f"no matrix with this pattern has these sums: {cause}", rows=rows, cols=cols)
