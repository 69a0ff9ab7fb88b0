"""The lines of a matrix file as columns of names and of numbers, without its comments and blank lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import LabelEncoder, encode, in_order
from sinkrank.errors import InputError, counted
from sinkrank.io._scan import has_leading_zero, squeezed
from sinkrank.io.matrices.entries import check_shape
from sinkrank.io.splitting import Chunk, Dialect, lines_of, split, split_rows
from sinkrank.results import Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, texts

COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR.pattern})[#%]")
WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
_INDEX = re.compile(r"\+?[0-9]{1,18}")
GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")  # 1.200, where a comma is the decimal mark


class Columns(NamedTuple):
    """Which of a line's ``width`` cells hold ``numbers``, and which hold ``names``; the others are passed over.

    Names that are ``whole`` are kept as integers while they are spelt so. ``may_be_empty`` lets a number be missing,
    and ``may_be_longer`` lets a line have any cells after those in use.
    """

    width: int
    names: Sequence[int]
    numbers: Sequence[int]
    whole: bool = False
    may_be_empty: bool = False
    may_be_longer: bool = False


class Cells(NamedTuple):
    """The rows' ``lines`` and each column of ``names``, by its position, in parts; ``numbers``, NaN where empty."""

    lines: list[Iterable[int]]
    names: dict[int, list[Any]]
    numbers: Floats

    def line(self, row: Any) -> int:
        return next(islice(chain(*self.lines), int(row), None))

    def labels(self) -> tuple[Sequence[Any], list[Ints]]:
        """The sorted names, which are numbers if all are whole, and each column's places among them."""
        if all(isinstance(part, np.ndarray) for parts in self.names.values() for part in parts):
            return encode({str(k): np.concatenate(parts) for k, parts in self.names.items()})
        codes = {"": -1}
        encoder = LabelEncoder(
            lambda new: np.array([codes.setdefault(n, len(codes) - 1) for n in texts(new)], np.int32)
        )
        columns = [np.concatenate([encoder.encode(part, "names") for part in parts]) for parts in self.names.values()]
        for k, column in zip(self.names, columns, strict=True):
            if column.min() < 0:
                raise bad_cell(self.line(column.argmin()), k, "", "a name")
        return in_order(list(codes)[1:], columns), columns

    def greatest(self) -> int:
        """The greatest name, if they are indices."""
        return max(int(_integers(part).max(initial=0)) for part in chain(*self.names.values()))

    def indices(self, first: int, shape: Sequence[int], promised: int) -> list[Ints]:
        """The names as positions from 0, where a header promised entries in a shape that is numbered from ``first``."""
        if promised != len(self.numbers):
            raise InputError(f"the header promises {promised:,} entries, but the file holds {len(self.numbers):,}")
        check_shape(shape, promised)
        found: list[Ints] = []
        for (k, parts), count in zip(self.names.items(), shape, strict=False):
            values, last = list(map(_integers, parts)), first + count - 1
            if any(part.min() < first or part.max() > last for part in values if len(part)):
                row = next(row for row, value in enumerate(chain(*values)) if not first <= value <= last)
                cell = str(next(islice(chain(*parts), row, None)))
                raise bad_cell(self.line(row), k, cell, f"a whole number from {first} to {last}")
            found.append(np.concatenate(values, dtype=np.int32))
            found[-1] -= first
        return found


def read_cells(blocks: Iterable[bytes], dialect: Dialect, first_line: int, columns: Columns) -> Cells:
    """Read blocks of whole lines. A separator of one space stands for any run of spaces and tabs."""
    if dialect.separator == " ":
        blocks = map(squeezed, filter(None, blocks))
    types = dict.fromkeys(columns.names, "uint64" if columns.whole else "string")
    types |= dict.fromkeys(columns.numbers, "double")
    chunks = split(blocks, dialect, first_line, columns.width, types)
    parts = [_quick(chunk, dialect, columns) or _plain(chunk, dialect, columns) for chunk in chunks]
    parts = parts or [_plain(Chunk(first_line, b"", None, []), dialect, columns)]
    numbers = np.empty((sum(len(part.numbers) for part in parts), len(columns.numbers)))
    np.concatenate([part.numbers for part in parts], out=numbers)
    names = {k: [part.names[k][0] for part in parts] for k in columns.names}
    return Cells([part.lines[0] for part in parts], names, numbers)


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
    lines = range(chunk.first, chunk.first + len(table))
    return Cells([lines], {k: [column] for k, column in zip(columns.names, names, strict=True)}, numbers)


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
    names = {k: [_names([row[k].strip() for row in rows], columns.whole)] for k in columns.names}
    numbers = _numbers([row[k].strip() for row in rows for k in columns.numbers], lines, dialect, columns)
    return Cells([lines], names, numbers.reshape(len(rows), len(columns.numbers)))


def _names(cells: list[str], may_be_whole: bool) -> Any:
    return np.array(cells, np.int64) if may_be_whole and all(map(WHOLE.fullmatch, cells)) else cells


def _integers(cells: Ints | list[str]) -> Ints:
    """Indices in any spelling, such as 007, with -1 for a cell that is none."""
    if isinstance(cells, np.ndarray):
        return cells
    return np.array([int(cell) if _INDEX.fullmatch(cell) else -1 for cell in cells], np.int64)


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
