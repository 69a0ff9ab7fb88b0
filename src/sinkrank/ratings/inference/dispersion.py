"""How much less results vary, because of draws, than wins and losses alone would: the dispersion of quasi-likelihood.

A result y of 0, 1/2 or 1 with mean p has the variance p (1 - p) - E[y (1 - y)], and y (1 - y) is 1/4 for a draw and
otherwise 0. The dispersion is the share of p (1 - p) that remains, so without draws it is exactly 1.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.rows import within_groups
from sinkrank.ratings.inference.covariance import Information
from sinkrank.ratings.likelihood import logistic
from sinkrank.results import Floats, Ints, sum_by

DECISIVE = 0.25  # the variance of one decisive game between equals
POOLED_GAMES = 8  # decisive games that a player needs before their own rate of draws counts as much as everybody's


class Dispersion(NamedTuple):
    """Of all the games, and of each player's. ``information`` is the sum of p (1 - p) over a player's games."""

    pooled: float
    of_players: Floats
    information: Floats

    def of_gaps(self, first: Ints, second: Ints | int) -> Floats:
        """The less known player of a pair gives more of the variance of their gap."""
        ours, theirs = self.information[first], self.information[second]
        mean: Floats = (self.of_players[first] * theirs + self.of_players[second] * ours) / (ours + theirs)
        return mean


def informative_part(information: Information, pooled: float) -> Information:
    """Count each game in proportion to the pooled dispersion over its own.

    A side that expects p of the points draws at most 2 p of the games. So where most games are drawn, a lopsided one
    still varies more than the others: its dispersion is at least 1 - 1 / (2 max(p, 1 - p)).
    """
    if pooled >= 0.5:
        return information
    games = information.terms.games
    least = 1 - 0.5 / logistic.chances(abs(information.ratings.linear_predictor(games)))
    games = replace(games, weight=games.weight * (pooled / np.fmax(least, pooled)))
    return Information(information.ratings, information.terms._replace(games=games))


def has_draws(games: Games) -> bool:
    """Among other fractions a half may be the mean of a win and a loss, and is not taken for a draw."""
    is_half = games.result == 0.5
    return bool(is_half.any() and (is_half | (games.result == 0) | (games.result == 1)).all())


def dispersion(information: Information) -> Dispersion:
    ratings, model = information.ratings, information.model
    n, games = len(ratings.groups), within_groups(ratings.comparisons.games, ratings.groups)
    expected = np.full(n, 1e-300)
    if not model.n_players:
        return Dispersion(1.0, np.ones(n), expected)
    variances = model.slopes.curvature[: len(model.real)]
    expected[model.rated] += _by_player(model.real, variances, model.n_players)
    drawn = np.broadcast_to(games.weight * (games.result == 0.5) * (DECISIVE * has_draws(games)), len(games))
    remaining, total = expected - _by_player(games, drawn, n), float(variances.sum())

    # One more decisive game keeps a run of draws from looking certain.
    pooled = (max(total - float(drawn.sum()), 0) + DECISIVE) / (total + DECISIVE)
    borrowed = POOLED_GAMES * DECISIVE
    own = (remaining.clip(min=0) + borrowed) / (expected + borrowed / pooled)
    # Fitting k numbers to N games takes a share k / N out of the remainder, and d k / N out of the whole, where d is
    # the dispersion. Solving ratio = d (N - k) / (N - d k) for d gives it back.
    fitted_share = min(1.0, (model.size - int(model.groups.max()) - 1) / ratings.comparisons.n_games)
    ratios = np.append(own, pooled)
    corrected = np.minimum(1, ratios / (1 - fitted_share * (1 - ratios)))
    return Dispersion(float(corrected[-1]), corrected[:-1], expected)


def _by_player(games: Games, values: Floats, n_players: int) -> Floats:
    """The sum over each player's games."""
    return sum((sum_by(column + 1, values, n_players + 1)[1:] for column in games.members()[0]), np.zeros(n_players))
