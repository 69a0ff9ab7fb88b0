"""``Intervals``: how far each rating and rank could be from the truth."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import field
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, check_choice, counted
from sinkrank.ratings.bootstrap import Progress, Resampler, resample
from sinkrank.ratings.covariance import Covariance
from sinkrank.ratings.evidence import (
    FEW_UNITS,
    Evidence,
    freedom,
    inflation,
    is_clustered,
    normal_quantile,
    student_quantile,
)
from sinkrank.ratings.fitted import ELO_MEAN, Fitted
from sinkrank.ratings.leaderboard import Leaderboard, format_values, frame_of
from sinkrank.ratings.methods import METHODS
from sinkrank.ratings.names import Names
from sinkrank.ratings.table import aligned, as_html, printable
from sinkrank.results import Floats, Ints, result

MIN_RESAMPLES = 10
LEAST_UNITS = 0.5  # most resamples would miss a player whose weights add up to less, and show no spread
RANGES = {"score": (0, 1), "neustadtl": (0, 1), "buchholz": (0, 2), "keener": (-np.inf, 0), "fair_bets": (-np.inf, 0)}


class Effect(NamedTuple):
    """An advantage or a coefficient with its interval, in log-odds or in Elo points."""

    value: float
    standard_error: float
    low: float
    high: float


class _Spread(NamedTuple):
    """Standard errors, the distances down and up to the intervals' ends, and how closely all were estimated."""

    errors: Floats
    below: Floats
    above: Floats
    accuracy: float = 0.0


@result
class Intervals:
    """Intervals around ``values``, aligned with ``players``. ``print`` shows them as a leaderboard.

    A player's rank runs from ``rank_low``, the best, to ``rank_high``: it is passed only by those whose whole interval
    against the mean is higher. ``accuracy`` is the relative error to expect in a standard error, and is 0 if they are
    exact. Of the ``resamples``, ``needed_prior`` had no finite fit without a prior. ``in_doubt`` counts the players
    whose intervals were widened because their results were too few or too alike to show a spread, and
    ``concentrated`` those whose sandwich intervals are wide because their games fall mostly in a few clusters.

    >>> from sinkrank import rate
    >>> found = rate([[0, 15], [5, 0]]).intervals()
    >>> found.low.round(2).tolist(), found.high.round(2).tolist(), found.rank_high.tolist()
    ([0.04, -1.06], [1.06, -0.04], [1, 2])
    >>> found.notes()[1], len(found.to_frame())
    ('95% intervals from the Fisher information', 2)
    """

    ratings: Leaderboard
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
    accuracy: float
    resamples: int
    needed_prior: int
    in_doubt: int
    concentrated: int
    elo: bool
    anchor: int | None
    _draws: Floats | None = field(repr=False)
    _units: Floats | None = field(repr=False)

    @property
    def players(self) -> Names:
        """The names, with which each array is aligned."""
        return self.ratings.players

    def probability_better(self, a: Any, b: Any) -> Any:
        """Return the confidence that a's true rating is above b's, for names or sequences of them; NaN across groups.

        A pair costs a look-up, a pass over the resamples or, among thousands of players, a Laplacian solve.

        >>> from sinkrank import rate
        >>> round(rate([[0, 15], [5, 0]]).intervals().probability_better(0, 1), 3)
        0.983
        """
        from scipy.special import ndtr, stdtr

        first, second = self.ratings.pair_indices(a, b)
        groups, levels, chances = self.ratings.groups, self.ratings.levels, np.full(first.shape, np.nan)
        for k, (i, j) in enumerate(zip(first.ravel().tolist(), second.ravel().tolist(), strict=True)):
            if groups[i] != groups[j] or groups[i] < 0:
                continue
            units = np.array(np.inf) if self._units is None else self._units[[i, j]].min()
            if i == j or (self._draws is not None and units < LEAST_UNITS):
                variance = math.inf
            elif self._draws is None:
                variance = self._covariance.of_gap(i, j)
            else:
                variance = float(np.var(self._draws[:, i] - self._draws[:, j], ddof=1))
            gap, variance = levels[i] - levels[j], max(variance, 1e-300)
            chance = stdtr(freedom(units), gap / (math.sqrt(variance) * inflation(units)))
            if i != j and self.method == "sandwich" and not is_clustered(self.ratings.comparisons):
                bound = ndtr(gap / math.sqrt(max(variance, self._fisher.of_gap(i, j))))  # as for the intervals
                chance = max(chance, bound) if gap > 0 else min(chance, bound)
            chances.flat[k] = chance
        return chances if chances.ndim else float(chances)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the table as a frame of pandas, Polars or pyarrow, best player first, in linear time."""
        ratings, order = self.ratings, self.ratings.order
        columns = {"rank": ratings.ranks, "rank_low": self.rank_low, "rank_high": self.rank_high}
        numbers = {"rating": self.values, "low": self.low, "high": self.high, "standard_error": self.standard_error}
        every: dict[str, Any] = {**columns, **numbers, "games": ratings.games, "group": ratings.groups}
        players = [self.players[index] for index in order.tolist()]
        return frame_of({"player": players, **{name: column[order] for name, column in every.items()}}, backend)

    def notes(self) -> list[str]:
        """Return the lines that head the table: the ratings' own, then how the intervals were made."""
        source = {"fisher": "the Fisher information", "sandwich": "the sandwich estimate"}.get(self.method)
        notes = [f"{100 * self.level:.10g}% intervals from {source or f'{self.resamples:,} bootstrap resamples'}"]
        if self.anchor is not None:
            notes[0] += f", against {self.players[self.anchor]}"
        if is_clustered(self.ratings.comparisons):
            kind = "ballots" if self.ratings.comparisons.ballots else "clusters"
            notes[0] += f", ignoring the {kind}" if self.method == "fisher" else f", keeping {kind} whole"
        if self.needed_prior:
            notes.append(f"{counted(self.needed_prior, 'resample')} had no finite fit, and used a prior of 1")
        if self.in_doubt:
            notes.append(f"Widened for {counted(self.in_doubt, 'player')} with results too few or too alike")
        if self.concentrated:
            notes.append(f"Widened for {counted(self.concentrated, 'player')} with most games in a few clusters")
        if self.accuracy and source:
            notes.append(f"Standard errors are estimated, to about {self.accuracy:.1%}")
        digits = "z.1f" if self.elo else "z.4g"
        effects = [("Advantage", self.advantage), *((f"Coefficient of {k}", v) for k, v in self.coefficients.items())]
        notes += [f"{name}: {e.value:{digits}} ({e.low:{digits}} to {e.high:{digits}})" for name, e in effects if e]
        return self.ratings.heading() + notes

    def __repr__(self) -> str:
        return f"Intervals(method={self.method!r}, level={self.level!r}, {counted(len(self.players), 'player')})"

    def __str__(self) -> str:
        return "\n".join([*map(printable, self.notes()), *aligned(self._columns()), *self.ratings.footer()])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_covariance", "_fisher")}

    def _repr_html_(self) -> str:
        return as_html(self._columns(), self.notes() + self.ratings.footer())

    def _columns(self) -> dict[str, list[str]]:
        shown = self.ratings.shown
        numbers = np.concatenate([self.values[shown], self.low[shown], self.high[shown]])
        texts = [f"{points:.0f}" for points in numbers.tolist()] if self.elo else format_values(numbers)
        names = "Elo" if self.elo else "Rating", "Low", "High"
        columns = {name: texts[k * len(shown) : (k + 1) * len(shown)] for k, name in enumerate(names)}
        ranges = [f"{self.rank_low[k]}-{self.rank_high[k]}" if self.rank_low[k] else "-" for k in shown]
        return self.ratings.framed(columns | {"Ranks": ranges})

    @cached_property
    def _covariance(self) -> Covariance:
        return Covariance(self.ratings, self.method == "sandwich")

    @cached_property
    def _fisher(self) -> Covariance:
        return Covariance(self.ratings, False)


def intervals_of(
    ratings: Leaderboard,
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
    method = _checked_method(ratings, level, method, resamples, seed)
    player, placed_at = (None, ELO_MEAN) if anchor is None else ratings.anchor_of(anchor)
    if not elo and (placed_at != ELO_MEAN or scale != 400):
        raise InputError("scale and an anchor's points are in Elo points; add elo=True, or leave them out")
    points, per_level = (ratings.elo(anchor, scale), scale / math.log(10)) if elo else (None, 1.0)
    draws, needed_prior, n = None, 0, len(ratings.players)
    spread_against: Callable[[int | None], _Spread]
    if method == "bootstrap":
        evidence: Evidence | None = (found := Evidence(ratings.comparisons, ratings.groups))
        if not found.total_units:
            raise InputError("there are no games within a group to resample")
        draws, flags = resample(Resampler(ratings, found, int(seed)), int(resamples), executor, progress)
        needed_prior, spread_against = int(flags.sum()), partial(_from_draws, ratings, draws[:, :n], found, level, elo)
        effects = _percentiles(draws[:, n:], ratings.effects, np.array([found.total_units]), False, level)
        effects = _at_least_assumed(effects, ratings, found, level)
    else:
        covariance = Covariance(ratings, method == "sandwich")
        evidence, spread_against = covariance.evidence, partial(_from_covariance, covariance, level, int(seed))
        effects = _spread_of_effects(covariance, level)
    spread = spread_against(None)
    centre = ratings.against(ratings.levels, None) if elo else ratings.levels
    ranks = _rank_ranges(centre - spread.below, centre + spread.above, ratings.groups)
    if player is not None:
        spread, centre = spread_against(player), ratings.against(ratings.levels, player)
    if points is not None:
        values, errors = points, per_level * spread.errors
        low, high = points - per_level * spread.below, points + per_level * spread.above
    else:
        chosen, limits = METHODS[ratings.method], RANGES.get(ratings.method) if player is None else None
        ends = np.clip([centre - spread.below, centre + spread.above], *(limits or (-np.inf, np.inf)))
        values, (low, high) = chosen.values(centre.copy()), chosen.values(ends)
        errors = spread.errors * (values if chosen.is_log else 1)
    table = np.array(
        [ratings.effects, effects.errors, ratings.effects - effects.below, ratings.effects + effects.above]
    )
    advantage, coefficients = ratings.by_name([Effect(*row) for row in (per_level * table.T).tolist()])
    units, in_doubt, concentrated = None, 0, 0
    if evidence is not None:
        units, in_doubt = evidence.units if draws is None else evidence.resampled_units, int(evidence.in_doubt.sum())
        concentrated = int(evidence.is_concentrated.sum()) if draws is None else 0
    return Intervals(
        ratings, method, level, values, low, high, errors, *ranks, advantage, coefficients, spread.accuracy,
        0 if draws is None else len(draws), needed_prior, in_doubt, concentrated, elo, player, draws, units,
    )  # fmt: skip


def errors_of_effects(ratings: Leaderboard) -> Floats:
    """The effects' standard errors by the default method, without the work for the players'."""
    if not len(ratings.effects):
        return ratings.effects
    return _spread_of_effects(Covariance(ratings, is_clustered(ratings.comparisons)), 0.5).errors


def _checked_method(ratings: Leaderboard, level: float, method: str | None, resamples: int, seed: int) -> str:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    if not (isinstance(resamples, Integral) and resamples >= MIN_RESAMPLES):
        raise InputError(f"resamples must be a whole number, at least {MIN_RESAMPLES}, not {resamples!r}")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a nonnegative whole number, not {seed!r}")
    has_likelihood = ratings.method == "bradley_terry"
    if method is None:
        return ("sandwich" if is_clustered(ratings.comparisons) else "fisher") if has_likelihood else "bootstrap"
    check_choice("method", method, ("fisher", "sandwich", "bootstrap"))
    if method != "bootstrap" and not has_likelihood:
        raise InputError(f'{method} intervals are for bradley_terry; use method="bootstrap" for {ratings.method}')
    return method


def _normal(errors: Floats, level: float, accuracy: float = 0.0) -> _Spread:
    distance = errors * normal_quantile(level)
    return _Spread(errors, distance, distance, accuracy)


def _student(errors: Floats, evidence: Evidence, units: Floats, level: float, accuracy: float = 0.0) -> _Spread:
    """The usual standard errors, corrected for the units in all, and intervals that allow for each one's own units."""
    distance = errors * inflation(units) * student_quantile(level, units)
    return _Spread(errors * inflation(np.array(evidence.n_units)), distance, distance, accuracy)


def _spread_of_effects(covariance: Covariance, level: float) -> _Spread:
    errors, evidence = covariance.errors_of_effects(), covariance.evidence
    if evidence is None:
        return _normal(errors, level)
    spread = _student(errors, evidence, np.array([evidence.total_units]), level)
    return _at_least_assumed(spread, covariance.fitted, evidence, level)


def _at_least_assumed(spread: _Spread, fitted: Fitted, evidence: Evidence, level: float) -> _Spread:
    """When there are too few clusters to measure the effects' spread, suppose each to be copies of one game."""
    if evidence.total_units > FEW_UNITS or not len(fitted.effects):
        return spread
    worst = _normal(Covariance(fitted, False).errors_of_effects() * math.sqrt(evidence.total_size), level)
    errors, below, above = np.maximum(spread[:3], worst[:3])
    return _Spread(errors, below, above)


def _from_covariance(covariance: Covariance, level: float, seed: int, anchor: int | None) -> _Spread:
    variances, accuracy = covariance.of_levels(anchor, seed)
    if (evidence := covariance.evidence) is None:
        return _normal(np.sqrt(variances), level, accuracy)
    spread = _student(np.sqrt(variances), evidence, _units_against(evidence.units, anchor), level, accuracy)
    if is_clustered(covariance.fitted.comparisons):
        return spread
    # A share with mean p has a variance of at most p (1 - p), so independent games need no widening past Fisher's.
    most = np.maximum(variances, Covariance(covariance.fitted, False).of_levels(anchor, seed)[0])
    distance = np.minimum(spread.above, np.sqrt(most) * normal_quantile(level))
    return spread._replace(below=distance, above=distance)


def _from_draws(
    ratings: Leaderboard, draws: Floats, evidence: Evidence, level: float, elo: bool, anchor: int | None
) -> _Spread:
    centre, groups = ratings.levels, ratings.groups
    if elo or anchor is not None:
        centre, draws = ratings.against(centre, anchor), np.array([ratings.against(row, anchor) for row in draws])
    is_mirrored = evidence.in_doubt | (anchor is not None and evidence.in_doubt[anchor])
    units = _units_against(evidence.resampled_units, anchor)
    spread = _percentiles(draws, centre, units, is_mirrored, level)
    is_unseen = (units < LEAST_UNITS) & (np.arange(len(groups)) != anchor) & ~np.isnan(centre)
    for column in spread[:3]:
        column[is_unseen] = np.inf
        column[np.bincount(groups + 1)[groups + 1] == 1] = np.nan
    return spread


def _percentiles(draws: Floats, centre: Floats, units: Floats, is_mirrored: Any, level: float) -> _Spread:
    """The percentile interval, stretched as Student's is beyond the normal one.

    No resample can improve on a perfect record, so a player in doubt gets the longer arm on both sides.
    """
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    below, above = (centre - low).clip(min=0), (high - centre).clip(min=0)
    below, above = np.where(is_mirrored, np.maximum(below, above), [below, above])
    stretch = inflation(units) * student_quantile(level, units) / normal_quantile(level)
    errors = draws.std(axis=0, ddof=1)
    return _Spread(errors, stretch * below, stretch * above, 1 / math.sqrt(2 * len(draws)))


def _units_against(units: Floats, anchor: int | None) -> Floats:
    return units if anchor is None else units.clip(max=units[anchor])


def _rank_ranges(low: Floats, high: Floats, groups: Ints) -> tuple[Ints, Ints]:
    """Sort the ends by group and then by size, and count the intervals wholly above and wholly below each."""
    places = np.unique(np.nan_to_num([low, high]).ravel(), return_inverse=True)[1].reshape(2, -1)
    starts = groups.astype(np.int64) * places.size
    lows, highs = starts + places
    after_group = np.sort(lows).searchsorted(starts + places.size)
    best = 1 + after_group - np.sort(lows).searchsorted(highs, "right")
    worst = after_group - np.sort(highs).searchsorted(lows)
    return best * (groups >= 0), worst * (groups >= 0)
