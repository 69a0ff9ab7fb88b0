"""``Comparisons``: who scored how much against whom, whatever form the data came in."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.ballots import Ballots
from sinkrank.data.constructors import Constructors, in_range
from sinkrank.data.events import games_of_events
from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.games import NO_GAMES, Games
from sinkrank.data.names import Names, merge, used_codes
from sinkrank.errors import InputError, counted
from sinkrank.matrix import Sparse
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats, Ints, result, sum_by


@result
class Comparisons(Constructors):
    """Games, races and ballots, in memory linear in their number.

    Build one with a ``from_`` method or with ``read``, and join two with ``+``.

    Attributes
    ----------
    self_games : float
        The games of a player against themselves, which are left out.
    unplayed : int
        The rows of a table that were no games, which are left out too.
    fixtures : Fixtures
        Those of them that are still to be played, as the lists ``a``, ``b``, ``date``, ``neutral`` and ``context``.
    reading : str
        How the columns of a frame or a file were understood.

    Examples
    --------
    >>> games = Comparisons.from_games(["Ann", "Ann"], ["Bo", "Cy"]) + Comparisons.from_games(["Cy"], ["Bo"], 0.5)
    >>> games
    Comparisons(3 players, 3 games)
    """

    names: Sequence[Any]  # the players, which may still be a range
    games: Games = NO_GAMES
    ballots: tuple[Ballots, ...] = ()
    diagonal: Floats | None = None
    self_games: float = 0
    unplayed: int = 0
    reading: str = ""
    is_in_order: bool = True  # false if the games are totals by pair
    is_matrix: bool = False  # so draws, if there were any, cannot be told from wins and losses
    summed_span: tuple[float, float] | None = None  # of the dates of games that were summed
    fixtures: Fixtures = NO_FIXTURES

    @cached_property
    def players(self) -> Names:
        """The names, sorted unless they came with a matrix. The tuple is built on first use, in linear time.

        >>> Comparisons.from_games([3, 1], [2, 2]).players
        (1, 2, 3)
        """
        return tuple(self.names)

    @cached_property
    def _wins(self) -> Sparse:
        n = len(self.names)
        wins = self.games.tally(n)
        for ballots in self.ballots:
            wins = wins + ballots.tally(n) if wins.size else ballots.tally(n)
        return in_range(wins)

    @property
    def n_games(self) -> float:
        """The number of games, counting weights, each event, and each pair on a ballot. It costs a pass over them.

        >>> Comparisons.from_ballots([["A", "B", "C"]], counts=[2]).n_games
        6.0
        """
        n_events = sum(float(part.counts.sum()) for part in self.ballots if part.are_events)
        if self.games.field is not None:
            return n_events + round(float(2 * self.games.appearances() @ (1 / self.games.field)), 6)
        if all(part.are_events for part in self.ballots):
            return n_events + self.games.total_weight()
        return n_events + float(self._without_events()._wins.data.sum())

    def games_of_players(self) -> Floats:
        """How many games each player has played, in linear time.

        >>> Comparisons.from_games(["Ann", "Ann"], ["Bo", "Cy"]).games_of_players().tolist()
        [2.0, 1.0, 1.0]
        """
        n = len(self.names)
        if events := [part.appearances(n) for part in self.ballots if part.are_events]:
            return sum(events, self._without_events().games_of_players())
        if self.games.partners is not None or self.games.field is not None:
            members = np.concatenate(self.games.members()[0])
            played = sum_by(members + 1, np.resize(self.games.appearances(), len(members)), n + 1)[1:].round(6)
            return played + replace(self, games=NO_GAMES).games_of_players()
        won, lost = Operator(self._wins).sums() if n else (np.empty(0), np.empty(0))
        return won + lost

    def _without_events(self) -> "Comparisons":
        others = tuple(part for part in self.ballots if not part.are_events)
        return self if len(others) == len(self.ballots) else replace(self, ballots=others)

    def matrix(self) -> Any:
        """Sum the results by pair, in linear time.

        Returns
        -------
        scipy.sparse.csr_array
            Entry (i, j) is what ``players[i]`` scored against ``players[j]``. A draw is a half for each.

        Examples
        --------
        >>> Comparisons.from_games(["Ann"], ["Bo"], 0.75).matrix().toarray().tolist()
        [[0.0, 0.75], [0.25, 0.0]]
        """
        return (self._wins if self.diagonal is None else self._wins + Sparse.from_diagonal(self.diagonal)).to_scipy()

    def between(self, start: Any = None, stop: Any = None) -> "Comparisons":
        """Choose the games of a period, in linear time.

        Parameters
        ----------
        start, stop : date, str or number, optional
            The first date that is included, and the first that is not. On a calendar, 2015 is that year's first day.

        Returns
        -------
        Comparisons
            Those games and their players.

        Raises
        ------
        InputError
            If the games have no order, or one of their dates could not be read.

        Examples
        --------
        >>> games = Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"], date=["2023-12-31", "2024-01-01"])
        >>> games.between("2024-01-01").players
        ('Bo', 'Cy')
        """
        first = -math.inf if start is None else dates.moment(start, self.has_calendar, "start")
        end = math.inf if stop is None else dates.moment(stop, self.has_calendar, "stop")
        return replace(self.within(first, end), reading=self.reading).without_absent_players()

    @property
    def has_calendar(self) -> bool:
        """Whether the dates are days of the calendar, and not plain numbers."""
        return self.games.has_calendar or any(part.has_calendar for part in self.ballots)

    def times(self) -> Floats:
        """Each game's date as a number: days since 1970, the plain number given, or else the game's row. Events follow.

        >>> Comparisons.from_games(["Ann"], ["Bo"], date=["1970-01-31"]).times().tolist()
        [30.0]
        """
        parts: list[Any] = [self.games, *self.ballots] if len(self.games) or not self.ballots else list(self.ballots)
        if problem := max(part.date_problem for part in parts):
            raise InputError(problem)
        if not (self.is_in_order and all(part.are_events for part in self.ballots)):
            raise InputError(
                "time needs a list of games or events, and not ballots, totals by pair or a matrix"
                + "; read the games with summed=False" * (self.summed_span is not None)
            )
        if len({(part.date is None, part.has_calendar) for part in parts}) > 1:
            raise InputError("some of the events have dates, and others have none or another kind")
        if parts[0].date is not None:
            days: Floats = parts[0].date if len(parts) == 1 else np.concatenate([part.date for part in parts])
            return days
        if self.games.follows_on is None and not self.ballots:
            return np.arange(len(self.games), dtype=np.float64)
        is_next = np.ones(len(self.games), bool) if self.games.follows_on is None else ~self.games.follows_on
        steps = np.concatenate([is_next, *(np.diff(part.starts) > 1 for part in self.ballots)])
        turns: Floats = steps.cumsum(dtype=np.float64) - 1
        return turns

    def by_part(self, values: Any) -> list[Any]:
        """Split what is aligned with the ``times`` into the games' part, and one for each set of events."""
        return np.split(values, np.cumsum([len(self.games), *(len(part.counts) for part in self.ballots)])[:-1])

    def as_games(self) -> "Comparisons":
        """With each event turned into games between two that carry the same evidence, for ratings over time."""
        if not self.ballots:
            return self
        return replace(
            self, games=reduce(Games.followed_by, map(games_of_events, self.ballots), self.games), ballots=()
        )

    def within(self, first: float, end: float) -> "Comparisons":
        """The games whose ``times`` are from ``first`` to before ``end``. Every player stays."""
        times = self.times()
        of_games, *of_events = self.by_part((times >= first) & (times < end))
        return Comparisons(self.names, self.games.select(of_games), tuple(map(Ballots.select, self.ballots, of_events)))

    def by_context(self) -> dict[Any, "Comparisons"]:
        """Split the games by their ``context``, in a pass over them for each label.

        Returns
        -------
        dict
            From each label, in order, to its games and their players. Games without one come last, under ``None``.

        Raises
        ------
        InputError
            If no context was given.

        Examples
        --------
        >>> Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"], context=["clay", "grass"]).by_context()
        {'clay': Comparisons(2 players, 1 game), 'grass': Comparisons(2 players, 1 game)}
        """
        parts: list[Any] = [self.games, *self.ballots]
        if all(part.context is None for part in parts):
            raise InputError("the games have no context to be split by; give context=")
        labels, places = merge([part.context_names for part in parts])
        codes = [
            np.full(len(part.counts if k else part), -1) if part.context is None else np.append(new, -1)[part.context]
            for k, (part, new) in enumerate(zip(parts, places, strict=True))
        ]
        found = {}
        for code, label in [*enumerate(labels), (-1, None)]:
            of_games, *of_events = chosen = [own == code for own in codes]
            if any(map(np.any, chosen)):
                events = tuple(map(Ballots.select, self.ballots, of_events))
                some = Comparisons(self.names, self.games.select(of_games), events, is_in_order=self.is_in_order)
                found[label] = replace(some, reading=self.reading).without_absent_players()
        return found

    def of_rows(self, rows: Ints) -> "Comparisons":
        """Some of the games, and only their players."""
        return Comparisons(self.names, self.games.select(rows), reading=self.reading).without_absent_players()

    def without_absent_players(self) -> "Comparisons":
        """Leave out those who are in no game or event."""
        listed = [part.candidates[part.choices] for part in self.ballots]
        is_used = used_codes([*(column[column >= 0] for column in self.games.members()[0]), *listed], len(self.names))
        names = tuple(self.names[k] for k in np.flatnonzero(is_used).tolist())
        new_code, everyone = is_used.cumsum(dtype=np.int32) - 1, np.arange(len(names), dtype=np.int32)
        events = (
            replace(p, choices=new_code[c], candidates=everyone) for p, c in zip(self.ballots, listed, strict=True)
        )
        return replace(self, names=names, games=self.games.renumbered(new_code), ballots=tuple(events))

    def span(self) -> tuple[float, float] | None:
        """The first and last of the ``times``, if the games have dates that could be read."""
        parts: list[Any] = [self.games, *self.ballots]
        dated = [part.date for part in parts if part.date is not None and len(part.date)]
        if not dated or any(part.date_problem for part in parts):
            return self.summed_span
        return min(float(days.min()) for days in dated), max(float(days.max()) for days in dated)

    def __add__(self, other: "Comparisons") -> "Comparisons":
        if not isinstance(other, Comparisons):
            return NotImplemented
        if self.players != other.players:
            players, (ours, theirs) = merge([self.players, other.players])
        else:  # a matrix's own order is kept
            players = self.players
            ours = theirs = np.arange(len(players), dtype=np.int32)
        diagonal = np.zeros(len(players))
        for part, codes in ((self, ours), (other, theirs)):
            diagonal[codes] += 0 if part.diagonal is None else part.diagonal
        return Comparisons(
            players,
            self.games.renumbered(ours).followed_by(other.games.renumbered(theirs)),
            (*(part.renumbered(ours) for part in self.ballots), *(part.renumbered(theirs) for part in other.ballots)),
            diagonal if diagonal.any() else None,
            self.self_games + other.self_games,
            self.unplayed + other.unplayed,
            self.reading if self.reading == other.reading else "",
            self.is_in_order and other.is_in_order,
            self.is_matrix or other.is_matrix,
            _hull(self.span(), other.span()) if self.summed_span or other.summed_span else None,
            self.fixtures + other.fixtures,
        )

    def summary(self) -> str:
        """Count the players, the games and whatever was left out, in linear time.

        Returns
        -------
        str

        Examples
        --------
        >>> Comparisons.from_games(["Ann", "Bo"], ["Bo", "Bo"]).summary()
        '2 players, 1 game, 1 game against oneself left out'
        """
        parts = [counted(len(self.names), "player")]
        if self.games.field is not None:
            parts.append(counted(self.n_games, "event"))
        elif len(self.games) or not self.ballots:
            parts.append(counted(self.games.total_weight(), "game"))
        for noun, are_events in ("event", True), ("ballot", False):
            if counts := [float(part.counts.sum()) for part in self.ballots if part.are_events == are_events]:
                parts.append(counted(sum(counts), noun))
        readings = {part.unranked_last for part in self.ballots if part.reading()}
        parts += [f"unranked candidates {'tied last' if is_last else 'not compared'}" for is_last in sorted(readings)]
        if self.self_games:
            parts.append(f"{counted(self.self_games, 'game')} against oneself left out")
        if self.unplayed:
            parts.append(f"{counted(self.unplayed, 'unplayed game')} left out")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"Comparisons({self.summary()})"


def _hull(one: tuple[float, float] | None, other: tuple[float, float] | None) -> tuple[float, float] | None:
    return (min(one[0], other[0]), max(one[1], other[1])) if one and other else None


def wins_of(comparisons: Comparisons) -> Sparse:
    """The results matrix without its diagonal, in the form that the kernels take. It is summed once."""
    return comparisons._wins
