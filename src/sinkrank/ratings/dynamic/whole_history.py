"""Whole-history ratings (Coulom, 2008): Bradley-Terry with a level for each player and date, linked by Brownian motion.

The posterior's Hessian is a Laplacian on those nodes: the games are its edges, a spring joins each date of a player to
the next, and the prior grounds the first. Newton's method solves it by conjugate gradients. The preconditioner is exact
along each player's chain, and adds a coarse correction in time, since the drift of a whole era is the slowest mode.
"""

import math
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.coercion import as_games_in_order
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError
from sinkrank.graph.structure.components import grouped
from sinkrank.linalg._vectors import largest_ratio
from sinkrank.linalg.laplacian._arcs import LOGISTIC, Incidence
from sinkrank.linalg.laplacian.newton import solve_network
from sinkrank.matrix import _entries
from sinkrank.matrix.machine import reserve_blas_memory
from sinkrank.matrix.products._operator import Operator
from sinkrank.ratings.dynamic import _chains
from sinkrank.ratings.dynamic.history import History
from sinkrank.ratings.dynamic.track import track
from sinkrank.ratings.dynamic.trackers import POINTS
from sinkrank.ratings.likelihood import logistic
from sinkrank.ratings.models.model import ACCURACY, Model
from sinkrank.results import Floats, Ints, sum_by
from sinkrank.underflow import allow_underflow

MODEL = Model("whole_history", "Whole-history", gives_odds=True, interval_methods=("posterior",))
N_KNOTS = 24
MAX_CONJUGATE_STEPS = 2000
STIFFEST = 1e8  # a spring beyond this holds its two dates together to within the accuracy
MAX_EXACT = 2500  # nodes whose Hessian is inverted
N_MODES, N_DRAWS = 16, 32
ONLY_DRIFT = dict.fromkeys(
    ["reversion", "game_drift", "learning", "learning_games", "context_deviation", "context_drift", "context_reversion",
     "margin_worth", "margin_power", "result_weight"], 0
)  # fmt: skip


@allow_underflow
def whole_history(games: Any, drift: float | str = "auto", prior: float = 1) -> History:
    """Rate each player on each date on which they played, using later games as well as earlier ones.

    Parameters
    ----------
    games
        A ``Comparisons``, a frame or a path. Without dates, the order of the rows is time.
    drift : float or "auto"
        How far a rating wanders, in Elo points per root year, or per root unit if the dates are plain numbers.
        ``"auto"`` takes the drift under which earlier games best forecast later ones.
    prior : float
        Virtual wins, and as many losses, against a player of 1500 on each player's first date.

    Returns
    -------
    History

    Raises
    ------
    InputError
        If the games have no order, or have teams or covariates.

    Notes
    -----
    It costs about a hundred passes over the games. Gaps between distant eras rest on the prior, which takes newcomers
    to be equally strong in all of them. The standard errors include that doubt. Beyond 2,500 entries they are
    estimated, to about 2%.

    References
    ----------
    R. Coulom, "Whole-History Rating: a Bayesian rating system for players of time-varying strength", Computers and
    Games, 2008.

    Examples
    --------
    >>> games = Comparisons.from_games(["Ann", "Bo"], ["Bo", "Ann"], date=["2020-01-01", "2024-01-01"], weight=5)
    >>> whole_history(games, drift=100).elo.round().tolist()
    [1597.0, 1375.0, 1403.0, 1625.0]
    """
    if not (isinstance(prior, Real) and 1e-6 <= float(prior) <= 1e6):
        raise InputError(f"prior must be a number of virtual wins from 1e-6 to 1e6, not {prior!r}")
    if not (drift == "auto" or (isinstance(drift, Real) and 0 < float(drift) < 1e6)):
        raise InputError(f'drift must be "auto" or a positive number of Elo points, not {drift!r}')
    data = as_games_in_order(games).as_games()
    if not len(data.games):
        raise InputError("there are no games to rate")
    if data.games.covariate_names or data.games.partners is not None:
        raise InputError("whole_history takes neither covariates nor teams; track takes teams")
    points = track(data, advantage=False, **ONLY_DRIFT).parameters["drift"] if drift == "auto" else float(drift)
    unit = dates.YEAR if data.games.has_calendar else 1.0
    posterior = _Posterior(data, (points / POINTS) ** 2 / unit, float(prior))
    levels = solve_network(posterior, np.zeros(len(posterior.times)), ACCURACY)
    errors = _StandardErrors(data, posterior.variance_rate, float(prior), levels)
    return History(MODEL, data, posterior.players, posterior.times, levels, errors, logistic.ELO_MEAN, points)


class _Posterior:
    """Minus the log of the posterior density, as an ``Objective``. The nodes go by player and then by date."""

    def __init__(self, data: Comparisons, variance_rate: float, prior: float) -> None:
        reserve_blas_memory()
        self.variance_rate, self._prior = variance_rate, prior
        self.players, self.times, first, second = _nodes(data)
        n = len(self.times)
        self.wins = replace(data.games, a=first, b=second).tally(n)
        goes_on = self.players[1:] == self.players[:-1]
        self.springs = np.zeros(n)
        self.springs[:-1][goes_on] = np.minimum(1 / (variance_rate * np.diff(self.times)[goes_on]), STIFFEST)
        self.firsts = np.flatnonzero(np.append(True, ~goes_on))
        self._games = Incidence(self.wins.indptr, self.wins.indices)
        self.weights, self.ground = np.empty(self.wins.size), np.zeros(n)
        # Knots at equal numbers of nodes, so that each hat has games under it.
        places = np.unique(np.quantile(self.times[:: 1 + n // 4096], np.linspace(0, 1, N_KNOTS)[1:-1]))
        places = np.unique([self.times.min(), *places, self.times.max() + 1])
        self._knots = (places.searchsorted(self.times, "right") - 1).astype(np.int32)
        self._fractions = (self.times - places[self._knots]) / np.diff(places)[self._knots]
        self._n_knots = len(places)

    def move_to(self, x: Floats) -> Floats:
        self._gradient, self.of_games = self._games.linearise(LOGISTIC, self.wins.data, x, self.weights, None)
        tension = self.springs[:-1] * np.diff(x)
        self._gradient[:-1] += tension
        self._gradient[1:] -= tension
        chances = logistic.chances(x[self.firsts])
        self._gradient[self.firsts] += self._prior * (1 - 2 * chances)
        self.ground[self.firsts] = 2 * self._prior * chances * logistic.chances(-x[self.firsts])
        self._reciprocals, self.chain_variances = _chains.pivots(self.springs, self.of_games + self.ground)
        return self._gradient

    def newton_step(self, accuracy: float) -> tuple[Floats, float]:
        # Far from the answer a rough step will do. Near it, the error of a step is about its reduction times its size.
        size = float(abs(self.along_chains(self._gradient)).max())
        reduction = min(0.05, max(size, 0.01 * accuracy / (size + 1e-300)))
        step, _ = self.solve(self._gradient, reduction)
        return step, 10 * reduction * float(abs(step).max())

    def reach(self, step: Floats) -> float:
        least, greatest = _entries.extremes(step)
        return max(greatest, 0) - min(least, 0)

    def solve(self, b: Floats, reduction: float) -> tuple[Floats, Floats]:
        """Return an x that nearly solves for b, and the residual."""
        x, residual, scale = np.zeros(len(b)), b.copy(), 1 / self.chain_variances
        goal = reduction * largest_ratio(b, scale)
        system = self.weights, self.ground, None, scale, x, residual
        self._games.conjugate_gradients(*system, goal, MAX_CONJUGATE_STEPS, self._preconditioned, self.springs)
        return x, residual

    def along_chains(self, b: Floats) -> Floats:
        """Solve as if each player's opponents were held still."""
        return _chains.solve(self.springs, self._reciprocals, b)

    def _preconditioned(self, residual: Floats) -> Floats:
        x = self.along_chains(residual)
        totals = _chains.onto_hats(self._knots, self._fractions, residual, self._n_knots)
        _chains.add_hats(self._knots, self._fractions, np.einsum("ij,j", self._coarse_inverse, totals), x)
        return x

    @cached_property
    def _coarse_inverse(self) -> Floats:
        """Of the Hessian among the hats. A game joins two nodes of one date, so only springs and the prior count."""
        hessian = _chains.among_hats(self._knots, self._fractions, self.springs, self.ground, self._n_knots)
        return np.linalg.pinv(hessian, hermitian=True).astype(np.float64, copy=False)

    def to_array(self) -> Floats:
        links = self.wins.with_data(self.weights).to_array() + np.diag(self.springs[:-1], 1)
        links += links.T
        hessian: Floats = np.diag(links.sum(axis=1) + self.ground) - links
        return hessian


class _StandardErrors:
    """The roots of the diagonal of the inverse Hessian, worked out when they are first wanted."""

    def __init__(self, data: Comparisons, variance_rate: float, prior: float, levels: Floats) -> None:
        self._problem, self._levels = (data, variance_rate, prior), levels

    @allow_underflow
    def __call__(self) -> Floats:
        posterior = _Posterior(*self._problem)
        posterior.move_to(self._levels)
        if len(self._levels) <= MAX_EXACT:
            return np.sqrt(np.linalg.inv(posterior.to_array()).diagonal().astype(np.float64))
        return np.sqrt(posterior.chain_variances + self._from_opponents(posterior))

    def _from_opponents(self, posterior: _Posterior) -> Floats:
        """By the law of total variance, what remains is the variance of each chain's mean given all the others.

        A solve with a random right side whose covariance is the Hessian draws the levels from the posterior. A few
        slow modes, such as the gap between two leagues, would make a mean of such draws noisy. So those are found
        first and counted exactly, and the draws are cleared of them.
        """
        n, rng = len(self._levels), np.random.default_rng(0)
        tails, heads, reduction = posterior.wins.entry_rows(), posterior.wins.indices, 0.1 / math.sqrt(n)
        games = Operator(posterior.wins.with_data(posterior.weights))

        def noise(weights: Floats) -> Floats:
            return np.asarray(np.sqrt(weights) * (2 * rng.integers(2, size=len(weights), dtype=np.int8) - 1))

        def squared_pull(levels: Floats) -> Floats:
            return posterior.along_chains(np.add(*games.products(levels, levels))) ** 2

        sources = np.array([noise(posterior.of_games + posterior.ground) for _ in range(N_MODES)])
        modes, residuals = map(np.array, zip(*(posterior.solve(source, reduction) for source in sources), strict=True))
        energies, mixtures = np.linalg.eigh(modes @ (sources - residuals).T)
        modes = (mixtures / np.sqrt(energies)).T @ modes  # orthonormal under the Hessian
        total = np.zeros(n)
        for _ in range(N_DRAWS):
            of_games, of_springs = noise(posterior.weights), noise(posterior.springs)
            b = sum_by(tails, of_games, n) - sum_by(heads, of_games, n) + noise(posterior.ground)
            b += of_springs - np.roll(of_springs, 1)
            drawn, residual = posterior.solve(b, reduction)
            total += squared_pull(drawn - np.einsum("m,mn", np.einsum("mn,n", modes, b - residual), modes))
        return np.asarray(total / N_DRAWS + sum(map(squared_pull, modes)))


def _nodes(data: Comparisons) -> tuple[Ints, Floats, Ints, Ints]:
    """Each node's player and date, and the two nodes of each game."""
    games, times = data.games, data.times()
    by_date = np.argsort(times, kind="stable")
    sides = np.column_stack([games.a[by_date], games.b[by_date]]).ravel()
    order = grouped(sides, len(data.names))[1]
    players, rows = sides[order], by_date[order >> 1]
    dated = times[rows]
    is_new = np.append(True, (players[1:] != players[:-1]) | (dated[1:] != dated[:-1]))
    nodes = np.empty((2, len(games)), np.int32)
    nodes[order & 1, rows] = is_new.cumsum(dtype=np.int32) - 1
    return players[is_new], dated[is_new], nodes[0], nodes[1]
