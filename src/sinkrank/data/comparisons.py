"""``Comparisons``: who scored how much against whom, whatever form the data came in."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, singledispatch
from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice, counted
from sinkrank.matrix import Sparse
from sinkrank.matrix import validation
from sinkrank.data import _games
from sinkrank.data.ballots import Ballots, checked_ballots
from sinkrank.data.games import NO_GAMES, Games, checked_games, games_of, with_scores
from sinkrank.data.names import Names, encode, merge
from sinkrank.data.tabular.frames import is_frame, read_frame
from sinkrank.data.tabular.options import Options, takes_options
from sinkrank.data.tabular.table import ParsedTable
from sinkrank.results import Floats, result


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
    ) -> "Comparisons":
        """One game a row, between any hashable names; ``result`` is a's share, from 0 to 1. Takes linear time.

        A row of ``weight`` 3 counts as three games. Games with the same ``cluster`` (a prompt, a judge) are not
        independent, which widens intervals. ``neutral`` marks games in which a has no advantage. ``covariates``
        (a dict of columns, a frame or an array) are numbers that may favour a, for Bradley-Terry to fit.

        >>> Comparisons.from_games(["Ann", "Ann", "Bo"], ["Bo", "Bo", "Ann"], [1, 0.5, 1]).matrix().toarray()
        array([[0. , 1.5],
               [1.5, 0. ]])
        """
        return _without_self_games(*checked_games(a, b, result, weight, cluster, neutral, covariates))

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
    ) -> "Comparisons":
        """The higher score wins the game or, with ``rule="points"``, each score counts wins. Takes linear time.

        >>> Comparisons.from_scores(["Ann"], ["Bo"], [3], [1], rule="points")
        Comparisons(2 players, 4 games)
        """
        check_choice("rule", rule, ("result", "points"))
        players, games = checked_games(a, b, 1.0, weight, cluster, neutral, covariates)
        return _without_self_games(players, with_scores(games, score_a, score_b, rule))

    @classmethod
    def from_matrix(cls, A: Any, players: Any = None) -> "Comparisons":
        """``A[i, j]`` is what player i scored against j; dense or sparse. Takes time linear in the entries.

        The diagonal counts for ``sinkhorn`` and ``keener`` only. The players default to 0, 1, 2 and so on.

        >>> Comparisons.from_matrix([[0, 3], [1, 0]], ["Ann", "Bo"]).players
        ('Ann', 'Bo')
        """
        matrix = validation.nonnegative(A, square=True).to_sparse()
        if hasattr(A, "iloc"):
            _check_aligned(A.index.tolist(), A.columns.tolist())
        n, diagonal = matrix.shape[0], matrix.diagonal()
        names = range(n) if players is None else _one_name_each(players, n)
        wins = matrix.where(matrix.entry_rows() != matrix.indices)  # a copy, even if there is no diagonal
        games = games_of(wins)
        made = cls(names, games, diagonal=diagonal if diagonal.any() else None)
        vars(made)["_wins"] = _in_range(wins)  # the games are summed already
        return made

    @classmethod
    def from_ballots(
        cls, ballots: Any, counts: Any = None, unranked: str = "unseen", *, players: Any = None
    ) -> "Comparisons":
        """Each ballot lists candidates, best first, and a set in it is a tie. Takes time linear in the pairs listed.

        A candidate missing from a ballot is compared with nobody there or, with ``unranked="last"``, tied last.
        In a 2-D integer array, negative numbers pad short ballots. ``players`` adds candidates that no one listed.

        >>> Comparisons.from_ballots([["A", {"B", "C"}], ["C", "A"]], counts=[4, 1]).matrix().toarray()
        array([[0., 4., 4.],
               [0., 0., 2.],
               [1., 2., 0.]])
        """
        names, checked = checked_ballots(ballots, counts, unranked, players)
        return cls(names, ballots=(checked,))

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
        """The number of games, counting weights and each pair on a ballot. It costs a pass over them.

        >>> Comparisons.from_ballots([["A", "B", "C"]], counts=[2]).n_games
        6.0
        """
        return float(self._wins.data.sum()) if self.ballots else self.games.total_weight()

    def matrix(self) -> Any:
        """Return the results as a ``scipy.sparse.csr_array`` in which row beats column, in linear time.

        >>> Comparisons.from_games(["Ann"], ["Bo"], 0.75).matrix().toarray().tolist()
        [[0.0, 0.75], [0.25, 0.0]]
        """
        return (self._wins if self.diagonal is None else self._wins + Sparse.from_diagonal(self.diagonal)).to_scipy()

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
        )

    def summary(self) -> str:
        """Count the players, the games and whatever was left out, in linear time.

        >>> Comparisons.from_games(["Ann", "Bo"], ["Bo", "Bo"]).summary()
        '2 players, 1 game, 1 game against oneself left out'
        """
        parts = [counted(len(self.names), "player")]
        if len(self.games) or not self.ballots:
            parts.append(counted(self.games.total_weight(), "game"))
        if self.ballots:
            parts.append(counted(sum(float(part.counts.sum()) for part in self.ballots), "ballot"))
        if self.self_games:
            parts.append(f"{counted(self.self_games, 'game')} against oneself left out")
        if self.unplayed:
            parts.append(f"{counted(self.unplayed, 'unplayed game')} left out")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"Comparisons({self.summary()})"


@singledispatch
def as_comparisons(data: Any) -> Comparisons:
    """Interpret the first argument of ``rate`` and its kin. The file readers register paths here."""
    if isinstance(data, Comparisons):
        return data
    if is_frame(data):
        return Comparisons.from_frame(data)
    try:
        return Comparisons.from_matrix(data)
    except InputError as error:
        if not isinstance(data, list | tuple | dict):
            raise
        raise InputError(
            f"a {type(data).__name__} is taken for a matrix A in which row beats column, and {error}. "
            "For a list of games, use Comparisons.from_games(winners, losers)"
        ) from None


def wins_of(comparisons: Comparisons) -> Sparse:
    """The results matrix without its diagonal, in the form that the kernels take. It is summed once."""
    return comparisons._wins


def of_table(found: ParsedTable) -> Comparisons:
    """Wrap what was found in a frame or a file."""
    games = _without_self_games(found.players, found.games)
    return replace(games, diagonal=found.diagonal, unplayed=found.unplayed, reading=found.reading)


def _without_self_games(players: Sequence[Any], games: Games) -> Comparisons:
    if not _games.has_self_games(games.a, games.b):
        return Comparisons(players, games)
    is_self_game = games.a == games.b
    return Comparisons(players, games.select(~is_self_game), self_games=games.select(is_self_game).total_weight())


def _in_range(wins: Sparse) -> Sparse:
    if validation.extremes(wins)[1] * wins.size > 1e300:
        raise InputError("the games add up to more than 1e300; divide the weights by a common factor")
    return wins


def _check_aligned(rows: list[Any], columns: list[Any]) -> None:
    """A matrix is read by position, so a frame's labels must not say otherwise. 0, 1, 2 beside others are no labels."""
    shared = set(rows) & set(columns)
    if len(shared) < len(rows) and list(range(len(rows))) in (rows, columns):
        return
    for k, (row, column) in enumerate(zip(rows, columns, strict=True)):
        if row != column and (row in shared or column in shared):
            raise InputError(
                f"row {k} of A is labelled {row!r} but column {k} is {column!r}; use Comparisons.from_frame to match "
                "them by name, or A.to_numpy() to go by position"
            )


def _one_name_each(players: Any, n: int) -> Names:
    distinct, (codes,) = encode({"players": players})
    if len(codes) != n:
        raise InputError(f"players has {counted(len(codes), 'name')}, but the matrix has {counted(n, 'row')}")
    if len(distinct) != n:
        raise InputError(f"players lists {distinct[np.bincount(codes).argmax()]!r} more than once")
    return tuple(map(distinct.__getitem__, codes.tolist()))
