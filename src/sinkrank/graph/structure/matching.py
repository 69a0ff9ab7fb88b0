"""Largest sets of entries with no two in the same row or column."""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import NoSolutionError, named
from sinkrank.graph.structure import _matching
from sinkrank.graph.structure.patterns import Pattern, checked_pattern
from sinkrank.matrix.labels import Labels, labels_of
from sinkrank.results import Bools, Ints, Labelled, labels_at, result


@result
class Matching(Labelled):
    """A maximum matching, and the proof that none is larger. ``to_frame`` gives a line for each pair.

    Attributes
    ----------
    size : int
        The number of pairs, which is the structural rank.
    rows, cols : ndarray of int
        Row ``rows[k]`` is matched to column ``cols[k]``, and ``rows`` increases.
    cover_rows, cover_cols : ndarray of int
        Koenig's cover: ``size`` lines in all, in one of which every entry of the matrix lies.
    labels : Labels or None
        The labels of the ``rows`` and the ``cols``, if the input was a frame or a graph.

    Examples
    --------
    >>> found = max_matching([[1, 0], [1, 0]])
    >>> found.size, found.cover_rows.tolist(), found.cover_cols.tolist()
    (1, [], [0])
    """

    size: int
    rows: Ints
    cols: Ints
    cover_rows: Ints
    cover_cols: Ints
    labels: Labels | None = field(default=None, repr=False)

    def _columns(self) -> dict[str, Any]:
        return pairs_by_label(self.labels, self.rows, self.cols)


def max_matching(A: Any) -> Matching:
    """Match as many rows as possible to distinct columns, among the nonzero entries.

    Parameters
    ----------
    A : matrix or graph
        Of any shape, real or complex. Only the positions of its nonzero entries matter.

    Returns
    -------
    Matching
        The pairs, and a cover of the entries by as many lines.

    Notes
    -----
    Usually takes a few passes over the E entries, and O(E sqrt(n)) time at worst.

    References
    ----------
    Hopcroft and Karp, An n^(5/2) algorithm for maximum matchings in bipartite graphs, SIAM Journal on Computing 2,
    1973.

    Examples
    --------
    >>> max_matching([[1, 0, 0], [1, 0, 0], [1, 1, 0]])
    Matching(size=2, rows=[0, 2], cols=[0, 1], cover_rows=[2], cover_cols=[0])
    """
    pattern = checked_pattern(A)
    row_mates, is_complete = pattern.match()
    if is_complete:
        del pattern  # so that the result can reuse its memory
        return Matching(*_matching.of_every_row(row_mates), labels_of(A))
    col_mates = _matching.inverse(row_mates, pattern.shape[1])
    return Matching(*_matching.certificate(row_mates, pattern.alternating_reach(row_mates, col_mates)), labels_of(A))


def pairs_by_label(labels: Labels | None, rows: Ints, cols: Ints) -> dict[str, Any]:
    """The columns of a table with a line for each pair."""
    row_labels, col_labels = labels or (None, None)
    return {"row": labels_at(row_labels, rows), "col": labels_at(col_labels, cols)}


def mates(pattern: Pattern) -> tuple[Ints, Ints]:
    """The column of each row and the row of each column in a maximum matching, or -1."""
    row_mates = pattern.match()[0]
    return row_mates, _matching.inverse(row_mates, pattern.shape[1])


def hall_violator(pattern: Pattern, row_mates: Ints, col_mates: Ints) -> tuple[Bools, Bools]:
    """Mark the rows that some maximum matching leaves out, and the fewer columns that they reach."""
    in_rows, in_cols = row_mates < 0, pattern.alternating_reach(row_mates, col_mates)
    in_rows[col_mates[in_cols]] = True
    return in_rows, in_cols


def shortage(lead: str, in_rows: Bools, in_cols: Bools, *, by_columns: bool = False) -> NoSolutionError:
    """The error for rows that need more than the only columns they reach can take.

    The other columns then need more than the other rows can give, and the message says that if it is much shorter.
    """
    rows, cols = np.flatnonzero(in_rows), np.flatnonzero(in_cols)
    if by_columns or len(rows) > max(2 * (len(in_cols) - len(cols)), 6):
        cause = reaching_only(np.flatnonzero(~in_cols), np.flatnonzero(~in_rows), are_rows=False)
    else:
        cause = reaching_only(rows, cols, are_rows=True)
    return NoSolutionError(f"{lead}: {cause}", rows=rows, cols=cols)


def reaching_only(lines: Ints | list[Any], others: Ints | list[Any], *, are_rows: bool) -> str:
    """Say that some rows reach only certain columns, or the reverse."""
    noun, other_noun = ("row", "column") if are_rows else ("column", "row")
    verb = "reaches" if len(lines) == 1 else "reach"
    return f"{named(noun, lines)} {verb} {'only ' if len(others) else ''}{named(other_noun, others)}"


def perfect_mates(pattern: Pattern) -> tuple[Ints, Ints]:
    """The mates in a perfect matching of a square pattern, or ``NoSolutionError`` with the rows that prevent one."""
    row_mates, col_mates = mates(pattern)
    if row_mates.min(initial=0) < 0:
        raise shortage("no perfect matching exists", *hall_violator(pattern, row_mates, col_mates))
    return row_mates, col_mates
