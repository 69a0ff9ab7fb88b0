"""The two ends of reading a table: batches of cells go in, and games come out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.names import Names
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

    @classmethod
    def of_rows(cls, rows: Sequence[tuple[int, Sequence[Any]]], width: int) -> "Batch":
        """The first ``width`` columns of numbered rows."""
        columns = list(zip(*(cells for _, cells in rows), strict=False))
        return cls({k: columns[k] if rows else () for k in range(width)}, np.array([number for number, _ in rows], int))


class Origin(NamedTuple):
    """What depends on where a table came from: how a row's number is worded, and how cells are taken.

    A file's names are text, and a frame's keep their type.
    """

    header: Sequence[Any]
    place: Callable[[int], str] = "row {}".format
    names_are_text: bool = True
    commas_likely: bool = False


class Found(NamedTuple):
    """The makings of a ``Comparisons``."""

    players: Names
    games: Games
    reading: str
    unplayed: int = 0
    diagonal: Floats | None = None
