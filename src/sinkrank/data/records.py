"""Wins, draws and losses, for each player and between each two."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import ONE
from sinkrank.data.rows import all_games
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, sum_by


class Record(NamedTuple):
    """Each player's games by outcome, and their ``score``: a win is 1 and a draw a half.

    A graded result is a win for the side with more than half, and adds its share to the score. A ranking is a game
    against each other player in it. A matrix has no draws.
    """

    wins: Floats
    draws: Floats
    losses: Floats
    score: Floats


class HeadToHead(NamedTuple):
    """Entry (i, j) counts i's ``wins`` against j, and their ``draws``."""

    wins: Sparse
    draws: Sparse


def record_of(data: Comparisons) -> Record:
    games, n = all_games(data, with_ties=True).in_full(), len(data.names)
    totals = np.zeros((4, n))
    for column, sign in zip(*games.members(), strict=True):
        shares = games.result if sign > 0 else 1 - games.result
        for total, counts in zip(totals, np.array([shares > 0.5, shares == 0.5, shares < 0.5, shares]), strict=True):
            total += sum_by(column + 1, games.weight * counts, n + 1)[1:]
    return Record(*totals)


def head_to_head(data: Comparisons) -> HeadToHead:
    games, n = all_games(data, with_ties=True).in_full(), len(data.names)
    decisive = games.select(games.result != 0.5)
    draws = replace(games.select(games.result == 0.5), result=ONE).tally(n)
    return HeadToHead(replace(decisive, result=decisive.result.round()).tally(n), draws + draws.transposed())
