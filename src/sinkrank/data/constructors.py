"""The ways to build ``Comparisons``, which inherits them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.data import _games
from sinkrank.data.ballots import checked_ballots
from sinkrank.data.events import checked_places
from sinkrank.data.games import Games, checked_games, games_of, with_scores
from sinkrank.data.names import one_name_each
from sinkrank.data.tabular.frames import read_frame
from sinkrank.data.tabular.options import Options, takes_options
from sinkrank.data.tabular.table import ParsedTable
from sinkrank.data.teams import checked_teams
from sinkrank.errors import InputError, check_choice
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.labels import by_nodes, check_same_rows
from sinkrank.matrix.machine import holding_threads

if TYPE_CHECKING:
    from sinkrank.data.comparisons import Comparisons


class Constructors:
    @classmethod
    @holding_threads
    def from_games(
        cls: Any,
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
        """Make games of two players from columns, one game to a row.

        Parameters
        ----------
        a, b : sequence of names
            The two players, under any hashable names. If either is at home or has White, it is ``a``.
        result : float or array_like
            The share of ``a``: 1 for a win, 0.5 for a draw and 0 for a loss, or any grade between.
        weight : float or array_like, optional
            The number of games that a row stands for.
        cluster : sequence of labels, optional
            What related games share, such as a prompt or a judge. They are not independent, which widens intervals.
        neutral : array_like of bool, optional
            Marks the games in which ``a`` has no advantage.
        covariates : dict of columns, frame or array, optional
            Numbers that may favour ``a``, whose coefficients are fitted with the ratings.
        date : sequence, optional
            Dates, timestamps, their usual spellings in text, or plain numbers such as rounds. A bad date is an error
            only where time is used. Without dates, the order of the rows is time.
        margin : array_like, optional
            The lead of ``a`` in any unit, or NaN where it is not known.
        context : sequence of labels, optional
            A label such as a surface or a map, or a blank for none.

        Returns
        -------
        Comparisons
            A game of a player against themselves is left out, and counted in ``self_games``.

        Raises
        ------
        InputError
            If a name is missing, a number is out of range, or the columns differ in length.

        Notes
        -----
        Time and memory are linear in the rows.

        Examples
        --------
        >>> from sinkrank import Comparisons
        >>> Comparisons.from_games(["Ann", "Ann", "Bo"], ["Bo", "Bo", "Ann"], [1, 0.5, 1]).matrix().toarray()
        array([[0. , 1.5],
               [1.5, 0. ]])
        """
        columns = {"weight": weight, "cluster": cluster, "neutral": neutral, "covariates": covariates}
        return without_self_games(
            cls, *checked_games(a, b, result, **columns, date=date, margin=margin, context=context)
        )

    @classmethod
    def from_scores(
        cls: Any,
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
        """Make games from two columns of scores, whose difference is kept as the margin.

        Parameters
        ----------
        a, b : sequence of names
            The two players.
        score_a, score_b : array_like
            Their scores. If the lower score wins, negate both.
        rule : {"result", "points"}
            Whether the higher score wins the game, or each score counts games won.
        weight, cluster, neutral, covariates, date, context
            As for ``from_games``.

        Returns
        -------
        Comparisons

        Raises
        ------
        InputError
            As for ``from_games``, or if a score is not finite.

        Notes
        -----
        Time and memory are linear in the rows.

        Examples
        --------
        >>> from sinkrank import Comparisons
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
        return without_self_games(cls, players, with_scores(games, score_a, score_b, rule))

    @classmethod
    def from_teams(
        cls: Any,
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
        """Make games between sides of any size. The strength of a side is the sum of its players'.

        Parameters
        ----------
        a, b : sequence of lists of names, frame or 2-D array
            The two sides, which may differ in size. In a table an empty place is a blank or, among integers, negative.
        result, weight, cluster, neutral, covariates, date, margin, context
            As for ``from_games``.

        Returns
        -------
        Comparisons
            A game with one player on both sides is left out, and counted in ``self_games``.

        Raises
        ------
        InputError
            As for ``from_games``, or if a side is empty or lists a player twice.

        Notes
        -----
        Time and memory are linear in the rows times the size of the largest side.

        Examples
        --------
        >>> from sinkrank import Comparisons
        >>> Comparisons.from_teams([["Ann", "Bo"], ["Ann", "Cy"]], [["Cy", "Di"], ["Bo"]])
        Comparisons(4 players, 2 games)
        """
        columns = {"weight": weight, "cluster": cluster, "neutral": neutral, "covariates": covariates}
        return without_self_games(
            cls, *checked_teams(a, b, result, **columns, date=date, margin=margin, context=context)
        )

    @classmethod
    def from_places(cls: Any, event: Any, player: Any, place: Any, *, date: Any = None) -> "Comparisons":
        """Make races or free-for-alls from a row for each player in each of them.

        Parameters
        ----------
        event : sequence of labels
            The event that a row belongs to.
        player : sequence of names
            Who took part.
        place : array_like
            The lower place is better, and equal places tie. NaN, for one who did not finish, is last.
        date : sequence, optional
            As for ``from_games``, and the same in all the rows of an event.

        Returns
        -------
        Comparisons
            An event counts as one game for each of its players.

        Raises
        ------
        InputError
            If a player has two places in an event, or an event has two dates.

        Notes
        -----
        It costs a sort of the rows.

        Examples
        --------
        >>> from sinkrank import Comparisons
        >>> Comparisons.from_places(["May"] * 3 + ["June"] * 2, ["Ann", "Bo", "Cy", "Bo", "Ann"], [1, 2, 2, 1, 2])
        Comparisons(3 players, 2 events)
        """
        names, events = checked_places(event, player, place, date)
        made: Comparisons = cls(names, ballots=(events,))
        return made

    @classmethod
    def from_matrix(cls: Any, A: Any, players: Any = None) -> "Comparisons":
        """Take results that have been summed by pair.

        Parameters
        ----------
        A : array_like, sparse matrix, frame or graph
            ``A[i, j]`` is what player i scored against j. The diagonal counts for ``sinkhorn`` and ``keener`` only.
        players : sequence of names, optional
            By default the labels of a frame or a graph, or else 0, 1, 2 and so on.

        Returns
        -------
        Comparisons

        Raises
        ------
        InputError
            If the matrix is not square, finite and nonnegative.

        Notes
        -----
        The time is linear in the entries.

        Examples
        --------
        >>> from sinkrank import Comparisons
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
        made: Comparisons = cls(
            names, games, diagonal=diagonal if diagonal.any() else None, is_in_order=False, is_matrix=True
        )
        vars(made)["_wins"] = in_range(wins)  # the games are summed already
        return made

    @classmethod
    def from_ballots(
        cls: Any, ballots: Any, counts: Any = None, unranked: str = "auto", *, players: Any = None
    ) -> "Comparisons":
        """Take ranked ballots.

        Parameters
        ----------
        ballots : sequence of lists, or 2-D array
            Each lists candidates, best first, and a set in it is a tie. Negative numbers pad an array of integers.
        counts : array_like, optional
            The number of voters who cast each.
        unranked : {"auto", "last", "unseen"}
            Whether a candidate left off a ballot is tied last there, or is compared with nobody. The default is
            ``"last"`` for an election, which is where over 1% of the ballots have just one name.
        players : sequence of names, optional
            Further candidates, whom no ballot need list.

        Returns
        -------
        Comparisons

        Raises
        ------
        InputError
            If a ballot lists a candidate twice.

        Notes
        -----
        The time is linear in the names listed, and that of a fit in the pairs that they form.

        Examples
        --------
        >>> from sinkrank import Comparisons
        >>> Comparisons.from_ballots([["A", {"B", "C"}], ["C", "A"]], counts=[4, 1]).matrix().toarray()
        array([[0., 4., 4.],
               [0., 0., 2.],
               [1., 2., 0.]])
        """
        names, checked = checked_ballots(ballots, counts, unranked, players)
        made: Comparisons = cls(names, ballots=(checked,), reading=checked.reading())
        return made

    @classmethod
    @takes_options
    def from_frame(cls: Any, frame: Any, *, summed: bool = True, **options: Any) -> "Comparisons":
        """Read games, races or a crosstable from a data frame.

        A column is given by its heading or by its position from 0. Usual headings need no keyword, and ``False``
        declines a column that its heading would bring in.

        Parameters
        ----------
        frame
            A pandas, Polars or Arrow frame, whose games keep their rows and their order; or a lazy frame.
        summed : bool
            Whether a lazy frame is summed in its own engine, so that only its table of pairs is collected.
            It is not if ``date`` or ``margin`` is given.
        **options

        Returns
        -------
        Comparisons
            Its ``reading`` says how the columns were understood and which rows were left out.

        Raises
        ------
        InputError
            If a column or a cell could be read in two ways, or in none. The message names the keyword that settles it.

        Notes
        -----
        The time is linear in the cells that are used.

        Examples
        --------
        >>> from sinkrank import Comparisons
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"model_a": ["x", "y"], "model_b": ["y", "z"], "winner": ["model_b", "tie"]})
        >>> print(Comparisons.from_frame(frame).reading)
        'model_a' against 'model_b'; 'winner' says which side won (a or b)
        """
        return of_table(cls, read_frame(frame, Options(**options), summed))


def of_table(cls: type["Comparisons"], found: ParsedTable) -> "Comparisons":
    """Wrap what was found in a frame or a file."""
    games = without_self_games(cls, found.players, found.games)
    return replace(games, **{name: getattr(found, name) for name in found._fields[2:]})


def without_self_games(cls: type["Comparisons"], players: Sequence[Any], games: Games) -> "Comparisons":
    if games.partners is not None:
        everyone = np.sort(games.sides().reshape(len(games), -1))
        is_self_game = ((everyone[:, 1:] == everyone[:, :-1]) & (everyone[:, 1:] >= 0)).any(axis=1)
    elif _games.has_self_games(games.a, games.b):
        is_self_game = games.a == games.b
    else:
        return cls(players, games)
    return cls(players, games.select(~is_self_game), self_games=games.select(is_self_game).total_weight())


def in_range(wins: Sparse) -> Sparse:
    if validation.extremes(wins)[1] * wins.size > 1e300:
        raise InputError("the games add up to more than 1e300; divide the weights by a common factor")
    return wins
