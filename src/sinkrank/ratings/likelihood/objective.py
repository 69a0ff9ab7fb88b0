"""Minus the log-likelihood of games and rankings, as an objective for Newton's method.

The Hessian is a block over the nodes with a narrow border, so a Newton step is a solve with that block for each effect
and one more.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sinkrank.data.ballots import Ballots
from sinkrank.data.games import NO_GAMES, Games
from sinkrank.data.groups import group_sizes
from sinkrank.data.rows import within_groups
from sinkrank.linalg._vectors import largest_ratio
from sinkrank.linalg.laplacian.newton import is_swamped
from sinkrank.matrix.machine import reserve_blas_memory
from sinkrank.ratings.likelihood import identification
from sinkrank.ratings.likelihood.curvature import ConjugateGradients, Curvature, Freedom, LaplacianSolver
from sinkrank.ratings.likelihood.design import Design
from sinkrank.ratings.likelihood.draws import DrawLaw
from sinkrank.ratings.likelihood.laws import LOGISTIC, Law, Slopes
from sinkrank.ratings.likelihood.rankings import rankings_within
from sinkrank.results import Floats, Ints, sum_by

ACCURACY = 1e-9  # a tenth of what is promised
USUAL_STEPS = 8  # a fit that takes more may be running away
MODEST = 4  # a step that is bound to reach no further is not measured game by game
SETTLING = 1e-3  # a step longer than this is never the last
REDUCTION = 1e-9
NEAR = 1e-5  # the scaled gradient below which a step is solved in full
ROUNDING = 1e-14  # of a scaled gradient
_DRAWN = replace(NO_GAMES, result=np.full(1, 0.5))  # as every virtual game is


class Terms(NamedTuple):
    """What a likelihood is made of. ``anchors`` maps some players to the levels at which they are held."""

    games: Games
    law: Law = LOGISTIC
    advantage: bool = False
    ballots: Sequence[Ballots] = ()
    anchors: dict[int, float] | None = None


class Likelihood:
    """Only what lies within the groups counts. ``ridge`` is the precision of a normal prior on the effects.

    A point holds the levels of the ``rated`` players and of the virtual ones, which are the nodes; then the effects,
    in the ``units`` of the design; and last the law's shape, if it has one.

    A prior gives each player virtual draws with their group's virtual player. It also adds a draw and a decisive game
    between equals, so that the shape is finite. Where teams differ in size, the levels have a meaningful zero, and the
    virtual player draws with one more who is held there.
    """

    def __init__(self, terms: Terms, labels: Ints, prior: float | Floats, ridge: float = 0.0) -> None:
        reserve_blas_memory()
        self.law, self.ridge, self._steps = terms.law, ridge, 0
        self.names = ["the advantage"] * terms.advantage + [f"covariate {c!r}" for c in terms.games.covariate_names]
        self.names += ["the chance of a draw"] * self.law.has_shape
        self.rated = np.flatnonzero(group_sizes(labels) > 1)
        self.groups = np.unique(labels[self.rated], return_inverse=True)[1]
        self.n_players = len(self.rated)
        self.node_of = np.full(len(labels), -1, np.int32)
        self.node_of[self.rated] = np.arange(self.n_players, dtype=np.int32)
        self.real = within_groups(terms.games, labels)
        if self.n_players < len(labels):
            self.real = self.real.renumbered(self.node_of)
        virtual_wins = np.broadcast_to(prior, len(labels))[self.rated]
        self._shape_prior = min(1.0, float(virtual_wins.max(initial=0)))
        virtual = self._add_virtual_players(virtual_wins, terms.anchors or {})
        self.design = Design(self.real, virtual, terms.advantage, self.n_nodes)
        self.rankings = rankings_within(terms.ballots, labels, self.node_of, self.n_nodes)
        self.size = self.n_nodes + len(self.names)
        self.has_laplacian = self.design.is_pairwise and not self.rankings
        self.is_plain = self.has_laplacian and self.law == LOGISTIC
        self._needs_flows, self._judged_at = False, np.full(1, np.inf)

    def _add_virtual_players(self, virtual_wins: Floats, anchors: dict[int, float]) -> Games:
        """Lay out the nodes, say which can move, and return the virtual games."""
        self._with_prior = np.flatnonzero(virtual_wins > 0).astype(np.int32)
        hub_groups, self._hub_of = np.unique(self.groups[self._with_prior], return_inverse=True)
        is_floating = np.ones(int(self.groups.max(initial=-1)) + 1, bool)
        is_floating[self.groups[self.real.a[self.real.uneven_rows()]]] = False
        tied_hubs = np.flatnonzero(~is_floating[hub_groups] & (not anchors))
        labels = np.concatenate([self.groups, hub_groups, hub_groups[tied_hubs]])
        self.n_hubs, self.n_nodes = len(hub_groups), len(labels)
        zeros = np.arange(self.n_players + self.n_hubs, self.n_nodes)
        self.held = np.full(self.n_nodes, np.nan)
        self.held[zeros] = 0
        for player, level in anchors.items():
            if (node := self.node_of[player]) >= 0:
                self.held[node], is_floating[labels[node]] = level, False
        self.freedom = Freedom(labels, ~np.isnan(self.held), is_floating)
        if not self.n_hubs:
            return NO_GAMES
        first = np.append(self._with_prior, self.n_players + tied_hubs).astype(np.int32)
        second = np.append(self.n_players + self._hub_of, zeros).astype(np.int32)
        weights = 2.0 * np.append(virtual_wins[self._with_prior], np.ones(len(zeros)))
        return Games(first, second, np.full(len(first), 0.5), weights)

    @property
    def units(self) -> Floats:
        """The derivative of each entry after the nodes with respect to the effect, or chance, that it stands for."""
        law = self.law
        return np.append(self.design.units, law.shape_per_draw) if isinstance(law, DrawLaw) else self.design.units

    def point(self, levels: Floats, effects: Floats) -> Floats:
        """The point for the players' levels and the law's own shape, with each virtual player at its best."""
        x = np.zeros(self.size)
        x[: self.n_players] = levels[self.rated]
        x[: self.n_nodes] = np.where(self.freedom.is_held, self.held, x[: self.n_nodes])
        x[self.n_nodes : self.design.size] = effects[: len(self.design.units)] * self.design.units
        if isinstance(self.law, DrawLaw):
            x[-1] = self.law.shape
        if self.n_hubs:
            x[self.n_players :][: self.n_hubs] = self._best_hubs(x)
        return x

    def _best_hubs(self, x: Floats) -> Floats:
        """Bisect for the level at which each virtual player scores as expected."""
        own, law = x[self._with_prior], self.law.of_virtual_games
        low, high = (np.full(self.n_hubs, end) for end in (own.min(), own.max()))
        while (high - low).max() > ACCURACY * max(1, abs(high).max()):
            hubs = (low + high) / 2
            is_low = np.bincount(self._hub_of, law.slopes(law.outcomes(_DRAWN), own - hubs[self._hub_of]).flow) < 0
            low, high = np.where(is_low, hubs, low), np.where(is_low, high, hubs)
        middle: Floats = (low + high) / 2
        return middle

    def centred(self, x: Floats) -> Floats:
        """The players' part of x, less the mean of each group that floats."""
        own = x[: self.n_players]
        means = np.bincount(self.groups, own) / np.bincount(self.groups) * self.freedom.is_floating
        centred: Floats = own - means[self.groups]
        return centred

    def move_to(self, x: Floats) -> Floats:
        self._slopes: Slopes | None = None
        self._schur: tuple[Floats, Floats] | None = None
        self.x, self._is_solver_current = x, False
        if isinstance(self.law, DrawLaw):
            self.law = replace(self.law, shape=float(x[-1]))
        if self.is_plain:
            gradient, self.hessian = self.design.logistic_derivatives(self.design.games.weight, x)
        else:
            gradient, self.hessian = self._derivatives()
        effects = slice(self.n_nodes, self.design.size)
        gradient[effects] -= self.ridge * x[effects]
        gradient[: self.n_nodes][self.freedom.is_held] = 0
        self._gradient = gradient
        return gradient

    @property
    def slopes(self) -> Slopes:
        """Of each row of the design at the current point, times its weight."""
        if self._slopes is None:
            games, n_real = self.design.games, self.design.n_real
            leads, weights = self.design.leads(self.x), np.broadcast_to(games.weight, len(games))
            columns = self.law.slopes(self.law.outcomes(self.real), leads[:n_real])[: 5 if self.law.has_shape else 2]
            if n_real < len(games):
                law, blank = self.law.of_virtual_games, np.zeros(len(games) - n_real)
                virtual = *law.slopes(law.outcomes(_DRAWN), leads[n_real:])[:2], blank, blank, blank
                columns = tuple(map(np.append, columns, virtual))
            self._slopes = Slopes(*(weights * column for column in columns))
        return self._slopes

    def prior_on_shape(self) -> tuple[float, float]:
        """The slope and curvature in the shape of the virtual games between equals."""
        equals = self.law.slopes(np.array([0.5, 1]), np.zeros(2))
        flow, curvature = (float(np.sum(column)) for column in (equals.shape_flow, equals.shape_curvature))
        return self._shape_prior * flow, self._shape_prior * curvature

    def _derivatives(self) -> tuple[Floats, Curvature]:
        design, n = self.design, self.n_nodes
        gradient, (terms, border, corner) = np.zeros(design.size), Curvature([], np.zeros((0, n)), np.zeros((0, 0)))
        if len(design.games) or not self.rankings:
            gradient, (terms, border, corner) = design.total(self.slopes.flow), design.gram(self.slopes.curvature)
        if self.law.has_shape:
            slopes, (flow, curvature) = self.slopes, self.prior_on_shape()
            row = np.append(design.total(slopes.cross), np.sum(slopes.shape_curvature) + curvature)
            gradient = np.append(gradient, np.sum(slopes.shape_flow) + flow)
            border, corner = np.vstack([border, row[:n]]), np.pad(corner, (0, 1))
            corner[-1] = corner[:, -1] = row[n:]
        for rankings in self.rankings:
            term = rankings.at(self.x[:n])
            gradient[:n] += term.gradient
            terms = [*terms, term]
        return gradient, Curvature(terms, border, corner)

    def solve(self, b: Floats, reduction: float = REDUCTION) -> Floats:
        """Solve with the Hessian at the current point, for a b whose nodes sum to zero in each floating group."""
        return self._with_effects(b, self.solver.solve(b[: self.n_nodes], reduction))

    def schur_complement(self, reduction: float = REDUCTION) -> tuple[Floats, Floats]:
        """How the levels would imitate each effect, and the curvature that is left for the effects."""
        if self._schur is None:
            design, (_, border, corner) = self.design, self.hessian
            if self._needs_flows:
                flows = list(design.columns / design.units[:, None] * self.slopes.curvature)
                solved = list(map(self._solve_flows, flows + [self.slopes.cross] * self.law.has_shape))
            else:
                solved = [self.solver.solve(row, reduction) for row in border]
            responses = np.reshape(solved, border.shape)
            ridge = np.diag(self.ridge * (np.arange(len(corner)) < len(design.units)))
            self._schur = responses, corner - np.einsum("en,fn", border, responses) + ridge
        return self._schur

    def find_weak_links(self) -> bool:
        """Whether sums at the nodes turn out to bury the games across some link. If so, later solves use flows."""
        if self._needs_flows or abs(self.x - self._judged_at).max() <= 1 or self.freedom.is_held.any():
            return False
        if isinstance(solver := self.solver, LaplacianSolver):
            self._needs_flows, self._judged_at = is_swamped(solver.laplacian.conditioning()[1], ACCURACY), self.x
        self._schur = None if self._needs_flows else self._schur
        return self._needs_flows

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        # Links are judged at the start and near the end. In between, a fit that is running away makes them all weak.
        if not self._steps:
            self.find_weak_links()
        reduction, is_in_full = self._forcing()
        if not is_in_full and self._steps >= bool(len(self.design.units)):  # the first step tests the effects closely
            self.schur_complement(min(reduction, 0.01))
        if self.ridge == 0 and (flat := identification.flat_direction(self)) is not None:
            raise (identification.separation if self._steps else identification.collinearity)(self, flat)
        step, self._steps = self._step(reduction), self._steps + 1
        if abs(step).max() < SETTLING and self.find_weak_links():
            step = self._step(reduction)
        if self.ridge == 0 and self._steps > USUAL_STEPS and not self.rankings:
            for direction in (step, self.x):
                if identification.separates(self, direction):
                    raise identification.separation(self, direction)
        return step, (1e-3 if self.has_laplacian else 1e-4) * float(abs(step).max()) if is_in_full else np.inf

    def reach(self, step: Floats) -> float:
        design, law = self.design, self.law
        if law.reads_margins:
            return 0.0
        of_shape = law.shape_reach(float(step[-1])) if isinstance(law, DrawLaw) else 0.0
        spread = float(np.ptp(step[: self.n_nodes]))
        bound = spread + float(abs(step[self.n_nodes : design.size]).sum())
        if design.games.partners is None and bound <= MODEST:
            return bound + of_shape
        of_games = law.reach(design.games.result, design.leads(self.x), design.leads(step))
        return max(min(1.0, bound), of_games, spread * bool(self.rankings)) + of_shape

    @property
    def solver(self) -> LaplacianSolver | ConjugateGradients:
        """For the nodes' block of the Hessian at the current point."""
        if not self._is_solver_current:
            self._solver.set(self.hessian)
            self._is_solver_current = True
        return self._solver

    @cached_property
    def _solver(self) -> LaplacianSolver | ConjugateGradients:
        if self.has_laplacian:
            return LaplacianSolver(self.design.pairing[0], self.freedom)
        return ConjugateGradients(self.freedom)

    def _forcing(self) -> tuple[float, bool]:
        """How closely to solve this step, and whether that is in full. Far from the end, rough will do."""
        slope = largest_ratio(self._gradient[: self.n_nodes], self.hessian.diagonal.clip(min=1e-300))
        if slope > NEAR and not (isinstance(self._solver, LaplacianSolver) and self._solver.laplacian.is_direct):
            return min(0.1, slope), False
        return REDUCTION if self.has_laplacian else ROUNDING / max(slope, 1e3 * ROUNDING), True

    def _step(self, reduction: float) -> Floats:
        if self._needs_flows:
            return self._with_effects(self._gradient, self._solve_flows(self.slopes.flow))
        return self.solve(self._gradient, reduction)

    def _with_effects(self, b: Floats, nodes: Floats) -> Floats:
        """The solution for b, from the one in which the effects are held still."""
        if not self.names:
            return nodes
        responses, schur = self.schur_complement()
        effects = np.linalg.solve(schur, b[self.n_nodes :] - np.einsum("en,n", responses, b[: self.n_nodes]))
        return np.append(nodes - np.einsum("e,en", effects, responses), effects)

    def _solve_flows(self, flows: Floats) -> Floats:
        """The nodes' response to a flow from a to b in each game."""
        (pairs, places), games, solver = self.design.pairing, self.design.games, self.solver
        assert isinstance(solver, LaplacianSolver)
        upward = sum_by(places, np.where(games.a < games.b, flows, -flows), pairs.size)
        return solver.laplacian.solve_flows(solver.weights, upward)
