"""Matrices in plain text: dense tables and edge lists, and how to tell one from the other."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io import entries
from sinkrank.io.entries import Cells, Lines, MatrixFile, check_shape, csr_of, parsed, size_of, split_line
from sinkrank.io.sources import Source
from sinkrank.ratings.names import Names, encode
from sinkrank.results import Ints

_TAIL = re.compile(r"(from|source|src|tail|origin|row|i|u|node_?1|bin_?1)[ _]?(node)?[ _]?(id)?", re.IGNORECASE)
_HEAD = re.compile(r"(to|target|dst|dest|head|destination|col|column|j|v|node_?2|bin_?2)[ _]?(node)?[ _]?(id)?", re.I)
_CHAIN_KINDS = ("dtmc", "ctmc")  # the first line of a transition file from the Storm model checker
_NUMBERED_SUFFIXES = ("tra", "matrix")  # states and genomic bins exist whether or not a line mentions them
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")


class _Text(NamedTuple):
    """A table's ``first`` row, the rows after it, and ``n_nodes`` where the file's numbers are positions."""

    first: list[str]
    first_line: Ints
    rest: Cells
    is_numbered: bool
    n_nodes: int | None

    def rows(self, with_first: bool) -> Cells:
        if not with_first:
            return self.rest
        if len(self.first) != self.rest.width:
            line, width = self.first_line[0], self.rest.width
            raise InputError(f"line {line} has {counted(len(self.first), 'cell')}, but the next has {width}")
        return Cells(self.first + self.rest.flat, self.rest.width, np.append(self.first_line, self.rest.numbers))


def read_plain(source: Source, absent: float) -> MatrixFile:
    """Read a dense table or an edge list, whichever it is."""
    text = _text_of(source)
    return _edges(text, absent) if _is_edge_list(text) else _dense(text, absent)


def read_dense(source: Source, absent: float) -> MatrixFile:
    return _dense(_text_of(source), absent)


def read_edges(source: Source, absent: float) -> MatrixFile:
    return _edges(_text_of(source), absent)


def _text_of(source: Source) -> _Text:
    lines = entries.data_lines(entries.all_lines(source), lambda text: text.lstrip()[:1] not in ("", "#", "%"))
    is_numbered = source.suffix in _NUMBERED_SUFFIXES
    if lines.texts and lines.texts[0].strip().lower() in _CHAIN_KINDS:
        lines, is_numbered = lines.after(1), True
    if not lines.texts:
        raise InputError("the file holds no entries")
    unquoted = [re.sub(r'"[^"]*"', "", text) for text in lines.texts[:2]]
    separator = next((mark for mark in "\t;," if all(mark in text for text in unquoted)), None)
    first, n_nodes = split_line(lines.texts[0], separator), None
    width = len(split_line(lines.texts[:2][-1], separator))
    if width == 3 and len(first) == 2 and _are_whole(first):
        n_nodes, promised, lines, is_numbered = int(first[0]), int(first[1]), lines.after(1), True
        if promised != len(lines.texts):
            raise InputError(f"the first line promises {promised:,} entries, but the file holds {len(lines.texts):,}")
    if separator == ";" and not any(re.search(r"\.[0-9]", text) for text in lines.texts):
        lines = Lines([re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text) for text in lines.texts], lines.numbers)
    rest = entries.cells_of(lines.after(1), separator, width)
    return _Text(split_line(lines.texts[0], separator), lines.numbers[:1], rest, is_numbered, n_nodes)


def _are_whole(cells: list[str]) -> bool:
    return all(map(_WHOLE.fullmatch, set(cells)))


def _are_words(cells: list[str]) -> bool:
    """Whether these are labels: there are some, and none is a number or empty."""
    return bool(cells) and all(cell and parsed([cell]) is None for cell in cells)


def _names_the_ends(cells: list[str]) -> bool:
    return bool(_TAIL.fullmatch(cells[0]) and _HEAD.fullmatch(cells[1]))


def _is_edge_list(text: _Text) -> bool:
    first, width = text.first, text.rest.width
    if text.n_nodes is not None:
        return True
    if width not in (2, 3) or len(first) != width or not first[0]:
        return False
    if sorted(first[1:]) == sorted(text.rest.column(0)) and _are_words(first[1:]) and width == 3:
        return False
    if text.is_numbered or _names_the_ends(first):
        return True
    has_header = _are_words(first[1:]) and bool(text.rest.flat)
    rows = text.rows(with_first=not has_header)
    if any(_are_words([cell]) for cell in set(rows.column(1))):
        return True
    if not all(cell.isdigit() for cell in set(rows.column(1))):
        return False
    has_row_names = _are_words(rows.column(0)[:1])
    if not has_row_names and not all(cell.isdigit() for cell in set(rows.column(0))):
        return False
    if len(rows.numbers) == width or has_row_names:
        raise InputError(
            f"{counted(len(rows.numbers), 'row')} of {width} cells could be a dense matrix or an edge list; "
            "say 'dense' or 'edges' with format= (--input-format)"
        )
    return True


def _edges(text: _Text, absent: float) -> MatrixFile:
    first, rest = text.first, text.rest
    if rest.width not in (2, 3):
        raise InputError(f"an edge list has 2 or 3 cells on a line (from, to, weight), but this has {rest.width}")
    has_header = len(first) == rest.width and (
        _are_words(first[2:])
        if rest.width == 3
        else _names_the_ends(first) or (_are_words(first) and bool(rest.flat) and _are_whole(rest.flat))
    )
    cells = text.rows(with_first=not has_header)
    values = cells.floats(2) if cells.width == 3 else np.ones(len(cells.numbers))
    names, n, tails, heads = _nodes(cells, text)
    matrix = csr_of(tails, heads, values, (n, n), absent)
    notes = [f"an edge list (from, to{', weight' * (cells.width == 3)}) of {counted(n, 'node')}"]
    notes += [f"and {counted(matrix.nnz, 'arc')}"] + [f"under a header on line {text.first_line[0]}"] * has_header
    repeats = f"; {counted(len(values) - matrix.nnz, 'repeat')} added up" * (matrix.nnz < len(values))
    return MatrixFile(matrix, names, " ".join(notes) + repeats)


def _nodes(cells: Cells, text: _Text) -> tuple[Names | None, int, Ints, Ints]:
    """The names, their number, and each line's two ends. Nodes that are numbered 0, 1, 2 and so on have no names."""
    if text.is_numbered:
        tails, heads = (cells.indices(k, 0, 10**18 if text.n_nodes is None else text.n_nodes) for k in (0, 1))
        n = text.n_nodes or int(max(tails.max(initial=-1), heads.max(initial=-1))) + 1
        check_shape((n, n), len(tails))
        return None, n, tails, heads
    ends = cells.column(0), cells.column(1)
    for k, end in enumerate(ends):
        if "" in end:
            raise InputError(f"line {cells.numbers[end.index('')]}, column {k + 1} is empty, but it must name a node")
    if not all(map(_are_whole, ends)):
        names, (tails, heads) = encode({"from": ends[0], "to": ends[1]})
        return names, len(names), tails, heads
    names, (tails, heads) = encode({"from": parsed(ends[0], np.int64), "to": parsed(ends[1], np.int64)})
    return None if names == tuple(range(len(names))) else names, len(names), tails, heads


def _dense(text: _Text, absent: float) -> MatrixFile:
    first, rest = text.first, text.rest
    lacks_corner = len(first) == rest.width - 1 and not _are_whole(first[:1])
    labels = rest.column(0)
    has_index = not first[0] and all(first[1:]) and all(labels) and sorted(first[1:]) == sorted(labels) != []
    counts_off = not first[0] and first[1:] == [str(k) for k in range(rest.width - 1)] and labels[:1] == ["0"]
    has_header = bool(rest.flat) and (lacks_corner or has_index or counts_off or _are_words(first[1:] or first))
    cells = text.rows(with_first=not has_header or len(first) + lacks_corner != rest.width)
    has_labels = (has_header and (lacks_corner or not first[0])) or _are_words(cells.column(0)) or has_index
    has_labels = has_labels or (has_header and sorted(first[1:]) == sorted(labels))
    if cells.width == has_labels:
        raise InputError("the file holds no numbers")
    matrix = np.column_stack([cells.floats(k, absent) for k in range(has_labels, cells.width)])
    row_names = tuple(cells.column(0)) if has_labels else None
    col_names = tuple(first[-matrix.shape[1] :]) if has_header else None
    for kind, found in (("row", row_names), ("column", col_names)):
        for name, count in Counter(found).most_common(1):
            if count > 1:
                raise InputError(f"{count} {kind}s are named {name!r}, but each needs a name of its own")
    parts = [part for part, found in (("a header", col_names), ("row names", row_names)) if found]
    reading = f"a dense table, {size_of(matrix)}, with {' and '.join(parts) or 'no header'}"
    if row_names and col_names and set(row_names) == set(col_names):
        place = {name: k for k, name in enumerate(col_names)}
        return MatrixFile(matrix.take([place[name] for name in row_names], axis=1), row_names, reading)
    if matrix.shape[0] == matrix.shape[1] and not (row_names and col_names):
        return MatrixFile(matrix, row_names or col_names, reading)
    return MatrixFile(matrix, None, reading, row_names, col_names)
