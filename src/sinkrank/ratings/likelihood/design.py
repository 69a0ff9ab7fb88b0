"""The design of a regression on games. A game's row z is 1 at a's side, -1 at b's, and then its covariates."""

from functools import cached_property

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.rows import design_of, log_odds_of
from sinkrank.matrix import Dense, Sparse, validation
from sinkrank.ratings.likelihood import _likelihood
from sinkrank.ratings.likelihood.curvature import Curvature, Gram, Pairs
from sinkrank.results import Floats, Ints, sum_by


class Design:
    """The rows of games between nodes. Each covariate is in ``units`` that keep it within 1.

    The ``virtual`` games come last, and have no covariates. A vector x holds the nodes' levels and then the effects.
    """

    def __init__(self, real: Games, virtual: Games, advantage: bool, n_nodes: int) -> None:
        self.n_nodes, self.n_real, self._advantage = n_nodes, len(real), advantage
        self.columns = design_of(real, advantage)
        ends = (validation.extremes(Dense(row[None])) if len(real) else (0, 0) for row in self.columns)
        largest = np.array([max(-least, greatest) for least, greatest in ends])
        self.units = np.where(largest > 0, largest, 1.0).clip(min=1e-300)
        self.games = Games(real.a, real.b, real.result, real.weight, partners=real.partners).followed_by(virtual)
        if len(virtual):
            self.columns = np.pad(self.columns, ((0, 0), (0, len(virtual))))
        self.size = n_nodes + len(self.columns)
        self.is_pairwise = self.games.partners is None and len(self.games) > 0

    @cached_property
    def logistic(self) -> _likelihood.Regression:
        """The kernel for pairwise games. It has the logistic law built in, which saves all the temporary arrays."""
        games = self.games
        return _likelihood.Regression(games.a, games.b, games.result, self.columns, 1 / self.units, self.n_nodes)

    @cached_property
    def pairing(self) -> tuple[Sparse, Ints]:
        """The number of games of each pair, with the lower node as the row, and each game's entry among those."""
        ends = np.minimum(self.games.a, self.games.b), np.maximum(self.games.a, self.games.b)
        pairs = Sparse.from_triples(*ends, self.games.weight, (self.n_nodes, self.n_nodes))
        return pairs, _likelihood.locate(pairs.indptr, pairs.indices, *ends)

    def leads(self, x: Floats) -> Floats:
        """Z x."""
        return log_odds_of(self.games, self.columns, x, x[self.n_nodes : self.size] / self.units)

    def total(self, flows: Floats) -> Floats:
        """Z' flows."""
        nodes = np.zeros(self.n_nodes + 1)
        for column, sign in zip(*self.games.members(), strict=True):
            nodes += sign * sum_by(column + 1, flows, self.n_nodes + 1)
        return np.append(nodes[1:], np.einsum("eg,g", self.columns, flows) / self.units)

    def random_total(self, sizes: Floats, rng: "np.random.Generator") -> Floats:
        """Z' flows, for flows of these sizes and random signs."""
        if self.is_pairwise:
            return self.logistic.random_total(sizes, int(rng.integers(2**63)))
        return self.total(sizes * (2.0 * rng.integers(2, size=len(sizes)) - 1))

    def gram(self, weights: Floats) -> Curvature:
        """Z' diag(weights) Z."""
        if self.is_pairwise:
            return self.logistic_derivatives(weights, None)[1]
        sides = self._sides
        root = sides.with_data(sides.data * np.sqrt(weights).repeat(np.diff(sides.indptr)))
        rows = [self.total(weights * column / unit) for column, unit in zip(self.columns, self.units, strict=True)]
        border, corner = np.hsplit(np.reshape(rows, (len(rows), self.size)), [self.n_nodes])
        return Curvature([Gram(root)], border, corner)

    def logistic_derivatives(self, weights: Floats, x: Floats | None) -> tuple[Floats, Curvature]:
        """The gradient of the log-likelihood of pairwise games at x, and minus its Hessian."""
        pairs, places = self.pairing
        gradient, on_pairs, border, corner = self.logistic.derivatives(weights, x, places, pairs.size)
        return gradient, Curvature([Pairs(pairs.with_data(on_pairs))], border, corner)

    def sums(self, games: Games, flows: Floats, shape_flows: Floats | None, sets: Ints, n_sets: int) -> Sparse:
        """For each set of some games between nodes, the sum of their flows times z, and then of their shape flows."""
        rows, cols, values = _triples(games, flows, sets)
        columns = [flows * (c / unit) for c, unit in zip(design_of(games, self._advantage), self.units, strict=True)]
        columns += [] if shape_flows is None else [shape_flows]
        for k, column in enumerate(columns):
            rows.append(np.arange(n_sets, dtype=np.int32))
            cols.append(np.full(n_sets, self.n_nodes + k, np.int32))
            values.append(sum_by(sets, column, n_sets))
        return _joined(rows, cols, values, (n_sets, self.n_nodes + len(columns)))

    @cached_property
    def _sides(self) -> Sparse:
        """The nodes' columns of Z."""
        n_games = len(self.games)
        triples = _triples(self.games, np.ones(n_games), np.arange(n_games, dtype=np.int32))
        return _joined(*triples, (n_games, self.n_nodes))


def _joined(rows: list[Ints], cols: list[Ints], values: list[Floats], shape: tuple[int, int]) -> Sparse:
    return Sparse.from_triples(np.concatenate(rows), np.concatenate(cols), np.concatenate(values), shape)


def _triples(games: Games, flows: Floats, sets: Ints) -> tuple[list[Ints], list[Ints], list[Floats]]:
    """Each game's flow at each of its members, with the sign of their side, in the row of its set."""
    rows, cols, values = [], [], []
    for column, sign in zip(*games.members(), strict=True):
        present = slice(None) if games.partners is None else column >= 0
        rows.append(sets[present])
        cols.append(column[present])
        values.append(sign * flows[present])
    return rows, cols, values
