"""Rows of cells, as text files and spreadsheets hold them: finding the header, and gathering rows into batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import text, texts
from sinkrank.data.tabular.choices import Choices
from sinkrank.data.tabular.crosstable import crosstable, label_column, run_both_ways
from sinkrank.data.tabular.layout import Layout, NoLayoutError, find_layout
from sinkrank.data.tabular.tally import tally
from sinkrank.errors import InputError, counted

Row = tuple[int, Sequence[Any]]

TOP_ROWS = 100
BATCH_ROWS = 1 << 14


class Header(NamedTuple):
    """The header's row number and cells, with the layout of a list of games or a crosstable's column of names."""

    number: int
    cells: Sequence[Any]
    meaning: Layout | int


def find_header(top: Sequence[Row], choices: Choices) -> Header:
    """The first of the top rows that makes sense as a header. Titles and notes may come before it."""
    filled = [row for row in top if not _is_blank(row[1])]
    if not filled:
        raise NoLayoutError("there is nothing to read: the table is empty")
    # A title is narrower than the table, whose header may leave its corner empty.
    widths = [_width(cells) for _, cells in filled]
    likeliest = next(k for k, n_cells in enumerate(widths) if n_cells >= max(max(widths) - 1, min(max(widths), 2)))
    failures = []
    for k, (number, cells) in enumerate(filled):
        below = [row for _, row in filled[k + 1 :]]
        # Players called A and B under a corner that says "winner" would pass for the header of a list.
        if run_both_ways(cells[1:], [row[0] for row in below]) and label_column(cells, below, choices) == 0:
            return Header(number, cells, 0)
        try:
            return Header(number, cells, find_layout(cells, choices))
        except NoLayoutError as error:
            failures.append(error)
        if k <= likeliest and (label := label_column(cells, below, choices)) is not None:
            return Header(number, cells, label)
    raise failures[likeliest]


def read_rows(header: Header, rows: Iterable[Row], origin: Origin, choices: Choices) -> Found:
    """Read the rows below the header."""
    if isinstance(header.meaning, Layout):
        return tally(header.meaning, origin, batches(rows, header.meaning))
    width = len(header.cells)
    return crosstable(origin, Batch.of_rows(list(_regular(rows, width)), width), header.meaning, choices)


def batches(rows: Iterable[Row], layout: Layout) -> Iterator[Batch]:
    """Only the wanted cells are kept, in one list. Many rows alive at once would keep the garbage collector busy."""
    positions = layout.positions()
    regular, wanted = _regular(rows, len(layout.header)), itemgetter(*positions)
    while True:
        numbers: list[int] = []
        flat: list[Any] = []
        for number, cells in islice(regular, BATCH_ROWS):
            numbers.append(number)
            flat += wanted(cells)
        if not numbers:
            return
        yield Batch({position: flat[k :: len(positions)] for k, position in enumerate(positions)}, np.array(numbers))


def _width(cells: Sequence[Any]) -> int:
    return len(cells) - texts(cells).count("")


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(map(text, cells))


def _regular(rows: Iterable[Row], n_columns: int) -> Iterator[Row]:
    """Skip blank rows and comments, and pad short rows. A long row has slipped out of its columns."""
    for number, cells in rows:
        is_filled = len(cells) > 1 and type(second := cells[1]) is str and second[-1:].isalnum()  # a quick proof
        if not is_filled and (not cells or (text(cells[0])[:1] in ("", "#") and _is_blank(cells[1:]))):
            continue
        if len(cells) > n_columns and not _is_blank(cells[n_columns:]):
            raise InputError(
                f"row {number} has {counted(len(cells), 'cell')}, ending in {cells[-1]!r}, but the header has "
                f"{n_columns}; a cell that holds the separator needs quotes around it"
            )
        yield number, cells if len(cells) >= n_columns else [*cells, *[""] * (n_columns - len(cells))]
