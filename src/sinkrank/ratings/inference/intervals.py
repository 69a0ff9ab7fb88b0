"""``Intervals``: how far each rating and rank could be from the truth."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sinkrank.data.names import Names
from sinkrank.errors import ConvergenceError, InputError, check_choice, check_whole, counted, joined
from sinkrank.ratings.inference.bootstrap import Resampler, resample
from sinkrank.ratings.inference.dispersion import has_draws
from sinkrank.ratings.inference.estimators import (
    BootstrapEstimator,
    Estimator,
    FisherEstimator,
    PosteriorEstimator,
    QuasiEstimator,
    SandwichEstimator,
)
from sinkrank.ratings.inference.units import EffectiveSample, is_clustered
from sinkrank.ratings.likelihood.logistic import ELO_MEAN, ELO_SCALE, points_per_log_odds
from sinkrank.ratings.lookup import against, anchor_of, pair_indices
from sinkrank.ratings.models.model import ADVANTAGE, DRAW, by_covariate
from sinkrank.ratings.models.table import methods_that
from sinkrank.report import leaderboard
from sinkrank.report.frames import players_frame, standing
from sinkrank.report.page import Board, Publishable
from sinkrank.report.progress import Progress
from sinkrank.results import Floats, Ints, result
from sinkrank.underflow import allow_underflow

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

MAX_RESAMPLES, MAX_DRAWN = 10**7, 10**10  # the second counts players times resamples
MIN_RESAMPLES = 10
# The methods that need no resampling, and what each one's intervals come from.
ESTIMATORS: dict[str, tuple[Callable[["Ratings"], Estimator], str]] = {
    "fisher": (FisherEstimator, "the Fisher information"),
    "quasi": (QuasiEstimator, "the Fisher information, allowing for draws"),
    "sandwich": (SandwichEstimator, "the sandwich estimate"),
    "posterior": (PosteriorEstimator, "the posterior"),
}
INTERVAL_METHODS = ("fisher", "quasi", "sandwich", "bootstrap")  # that a static fit may offer


class Effect(NamedTuple):
    """An advantage or a coefficient with its interval, in log-odds or in Elo points.

    Attributes
    ----------
    value, standard_error : float
        The estimate and its standard error.
    low, high : float
        The ends of its interval.

    Examples
    --------
    >>> from sinkrank import Comparisons, rate
    >>> season = Comparisons.from_scores(["Ann", "Bo"], ["Bo", "Ann"], [16, 10], [4, 10], rule="points")
    >>> [round(number, 2) for number in rate(season, advantage=True).intervals().advantage]
    [0.69, 0.36, -0.01, 1.39]
    """

    value: float
    standard_error: float
    low: float
    high: float


@result
class Intervals(Publishable):
    """Confidence intervals for ratings, ranks and effects, as ``Ratings.intervals`` returns them.

    Every array is aligned with ``players``. ``print`` shows them as a leaderboard.

    Attributes
    ----------
    ratings : Ratings
        The fit that they are for.
    method : str
        How they were made, such as ``"fisher"`` or ``"bootstrap"``.
    level : float
        The share of such intervals that should hold the truth.
    values, low, high, standard_error : ndarray
        The ratings, the ends of their intervals and their standard errors. They are NaN for a player with nobody to
        be compared with, or outside the anchor's group.
    rank_low, rank_high : ndarray of int
        The best and the worst rank within the group. A player is passed only by those whose whole interval against
        the mean is higher.
    advantage, draw_probability : Effect or None
        The first side's advantage, and the chance of a draw between equals, if they were fitted.
    coefficients : dict
        The ``Effect`` of each covariate.
    accuracy : float
        The relative error to expect in a standard error. It is 0 if they are exact.
    resamples, needed_prior : int
        How many resamples there were, and how many of them had no finite fit without a prior.
    in_doubt : int
        How many players' intervals were widened because their results were too few or too alike to show a spread.
    concentrated : int
        How many players have wide sandwich intervals because their games fall mostly in a few clusters.
    elo : bool
        Whether the numbers are in Elo points.
    anchor : int or None
        The position of the player against whom the others are measured, if any.

    Examples
    --------
    >>> from sinkrank import rate
    >>> found = rate([[0, 15], [5, 0]]).intervals()
    >>> found.low.round(2).tolist(), found.high.round(2).tolist(), found.rank_high.tolist()
    ([0.04, -1.06], [1.06, -0.04], [1, 2])
    >>> found.players, found.notes()[1], len(found.to_frame())
    ((0, 1), '95% intervals from the Fisher information', 2)
    """

    ratings: "Ratings"
    method: str
    level: float
    values: Floats
    low: Floats
    high: Floats
    standard_error: Floats
    rank_low: Ints
    rank_high: Ints
    advantage: Effect | None
    coefficients: dict[Any, Effect]
    draw_probability: Effect | None
    accuracy: float
    resamples: int
    needed_prior: int
    in_doubt: int
    concentrated: int
    elo: bool
    anchor: int | None
    _draws: Floats | None = field(repr=False)

    @property
    def players(self) -> Names:
        """The names, with which each array is aligned."""
        return self.ratings.players

    @allow_underflow
    def probability_better(self, a: Any, b: Any) -> Any:
        """Return the confidence that a's true rating is above b's. It is not the chance of winning a game.

        Parameters
        ----------
        a, b : name or sequence of names
            The players to compare, pair by pair.

        Returns
        -------
        float or ndarray
            It is 0.5 for players who share a rank, and NaN for players in different groups.

        Notes
        -----
        A pair costs a look-up, or a pass over the resamples. Beyond 2,500 players it costs one solve, and more than
        600 pairs share 600 solves, which give each gap's standard error to about 3%.

        Examples
        --------
        >>> from sinkrank import rate
        >>> round(rate([[0, 15], [5, 0]]).intervals().probability_better(0, 1), 3)
        0.983
        """
        chances = self._confidence(*pair_indices(self.ratings, a, b))
        return chances if chances.ndim else float(chances)

    @cached_property
    @allow_underflow
    def better_than_next(self) -> Floats:
        """The confidence that each player is better than the next in the table, or NaN for the last of a group."""
        order, chances = self.ratings.order, np.full(len(self.players), np.nan)
        chances[order[:-1]] = self._confidence(order[:-1], order[1:])
        return chances

    def _confidence(self, first: Ints, second: Ints) -> Floats:
        groups = self.ratings.groups
        is_comparable = (groups[first] == groups[second]) & (groups[first] >= 0)
        chances = np.where(is_comparable, 0.5, np.nan)
        # Players who always tie have a gap and a standard error that are both rounding, in any ratio.
        if (is_open := is_comparable & (self.ratings.ranks[first] != self.ratings.ranks[second])).any():
            chances[is_open] = self._estimator.confidence(first[is_open], second[is_open])
        return chances

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the table as a frame, best player first.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of these that is installed.

        Returns
        -------
        DataFrame or Table
        """
        ratings = self.ratings
        ranks = {"rank": ratings.ranks, "rank_low": self.rank_low, "rank_high": self.rank_high}
        numbers = {"rating": self.values, "low": self.low, "high": self.high, "standard_error": self.standard_error}
        return players_frame(ratings, ranks | numbers | standing(ratings), backend)

    def notes(self) -> list[str]:
        """Return the lines that head the table: the ratings' own, then how the intervals were made."""
        formula = ESTIMATORS[self.method][1] if self.method in ESTIMATORS else None
        data, takes_whole = self.ratings.comparisons, self.ratings.model.fits_rankings
        is_in_clusters = data.games.cluster is not None if takes_whole else is_clustered(data)
        return self.ratings.heading() + leaderboard.making_of(self, formula, is_in_clusters)

    def __repr__(self) -> str:
        return f"Intervals(method={self.method!r}, level={self.level!r}, {counted(len(self.players), 'player')})"

    def __str__(self) -> str:
        return leaderboard.of_intervals(self).as_text()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_estimator"}

    def _repr_html_(self) -> str:
        return leaderboard.of_intervals(self).as_html()

    def _board(self) -> Board:
        return Board(self.ratings, self)

    @cached_property
    def _estimator(self) -> Estimator:
        """Made again when wanted, since it holds several numbers for each game."""
        if self._draws is None:
            return _by_formula(self.ratings, self.method)
        sample = EffectiveSample(self.ratings.comparisons, self.ratings.groups)
        return BootstrapEstimator(self.ratings, sample, self._draws, self.elo)


@allow_underflow
def intervals_of(
    ratings: "Ratings",
    level: float,
    method: str | None,
    resamples: int,
    seed: int,
    elo: bool,
    anchor: Any,
    scale: float,
    executor: Executor | None,
    progress: Progress,
) -> Intervals:
    """See ``Ratings.intervals``."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    if elo not in (True, False):
        raise InputError(f"elo must be True or False, not {elo!r}; to place the scale, give anchor=(player, points)")
    check_whole("resamples", resamples, MIN_RESAMPLES)
    check_whole("seed", seed, 0)
    method, (player, placed_at), groups = _checked_method(ratings, method), anchor_of(ratings, anchor), ratings.groups
    if not elo and (placed_at != ELO_MEAN or scale != ELO_SCALE):
        raise InputError("scale and an anchor's points are in Elo points; add elo=True, or leave them out")
    points, per_level = (ratings.elo(anchor, scale), points_per_log_odds(scale)) if elo else (None, 1.0)
    if method == "bootstrap":
        if resamples > (most := min(MAX_RESAMPLES, MAX_DRAWN // max(len(groups), 1))):
            raise InputError(
                f"resamples is {resamples:,}, but for {counted(len(groups), 'player')} the limit is {most:,}"
            )
        sample = EffectiveSample(ratings.comparisons, groups)
        if not sample.total_units:
            raise InputError("there are no games within a group to resample")
        draws, needed_prior = resample(Resampler(ratings, sample, int(seed)), int(resamples), executor, progress)
        estimator: Estimator = BootstrapEstimator(ratings, sample, draws, elo)
    else:
        draws, needed_prior, estimator = None, np.empty(0, bool), _by_formula(ratings, method)
    widths, held = estimator.of_levels(level, None, int(seed)), list(ratings.model.anchors or ())
    for column in widths[:3]:
        column[held] = 0
    centre = against(ratings.levels, groups, None) if elo and not held else ratings.levels
    ranks = _rank_ranges(centre - widths.below, centre + widths.above + ratings.model.tie_tolerance(ratings), groups)
    if player is not None:
        widths, centre = estimator.of_levels(level, player, int(seed)), against(ratings.levels, groups, player)
    if points is not None:
        values, errors = points, per_level * widths.errors
        low, high = points - per_level * widths.below, points + per_level * widths.above
    else:
        chosen, ends = ratings.model, np.array([centre - widths.below, centre + widths.above])
        values = chosen.values(centre.copy())
        low, high = chosen.values(ends.clip(*chosen.limits) if player is None else ends)
        errors = widths.errors * (values if chosen.is_log else 1)
    return Intervals(
        ratings, method, level, values, low, high, errors, *ranks, *_effects(ratings, estimator, level, per_level),
        widths.accuracy, len(needed_prior), int(needed_prior.sum()), estimator.in_doubt, estimator.concentrated,
        elo, player, draws,
    )  # fmt: skip


def quick_intervals(ratings: "Ratings") -> Intervals | None:
    """The default intervals, in Elo points where the ratings are odds, if they exist and need no resampling."""
    if not ratings.model.interval_methods or _checked_method(ratings, None) not in ESTIMATORS:
        return None
    try:
        return ratings.intervals(elo=ratings.model.gives_odds)
    except ConvergenceError:  # some players are linked too weakly for standard errors
        return None


@allow_underflow
def errors_of_effects(ratings: "Ratings") -> Floats:
    """The effects' standard errors by the default method, without the work for the players'."""
    if not len(ratings.effects):
        return ratings.effects
    return _by_formula(ratings, _checked_method(ratings, None)).of_effects(0.5).errors


def _checked_method(ratings: "Ratings", method: str | None) -> str:
    """By default, the first that suits the data among those that the model offers."""
    offered, data = ratings.model.interval_methods, ratings.comparisons
    if not offered:
        raise InputError(f"{ratings.method} ratings have no standard errors")
    if method is None:
        if data.games.cluster is not None or (data.ballots and not ratings.model.fits_rankings):
            suited = ["sandwich", "bootstrap"]
        else:
            suited = ["quasi"] * has_draws(data.games) + ["fisher"]
        return next(name for name in [*suited, *offered] if name in offered)
    check_choice("method", method, dict.fromkeys([*INTERVAL_METHODS, *offered]))
    if method not in offered:
        able = joined(methods_that(lambda model: method in model.interval_methods))
        raise InputError(f'{method} intervals are for {able}; use method="{offered[-1]}" for {ratings.method}')
    return method


def _by_formula(ratings: "Ratings", method: str) -> Estimator:
    return ESTIMATORS[method][0](ratings)


def _effects(
    ratings: "Ratings", estimator: Estimator, level: float, per_level: float
) -> tuple[Effect | None, dict[Any, Effect], Effect | None]:
    if not len(values := ratings.effects) or isinstance(estimator, PosteriorEstimator):
        return None, {}, None
    errors, below, above, _ = estimator.of_effects(level)
    table = np.array([values, errors, values - below, values + above])
    is_chance = np.array([name == DRAW for name in ratings.parameters])
    table = np.where(is_chance, table.clip(0, 1), per_level * table)
    effects = {name: Effect(*row) for name, row in zip(ratings.parameters, table.T.tolist(), strict=True)}
    return effects.get(ADVANTAGE), by_covariate(effects), effects.get(DRAW)


def _rank_ranges(low: Floats, high: Floats, groups: Ints) -> tuple[Ints, Ints]:
    """Sort the ends by group and then by size, and count the intervals wholly above and wholly below each."""
    places = np.unique(np.nan_to_num([low, high]).ravel(), return_inverse=True)[1].reshape(2, -1)
    starts = groups.astype(np.int64) * places.size
    lows, highs = starts + places
    after_group = np.sort(lows).searchsorted(starts + places.size)
    best = 1 + after_group - np.sort(lows).searchsorted(highs, "right")
    worst = after_group - np.sort(highs).searchsorted(lows)
    return best * (groups >= 0), worst * (groups >= 0)
