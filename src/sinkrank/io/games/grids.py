"""Rows of cells, as text files and spreadsheets hold them: finding the header, and reading what is below it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import NO_VALUE, is_number
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import COLUMNS, Options, declined
from sinkrank.data.tabular.reading import layout_or_label
from sinkrank.data.tabular.table import TOP_ROWS, Batch, NoLayoutError, Table
from sinkrank.spelling import texts

Row = Sequence[Any]
Reader = Callable[[int, int, list[int]], Iterable[Batch]]  # from the rows to pass over, the width and some positions

_BATCH_ROWS = 1 << 14


def find_table(
    top: Sequence[Row], read: Reader, options: Options, header: bool | None, **traits: Any
) -> tuple[Table, Layout | int]:
    """Find the header among the top rows, below any titles. ``header`` is false if there is none.

    Returns the table, which has the given ``traits``, with its layout or else its column of names.
    """
    widths = [len(row) - texts(row).count("") for row in top]
    if not any(widths):
        raise NoLayoutError("there is nothing to read: the table is empty")
    # A title is narrower than the table, whose header may leave its corner empty. A few rows may be too wide.
    usual = sorted(filter(None, widths))[-1 - sum(map(bool, widths)) // 10]
    likeliest = next(k for k, width in enumerate(widths) if width >= max(usual - 1, min(usual, 2)))

    def interpreted(cells: Row, n_above: int) -> tuple[Table, Layout | int]:
        below = [row for row, width in zip(top[n_above:], widths[n_above:], strict=True) if width][:TOP_ROWS]
        column = cache(lambda position: [row[position] if position < len(row) else "" for row in below])
        table = Table(cells, column, len(below), lambda positions: read(n_above, len(cells), positions), **traits)
        return table, layout_or_label(table, options, may_be_square=n_above <= likeliest + 1)

    candidates = np.flatnonzero(widths[:TOP_ROWS]).tolist()
    if header is False or _goes_by_position(options):
        # Any row could be the header then. If the likeliest is a game, so may a narrower one above it be.
        if _is_header(top, likeliest) is False:
            likeliest = next(k for k, width in enumerate(widths) if width >= min(usual, 2))
        header, candidates = _is_header(top, likeliest) if header is None else header, [likeliest]
        if header is None:
            raise NoLayoutError(
                f"is row {likeliest + 1} the header, or a game? Give header=True (--header) or {declined('header')}"
            )
        if not header:
            return interpreted([""] * max(map(len, top)), likeliest)
    failures = {}
    for k in sorted({likeliest, *candidates}):
        try:
            return interpreted(top[k], k + 1)
        except NoLayoutError as error:
            failures[k] = error
    if header is None and _is_header(top, likeliest) is False:
        raise NoLayoutError(
            f"the table seems to have no header, since row {likeliest + 1} is like the others; give "
            f"{declined('header')} and the positions of the columns. Taking it for one: {failures[likeliest]}"
        )
    raise failures[likeliest]


def batches(rows: Iterable[Row], first: int, positions: list[int]) -> Iterator[Batch]:
    """Some columns of rows that are numbered from ``first``. A short row ends in empty cells."""
    rows = iter(rows)
    while some := list(islice(rows, _BATCH_ROWS)):
        shortest = min(map(len, some))
        columns = {
            k: [row[k] for row in some] if k < shortest else [row[k] if k < len(row) else "" for row in some]
            for k in positions
        }
        yield Batch(columns, np.arange(first, first + len(some)))
        first += len(some)


def _goes_by_position(options: Options) -> bool:
    """Whether the players are given by position, and no column by its heading."""
    given = [getattr(options, keyword) for keyword in COLUMNS]
    names = [name for some in given for name in (some if isinstance(some, list | tuple) else [some])]
    has_players = any(name is not None for name in (options.a, options.loser, options.player, options.place))
    return has_players and not any(type(name) is str and not re.fullmatch(r"\d+(,\d+)+", name) for name in names)


def _is_header(top: Sequence[Row], candidate: int) -> bool | None:
    """A header has words above numbers, or usual headings. A game has numbers, or names that come again."""
    cells, below = texts(top[candidate]), list(map(texts, top[candidate + 1 :]))
    keys = map(headings.key, cells)
    if any(headings.RESULT.fullmatch(key) or headings.WINNER.fullmatch(key) for key in keys):
        return True
    if cells == list(map(str, range(len(cells)))):  # as pandas heads unnamed columns
        return True
    for k, cell in enumerate(cells):
        column = [row[k] for row in below if k < len(row) and row[k].casefold() not in NO_VALUE and row != cells]
        if column and all(map(is_number, column)) and cell.casefold() not in NO_VALUE and not is_number(cell):
            return True
    later = {cell for row in below for cell in row if cell}
    return False if any(map(is_number, cells)) or 3 * len(later.intersection(cells)) > len(cells) else None
