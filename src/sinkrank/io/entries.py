"""What the matrix readers share: their result, their limits, and text cut into numbered lines and cells."""

import csv
from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.matrix import Sparse
from sinkrank.matrix.gate import MAX_SIDE
from sinkrank.ratings.names import Names
from sinkrank.results import Floats, Ints, result

MAX_EMPTY_ROWS = 10_000_000  # each costs memory that the size of the file does not account for


@result
class MatrixFile:
    """A float64 ``matrix`` (an ndarray or a ``csr_array``), its nodes' ``names`` or ``None``, and how it was read.

    Where a table's rows and columns are different things, ``names`` is ``None`` and ``row_names`` and ``col_names``
    hold its labels.

    >>> MatrixFile(np.eye(2), ("x", "y"), "by hand")
    MatrixFile(matrix=<2 x 2 values>, names=('x', 'y'), reading='by hand', row_names=None, col_names=None)
    """

    matrix: Any
    names: Names | None
    reading: str
    row_names: Names | None = None
    col_names: Names | None = None


class Lines(NamedTuple):
    """The lines that hold data, and the number of each in the file."""

    texts: list[str]
    numbers: Ints

    def after(self, count: int) -> "Lines":
        return Lines(self.texts[count:], self.numbers[count:])

    def where(self, is_kept: Callable[[str], bool]) -> "Lines":
        kept = list(map(is_kept, self.texts))
        return Lines(list(compress(self.texts, kept)), self.numbers[np.array(kept, bool)])


class Cells(NamedTuple):
    """Rows of equal ``width``, end to end, with the line that each came from."""

    flat: list[str]
    width: int
    numbers: Ints

    def column(self, k: int) -> list[str]:
        return self.flat[k :: self.width]

    def floats(self, k: int, blank: float | None = None) -> Floats:
        """Column k as numbers, with ``blank`` for an empty cell if that is allowed."""
        texts = self.column(k)
        if blank is not None and "" in texts:
            texts = [text or str(blank) for text in texts]
        values: Floats = self._converted(texts, k, float, "a number")
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if not texts[row].lower().lstrip("+-").startswith("inf"):
                raise self._bad(row, k, "a number within the range of float64")
        return values

    def indices(self, k: int, first: int, count: int) -> Ints:
        """Column k as positions from 0, where the file numbers ``count`` things from ``first``."""
        rule = f"a whole number from {first} to {first + count - 1}"
        values: Ints = self._converted(self.column(k), k, np.int64, rule)
        if (is_outside := (values < first) | (values >= first + count)).any():
            raise self._bad(int(is_outside.argmax()), k, rule)
        return values - first

    def _converted(self, texts: list[str], k: int, dtype: Any, rule: str) -> Any:
        if (values := parsed(texts, dtype)) is None:
            raise self._bad(next(row for row, text in enumerate(texts) if parsed([text], dtype) is None), k, rule)
        return values

    def _bad(self, row: int, k: int, rule: str) -> InputError:
        cell = self.flat[row * self.width + k]
        return InputError(f"line {self.numbers[row]}, column {k + 1} is {cell[:40]!r}, but it must be {rule}")


def parsed(texts: Sequence[str], dtype: Any = float) -> Any:
    """The texts as an array, or ``None`` if one is not a number. Python alone would take ``1_2`` for twelve."""
    try:
        return None if "_" in "".join(texts) else np.array(texts, dtype)
    except (ValueError, OverflowError):
        return None


def all_lines(source: Source) -> list[str]:
    """The source's lines, whichever way they end."""
    return b"".join(utf8_blocks(source)).decode().replace("\r\n", "\n").replace("\r", "\n").split("\n")


def data_lines(lines: list[str], is_data: Callable[[str], bool]) -> Lines:
    return Lines(lines, np.arange(1, len(lines) + 1)).where(is_data)


def split_line(line: str, separator: str | None) -> list[str]:
    """Cut a line at ``separator``, or at runs of white space, minding quotes."""
    if '"' not in line:
        return line.split() if separator is None else list(map(str.strip, line.split(separator)))
    try:
        text = line if separator else line.strip()
        return list(map(str.strip, next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))))
    except csv.Error as error:
        raise InputError(f"the line that starts {line[:20]!r} cannot be read: {error}") from None


def cells_of(lines: Lines, separator: str | None, width: int) -> Cells:
    """Cut every line into exactly ``width`` cells."""

    def row(line: str, number: int) -> list[str]:
        if len(cells := split_line(line, separator)) != width:
            raise InputError(f"line {number} has {counted(len(cells), 'cell')}, but it must have {width}")
        return cells

    return Cells(list(chain.from_iterable(map(row, lines.texts, lines.numbers))), width, lines.numbers)


def check_shape(shape: Sequence[int], n_entries: int) -> None:
    """Refuse a stated shape whose rows alone would take far more memory than its entries."""
    limit = min(MAX_SIDE, 2 * n_entries + MAX_EMPTY_ROWS)
    if max(shape) > limit:
        raise InputError(
            f"the shape is {shape[0]:,} x {shape[1]:,}, but with {n_entries:,} entries the limit is {limit:,} a side"
        )


def csr_of(rows: Ints, cols: Ints, values: Floats, shape: tuple[int, int], absent: float = 0.0) -> Any:
    """Assemble a ``csr_array``. Repeated entries add up, which has a meaning only where absent means zero."""
    matrix = Sparse.from_triples(rows.astype(np.int32), cols.astype(np.int32), values, shape)
    if absent != 0 and matrix.size < len(values):
        n_repeats = len(values) - matrix.size
        raise InputError(f"{n_repeats:,} of the entries repeat a position, but logs and weights do not add up")
    return matrix.to_scipy()


def size_of(matrix: Any) -> str:
    """Word a matrix's size for ``reading``."""
    shape = f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"
    return shape if isinstance(matrix, np.ndarray) else f"{shape}, {matrix.nnz:,} stored"
