"""What a fit found: the part of ``Ratings`` on which intervals and predictions are built."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import field
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.data import rows
from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.games import Games, finite, flags, games_of, named_columns
from sinkrank.ratings.models.table import METHODS, Prior
from sinkrank.data.names import Names, factorize
from sinkrank.underflow import allow_underflow
from sinkrank.results import Floats, Ints, result

ELO_MEAN = 1500.0

_Value = TypeVar("_Value")


@result
class Fitted:
    """The levels and the ``effects``, with all that is needed to fit them again. The advantage is the first effect."""

    method: str
    prior: Prior
    reason: str
    levels: Floats
    groups: Ints
    comparisons: Comparisons
    by_league: bool = False
    epsilon: float | None = None
    effects: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def players(self) -> Names:
        """The names, with which each array is aligned."""
        return self.comparisons.players

    @property
    def has_advantage(self) -> bool:
        """Whether the worth of being at home or first was fitted."""
        return len(self.effects) > len(self.comparisons.games.covariate_names)

    @property
    def advantage(self) -> float | None:
        """The log-odds that being at home or first adds, or None if that was not fitted."""
        return by_name(self, self.effects.tolist())[0]

    @property
    def coefficients(self) -> dict[Any, float]:
        """The log-odds that one unit of each covariate adds for a."""
        return by_name(self, self.effects.tolist())[1]

    @cached_property
    @allow_underflow
    def log_likelihood(self) -> float:
        """The log of the chance of the games within groups, a draw being half of each result. The prior is left out."""
        _check_odds(self)
        games = rows.within_groups(fewest_rows(self), self.groups)
        return -float((games.weight * rows.log_losses(games.result, lead_in(self, games))).sum())

    @cached_property
    @allow_underflow
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a separate chance for each pairing, venue and set of covariates."""
        games = rows.within_groups(rows.all_games(self.comparisons), self.groups)
        return max(0.0, -2 * (self.log_likelihood + rows.least_log_loss(games, len(self.players))))

    def index(self, player: Hashable) -> int:
        """Return a player's position in ``players``; ``KeyError`` if there is none."""
        return self._positions[player]

    @allow_underflow
    def win_probability(self, a: Any, b: Any, *, neutral: Any = False, covariates: Any = None) -> Any:
        """Return a's expected share of a game with b, for two names or two sequences of them; NaN across groups.

        If an advantage was fitted, a has it unless ``neutral``. Covariates that are not given are 0. Takes linear time.

        >>> from sinkrank import rate
        >>> round(rate([[0, 3], [1, 0]]).win_probability(0, 1), 6)
        0.75
        """
        _check_odds(self)
        levels, (first, second) = self.levels, pair_indices(self, a, b)
        columns = {} if covariates is None else named_columns(covariates)
        sizes = [np.size(given) for given in (first, neutral, *columns.values()) if np.ndim(given)]
        n_rows = sizes[0] if sizes else 1
        at_home = ~flags(neutral, "neutral", n_rows)
        log_odds = levels[first] - levels[second] + (self.advantage or 0) * at_home
        for name, column in columns.items():
            if name not in self.coefficients:
                raise InputError(f"covariates has {name!r}, but those fitted are {list(self.coefficients)}")
            log_odds = log_odds + self.coefficients[name] * finite(column, f"covariates[{name!r}]", n_rows)
        chances = np.where(self.groups[first] == self.groups[second], rows.chances_of(log_odds), np.nan)
        return chances if sizes else float(chances[0])

    @allow_underflow
    def elo(self, anchor: Any = None, scale: float = 400) -> Floats:
        """Return the ratings in Elo points, of which ``scale`` are a factor of ten in the odds, in linear time.

        Each group's mean is 1500. An ``anchor`` is a player to put at 1500, or ``(player, points)``; other groups
        cannot be placed against that player, and get NaN.

        >>> from sinkrank import rate
        >>> rate([[0, 10], [1, 0]]).elo(anchor=(1, 1000)).round(3)
        array([1400., 1000.])
        """
        if not (isinstance(scale, Real) and 0 < scale < math.inf):
            raise InputError(f"scale must be a positive number of points, not {scale!r}")
        _check_odds(self)
        player, points = anchor_of(self, anchor)
        return against(self.levels * (scale / math.log(10)), self.groups, player) + points

    def __contains__(self, player: object) -> bool:
        return player in self._positions

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.players, range(len(self.players)), strict=True))


def by_name(fitted: Fitted, per_effect: list[_Value]) -> tuple[_Value | None, dict[Any, _Value]]:
    """Split a value for each effect into the advantage's and the covariates'."""
    values = list(per_effect)
    first = values.pop(0) if fitted.has_advantage else None
    return first, dict(zip(fitted.comparisons.games.covariate_names, values, strict=True))


def fewest_rows(fitted: Fitted) -> Games:
    """Games with the same likelihood as those that were rated: their sums by pair, unless there are effects."""
    return rows.all_games(fitted.comparisons) if len(fitted.effects) else games_of(wins_of(fitted.comparisons))


def lead_in(fitted: Fitted, games: Games) -> Floats:
    """The level of a less that of b in each row, whatever their groups, plus the effects that were fitted."""
    columns = rows.design_of(games, fitted.has_advantage)[: len(fitted.effects)]
    return rows.log_odds_of(games, columns, fitted.levels, fitted.effects[: len(columns)])  # ballots have none


def against(levels: Floats, groups: Ints, player: int | None) -> Floats:
    """Levels less their group's mean, or less one player's."""
    if player is not None:
        return np.where(groups == groups[player], levels - levels[player], np.nan)
    slots = groups + 1
    centred: Floats = levels - (np.bincount(slots, levels) / np.bincount(slots).clip(min=1))[slots]
    return centred


def pair_indices(fitted: Fitted, a: Any, b: Any) -> tuple[Ints, Ints]:
    """The positions of two players, or of those in two sequences, in arrays of one shape."""
    first, second = _indices(fitted, a, "a"), _indices(fitted, b, "b")
    if np.ndim(first) and np.ndim(second) and len(first) != len(second):
        raise InputError(f"a has {counted(len(first), 'name')} and b has {len(second):,}; the lengths must be equal")
    first, second = np.broadcast_arrays(first, second)
    return first, second


def anchor_of(fitted: Fitted, anchor: Any) -> tuple[int | None, float]:
    """The anchor's position, if there is one, and the Elo points that it or each group's mean has."""
    if anchor is None:
        return None, ELO_MEAN
    if isinstance(anchor, Mapping) and len(anchor) == 1:
        (anchor,) = anchor.items()
    is_pair = isinstance(anchor, tuple) and len(anchor) == 2 and not _is_player(fitted, anchor)
    player, points = anchor if is_pair else (anchor, ELO_MEAN)
    position = _indices(fitted, player, "anchor")
    if np.ndim(position) or not (isinstance(points, int | float | np.number) and math.isfinite(points)):
        raise InputError(f"anchor must be a player or (player, points), not {anchor!r}")
    return position, float(points)


def _indices(fitted: Fitted, names: Any, label: str) -> Any:
    """The position of one player, or of each in a sequence."""
    try:
        if isinstance(names, str | bytes | frozenset) or not hasattr(names, "__iter__") or _is_player(fitted, names):
            return fitted.index(names)
        ((codes, distinct),) = factorize({label: names})
        return np.fromiter(map(fitted.index, distinct), np.intp, len(distinct)).take(codes)
    except KeyError as error:
        raise InputError(f"{label} names {error.args[0]!r}, who is not among the players") from None


def _is_player(fitted: Fitted, candidate: Any) -> bool:
    try:
        return candidate in fitted
    except TypeError:  # unhashable
        return False


def _check_odds(fitted: Fitted) -> None:
    if not METHODS[fitted.method].gives_odds:
        usable = ", ".join(name for name, method in METHODS.items() if method.gives_odds)
        raise InputError(f"{fitted.method} ratings are not odds; these are: {usable}")
