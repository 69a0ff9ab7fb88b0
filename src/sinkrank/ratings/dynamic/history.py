"""``History``, the ratings on each date, and ``DatedRatings``, those of one."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError, counted
from sinkrank.ratings.dynamic.trackers import POINTS
from sinkrank.ratings.inference.intervals import quick_intervals
from sinkrank.ratings.likelihood.logistic import ELO_SCALE, points_per_log_odds
from sinkrank.ratings.lookup import ranks_within
from sinkrank.ratings.models.model import ADVANTAGE, Model
from sinkrank.ratings.priors.automatic import FittedPrior
from sinkrank.ratings.result import Ratings
from sinkrank.report import leaderboard
from sinkrank.report.board import Board
from sinkrank.report.frames import players_frame
from sinkrank.report.page import Publishable
from sinkrank.results import Bools, Floats, Ints, frame_of, max_by, result

FEW_GAMES = 5  # below which a rating rests mostly on where newcomers start
RECENT_DAYS = (365, 91, 28, 7, 1)


@result
class DatedRatings(Ratings):
    """``Ratings`` as of a ``date``, on a scale on which a newcomer is 0, or ``start`` Elo points.

    Attributes
    ----------
    standard_error : ndarray
        In log-odds, like ``values``. It is NaN for Elo's method.
    active : ndarray of bool
        Those who have not stopped playing: their absence is at most half as long again as the longest that a typical
        player has come back from. Only they have ``ranks``, and they come first in ``order``.
    last_played : ndarray
        The date of each player's latest game.
    provisional : ndarray of bool
        Those with under five games.

    Examples
    --------
    >>> from sinkrank import Comparisons, track
    >>> now = track(Comparisons.from_games(["Ann"], ["Bo"], date=["2024-05-01"]), "elo", k=32).ratings()
    >>> now.elo().round(6).tolist(), str(now.last_played[0]), now.active.tolist()
    ([1516.0, 1484.0], '2024-05-01', [True, True])
    """

    _: KW_ONLY
    start: float
    time: float  # the date, as a number
    last_times: Floats = field(repr=False)
    longest_gaps: Floats = field(repr=False)

    @property
    def date(self) -> Any:
        """The date of the ratings."""
        return dates.shown(np.array([self.time]), self.comparisons.games.has_calendar)[0]

    @property
    def last_played(self) -> Any:
        """The date of each player's latest game, or NaT or NaN for none."""
        return dates.shown(self.last_times, self.comparisons.games.has_calendar)

    @cached_property
    def longest_absence(self) -> float:
        """How long a player may be away and still be ``active``, in days or in the units of the dates."""
        order = np.argsort(self.longest_gaps)
        games = self.games[order].cumsum()
        patience = 1.5 * float(self.longest_gaps[order[games.searchsorted(games[-1] / 2)]]) or math.inf
        if self.comparisons.games.has_calendar:
            patience = min(max(patience, dates.YEAR / 2), 4 * dates.YEAR)
        return patience

    @cached_property
    def active(self) -> Bools:
        """Who has not stopped playing, as of the latest date on which anybody played."""
        is_active: Bools = self.last_times >= np.fmax.reduce(self.last_times) - self.longest_absence
        return is_active

    @cached_property
    def provisional(self) -> Bools:
        """Who has played so few games that their rating rests mostly on where newcomers start."""
        return (self.games < FEW_GAMES) & (self.groups >= 0)

    @cached_property
    def ranks(self) -> Ints:
        """Places among the ``active`` players, and 0 for the others."""
        return ranks_within(self.levels, np.where(self.active, 0, -1), self.model.tie_tolerance(self))

    @cached_property
    def order(self) -> Ints:
        """The players' indices, best first: the ``active``, then those who have stopped, then the unrated."""
        return np.lexsort((-self.levels, ~self.active, self.groups < 0))

    def elo(self, anchor: Any = None, scale: float = ELO_SCALE) -> Floats:
        """Return the ratings in Elo points. Without an ``anchor``, a newcomer has ``start``."""
        points = super().elo(anchor, scale)
        return points if anchor is not None else self.start + self.levels * points_per_log_odds(scale)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the leaderboard as a frame of pandas, Polars or pyarrow, with its standard errors in Elo points."""
        columns: dict[str, Any] = {"rank": self.ranks, "rating": self.values, "elo": self.elo()}
        columns |= {"elo_standard_error": POINTS * np.asarray(self.standard_error), "games": self.games}
        columns |= {"last_played": self.last_played, "active": self.active, "provisional": self.provisional}
        return players_frame(self, columns, backend)

    def heading(self) -> list[str]:
        """The lines that say what was rated, and as of when."""
        return leaderboard.dated_heading(self, POINTS)

    def notes(self) -> list[str]:
        """Return the lines that head the table."""
        return self.heading()

    def __str__(self) -> str:
        return leaderboard.of_dated_ratings(self, POINTS).as_text()

    def _repr_html_(self) -> str:
        return leaderboard.of_dated_ratings(self, POINTS).as_html()

    def _board(self) -> Board:
        """Without those whose first game is yet to come."""
        return Board(self, quick_intervals(self), listed=self.order[self.groups[self.order] >= 0])


def dated_ratings(
    model: Model, data: Comparisons, levels: Floats, errors: Floats, advantage: float | None, **timing: Any
) -> DatedRatings:
    """All who have a level are in one group, since all started from one rating."""
    groups = np.where(np.isnan(levels), -1, 0).astype(np.int32)
    parameters = {} if advantage is None else {ADVANTAGE: advantage}
    return DatedRatings(model, data, levels, parameters, groups, FittedPrior(0), standard_error=errors, **timing)


def dated_board(
    ratings_at: Callable[[Any], DatedRatings], history: Callable[[], "History"], at: Any, since: Any
) -> Board:
    """The ratings ``at`` a date, with their history up to it, and their change ``since`` another or else of late."""
    now = ratings_at(at)
    if since is not None and through(now.comparisons, since) >= now.time:
        raise InputError(f"a change is measured from before the date of the ratings, and {since!r} is not")
    since = _recent_date(now) if since is None else since
    earlier = None if since is None else ratings_at(since)
    return replace(now._board(), earlier=earlier, history=lambda: history()._until(now.time))


def _recent_date(now: DatedRatings) -> Any:
    """A quarter of the way back to the first game, or on a calendar the longest usual period within that."""
    quarter, is_calendar = (now.time - float(now.comparisons.times().min())) / 4, now.comparisons.has_calendar
    if is_calendar:
        period = next((days for days in RECENT_DAYS if days <= quarter), 0)
        return dates.shown(np.floor([now.time - period]), True)[0] if period else None
    return now.time - (math.floor(quarter) or quarter) if quarter else None


def through(data: Comparisons, date: Any) -> float:
    """The last moment of a date. A day without a time includes all its hours."""
    time = dates.moment(date, data.games.has_calendar, "the date")
    return math.nextafter(time + 1, 0) if data.games.has_calendar and time.is_integer() else time


@result
class History(Publishable):
    """One entry for each player and each date on which they played, by player and then by date.

    Attributes
    ----------
    player, date : ndarray
        Whose each entry is, and of when.
    elo, standard_error : ndarray
        Each entry's rating and its standard error, in Elo points.
    drift : float or None
        In Elo points per root year, or per root unit where the dates are plain numbers.
    comparisons : Comparisons
        The games.

    Examples
    --------
    >>> from sinkrank import Comparisons, track
    >>> history = track(Comparisons.from_games(["Ann", "Ann"], ["Bo", "Cy"]), "elo", k=32).history()
    >>> history.player.tolist(), history.elo.round().tolist()
    (['Ann', 'Ann', 'Bo', 'Cy'], [1516.0, 1531.0, 1484.0, 1485.0])
    """

    model: Model = field(repr=False)
    comparisons: Comparisons
    indices: Ints = field(repr=False)  # of each entry's player
    times: Floats = field(repr=False)
    levels: Floats = field(repr=False)
    _errors: Callable[[], Floats] = field(repr=False)
    start: float
    drift: float | None = None
    advantage: float | None = None

    @cached_property
    def player(self) -> Any:
        """Each entry's name."""
        return np.fromiter(self.comparisons.players, object).take(self.indices)

    @cached_property
    def date(self) -> Any:
        """Each entry's date."""
        return dates.shown(self.times, self.comparisons.games.has_calendar)

    @cached_property
    def elo(self) -> Floats:
        """Each entry's rating."""
        return self.start + POINTS * self.levels

    @cached_property
    def standard_error(self) -> Floats:
        """Each entry's standard error. For ``whole_history`` the first use costs a few fits."""
        return POINTS * self._errors()

    def at(self, date: Any = None) -> DatedRatings:
        """Return each player's latest entry on or before the date, by default the last, in linear time.

        >>> from sinkrank import Comparisons, whole_history
        >>> games = Comparisons.from_games(["Ann", "Bo"], ["Bo", "Ann"], date=[1, 100], weight=9)
        >>> whole_history(games, drift=50).at(1).ranks.tolist()
        [1, 2]
        """
        time = float(self.times.max()) if date is None else through(self.comparisons, date)
        if not (self.times <= time).any():
            raise InputError(f"no game was played on or before {date!r}")
        return self._as_of(time, self.standard_error / POINTS)

    def latest(self) -> DatedRatings:
        """Return each player's last entry, without standard errors and so without their cost."""
        return self._as_of(float(self.times.max()), np.full(len(self), np.nan))

    def _as_of(self, time: float, errors: Floats) -> DatedRatings:
        n, is_past = len(self.comparisons.names), self.times <= time
        entries = (
            max_by(self.indices[is_past], np.flatnonzero(is_past).astype(np.float64), n).clip(min=-1).astype(np.intp)
        )
        levels, errors, last = (np.append(column, np.nan)[entries] for column in (self.levels, errors, self.times))
        gaps = np.where(is_past & (np.diff(self.indices, prepend=-1) == 0), np.diff(self.times, prepend=0), 0)
        timing = {"time": time, "last_times": last, "longest_gaps": max_by(self.indices, gaps, n).clip(min=0)}
        so_far = self.comparisons.within(-math.inf, math.nextafter(time, math.inf))
        return dated_ratings(self.model, so_far, levels, errors, self.advantage, start=self.start, **timing)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the entries as a frame of pandas, Polars or pyarrow."""
        columns = {"player": self.player.tolist(), "date": self.date}
        return frame_of(columns | {"elo": self.elo, "standard_error": self.standard_error}, backend)

    def _until(self, time: float) -> "History":
        if (kept := self.times <= time).all():
            return self
        entries = {name: getattr(self, name)[kept] for name in ("indices", "times", "levels")}
        return replace(self, **entries, _errors=lambda: self.standard_error[kept] / POINTS)

    def _board(self, at: Any = None, since: Any = None) -> Board:
        return dated_board(self.at, lambda: self, at, since)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"History({counted(len(self), 'rating')} of {counted(len(self.comparisons.names), 'player')})"
