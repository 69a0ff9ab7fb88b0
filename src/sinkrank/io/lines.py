"""A whole text file as numbered lines, and then as cells.

A long file is first taken to be tidy: Python looks at its top lines only, and Arrow converts the bulk below them. If
anything is amiss, Python goes through every line, and either copes or names the line at fault.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sinkrank.data.names import Coded, factorize, factorize_jointly
from sinkrank.errors import InputError, counted
from sinkrank.extras import MissingExtraError
from sinkrank.io import splitting
from sinkrank.io._scan import end_of_rows, squeezed
from sinkrank.io.sources import Source, utf8_whole
from sinkrank.results import Floats, Ints

Answer = TypeVar("Answer")

_COMMENT_MARKS = ("#", "%")
_LINE_END = re.compile(rb"\n")
_MARKED = re.compile(f"\n[{''.join(_COMMENT_MARKS)}]")
_TOP_LINES = 5  # besides comments


class UntidyError(InputError):
    """The bulk of a file needs to be read line by line."""


class Lines(NamedTuple):
    """Lines, the number of each in the file, and the ``bulk`` that follows them."""

    texts: list[str]
    numbers: Ints
    bulk: bytes | memoryview = b""

    def after(self, count: int) -> "Lines":
        return Lines(self.texts[count:], self.numbers[count:], self.bulk)

    def where(self, is_kept: Callable[[str], Any]) -> "Lines":
        kept = list(map(is_kept, self.texts))
        return Lines(list(compress(self.texts, kept)), self.numbers[np.array(kept, bool)], self.bulk)


class Cells(NamedTuple):
    """Rows of equal ``width``: those in ``flat``, end to end, from the lines in ``numbers``; then Arrow's ``bulk``.

    ``bulk_texts`` has the columns of the bulk that were not read as numbers.
    """

    flat: list[str]
    width: int
    numbers: Ints
    bulk: Any = ()
    bulk_texts: Mapping[int, Coded] = {}

    @property
    def n_rows(self) -> int:
        return len(self.numbers) + len(self.bulk)

    def line_of(self, row: int) -> int:
        """For an error to name. The lines of the bulk are not known."""
        if row >= len(self.numbers):
            raise UntidyError
        return int(self.numbers[row])

    def spellings(self, k: int) -> Sequence[str]:
        """The texts in column k. Where the bulk holds numbers, the top stands for it."""
        return [*self.flat[k :: self.width], *(self.bulk_texts[k].names if k in self.bulk_texts else ())]

    def coded(self, k: int) -> Coded:
        """Column k as text. A text may stand in ``names`` more than once."""
        top = self.flat[k :: self.width]
        if not self.bulk:
            return factorize({"cells": top})[0]
        if k not in self.bulk_texts:
            raise UntidyError
        codes = np.concatenate([np.arange(len(top), dtype=np.int32), self.bulk_texts[k].codes + len(top)])
        return Coded(codes, self.spellings(k))

    def column(self, k: int) -> list[str]:
        codes, names = self.coded(k)
        return [names[code] for code in codes.tolist()]

    def floats(self, columns: range, blank: float | None = None) -> tuple[Floats, int]:
        """These columns as a matrix, with ``blank`` for an empty cell if that is allowed, and the number of those."""
        matrix, n_top = np.empty((self.n_rows, len(columns))), len(self.numbers)
        if len(columns) == 1:
            texts = self.flat[columns[0] :: self.width]
        else:
            rows = range(0, len(self.flat), self.width)
            texts = list(chain.from_iterable(self.flat[at + columns.start : at + columns.stop] for at in rows))
        n_empty = 0 if blank is None else texts.count("")
        if n_empty:
            texts = [text or str(blank) for text in texts]
        values = self._converted(texts, columns, float, "a number")
        for at in np.flatnonzero(~np.isfinite(values)).tolist():
            if not texts[at].lower().lstrip("+-").startswith("inf"):
                raise self._bad(at, columns, "a number within the range of float64")
        matrix[:n_top] = values.reshape(n_top, len(columns))
        if self.bulk:
            n_empty += self._fill_from_bulk(matrix[n_top:], columns, blank)
        return matrix, n_empty

    def values(self, k: int) -> Floats:
        """Column k as numbers, none of them empty."""
        return self.floats(range(k, k + 1))[0].ravel()

    def indices(self, k: int, first: int, count: int) -> Ints:
        """Column k as positions from 0, where the file numbers ``count`` things from ``first``."""
        rule, column = f"a whole number from {first} to {first + count - 1}", range(k, k + 1)
        values: Ints = self._converted(self.flat[k :: self.width], column, np.int64, rule)
        if k in self.bulk_texts and (distinct := parsed(self.bulk_texts[k].names, np.int64)) is not None:
            values = np.concatenate([values, distinct[self.bulk_texts[k].codes]])
        elif self.bulk:
            if self.bulk[k].type != "uint64" or self.bulk[k].null_count:
                raise UntidyError
            chunks = map(np.from_dlpack, self.bulk[k].chunks)  # to_numpy imports pandas
            values = np.concatenate([values, *(chunk.view(np.int64) for chunk in chunks)])
        if values.min(initial=first) < first or values.max(initial=first - 1) >= first + count:
            raise self._bad(int(((values < first) | (values >= first + count)).argmax()), column, rule)
        values -= first
        return values

    def _fill_from_bulk(self, out: Floats, columns: range, blank: float | None) -> int:
        """Return the number of empty cells. Columns that were kept as text must come first."""
        n_texts = sum(k in self.bulk_texts for k in columns)
        n_empty = sum(self.bulk[k].null_count for k in columns)
        for place, k in enumerate(columns[:n_texts]):
            if k not in self.bulk_texts or (values := parsed([t or "nan" for t in self.bulk_texts[k].names])) is None:
                raise UntidyError
            out[:, place] = values[self.bulk_texts[k].codes]
        start = 0
        for batch in self.bulk.select(columns[n_texts:]).to_batches() if columns[n_texts:] else ():
            out[start : start + len(batch), n_texts:] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            start += len(batch)
        is_finite = np.isfinite(out)
        if out.size - np.count_nonzero(is_finite) != (0 if blank is None else n_empty):
            raise UntidyError
        if n_empty:
            out[~is_finite] = blank
        return int(n_empty)

    def _converted(self, texts: list[str], columns: range, dtype: Any, rule: str) -> Any:
        if (values := parsed(texts, dtype)) is None:
            raise self._bad(next(at for at, text in enumerate(texts) if parsed([text], dtype) is None), columns, rule)
        return values

    def _bad(self, at: int, columns: range, rule: str) -> InputError:
        """The error for a cell, counted along the rows of these columns."""
        row, k = at // len(columns), columns[at % len(columns)]
        line, cell = self.line_of(row), self.flat[row * self.width + k]
        return InputError(f"line {line}, column {k + 1} is {cell[:40]!r}, but it must be {rule}")


def parsed(texts: Sequence[str], dtype: Any = float) -> Any:
    """The texts as an array, or ``None`` if one is not a number. Python alone would take ``1_2`` for twelve."""
    try:
        return None if "_" in "".join(texts) else np.array(texts, dtype)
    except (ValueError, OverflowError):
        return None


def all_lines(source: Source) -> Lines:
    return _lines(utf8_whole(source))


def read_lines(source: Source, interpret: Callable[[Lines], Answer]) -> Answer:
    """Interpret the top lines and the bulk or, failing that, all the lines."""
    data, start, n_lines = utf8_whole(source), 0, 0
    while n_lines < _TOP_LINES and (line_end := _LINE_END.search(data, start)):
        line, start = str(data[start : line_end.end()], "utf-8"), line_end.end()
        n_lines += bool(line.strip()) and not line.startswith(_COMMENT_MARKS)
    tail = bytes(data[-100:])
    bulk = data[start : len(data) - len(tail) + len(tail.rstrip(b"\r\n"))]
    if n_lines == _TOP_LINES and len(bulk) > splitting.FEWEST_BULK_BYTES:
        with suppress(InputError, MissingExtraError):
            return interpret(_lines(data[:start])._replace(bulk=bulk))
    return interpret(_lines(data))


def split_line(lines: Lines, k: int, separator: str | None) -> list[str]:
    """The cells of line k of these."""
    return list(_rows(Lines([lines.texts[k]], lines.numbers[[k]]), separator)[0])


def cells_of(lines: Lines, separator: str | None, width: int, types: Mapping[int, str] = {}) -> Cells:
    """Cut every line into exactly ``width`` cells. In the bulk they are floats, but for the ``types`` given."""
    rows = _rows(lines, separator)
    if set(map(len, rows)) - {width}:
        k = next(k for k, row in enumerate(rows) if len(row) != width)
        raise InputError(f"line {lines.numbers[k]} has {counted(len(rows[k]), 'cell')}, but it must have {width}")
    top = Cells(list(chain.from_iterable(rows)), width, lines.numbers)
    return _with_bulk(top, lines, separator, types) if lines.bulk else top


def _with_bulk(top: Cells, lines: Lines, separator: str | None, types: Mapping[int, str]) -> Cells:
    """Add the bulk, unless it may hold a row of empty cells, a comment or a misplaced quotation mark."""
    types = {k: types.get(k, "double") for k in range(top.width)}
    if separator:
        bulk = _filled(lines.bulk, separator, types, range(1))
    elif (bulk := _filled(lines.bulk, "\t" if "\t" in "".join(lines.texts) else " ", types, range(top.width))) is None:
        is_quoted = b'"' in bytes(data := squeezed(lines.bulk))  # spaces between quotation marks are part of a name
        bulk = None if is_quoted else _filled(data, " ", types, range(top.width))
    if bulk is None:
        raise UntidyError
    worded = [k for k in types if types[k] == "string"]
    names, codes = factorize_jointly({str(k): bulk[k] for k in worded})
    cells = names if all(names) else [name or "" for name in names]
    if not (line := "".join(cells)).isprintable():
        raise UntidyError
    cells = list(map(str.strip, cells)) if " " in line else cells
    columns = factorize({str(k): Coded(column, cells) for k, column in zip(worded, codes, strict=True)})
    texts = dict(zip(worded, columns, strict=True))
    if 0 in texts and (not all(texts[0].names) or _MARKED.search("\n".join(["", *texts[0].names]))):
        raise UntidyError
    return top._replace(bulk=bulk, bulk_texts=texts)


def _filled(data: bytes | memoryview, separator: str, types: Mapping[int, str], needed: range) -> Any:
    """The table that Arrow makes of some lines, or ``None`` if it cannot or a needed column has an empty cell."""
    if end_of_rows(data, separator) != len(data):
        return None
    table = splitting.split_bulk(data, separator, len(types), types, multiline=False)
    return None if table is None or any(table[k].null_count for k in needed) else table


def _lines(data: memoryview) -> Lines:
    """The lines that are not empty, whichever way they end."""
    texts = str(data, "utf-8").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return Lines(texts, np.arange(1, len(texts) + 1)).where(bool)


def _rows(lines: Lines, separator: str | None) -> list[tuple[str, ...]]:
    """Cut the lines at ``separator``, or else at runs of white space."""
    texts = lines.texts if separator else [text.strip().replace("\t", " ") for text in lines.texts]
    numbers = lines.numbers.tolist()
    rows = [tuple(map(str.strip, cells)) for _, cells in splitting.split_rows(texts, separator or " ", iter(numbers))]
    if len(rows) < len(texts):
        line = numbers[int(np.argmax([text.count('"') % 2 for text in texts]))]
        raise InputError(f"line {line} ends inside a cell; check its quotation marks")
    return rows
