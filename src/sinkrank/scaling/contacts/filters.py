"""Which bins to leave out: those that are poorly covered, and those that no weights could balance."""

import numpy as np

from sinkrank.graph.structure.properties import dulmage_mendelsohn
from sinkrank.matrix import Sparse
from sinkrank.results import Bools, Floats, Ints, sum_by
from sinkrank.scaling.contacts._triangle import Triangle


def low_coverage(coverage: Floats, chromosomes: list[slice], mad_max: float) -> Bools:
    """The MAD-max filter: bins whose log coverage is over ``mad_max`` median absolute deviations below the median.

    Coverage is first divided by the median of its chromosome, so that one with fewer copies is not lost whole.
    """
    if not (mad_max and coverage.any()):
        return np.zeros(len(coverage), bool)
    relative = np.full(len(coverage), np.nan)
    for span in chromosomes:
        if (own := coverage[span]).any():
            relative[span] = own / np.median(own[own > 0])
    logs = np.log(relative[relative > 0])
    middle = np.median(logs)
    is_low: Bools = relative < np.exp(middle - mad_max * np.median(abs(logs - middle)))
    return is_low


def rows_of(block: Triangle, is_row: Bools, is_kept: Bools, n_partners: Floats) -> Sparse:
    """The marked rows of the whole symmetric matrix on the kept bins, renumbered. Each has ``n_partners`` entries."""
    rows, cols, counts = block.links(is_row.view(np.uint8), is_kept.view(np.uint8), int(n_partners[is_row].sum()))
    row_number, col_number = (mask.cumsum(dtype=np.int32) - 1 for mask in (is_row, is_kept))
    return Sparse.from_triples(row_number[rows], col_number[cols], counts, (row_number[-1] + 1, col_number[-1] + 1))


def overdrawing(matrix: Sparse, col_entries: Floats) -> Ints:
    """Among some rows of a symmetric matrix, those that stop it from being balanced.

    If k rows have entries in only k columns, they use up those columns' sums, and any other entry there must vanish.
    With fewer columns, the sums cannot be met at all. Such rows form a block of the Dulmage-Mendelsohn form that no
    entry leaves. ``col_entries`` counts the entries of each column in the whole matrix.
    """
    form = dulmage_mendelsohn(matrix)
    heights, widths = np.diff(form.row_bounds), np.diff(form.col_bounds)
    row_block, col_block = np.empty(matrix.shape[0], np.intp), np.empty(matrix.shape[1], np.intp)
    row_block[form.row_order], col_block[form.col_order] = (np.arange(form.count).repeat(n) for n in (heights, widths))
    sources = row_block[matrix.entry_rows()]
    is_left = np.bincount(sources[sources != col_block[matrix.indices]], minlength=form.count) > 0
    is_entered = sum_by(col_block, col_entries, form.count) > np.bincount(sources, minlength=form.count)
    return np.flatnonzero(((heights > widths) | ((heights == widths) & is_entered & ~is_left))[row_block])
