"""``Ratings``: a fitted model, with its levels and parameters."""

from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import numpy as np

from sinkrank.data import rows
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.data.groups import connected_groups, league_groups
from sinkrank.data.names import Names
from sinkrank.data.records import Record, record_of
from sinkrank.errors import InputError, counted
from sinkrank.matrix.machine import holding_threads
from sinkrank.ratings.inference.dispersion import has_draws
from sinkrank.ratings.inference.intervals import Intervals, errors_of_effects, intervals_of, quick_intervals
from sinkrank.ratings.inference.pairing import suggested_pairs
from sinkrank.ratings.likelihood.fit import log_likelihood, saturated_log_loss
from sinkrank.ratings.likelihood.laws import Law
from sinkrank.ratings.likelihood.logistic import ELO_SCALE, points_per_log_odds
from sinkrank.ratings.lookup import are_several, elo_points, held_levels, leads_in_games, ranks_within
from sinkrank.ratings.models.fitting import fit, least_firm_result, resting_on_prior, suited, with_anchors
from sinkrank.ratings.models.model import ADVANTAGE, DRAW, Model, Parameter, by_covariate
from sinkrank.ratings.models.table import check_odds, check_predicts
from sinkrank.ratings.priors.automatic import FittedPrior, Prior
from sinkrank.report import leaderboard
from sinkrank.report.frames import players_frame, standing
from sinkrank.report.page import Board, Publishable
from sinkrank.report.progress import Progress
from sinkrank.results import Bools, Floats, Ints, result
from sinkrank.underflow import allow_underflow


@result
class Ratings(Publishable):
    """Ratings aligned with ``players``. ``print`` shows the leaderboard, and ``r[name]`` is one player's value.

    Attributes
    ----------
    values : ndarray
        The ratings on the method's own scale, and NaN for a player with no games. ``elo()`` gives Elo points.
    levels : ndarray
        The values, or their logs for ``sinkhorn``, ``keener`` and ``fair_bets``.
    groups : ndarray of int
        Numbers from 0 the sets of players who can be compared. A player with no games has -1.
    ranks : ndarray of int
        Places from 1 in each group, and 0 for a player with no games. ``order`` lists the players by them.
    comparisons : Comparisons
        The games that were rated. With a ``half_life`` they have decayed weights, and ``undecayed`` has the real ones.
    half_life : float or None
        In days, or in the units of the dates.
    by_league : bool
        Whether each league was rated on its own.

    Notes
    -----
    ``ranks``, ``order`` and ``to_frame`` cost a sort of the players, and ``games`` and ``log_likelihood`` a pass over
    the games; ``deviance`` also groups the games. The standard errors of effects cost one matrix inverse or, among
    thousands of players, a solve for each effect.

    Examples
    --------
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
        return resting_on_prior(self.model, self.comparisons, self.groups)

    @cached_property
    def values(self) -> Floats:
        """The ratings on the method's own scale, aligned with ``players``."""
        return self.model.values(self.levels.copy())

    @cached_property
    def games(self) -> Floats:
        """How many games each player has played."""
        return (self.undecayed or self.comparisons).games_of_players()

    @cached_property
    def record(self) -> Record:
        """Each player's ``wins``, ``draws``, ``losses`` and ``score``, in a pass over the games."""
        return record_of(self.undecayed or self.comparisons)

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

    @property
    def draw_probability(self) -> float | None:
        """The chance of a draw between equals at a neutral venue, or None if that was not fitted."""
        return self.parameters.get(DRAW)

    @cached_property
    @allow_underflow
    def law(self) -> Law:
        """How a game's outcome depends on the lead of its first side."""
        return self.model.fitted_law(self)

    @cached_property
    @allow_underflow
    def log_likelihood(self) -> float:
        """The log of the chance of the games within groups. The prior is left out.

        A draw is half of each result, unless the model gives it a chance of its own.
        """
        check_predicts(self.model)
        return log_likelihood(self.model.fitted_terms(self), self.groups, self.levels, self.linear_predictor)

    @cached_property
    @allow_underflow
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a separate chance for each pairing, venue and set of covariates."""
        check_odds(self.model)
        least = saturated_log_loss(self.model.fitted_terms(self, may_sum=False), self.groups, self.law.has_draws)
        return max(0.0, -2 * (self.log_likelihood + least))

    def index(self, player: Hashable) -> int:
        """Return a player's position in ``players``; ``KeyError`` if there is none."""
        return self._positions[player]

    @allow_underflow
    def win_probability(self, a: Any, b: Any, *, neutral: Any = False, covariates: Any = None) -> Any:
        """Return a's expected share of a game with b, for two names or two sequences of them; NaN across groups.

        Parameters
        ----------
        a, b
            Names, or sequences of them. If the games had teams, a list of names is one side, and a list of lists has a
            side for each game.
        neutral : bool or sequence of bool
            Whether a goes without any advantage that was fitted.
        covariates : dict, optional
            A value or a column for each covariate. Those that are not given are 0.

        Returns
        -------
        float or ndarray
            A draw counts as half a win.

        Examples
        --------
        >>> from sinkrank import rate
        >>> round(rate([[0, 3], [1, 0]]).win_probability(0, 1), 6)
        0.75
        """
        shares = self.law.expected_shares(leads_in_games(self, a, b, neutral, covariates))
        return shares if shares.ndim else float(shares)

    @allow_underflow
    def outcome_probabilities(self, a: Any, b: Any, *, neutral: Any = False, covariates: Any = None) -> Floats:
        """Return the chances of a's win, a draw and a's loss, along a last axis. See ``win_probability``.

        Raises
        ------
        InputError
            If games were drawn, and the method gives a draw no chance of its own.

        Examples
        --------
        >>> from sinkrank import Comparisons, rate
        >>> games = Comparisons.from_games(["Ann"] * 3, ["Bo"] * 3, [1, 0.5, 0], weight=[5, 3, 2])
        >>> r = rate(games, "davidson")
        >>> r.outcome_probabilities("Ann", "Bo").round(3).tolist(), round(r.draw_probability, 3)
        ([0.5, 0.3, 0.2], 0.322)
        """
        leads = leads_in_games(self, a, b, neutral, covariates)
        if not self.law.has_draws and has_draws(self.comparisons.games):
            raise InputError(f'{self.method} ratings give no chance of a draw; rate by "davidson" or "rao_kupper"')
        return self.law.chances(leads)

    @allow_underflow
    def elo(self, anchor: Any = None, scale: float = ELO_SCALE) -> Floats:
        """Return the ratings in Elo points, of which ``scale`` are a factor of ten in the odds, in linear time.

        Parameters
        ----------
        anchor : optional
            A player to put at 1500, or ``(player, points)``. Other groups cannot be placed against that player, and get
            NaN. A dict of several players and their points costs another fit, as ``rate`` makes with ``anchors``.
            Without an anchor, each group's mean is 1500.
        scale : float
            The points for odds of ten to one.

        Returns
        -------
        ndarray

        Raises
        ------
        InputError
            If the method's ratings are not odds.

        Examples
        --------
        >>> from sinkrank import rate
        >>> rate([[0, 10], [1, 0]]).elo(anchor=(1, 1000)).round(3)
        array([1400., 1000.])
        """
        return elo_points(self, anchor, scale)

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

        Parameters
        ----------
        level : float
            The chance that an interval is meant to hold the true value.
        method : {"fisher", "quasi", "sandwich", "bootstrap"}, optional
            For Bradley-Terry the default is ``"fisher"``, or ``"quasi"`` with draws, or ``"sandwich"`` with clusters or
            ballots. A method without a likelihood has only the bootstrap.
        resamples : int, optional
            For the bootstrap, by default 1,000. Giving it chooses that method, unless another is named.
        seed : int
            Of the resamples, and of standard errors that are estimated.
        elo : bool
            Whether the intervals are for ``elo(anchor, scale)``, and not for ``values``.
        anchor, scale : optional
            As for ``elo``. Without ``elo=True``, an anchor makes the intervals differences from that player, or ratios
            for methods whose levels are logs.
        executor : concurrent.futures.Executor, optional
            Shares out the resamples, without changing the result.
        progress : bool or callable, optional
            A function of the number done and the total, or whether to count on standard error. By default a long run
            does so on a terminal.

        Returns
        -------
        Intervals

        Notes
        -----
        The formulas cost about one elimination or, where that is too large, dozens of Laplacian solves. The
        bootstrap costs a fit for each resample.

        Examples
        --------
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
        ratings, anchor = (self.held_at(anchor, scale), None) if elo and are_several(anchor) else (self, anchor)
        return intervals_of(ratings, level, method, resamples, seed, elo, anchor, scale, executor, progress)

    @allow_underflow
    def suggest_pairs(self, count: int = 10) -> list[tuple[Any, Any]]:
        """Return the pairs whose games would most reduce the doubt in the ranking, the most useful first.

        Parameters
        ----------
        count : int
            How many games to suggest. Each allows for those before it, so a pair may come again.

        Returns
        -------
        list of pairs of names

        Notes
        -----
        It costs as much as ``intervals``, and then a millisecond or so for each pair.

        Examples
        --------
        >>> from sinkrank import rate
        >>> rate([[0, 50, 1], [50, 0, 0], [1, 0, 0]]).suggest_pairs(1)
        [(1, 2)]
        """
        return suggested_pairs(self, count)

    @allow_underflow
    def held_at(self, anchors: Any, scale: float = ELO_SCALE) -> "Ratings":
        """Fit again, with some players held at their Elo points."""
        model = with_anchors(self.model, held_levels(anchors, self.players, scale))
        prior = "auto" if self.reason else self.prior
        return fitted(model, self.comparisons, prior, self.by_league, self.half_life, self.undecayed)

    def linear_predictor(self, games: Games) -> Floats:
        """The level of a less that of b in each row, whatever their groups, plus the effects that were fitted."""
        columns = rows.design_of(games, self.has_advantage)[: len(self.parameters) - (DRAW in self.parameters)]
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

    def _board(self) -> Board:
        return Board(self, quick_intervals(self))

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.players, range(len(self.players)), strict=True))

    @cached_property
    def _standard_errors(self) -> dict[Parameter, float]:
        return dict(zip(self.parameters, errors_of_effects(self).tolist(), strict=True))


@holding_threads
def fitted(
    model: Model,
    data: Comparisons,
    prior: Prior,
    by_league: bool,
    half_life: float | None = None,
    undecayed: Comparisons | None = None,
) -> Ratings:
    """What ``rate`` does once it has checked its arguments."""
    model = suited(model, data)
    groups = (league_groups if by_league else connected_groups)(model.results(data))
    (levels, effects), fitted_prior = fit(model, data, groups, prior, least_result=least_firm_result(undecayed))
    parameters = dict(zip(model.parameters(data), effects.tolist(), strict=True))
    return Ratings(model, data, levels, parameters, groups.labels, fitted_prior, by_league, half_life, undecayed)
