"""How much independent evidence there is about each player, and where there is too little to show its own spread.

A *unit* is a cluster, a ballot or an independent game. The sandwich and the bootstrap both measure how units differ,
so on their own they would call one game, an unbeaten record or a run of identical ballots certain.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.games import NO_GAMES, ONE, Games
from sinkrank.data.groups import group_sizes, wins_within
from sinkrank.data.rows import within_groups
from sinkrank.graph.structure.components import components_of, grouped
from sinkrank.ratings.inference import _units
from sinkrank.ratings.models.formulas import matches
from sinkrank.results import Bools, Floats, Ints

FEW_UNITS = 2.25  # two, or more of which one is most of the games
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
            yield replace(within_groups(games, labels), weight=ONE), counts


class EffectiveSample:
    """``units`` is each player's effective number of units (Kish), and ``sizes`` the player's games in a typical one.

    ``appearances`` counts each player's units whatever their sizes. ``n_units``, ``total_units`` and ``total_size``
    are the same three for all the games together.

    Players are split into ``components``, within which there is spread to measure: those who have beaten one another,
    directly or through a chain, leaving alone anyone with few units or the same score in all. ``component_units``
    counts each one's units against the others. A player is ``in_doubt`` unless the component is most of the group.
    """

    def __init__(self, data: Comparisons, labels: Ints) -> None:
        n, wins = len(labels), wins_within(wins_of(data), labels)
        scale = float(wins.data.max(initial=1))  # keeps the squares in range
        sums, decisive = np.zeros((n + 1, 6)), NO_GAMES.tally(n)
        for games, counts in units_of(data, labels):
            _add_moments(games.paired_off(), counts, scale, sums)
            outright = replace(games, weight=games.weight * ((games.result == 0) | (games.result == 1))).tally(n)
            decisive = decisive + outright if decisive.size else outright
        sizes = (sums[:, 3] / sums[:, 1].clip(min=1e-300)).clip(min=1e-300)
        units: Floats = sums[:, 1] / sizes * scale
        self.n_units, self.total_size, self.total_units = float(sums[n, 0]), float(sizes[n]), float(units[n])
        # The totals have counted each game once for each place in a side.
        if data.games.partners is not None and self.n_units:
            n_pairs = data.games.paired_off().total_weight() / data.games.total_weight()
            self.total_size /= n_pairs if data.games.cluster is not None else 1
            self.n_units, self.total_units = (
                count / (n_pairs if data.games.cluster is None else 1) for count in (self.n_units, self.total_units)
            )
        self.sizes, self.units = sizes[:n], units[:n]
        self.appearances, played, points, played_squares, products, points_squares = sums[:n].T
        score = points / played.clip(min=1e-300)
        spread = points_squares - 2 * score * products + score**2 * played_squares
        has_spread = (self.units > FEW_UNITS) & (spread > 1e-9 * points_squares)
        strong = components_of(decisive.where(has_spread[decisive.entry_rows()] & has_spread[decisive.indices]))
        self.components = strong.labels
        between = matches(wins.where(self.components[wins.entry_rows()] != self.components[wins.indices]))
        self.component_units = np.bincount(self.components, between / self.sizes, strong.count).clip(1, 1e18)
        self.in_doubt = 2 * group_sizes(self.components) <= group_sizes(labels)

    @property
    def resampled_units(self) -> Floats:
        """The units to allow for in a bootstrap, which itself shows what hangs on a large cluster by leaving it out."""
        units: Floats = np.where(self.in_doubt, self.units, self.appearances)
        return units

    @property
    def is_concentrated(self) -> Bools:
        """Whose games fall mostly in a few of their clusters."""
        is_uneven: Bools = self.units < np.minimum(self.appearances / 2, MANY_UNITS)
        return is_uneven & ~self.in_doubt

    def between_components(self, games: Games) -> tuple[Ints, Ints, Ints]:
        """The rows whose players are in different components, and those components."""
        pairs = replace(games, cluster=np.arange(len(games), dtype=np.int32)).paired_off()
        first, second = self.components.take(pairs.a), self.components.take(pairs.b)
        is_between = first != second
        return np.asarray(pairs.cluster)[is_between], first[is_between], second[is_between]


def _add_moments(games: Games, counts: Floats | None, scale: float, sums: Floats) -> None:
    results, weights = (np.broadcast_to(column, len(games)) for column in (games.result, games.weight))
    if counts is None:
        _units.moments_of_games(games.a, games.b, results, weights, scale, sums)
    else:
        bounds, order = grouped(np.asarray(games.cluster), len(counts))
        _units.moments_of_clusters(games.a, games.b, results, weights, order, bounds, counts, scale, sums)
