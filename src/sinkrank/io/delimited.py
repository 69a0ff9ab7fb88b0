"""CSV and its relatives. Arrow parses the tidy blocks; the ``csv`` module, which forgives more, parses the others."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.extras import require
from sinkrank.io import grids
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.matrix import machine
from sinkrank.ratings.tabular.batch import Batch, Found, Origin
from sinkrank.ratings.tabular.choices import Choices
from sinkrank.ratings.tabular.layout import Layout, NoLayoutError
from sinkrank.ratings.tabular.tally import tally

SEPARATORS = ",;\t|"
_QUOTE = ord('"')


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
    return grids.read_rows(header, _rows(_lines_of(body), separator, header.number + 1), origin, choices)


def _find_header(block: bytes, choices: Choices) -> tuple[str, grids.Header]:
    """The separator is the one under which some row makes sense as a header. The one on most lines goes first."""
    lines = block[: 1 << 16].splitlines()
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
    return (line for block in blocks for line in io.StringIO(block.decode(), newline=""))


def _rows(lines: Iterable[str], separator: str, first_number: int) -> Iterator[grids.Row]:
    padded_quote = re.compile(rf'" +(?=[{separator}\r\n])')
    tidied = (padded_quote.sub('"', line) if '" ' in line else line for line in lines)
    number = first_number - 1
    try:
        reader = csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, first_number):
            yield number, cells
    except csv.Error as error:
        raise InputError(f"row {number + 1} cannot be split into cells ({error}); check its quotation marks") from None


def _batches(blocks: Iterator[bytes], separator: str, number: int, layout: Layout) -> Iterator[Batch]:
    rest = b""
    for block in blocks:
        block = rest + block
        if (end := _end_of_rows(block, separator)) is None:
            rest = block
            break
        block, rest = block[:end], block[end:]
        if (table := _parse(block, separator, layout)) is not None:
            yield Batch(
                dict(zip(layout.positions(), table.columns, strict=True)), np.arange(number, number + len(table))
            )
            number += len(table)
        else:
            rows = list(_rows(_lines_of([block]), separator, number))
            yield from grids.batches(rows, layout)
            number += len(rows)
    yield from grids.batches(_rows(_lines_of(chain([rest], blocks)), separator, number), layout)


def _end_of_rows(block: bytes, separator: str) -> int | None:
    """Where the last whole row ends, or ``None`` if some quotation mark is not at the edge of a cell.

    With every mark in its place they alternate, opening and closing, and a doubled mark closes and opens again.
    """
    if b'"' not in block:
        return len(block)
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    is_edge = np.zeros(256, bool)
    is_edge[list(f'{separator}"\r\n'.encode())] = True
    if not (is_edge[data[quotes[::2] - 1]].all() and is_edge[data[quotes[1::2] + 1]].all()):
        return None
    end = len(block)
    while (n_before := int(np.searchsorted(quotes, end))) % 2:
        end = block.rfind(b"\n", 0, quotes[n_before - 1]) + 1
    return end or None


def _parse(block: bytes, separator: str, layout: Layout) -> Any:
    """The wanted columns as text, or ``None`` if a row is ragged or may be blank."""
    arrow, arrow_csv = (require(module, "files", "reading CSV") for module in ("pyarrow", "pyarrow.csv"))
    wanted = [str(position) for position in layout.positions()]
    try:
        table = arrow_csv.read_csv(
            arrow.BufferReader(block),
            arrow_csv.ReadOptions(
                column_names=[str(k) for k in range(len(layout.header))], use_threads=machine.get_threads() > 1
            ),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in block, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, arrow.string()),
                null_values=["", " ", "  "],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except arrow.ArrowInvalid:
        return None
    return None if table[str(layout.roles["b"])].null_count else table
