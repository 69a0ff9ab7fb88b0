"""Which games to play next: those that are expected to take the most doubt out of the ranking.

Two players whose gap is d, with the variance v, are misordered with a chance that grows with v at a rate in proportion
to phi(d / sqrt(v)) / v. With those rates as the weights of a Laplacian L, the doubt is trace(L C), for the covariance
C. A game with the row z and the information w takes w (C z)(C z)' / (1 + w z'C z) from C. Games are chosen greedily,
each allowing for those before it, as in weighted A-optimal design.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.errors import InputError, check_whole, joined
from sinkrank.ratings.inference.covariance import MAX_EXACT, Covariance, Information
from sinkrank.ratings.models.table import methods_that
from sinkrank.results import Bools, Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

MAX_SUGGESTIONS = 10_000
MAX_CANDIDATES = 400  # among more players, only those who are least known are paired
UNLINKED = 2.0  # the variance of a player with no games, and of one group against another, in squared log-odds


def suggested_pairs(ratings: "Ratings", count: int) -> list[tuple[Any, Any]]:
    """The best pairs by name, among those who are still playing."""
    check_whole("count", count, 1)
    if count > MAX_SUGGESTIONS:
        raise InputError(f"count is {count:,}, but the limit is {MAX_SUGGESTIONS:,}; ask again after those games")
    if not {"fisher", "posterior"} & set(ratings.model.interval_methods):
        able = joined(methods_that(lambda model: "fisher" in model.interval_methods))
        raise InputError(f"{ratings.method} ratings have no covariance to suggest pairs from; use {able}, or track")
    is_available = (ratings.ranks > 0) | (ratings.groups < 0)  # not those who have stopped playing
    if is_available.sum() < 2:
        raise InputError("there are not two players to pair")
    return [(ratings.players[a], ratings.players[b]) for a, b in best_pairs(ratings, is_available, int(count))]


def best_pairs(ratings: "Ratings", is_available: Bools, count: int) -> list[tuple[int, int]]:
    players, covariance = _candidates(ratings, np.flatnonzero(is_available))
    levels = np.nan_to_num(ratings.levels[players])
    gaps, variances = levels[:, None] - levels, _of_gaps(covariance).clip(min=1e-300)
    rates = np.exp(-np.minimum(gaps**2 / (2 * variances), 600)) / variances.clip(min=1e-12)
    np.fill_diagonal(rates, 0)
    laplacian = np.diag(rates.sum(axis=1)) - rates
    law = ratings.law
    information = sum(
        chance * law.slopes(np.full(1, outcome), gaps.ravel()).curvature
        for outcome, chance in zip((1, 0.5, 0), law.chances(gaps.ravel()).T, strict=True)
    )
    information = np.reshape(information, gaps.shape) / law.dispersion
    doubt, pairs = covariance @ laplacian @ covariance, []
    for _ in range(count):
        shrinkage = information / (1 + information * _of_gaps(covariance))
        gains = np.where(np.tri(len(players), dtype=bool), -np.inf, shrinkage * _of_gaps(doubt))
        a, b = np.unravel_index(gains.argmax(), gains.shape)
        pairs.append((int(players[a]), int(players[b])))
        change = np.sqrt(shrinkage[a, b]) * (covariance[a] - covariance[b])
        response = covariance @ (weighted := laplacian @ change) - (change @ weighted) / 2 * change
        doubt -= np.outer(change, response) + np.outer(response, change)
        covariance -= np.outer(change, change)
    return pairs


def _candidates(ratings: "Ratings", available: Ints) -> tuple[Ints, Floats]:
    """The players who may be paired, in the order of the table, and the covariance of their levels."""
    fit = None if ratings.standard_error is not None else Covariance(Information(ratings))
    variances = np.asarray(ratings.standard_error) ** 2 if fit is None else fit.of_levels(None, 0)[0]
    unlinked = UNLINKED * ratings.law.dispersion
    variances = np.nan_to_num(variances, nan=unlinked)
    is_chosen = np.zeros(len(variances), bool)
    is_chosen[available[np.argsort(-variances[available], kind="stable")[:MAX_CANDIDATES]]] = True
    players = ratings.order[is_chosen[ratings.order]]
    covariance, groups = np.diag(variances[players]), ratings.groups[players]
    if fit is not None and 0 < fit.model.n_nodes <= MAX_EXACT:
        rated = np.flatnonzero(fit.model.node_of[players] >= 0)
        covariance[np.ix_(rated, rated)] = fit.among(players[rated])
    return players, covariance + unlinked * ((groups[:, None] == groups) & (groups > 0))


def _of_gaps(matrix: Floats) -> Floats:
    """z' matrix z, for each pair's z."""
    gaps: Floats = matrix.diagonal()[:, None] + matrix.diagonal() - 2 * matrix
    return gaps
