"""Who can be compared with whom: connected groups, leagues and bridge players."""

from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import wins_of
from sinkrank.graph.structure.components import components_of, connected_labels, cut_nodes, members
from sinkrank.matrix import Sparse
from sinkrank.results import Bools, Ints


class Groups(NamedTuple):
    """Each player's group, or -1 for a player with no games, and the results within the groups."""

    n_groups: int
    labels: Ints
    wins: Sparse


def connected_groups(wins: Sparse) -> Groups:
    """The players linked by chains of games, largest group first."""
    count, labels = connected_labels(wins)
    if count == 1 and wins.size:
        return Groups(1, labels, wins)
    sizes = np.bincount(labels)
    place = np.argsort(-sizes, kind="stable").argsort().astype(np.int32)
    return Groups(int(np.count_nonzero(sizes > 1)), np.where(sizes > 1, place, -1)[labels], wins)


def league_groups(wins: Sparse) -> Groups:
    """The strong components of each connected group in turn, no league being scored against by a later one."""
    connected, leagues = connected_groups(wins).labels.astype(np.int64), components_of(wins).labels
    labels, played = np.full(len(leagues), -1, np.int32), connected >= 0
    keys, labels[played] = np.unique((connected * len(leagues) + leagues)[played], return_inverse=True)
    return Groups(len(keys), labels, wins_within(wins, labels))


def among(groups: Groups, is_kept: Bools) -> Groups:
    """The same groups with only the marked players, and the results between those."""
    if is_kept.all():
        return groups
    wins = groups.wins.where(is_kept.repeat(np.diff(groups.wins.indptr)) & is_kept.take(groups.wins.indices))
    return Groups(groups.n_groups, np.where(is_kept, groups.labels, np.int32(-1)), wins)


def group_sizes(labels: Ints) -> Ints:
    """The size of each player's group, or 0 for a player in none."""
    return np.bincount(labels + 1)[labels + 1] * (labels >= 0)


def wins_within(wins: Sparse, labels: Ints) -> Sparse:
    """Leave out the results between players with different labels."""
    return wins if (labels == labels[:1]).all() else wins.where(labels[wins.entry_rows()] == labels[wins.indices])


def leagues(data: Any) -> list[list[Any]]:
    """Split the players into Slutzki and Volij's leagues, in order of dominance.

    Parameters
    ----------
    data : Comparisons, matrix, frame or path
        The results, as for ``rate``.

    Returns
    -------
    list of lists of names
        Within a league everyone has scored against everyone, directly or through a chain. Nobody has scored against an
        earlier league. A player with no games is in no league.

    Notes
    -----
    The leagues are the strong components of the results, which take linear time to find.

    Examples
    --------
    >>> leagues([[0, 1, 0], [1, 0, 0], [2, 0, 0]])
    [[2], [0, 1]]
    """
    games = as_comparisons(data)
    labels = league_groups(wins_of(games)).labels
    played = np.flatnonzero(labels >= 0)
    return [[games.players[index] for index in played[league].tolist()] for league in members(labels[played])]


def bridge_players(data: Any) -> list[Any]:
    """Find the players who are the only link between two sets of others.

    Parameters
    ----------
    data : Comparisons, matrix, frame or path
        The results, as for ``rate``.

    Returns
    -------
    list of names

    Notes
    -----
    They are the cut vertices of the graph of who has met whom, which take linear time to find.

    Examples
    --------
    >>> bridge_players([[0, 1, 0], [1, 0, 2], [0, 1, 0]])
    [1]
    """
    games = as_comparisons(data)
    return [games.players[index] for index in cut_nodes(wins_of(games)).tolist()]
