"""Matrices in plain text: dense tables and edge lists, and how to tell one from the other."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from sinkrank.data.names import Coded, Names, encode
from sinkrank.data.tabular.cells import texts as tidied
from sinkrank.data.tabular.doubts import with_doubts
from sinkrank.data.tabular.headings import is_total
from sinkrank.errors import InputError, counted
from sinkrank.io.entries import MatrixFile, assembled, check_shape, size_of
from sinkrank.io.lines import Cells, read_lines
from sinkrank.io.sources import Source
from sinkrank.io.text_tables import TextTable, are_whole, are_words, text_table
from sinkrank.results import Floats, Ints

_HEADINGS = tuple(
    re.compile(rf"({words})[ _]?(node)?[ _]?(id)?", re.IGNORECASE)
    for words in (
        "from|source|src|tail|origin|row|i|u|node_?1|bin_?1",
        "to|target|dst|dest|head|destination|col|column|j|v|node_?2|bin_?2",
        "weight|value|count|cost|rate|probability",
    )
)
_Labels = tuple[str, ...] | None
_MOST_TINY_ROWS, _MOST_TABLE_ROWS = 10, 100
_TOTALS_ROUNDING = 0.03


def read_plain(source: Source, absent: float) -> MatrixFile:
    """Read a dense table or an edge list, whichever it is."""
    return _read(source, absent, _either)


def read_dense(source: Source, absent: float) -> MatrixFile:
    return _read(source, absent, _dense)


def read_edges(source: Source, absent: float) -> MatrixFile:
    return _read(source, absent, _edges)


def _read(source: Source, absent: float, layout: Callable[[TextTable, float], MatrixFile]) -> MatrixFile:
    return read_lines(source, lambda lines: layout(text_table(lines, source.suffix), absent))


def _either(text: TextTable, absent: float) -> MatrixFile:
    return _edges(text, absent) if _is_edge_list(text) else _dense(text, absent)


def _edge_columns(header: list[str]) -> list[int] | None:
    """Where a header puts from, to and the weight, if it is the header of an edge list."""
    tails, heads, weights = ([k for k, cell in enumerate(header) if word.fullmatch(cell)] for word in _HEADINGS)
    if len(tails) != 1 or len(heads) != 1:
        return None
    others = [k for k in range(len(header)) if k not in tails + heads]
    weights = others if len(others) <= 1 else weights
    return tails + heads + weights if len(weights) == min(len(others), 1) else None


def _is_edge_list(text: TextTable) -> bool:
    first, width = text.first, text.rest.width
    if text.n_nodes is not None:
        return True
    if (columns := _edge_columns(first)) and len(first[columns[0]]) > 1:  # single letters may as well be nodes
        return True
    if width not in (2, 3) or len(first) != width or not first[0]:
        return False
    if width == 3 and are_words(first[1:]) and _repeats_row_names(text):
        return False
    if text.is_numbered:
        return True
    has_header = are_words(first[1:]) and bool(text.rest.flat)
    rows = text.rows(with_first=not has_header)
    if not all(map(str.isdigit, heads := rows.spellings(1))):
        return any(are_words([cell]) for cell in heads)
    has_row_names = are_words(rows.flat[:1])
    if not has_row_names and not all(map(str.isdigit, rows.spellings(0))):
        return False
    if rows.n_rows == width or has_row_names or not _are_nodes(rows, has_header):
        raise InputError(
            f"{counted(rows.n_rows, 'row')} of {width} cells could be a dense matrix or an edge list; "
            "say 'dense' or 'edges' with format= (--input-format)"
        )
    return True


def _are_nodes(rows: Cells, has_header: bool) -> bool:
    """Whether whole numbers in the first two columns look like the ends of arcs rather than like counts."""
    if rows.width == 3 and not has_header and not all(map(str.isdigit, rows.spellings(2))):
        return True
    names, (tails, heads) = _ends(rows, [0, 1])
    n_repeats = np.count_nonzero(np.diff(np.sort(tails.astype(np.int64) * len(names) + heads)) == 0)
    if rows.n_rows > _MOST_TABLE_ROWS:
        return bool(n_repeats < 0.1 * rows.n_rows)
    if has_header or n_repeats or rows.n_rows <= _MOST_TINY_ROWS or _counts_up([names[k] for k in tails]):
        return False
    return _counts_up(list(names))


def _counts_up(nodes: list[Any]) -> bool:
    """Whether these run 0, 1, 2 or 1, 2, 3 and so on."""
    return any(nodes == list(range(first, first + len(nodes))) for first in (0, 1))


def _repeats_row_names(text: TextTable) -> bool:
    """Whether the first row, after its corner, has what the first column has below it."""
    names, rest = text.first[1:], text.rest
    return (
        rest.n_rows == len(names) and set(rest.spellings(0)) <= set(names) and sorted(names) == sorted(rest.column(0))
    )


def _edges(text: TextTable, absent: float) -> MatrixFile:
    first, rest = text.first, text.rest
    columns = _edge_columns(first) if len(first) == rest.width and are_words(first) else None
    if columns is None and rest.width not in (2, 3):
        raise InputError(f"an edge list has 2 or 3 cells on a line (from, to, weight), but this has {rest.width}")
    has_header = columns is not None or (len(first) == rest.width and _heads_numbers(first, rest))
    cells, columns = text.rows(with_first=not has_header), columns or list(range(rest.width))
    if not cells.flat:
        raise InputError("the file holds a header but no entries")
    values = cells.values(columns[2]) if len(columns) == 3 else np.ones(cells.n_rows)
    names, n, tails, heads = _nodes(cells, columns[:2], text)
    matrix = assembled(tails, heads, values, (n, n), absent)
    roles = ", ".join(first[k] for k in columns) if has_header else "from, to" + ", weight" * (len(columns) == 3)
    notes = [f"an edge list ({roles}) of {counted(n, 'node')} and {counted(matrix.size, 'arc')}", *text.notes]
    notes += [f"{counted(len(values) - matrix.size, 'repeat')} added up"] * (matrix.size < len(values))
    return MatrixFile(matrix, names, with_doubts("; ".join(notes), names or ()))


def _heads_numbers(first: list[str], rest: Cells) -> bool:
    """Whether the first row has a word above the weights, or nothing but words above nothing but whole numbers."""
    if are_words(first[2:]):
        return True
    return are_words(first) and bool(rest.flat) and all(are_whole(rest.spellings(k)) for k in range(rest.width))


def _nodes(cells: Cells, columns: list[int], text: TextTable) -> tuple[Names | None, int, Ints, Ints]:
    """The names, their number, and each line's two ends. Nodes that are numbered 0, 1, 2 and so on have no names."""
    if text.is_numbered:
        tails, heads = (cells.indices(k, 0, 10**18 if text.n_nodes is None else text.n_nodes) for k in columns)
        n = text.n_nodes or int(max(tails.max(initial=-1), heads.max(initial=-1))) + 1
        check_shape((n, n), len(tails))
        return None, n, tails, heads
    names, (tails, heads) = _ends(cells, columns)
    return None if names == range(len(names)) else tuple(names), len(names), tails, heads


def _ends(cells: Cells, columns: list[int]) -> tuple[Names | range, list[Ints]]:
    """The sorted nodes of two columns, which are numbers if all are whole, and each line's places among them."""
    if all(are_whole(cells.spellings(k)) for k in columns):
        return encode({f"column {k}": cells.indices(k, 0, 10**18) for k in columns})
    ends = {}
    for k in columns:
        codes, texts = cells.coded(k)
        if "" in texts:
            line = cells.line_of(int((codes == texts.index("")).argmax()))
            raise InputError(f"line {line}, column {k + 1} is empty, but it must name a node")
        ends[f"column {k}"] = Coded(codes, tidied(texts))
    return encode(ends)


def _dense(text: TextTable, absent: float) -> MatrixFile:
    first, rest = text.first, text.rest
    lacks_corner = len(first) == rest.width - 1 and not are_whole(first[:1])
    repeats_names = bool(rest.flat) and _repeats_row_names(text)
    has_index = not first[0] and all(first[1:]) and repeats_names
    counts_off = not first[0] and first[1:] == [str(k) for k in range(rest.width - 1)] and rest.flat[:1] == ["0"]
    has_header = bool(rest.flat) and (lacks_corner or has_index or counts_off or are_words(first[1:] or first))
    cells = text.rows(with_first=not has_header or len(first) + lacks_corner != rest.width)
    has_labels = (has_header and (lacks_corner or not first[0] or repeats_names)) or are_words(cells.spellings(0))
    if cells.width == has_labels:
        raise InputError("the file holds no numbers")
    matrix, n_empty = cells.floats(range(has_labels, cells.width), absent)
    row_names = tuple(tidied(cells.column(0))) if has_labels else None
    col_names = tuple(tidied(first[-matrix.shape[1] :])) if has_header else None
    notes = [*text.notes, *[f"{counted(n_empty, 'empty cell')} taken for {absent:g}"] * bool(n_empty)]
    return _labelled(matrix, row_names, col_names, notes)


def _share_off(rows: Floats) -> float:
    """The share of the last row that does not add up the others, as nearly as printed totals do."""
    entries = np.where(np.isfinite(rows), rows, 0) / len(rows)
    sums, sizes = entries[:-1].sum(axis=0), abs(entries[:-1]).sum(axis=0)
    is_off = abs(entries[-1] - sums) > _TOTALS_ROUNDING * sizes
    return float(is_off.sum() / max(np.count_nonzero(is_off | (sizes > 0)), 1))


def _totals(matrix: Floats, row_names: _Labels, col_names: _Labels) -> dict[str, str]:
    """The names of the last "row" and "column", where they are totals. ``All``, as pandas writes, may be a node."""
    ends = {kind: names[-1] for kind, names in (("row", row_names), ("column", col_names)) if names and len(names) > 1}
    lines = {"row": matrix, "column": matrix.T}
    all_adds_up = not any(_share_off(lines[kind]) for kind, name in ends.items() if name == "All")
    totals = {kind: name for kind, name in ends.items() if is_total(name) or (name == "All" and all_adds_up)}
    for kind, name in totals.items():
        if _share_off(lines[kind][:, :-1] if len(totals) == 2 else lines[kind]) >= 0.5:
            raise InputError(
                f"{kind} {name!r} does not add up the others; delete it if it holds totals, or else rename it"
            )
    return totals


def _labelled(matrix: Floats, row_names: _Labels, col_names: _Labels, notes: list[str]) -> MatrixFile:
    """Leave out totals and, where rows and columns are the same nodes, put the columns in the rows' order."""
    for kind, found in (("row", row_names), ("column", col_names)):
        for name, count in Counter(found).most_common(1):
            if count > 1:
                raise InputError(f"{count} {kind}s are named {name!r}, but each needs a name of its own")
    totals = _totals(matrix, row_names, col_names)
    notes += [f"{kind} {name!r} left out" for kind, name in totals.items()]
    if row_names and "row" in totals:
        matrix, row_names = matrix[:-1], row_names[:-1]
    if col_names and "column" in totals:
        matrix, col_names = matrix[:, :-1].copy(), col_names[:-1]
    parts = [part for part, found in (("a header", col_names), ("row names", row_names)) if found]
    reading = "; ".join([f"a dense table, {size_of(matrix)}, with {' and '.join(parts) or 'no header'}", *notes])
    if matrix.shape[0] != matrix.shape[1]:
        return MatrixFile(matrix, None, reading, row_names, col_names)
    if not (row_names and col_names):
        return MatrixFile(matrix, row_names or col_names, reading)
    for spelling in (str, str.casefold):
        place = {spelling(name): k for k, name in enumerate(col_names)}
        if len(place) == len(matrix) and place.keys() == set(map(spelling, row_names)):
            return MatrixFile(matrix.take([place[spelling(name)] for name in row_names], axis=1), row_names, reading)
    stray = next(name for name in row_names if name not in col_names)
    return MatrixFile(matrix, None, f"{reading}; no column is named {stray!r}, as a row is", row_names, col_names)
