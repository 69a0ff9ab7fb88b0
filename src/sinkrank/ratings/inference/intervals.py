"""``Intervals``: how far each rating and rank could be from the truth."""

import math
from concurrent.futures import Executor
from dataclasses import field
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, check_choice, check_whole, counted
from sinkrank.ratings.inference.bootstrap import Progress, Resampler, resample
from sinkrank.ratings.inference.covariance import Information
from sinkrank.ratings.inference.units import Evidence, is_clustered
from sinkrank.ratings.result import ELO_MEAN, Fitted, against, anchor_of, by_name, pair_indices
from sinkrank.report.leaderboard import (
    Leaderboard,
    footer,
    format_points,
    format_values,
    framed,
    heading,
    players_frame,
    printed,
    tie_tolerance,
)
from sinkrank.ratings.models.table import METHODS
from sinkrank.data.names import Names
from sinkrank.ratings.inference.estimators import BootstrapSpreads, FisherSpreads, SandwichSpreads, Spreads
from sinkrank.report.text import aligned, as_html, printable
from sinkrank.underflow import allow_underflow
from sinkrank.results import Floats, Ints, result

MAX_RESAMPLES, MAX_DRAWN = 10**7, 10**10  # the second counts players times resamples
MIN_RESAMPLES = 10


class Effect(NamedTuple):
    """An advantage or a coefficient with its interval, in log-odds or in Elo points."""

    value: float
    standard_error: float
    low: float
    high: float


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
    >>> found.players, found.notes()[1], len(found.to_frame())
    ((0, 1), '95% intervals from the Fisher information', 2)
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

    @property
    def players(self) -> Names:
        """The names, with which each array is aligned."""
        return self.ratings.players

    @allow_underflow
    def probability_better(self, a: Any, b: Any) -> Any:
        """Return the confidence that a's true rating is above b's, for names or sequences of them; NaN across groups.

        A pair costs a look-up, a pass over the resamples or, among thousands of players, a Laplacian solve.

        >>> from sinkrank import rate
        >>> round(rate([[0, 15], [5, 0]]).intervals().probability_better(0, 1), 3)
        0.983
        """
        (first, second), groups = pair_indices(self.ratings, a, b), self.ratings.groups
        is_comparable = (groups[first] == groups[second]) & (groups[first] >= 0)
        chances = np.where(is_comparable, 0.5, np.nan)
        # Players who always tie have a gap and a standard error that are both rounding, in any ratio.
        if (is_open := is_comparable & (self.ratings.ranks[first] != self.ratings.ranks[second])).any():
            chances[is_open] = self._spreads.confidence(first[is_open], second[is_open])
        return chances if chances.ndim else float(chances)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the table as a frame of pandas, Polars or pyarrow, best player first, in linear time."""
        ratings = self.ratings
        ranks = {"rank": ratings.ranks, "rank_low": self.rank_low, "rank_high": self.rank_high}
        numbers = {"rating": self.values, "low": self.low, "high": self.high, "standard_error": self.standard_error}
        return players_frame(ratings, {**ranks, **numbers, "games": ratings.games, "group": ratings.groups}, backend)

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
        return heading(self.ratings) + notes

    def __repr__(self) -> str:
        return f"Intervals(method={self.method!r}, level={self.level!r}, {counted(len(self.players), 'player')})"

    def __str__(self) -> str:
        return "\n".join([*map(printable, self.notes()), *aligned(self._columns()), *footer(self.ratings)])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_spreads"}

    def _repr_html_(self) -> str:
        return as_html(self._columns(), self.notes() + footer(self.ratings))

    def _columns(self) -> dict[str, list[str]]:
        shown = printed(self.ratings)
        numbers = np.concatenate([self.values[shown], self.low[shown], self.high[shown]])
        texts = format_points(numbers) if self.elo else format_values(numbers)
        names = "Elo" if self.elo else "Rating", "Low", "High"
        columns = {name: texts[k * len(shown) : (k + 1) * len(shown)] for k, name in enumerate(names)}
        ranges = [f"{self.rank_low[k]}-{self.rank_high[k]}" if self.rank_low[k] else "-" for k in shown]
        return framed(self.ratings, columns | {"Ranks": ranges})

    @cached_property
    def _spreads(self) -> Spreads:
        """Made again when wanted, since it holds several numbers for each game."""
        if self._draws is None:
            return _by_formula(self.ratings, self.method)
        evidence = Evidence(self.ratings.comparisons, self.ratings.groups)
        return BootstrapSpreads(self.ratings, evidence, self._draws, self.elo)


@allow_underflow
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
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    check_whole("resamples", resamples, MIN_RESAMPLES)
    check_whole("seed", seed, 0)
    method, (player, placed_at), groups = _checked_method(ratings, method), anchor_of(ratings, anchor), ratings.groups
    if not elo and (placed_at != ELO_MEAN or scale != 400):
        raise InputError("scale and an anchor's points are in Elo points; add elo=True, or leave them out")
    points, per_level = (ratings.elo(anchor, scale), scale / math.log(10)) if elo else (None, 1.0)
    if method == "bootstrap":
        if resamples > (most := min(MAX_RESAMPLES, MAX_DRAWN // max(len(groups), 1))):
            raise InputError(
                f"resamples is {resamples:,}, but for {counted(len(groups), 'player')} the limit is {most:,}"
            )
        evidence = Evidence(ratings.comparisons, groups)
        if not evidence.total_units:
            raise InputError("there are no games within a group to resample")
        draws, needed_prior = resample(Resampler(ratings, evidence, int(seed)), int(resamples), executor, progress)
        spreads: Spreads = BootstrapSpreads(ratings, evidence, draws, elo)
    else:
        draws, needed_prior, spreads = None, np.empty(0, bool), _by_formula(ratings, method)
    spread = spreads.of_levels(level, None, int(seed))
    centre = against(ratings.levels, groups, None) if elo else ratings.levels
    ranks = _rank_ranges(centre - spread.below, centre + spread.above + tie_tolerance(ratings), groups)
    if player is not None:
        spread, centre = spreads.of_levels(level, player, int(seed)), against(ratings.levels, groups, player)
    if points is not None:
        values, errors = points, per_level * spread.errors
        low, high = points - per_level * spread.below, points + per_level * spread.above
    else:
        chosen, ends = METHODS[ratings.method], np.array([centre - spread.below, centre + spread.above])
        values = chosen.values(centre.copy())
        low, high = chosen.values(ends.clip(*chosen.limits) if player is None else ends)
        errors = spread.errors * (values if chosen.is_log else 1)
    return Intervals(
        ratings, method, level, values, low, high, errors, *ranks, *_effects(ratings, spreads, level, per_level),
        spread.accuracy, len(needed_prior), int(needed_prior.sum()), spreads.in_doubt, spreads.concentrated,
        elo, player, draws,
    )  # fmt: skip


@allow_underflow
def errors_of_effects(fitted: Fitted) -> Floats:
    """The effects' standard errors by the default method, without the work for the players'."""
    if not len(fitted.effects):
        return fitted.effects
    return _by_formula(fitted, _checked_method(fitted, None)).of_effects(0.5).errors


def _checked_method(fitted: Fitted, method: str | None) -> str:
    has_likelihood = fitted.method == "bradley_terry"
    if method is None:
        return ("sandwich" if is_clustered(fitted.comparisons) else "fisher") if has_likelihood else "bootstrap"
    check_choice("method", method, ("fisher", "sandwich", "bootstrap"))
    if method != "bootstrap" and not has_likelihood:
        raise InputError(f'{method} intervals are for bradley_terry; use method="bootstrap" for {fitted.method}')
    return method


def _by_formula(fitted: Fitted, method: str) -> Spreads:
    return SandwichSpreads(fitted) if method == "sandwich" else FisherSpreads(Information(fitted))


def _effects(
    fitted: Fitted, spreads: Spreads, level: float, per_level: float
) -> tuple[Effect | None, dict[Any, Effect]]:
    if not len(values := fitted.effects):
        return None, {}
    errors, below, above, _ = spreads.of_effects(level)
    table = per_level * np.array([values, errors, values - below, values + above])
    return by_name(fitted, [Effect(*row) for row in table.T.tolist()])


def _rank_ranges(low: Floats, high: Floats, groups: Ints) -> tuple[Ints, Ints]:
    """Sort the ends by group and then by size, and count the intervals wholly above and wholly below each."""
    places = np.unique(np.nan_to_num([low, high]).ravel(), return_inverse=True)[1].reshape(2, -1)
    starts = groups.astype(np.int64) * places.size
    lows, highs = starts + places
    after_group = np.sort(lows).searchsorted(starts + places.size)
    best = 1 + after_group - np.sort(lows).searchsorted(highs, "right")
    worst = after_group - np.sort(highs).searchsorted(lows)
    return best * (groups >= 0), worst * (groups >= 0)
