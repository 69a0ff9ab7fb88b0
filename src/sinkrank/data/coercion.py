"""Whatever stands for games in a call: ``Comparisons``, a frame, a matrix or a path."""

from functools import singledispatch
from typing import Any

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.tabular.frames import is_frame
from sinkrank.errors import InputError


@singledispatch
def as_comparisons(data: Any) -> Comparisons:
    """Interpret the first argument of ``rate`` and its kin. The file readers register paths here."""
    if isinstance(data, Comparisons):
        return data
    if is_frame(data):
        return Comparisons.from_frame(data)
    try:
        return Comparisons.from_matrix(data)
    except InputError as error:
        if not isinstance(data, list | tuple | dict):
            raise
        raise InputError(
            f"a {type(data).__name__} is taken for a matrix A in which row beats column, and {error}. "
            "For a list of games, use Comparisons.from_games(winners, losers)"
        ) from None


@singledispatch
def as_games(data: Any) -> Comparisons:
    """As ``as_comparisons``, but no games are summed, so they keep their margins and dates. It takes paths too."""
    return Comparisons.from_frame(data, summed=False) if is_frame(data) else as_comparisons(data)


def as_games_in_order(data: Any) -> Comparisons:
    """As ``as_games``, for ratings over time. Raises ``InputError`` if the games have no order, or a bad date."""
    games = as_games(data)
    games.times()
    return games
