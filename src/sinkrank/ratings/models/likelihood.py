"""Bradley-Terry with effects: a's log-odds in a game are ``level[a] - level[b] + effects @ covariates``.

The Hessian is a Laplacian with a narrow border, so a Newton step is a Laplacian solve for each effect and one more.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, NoSolutionError, NotUniqueError
from sinkrank.matrix import Dense
from sinkrank.matrix import Sparse
from sinkrank.matrix import validation
from sinkrank.matrix.machine import reserve_blas_memory
from sinkrank.ratings.models import _likelihood
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.rows import chances_of, design_of, log_odds_of, within_groups
from sinkrank.ratings.models.formulas import ACCURACY, matches
from sinkrank.data.games import Games
from sinkrank.data.groups import connected_groups, group_sizes
from sinkrank.results import Floats, Ints, sum_by
from sinkrank.linalg.laplacian.solver import Laplacian
from sinkrank.linalg.laplacian.newton import is_swamped, minimize

MAX_STEPS = 300
USUAL_STEPS = 8  # a fit that takes more may be running away
MODEST = 4  # a step that is bound to reach no further is not measured game by game
CERTAIN = 40  # log-odds at which a chance rounds to 1
SETTLING = 1e-3  # a step longer than this is never the last
NEGLIGIBLE = 1e-10
REDUCTION = 1e-9


class Curvature(NamedTuple):
    """The sum over games of a weight times z z', where z is 1 at a, -1 at b and then the covariates."""

    pairs: Sparse
    border: Floats
    corner: Floats

    def to_array(self) -> Floats:
        n, rows, cols = self.pairs.shape[0], self.pairs.entry_rows(), self.pairs.indices
        array = np.diag(np.append(matches(self.pairs), self.corner.diagonal()))
        array[rows, cols] = array[cols, rows] = -self.pairs.data
        array[n:, :n], array[:n, n:], array[n:, n:] = self.border, self.border.T, self.corner
        return array


class Likelihood:
    """Minus the log-likelihood of the games within groups, as an ``Objective``.

    A point holds the levels of the ``rated`` players, of each group's virtual player if there is a prior, and then the
    effects, each in ``units`` that keep its covariate within 1. ``games`` ends with the virtual ones, after ``n_real``.
    ``ridge`` is the precision of a normal prior on the effects.
    """

    def __init__(self, games: Games, labels: Ints, prior: float, advantage: bool, ridge: float = 0.0) -> None:
        reserve_blas_memory()
        self.names = ["the advantage"] * advantage + [f"covariate {name!r}" for name in games.covariate_names]
        self.rated = np.flatnonzero(group_sizes(labels) > 1)
        self.groups = np.unique(labels[self.rated], return_inverse=True)[1]
        self.n_players, self.ridge, self._steps = len(self.rated), ridge, 0
        self._needs_flows, self._judged_at = False, np.full(1, np.inf)
        games = within_groups(games, labels)
        self.design, self.n_real = design_of(games, advantage), len(games)
        ends = (validation.extremes(Dense(row[None])) for row in self.design)
        largest = np.array([max(-least, greatest) for least, greatest in ends])
        self.units = np.where(largest > 0, largest, 1.0).clip(min=1e-300)
        self.games, self.labels = Games(games.a, games.b, games.result, games.weight), self.groups
        self.node_of = np.full(len(labels), -1, np.int32)
        self.node_of[self.rated] = players = np.arange(self.n_players, dtype=np.int32)
        if self.n_players < len(labels):
            self.games = self.games.renumbered(self.node_of)
        if prior and self.n_players:
            hubs, each = (self.n_players + self.groups).astype(np.int32), np.ones(self.n_players)
            self.games = self.games.followed_by(Games(players, hubs, each / 2, 2.0 * prior * each))
            self.design = np.pad(self.design, ((0, 0), (0, self.n_players)))
            self.labels = np.append(self.groups, np.arange(self.groups.max() + 1))
        self.n_nodes, self.size = len(self.labels), len(self.labels) + len(self.names)

    @cached_property
    def regression(self) -> _likelihood.Regression:
        games = self.games
        return _likelihood.Regression(games.a, games.b, games.result, self.design, 1 / self.units, self.n_nodes)

    @cached_property
    def pairing(self) -> tuple[Sparse, Ints]:
        """The number of games of each pair, with the lower node as the row, and each game's entry among those."""
        ends = np.minimum(self.games.a, self.games.b), np.maximum(self.games.a, self.games.b)
        pairs = Sparse.from_triples(*ends, self.games.weight, (self.n_nodes, self.n_nodes))
        return pairs, _likelihood.locate(pairs.indptr, pairs.indices, *ends)

    def point(self, levels: Floats, effects: Floats) -> Floats:
        """The point for the players' levels, with each virtual player where it wins half of its games."""
        own, hubs = levels[self.rated], np.empty(0)
        if self.n_nodes > self.n_players:
            low, high = (np.full(self.n_nodes - self.n_players, end) for end in (own.min(), own.max()))
            while (high - low).max() > ACCURACY:
                hubs = (low + high) / 2
                is_low = np.bincount(self.groups, np.tanh((own - hubs[self.groups]) / 2)) > 0
                low, high = np.where(is_low, hubs, low), np.where(is_low, high, hubs)
            hubs = (low + high) / 2
        return np.concatenate([own, hubs, effects * self.units])

    def centred(self, x: Floats) -> Floats:
        """The players' part of x, less the mean of each one's group."""
        own = x[: self.n_players]
        centred: Floats = own - (np.bincount(self.groups, own) / np.bincount(self.groups))[self.groups]
        return centred

    def log_odds(self, x: Floats) -> Floats:
        return log_odds_of(self.games, self.design, x, x[self.n_nodes :] / self.units)

    def variances(self, x: Floats, n_observed: int) -> Floats:
        """The variance of each row's score: as observed for the first so many, and as expected at x for the rest."""
        return self.regression.variances(self.games.weight, x, n_observed)

    def curvature(self, weights: Floats, x: Floats | None = None) -> tuple[Floats, Curvature]:
        """The slope and curvature at x of games with these weights or, without x, the sum of the weights times z z'."""
        pairs, places = self.pairing
        downhill, on_pairs, border, corner = self.regression.derivatives(weights, x, places, pairs.size)
        return downhill, Curvature(pairs.with_data(on_pairs), border, corner)

    def move_to(self, x: Floats) -> Floats:
        self._x, (self._downhill, self.hessian) = x, self.curvature(self.games.weight, x)
        self._downhill[self.n_nodes :] -= self.ridge * x[self.n_nodes :]
        self._schur: tuple[Floats, Floats] | None = None
        self._is_weighted = False
        return self._downhill

    def solve(self, b: Floats, reduction: float = REDUCTION) -> Floats:
        """Solve with the Hessian at the current point, for a b whose nodes sum to zero in each group."""
        return self._with_effects(b, self._laplacian.solve(b[: self.n_nodes], reduction))

    def schur_complement(self) -> tuple[Floats, Floats]:
        """How the levels would imitate each effect, and the curvature that is left for the effects."""
        if self._schur is None:
            _, border, corner = self.hessian
            if self._needs_flows:
                scaled = self.design / self.units[:, None]
                solved = list(map(self._solve_flows, scaled * self.variances(self._x, n_observed=0)))
            else:
                solved = [self._laplacian.solve(row, REDUCTION) for row in border]
            responses = np.reshape(solved, border.shape)
            self._schur = responses, corner - np.einsum("en,fn", border, responses) + self.ridge * np.eye(len(corner))
        return self._schur

    def find_weak_links(self) -> bool:
        """Whether sums at the nodes turn out to bury the games across some link. If so, later solves use flows."""
        if self._needs_flows or abs(self._x - self._judged_at).max() <= 1:
            return False
        self._needs_flows, self._judged_at = is_swamped(self._laplacian.conditioning()[1], ACCURACY), self._x
        self._schur = None if self._needs_flows else self._schur
        return self._needs_flows

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        # Links are judged at the start and near the end. In between, a fit that is running away makes them all weak.
        if not self._steps:
            self.find_weak_links()
        if self.ridge == 0 and (flat := self.flat_direction()) is not None:
            raise self._separation(flat) if self._steps else self.collinearity(flat)
        step, self._steps = self._step(), self._steps + 1
        if abs(step).max() < SETTLING and self.find_weak_links():
            step = self._step()
        if self.ridge == 0 and self._steps > USUAL_STEPS:
            for direction in (step, self._x):
                if self._separates(direction):
                    raise self._separation(direction)
        return step, 1e-3 * float(abs(step).max())

    def reach(self, step: Floats) -> float:
        bound = float(np.ptp(step[: self.n_nodes]) + abs(step[self.n_nodes :]).sum())
        if bound <= MODEST:
            return bound
        # A result that is already likely only loses curvature by becoming more so, and a certain one has none to lose.
        sides = (self.games.result == 1) * 1.0 - (self.games.result == 0)
        lead, change = self.log_odds(self._x) * sides, self.log_odds(step)
        fall = np.minimum(lead, CERTAIN) - (lead + change * sides)
        return max(1.0, float(np.where(lead > 0, fall, abs(change)).max()))

    def flat_direction(self) -> Floats | None:
        """A change of the effects, and of the levels with them, that the likelihood barely notices."""
        responses, schur = self.schur_complement()
        sizes = np.sqrt(self.hessian.corner.diagonal().clip(min=1e-300))
        values, vectors = np.linalg.eigh(schur / sizes / sizes[:, None])
        if values[0] > NEGLIGIBLE:
            return None
        effects = np.where(abs(vectors[:, 0]) > 1e-4, vectors[:, 0] / sizes, 0)
        return np.append(-effects @ responses, effects) / float(abs(effects).max())

    def collinearity(self, direction: Floats) -> NotUniqueError:
        names, moves_players = self._involved(direction)
        if moves_players:
            cause = "a change in the players' ratings would explain the same games, as when one player is always first"
        else:
            cause = "it is zero in every game that counts" if len(names) == 1 else "one is a combination of the others"
        return NotUniqueError(f"the games cannot identify {' and '.join(names)}: {cause}. Leave one effect out")

    def _step(self) -> Floats:
        if not self._needs_flows:
            return self.solve(self._downhill)
        games, log_odds = self.games, self.log_odds(self._x)
        surprises = games.result * chances_of(-log_odds) - (1 - games.result) * chances_of(log_odds)
        return self._with_effects(self._downhill, self._solve_flows(games.weight * surprises))

    def _with_effects(self, b: Floats, nodes: Floats) -> Floats:
        """The solution for b, from the one in which the effects are held still."""
        responses, schur = self.schur_complement()
        effects = np.linalg.solve(schur, b[self.n_nodes :] - np.einsum("en,n", responses, b[: self.n_nodes]))
        return np.append(nodes - np.einsum("e,en", effects, responses), effects)

    def _solve_flows(self, flows: Floats) -> Floats:
        """The nodes' response to a flow from a to b in each game."""
        pairs, places = self.pairing
        upward = sum_by(places, np.where(self.games.a < self.games.b, flows, -flows), pairs.size)
        return self._laplacian.solve_flows(self.hessian.pairs.data, upward)

    def _separation(self, direction: Floats) -> NoSolutionError:
        names, moves_players = self._involved(direction)
        return NoSolutionError(
            f"there is no finite estimate of {' and '.join(names)}: "
            + ("with the ratings, " if moves_players else "")
            + "the games affected are predicted perfectly, as when the first player always wins. Leave one effect out"
            + (", or give a prior" if moves_players else "")
        )

    def _involved(self, direction: Floats) -> tuple[list[str], bool]:
        effects = abs(direction[self.n_nodes :])
        names = [name for name, size in zip(self.names, effects, strict=True) if size >= 1e-4 * effects.max()]
        return names, bool(abs(self.centred(direction)).max() > 1e-4 * effects.max())

    def _separates(self, direction: Floats) -> bool:
        """Whether going this way for ever makes some results certain and none less likely."""
        change = self.log_odds(direction)
        harm = np.maximum(-change * (self.games.result > 0), change * (self.games.result < 1))
        return bool(harm.max() < NEGLIGIBLE * abs(change).max())

    @property
    def _laplacian(self) -> Laplacian:
        """The nodes' part of the Hessian at the current point."""
        if not self._is_weighted:
            self._solver.set_weights(self.hessian.pairs.data, matches(self.hessian.pairs))
            self._is_weighted = True
        return self._solver

    @cached_property
    def _solver(self) -> Laplacian:
        pairs = self.pairing[0]
        return Laplacian(pairs, matches(pairs), self.labels if self.labels.any() else None)


def count_effects(data: Comparisons, method: str, advantage: bool) -> int:
    """Count the advantage and the covariates to fit. Raises if the method or the data cannot have them."""
    if not isinstance(advantage, bool | np.bool_):
        raise InputError(f"advantage must be True or False, not {advantage!r}; its size is estimated")
    names = data.games.covariate_names
    if method != "bradley_terry" and (advantage or names):
        what = "advantage=True" if advantage else f"the covariates {list(names)}"
        raise InputError(f"only bradley_terry can fit {what}; leave that out to rate by {method}")
    if advantage and (data.ballots or not data.games.has_sides):
        raise InputError(
            "advantage=True needs games that say who was at home or first; matrices, ballots, lists of winners and "
            "losers, and logs of a team and its opponents do not"
        )
    return int(advantage) + len(names)


def fit_effects(
    games: Games,
    labels: Ints,
    prior: float,
    advantage: bool,
    start: tuple[Floats, Floats] | None = None,
    ridge: float = 0.0,
) -> tuple[Floats, Floats]:
    """Return the levels, with mean zero in each group, and the effects, the advantage first."""
    model = Likelihood(games, labels, prior, advantage, ridge)
    if not ridge and (prior or not model.n_players):
        _check_identified(within_groups(games, labels), len(labels), advantage)
    x = np.zeros(model.size) if start is None else model.point(*start)
    x, steps, has_converged = minimize(model, x, ACCURACY, MAX_STEPS)
    if not has_converged:
        raise ConvergenceError(
            f"the fit of {' and '.join(model.names)} did not settle in {steps} steps; the games barely identify it"
        )
    levels = np.where(labels >= 0, 0.0, np.nan)
    levels[model.rated] = model.centred(x)
    return levels, x[model.n_nodes :] / model.units


def _check_identified(games: Games, n_players: int, advantage: bool) -> None:
    """A prior would settle on some value for an effect about which the games say nothing, so ask the games alone."""
    model = Likelihood(games, connected_groups(games.tally(n_players)).labels, 0, advantage)
    if not model.n_players:
        raise NotUniqueError(f"no games within a group bear on {' and '.join(model.names)}")
    model.move_to(np.zeros(model.size))
    model.find_weak_links()
    if (flat := model.flat_direction()) is not None:
        raise model.collinearity(flat)
