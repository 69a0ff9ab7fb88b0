"""``Comparisons``: who scored how much against whom, whatever form the data came in."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from sinkrank.data import _games, dates
from sinkrank.data.ballots import Ballots, checked_ballots
from sinkrank.data.events import checked_places, games_of_events
from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.games import NO_GAMES, Games, checked_games, games_of, with_scores
from sinkrank.data.names import Names, merge, one_name_each, used_codes
from sinkrank.data.tabular.frames import read_frame
from sinkrank.data.tabular.options import Options, takes_options
from sinkrank.data.tabular.table import ParsedTable
from sinkrank.data.teams import checked_teams
from sinkrank.errors import InputError, check_choice, counted
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix._operator import Operator
from sinkrank.matrix.labels import by_nodes, check_same_rows
from sinkrank.results import Floats, Ints, result, sum_by


@result
class Comparisons:
    """Paired comparisons, in memory linear in their number. Build one with a ``from_`` method; join two with ``+``.

    ``players`` holds the names, sorted unless they came with a matrix. ``self_games`` counts the games of a player
    against themselves and ``unplayed`` the rows that had no result; both are left out. ``reading`` says how the
    columns of a frame or a file were understood.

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

    @classmethod
    def from_games(
        cls,
        a: Any,
        b: Any,
        result: Any = 1.0,
        *,
        weight: Any = None,
        cluster: Any = None,
        neutral: Any = None,
        covariates: Any = None,
        date: Any = None,
        margin: Any = None,
        context: Any = None,
    ) -> "Comparisons":
        """One game a row, between any hashable names; ``result`` is a's share, from 0 to 1. Takes linear time.

        A row of ``weight`` 3 counts as three games. Games with the same ``cluster`` (a prompt, a judge) are not
        independent, which widens intervals. ``neutral`` marks games in which a has no advantage. ``covariates``
        (a dict of columns, a frame or an array) are numbers that may favour a, for Bradley-Terry to fit.
        ``date`` is a date, a timestamp, their spelling or a plain number. ``margin`` is a's lead in any unit, or NaN,
        and ``context`` is a label such as a surface. Those three are for ratings over time.

        >>> Comparisons.from_games(["Ann", "Ann", "Bo"], ["Bo", "Bo", "Ann"], [1, 0.5, 1]).matrix().toarray()
        array([[0. , 1.5],
               [1.5, 0. ]])
        """
        columns = {"weight": weight, "cluster": cluster, "neutral": neutral, "covariates": covariates}
        return _without_self_games(*checked_games(a, b, result, **columns, date=date, margin=margin, context=context))

    @classmethod
    def from_scores(
        cls,
        a: Any,
        b: Any,
        score_a: Any,
        score_b: Any,
        rule: str = "result",
        *,
        weight: Any = None,
        cluster: Any = None,
        neutral: Any = None,
        covariates: Any = None,
        date: Any = None,
        context: Any = None,
    ) -> "Comparisons":
        """The higher score wins the game or, with ``rule="points"``, each score counts wins. Takes linear time.

        The difference of the scores is kept as the margin. The keywords are those of ``from_games``.

        >>> Comparisons.from_scores(["Ann"], ["Bo"], [3], [1], rule="points")
        Comparisons(2 players, 4 games)
        """
        check_choice("rule", rule, ("result", "points"))
        check_same_rows({"a": a, "score_a": score_a, "score_b": score_b})
        players, games = checked_games(
            a,
            b,
            1.0,
            weight=weight,
            cluster=cluster,
            neutral=neutral,
            covariates=covariates,
            date=date,
            context=context,
        )
        return _without_self_games(players, with_scores(games, score_a, score_b, rule))

    @classmethod
    def from_teams(
        cls,
        a: Any,
        b: Any,
        result: Any = 1.0,
        *,
        weight: Any = None,
        cluster: Any = None,
        neutral: Any = None,
        covariates: Any = None,
        date: Any = None,
        margin: Any = None,
        context: Any = None,
    ) -> "Comparisons":
        """As ``from_games``, but a side is a list of names, and its strength is their sum. Takes linear time.

        Sides may differ in size. They may also be the rows of a table, with blanks for empty places or, among integers,
        negative numbers. A game with one player on both sides is left out and counted.

        >>> Comparisons.from_teams([["Ann", "Bo"], ["Ann", "Cy"]], [["Cy", "Di"], ["Bo"]])
        Comparisons(4 players, 2 games)
        """
        columns = {"weight": weight, "cluster": cluster, "neutral": neutral, "covariates": covariates}
        return _without_self_games(*checked_teams(a, b, result, **columns, date=date, margin=margin, context=context))

    @classmethod
    def from_places(cls, event: Any, player: Any, place: Any, *, date: Any = None) -> "Comparisons":
        """A row for each player in each race or free-for-all. The lower place is better, and equal places tie.

        A place of NaN, for one who did not finish, is last. An event has one ``date``. It costs a sort of the rows.

        >>> Comparisons.from_places(["May"] * 3 + ["June"] * 2, ["Ann", "Bo", "Cy", "Bo", "Ann"], [1, 2, 2, 1, 2])
        Comparisons(3 players, 2 events)
        """
        names, events = checked_places(event, player, place, date)
        return cls(names, ballots=(events,))

    @classmethod
    def from_matrix(cls, A: Any, players: Any = None) -> "Comparisons":
        """``A[i, j]`` is what player i scored against j; dense or sparse. Takes time linear in the entries.

        The diagonal counts for ``sinkhorn`` and ``keener`` only. The players default to a frame's labels, or else to
        0, 1, 2 and so on.

        >>> Comparisons.from_matrix([[0, 3], [1, 0]], ["Ann", "Bo"]).players
        ('Ann', 'Bo')
        """
        A, labels = by_nodes(A, "A")
        matrix = validation.nonnegative(A, square=True).to_sparse()
        n, diagonal = matrix.shape[0], matrix.diagonal()
        names = range(n) if players is None else one_name_each(players, n)
        if labels is not None and (players is None or set(names) == set(labels)):
            names = one_name_each(labels, n)
        wins = matrix.where(matrix.entry_rows() != matrix.indices)  # a copy, even if there is no diagonal
        games = games_of(wins)
        made = cls(names, games, diagonal=diagonal if diagonal.any() else None, is_in_order=False, is_matrix=True)
        vars(made)["_wins"] = _in_range(wins)  # the games are summed already
        return made

    @classmethod
    def from_ballots(
        cls, ballots: Any, counts: Any = None, unranked: str = "auto", *, players: Any = None
    ) -> "Comparisons":
        """Each ballot lists candidates, best first, and a set in it is a tie. Takes time linear in the pairs listed.

        A candidate missing from a ballot is tied last with ``unranked="last"``, and compared with nobody there with
        ``"unseen"``. The default is ``"last"`` for an election, which is where over 1% of the ballots have one name.
        In a 2-D integer array, negative numbers pad short ballots. ``players`` adds candidates that no one listed.

        >>> Comparisons.from_ballots([["A", {"B", "C"}], ["C", "A"]], counts=[4, 1]).matrix().toarray()
        array([[0., 4., 4.],
               [0., 0., 2.],
               [1., 2., 0.]])
        """
        names, checked = checked_ballots(ballots, counts, unranked, players)
        return cls(names, ballots=(checked,), reading=checked.reading())

    @classmethod
    @takes_options
    def from_frame(cls, frame: Any, *, summed: bool = True, **options: Any) -> "Comparisons":
        """Read a list of games or a crosstable from a data frame, in linear time.

        A column is given by its heading or by its position from 0. Usual headings need no keyword, and ``False``
        declines a column that its heading would bring in.

        Parameters
        ----------
        frame
            A pandas, Polars or Arrow frame, whose games keep their rows and their order; or a lazy frame.
        summed : bool
            Whether a lazy frame is summed in its own engine, so that only its table of pairs is collected.
        **options

        Returns
        -------
        Comparisons
            Its ``reading`` says how the columns were understood and which rows were left out.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"model_a": ["x", "y"], "model_b": ["y", "z"], "winner": ["model_b", "tie"]})
        >>> print(Comparisons.from_frame(frame).reading)
        'model_a' against 'model_b'; 'winner' says which side won (a or b)
        """
        return of_table(read_frame(frame, Options(**options), summed))

    @cached_property
    def players(self) -> Names:
        """The names, as a tuple that is built on first use in linear time.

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
        return _in_range(wins)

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
        """Return the results as a ``scipy.sparse.csr_array`` in which row beats column, in linear time.

        >>> Comparisons.from_games(["Ann"], ["Bo"], 0.75).matrix().toarray().tolist()
        [[0.0, 0.75], [0.25, 0.0]]
        """
        return (self._wins if self.diagonal is None else self._wins + Sparse.from_diagonal(self.diagonal)).to_scipy()

    def between(self, start: Any = None, stop: Any = None) -> "Comparisons":
        """Return the games from ``start`` up to but not including ``stop``, and their players, in linear time.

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
            raise InputError("time needs a list of games or events, and not ballots, totals by pair or a matrix")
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
        """Split the games by their ``context``, in the order of its labels. Games without one come last, under None.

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


def of_table(found: ParsedTable) -> Comparisons:
    """Wrap what was found in a frame or a file."""
    games = _without_self_games(found.players, found.games)
    return replace(games, **{name: getattr(found, name) for name in found._fields[2:]})


def _without_self_games(players: Sequence[Any], games: Games) -> Comparisons:
    if games.partners is not None:
        everyone = np.sort(games.sides().reshape(len(games), -1))
        is_self_game = ((everyone[:, 1:] == everyone[:, :-1]) & (everyone[:, 1:] >= 0)).any(axis=1)
    elif _games.has_self_games(games.a, games.b):
        is_self_game = games.a == games.b
    else:
        return Comparisons(players, games)
    return Comparisons(players, games.select(~is_self_game), self_games=games.select(is_self_game).total_weight())


def _in_range(wins: Sparse) -> Sparse:
    if validation.extremes(wins)[1] * wins.size > 1e300:
        raise InputError("the games add up to more than 1e300; divide the weights by a common factor")
    return wins
