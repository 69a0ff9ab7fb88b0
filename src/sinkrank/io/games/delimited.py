"""Games in CSV and its relatives, a block at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import read_table
from sinkrank.data.tabular.table import TOP_ROWS, Batch, NoLayoutError, ParsedTable, Table
from sinkrank.errors import InputError, listing
from sinkrank.io.games import grids
from sinkrank.io.sources import Source, open_source
from sinkrank.io.splitting import Dialect, Text, lines_of, split, split_rows
from sinkrank.spelling import texts

SEPARATORS = ",;\t|"
LONG_BYTES = 4_000_000
_LINE_END = re.compile(r"\r\n?|\n")
_ADVICE = (
    "close or delete it, or give quotes=False (--no-quotes) if quotation marks are plain text, "
    "or quotes=True (--quotes) if they are all in order"
)


def read_delimited(source: Source, options: Options, summed: bool) -> ParsedTable:
    """The separator is the one under which some row makes sense as a header. The one on most lines goes first."""
    text, failures = Text(source), list[NoLayoutError]()
    lines = list(islice(text.lines(), 2 * TOP_ROWS))
    counts = {separator: sum(separator in line for line in lines) for separator in SEPARATORS}
    for separator in sorted(SEPARATORS, key=counts.__getitem__, reverse=True):
        if failures and not counts[separator]:
            break
        quotes = False if source.quotes is None and _has_ditto_marks(text.head, separator) else source.quotes
        try:
            table, meaning = _find_table(text, Dialect(separator, quotes, advice=_ADVICE), options, source)
        except NoLayoutError as error:
            failures.append(error)
        else:
            return read_table(table, meaning, options, summed)
    raise failures[0]


def read_aliases(path: str) -> dict[str, str]:
    """Read a table of two columns, a name and the name to give it. A header does no harm, as no player has its name."""
    with open_source(path) as source:
        lines = [line for block in Text(source).after(0) for line in lines_of(block)]
        separator = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
        aliases: dict[str, str] = {}
        for number, row in enumerate(split_rows(lines, Dialect(separator)), 1):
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


def _find_table(text: Text, dialect: Dialect, options: Options, source: Source) -> tuple[Table, Layout | int]:
    top: list[list[str]] = []
    n_lines = [0]  # above each row, which may span several
    try:
        for cells in islice(split_rows(text.lines(), dialect), 2 * TOP_ROWS):
            top.append(cells)
            n_lines.append(n_lines[-1] + 1 + len(_LINE_END.findall(" ".join(cells))))
    except InputError as error:  # below a header, the fault will be met again
        if not top:
            raise NoLayoutError(str(error)) from None

    def read(n_above: int, n_headings: int, positions: list[int]) -> Iterator[Batch]:
        ((usual, _),) = Counter([n_headings, *map(len, filter(None, top[n_above:]))]).most_common(1)
        present = [position for position in positions if position < max(usual, n_headings)]
        width, types = max(usual, present[-1] + 1), dict.fromkeys(present, "string")
        first_line = next(islice(text.lines(), max(n_lines[n_above] - 1, 0), None))
        spaced = dialect._replace(is_spaced=dialect.separator != "," or ", " in first_line)
        for chunk in split(text.after(n_lines[n_above]), spaced, n_above + 1, width, types):
            if chunk.table is None:
                yield from grids.batches(chunk.rows, chunk.first, positions)
            else:
                columns = dict(zip(present, chunk.table.columns, strict=True))
                yield Batch(columns, np.arange(chunk.first, chunk.first + len(chunk.table)))

    traits = {"commas_likely": dialect.separator != ",", "may_spill": True, "is_long": source.size() > LONG_BYTES}
    return grids.find_table(top, read, options, source.header, **traits)
