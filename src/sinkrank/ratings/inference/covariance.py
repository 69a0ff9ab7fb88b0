"""The variances of a Bradley-Terry fit: H^-1 M H^-1, for the Hessian H and the covariance M of the gradient.

Fisher's M is H. The sandwich's sums the squares of each unit's gradient. To that it adds what the model expects from
the virtual games, and from half a unit more for each camp, in which its games against the others all go one way.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.matrix import Sparse
from sinkrank.matrix._operator import Operator
from sinkrank.ratings.inference import _units
from sinkrank.data.rows import all_games, chances_of, design_of, within_groups
from sinkrank.ratings.inference.units import Evidence, units_of
from sinkrank.ratings.result import Fitted, fewest_rows, lead_in
from sinkrank.ratings.models.formulas import matches
from sinkrank.data.games import Games
from sinkrank.ratings.models.likelihood import Likelihood
from sinkrank.results import Floats, Ints, sum_by

MAX_EXACT = 2500  # nodes for which the covariance matrix is formed
PROBES_PER_ROUND = 16
PROBE_BUDGET = 300_000_000  # games and nodes, summed over the probes
WANTED_ACCURACY = 0.02


class Information:
    """The likelihood of the rated games, in any form, at the fitted point ``x``."""

    def __init__(self, fitted: Fitted, games: Games | None = None) -> None:
        games = fewest_rows(fitted) if games is None else games
        self.fitted, self.model = fitted, Likelihood(games, fitted.groups, float(fitted.prior), fitted.has_advantage)
        self.x = self.model.point(fitted.levels, fitted.effects)
        if self.model.n_players:
            self.model.move_to(self.x)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of the Hessian when each group's best-known node is held still."""
        model, hessian = self.model, self.model.hessian.to_array()
        order = np.lexsort((-hessian.diagonal()[: model.n_nodes], model.labels))
        pinned = order[np.diff(model.labels[order], prepend=-1) != 0]
        hessian[pinned], hessian[:, pinned], hessian[pinned, pinned] = 0, 0, 1
        sizes = np.sqrt(hessian.diagonal().clip(min=1e-300))
        hessian /= sizes
        hessian /= sizes[:, None]
        try:
            inverse = np.linalg.inv(hessian).astype(np.float64, copy=False)
        except np.linalg.LinAlgError:
            inverse = np.zeros_like(hessian)
        if not 0.5 < inverse.diagonal().min() <= inverse.diagonal().max() < 1e12:
            raise ConvergenceError("the games link some players too weakly for standard errors; give a larger prior")
        inverse[pinned, pinned] = 0
        inverse /= sizes
        inverse /= sizes[:, None]
        return inverse


class Covariance:
    """Fisher's variances. M sums z z' times ``_game_variances``, and S'S for each S in ``_cluster_scores``."""

    _is_fisher = True

    def __init__(self, information: Information) -> None:
        self.information, self.fitted, self.model = information, information.fitted, information.model
        self._is_exact = self.model.n_nodes <= MAX_EXACT

    def of_levels(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Each player's variance against the group's mean or the anchor, and the worst relative error of its root."""
        model, variances, error = self.model, np.full(len(self.fitted.groups), np.nan), 0.0
        node = None if anchor is None else int(model.node_of[anchor])
        if not model.n_players or node == -1:
            return variances, error
        if self._is_exact:
            matrix = self._matrix[: model.n_players, : model.n_players]
            if node is None:
                sizes = np.bincount(model.groups)[model.groups]
                means = matrix.sum(axis=1, where=model.groups == model.groups[:, None]) / sizes
                cross, own = means, np.bincount(model.groups, means)[model.groups] / sizes
            else:
                cross, own = matrix[node], matrix[node, node]
            variances[model.rated] = matrix.diagonal() - 2 * cross + own
        else:
            variances[model.rated], error = self._probe(node, seed)
        if anchor is not None:
            variances[self.fitted.groups != self.fitted.groups[anchor]] = np.nan
        return variances.clip(min=0), error

    def of_gaps(self, first: Ints, second: Ints) -> Floats:
        """The exact variances of the differences between pairs of distinct players, each pair being in one group."""
        i, j, nodes = self.model.node_of[first], self.model.node_of[second], np.arange(self.model.size)
        if self._is_exact:
            variances: Floats = self._matrix[i, i] - 2 * self._matrix[i, j] + self._matrix[j, j]
            return variances
        return np.array([self._of_contrast(1.0 * (nodes == a) - (nodes == b)) for a, b in zip(i, j, strict=True)])

    def errors_of_effects(self) -> Floats:
        model = self.model
        if self._is_exact:
            variances = self._matrix.diagonal()[model.n_nodes :]
        else:
            variances = np.array(list(map(self._of_contrast, np.eye(len(model.names), model.size, model.n_nodes))))
        errors: Floats = np.sqrt(variances.clip(min=0)) / model.units
        return errors

    @cached_property
    def _matrix(self) -> Floats:
        return self.information.inverse

    @cached_property
    def _game_variances(self) -> Floats:
        return self.model.variances(self.information.x, n_observed=0)

    @cached_property
    def _cluster_scores(self) -> list[Sparse]:
        return []

    def _of_contrast(self, contrast: Floats) -> float:
        response = self.model.solve(contrast)
        total = (self._game_variances * self.model.log_odds(response) ** 2).sum()
        for scores in self._cluster_scores:
            total += (Operator(scores).products(response, None)[0] ** 2).sum()
        return float(total)

    def _probe(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Average the squared responses to random gradients g of covariance M.

        Most of a player's response is g / H on the diagonal, whose variance is known, so only the rest is left to
        chance. For Fisher's M the two parts are uncorrelated, and their product need not be sampled either.
        """
        model, n, gradients = self.model, self.model.n_players, self._random_gradients(seed)
        share = 1 - 1 / np.bincount(model.groups)[model.groups] if anchor is None else np.arange(n) != anchor
        gain = share / matches(model.hessian.pairs)[:n]
        own = matches(model.curvature(self._game_variances)[1].pairs)[:n]
        own += sum(sum_by(scores.indices, scores.data**2, n)[:n] for scores in self._cluster_scores)
        counts = np.full(n, True) if anchor is None else (model.groups == model.groups[anchor]) & (share > 0)
        (total, squares), n_probes = np.zeros((2, n)), 0
        most_probes = np.clip(PROBE_BUDGET / (len(model.games) + n), 128, 2048)
        while True:
            for _ in range(PROBES_PER_ROUND):
                gradient = next(gradients)
                response, local = model.solve(gradient, 1e-3 / np.sqrt(n)), gain * gradient[:n]
                rest = (model.centred(response) if anchor is None else response[:n] - response[anchor]) - local
                term = rest * rest if self._is_fisher else rest * (rest + 2 * local)
                total, squares, n_probes = total + term, squares + term * term, n_probes + 1
            mean = total / n_probes
            doubt = np.sqrt((squares / n_probes - mean * mean).clip(min=0) / (n_probes - 1))
            variances = np.maximum(gain * gain * own + mean, doubt)
            error = float((doubt / variances.clip(min=1e-300))[counts].max()) / 2
            if error <= WANTED_ACCURACY or n_probes >= most_probes:
                return variances, error

    def _random_gradients(self, seed: int) -> Iterator[Floats]:
        """Give each game's and each cluster's part of the gradient a random sign."""
        rng, sizes = np.random.default_rng(seed), np.sqrt(self._game_variances)
        operators = list(map(Operator, self._cluster_scores))
        while True:
            gradient = self.model.regression.random_total(sizes, int(rng.integers(2**63)))
            for scores in operators:
                gradient += scores.products(None, 2.0 * rng.integers(2, size=scores.n_rows) - 1)[1]
            yield gradient


class Sandwich(Covariance):
    """The variances that the differences between units show."""

    _is_fisher = False

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(Information(fitted, all_games(fitted.comparisons)))
        self.evidence = Evidence(fitted.comparisons, fitted.groups)

    @cached_property
    def _matrix(self) -> Floats:
        middle = self.model.curvature(self._game_variances)[1].to_array()
        for scores in self._cluster_scores:
            if scores.shape[0] * scores.shape[1] <= 8 * scores.size:
                middle += (table := scores.to_array()).T @ table
            else:
                upper = _units.upper_gram(scores.indptr, scores.indices, scores.data, len(middle))
                middle += upper + np.triu(upper, 1).T
        # Beyond a weak link, entries (i, j) and (j, i) carry large errors. Only their sum cancels in a gap's variance.
        product = self.information.inverse @ middle @ self.information.inverse
        return (product + product.T) / 2

    @cached_property
    def _game_variances(self) -> Floats:
        """Those seen in independent games and expected of virtual ones. Ballots, whose rows come between, have none."""
        variances = self.model.variances(self.information.x, self.model.n_real)
        games = within_groups(self.fitted.comparisons.games, self.fitted.groups)
        if games.cluster is not None:
            variances[: len(games)] *= games.cluster < 0
        variances[len(games) : self.model.n_real] = 0
        return variances

    @cached_property
    def _cluster_scores(self) -> list[Sparse]:
        """Matrices with a row for each cluster, ballot or camp."""
        fitted, evidence, parts = self.fitted, self.evidence, []
        for games, counts in units_of(fitted.comparisons, fitted.groups):
            if counts is not None:
                flows = games.weight * (games.result - chances_of(lead_in(fitted, games)))
                parts.append(self._scores(games, flows * np.sqrt(counts)[games.cluster], len(counts)))
        if evidence.in_doubt.any():
            games = within_groups(all_games(fitted.comparisons), fitted.groups)
            rows, first, second = evidence.between_camps(games)
            games = replace(games.select(np.tile(rows, 2)), cluster=(camps := np.append(first, second)))
            log_odds, signs = lead_in(fitted, games), np.repeat([1, -1], len(rows))
            flows = signs * games.weight * np.sqrt(chances_of(log_odds) * chances_of(-log_odds) / 2)
            parts.append(self._scores(games, flows / evidence.camp_units[camps], len(evidence.camp_units)))
        return [scores for scores in parts if scores.size]

    def _scores(self, games: Games, flows: Floats, n_clusters: int) -> Sparse:
        """The sum over each cluster of the flows times z."""
        model, clusters, each = self.model, np.asarray(games.cluster), np.arange(n_clusters, dtype=np.int32)
        triples = [(clusters, model.node_of.take(games.a), flows), (clusters, model.node_of.take(games.b), -flows)]
        for k, column in enumerate(design_of(games, self.fitted.has_advantage)):
            totals = sum_by(clusters, flows * (column / model.units[k]), n_clusters)
            triples.append((each, np.full_like(each, model.n_nodes + k), totals))
        rows, cols, values = map(np.concatenate, zip(*triples, strict=True))
        return Sparse.from_triples(rows, cols, values, (n_clusters, model.size))
