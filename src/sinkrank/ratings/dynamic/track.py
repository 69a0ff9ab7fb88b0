"""``track``: ratings that follow the games in order of date, and forecast each from those before it."""

import math
from dataclasses import field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.coercion import as_games_in_order
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import checked_games
from sinkrank.data.teams import checked_teams, is_one_side
from sinkrank.errors import InputError, check_choice, counted, listing
from sinkrank.ratings.dynamic import settings
from sinkrank.ratings.dynamic.history import DatedRatings, History, dated_board, dated_ratings, through
from sinkrank.ratings.dynamic.timeline import (
    LONGEST_GAP,
    MEAN,
    PLAYER,
    TIME,
    VARIANCE,
    Skills,
    Timeline,
    nodes_of,
    timeline_of,
)
from sinkrank.ratings.dynamic.trackers import TRACKERS, Gaussian, Tracker, outcome_chances
from sinkrank.ratings.likelihood import logistic
from sinkrank.ratings.lookup import nearest
from sinkrank.ratings.models.model import Model
from sinkrank.report.page import Board, Publishable
from sinkrank.report.progress import Progress, reporter
from sinkrank.results import Floats, result
from sinkrank.underflow import allow_underflow


@result
class Track(Publishable):
    """The state of a tracker after some games. ``print`` shows who is best now.

    Attributes
    ----------
    forecasts : ndarray of shape (games, 3)
        The chances of a's win, a draw and a's loss in each game as given, from earlier dates only.
    parameters : dict
        Every setting, given or tuned, as ``track`` accepts them again.
    comparisons : Comparisons
        All the games.

    Examples
    --------
    >>> games = Comparisons.from_games(["Ann", "Ann", "Bo"], ["Bo", "Cy", "Cy"], date=[1, 2, 3])
    >>> t = track(games, "elo", k=32)
    >>> t.forecasts.round(3).tolist()
    [[0.5, 0.0, 0.5], [0.523, 0.0, 0.477], [0.499, 0.0, 0.501]]
    >>> t.method, t.parameters["k"], t.comparisons, t.advantage
    ('elo', 32, Comparisons(3 players, 3 games), None)
    """

    _tracker: Tracker
    _parameters: dict[str, Any]
    _initial: Skills
    _parts: tuple[Comparisons, ...]
    _log_odds: tuple[Floats, ...]
    # More games may come for the latest date, so that date's games are kept with the skills from before it.
    _before_latest: Skills
    _of_latest: Comparisons = field(repr=False)
    _latest: float
    _skills: Skills

    @property
    def method(self) -> str:
        """The name of the method."""
        return self._tracker.name

    @property
    def parameters(self) -> dict[str, Any]:
        """A plain dict of every parameter."""
        return dict(self._parameters)

    @property
    def advantage(self) -> float | None:
        """The log-odds that being at home or first now adds, or None if that is not tracked."""
        return None if self._parameters["home"] is None else float(self._skills.table[0, MEAN])

    @cached_property
    def comparisons(self) -> Comparisons:
        """All the games, in the order given."""
        return reduce(add, self._parts)

    @cached_property
    @allow_underflow
    def forecasts(self) -> Floats:
        """The chances of a's win, a draw and a's loss in each game as given, from earlier dates only."""
        return outcome_chances(np.concatenate(self._log_odds), self._parameters)

    def ratings(self, at: Any = None) -> DatedRatings:
        """Return the ratings after the games of a date, by default the latest. It costs at most a pass over the games.

        Parameters
        ----------
        at : date, optional
            The doubt in each rating has grown from the player's last game up to this date.

        Returns
        -------
        DatedRatings

        Examples
        --------
        >>> games = Comparisons.from_games(["Ann", "Bo"], ["Bo", "Ann"], date=["2024-01-01", "2024-06-01"])
        >>> t = track(games)
        >>> t.ratings("2024-03-01").ranks.tolist(), t.ratings().ranks.tolist()
        ([1, 2], [2, 1])
        """
        time = self._latest if at is None else through(self.comparisons, at)
        data, skills = self._with_all_players(self.comparisons), self._skills
        if time < self._latest:
            data = data.within(-math.inf, math.nextafter(time, math.inf))
            if not len(data.games):
                raise InputError(f"no game was played on or before {at!r}")
            timeline, _, skills = self._timeline(data, data.times(), self._initial)
            self._tracker.run(timeline, skills, self._parameters)
        places = dict(zip(skills.players, range(len(skills.players)), strict=True))
        rows = skills.of_kind(PLAYER)[[places[name] for name in data.names]]
        now = self._drifted(rows, time)
        is_rated = ~np.isnan(rows[:, TIME]) | np.array([name in self._given_ratings for name in data.names])
        levels, errors = (np.where(is_rated, column, np.nan) for column in (now[:, MEAN], np.sqrt(now[:, VARIANCE])))
        advantage = None if self.advantage is None else float(skills.table[0, MEAN])
        timing = {"time": time, "last_times": rows[:, TIME], "longest_gaps": rows[:, LONGEST_GAP]}
        return dated_ratings(self._model(), data, levels, errors, advantage, start=self._parameters["start"], **timing)

    def history(self) -> History:
        """Return each player's rating as it stood after each date on which they played, for a pass and a sort."""
        data = self._with_all_players(self.comparisons)
        timeline, _, skills = self._timeline(data, data.times(), self._initial)
        trace = np.empty((*timeline.nodes.shape, 2))
        self._tracker.run(timeline, skills, self._parameters, trace)
        is_player = timeline.kinds == PLAYER
        places = dict(zip(data.names, range(len(data.names)), strict=True))
        index_of_row = np.array([-1, *(places[name] for name in skills.players), -1], np.int32)
        indices = index_of_row[timeline.nodes[:, is_player]].ravel()
        times = timeline.date_of_games().repeat(np.count_nonzero(is_player))
        order = np.argsort(indices, kind="stable")[np.count_nonzero(indices < 0) :]
        order = order[np.append((np.diff(indices[order]) != 0) | (np.diff(times[order]) != 0), True)]
        levels, variances = trace[:, is_player].reshape(-1, 2)[order].T
        errors, start, drift = partial(np.sqrt, variances), self._parameters["start"], self._parameters.get("drift")
        return History(self._model(), data, indices[order], times[order], levels, errors, start, drift, self.advantage)

    @allow_underflow
    def outcome_probabilities(
        self, a: Any, b: Any, *, neutral: Any = False, context: Any = None, date: Any = None, newcomers: bool = False
    ) -> Floats:
        """Return the chances of a's win, a draw and a's loss, for two names or two sequences of them.

        Parameters
        ----------
        a, b
            Names, or sequences of them. If the games had teams, a list of names is one side, and a list of lists has a
            side for each game. The next three may also have a value for each game.
        neutral : bool
            Whether a goes without any advantage.
        context : optional
            One of the games' labels, such as a surface.
        date : date, optional
            By default the latest. A later one adds doubt.
        newcomers : bool
            Whether a name that has not been seen gets a newcomer's rating. Otherwise it is an error.

        Returns
        -------
        ndarray of shape (3,) or (games, 3)

        Examples
        --------
        >>> t = track(Comparisons.from_games(["Ann"], ["Bo"]), "elo", k=400, draw=0.2)
        >>> t.outcome_probabilities("Ann", "Bo").round(3).tolist()
        [0.876, 0.066, 0.058]
        """
        is_single = self._is_one_side(a) and self._is_one_side(b) and not any(map(np.ndim, (neutral, context, date)))
        fixtures = self._fixtures(a, b, neutral, context, date)
        if not newcomers and (strangers := [name for name in fixtures.names if name not in self._players]):
            hint = f" (did you mean {close!r}?)" if (close := nearest(str(strangers[0]), self._players)) else ""
            raise InputError(f"{listing(strangers)} did not play{hint}; if new, give newcomers=True")
        chances = self.forecast(fixtures)
        return chances[0] if is_single else chances

    def win_probability(
        self, a: Any, b: Any, *, neutral: Any = False, context: Any = None, date: Any = None, newcomers: bool = False
    ) -> Any:
        """Return a's expected share of a game, a draw being half. The arguments are as for ``outcome_probabilities``.

        >>> round(track(Comparisons.from_games(["Ann"], ["Bo"]), "elo", k=400).win_probability("Ann", "Bo"), 3)
        0.909
        """
        chances = self.outcome_probabilities(a, b, neutral=neutral, context=context, date=date, newcomers=newcomers)
        shares = chances[..., 0] + chances[..., 1] / 2
        return shares if shares.ndim else float(shares)

    @allow_underflow
    def forecast(self, fixtures: Comparisons) -> Floats:
        """Return the three chances for each of some games, whatever their results, from the ratings as they are now.

        A player who has not been seen is a newcomer. A game with no date, or an earlier one, is played now.
        """
        games, parameters = fixtures.games, self._parameters
        has_dates = games.date is not None and games.has_calendar == self._of_latest.games.has_calendar
        times = np.fmax(np.asarray(games.date), self._latest) if has_dates else np.full(len(games), self._latest)
        nodes, signs, kinds, skills = nodes_of(games, fixtures.names, self._skills, **_uses(parameters))
        self._tracker.fill_new_rows(skills, parameters)
        # Each game gets its own copy of its skills and no weight, so that none affects another.
        private = Skills(skills.table[np.append(0, nodes.ravel())], ())
        nodes = np.where(nodes >= 0, 1 + np.arange(nodes.size, dtype=np.int32).reshape(nodes.shape), np.int32(-1))
        nothing, starts = np.zeros(len(games)), np.arange(len(games) + 1, dtype=np.int64)
        timeline = Timeline(starts, times, nodes, signs, kinds, nothing, nothing, None, None)
        return outcome_chances(self._tracker.run(timeline, private, parameters), parameters)

    @allow_underflow
    def update(self, games: Any) -> "Track":
        """Return the ``Track`` of these games too, with the same parameters.

        Parameters
        ----------
        games
            Anything that ``track`` takes.

        Returns
        -------
        Track
            This one is unchanged.

        Notes
        -----
        It takes time in the new games and the number of players, unless some are earlier than the latest date so far.

        Examples
        --------
        >>> t = track(Comparisons.from_games(["Ann"], ["Bo"]), "elo", k=32)
        >>> t.update(Comparisons.from_games(["Bo"], ["Cy"])).ratings().players
        ('Ann', 'Bo', 'Cy')
        """
        more = _checked(games, self.advantage is not None)
        if not len(more.games):
            return self
        recent, n_known = self._of_latest + more, len(self._of_latest.games)
        times = recent.times() + (self._latest if recent.games.date is None else 0)
        if times.min() < self._latest:
            data = self.comparisons + more
            whole = self._timeline(data, data.times(), self._initial)
            return _tracked(self._tracker, self._parameters, self._initial, data, *whole)
        latest = _tracked(
            self._tracker, self._parameters, self._initial, recent, *self._timeline(recent, times, self._before_latest)
        )
        return replace(latest, _parts=(*self._parts, more), _log_odds=(*self._log_odds, latest._log_odds[0][n_known:]))

    def __contains__(self, player: object) -> bool:
        return player in self._players

    def __repr__(self) -> str:
        return f"Track(method={self.method!r}, {counted(len(self._skills.players), 'player')})"

    def __str__(self) -> str:
        return str(self.ratings())

    def _repr_html_(self) -> str:
        return self.ratings()._repr_html_()

    def _board(self, at: Any = None, since: Any = None) -> Board:
        return replace(dated_board(self.ratings, self.history, at, since), parameters=self.parameters)

    @cached_property
    def _players(self) -> frozenset[Any]:
        return frozenset(self._skills.players)

    @cached_property
    def _given_ratings(self) -> frozenset[Any]:
        return frozenset(self._initial.players)

    def _drifted(self, rows: Floats, time: float) -> Floats:
        """A copy of some players' skills, brought up to a date by a game of no weight for each."""
        skills, nothing = Skills(np.vstack([self._skills.table[0], rows]), range(len(rows))), np.zeros(len(rows))
        nodes, starts = np.arange(1, len(rows) + 1, dtype=np.int32)[:, None], np.array([0, len(rows)], np.int64)
        column = np.ones(1), np.array([PLAYER], np.int32)
        timeline = Timeline(starts, np.array([time]), nodes, *column, nothing, nothing, None, None)
        self._tracker.run(timeline, skills, self._parameters)
        return skills.of_kind(PLAYER)

    def _model(self) -> Model:
        interval_methods = ("posterior",) * self._tracker.has_errors
        return Model(self.method, self._tracker.title, gives_odds=True, interval_methods=interval_methods)

    def _timeline(self, data: Comparisons, times: Floats, skills: Skills) -> tuple[Timeline, Any, Skills]:
        return timeline_of(data, times, skills, **_uses(self._parameters))

    def _with_all_players(self, data: Comparisons) -> Comparisons:
        """Those who came with a rating and have not played are players too."""
        return data + Comparisons(self._initial.players) if self._initial.players else data

    @cached_property
    def _has_teams(self) -> bool:
        return any(part.games.partners is not None for part in self._parts)

    def _is_one_side(self, side: Any) -> bool:
        if self._has_teams:
            return is_one_side(side)
        return isinstance(side, str | bytes) or not hasattr(side, "__len__") or (type(side) is tuple and side in self)

    def _fixtures(self, a: Any, b: Any, neutral: Any, context: Any, date: Any) -> Comparisons:
        sizes = [len(side) for side in (a, b) if not self._is_one_side(side)]
        n_games = [*sizes, *(len(each) for each in (neutral, context, date) if np.ndim(each)), 1][0]
        a, b = ([side] * n_games if self._is_one_side(side) else side for side in (a, b))
        players, games = (checked_teams if self._has_teams else checked_games)(
            a, b, 1.0, neutral=neutral, context=context
        )
        known = self._skills.contexts
        if known and (unknown := [name for name in games.context_names if name not in known]):
            raise InputError(f"context has {listing(unknown)}, but the games had {listing(known)}")
        if date is not None:
            is_calendar = self._of_latest.games.has_calendar
            days = [dates.moment(each, is_calendar, "date") for each in (date if np.ndim(date) else [date])]
            games = replace(games, date=np.broadcast_to(days, n_games), has_calendar=is_calendar)
        return Comparisons(players, games)


@allow_underflow
def track(
    games: Any,
    method: str = "auto",
    *,
    advantage: bool | str = "auto",
    tune_until: Any = None,
    initial: Any = None,
    progress: Progress = None,
    **parameters: Any,
) -> Track:
    """Follow the players' ratings through the games in order of date, or of the rows if there are no dates.

    Parameters
    ----------
    games
        A ``Comparisons``, a frame or a path.
    method : {"auto", "elo", "glicko2"}
        ``"auto"`` is a Gaussian filter that uses margins, contexts, newcomers' learning and reversion to the mean, as
        far as they improve its forecasts. The others are the textbook methods. Games of one date are simultaneous,
        except that Elo with a given ``k`` takes them in the order of the rows.
    advantage : bool or "auto"
        Whether the first side has an advantage in games that are not neutral. By default it has where the headings say
        home and away or White and Black, or where some games are marked neutral.
    tune_until : date, optional
        Tune on the games before this date only, so that later forecasts owe nothing to their own results.
    initial : float or dict, optional
        Everyone's first rating, or each player's as ``rating`` or ``(rating, deviation[, volatility])``.
    progress : bool or callable, optional
        Whether to count the passes on standard error, or a function of that count. By default a long run does so on a
        terminal.
    **parameters
        Values for any of ``Track.parameters``. The others are tuned by the log-loss of the forecasts.

    Returns
    -------
    Track

    Raises
    ------
    InputError
        If the games have no order, as in a matrix, or have covariates or a date that cannot be read, or if a parameter
        is unknown or out of range.

    Notes
    -----
    A pass takes time and memory linear in the games. Tuning takes about a hundred passes over at most 600,000 of them.

    References
    ----------
    A. E. Elo, The Rating of Chessplayers, Past and Present, Arco, 1978.

    M. E. Glickman, "Dynamic paired comparison models with stochastic variances", Journal of Applied Statistics 28,
    2001.

    Examples
    --------
    >>> t = track("examples/league.csv")
    >>> t.ratings().players[t.ratings().order[0]], t.forecasts.shape
    ('Alder Quay', (30, 3))
    """
    check_choice("method", method, TRACKERS)
    if not (isinstance(advantage, bool | np.bool_) or advantage == "auto"):
        raise InputError(f'advantage must be True, False or "auto", not {advantage!r}; give its size as home=')
    if advantage == "auto" and "home" in parameters:
        advantage = parameters["home"] is not None
    elif "home" in parameters and advantage != (parameters["home"] is not None):
        raise InputError(f"advantage={advantage} contradicts home={parameters['home']!r}; leave one out")
    data = _checked(games, advantage != "auto" and bool(advantage))
    if not len(data.games):
        raise InputError("there are no games to track")
    has_advantage = data.games.has_home if advantage == "auto" else bool(advantage)
    tracker = TRACKERS[method](dates.YEAR if data.games.has_calendar else 1.0)
    ratings, start = settings.checked_initial(initial)
    if start is None:
        start = settings.mean_rating(ratings) if ratings and isinstance(tracker, Gaussian) else logistic.ELO_MEAN
    parameters = {"start": start} | parameters
    first = settings.initial_skills(ratings, parameters["start"])

    has_contexts = isinstance(tracker, Gaussian)
    timeline, order, skills = timeline_of(
        data, data.times(), first, has_advantage=has_advantage, has_contexts=has_contexts
    )
    until = math.inf if tune_until is None else dates.moment(tune_until, data.games.has_calendar, "tune_until")
    tuned_on = timeline.of_dates(0, int(timeline.dates.searchsorted(until)))
    with reporter(progress, "Tuning: pass") as report:
        parameters = settings.settle(tracker, tuned_on, skills, parameters, has_advantage, report)
    return _tracked(tracker, parameters, first, data, timeline, order, skills)


def _checked(games: Any, needs_sides: bool) -> Comparisons:
    data = as_games_in_order(games).as_games()
    if names := data.games.covariate_names:
        raise InputError(f"track cannot fit the covariates {list(names)}; leave them out, or give one as context=")
    if needs_sides and not data.games.has_sides:
        raise InputError("an advantage needs games that say who was at home or first; winners and losers do not")
    return data


def _uses(parameters: dict[str, Any]) -> dict[str, bool]:
    has_contexts = bool(parameters.get("context_deviation") or parameters.get("context_drift"))
    return {"has_advantage": parameters["home"] is not None, "has_contexts": has_contexts}


def _tracked(
    tracker: Tracker,
    parameters: dict[str, Any],
    initial: Skills,
    data: Comparisons,
    timeline: Timeline,
    order: Any,
    skills: Skills,
) -> Track:
    """Run the timeline of ``data`` from ``skills``, which it changes."""
    n_dates, n_earlier = len(timeline.dates), int(timeline.starts[-2])
    earlier = tracker.run(timeline.of_dates(0, n_dates - 1), skills, parameters)
    after = skills.copied()
    log_odds = np.append(earlier, tracker.run(timeline.of_dates(n_dates - 1, n_dates), after, parameters))
    latest_rows = np.arange(n_earlier, len(log_odds))
    if order is not None:
        log_odds[order], latest_rows = log_odds.copy(), order[latest_rows]
    latest = data.of_rows(latest_rows)
    return Track(tracker, parameters, initial, (data,), (log_odds,), skills, latest, float(timeline.dates[-1]), after)
