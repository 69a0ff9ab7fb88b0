"""CSV and its relatives, a block at a time."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, count, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import text
from sinkrank.data.tabular.choices import Choices
from sinkrank.data.tabular.crosstable import crosstable
from sinkrank.data.tabular.layout import Layout, NoLayoutError
from sinkrank.data.tabular.tally import tally
from sinkrank.errors import InputError
from sinkrank.io import grids, splitting
from sinkrank.io._scan import end_of_rows
from sinkrank.io.binary import arrow_cells
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.results import Ints

SEPARATORS = ",;\t|"
_FEWEST_HALVED_BYTES = 1 << 17


class _Table(NamedTuple):
    """Arrow's columns for some of ``n_rows`` rows, and the ``places`` of those among them."""

    columns: Any
    places: Ints
    n_rows: int


def read_delimited(source: Source, choices: Choices) -> Found:
    blocks = _whole_lines(utf8_blocks(source))
    first = next(blocks, b"")
    separator, header = _find_header(first, choices)
    origin = Origin(header.cells, commas_likely=separator != ",")
    lines = io.BytesIO(first)
    for _ in islice(_rows(_lines(lines), separator, 1), header.number):
        pass
    body = chain([lines.read()], blocks)
    if isinstance(header.meaning, Layout):
        return tally(header.meaning, origin, _batches(body, separator, header.number + 1, header.meaning))
    data = b"".join(body)
    if table := _tidy_crosstable(data, separator, header, header.meaning):
        return crosstable(origin, table, header.meaning, choices)
    return grids.read_rows(header, _rows(_lines_of([data]), separator, header.number + 1), origin, choices)


def _tidy_crosstable(data: bytes, separator: str, header: grids.Header, label: int) -> Batch | None:
    """The rows as Arrow splits them, unless they are few or one may be ragged, blank or a comment."""
    if len(data) <= splitting.FEWEST_BULK_BYTES or end_of_rows(data, separator) != len(data):
        return None
    types = dict.fromkeys(range(len(header.cells)), "string")
    table = splitting.split_bulk(data, separator, len(types), types, multiline=b'"' in data)
    if table is None or any(text(cell)[:1] in ("", "#") for cell in table[0].to_pylist()):
        return None
    columns = dict(enumerate(table.columns)) | {label: table[label].to_pylist()}
    return Batch(columns, header.number + 1 + np.arange(len(table)))


def _find_header(block: bytes, choices: Choices) -> tuple[str, grids.Header]:
    """The separator is the one under which some row makes sense as a header. The one on most lines goes first."""
    lines = block[: 1 << 16].splitlines()[: 2 * grids.TOP_ROWS]
    failures = []
    for separator in sorted(SEPARATORS, key=lambda mark: -sum(mark.encode() in line for line in lines)):
        top: list[grids.Row] = []
        try:
            top.extend(islice(_rows(_lines(io.BytesIO(block)), separator, 1), grids.TOP_ROWS))
        except InputError as error:
            if not top:
                failures.append(error)
                continue
        try:
            return separator, grids.find_header(top, choices)
        except NoLayoutError as error:
            failures.append(error)
    raise failures[0]


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the blocks at line ends. A lone carriage return, as old Macs wrote, becomes a line feed."""
    rest = b""
    for block in blocks:
        if b"\n" not in block:
            block = block.replace(b"\r", b"\n")
        if end := block.rfind(b"\n") + 1:
            yield b"".join((rest, memoryview(block)[:end]))
            rest = b""
        rest += block[end:]
    if rest:
        yield rest + b"\n"


def _lines(block: io.BytesIO) -> Iterator[str]:
    return (line.decode() for line in block)


def _lines_of(blocks: Iterable[bytes]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block.decode(), newline="") for block in blocks)


def _rows(lines: Iterable[str], separator: str, first_number: int) -> Iterator[grids.Row]:
    return splitting.split_rows(lines, separator, count(first_number))


def _batches(blocks: Iterator[bytes], separator: str, number: int, layout: Layout) -> Iterator[Batch]:
    """``number`` is that of the first row."""
    for is_text, pieces in groupby(_all_pieces(blocks, separator, layout), lambda piece: isinstance(piece, bytes)):
        if is_text:
            numbers = count(number)
            yield from grids.batches(splitting.split_rows(_lines_of(pieces), separator, numbers), layout)
            number = next(numbers)
            continue
        for table, places, n_rows in pieces:
            yield Batch({position: table[str(position)] for position in layout.positions()}, number + places)
            number += n_rows


def _all_pieces(blocks: Iterator[bytes], separator: str, layout: Layout) -> Iterator[Any]:
    """After an untidy quoted cell, only a full parse finds where rows end, so the rest is left as bytes."""
    rest = b""

    def whole_rows() -> Iterator[bytes]:
        nonlocal rest
        for block in blocks:
            rest += block
            if (end := end_of_rows(rest, separator)) is None:
                return
            yield rest[:end]
            rest = rest[end:]

    yield from chain.from_iterable(splitting.ahead(lambda rows: [*_pieces(rows, separator, layout)], whole_rows()))
    yield from chain([rest], blocks)


def _pieces(block: bytes, separator: str, layout: Layout) -> Iterator[_Table | bytes]:
    """A part with ragged rows or comments is halved, and left as bytes once short."""
    if len(block) <= splitting.FEWEST_BULK_BYTES:
        yield block
    elif table := _table(block, separator, layout):
        yield table
    elif len(block) > _FEWEST_HALVED_BYTES and (
        middle := end_of_rows(block[: block.rfind(b"\n", 0, len(block) // 2) + 1], separator)
    ):
        yield from _pieces(block[:middle], separator, layout)
        yield from _pieces(block[middle:], separator, layout)
    else:
        yield block


def _table(block: bytes, separator: str, layout: Layout) -> _Table | None:
    """The rows that are not blank, if all name a second player and have the header's cells, or an empty one more."""

    def split(width: int, positions: Iterable[int]) -> Any:
        types = dict.fromkeys(positions, "string")
        return splitting.split_bulk(block, separator, width, types, multiline=b'"' in block, threads=False)

    width, second = len(layout.header), str(layout.roles["b"])
    if (table := split(width, layout.positions())) is None:
        table, width = split(width + 1, [*layout.positions(), width]), width + 1
        if table is None or table.columns[-1].null_count < len(table):
            return None
    if not table[second].null_count:
        return _Table(table, np.arange(len(table)), len(table))
    is_filled = table[second].is_valid()
    if any(column.null_count < len(column) for column in split(width, range(width)).filter(table[second].is_null())):
        return None
    return _Table(table.filter(is_filled), np.flatnonzero(arrow_cells(is_filled.combine_chunks())), len(table))
