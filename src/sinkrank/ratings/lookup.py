"""Finding players in ``Ratings``, and measuring levels against one of them."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.data.names import factorize
from sinkrank.errors import InputError, counted
from sinkrank.ratings.models.logistic import ELO_MEAN
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings


def against(levels: Floats, groups: Ints, player: int | None) -> Floats:
    """Levels less their group's mean, or less one player's."""
    if player is not None:
        return np.where(groups == groups[player], levels - levels[player], np.nan)
    slots = groups + 1
    centred: Floats = levels - (np.bincount(slots, levels) / np.bincount(slots).clip(min=1))[slots]
    return centred


def pair_indices(ratings: "Ratings", a: Any, b: Any) -> tuple[Ints, Ints]:
    """The positions of two players, or of those in two sequences, in arrays of one shape."""
    first, second = _indices(ratings, a, "a"), _indices(ratings, b, "b")
    if np.ndim(first) and np.ndim(second) and len(first) != len(second):
        raise InputError(f"a has {counted(len(first), 'name')} and b has {len(second):,}; the lengths must be equal")
    first, second = np.broadcast_arrays(first, second)
    return first, second


def anchor_of(ratings: "Ratings", anchor: Any) -> tuple[int | None, float]:
    """The anchor's position, if there is one, and the Elo points that it or each group's mean has."""
    if anchor is None:
        return None, ELO_MEAN
    if isinstance(anchor, Mapping) and len(anchor) == 1:
        (anchor,) = anchor.items()
    is_pair = isinstance(anchor, tuple) and len(anchor) == 2 and not _is_player(ratings, anchor)
    player, points = anchor if is_pair else (anchor, ELO_MEAN)
    position = _indices(ratings, player, "anchor")
    if np.ndim(position) or not (isinstance(points, int | float | np.number) and math.isfinite(points)):
        raise InputError(f"anchor must be a player or (player, points), not {anchor!r}")
    return position, float(points)


def _indices(ratings: "Ratings", names: Any, label: str) -> Any:
    """The position of one player, or of each in a sequence."""
    try:
        if isinstance(names, str | bytes | frozenset) or not hasattr(names, "__iter__") or _is_player(ratings, names):
            return ratings.index(names)
        ((codes, distinct),) = factorize({label: names})
        return np.fromiter(map(ratings.index, distinct), np.intp, len(distinct)).take(codes)
    except KeyError as error:
        raise InputError(f"{label} names {error.args[0]!r}, who is not among the players") from None


def _is_player(ratings: "Ratings", candidate: Any) -> bool:
    try:
        return candidate in ratings
    except TypeError:  # unhashable
        return False
