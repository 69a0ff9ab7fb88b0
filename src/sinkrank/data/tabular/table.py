"""The two ends of reading a table: batches of cells go in, and games come out."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.games import Games
from sinkrank.data.names import Names
from sinkrank.results import Floats, Ints
from sinkrank.spelling import text, texts

TOP_ROWS = 100
CONTAINERS = frozenset({list, dict, np.ndarray})


class Batch(NamedTuple):
    """Some rows of a table: its ``columns`` by position, and each row's number.

    Where an engine has grouped the rows, ``repeats`` says how many each stands for, and the columns at the positions
    in ``totals`` hold the sums over the group.
    """

    columns: Mapping[int, Any]
    rows: Ints
    repeats: Floats | None = None
    totals: Sequence[int] = ()


class Table(NamedTuple):
    """A frame or a file before it is read: its ``header``, and a way to ``read`` the columns at some positions.

    ``top`` gives a column's cells in the first ``n_top`` rows, which are all the rows if fewer than ``TOP_ROWS``.
    ``place`` words a row's number. A file's names are text, and a frame's keep their type. Rows of text ``may_spill``
    past the header; the first such cell can then be read as one more column.
    """

    header: Sequence[Any]
    top: Callable[[int], Sequence[Any]]
    n_top: int
    read: Callable[[list[int]], Iterable[Batch]]
    place: Callable[[int], str] = "row {}".format
    names_are_text: bool = True
    commas_likely: bool = False
    may_spill: bool = False

    def sample(self, position: int) -> list[str]:
        """The text of a column's filled cells in the top rows."""
        cells = self.top(position)
        return list(filter(None, texts(cells))) if CONTAINERS.isdisjoint(map(type, cells)) else []

    def label(self, position: int) -> str:
        """A column's heading in quotes or, if it has none, its letter in a spreadsheet."""
        if position < len(self.header) and (heading := text(self.header[position])):
            return repr(heading)
        letters = ""
        while position >= 0:
            position, letter = position // 26 - 1, position % 26
            letters = chr(ord("A") + letter) + letters
        return f"column {letters}"


class ParsedTable(NamedTuple):
    """The makings of a ``Comparisons``."""

    players: Names
    games: Games
    reading: str
    unplayed: int = 0
    diagonal: Floats | None = None
    is_in_order: bool = False
    is_matrix: bool = False
    summed_span: tuple[float, float] | None = None
    fixtures: Fixtures = NO_FIXTURES


class Notes(list[str]):
    """The parts of ``reading``."""

    def warn(self, message: str) -> None:
        """Note something that is probably right, but may not be."""
        warnings.warn(message, stacklevel=2)
        self.append(message)

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


class SilentNotes(Notes):
    """For a second look at rows whose warnings have been given."""

    def warn(self, message: str) -> None:
        self.append(message)
