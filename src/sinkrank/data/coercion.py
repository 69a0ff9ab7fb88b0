"""Whatever stands for games in a call: ``Comparisons``, a frame, a matrix or a path."""

import os
from importlib import import_module
from typing import Any

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.tabular.frames import is_frame
from sinkrank.errors import InputError


def as_comparisons(data: Any) -> Comparisons:
    """Interpret the first argument of ``rate`` and its kin."""
    if isinstance(data, str | os.PathLike):
        return _read(data, summed=True)  # for a static fit, to which the order of the games means nothing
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


def as_games(data: Any) -> Comparisons:
    """As ``as_comparisons``, but no games are summed, so they keep their margins and dates."""
    if isinstance(data, str | os.PathLike):
        return _read(data, summed=False)
    return Comparisons.from_frame(data, summed=False) if is_frame(data) else as_comparisons(data)


def as_games_in_order(data: Any) -> Comparisons:
    """As ``as_games``, for ratings over time. Raises ``InputError`` if the games have no order, or a bad date."""
    games = as_games(data)
    games.times()
    return games


def _read(path: Any, *, summed: bool) -> Comparisons:
    """The readers lie in a higher layer, and are loaded only once a path is met."""
    games: Comparisons = import_module("sinkrank.io").read(path, summed=summed)
    return games
