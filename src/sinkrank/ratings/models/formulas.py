"""Each method's formula for one connected group (González-Díaz et al. 2013, section 2; Smith 2005, section 6).

With A the results, M = A + A' counts the matches, m its row sums, and C = diag(m) - M is their Laplacian.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from sinkrank.errors import ConvergenceError, InputError
from sinkrank.graph.structure.components import connected_labels
from sinkrank.linalg.laplacian._arcs import LOGISTIC, SPRING, SQUARED_ERROR
from sinkrank.linalg.laplacian.newton import Network, solve_network
from sinkrank.linalg.options import MAX_FILLED, Goal
from sinkrank.markov.equilibrium import equilibrium
from sinkrank.markov.pagerank import solve_pagerank
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.products._operator import Operator
from sinkrank.ratings.models import _strengths
from sinkrank.ratings.models.hub import log_factors_by_hub, log_perron_by_hub
from sinkrank.results import Floats
from sinkrank.scaling.kernels import Kernel
from sinkrank.scaling.search import Scaling, Settings
from sinkrank.spectral.problem import PerronProblem

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

ACCURACY = 1e-9  # what the solvers are asked for; a tenth of what is promised
DAMPING = 0.85


def matches(wins: Sparse) -> Floats:
    won, lost = Operator(wins).sums()
    return won + lost


def score(wins: Sparse) -> Floats:
    won, lost = Operator(wins).sums()
    return won / (won + lost)


def net_score(wins: Sparse) -> Floats:
    won, lost = Operator(wins).sums()
    return won - lost


def net_score_rounding(ratings: "Ratings") -> float:
    """Net scores are sums of results, on their scale and exact but for rounding."""
    return 1e-14 * float(ratings.games.max(initial=0))


def neustadtl(wins: Sparse) -> Floats:
    """A s / m, for the scores s."""
    return Operator(wins).products(score(wins), None)[0] / matches(wins)


def buchholz(wins: Sparse) -> Floats:
    """M s / m + s."""
    scores = score(wins)
    beaten, beaten_by = Operator(wins).products(scores, scores)
    return (beaten + beaten_by) / matches(wins) + scores


def bradley_terry(wins: Sparse) -> Floats:
    """The log strengths under which the results are most likely."""
    wins = _near_one(wins)
    start, played = _strengths.first_estimate(wins)
    return solve_network(Network(LOGISTIC, wins, played), start, ACCURACY)


def least_squares(wins: Sparse) -> Floats:
    """C x = the net scores: each win asks for a gap of 1."""
    wins = _near_one(wins)
    return solve_network(Network(SQUARED_ERROR, wins, matches(wins)), np.zeros(wins.shape[0]), ACCURACY)


def recursive_buchholz(wins: Sparse) -> Floats:
    """x = M x / m + s - 1/2, which is C x = half the net scores (their proposition 3.1)."""
    return least_squares(wins) / 2


def recursive_performance(wins: Sparse) -> Floats:
    """x = M x / m + c, where c is the log-odds of the score less its mean over matches; that is, C x = m c."""
    wins = _near_one(wins)
    won, lost = Operator(wins).sums()
    fractions, powers = np.frexp([won, lost])  # the ratio could overflow, and large logs would cancel
    played, log_odds = won + lost, np.log(fractions[0] / fractions[1]) + math.log(2) * (powers[0] - powers[1])
    network = Network(SPRING, wins, played, played * (log_odds - (played * log_odds).sum() / played.sum()))
    x = solve_network(network, np.zeros(len(played)), ACCURACY)
    least, greatest = validation.extremes(wins)
    if least < 1e-6 * greatest and 1e-16 * network.noise_growth > ACCURACY * max(1, abs(x).max()):
        raise ConvergenceError("the games link some players so weakly that rounding in the scores decides the ratings")
    return x


def row_sum(wins: Sparse, epsilon: float | None = None) -> Floats:
    """(I + e C) x = (1 + h n e) net scores, over h (n - 1), where h is the most matches of any pair.

    By default e is 1 / (h (n - 2)). The identity is a spring of stiffness 1 / e from each player to a hub,
    which settles at the mean, 0.
    """
    n, ends = wins.shape[0], (wins.entry_rows(), wins.indices)
    most = validation.extremes(Sparse.from_triples(np.minimum(*ends), np.maximum(*ends), wins.data, wins.shape))[1]
    wins = wins.with_data(wins.data / most)
    stiffness = max(n - 2, 1) if epsilon is None else min(max(1 / epsilon / most, 1e-100), 1e100)
    unit = matches(wins).max() / (n - 1)
    springs = wins.with_hub(stiffness / 2)
    supplies = np.append(net_score(wins) * ((stiffness + n) / (n - 1) / unit), 0)
    x = solve_network(Network(SPRING, springs, matches(springs), supplies), np.zeros(n + 1), ACCURACY)
    values: Floats = unit * x[:n]
    return values


def row_sum_accuracy(ratings: "Ratings") -> float:
    """Row sums shrink as the schedule thins."""
    return 10 * ACCURACY * min(1.0, max(float(np.nanmax(abs(ratings.levels), initial=0)), 1 / max(len(ratings), 1)))


def colley(wins: Sparse) -> Floats:
    """(2 I + C) x = 1 + half the net scores: Laplace's rule, with each opponent counted at their own rating.

    Less a half, x solves the same system without the 1, where 2 I is a spring of stiffness 2 to a hub at 0.
    """
    springs, supplies = wins.with_hub(1), np.append(net_score(wins) / 2, 0)
    x = solve_network(Network(SPRING, springs, matches(springs), supplies), np.zeros(len(supplies)), ACCURACY)
    values: Floats = 0.5 + x[:-1] - x[-1]
    return values


def log_fair_bets(wins: Sparse) -> Floats:
    """(A x)[i] = x[i] times i's losses: the equilibrium of a chain that moves from each loser to the winner."""
    return equilibrium(wins.transposed(), ACCURACY)[0].log()


def log_pagerank(wins: Sparse) -> Floats:
    """PageRank at the usual damping, with an arc from each loser to the winner."""
    n = wins.shape[0]
    tol = max(ACCURACY * (1 - DAMPING) / n, 1e-13)  # no share is below (1 - DAMPING) / n
    return np.log(solve_pagerank(wins.transposed(), DAMPING, np.full(n, 1 / n), tol).vector)


def log_keener(matrix: Sparse, constant: float, diagonal: float) -> Floats:
    """The Perron vector of A plus a constant. A multiple of the identity does not change it."""
    problem = PerronProblem(_quickest(matrix), False, False, constant)
    try:
        return problem.solve("auto", Goal(ACCURACY / 30, ACCURACY)).log_vector
    except ConvergenceError:
        if not constant or matrix.shape[0] <= MAX_FILLED:
            raise
    return log_perron_by_hub(matrix, constant, ACCURACY)


def log_sinkhorn(matrix: Sparse, constant: float, diagonal: float) -> Floats:
    """Each player's column factor over their row factor, when A plus a constant and a diagonal is balanced."""
    settings = Settings(5 * ACCURACY, True, "auto", np.inf)  # a rating adds the errors of two factors
    search = Scaling(Kernel(_quickest(matrix), constant, diagonal), None, settings)
    search.try_quickly()
    # The ratings are known to exist, so the blocks are the connected pieces of the rows and columns.
    is_one_block = constant > 0 or connected_labels(matrix.bipartite())[0] == 1
    has_converged, n = search.finish(None if is_one_block else search.structure()), matrix.shape[0]
    log_row, log_col = search.factors()[2:4]
    if not has_converged:
        if not constant or n <= MAX_FILLED or np.isnan(log_col).any():
            raise ConvergenceError(
                "the games link some players too weakly for accurate Sinkhorn ratings; raise the prior"
            )
        matrix += Sparse.from_diagonal(np.full(n, float(diagonal)))
        log_row, log_col = log_factors_by_hub(matrix, constant, log_row, log_col, ACCURACY)
    return log_col - log_row


def _quickest(matrix: Sparse) -> Matrix:
    return Dense(matrix.to_array()) if 4 * matrix.size > matrix.shape[0] ** 2 > 10_000 else matrix


def _near_one(wins: Sparse) -> Sparse:
    """Take out a common power of two that would push products of the results out of range."""
    least, greatest = validation.extremes(wins)
    if 1e-20 < greatest < 1e20:
        return wins
    power = 30 - math.frexp(greatest)[1]
    if math.ldexp(least, power) == 0:
        raise InputError(f"the results run from {least:.3g} to {greatest:.3g}, too wide a range for this method")
    return wins.with_data(np.ldexp(wins.data, power))
