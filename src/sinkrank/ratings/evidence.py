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
from sinkrank.ratings.comparisons import Comparisons
from sinkrank.ratings.design import within_groups
from sinkrank.ratings.formulas import matches
from sinkrank.ratings.games import Games
from sinkrank.results import Floats, Ints

FEW_UNITS = 3.5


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

    Players are split into *camps*, within which there is spread to measure: those who have beaten one another, directly
    or through a chain, leaving alone anyone with few units or the same score in all. A game between camps is *in doubt*,
    and belongs to whichever has fewer units of such games, which ``camp_units`` counts.
    """

    def __init__(self, data: Comparisons, labels: Ints) -> None:
        n = len(labels)
        self._sums, self._total, self._total_squares = np.zeros((5, n)), 0.0, 0.0
        wins = data.wins.where(labels[data.wins.entry_rows()] == labels[data.wins.indices])
        self._scale = float(wins.data.max(initial=1))  # keeps the squares in range
        decisive = Sparse.from_diagonal(np.zeros(n))
        for games, counts in units_of(data, labels):
            self._add(games, counts)
            outright = games.weight * ((games.result == 0) | (games.result == 1))
            decisive += replace(games, weight=outright).tally(n)
        played, points, played_squares, products, points_squares = self._sums
        self.sizes = (played_squares / played.clip(min=1e-300)).clip(min=1e-300)
        self.units = played / self.sizes * self._scale
        self.total_units = self._total / max(self._total_squares, 1e-300) * self._total * self._scale
        score = points / played.clip(min=1e-300)
        spread = points_squares - 2 * score * products + score**2 * played_squares
        has_spread = (self.units > FEW_UNITS) & (spread > 1e-13 * points_squares)
        self.camps = components_of(
            decisive.where(has_spread[decisive.entry_rows()] & has_spread[decisive.indices])
        ).labels
        between = matches(wins.where(self.camps[wins.entry_rows()] != self.camps[wins.indices]))
        self.camp_units = np.bincount(self.camps, between / self.sizes, n).clip(1, 1e18)
        owners = self.owners(wins.entry_rows(), wins.indices)[1]
        self.in_doubt = np.bincount(owners, minlength=n) > 0

    def owners(self, a: Ints, b: Ints) -> tuple[Ints, Ints]:
        """The games in doubt, and the player in each to whose camp it belongs."""
        if self.camps.max() == 0:
            return a[:0], a[:0]
        rows = np.flatnonzero(self.camps[a] != self.camps[b])
        a, b = a[rows], b[rows]
        place = np.argsort(self.camp_units.astype(np.float32), kind="stable").argsort()[self.camps]
        return rows, np.where(place[a] < place[b], a, b)

    def _add(self, games: Games, counts: Floats | None) -> None:
        n = self._sums.shape[1]
        if counts is None:
            weight = games.weight / self._scale
            for players, share in ((games.a, games.result), (games.b, 1 - games.result)):
                played, points = np.bincount(players, weight, n), np.bincount(players, scored := weight * share, n)
                self._sums += [played, points, played, points, np.bincount(players, scored * share, n)]
            self._total, self._total_squares = self._total + weight.sum(), self._total_squares + weight.sum()
            return
        shape, scored = (len(counts), n), games.weight * games.result
        table = by_cluster(games, games.weight, games.weight, shape)
        size, won = table.data, by_cluster(games, scored, games.weight - scored, shape).data
        copies = counts[table.entry_rows()] / self._scale
        terms = copies * size, copies * won, copies * size * size, copies * size * won, copies * won * won
        self._sums += [np.bincount(table.indices, term, n) for term in terms]
        totals = np.bincount(np.asarray(games.cluster), games.weight, len(counts))
        self._total += (counts / self._scale * totals).sum()
        self._total_squares += (counts / self._scale * totals * totals).sum()


def normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def inflation(units: Floats) -> Floats:
    """Bessel's correction to a standard error, for the spread that fitting takes out of the units."""
    return np.sqrt(1 + 1 / freedom(units))


def freedom(units: Floats) -> Floats:
    return np.clip(units, FEW_UNITS, 1e9) - 1


def student_quantile(level: float, units: Floats) -> Floats:
    from scipy.special import stdtrit

    distinct, which = np.unique(freedom(units), return_inverse=True)
    quantiles: Floats = -stdtrit(distinct, (1 - level) / 2)[which]
    return quantiles
