"""Text into cells, for tables of games and matrices alike.

Arrow splits the blocks whose rows all have the expected cells. The ``csv`` module splits the rest, and everything if
the text is short or Arrow is not installed. Both give the same cells.
"""

import importlib.util
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, count, islice
from typing import Any, NamedTuple, TypeVar

from sinkrank.errors import InputError
from sinkrank.io import sources
from sinkrank.io._scan import scan_rows
from sinkrank.matrix import machine

Item = TypeVar("Item")
Answer = TypeVar("Answer")

TOP_ROWS = 100  # from which the layout of a table is found
FEWEST_ARROW_BYTES = 1 << 14  # Python is done with fewer before Arrow could be imported
MOST_PLAIN_BYTES = 1 << 16
_BYTES_PER_COLUMN = 1 << 13  # Arrow pays for each column of each block, so wide tables get large blocks
_LONG_HEAD_BYTES = 1 << 19  # in which a few very long lines are enough
_MOST_THREADS = 4


class Dialect(NamedTuple):
    """``quotes`` is true if quotation marks surely enclose cells, false if they are text, and otherwise ``None``.

    ``is_spaced`` says that spaces may follow the separators, and ``advice`` ends an error about quotation marks.
    """

    separator: str
    quotes: bool | None = None
    is_spaced: bool = True
    decimal: str = "."
    advice: str = "check its quotation marks"


class Chunk(NamedTuple):
    """Whole rows, numbered from ``first``: their text, and either Arrow's ``table`` of them or their ``rows``."""

    first: int
    text: bytes
    table: Any
    rows: list[list[str]]


class Text:
    """A source as whole lines. Those of its ``head`` can be looked at before it is split."""

    def __init__(self, source: sources.Source) -> None:
        self._blocks, self.head = sources.whole_lines(sources.utf8_blocks(source)), b""
        for block in self._blocks:
            self.head += block
            if self.head.count(b"\n") >= (2 * TOP_ROWS if len(self.head) < _LONG_HEAD_BYTES else 4):
                break

    def lines(self) -> Iterator[str]:
        return lines_of(self.head)

    def after(self, n_lines: int) -> Iterator[bytes]:
        """All but the first lines, in blocks. This can be asked for once."""
        n_bytes = sum(len(line.encode()) for line in islice(self.lines(), n_lines))
        return chain([self.head[n_bytes:]], self._blocks)


def lines_of(block: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def split_rows(lines: Iterable[str], dialect: Dialect, first: int = 1) -> Iterator[list[str]]:
    """The cells of each row. A quoted cell may span lines, and have spaces around it."""
    separator, csv, numbers = dialect.separator, _csv_for_long_cells(), count(first)
    if dialect.quotes is not False and separator != " ":
        # A cell ends with an odd number of marks, or is two marks alone; other pairs stand for one mark inside it.
        padded_quote = re.compile(rf'((?<!")"(?:"")*|(?<![^{separator} ])"") +(?=[{separator}\r\n]|$)')
        lines = (padded_quote.sub(r"\1", line) if '" ' in line else line for line in lines)
    quoting = csv.QUOTE_NONE if dialect.quotes is False else csv.QUOTE_MINIMAL
    try:
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        yield from (cells for cells, _ in zip(reader, numbers, strict=False))
    except csv.Error as error:
        raise InputError(f"row {next(numbers)} cannot be split into cells ({error}); {dialect.advice}") from None


def split(
    blocks: Iterable[bytes], dialect: Dialect, first: int, width: int, types: Mapping[int, str]
) -> Iterator[Chunk]:
    """Split blocks of whole lines, whose rows are expected to have ``width`` cells.

    A table has the columns that have ``types``, named by their positions, with a null for an empty cell.
    """
    splitter = _Splitter(dialect, width, types)
    for text, table in chain.from_iterable(_ahead(splitter.pieces, splitter.whole_rows(blocks))):
        if isinstance(table, str):
            raise InputError(f"row {first} has a quotation mark that {table}; {dialect.advice}")
        if not text:
            continue
        rows = list(split_rows(lines_of(text), dialect, first)) if table is None else []
        yield Chunk(first, text, table, rows)
        first += len(rows) if table is None else len(table)


def has_arrow() -> bool:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        return False
    return True


class _Rows(NamedTuple):
    """Whole rows, and what is wrong with the quotation marks of the row after them, if anything."""

    text: bytes
    is_tidy: bool
    fault: str = ""


class _Splitter:
    def __init__(self, dialect: Dialect, width: int, types: Mapping[int, str]) -> None:
        self.dialect, self.width, self.types = dialect, width, types

    def whole_rows(self, blocks: Iterable[bytes]) -> Iterator[_Rows]:
        """Cut the blocks again, so that none ends inside a quoted cell."""
        rest, least = b"", min(self.width * _BYTES_PER_COLUMN, 1 << 24)
        for block in chain(filter(None, blocks), [b""]):
            rest += block
            if block and len(rest) < least:
                continue
            rows = self._leading_rows(rest)
            rest = rest[len(rows.text) :]
            if not rows.fault and rest and (not block or len(rest) > sources.MAX_LINE_BYTES):
                rows = rows._replace(fault=f"is not closed within {len(rest):,} bytes")
            yield rows
            if rows.fault:
                return

    def _leading_rows(self, lines: bytes) -> _Rows:
        separator, quotes, is_spaced, *_ = self.dialect
        if quotes is False:
            return _Rows(lines, True)
        end, is_tidy, is_stray = scan_rows(lines, separator, 0 if quotes else self.width, is_spaced)
        return _Rows(lines[:end], is_tidy, "would make one cell of the rows below it" if is_stray else "")

    def pieces(self, rows: _Rows) -> list[tuple[bytes, Any]]:
        """Each piece of the text with its table, or ``None``. Halving confines a few odd rows to short pieces."""
        text, is_tidy, fault = rows
        if fault:
            return [*self.pieces(_Rows(text, is_tidy)), (b"", fault)]
        if is_tidy and len(text) > FEWEST_ARROW_BYTES and has_arrow() and (table := self._table(text)) is not None:
            return [(text, table)]
        if len(text) > MOST_PLAIN_BYTES:
            top = self._leading_rows(text[: text.rfind(b"\n", 0, len(text) // 2) + 1])
            if top.text:
                return self.pieces(top) + self.pieces(self._leading_rows(text[len(top.text) :]))
        return [(text, None)]

    def _table(self, text: bytes) -> Any:
        import pyarrow.csv

        is_quoted = self.dialect.quotes is not False and b'"' in text
        names = list(map(str, range(self.width)))
        reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.dialect.separator,
            quote_char=is_quoted and '"',
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
        )
        converting = pyarrow.csv.ConvertOptions(
            include_columns=list(map(str, self.types)),
            column_types={str(position): name for position, name in self.types.items()},
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=self.dialect.decimal,
            check_utf8=False,
        )
        try:
            return pyarrow.csv.read_csv(pyarrow.BufferReader(text), reading, parsing, converting)
        except pyarrow.ArrowInvalid:
            return None


@cache
def _csv_for_long_cells() -> Any:
    """A private instance of the parser, because its limit of 128 KiB a cell is shared by all who use one instance."""
    spec: Any = importlib.util.find_spec("_csv")
    csv = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(csv)
    csv.field_size_limit(2 * sources.MAX_LINE_BYTES)
    return csv


def _ahead(function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """As ``map``, but other threads work on the next few items while the caller uses one answer.

    The items are drawn on the caller's thread, so that Ctrl-C can end a wait for input.
    """
    items, n_threads = iter(items), min(machine.get_threads(), _MOST_THREADS)
    first = list(islice(items, 3))
    if len(first) < 3 or n_threads == 1:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        pending = deque(pool.submit(function, first.pop(0)) for _ in range(3))
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
