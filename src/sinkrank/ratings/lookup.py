"""Finding players in ``Ratings``, and turning their levels into ranks, leads and Elo points."""

import difflib
import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.data.games import finite, flags, named_columns
from sinkrank.data.names import Names, factorize
from sinkrank.data.teams import flattened, is_one_side
from sinkrank.errors import InputError, counted
from sinkrank.ratings.likelihood.logistic import ELO_MEAN, ELO_SCALE, points_per_log_odds
from sinkrank.ratings.models.table import check_odds, check_predicts
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings


def nearest(name: str, players: Collection[Any]) -> Any:
    """The player whom a misspelt name most likely means, or None."""
    by_spelling = {str(player).casefold(): player for player in players}
    close = difflib.get_close_matches(name.casefold(), by_spelling, n=1)
    close = close or [spelling for spelling in by_spelling if name.casefold() in spelling]
    return by_spelling[close[0]] if close else None


def against(levels: Floats, groups: Ints, player: int | None) -> Floats:
    """Levels less their group's mean, or less one player's."""
    if player is not None:
        return np.where(groups == groups[player], levels - levels[player], np.nan)
    slots = groups + 1
    centred: Floats = levels - (np.bincount(slots, levels) / np.bincount(slots).clip(min=1))[slots]
    return centred


def elo_points(ratings: "Ratings", anchor: Any, scale: float) -> Floats:
    """The levels in Elo points: around 1500, against one anchor, or as several anchors hold them."""
    if not (isinstance(scale, Real) and 0 < scale < math.inf):
        raise InputError(f"scale must be a positive number of points, not {scale!r}")
    check_odds(ratings.model)
    if are_several(anchor):
        return ratings.held_at(anchor, scale).elo(scale=scale)
    if anchor is None and (held := ratings.model.anchors):
        is_placed = ratings.groups == ratings.groups[next(iter(held))]
        return np.where(is_placed, ELO_MEAN + ratings.levels * points_per_log_odds(scale), np.nan)
    player, points = anchor_of(ratings, anchor)
    return against(ratings.levels * points_per_log_odds(scale), ratings.groups, player) + points


def ranks_within(levels: Floats, groups: Ints, tolerance: float) -> Ints:
    """Each player's place in their group, or 0 in the group -1. Those within the tolerance of the next one up tie."""
    order = np.lexsort((-levels, groups))
    position = np.arange(len(order))
    starts_group = np.diff(groups[order], prepend=-2) != 0
    starts_rank = starts_group | (-np.diff(levels[order], prepend=np.inf) > tolerance)
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.maximum.accumulate(position * starts_rank) - np.maximum.accumulate(position * starts_group) + 1
    return ranks * (groups >= 0)


def pair_indices(ratings: "Ratings", a: Any, b: Any) -> tuple[Ints, Ints]:
    """The positions of two players, or of those in two sequences, in arrays of one shape."""
    first, second = _indices(ratings, a, "a"), _indices(ratings, b, "b")
    if np.ndim(first) and np.ndim(second) and len(first) != len(second):
        raise InputError(f"a has {counted(len(first), 'name')} and b has {len(second):,}; the lengths must be equal")
    first, second = np.broadcast_arrays(first, second)
    return first, second


def leads_between(ratings: "Ratings", a: Any, b: Any) -> Floats:
    """The levels of side a less those of b, or NaN where no chain of games links them all."""
    if ratings.comparisons.games.partners is None:
        first, second = (side[..., None] for side in pair_indices(ratings, a, b))
    else:
        first, second = (_members(ratings, side, label) for side, label in ((a, "a"), (b, "b")))
        if first.ndim == second.ndim == 2 and len(first) != len(second):
            raise InputError(f"a has {counted(len(first), 'side')} and b has {len(second):,}; they must be equal")
    levels, group = np.append(ratings.levels, 0), ratings.groups[first[..., :1]]
    is_linked = [((ratings.groups[side] == group) | (side < 0)).all(axis=-1) for side in (first, second)]
    return np.where(is_linked[0] & is_linked[1], levels[first].sum(axis=-1) - levels[second].sum(axis=-1), np.nan)


def leads_in_games(ratings: "Ratings", a: Any, b: Any, neutral: Any, covariates: Any) -> Floats:
    """The lead of side a, with any advantage and the effects of the covariates."""
    check_predicts(ratings.model)
    leads, columns = leads_between(ratings, a, b), {} if covariates is None else named_columns(covariates)
    sizes = [np.size(given) for given in (leads, neutral, *columns.values()) if np.ndim(given)]
    n_rows = sizes[0] if sizes else 1
    leads = leads + (ratings.advantage or 0) * ~flags(neutral, "neutral", n_rows)
    for name, column in columns.items():
        if name not in ratings.coefficients:
            raise InputError(f"covariates has {name!r}, but those fitted are {list(ratings.coefficients)}")
        leads = leads + ratings.coefficients[name] * finite(column, f"covariates[{name!r}]", n_rows)
    return leads if sizes else leads.reshape(())


def held_levels(anchors: Any, players: Names, scale: float = ELO_SCALE) -> dict[int, float]:
    """Each anchor's position among the players, with the level that its Elo points stand for."""
    if not isinstance(anchors, Mapping) or not anchors:
        raise InputError(f"anchors must map some players to their Elo points, not {anchors!r}")
    positions = dict(zip(players, range(len(players)), strict=True))
    for name, points in anchors.items():
        if name not in positions:
            raise InputError(f"anchor names {name!r}, who is not among the players")
        if not (isinstance(points, Real) and abs(float(points)) < 100 * scale):
            raise InputError(f"the anchor {name!r} must have a number of Elo points, not {points!r}")
    return {
        positions[name]: (float(points) - ELO_MEAN) / points_per_log_odds(scale) for name, points in anchors.items()
    }


def are_several(anchor: Any) -> bool:
    return isinstance(anchor, Mapping) and len(anchor) > 1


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


def _members(ratings: "Ratings", sides: Any, label: str) -> Ints:
    """The positions of one side's players, or a row of them for each of several sides, padded with -1."""
    if is_one_side(sides):
        return _members(ratings, [sides], label).ravel()
    names, sizes = flattened(sides, label)
    members = np.full((len(sizes), sizes.max(initial=1)), -1)
    members[np.arange(members.shape[1]) < sizes[:, None]] = _indices(ratings, names, label)
    return members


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
