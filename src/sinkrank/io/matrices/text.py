"""Matrices in plain text: how to tell an edge list from a dense table, and the reading of the latter."""

import re
from collections import Counter
from itertools import compress

import numpy as np

from sinkrank.errors import InputError, counted, named
from sinkrank.io.matrices.cells import Columns, parsed
from sinkrank.io.matrices.edge_lists import ambiguity, headed_columns, read_edge_list
from sinkrank.io.matrices.entries import MatrixFile, size_of
from sinkrank.io.matrices.top import Top, are_whole, are_words
from sinkrank.io.sources import Source
from sinkrank.matrix.totals import find_totals
from sinkrank.results import Floats
from sinkrank.spelling import texts

Labels = tuple[str, ...]

_OF_A_GRAPH = re.compile(r"\b(nodes|edges|graph)\b|^% *a?sym\b", re.IGNORECASE)  # as SNAP and KONECT comment
_REMARKS_HEADING = re.compile("(note|remark|comment)s?", re.IGNORECASE)
_REMARK = re.compile(r"(?!(na|n/a|nan|null|none)$)[^\W\d].*", re.IGNORECASE)


def read_plain(source: Source, absent: float, is_square: bool = False) -> MatrixFile:
    """Read a dense table or an edge list, whichever the top of the file shows it to be.

    If the matrix ``is_square``, a narrow table of whole numbers can only be a list.
    """
    top = Top(source)
    first, width = top.rows[0], top.filled_width
    headed = headed_columns(top)
    if top.counts or (headed and len(first[headed[0]]) > 1):  # single letters may as well be nodes
        return read_edge_list(top)
    has_header = are_words(first[1:width]) and len(top.rows) > 1
    has_corner = not first[0] or len(first) != top.width or (width > 2 and has_header and _repeats_row_names(top))
    if width < 2 or has_corner:
        return read_dense(top, absent)

    tails, heads = top.column(0, has_header), top.column(1, has_header)
    are_numbers = all(map(str.isdigit, tails + heads))
    is_announced = top.is_numbered or any(map(_OF_A_GRAPH.search, top.comments))
    if (is_announced and are_numbers) or (top.is_numbered and width <= 3):
        return read_edge_list(top)
    if width > 3 or (width == 3 and are_words(top.column(2, has_header))):
        return read_dense(top, absent)
    if any(are_words([cell]) for cell in heads):
        return read_edge_list(top)
    if not all(map(str.isdigit, heads)) or not (are_numbers or are_words(tails[:1])):
        return read_dense(top, absent)
    if not is_square and (not are_numbers or len(tails) == width):
        raise ambiguity(len(tails), width)
    has_fractions = width == 3 and not has_header and not all(map(str.isdigit, top.column(2)))
    return read_edge_list(top, is_sure=is_square or has_fractions)


def _repeats_row_names(top: Top) -> bool:
    """Whether the first row, after its corner, has what the first column has below it."""
    names, below = top.rows[0][1 : top.filled_width], top.column(0, 1)
    return len(below) == len(set(below)) >= min(len(names), 5) > 0 and set(below) <= set(names)


def read_dense(top: Top, absent: float) -> MatrixFile:
    header = _header(top)
    worded = _worded_columns(top, header)
    # The names are in the column of words that repeats the headings, or else in the first that tells the rows apart.
    below = {k: top.column(k, bool(header)) for k in worded}
    distinct = [k for k in worded if k == 0 or len(set(below[k]) - {""}) == len(top.rows) - bool(header)]
    label = sorted(distinct, key=lambda k: not set(below[k]) <= set(header))[:1]
    numbers = [k for k in range(top.width) if k not in worded]
    if not numbers:
        raise InputError("the file holds no numbers; if it is a list of arcs, head two of its columns from and to")
    cells = top.read(Columns(top.width, label, numbers, may_be_empty=True), bool(header))
    matrix, notes = cells.numbers, list(top.notes)
    names, places = cells.labels() if label else ((), [])
    row_names = [names[k] for column in places for k in column.tolist()]
    col_names = [header[k] for k in numbers] if header else []
    if unused := [header[k] if header else k + 1 for k in worded if k not in label]:
        notes.append(f"{named('column', unused)} not used")

    is_empty = np.isnan(matrix)
    if is_empty.any() and (header or label or len(matrix) != top.width):  # else the empty cells complete a square
        is_row = ~is_empty.all(axis=1) | bool(label)
        n_columns = len(numbers) - int(is_empty[:, -1].all() and not any(col_names[-1:]))
        dropped = {"empty row": int((~is_row).sum()), "empty column": len(numbers) - n_columns}
        notes += [f"{counted(count, what)} left out" for what, count in dropped.items() if count]
        matrix, is_empty, col_names = matrix[is_row, :n_columns], is_empty[is_row, :n_columns], col_names[:n_columns]
    if is_empty.any():
        matrix[is_empty] = absent
        notes.append(f"{counted(is_empty.sum(), 'empty cell')} taken for {absent:g}")
    return _labelled(matrix, tuple(row_names), tuple(col_names), notes)


def _header(top: Top) -> list[str]:
    """A heading for each column, or none. A header has an empty or missing corner, or else words above numbers."""
    first = top.rows[0]
    if len(top.rows) == 1:
        return []
    if len(first) == top.width - 1 and not are_whole(first[:1]):
        return ["", *texts(first)]
    is_numbered = first[1 : top.filled_width] == list(map(str, range(top.filled_width - 1)))
    has_index = not first[0] and (_repeats_row_names(top) or (is_numbered and top.rows[1][0] == "0"))
    headed = [k for k in range(len(first) > 1, len(first)) if first[k]]
    has_words = are_words([first[k] for k in headed]) and not all(are_words(top.column(k, 1)) for k in headed)
    if (has_index or has_words) and len(first) != top.width:
        raise InputError(f"line {top.lines[0]} has {counted(len(first), 'cell')}, but the next has {top.width}")
    return texts(first) if has_index or has_words else []


def _worded_columns(top: Top, header: list[str]) -> list[int]:
    """The columns of names or remarks. Past the first, words that stand for a missing number are neither."""
    is_corner = bool(header) and (not header[0] or _repeats_row_names(top))
    worded = [0] if is_corner or are_words(top.column(0, bool(header))) else []
    if len(top.rows[-1]) == top.width and parsed(top.rows[-1][1:]) is not None:  # the usual case, and quick to see
        return worded
    for k in range(1, top.width):
        cells = list(filter(None, top.column(k, bool(header))))
        is_headed_so = bool(header) and not cells and _REMARKS_HEADING.fullmatch(header[k])
        if is_headed_so or (are_words(cells) and any(map(_REMARK.fullmatch, cells))):
            worded.append(k)
    return worded


def _labelled(matrix: Floats, row_names: Labels, col_names: Labels, notes: list[str]) -> MatrixFile:
    """Leave out totals and, where rows and columns are the same nodes, put the columns in the rows' order."""
    for kind, names in (("row", row_names), ("column", col_names)):
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise InputError(f"{count} {kind}s are named {name!r}, but each needs a name of its own")
    is_total_row, is_total_col = find_totals(matrix, row_names, col_names, "rename it")
    if is_total_row.any() or is_total_col.any():
        notes += [f"row {name!r} left out" for name in compress(row_names, is_total_row)]
        notes += [f"column {name!r} left out" for name in compress(col_names, is_total_col)]
        matrix = matrix[np.ix_(~is_total_row, ~is_total_col)]
        row_names, col_names = tuple(compress(row_names, ~is_total_row)), tuple(compress(col_names, ~is_total_col))
    parts = [part for part, names in (("a header", col_names), ("row names", row_names)) if names]
    reading = "; ".join([f"a dense table, {size_of(matrix)}, with {' and '.join(parts) or 'no header'}", *notes])
    if matrix.shape[0] != matrix.shape[1]:
        return MatrixFile(matrix, None, reading, row_names or None, col_names or None)
    if not (row_names and col_names):
        return MatrixFile(matrix, row_names or col_names or None, reading)
    for spelling in (str, str.casefold):
        place = {spelling(name): k for k, name in enumerate(col_names)}
        if len(place) == len(matrix) and place.keys() == set(map(spelling, row_names)):
            return MatrixFile(matrix.take([place[spelling(name)] for name in row_names], axis=1), row_names, reading)
    stray = next(name for name in row_names if name not in col_names)
    return MatrixFile(matrix, None, f"{reading}; no column is named {stray!r}, as a row is", row_names, col_names)
