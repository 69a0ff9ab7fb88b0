"""How much independent evidence there is about each player, and where there is too little to show its own spread.

A *unit* is a cluster, a ballot or an independent game. The sandwich and the bootstrap both measure how units differ,
so on their own they would call one game, an unbeaten record or a run of identical ballots certain.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from sinkrank.graph.components import components_of
from sinkrank.matrix import Sparse
from sinkrank.matrix._operator import Operator
from sinkrank.ratings.comparisons import Comparisons
from sinkrank.ratings.design import within_groups
from sinkrank.ratings.formulas import matches
from sinkrank.ratings.games import Games
from sinkrank.results import Bools, Floats, Ints

FEW_UNITS = 2.25  # two, or more of which one is most of the games
LEAST_FREEDOM = 2.5
MANY_UNITS = 10  # beyond which an interval is widened by less than a quarter


def is_clustered(data: Comparisons) -> bool:
    return bool(data.ballots) or data.games.cluster is not None


def units_of(data: Comparisons, labels: Ints) -> Iterator[tuple[Games, Floats | None]]:
    """Yield the independent games with None, then clusters as one copy of their games with each one's count."""
    games = within_groups(data.games, labels)
    if games.cluster is None:
        yield games, None
    else:
        if (is_alone := games.cluster < 0).any():
            yield games.select(is_alone), None
            games = games.select(~is_alone)
        yield games, np.ones(len(games.cluster_names))
    for ballots in data.ballots:
        for games, counts in ballots.batches():
            yield replace(games := within_groups(games, labels), weight=np.ones(len(games))), counts


def by_cluster(games: Games, for_a: Floats, for_b: Floats, shape: tuple[int, int]) -> Sparse:
    """Sum a value for each side of each game into a matrix of clusters by players."""
    clusters = np.tile(np.asarray(games.cluster), 2)
    return Sparse.from_triples(clusters, np.append(games.a, games.b), np.append(for_a, for_b), shape)


class Evidence:
    """``units`` is each player's effective number of units (Kish), and ``sizes`` the player's games in a typical one.

    ``appearances`` counts each player's units whatever their sizes, and ``n_units`` counts all the units.

    Players are split into ``camps``, within which there is spread to measure: those who have beaten one another,
    directly or through a chain, leaving alone anyone with few units or the same score in all. ``camp_units`` counts
    each camp's units against the others. A player is ``in_doubt`` unless the camp is most of the group.
    """

    def __init__(self, data: Comparisons, labels: Ints) -> None:
        n, wins = len(labels), data.wins
        if labels.min() != labels.max():
            wins = wins.where(labels[wins.entry_rows()] == labels[wins.indices])
        self._sums, self._total, self._total_squares = np.zeros((5, n)), 0.0, 0.0
        self.n_units, self.appearances = 0.0, np.zeros(n)
        self._scale = float(wins.data.max(initial=1))  # keeps the squares in range
        decisive = Sparse.from_diagonal(np.zeros(n))
        for games, counts in units_of(data, labels):
            self._add(games, counts)
            outright = replace(games, weight=games.weight * ((games.result == 0) | (games.result == 1))).tally(n)
            decisive = decisive + outright if decisive.size else outright
        played, points, played_squares, products, points_squares = self._sums
        self.sizes = (played_squares / played.clip(min=1e-300)).clip(min=1e-300)
        self.units = played / self.sizes * self._scale
        self.total_size = self._total_squares / max(self._total, 1e-300)
        self.total_units = self._total / max(self.total_size, 1e-300) * self._scale
        score = points / played.clip(min=1e-300)
        spread = points_squares - 2 * score * products + score**2 * played_squares
        has_spread = (self.units > FEW_UNITS) & (spread > 1e-9 * points_squares)
        camps = components_of(decisive.where(has_spread[decisive.entry_rows()] & has_spread[decisive.indices]))
        self.camps = camps.labels
        between = matches(wins.where(self.camps[wins.entry_rows()] != self.camps[wins.indices]))
        self.camp_units = np.bincount(self.camps, between / self.sizes, camps.count).clip(1, 1e18)
        self.in_doubt = (labels >= 0) & (2 * np.bincount(self.camps)[self.camps] <= np.bincount(labels + 1)[labels + 1])

    @property
    def resampled_units(self) -> Floats:
        """The units to allow for in a bootstrap, which itself shows what hangs on a large cluster by leaving it out."""
        return np.where(self.in_doubt, self.units, self.appearances)

    @property
    def is_concentrated(self) -> Bools:
        """Whose games fall mostly in a few of their clusters."""
        is_uneven: Bools = self.units < np.minimum(self.appearances / 2, MANY_UNITS)
        return is_uneven & ~self.in_doubt

    def between_camps(self, games: Games) -> tuple[Ints, Ints, Ints]:
        """The rows whose players are in different camps, and those camps."""
        first, second = self.camps[games.a], self.camps[games.b]
        rows = np.flatnonzero(first != second)
        return rows, first[rows], second[rows]

    def _add(self, games: Games, counts: Floats | None) -> None:
        n = self._sums.shape[1]
        if counts is None:
            won, lost = np.divide(Operator(games.tally(n)).sums(), self._scale)
            drawn = Sparse.from_triples(games.a, games.b, games.weight * games.result * (1 - games.result), (n, n))
            self._sums += [won + lost, won, won + lost, won, won - matches(drawn) / self._scale]
            self.n_units += float(games.weight.sum())
            self.appearances += (won + lost) * self._scale
            self._total, self._total_squares = self._total + won.sum(), self._total_squares + won.sum()
            return
        shape, scored = (len(counts), n), games.weight * games.result
        table = by_cluster(games, games.weight, games.weight, shape)
        size, won = table.data, by_cluster(games, scored, games.weight - scored, shape).data
        copies = counts[table.entry_rows()] / self._scale
        terms = copies * size, copies * won, copies * size * size, copies * size * won, copies * won * won
        self._sums += [np.bincount(table.indices, term, n) for term in terms]
        totals = np.bincount(np.asarray(games.cluster), games.weight, len(counts))
        self.appearances += np.bincount(table.indices, counts[table.entry_rows()], n)
        self.n_units += float(counts[totals > 0].sum())
        self._total += (counts / self._scale * totals).sum()
        self._total_squares += (counts / self._scale * totals * totals).sum()


def normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def inflation(units: Floats) -> Floats:
    """Bessel's correction to a standard error, for the spread that fitting takes out of the units."""
    return np.sqrt(1 + 1 / freedom(units))


def freedom(units: Floats) -> Floats:
    return np.clip(units - 1, LEAST_FREEDOM, 1e9)


def student_quantile(level: float, units: Floats) -> Floats:
    from scipy.special import stdtrit

    distinct, which = np.unique(freedom(units), return_inverse=True)
    quantiles: Floats = -stdtrit(distinct, (1 - level) / 2).astype(np.float64)[which]
    return quantiles
