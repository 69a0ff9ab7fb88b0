"""Whether ratings exist without a prior. Each test returns what stands in the way, or None."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinkrank.data.groups import Groups
from sinkrank.errors import NoSolutionError, counted
from sinkrank.graph.structure.components import components_of
from sinkrank.graph.structure.max_flow import scaling_blocks
from sinkrank.matrix import Sparse
from sinkrank.results import Bools, Floats, Ints


class Shortfall(NamedTuple):
    """Sets of players, each with what is wrong, as in "never lost"."""

    causes: Sequence[tuple[Ints, str]]
    has_many_answers: bool = False

    def __str__(self) -> str:
        return " and ".join(f"{counted(len(players), 'player')} {cause}" for players, cause in self.causes)


def nothing(groups: Groups, diagonal: Floats | None) -> Shortfall | None:
    return None


def perfect_scores(groups: Groups, diagonal: Floats | None) -> Shortfall | None:
    """A score of 0 or 1 has no finite log-odds."""
    has_won, has_lost = has_won_and_lost(groups.wins)
    causes = [(np.flatnonzero(has_won > has_lost), "never lost"), (np.flatnonzero(has_lost > has_won), "never won")]
    causes = [(players, cause) for players, cause in causes if len(players)]
    return Shortfall(causes) if causes else None


def several_leagues(groups: Groups, diagonal: Floats | None) -> Shortfall | None:
    """Each group must be strongly connected (Zermelo, Ford; Perron and Frobenius)."""
    leagues = components_of(groups.wins)
    if leagues.count == 1 or leagues.count == groups.n_groups + np.count_nonzero(groups.labels < 0):
        return None
    if shortfall := perfect_scores(groups, None):
        return shortfall
    winners, losers = leagues.labels[groups.wins.entry_rows()], leagues.labels[groups.wins.indices]
    unbeaten = np.setdiff1d(winners[winners != losers], losers[winners != losers])
    return Shortfall([(np.flatnonzero(np.isin(leagues.labels, unbeaten)), "never lost outside their own league")])


def no_unique_scaling(groups: Groups, diagonal: Floats | None) -> Shortfall | None:
    """Sinkhorn ratings exist with total support. They are unique in a group that is one fully indecomposable block,
    or two with each player's row in one and column in the other."""
    if shortfall := several_leagues(groups, None):
        return shortfall
    matrix = groups.wins if diagonal is None else groups.wins + Sparse.from_diagonal(diagonal)
    played = np.flatnonzero(np.diff(groups.wins.indptr))
    if len(played) == 0:
        return None
    if len(played) < matrix.shape[0]:
        matrix = matrix.take(played, played)
    try:
        blocks = scaling_blocks(matrix)
    except NoSolutionError as error:
        return Shortfall([(played[error.rows], f"scored against only {counted(len(error.cols), 'opponent')}")])
    if blocks.count == 1:
        return None
    rows = matrix.entry_rows()
    if len(stranded := np.unique(rows[blocks.row_labels[rows] != blocks.col_labels[matrix.indices]])):
        return Shortfall([(played[stranded], "had a win that lies on no perfect matching of winners to losers")])
    labels = groups.labels[played]
    n_blocks = np.bincount(labels[np.unique(blocks.row_labels, return_index=True)[1]])[labels]
    is_free = (n_blocks > 2) | ((n_blocks == 2) & (blocks.row_labels == blocks.col_labels))
    return Shortfall([(played[is_free], "could be scaled in more than one way")], True) if is_free.any() else None


def has_won_and_lost(wins: Sparse) -> tuple[Bools, Bools]:
    has_lost = np.zeros(wins.shape[0], bool)
    has_lost[wins.indices] = True
    return wins.indptr[1:] > wins.indptr[:-1], has_lost
