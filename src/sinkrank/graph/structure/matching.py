"""Largest sets of entries with no two in the same row or column."""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import NoSolutionError, named
from sinkrank.graph.structure import _matching
from sinkrank.graph.structure.patterns import Pattern, checked_pattern
from sinkrank.matrix.labels import Labels, labels_of
from sinkrank.results import Bools, Ints, result


@result
class Matching:
    """The ``size`` entries ``(rows[k], cols[k])``, by increasing row, and the proof that no matching is larger.

    Every entry of the matrix lies in one of ``cover_rows`` or ``cover_cols``, and there are ``size`` of these lines.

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


def max_matching(A: Any) -> Matching:
    """Return a maximum matching of rows to columns among the nonzero entries of ``A``, with Koenig's cover.

    Its size is the structural rank. Usually takes a few passes over the E entries, and O(E sqrt(n)) time at worst.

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


def reaching_only(lines: Ints, others: Ints, *, are_rows: bool) -> str:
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
