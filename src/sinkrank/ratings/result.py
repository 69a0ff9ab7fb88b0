"""``Ratings``: a fitted model, with its levels and parameters."""

import math
from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.data import rows
from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.games import Games, finite, flags, games_of, named_columns
from sinkrank.data.groups import Groups, wins_within
from sinkrank.data.names import Names
from sinkrank.errors import InputError, counted
from sinkrank.ratings.inference.intervals import Intervals, errors_of_effects, intervals_of
from sinkrank.ratings.lookup import against, anchor_of, pair_indices
from sinkrank.ratings.models.logistic import ELO_SCALE, points_per_log_odds
from sinkrank.ratings.models.model import ADVANTAGE, Model, Parameter, by_covariate
from sinkrank.ratings.models.table import check_odds
from sinkrank.ratings.priors.automatic import FittedPrior, Prior
from sinkrank.report import leaderboard
from sinkrank.report.frames import players_frame, standing
from sinkrank.report.progress import Progress
from sinkrank.results import Bools, Floats, Ints, result
from sinkrank.underflow import allow_underflow


@result
class Ratings:
    """Ratings aligned with ``players``. ``print`` shows the leaderboard, and ``r[name]`` is one player's value.

    ``groups`` numbers the sets of players who can be compared, and ``ranks`` start at 1 in each. A player with no
    games has the value NaN, the group -1 and the rank 0. ``levels`` are the values, or their logs for ``sinkhorn``,
    ``keener`` and ``fair_bets``. If the ``prior`` was chosen automatically, ``reason`` says why it is not 0.

    ``ranks``, ``order`` and ``to_frame`` cost a sort of the players, and ``games`` and ``log_likelihood`` a pass over
    the games; ``deviance`` also groups the games. The standard errors of effects cost one matrix inverse or, among
    thousands of players, a solve for each effect.

    >>> from sinkrank import rate
    >>> r = rate([[0, 1], [3, 0]])
    >>> round(r[1], 3), r.ranks.tolist(), r.order.tolist(), r.games.tolist()
    (0.549, [2, 1], [1, 0], [4.0, 4.0])
    >>> r.notes(), r.to_frame().shape, round(r.log_likelihood, 3)
    (['Bradley-Terry ratings: 2 players, 4 games'], (2, 6), -2.249)
    >>> r.players, r.values.round(3).tolist(), round(r.deviance, 6)
    ((0, 1), [-0.549, 0.549], 0.0)

    With effects:

    >>> from sinkrank import Comparisons
    >>> r = rate(Comparisons.from_scores(["Ann", "Bo"], ["Bo", "Ann"], [16, 10], [4, 10], "points"), advantage=True)
    >>> r.has_advantage, round(r.advantage, 3), round(r.advantage_standard_error, 3)
    (True, 0.693, 0.358)
    >>> r = rate(Comparisons.from_games(["Ann"] * 2, ["Bo"] * 2, [0.8, 0.2], weight=50, covariates={"wind": [1, -1]}))
    >>> round(r.coefficients["wind"], 3), round(r.coefficient_standard_errors["wind"], 3)
    (1.386, 0.25)
    """

    model: Model
    comparisons: Comparisons
    levels: Floats
    parameters: dict[Parameter, float]
    groups: Ints
    fitted_prior: FittedPrior
    by_league: bool = False
    half_life: float | None = None  # in the units of the dates; ``comparisons`` then has the decayed weights
    undecayed: Comparisons | None = None
    standard_error: Floats | None = None  # of the levels, if the fit itself gives them

    @property
    def method(self) -> str:
        """The name of the method."""
        return self.model.name

    @property
    def players(self) -> Names:
        """The names, with which each array is aligned."""
        return self.comparisons.players

    @property
    def prior(self) -> Prior:
        """The prior that was given or, if it was chosen automatically, that of the provisional players."""
        return self.fitted_prior.stated

    @property
    def reason(self) -> str:
        """Why an automatic prior is not 0."""
        return self.fitted_prior.reason

    @cached_property
    def provisional(self) -> Bools:
        """Whether each player's rating rests on the prior: the method could not place them from the games alone."""
        if self.fitted_prior.is_provisional is not None:
            return self.fitted_prior.is_provisional
        if self.prior == 0:
            return np.zeros(len(self.groups), bool)
        groups = Groups(int(self.groups.max()) + 1, self.groups, wins_within(wins_of(self.comparisons), self.groups))
        needs, diagonal = self.model.needs, self.comparisons.diagonal
        return (
            needs.provisional(groups, diagonal)
            if needs.shortfall(groups, diagonal)
            else np.zeros_like(self.groups, bool)
        )

    @cached_property
    def values(self) -> Floats:
        """The ratings on the method's own scale, aligned with ``players``."""
        return self.model.values(self.levels.copy())

    @cached_property
    def games(self) -> Floats:
        """How many games each player has played."""
        return (self.undecayed or self.comparisons).games_of_players()

    @cached_property
    def ranks(self) -> Ints:
        """Places within the group. A player within the ratings' accuracy of the next one up shares that one's rank."""
        return ranks_within(self.levels, self.groups, self.model.tie_tolerance(self))

    @cached_property
    def order(self) -> Ints:
        """The players' indices as on the leaderboard: by group, then by rank, with the unrated last."""
        return np.lexsort((self.ranks, self.groups, self.groups < 0))

    @property
    def effects(self) -> Floats:
        """The values of the ``parameters``, in order."""
        return np.fromiter(self.parameters.values(), np.float64)

    @property
    def has_advantage(self) -> bool:
        """Whether the worth of being at home or first was fitted."""
        return ADVANTAGE in self.parameters

    @property
    def advantage(self) -> float | None:
        """The log-odds that being at home or first adds, or None if that was not fitted."""
        return self.parameters.get(ADVANTAGE)

    @property
    def advantage_standard_error(self) -> float | None:
        """By the default method of ``intervals``; None if no advantage was fitted."""
        return self._standard_errors.get(ADVANTAGE)

    @property
    def coefficients(self) -> dict[Any, float]:
        """The log-odds that one unit of each covariate adds for a."""
        return by_covariate(self.parameters)

    @property
    def coefficient_standard_errors(self) -> dict[Any, float]:
        """By the default method of ``intervals``."""
        return by_covariate(self._standard_errors)

    @cached_property
    @allow_underflow
    def log_likelihood(self) -> float:
        """The log of the chance of the games within groups, a draw being half of each result. The prior is left out."""
        check_odds(self.model)
        games = rows.within_groups(self.sufficient_games(), self.groups)
        return -float((games.weight * self.model.log_losses(games.result, self.linear_predictor(games))).sum())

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
        check_odds(self.model)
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
        chances = np.where(self.groups[first] == self.groups[second], self.model.expected_shares(log_odds), np.nan)
        return chances if sizes else float(chances[0])

    @allow_underflow
    def elo(self, anchor: Any = None, scale: float = ELO_SCALE) -> Floats:
        """Return the ratings in Elo points, of which ``scale`` are a factor of ten in the odds, in linear time.

        Each group's mean is 1500. An ``anchor`` is a player to put at 1500, or ``(player, points)``; other groups
        cannot be placed against that player, and get NaN.

        >>> from sinkrank import rate
        >>> rate([[0, 10], [1, 0]]).elo(anchor=(1, 1000)).round(3)
        array([1400., 1000.])
        """
        if not (isinstance(scale, Real) and 0 < scale < math.inf):
            raise InputError(f"scale must be a positive number of points, not {scale!r}")
        check_odds(self.model)
        player, points = anchor_of(self, anchor)
        return against(self.levels * points_per_log_odds(scale), self.groups, player) + points

    def intervals(
        self,
        level: float = 0.95,
        method: str | None = None,
        resamples: int | None = None,
        seed: int = 0,
        *,
        elo: bool = False,
        anchor: Any = None,
        scale: float = ELO_SCALE,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Intervals:
        """Return confidence intervals for the ratings, the ranks and any effects.

        ``method`` is ``"fisher"`` (the default for Bradley-Terry), ``"quasi"`` (its default with draws), ``"sandwich"``
        (with clusters or ballots) or ``"bootstrap"`` (the default for every other). The first three invert a matrix
        for up to 2,500 players, and beyond that make dozens of Laplacian solves. The last costs ``resamples`` fits,
        by default 1,000, and giving that number chooses it.

        The intervals are for ``values``, or for ``elo(anchor, scale)`` with ``elo=True``. Otherwise an ``anchor`` makes
        them differences from that player, or ratios for methods whose levels are logs. An ``executor`` shares out the
        resamples, without changing the result. ``progress`` is a function of the number done and the total, or says
        whether to count on standard error; by default a long run does so on a terminal.

        >>> from sinkrank import rate
        >>> print(rate([[0, 30], [10, 0]]).intervals(elo=True))
        Bradley-Terry ratings: 2 players, 40 games
        95% intervals from the Fisher information
        Rank  Player   Elo   Low  High  Ranks  Games
           1  0       1595  1533  1658    1-1     40
           2  1       1405  1342  1467    2-2     40
        """
        method = "bootstrap" if method is None and resamples is not None else method
        resamples = 1000 if resamples is None else resamples
        return intervals_of(self, level, method, resamples, seed, elo, anchor, scale, executor, progress)

    def sufficient_games(self) -> Games:
        """Games with the same likelihood as those that were rated: their sums by pair, unless there are parameters."""
        return rows.all_games(self.comparisons) if self.parameters else games_of(wins_of(self.comparisons))

    def linear_predictor(self, games: Games) -> Floats:
        """The level of a less that of b in each row, whatever their groups, plus the effects that were fitted."""
        columns = rows.design_of(games, self.has_advantage)[: len(self.parameters)]
        return rows.log_odds_of(games, columns, self.levels, self.effects[: len(columns)])  # ballots have none

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the leaderboard as a frame of pandas, Polars or pyarrow: by default, the first that is installed."""
        return players_frame(self, {"rank": self.ranks, "rating": self.values} | standing(self), backend)

    def heading(self) -> list[str]:
        """The lines that say what was rated."""
        return leaderboard.heading(self)

    def notes(self) -> list[str]:
        """Return the lines that head the table: what was rated, with what prior, and any effects."""
        return self.heading() + leaderboard.effects_with_errors(self, points_per_log_odds())

    def __getitem__(self, player: Hashable) -> float:
        return float(self.values[self.index(player)])

    def __contains__(self, player: object) -> bool:
        return player in self._positions

    def __iter__(self) -> Iterator[Any]:
        return iter(self.players)

    def __len__(self) -> int:
        return len(self.players)

    def __repr__(self) -> str:
        return f"Ratings(method={self.method!r}, {counted(len(self), 'player')}, prior={self.prior!r})"

    def __str__(self) -> str:
        return leaderboard.of_ratings(self).as_text()

    def _repr_html_(self) -> str:
        return leaderboard.of_ratings(self).as_html()

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.players, range(len(self.players)), strict=True))

    @cached_property
    def _standard_errors(self) -> dict[Parameter, float]:
        return dict(zip(self.parameters, errors_of_effects(self).tolist(), strict=True))


def ranks_within(levels: Floats, groups: Ints, tolerance: float) -> Ints:
    """Each player's place in their group, or 0 in the group -1. Those within the tolerance of the next one up tie."""
    order = np.lexsort((-levels, groups))
    position = np.arange(len(order))
    starts_group = np.diff(groups[order], prepend=-2) != 0
    starts_rank = starts_group | (-np.diff(levels[order], prepend=np.inf) > tolerance)
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.maximum.accumulate(position * starts_rank) - np.maximum.accumulate(position * starts_group) + 1
    return ranks * (groups >= 0)
