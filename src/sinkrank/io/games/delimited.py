"""Games in CSV and its relatives, a block at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import read_table
from sinkrank.data.tabular.table import TOP_ROWS, Batch, ParsedTable
from sinkrank.errors import InputError, listing
from sinkrank.io.games import grids
from sinkrank.io.sources import Source, open_source
from sinkrank.io.splitting import Dialect, Text, all_lines, find_separator, rows_with_lines, split, split_rows
from sinkrank.spelling import texts

LONG_BYTES = 4_000_000
_ADVICE = (
    "close or delete it, or give quotes=False (--no-quotes) if quotation marks are plain text, "
    "or quotes=True (--quotes) if they are all in order"
)


def read_delimited(source: Source, options: Options, summed: bool) -> ParsedTable:
    text = Text(source)
    separator = find_separator(text.lines())
    quotes = False if source.quotes is None and _has_ditto_marks(text.head, separator) else source.quotes
    dialect = Dialect(separator, quotes, advice=_ADVICE)
    top: list[list[str]] = []
    n_lines = [0]  # above each row, which may span several
    try:
        for cells, lines in islice(rows_with_lines(text.lines(), dialect), 2 * TOP_ROWS):
            top.append(cells)
            n_lines.append(n_lines[-1] + len(lines))
    except InputError:  # below a header, the fault will be met again
        if not top:
            raise

    def read(n_above: int, n_headings: int, positions: list[int]) -> Iterator[Batch]:
        ((usual, _),) = Counter([n_headings, *map(len, filter(None, top[n_above:]))]).most_common(1)
        present = [position for position in positions if position < max(usual, n_headings)]
        width, types = max(usual, present[-1] + 1), dict.fromkeys(present, "string")
        first_line = next(islice(text.lines(), max(n_lines[n_above] - 1, 0), None))
        spaced = dialect._replace(is_spaced=separator != "," or ", " in first_line)
        for chunk in split(text.after(n_lines[n_above]), spaced, n_above + 1, width, types):
            if chunk.table is None:
                yield from grids.batches(chunk.rows, chunk.first, positions)
            else:
                columns = dict(zip(present, chunk.table.columns, strict=True))
                yield Batch(columns, np.arange(chunk.first, chunk.first + len(chunk.table)))

    traits = {"commas_likely": separator != ",", "may_spill": True, "is_long": source.size > LONG_BYTES}
    return read_table(*grids.find_table(top, read, options, source.header, **traits), options, summed)


def read_aliases(path: str) -> dict[str, str]:
    """Read a table of two columns, a name and the name to give it. A header does no harm, as no player has its name."""
    with open_source(path) as source:
        lines = all_lines(source)
        aliases: dict[str, str] = {}
        for number, row in enumerate(split_rows(lines, Dialect(find_separator(lines))), 1):
            cells = list(filter(None, texts(row)))
            if cells and cells[0][0] != "#" and (len(cells) != 2 or aliases.setdefault(*cells) != cells[1]):
                raise InputError(f"row {number} is {listing(cells)}, but each name needs one row, with its new name")
        return aliases


def _has_ditto_marks(head: bytes, separator: str) -> bool:
    """Whether every quotation mark is a cell of its own, on a line as wide as most. Then none opens a cell."""
    mark = re.escape(separator.encode())
    ditto = re.compile(rb'(?<=%s)"(?=%s|\r|\n)' % (mark, mark))
    if (first := head.find(b'"')) < 0 or not ditto.match(head, first) or len(ditto.findall(head)) < head.count(b'"'):
        return False
    widths = [(line.count(separator.encode()), b'"' in line) for line in head.splitlines()]
    ((usual, _),) = Counter(width for width, _ in widths if width).most_common(1)
    return all(width == usual for width, has_mark in widths if has_mark)
