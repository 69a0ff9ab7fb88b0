"""The two ends of reading a table: batches of cells go in, and games come out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sinkrank.ratings.games import Games
from sinkrank.ratings.names import Names, is_missing
from sinkrank.ratings.tabular.cells import text
from sinkrank.results import Floats, Ints


class Batch(NamedTuple):
    """Some rows of a table: its ``columns`` by position in the header, and each row's number.

    Where an engine has grouped the rows, ``repeats`` says how many each stands for. ``summed`` then says that the
    weights or the win counts are totals of the group already.
    """

    columns: Mapping[int, Any]
    rows: Ints
    repeats: Floats | None = None
    summed: bool = False


class Origin(NamedTuple):
    """What depends on where a table came from: how a row's number is worded, and how cells are taken."""

    header: Sequence[Any]
    place: Callable[[int], str] = "row {}".format
    names_are_text: bool = True
    commas_likely: bool = False

    def name(self, cell: Any) -> Any:
        """A file's names are text. A frame's keep their type, and a missing one is the empty string in both."""
        return text(cell) if self.names_are_text or isinstance(cell, str) or is_missing(cell) else cell


class Found(NamedTuple):
    """The makings of a ``Comparisons``."""

    players: Names
    games: Games
    reading: str
    unplayed: int = 0
    diagonal: Floats | None = None
