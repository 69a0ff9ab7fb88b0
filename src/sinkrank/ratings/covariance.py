"""The variances of a Bradley-Terry fit: H^-1 M H^-1, for the Hessian H and the covariance M of the gradient.

Fisher's M is H. The sandwich's sums the squares of each unit's gradient. To that it adds what the model expects from
the virtual games, and from half a unit more for each camp, in which its games against the others all go one way.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.ratings.design import all_games, chances_of, design_of, log_odds_of, within_groups
from sinkrank.ratings.evidence import Evidence, by_cluster, is_clustered, units_of
from sinkrank.ratings.fitted import Fitted
from sinkrank.ratings.formulas import matches
from sinkrank.ratings.games import Games, games_of
from sinkrank.ratings.likelihood import Likelihood
from sinkrank.results import Floats

MAX_EXACT = 2500  # nodes for which the covariance matrix is formed
PROBES_PER_ROUND = 16
PROBE_BUDGET = 300_000_000  # games and nodes, summed over the probes
WANTED_ACCURACY = 0.02


class Covariance:
    """Variances in the coordinates of ``model``. ``evidence`` is None for Fisher's."""

    def __init__(self, fitted: Fitted, is_sandwich: bool) -> None:
        data, self.fitted = fitted.comparisons, fitted
        games = all_games(data) if is_sandwich or len(fitted.effects) else games_of(data.wins)
        self.model = Likelihood(games, fitted.groups, float(fitted.prior), fitted.has_advantage)
        self.evidence = Evidence(data, fitted.groups) if is_sandwich else None
        self._x = self.model.point(fitted.levels, fitted.effects)
        if self.model.n_players:
            self.model.move_to(self._x)

    @property
    def is_exact(self) -> bool:
        return self.model.n_nodes <= MAX_EXACT

    def of_levels(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Each player's variance against the group's mean or the anchor, and the worst relative error of its root."""
        model, variances, error = self.model, np.full(len(self.fitted.groups), np.nan), 0.0
        node = None if anchor is None else int(model.node_of[anchor])
        if not model.n_players or node == -1:
            return variances, error
        if self.is_exact:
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

    def of_gap(self, first: int, second: int) -> float:
        """The exact variance of the difference of two players in one group."""
        i, j = self.model.node_of[[first, second]]
        if self.is_exact:
            return float(self._matrix[i, i] - 2 * self._matrix[i, j] + self._matrix[j, j])
        contrast = np.zeros(self.model.size)
        contrast[[i, j]] = 1, -1
        return self._of_contrast(contrast)

    def errors_of_effects(self) -> Floats:
        model = self.model
        if self.is_exact:
            variances = self._matrix.diagonal()[model.n_nodes :] if model.names else np.empty(0)
        else:
            variances = np.array(list(map(self._of_contrast, np.eye(len(model.names), model.size, model.n_nodes))))
        errors: Floats = np.sqrt(variances.clip(min=0)) / model.units
        return errors

    def inverse(self) -> Floats:
        """The inverse of the Hessian when each group's best-known node is held still."""
        model, hessian = self.model, self.model.hessian.to_array()
        order = np.lexsort((-hessian.diagonal()[: model.n_nodes], model.labels))
        pinned = order[np.diff(model.labels[order], prepend=-1) != 0]
        hessian[pinned], hessian[:, pinned], hessian[pinned, pinned] = 0, 0, 1
        sizes = np.sqrt(hessian.diagonal().clip(min=1e-300))
        try:
            inverse = np.linalg.inv(hessian / sizes / sizes[:, None])
        except np.linalg.LinAlgError:
            inverse = np.zeros_like(hessian)
        if not 0.5 < inverse.diagonal().min() <= inverse.diagonal().max() < 1e12:
            raise ConvergenceError("the games link some players too weakly for standard errors; give a larger prior")
        inverse[pinned, pinned] = 0
        return np.ascontiguousarray(inverse / sizes / sizes[:, None])

    @cached_property
    def _matrix(self) -> Floats:
        inverse = self.inverse()
        if self.evidence is None:
            return inverse
        middle = self.model.curvature(self._game_variances)[1].to_array()
        for scores in self._cluster_scores:
            if scores.shape[0] * scores.shape[1] <= 8 * scores.nnz:
                middle += (table := scores.toarray()).T @ table
            else:
                middle += (scores.T @ scores).toarray()
        return inverse @ middle @ inverse

    @cached_property
    def _game_variances(self) -> Floats:
        """The part of M that is a sum over games, as the weight of each."""
        model, games = self.model, self.model.games
        log_odds = model.log_odds(self._x)
        wins, loses = chances_of(log_odds), chances_of(-log_odds)
        expected = games.weight * wins * loses
        if self.evidence is None:
            return expected
        variances = games.weight * (games.result * loses - (1 - games.result) * wins) ** 2
        if is_clustered(self.fitted.comparisons):  # the ballots' rows follow the others
            rows = within_groups(self.fitted.comparisons.games, self.fitted.groups)
            variances[: len(rows)] *= 1 if rows.cluster is None else rows.cluster < 0
            variances[len(rows) :] = 0
        variances[model.n_real :] = expected[model.n_real :]
        return variances

    @cached_property
    def _cluster_scores(self) -> list[Any]:
        """Matrices S, with a row for each cluster, ballot or camp, such that the rest of M is the sum of S'S."""
        fitted, evidence, parts = self.fitted, self.evidence, list[Any]()
        if evidence is None:
            return parts
        for games, counts in units_of(fitted.comparisons, fitted.groups):
            if counts is not None:
                flows = games.weight * (games.result - chances_of(self._log_odds(games)))
                parts.append(self._scores(games, flows * np.sqrt(counts)[games.cluster], len(counts)))
        if evidence.in_doubt.any():
            games = within_groups(all_games(fitted.comparisons), fitted.groups)
            rows, first, second = evidence.between_camps(games)
            games = replace(games.select(np.tile(rows, 2)), cluster=(camps := np.append(first, second)))
            log_odds, signs = self._log_odds(games), np.repeat([1, -1], len(rows))
            flows = signs * games.weight * np.sqrt(chances_of(log_odds) * chances_of(-log_odds) / 2)
            parts.append(self._scores(games, flows / evidence.camp_units[camps], len(evidence.camp_units)))
        return parts

    def _log_odds(self, games: Games) -> Floats:
        design = design_of(games, self.fitted.has_advantage)  # ballots have no covariates
        return log_odds_of(games, design, self.fitted.levels, self.fitted.effects[: len(design)])

    def _scores(self, games: Games, flows: Floats, n_clusters: int) -> Any:
        """The sum over each cluster of the flows times z."""
        from scipy.sparse import csr_array, hstack

        model = self.model
        nodes = by_cluster(games.renumbered(model.node_of), flows, -flows, (n_clusters, model.n_nodes)).to_scipy()
        effects = np.zeros((n_clusters, len(model.names)))
        for k, column in enumerate(design_of(games, self.fitted.has_advantage)):
            effects[:, k] = np.bincount(np.asarray(games.cluster), flows * (column / model.units[k]), n_clusters)
        # Older SciPy stacks arrays into a matrix, whose sums keep two dimensions.
        return csr_array(hstack([nodes, csr_array(effects)])) if model.names else nodes

    def _of_contrast(self, contrast: Floats) -> float:
        response = self.model.solve(contrast)
        from_games = (self._game_variances * self.model.log_odds(response) ** 2).sum()
        return float(from_games + sum(((scores @ response) ** 2).sum() for scores in self._cluster_scores))

    def _probe(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Average the squared responses to random gradients g of covariance M.

        Most of a player's response is g / H on the diagonal, whose variance is known, so only the rest is left to
        chance. For Fisher's M the two parts are uncorrelated, and their product need not be sampled either.
        """
        model, n, rng = self.model, self.model.n_players, np.random.default_rng(seed)
        share = 1 - 1 / np.bincount(model.groups)[model.groups] if anchor is None else np.arange(n) != anchor
        gain = share / matches(model.hessian.pairs)[:n]
        own = matches(model.curvature(self._game_variances)[1].pairs)[:n]
        own += sum(scores.power(2).sum(axis=0)[:n] for scores in self._cluster_scores)
        counts = np.full(n, True) if anchor is None else (model.groups == model.groups[anchor]) & (share > 0)
        spreads, (total, squares), n_probes = np.sqrt(self._game_variances), np.zeros((2, n)), 0
        most_probes = np.clip(PROBE_BUDGET / (len(spreads) + n), 128, 2048)
        while True:
            for _ in range(PROBES_PER_ROUND):
                gradient = model.totals(spreads * _signs(rng, len(spreads)))
                for scores in self._cluster_scores:
                    gradient += scores.T @ _signs(rng, scores.shape[0])
                response, local = model.solve(gradient, 1e-3 / np.sqrt(n)), gain * gradient[:n]
                rest = (model.centred(response) if anchor is None else response[:n] - response[anchor]) - local
                term = rest * rest if self.evidence is None else rest * (rest + 2 * local)
                total, squares, n_probes = total + term, squares + term * term, n_probes + 1
            mean = total / n_probes
            doubt = np.sqrt((squares / n_probes - mean * mean).clip(min=0) / (n_probes - 1))
            variances = np.maximum(gain * gain * own + mean, doubt)
            error = float((doubt / variances.clip(min=1e-300))[counts].max()) / 2
            if error <= WANTED_ACCURACY or n_probes >= most_probes:
                return variances, error


def _signs(rng: np.random.Generator, n: int) -> Floats:
    return 2.0 * np.unpackbits(np.frombuffer(rng.bytes(n // 8 + 1), np.uint8), count=n) - 1
