"""Who cannot be rated from the games alone, by each of the conditions in ``existence``.

Each function marks as few players as it can, so that the rest of their group meets the condition among themselves.
The marks depend on the results only, and not on the order of the players.
"""

import numpy as np

from sinkrank.data.groups import Groups, among, group_sizes
from sinkrank.graph.structure.components import components_of, connected_labels
from sinkrank.graph.structure.properties import dulmage_mendelsohn
from sinkrank.matrix import Sparse
from sinkrank.ratings.priors.existence import has_won_and_lost, no_unique_scaling
from sinkrank.results import Bools, Floats, Ints, max_by

MAX_ROUNDS = 20  # leaving some players out can expose others; if that goes on for longer, the data is sparse


def outside_largest_piece(groups: Groups, diagonal: Floats | None) -> Bools:
    """A group is connected, but a resample of its games may not be."""
    return _outside_largest(connected_labels(groups.wins)[1], groups.labels)


def outside_largest_league(groups: Groups, diagonal: Floats | None) -> Bools:
    return _outside_largest(components_of(groups.wins).labels, groups.labels)


def outside_league_of(player: int, groups: Groups, diagonal: Floats | None) -> Bools:
    """In that player's group; in the others, outside the largest league."""
    leagues, labels = components_of(groups.wins).labels, groups.labels
    is_in_group = (labels == labels[player]) & (labels >= 0)
    return np.where(is_in_group, leagues != leagues[player], _outside_largest(leagues, labels))


def with_perfect_scores(groups: Groups, diagonal: Floats | None) -> Bools:
    """Those who never won or never lost, and then those who did so only against them."""
    for _ in range(MAX_ROUNDS):
        has_won, has_lost = has_won_and_lost(groups.wins)
        if (has_won == has_lost).all():
            return outside_largest_piece(groups, None)
        groups = groups._replace(wins=among(groups, has_won == has_lost).wins)
    return groups.labels >= 0


def without_total_support(groups: Groups, diagonal: Floats | None) -> Bools:
    """Those outside the largest league, and those within it who have too few opponents for Sinkhorn ratings."""
    is_provisional = outside_largest_league(groups, None)
    established = np.flatnonzero(~is_provisional & (group_sizes(groups.labels) > 1))
    if not len(established):
        return is_provisional
    leagues = np.unique(groups.labels[established], return_inverse=True)[1]
    for positions, wins in groups.wins.take(established, established).diagonal_blocks(leagues):
        players = established[positions]
        is_provisional[players] = ~_scalable(wins, None if diagonal is None else diagonal[players])
    return is_provisional


def _outside_largest(parts: Ints, labels: Ints) -> Bools:
    """Mark all but each group's largest part. Where that is a lone player, or two parts tie, mark everybody."""
    slots, sizes = labels + 1, np.bincount(parts)[parts]
    largest = max_by(slots, sizes.astype(float), int(slots.max()) + 1)[slots]
    is_in_largest = sizes == largest
    is_tied = np.bincount(slots, is_in_largest)[slots] > largest
    is_outside: Bools = (~is_in_largest | is_tied | (sizes == 1)) & (group_sizes(labels) > 1)
    return is_outside


def _scalable(wins: Sparse, diagonal: Floats | None) -> Bools:
    """Mark the players of one league who remain once those who block its scaling have been left out."""
    kept = np.arange(wins.shape[0])
    for _ in range(MAX_ROUNDS):
        part, own = wins.take(kept, kept), None if diagonal is None else diagonal[kept]
        if part.size and not no_unique_scaling(Groups(1, np.zeros(len(kept), np.int32), part), own):
            return np.bincount(kept, minlength=wins.shape[0]) > 0
        is_blocking = _in_end_blocks(part if own is None else part + Sparse.from_diagonal(own))
        if is_blocking.all() or not is_blocking.any():
            break
        kept = kept[~is_blocking]
    return np.zeros(wins.shape[0], bool)


def _in_end_blocks(matrix: Sparse) -> Bools:
    """Mark the minorities who scored only against as few opponents as their own number, or conceded only to as few.

    In the block triangular form, their rows have no entry outside their block, or their columns have none. They use
    up those opponents' columns or rows, so that the opponents' other results would have to vanish.
    """
    form, n = dulmage_mendelsohn(matrix), matrix.shape[0]
    row_blocks, col_blocks = np.empty((2, n), np.intp)
    row_blocks[form.row_order] = np.arange(form.count).repeat(np.diff(form.row_bounds))
    col_blocks[form.col_order] = np.arange(form.count).repeat(np.diff(form.col_bounds))
    tails, heads = row_blocks[matrix.entry_rows()], col_blocks[matrix.indices]
    is_marked = np.zeros(n, bool)
    for blocks, ends in ((row_blocks, tails), (col_blocks, heads)):
        is_end = np.bincount(ends[tails != heads], minlength=form.count) == 0
        is_minority = 2 * np.bincount(blocks, minlength=form.count) <= n
        is_marked |= (is_end & is_minority)[blocks]
    return is_marked
