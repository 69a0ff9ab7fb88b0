"""Text into cells, for games, matrices and surveys alike.

Arrow splits the blocks whose rows all have the expected cells. The ``csv`` module splits the rest, and everything if
the text is short or Arrow is not installed. Both give the same cells.
"""

import importlib.util
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, count, groupby, islice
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
_LONG_HEAD_BYTES = 1 << 18  # in which a few very long lines are enough
_SEPARATORS = "\t;,|"  # in order of preference, since commas may be decimal marks and bars may list things
_PADDING = re.compile(r"\t(?<=[,;|]\t)\t*")  # tabs that only line up the cells
_QUOTED = re.compile(rf'"(?<![^\r\n {_SEPARATORS}]")[^"]*(""[^"]*)*"?')  # from the start of a cell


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
    """A source as whole lines. Those of its ``head`` can be looked at before it is split.

    Numbers cost little for each block, so they are read in short blocks, which stay in the cache.
    """

    def __init__(self, source: sources.Source, has_numbers: bool = False) -> None:
        blocks = sources.utf8_blocks(source, sources.BLOCK_BYTES // 4 if has_numbers else None)
        self._blocks, self.head = sources.whole_lines(blocks), b""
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


def all_lines(source: sources.Source) -> list[str]:
    return [line for block in Text(source).after(0) for line in lines_of(block)]


def find_separator(lines: Iterable[str]) -> str:
    """The mark that is on the longest run of top lines, outside quotation marks; a comma if there is none.

    A mark that is merely in every row's data is not in the header, so its run is one line shorter.
    """
    bare = _QUOTED.sub("_", "".join(islice(lines, 2 * TOP_ROWS))).splitlines()
    filled = [_PADDING.sub("", line.strip()) for line in bare if line.strip()]

    def extent(mark: str) -> tuple[int, int]:
        runs = [len(list(run)) for is_marked, run in groupby(mark in line for line in filled) if is_marked]
        return max(runs, default=0), sum(runs)

    return best if any(extent(best := max(_SEPARATORS, key=extent))) else ","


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


def rows_with_lines(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[list[str], list[str]]]:
    """The cells of each row, and the lines that it takes up."""
    taken: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    for cells in split_rows(recorded(), dialect):
        yield cells, taken
        taken = []


def split(
    blocks: Iterable[bytes], dialect: Dialect, first: int, width: int, types: Mapping[int, str]
) -> Iterator[Chunk]:
    """Split blocks of whole lines, whose rows are expected to have ``width`` cells.

    A table has the columns that have ``types``, named by their positions, with a null for an empty cell.
    """
    fault = ""  # in the quotation marks of the row at which the reading stopped

    def scanned(lines: bytes) -> tuple[int, bool, bool]:
        if dialect.quotes is False:
            return len(lines), True, False
        return scan_rows(lines, dialect.separator, 0 if dialect.quotes else width, dialect.is_spaced)

    def whole_rows() -> Iterator[tuple[bytes, bool]]:
        """Cut the blocks again, so that none ends inside a quoted cell."""
        nonlocal fault
        parts, least = list[bytes](), min(width * _BYTES_PER_COLUMN, 1 << 24)
        for block in chain(filter(None, blocks), [b""]):
            parts.append(block)
            if block and sum(map(len, parts)) < least:
                continue
            end, is_tidy, is_stray = scanned(lines := b"".join(filter(None, parts)))
            if end:
                yield lines[:end], is_tidy
            parts = [rest := lines[end:]]
            if is_stray or (rest and not block) or len(rest) > sources.MAX_LINE_BYTES:
                is_open = f"is not closed within {len(rest):,} bytes"
                fault = "would make one cell of the rows below it" if is_stray else is_open
                return

    def pieces(text: bytes, is_tidy: bool) -> list[tuple[bytes, Any]]:
        """Each piece of the text with its table, or ``None``. Halving confines a few odd rows to short pieces."""
        if is_tidy and suits_arrow(text) and (table := _arrow_table(text, dialect, width, types)) is not None:
            return [(text, table)]
        if len(text) > MOST_PLAIN_BYTES and (half := scanned(text[: text.rfind(b"\n", 0, len(text) // 2) + 1])[0]):
            return [piece for part in (text[:half], text[half:]) for piece in pieces(part, scanned(part)[1])]
        return [(text, None)]

    for text, table in chain.from_iterable(ahead(lambda rows: pieces(*rows), whole_rows())):
        rows = list(split_rows(lines_of(text), dialect, first)) if table is None else []
        yield Chunk(first, text, table, rows)
        first += len(rows) if table is None else len(table)
    if fault:
        raise InputError(f"row {first} has a quotation mark that {fault}; {dialect.advice}")


def suits_arrow(text: bytes | bytearray) -> bool:
    """Whether the text is long enough for Arrow, and Arrow is installed."""
    return len(text) > FEWEST_ARROW_BYTES and importlib.util.find_spec("pyarrow") is not None


def _arrow_table(text: bytes, dialect: Dialect, width: int, types: Mapping[int, str]) -> Any:
    import pyarrow.csv

    is_quoted = dialect.quotes is not False and b'"' in text
    names = list(map(str, range(width)))
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator, quote_char=is_quoted and '"', ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(
        include_columns=list(map(str, types)),
        column_types={str(position): name for position, name in types.items()},
        null_values=[""],
        strings_can_be_null=True,
        decimal_point=dialect.decimal,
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


def ahead(function: Callable[[Item], Answer], items: Iterable[Item], most_threads: int = 4) -> Iterator[Answer]:
    """As ``map``, but other threads work on the next few items while the caller uses one answer.

    The items are drawn on the caller's thread, so that Ctrl-C can end a wait for input.
    """
    items, n_threads = iter(items), min(machine.get_threads(), most_threads)
    first = list(islice(items, 2))
    if len(first) < 2 or n_threads == 1:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        pending = deque(pool.submit(function, first.pop(0)) for _ in range(2))
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
