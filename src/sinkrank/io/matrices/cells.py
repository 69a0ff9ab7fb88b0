"""The lines of a matrix file as columns of names and of numbers, without its comments and blank lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io._scan import has_leading_zero, squeezed
from sinkrank.io.splitting import Chunk, Dialect, lines_of, split, split_rows
from sinkrank.results import Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, texts

COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR.pattern})[#%]")
WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")  # 1.200, where a comma is the decimal mark


class Columns(NamedTuple):
    """Which of a line's ``width`` cells hold ``numbers``, and which hold ``names``; the others are passed over.

    Names that are ``whole`` are kept as integers while they are spelt so, and ``indices`` must be. ``may_be_empty``
    lets a number be missing, and ``may_be_longer`` lets a line have any cells after those in use.
    """

    width: int
    names: Sequence[int]
    numbers: Sequence[int]
    whole: bool = False
    indices: bool = False
    may_be_empty: bool = False
    may_be_longer: bool = False


class Cells(NamedTuple):
    """Each row's line; each column of names, in parts; and the numbers, with NaN for an empty cell."""

    lines: Ints
    names: list[list[Any]]
    numbers: Floats

    def integers(self, k: int) -> Ints | None:
        """Column k of the names, if all are integers."""
        is_whole = all(isinstance(part, np.ndarray) for part in self.names[k])
        return np.concatenate([np.empty(0, np.int64), *self.names[k]]) if is_whole else None

    def texts(self, k: int, column: int) -> list[str]:
        """Column k of the names, which is this ``column`` of the file."""
        names = texts([name for part in self.names[k] for name in (part if type(part) is list else part.to_pylist())])
        if "" in names:
            raise bad_cell(self.lines[names.index("")], column, "", "a name")
        return names

    def positions(self, k: int, first: int, count: int, column: int | None = None) -> Ints:
        """Column k of the indices, from 0, where the file numbers ``count`` things from ``first``.

        It is that ``column`` of the file, if not also its column k.
        """
        values = self.integers(k)
        assert values is not None
        if values.min(initial=first) < first or values.max(initial=first - 1) >= first + count:
            row = ((values < first) | (values >= first + count)).argmax()
            rule = f"a whole number from {first} to {first + count - 1}"
            raise bad_cell(self.lines[row], k if column is None else column, str(values[row]), rule)
        values -= first
        return values


def read_cells(blocks: Iterable[bytes], dialect: Dialect, first_line: int, columns: Columns) -> Cells:
    """Read blocks of whole lines. A separator of one space stands for any run of spaces and tabs."""
    if dialect.separator == " ":
        blocks = map(squeezed, filter(None, blocks))
    types = dict.fromkeys(columns.names, "uint64" if columns.whole else "string")
    types |= dict.fromkeys(columns.numbers, "double")
    parts = [Cells(np.empty(0, int), [[] for _ in columns.names], np.empty((0, len(columns.numbers))))]
    for chunk in split(blocks, dialect, first_line, columns.width, types):
        parts.append(_quick(chunk, dialect, columns) or _plain(chunk, dialect, columns))
    lines = np.concatenate([part.lines for part in parts])
    names = [[piece for part in parts for piece in part.names[k]] for k in range(len(columns.names))]
    numbers = np.concatenate([part.numbers for part in parts], out=np.empty((len(lines), len(columns.numbers))))
    return Cells(lines, names, numbers)


def parsed(cells: Sequence[str], dtype: Any = float) -> Any:
    """The cells as an array, or ``None`` if one is not a number. Python alone would take ``1_2`` for twelve."""
    try:
        return None if "_" in "".join(cells) else np.array(cells, dtype)
    except (ValueError, OverflowError):
        return None


def bad_cell(line: int, column: int, cell: str, rule: str) -> InputError:
    return InputError(
        f"line {line}, column {column + 1} is {repr(cell[:40]) if cell else 'empty'}, but it must be {rule}"
    )


def _quick(chunk: Chunk, dialect: Dialect, columns: Columns) -> Cells | None:
    """Arrow's cells, unless some need a closer look: comments, infinities, empty cells, or names such as 007."""
    table, text, n_names = chunk.table, chunk.text, len(columns.names)
    if table is None or (b'"' in text and text.count(b"\n") != len(table)):
        return None
    if (b"#" in text or b"%" in text) and re.search(rb'\n[\s"]*[#%]', b"\n" + text):
        return None
    names = [table[k] for k in range(n_names)]
    if any(column.null_count for column in names):
        return None
    if columns.whole:
        names = [np.from_dlpack(column.chunk(0)) for column in names]  # to_numpy would import pandas
        if has_leading_zero(text, dialect.separator) or max(column.max() for column in names) >= 10**18:
            return None
        names = [column.view(np.int64) for column in names]
    numbers = np.empty((len(table), 0))
    if columns.numbers:
        (batch,) = table.select(range(n_names, table.num_columns)).to_batches()
        numbers = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    if not (is_finite := np.isfinite(numbers)).all():
        are_empty = columns.may_be_empty and (~is_finite).sum() == sum(column.null_count for column in batch.columns)
        if not (are_empty and is_finite.any(axis=1).all()):
            return None
    return Cells(np.arange(chunk.first, chunk.first + len(table)), [[column] for column in names], numbers)


def _plain(chunk: Chunk, dialect: Dialect, columns: Columns) -> Cells:
    rows = chunk.rows or list(split_rows(lines_of(chunk.text), dialect, chunk.first))
    if len(rows) < len(chunk.text.splitlines()):
        k = next(k for k, row in enumerate(rows) if re.search("[\r\n]", "".join(row)))
        raise InputError(f"line {chunk.first + k} ends inside a cell; check its quotation marks")

    def is_row(cells: list[str]) -> bool:
        if any(map(str.strip, cells)):
            return not COMMENT.match(cells[0])
        # Empty cells may be a row of zeros, which only the whole table can show.
        return columns.may_be_empty and not columns.names and len(cells) == columns.width > 1

    is_kept = list(map(is_row, rows))
    rows, lines = list(compress(rows, is_kept)), chunk.first + np.flatnonzero(is_kept)
    if set(map(len, rows)) != {columns.width}:
        least = max([*columns.names, *columns.numbers]) + 1
        for line, row in zip(lines, rows, strict=True):
            if len(row) < least or (any(row[columns.width :]) and not columns.may_be_longer):
                raise InputError(f"line {line} has {counted(len(row), 'cell')}, but it must have {columns.width}")
    names = [[_names([row[k].strip() for row in rows], lines, k, columns)] for k in columns.names]
    numbers = _numbers([row[k].strip() for row in rows for k in columns.numbers], lines, dialect, columns)
    return Cells(lines, names, numbers.reshape(len(rows), len(columns.numbers)))


def _names(cells: list[str], lines: Ints, column: int, columns: Columns) -> Any:
    is_whole = columns.indices or (columns.whole and all(map(WHOLE.fullmatch, cells)))
    if is_whole and (integers := parsed(cells, np.int64)) is not None:
        return integers
    if columns.indices:
        k = next(k for k, cell in enumerate(cells) if parsed([cell], np.int64) is None)
        raise bad_cell(lines[k], column, cells[k], "a whole number")
    if "" in cells:
        raise bad_cell(lines[cells.index("")], column, "", "a name")
    return cells


def _numbers(cells: list[str], lines: Ints, dialect: Dialect, columns: Columns) -> Floats:
    def fault(at: int, rule: str) -> InputError:
        row, k = divmod(at, len(columns.numbers))
        return bad_cell(lines[row], columns.numbers[k], cells[at], rule)

    spelt = [cell or "nan" for cell in cells] if columns.may_be_empty else cells
    if dialect.decimal == ",":
        if grouped := next(filter(GROUPED.fullmatch, cells), None):
            raise fault(
                cells.index(grouped), "without marks for thousands, or in a file whose cells are separated by commas"
            )
        spelt = [cell.replace(",", ".") for cell in spelt]
    if (values := parsed(spelt)) is None:
        raise fault(next(at for at, cell in enumerate(spelt) if parsed([cell]) is None), "a number")
    for at in np.flatnonzero(~np.isfinite(values)).tolist():
        if cells[at] and not cells[at].lower().lstrip("+-").startswith("inf"):
            raise fault(at, "a number within the range of float64")
    return np.asarray(values)
