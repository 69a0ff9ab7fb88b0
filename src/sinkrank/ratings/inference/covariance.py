"""The variances of a likelihood fit: H^-1 M H^-1, for the Hessian H and the covariance M of the gradient.

Fisher's M is H, times the law's dispersion. The sandwich's sums the squares of each unit's gradient. To that it adds
what the model expects from the virtual games, and from half a unit more for each component, in which its games against
the others all go one way.

For few players the whole matrix is formed. For more, a sparse elimination gives the same variances if it is affordable.
Otherwise they are estimated from solves with random right sides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.rows import within_groups
from sinkrank.errors import ConvergenceError
from sinkrank.matrix import Sparse
from sinkrank.matrix.products._operator import Operator
from sinkrank.ratings.inference.selected import NodeInverse
from sinkrank.ratings.inference.units import EffectiveSample, is_clustered, units_of
from sinkrank.ratings.likelihood.curvature import Gram, Term
from sinkrank.ratings.likelihood.laws import Slopes
from sinkrank.ratings.likelihood.objective import Likelihood, Terms
from sinkrank.ratings.likelihood.rankings import RankingsAt
from sinkrank.results import Bools, Floats, Ints, sum_by

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

MAX_EXACT = 2500  # nodes for which the covariance matrix may be formed
FEW_NODES = 300  # for which that is also the quickest way to its diagonal
MOST_SOLVES = 600  # as many probes give any number of gaps their standard errors to 3%
PROBES_PER_ROUND = 16
PROBE_BUDGET = 300_000_000  # games and nodes, summed over the probes
WANTED_ACCURACY = 0.02


class Information:
    """The likelihood of the rated games, in any form, at the fitted point ``x``."""

    def __init__(self, ratings: "Ratings", terms: Terms | None = None) -> None:
        self.terms = ratings.model.fitted_terms(ratings) if terms is None else terms
        prior = ratings.fitted_prior.virtual_wins(ratings.groups)
        self.ratings, self.model = ratings, Likelihood(self.terms, ratings.groups, prior)
        self.x = self.model.point(ratings.levels, ratings.effects)
        if self.model.n_players:
            self.model.move_to(self.x)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of the Hessian when the anchors, or else each group's best-known node, are held still."""
        hessian, pinned = self.model.hessian.to_array(), self._pinned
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

    @cached_property
    def node_inverse(self) -> NodeInverse | None:
        return NodeInverse.if_affordable(self.model.hessian, self._pinned)

    @cached_property
    def effects(self) -> tuple[Floats, Floats]:
        """V and the Schur complement S such that H^-1 = K + V' S^-1 V, where K inverts the nodes' block alone."""
        (_, border, corner), inverse = self.model.hessian, self.node_inverse
        assert inverse is not None
        responses = np.reshape([inverse.times(row) for row in border], border.shape)
        return np.hstack([-responses, np.eye(len(border))]), corner - np.einsum("en,fn", border, responses)

    @cached_property
    def _pinned(self) -> Ints:
        freedom = self.model.freedom
        return np.append(freedom.pinned(self.model.hessian.diagonal), np.flatnonzero(freedom.is_held))


class Covariance:
    """Fisher's variances. M sums z z' times ``_game_variances``, and S'S for each S in ``_scores``."""

    _is_fisher = True

    def __init__(self, information: Information) -> None:
        self.information, self.ratings, self.model = information, information.ratings, information.model
        self._is_small = self.model.n_nodes <= MAX_EXACT
        # Teams, rankings and clusters join their players in cliques, which leave an elimination little to save.
        has_cliques = not self.model.has_laplacian or (not self._is_fisher and is_clustered(self.ratings.comparisons))
        self._prefers_matrix = self._is_small and (self.model.n_nodes <= FEW_NODES or has_cliques)

    def of_levels(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Each player's variance against the group's mean or the anchor, and the worst relative error of its root."""
        model, variances, error = self.model, np.full(len(self.ratings.groups), np.nan), 0.0
        node = None if anchor is None else int(model.node_of[anchor])
        if not model.n_players or node == -1:
            return variances, error
        if not self._prefers_matrix and self._node_variances is not None:
            variances[model.rated] = self._by_elimination(self._node_variances, node)
        elif self._is_small:
            matrix = self._matrix[: model.n_players, : model.n_players]
            if node is None:
                cross = (matrix * self._origin).sum(axis=1, where=model.groups == model.groups[:, None])
                own = self._mean_of_group(cross)
            else:
                cross, own = matrix[node], matrix[node, node]
            variances[model.rated] = matrix.diagonal() - 2 * cross + own
        else:
            variances[model.rated], error = self._probe(node, seed)
        if anchor is not None:
            variances[self.ratings.groups != self.ratings.groups[anchor]] = np.nan
        return variances.clip(min=0), error

    def of_gaps(self, first: Ints, second: Ints) -> Floats:
        """The variances of the differences between pairs of distinct players, each pair being in one group.

        They are exact, unless there are both thousands of players and many pairs.
        """
        i, j, nodes = self.model.node_of[first], self.model.node_of[second], np.arange(self.model.size)
        if self._is_small:
            variances: Floats = self._matrix[i, i] - 2 * self._matrix[i, j] + self._matrix[j, j]
            return variances
        if len(i) > MOST_SOLVES:
            return self._probe_gaps(i, j)
        return np.array([self._of_contrast(1.0 * (nodes == a) - (nodes == b)) for a, b in zip(i, j, strict=True)])

    def among(self, players: Ints) -> Floats:
        """The exact covariance matrix of some rated players, against whichever node of each group is held."""
        nodes = self.model.node_of[players]
        return self._matrix[np.ix_(nodes, nodes)]

    def errors_of_effects(self) -> Floats:
        model = self.model
        if self._prefers_matrix:
            variances = self._matrix.diagonal()[model.n_nodes :]
        else:
            variances = np.array(list(map(self._of_contrast, np.eye(len(model.names), model.size, model.n_nodes))))
        errors: Floats = np.sqrt(variances.clip(min=0)) / model.units
        return errors

    @cached_property
    def _origin(self) -> Floats:
        """Each player's share in the mean of their group, or 0 in a group that has anchors to be measured against."""
        ratings = self.ratings
        has_anchors = np.isin(ratings.groups, ratings.groups[list(ratings.model.anchors or ())])
        return np.where(has_anchors, 0, ratings.fitted_prior.shares_of_origin(ratings.groups))[self.model.rated]

    def _mean_of_group(self, values: Floats) -> Floats:
        return sum_by(self.model.groups, self._origin * values)[self.model.groups]

    @cached_property
    def _matrix(self) -> Floats:
        dispersion = self.model.law.dispersion
        return self.information.inverse if dispersion == 1 else dispersion * self.information.inverse

    @cached_property
    def _game_variances(self) -> Floats:
        model = self.model
        if not len(model.design.games):
            return np.empty(0)
        variances = model.law.dispersion * model.slopes.curvature
        variances[: model.design.n_real] *= not model.law.has_shape
        return variances

    @cached_property
    def _scores(self) -> list[Sparse]:
        """What the rows z cannot hold: the rankings, and the games under a law with a shape."""
        model, size = self.model, self.model.size
        parts = [term.pairs.root() for term in model.hessian.terms if isinstance(term, RankingsAt)]
        if not model.law.has_shape:
            return [Sparse(part.indptr, part.indices, part.data, size) for part in parts]
        # A Cholesky factor of each game's curvature in its lead and the shape. The shape's remainders make one row.
        curvature, _, cross, of_shape = (column[: len(model.real)] for column in model.slopes[1:])
        sizes = np.sqrt(curvature.clip(min=1e-300))
        remainder = max(0.0, float((of_shape - (cross / sizes) ** 2).sum())) + model.prior_on_shape()[1]
        return [self._by_row(model.real, sizes, cross / sizes), self._on_shape(remainder)]

    def _by_row(self, games: Games, flows: Floats, shape_flows: Floats | None) -> Sparse:
        return self.model.design.sums(games, flows, shape_flows, np.arange(len(games), dtype=np.int32), len(games))

    def _on_shape(self, variance: float) -> Sparse:
        size = self.model.size
        return Sparse.from_triples(np.array([0]), np.array([size - 1]), np.sqrt([variance]), (1, size))

    def _of_contrast(self, contrast: Floats) -> float:
        response = self.model.solve(contrast)
        total = (self._game_variances * self.model.design.leads(response) ** 2).sum()
        for scores in self._scores:
            total += (Operator(scores).products(response, None)[0] ** 2).sum()
        return float(total)

    def _middle_times(self, x: Floats) -> Floats:
        """M x."""
        design, product = self.model.design, np.zeros(len(x))
        if len(design.games):
            product[: design.size] = design.total(self._game_variances * design.leads(x))
        for scores in map(Operator, self._scores):
            product += scores.products(None, scores.products(x, None)[0])[1]
        return product

    @cached_property
    def _node_variances(self) -> Floats | None:
        """The diagonal of K M K, which is the nodes' covariance if the effects are known; None if it costs too much."""
        inverse = self.information.node_inverse
        return None if inverse is None else self.model.law.dispersion * inverse.diagonal

    def _node_covariances(self, contrast: Floats) -> Floats:
        """K M K times a vector, leaving out any entries of M between groups."""
        assert self.information.node_inverse is not None
        return self.model.law.dispersion * self.information.node_inverse.times(contrast)

    def _by_elimination(self, node_variances: Floats, anchor: int | None) -> Floats:
        """Measure the nodes from their origins, and add the terms of low rank that the effects bring."""
        model, inverse, n = self.model, self.information.node_inverse, self.model.n_players
        assert inverse is not None
        origin = self._origin if anchor is None else 1.0 * (np.arange(n) == anchor)

        def at_origin(values: Floats) -> Floats:
            return sum_by(model.groups, origin * values[:n])[model.groups]

        cross = self._node_covariances(np.pad(origin, (0, model.n_nodes - n)))
        variances = node_variances[:n] - 2 * cross[:n] + at_origin(cross)
        directions, schur = self.information.effects
        if len(directions):
            # With A = S^-1 V, the rest of H^-1 M H^-1 is K M A' V, its transpose, and V' (A M A') V.
            responses = np.einsum("ef,fn", np.linalg.inv(schur), directions)
            pulls = np.array([self._middle_times(row) for row in responses])
            mixed = np.array([inverse.times(row[: model.n_nodes]) for row in pulls])
            shifts, mixed = (np.array([row[:n] - at_origin(row) for row in rows]) for rows in (directions, mixed))
            among_effects = np.einsum("en,fn", responses, pulls)
            variances += (shifts * (2 * mixed + np.einsum("ef,fn", among_effects, shifts))).sum(axis=0)
        if anchor is not None:
            variances[anchor] = 0
        return variances

    def _probe(self, anchor: int | None, seed: int) -> tuple[Floats, float]:
        """Average the squared responses to random gradients g of covariance M.

        Most of a player's response is g / H on the diagonal, whose variance is known, so only the rest is left to
        chance. For Fisher's M the two parts are uncorrelated, and their product need not be sampled either.
        """
        model, n, gradients = self.model, self.model.n_players, self._random_gradients(seed)
        share = 1 - self._origin if anchor is None else np.arange(n) != anchor
        gain = share * ~model.freedom.is_held[:n] / model.hessian.diagonal[:n]
        own = model.design.gram(self._game_variances).diagonal[:n] if len(model.design.games) else np.zeros(n)
        own += sum(sum_by(scores.indices, scores.data**2, n)[:n] for scores in self._scores)
        counts = np.full(n, True) if anchor is None else (model.groups == model.groups[anchor]) & (share > 0)
        (total, squares), n_probes = np.zeros((2, n)), 0
        most_probes = np.clip(
            PROBE_BUDGET / (len(model.design.games) + sum(s.size for s in self._scores) + n), 128, 2048
        )
        while True:
            for _ in range(PROBES_PER_ROUND):
                gradient = next(gradients)
                response, local = model.solve(gradient, 1e-3 / np.sqrt(n)), gain * gradient[:n]
                rest = (
                    response[:n] - (self._mean_of_group(response[:n]) if anchor is None else response[anchor]) - local
                )
                term = rest * rest if self._is_fisher else rest * (rest + 2 * local)
                total, squares, n_probes = total + term, squares + term * term, n_probes + 1
            mean = total / n_probes
            doubt = np.sqrt((squares / n_probes - mean * mean).clip(min=0) / (n_probes - 1))
            variances = np.maximum(gain * gain * own + mean, doubt)
            error = float((doubt / variances.clip(min=1e-300))[counts].max()) / 2
            if error <= WANTED_ACCURACY or n_probes >= most_probes:
                return variances, error

    def _probe_gaps(self, i: Ints, j: Ints) -> Floats:
        total = np.zeros(len(i))
        for gradient in islice(self._random_gradients(0), MOST_SOLVES):
            response = self.model.solve(gradient, 1e-3 / np.sqrt(self.model.n_players))
            total += (response[i] - response[j]) ** 2
        return total / MOST_SOLVES

    def _random_gradients(self, seed: int) -> Iterator[Floats]:
        """Give each game's and each cluster's part of the gradient a random sign."""
        rng, sizes = np.random.default_rng(seed), np.sqrt(self._game_variances)
        operators = list(map(Operator, self._scores))
        while True:
            gradient = np.zeros(self.model.size)
            gradient[: self.model.design.size] = self.model.design.random_total(sizes, rng)
            for scores in operators:
                gradient += scores.products(None, 2.0 * rng.integers(2, size=scores.n_rows) - 1)[1]
            yield gradient


class Sandwich(Covariance):
    """The variances that the differences between units show."""

    _is_fisher = False

    def __init__(self, ratings: "Ratings") -> None:
        super().__init__(Information(ratings, ratings.model.fitted_terms(ratings, may_sum=False)))
        self.sample = EffectiveSample(ratings.comparisons, ratings.groups)

    @cached_property
    def _matrix(self) -> Floats:
        middle = np.pad(self.model.design.gram(self._game_variances).to_array(), (0, int(self.model.law.has_shape)))
        for scores in self._scores:
            middle += Gram(scores).to_array()
        # Beyond a weak link, entries (i, j) and (j, i) carry large errors. Only their sum cancels in a gap's variance.
        product = self.information.inverse @ middle @ self.information.inverse
        return (product + product.T) / 2

    @cached_property
    def _node_variances(self) -> Floats | None:
        inverse = self.information.node_inverse
        return None if inverse is None else inverse.sandwich_diagonal(self._node_terms, self._node_scores)

    def _node_covariances(self, contrast: Floats) -> Floats:
        inverse, scores = self.information.node_inverse, self._node_scores
        assert inverse is not None
        response = inverse.times(contrast)
        terms = [*self._node_terms, *([Gram(scores)] if scores.size else [])]
        return inverse.times(sum((term.times(response) for term in terms), np.zeros(len(response))))

    @cached_property
    def _node_terms(self) -> Sequence[Term]:
        design = self.model.design
        return design.gram(self._game_variances).terms if self._game_variances.any() else []

    @cached_property
    def _node_scores(self) -> Sparse:
        """The nodes' columns of the scores, with a row for each unit and group.

        K has no entries between groups, so those of M between groups bear on no variance within one.
        """
        n, labels = self.model.n_nodes, self.model.freedom.labels
        nodes: list[Ints] = [np.empty(0, np.int32)]
        keys, values, n_rows = [np.empty(0, np.int64)], [np.empty(0)], 0
        for scores in self._scores:
            kept = scores.where(scores.indices < n)
            keys.append((kept.entry_rows().astype(np.int64) + n_rows) * n + labels[kept.indices])
            nodes.append(kept.indices)
            values.append(kept.data)
            n_rows += scores.shape[0]
        distinct, rows = np.unique(np.concatenate(keys), return_inverse=True)
        return Sparse.from_triples(rows, np.concatenate(nodes), np.concatenate(values), (len(distinct), n))

    @cached_property
    def _game_variances(self) -> Floats:
        """Those seen in independent games and expected of virtual ones."""
        model, variances = self.model, super()._game_variances
        if not model.law.has_shape:
            variances[: len(model.real)] = self._is_independent * model.slopes.flow[: len(model.real)] ** 2
            variances[: len(model.real)] /= model.real.weight
        return variances

    @cached_property
    def _is_independent(self) -> Bools:
        """Of the model's real games, which end with the pairs on the ballots."""
        real, ratings = self.model.real, self.ratings
        is_independent: Bools = np.full(len(real), True) if real.cluster is None else real.cluster < 0
        if ratings.comparisons.ballots:
            is_independent[len(within_groups(ratings.comparisons.games, ratings.groups)) :] = False
        return is_independent

    @cached_property
    def _scores(self) -> list[Sparse]:
        """Matrices with a row for each cluster, ballot or component, and under a law with a shape for each game."""
        ratings, model, sample, parts = self.ratings, self.model, self.sample, []
        if model.law.has_shape:
            games = model.real.select(self._is_independent)
            flow, _, shape_flow, *_ = self._slopes(games)
            sizes = np.sqrt(games.weight)
            parts += [self._by_row(games, sizes * flow, sizes * shape_flow), self._on_shape(model.prior_on_shape()[1])]
        observed = replace(ratings.comparisons, games=self.information.terms.games)
        for games, counts in units_of(ratings.comparisons if observed.ballots else observed, ratings.groups):
            if counts is not None:
                games, clusters = games.renumbered(model.node_of), np.asarray(games.cluster)
                (flow, _, shape_flow, *_), sizes = self._slopes(games), games.weight * np.sqrt(counts)[clusters]
                of_shape = sizes * shape_flow if model.law.has_shape else None
                parts.append(model.design.sums(games, sizes * flow, of_shape, clusters, len(counts)))
        if sample.in_doubt.any():
            games = within_groups(self.information.terms.games, ratings.groups)
            rows, first, second = sample.between_components(games)
            games, components = games.select(np.tile(rows, 2)).renumbered(model.node_of), np.append(first, second)
            spreads = np.sqrt(model.law.dispersion * self._slopes(games).curvature / 2)
            flows = np.repeat([1, -1], len(rows)) * games.weight * spreads / sample.component_units[components]
            of_shape = 0 * flows if model.law.has_shape else None
            parts.append(model.design.sums(games, flows, of_shape, components, len(sample.component_units)))
        return [scores for scores in parts if scores.size]

    def _slopes(self, games: Games) -> Slopes:
        """Of one copy of each of some games between nodes."""
        law, ratings = self.model.law, self.ratings
        return law.slopes(law.outcomes(games), ratings.linear_predictor(games.renumbered(self.model.rated)))
