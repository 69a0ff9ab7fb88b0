"""The two ends of reading a table: batches of cells go in, and games come out."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.ballots import Ballots
from sinkrank.data.dates import Dates, of_numbers, readings
from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.games import Games
from sinkrank.data.names import Names
from sinkrank.data.tabular.cells import NO_VALUE, is_number
from sinkrank.data.tabular.headings import key
from sinkrank.data.tabular.options import ColumnNumber, column_name, option
from sinkrank.errors import InputError, counted, listing
from sinkrank.results import Floats, Ints
from sinkrank.spelling import text, texts

TOP_ROWS = 100
CONTAINERS = frozenset({list, dict, np.ndarray})


class NoLayoutError(InputError):
    """The row is not the header of a list of games. It may be a title, or the top of a crosstable."""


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
    past the header; the first such cell can then be read as one more column. If the table ``is_long``, a column is
    worth leaving unread; the ``span`` of one that holds dates may be known all the same. In one that ``has_types``,
    text is meant as text even if it spells a number.
    """

    header: Sequence[Any]
    top: Callable[[int], Sequence[Any]]
    n_top: int
    read: Callable[[list[int]], Iterable[Batch]]
    place: Callable[[int], str] = "row {}".format
    names_are_text: bool = True
    commas_likely: bool = False
    may_spill: bool = False
    is_long: bool = False
    has_types: bool = False
    span: Callable[[int], Dates | None] = lambda _: None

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

    def listing(self) -> str:
        names = list(map(text, self.header))
        return listing(names, 20) if any(names) else f"{len(names)} without headings"

    def holds_numbers(self, position: int) -> bool | None:
        """Whether most filled cells at the top are numbers, or ``None`` if there are none."""
        cells = [cell for cell in self.sample(position) if cell.casefold() not in NO_VALUE]
        return 2 * sum(map(is_number, cells)) > len(cells) if cells else None

    def holds_dates(self, position: int) -> bool:
        """Whether most filled cells at the top are days of the calendar."""
        found = readings(self.sample(position))
        if 2 * np.isfinite(found[:, :2]).any(axis=1).sum() > len(found):
            return True
        return len(found) > 0 and bool(np.isfinite(found[:, 2]).all()) and of_numbers(found[:, 2]).is_calendar

    def position(self, keyword: str, name: Any) -> int:
        """The column that was given for a keyword. A heading comes before a position."""
        if not isinstance(name, Hashable) or name is True:
            raise InputError(f"{option(keyword)} must be the position or name of a column, not {type(name).__name__}")
        found = [k for k, heading in enumerate(self.header) if text(heading) == text(name)]
        position = int(name) - 1 if isinstance(name, ColumnNumber) else name
        if not found and isinstance(position, Integral) and 0 <= int(position) < len(self.header):
            return int(position)
        if not (found := found or [k for k, heading in enumerate(self.header) if key(heading) == key(name) != ""]):
            raise NoLayoutError(f"{option(keyword)} names the column {name!r}, but the columns are {self.listing()}")
        if len(found) > 1:
            raise InputError(f"the header repeats {name!r}, in whole or part; give positions with {option(keyword)}")
        return found[0]

    def positions(self, keyword: str, names: Any) -> list[int]:
        """One column, a list of them, or text that lists them with commas and is not itself a heading."""
        if isinstance(names, str) and "," in names and text(names) not in map(text, self.header):
            names = [column_name(name.strip()) for name in names.split(",")]
        elif isinstance(names, str | Mapping) or not isinstance(names, Iterable) or self._is_heading(names):
            names = [names]
        found = list(dict.fromkeys(self.position(keyword, name) for name in names))
        if not found and keyword != "covariates":
            raise InputError(f"{option(keyword)} needs a column, but the list is empty")
        return found

    def _is_heading(self, name: Any) -> bool:
        """pandas heads the columns of several levels with tuples."""
        return isinstance(name, tuple) and text(name) in map(text, self.header)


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
    ballots: tuple[Ballots, ...] = ()


class Notes(list[str]):
    """The parts of ``reading``."""

    def warn(self, message: str) -> None:
        """Note something that is probably right, but may not be."""
        warnings.warn(message, stacklevel=2)
        self.append(message)

    def count_of(self, n: int, noun: str, fate: str) -> None:
        """Note how many things met this fate, if any did."""
        if n:
            self.append(f"{counted(n, noun)} {fate}")

    def __str__(self) -> str:
        return "; ".join(filter(None, self))
