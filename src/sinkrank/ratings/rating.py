"""``rate``: fit any method to any data."""

from typing import Any

from sinkrank.data.comparisons import as_comparisons, wins_of
from sinkrank.data.groups import connected_groups, league_groups
from sinkrank.errors import InputError
from sinkrank.ratings.models.fitting import check_covariates, check_prior, fit
from sinkrank.ratings.models.table import find_model
from sinkrank.ratings.priors.automatic import Prior
from sinkrank.ratings.result import Ratings
from sinkrank.underflow import allow_underflow


@allow_underflow
def rate(
    data: Any,
    method: str = "bradley_terry",
    prior: Prior = "auto",
    *,
    advantage: bool = False,
    by_league: bool = False,
    epsilon: float | None = None,
) -> Ratings:
    """Rate the players of a ``Comparisons``, a matrix in which row beats column, a frame or a file, to within 1e-8.

    ``prior=k`` gives each player k virtual wins and k virtual losses. ``"auto"`` gives 1 to the provisional players,
    who have no finite rating without it, and to the others only as far as the data is sparse. ``"laplace"`` adds one to
    every entry, for ``sinkhorn`` and ``keener``. Each connected group is rated on its own, or each league with
    ``by_league=True``. ``epsilon`` belongs to ``row_sum``. Memory is linear in the games, and the time is that of some
    dozens of passes over the pairs who have met.

    Bradley-Terry also fits the games' covariates and, with ``advantage=True``, the worth of being a (at home, or White)
    in games that are not neutral. That takes about ten passes over the games themselves.

    >>> from sinkrank import Comparisons
    >>> print(rate(Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"])))
    Bradley-Terry ratings: 3 players, 2 games
    Prior: 1, because 1 player never lost and 1 player never won
    Provisional: 3 players whom the games alone cannot place
    Rank  Player   Rating   Elo  Games         Note
       1  Ann      0.6931  1620      1  provisional
       2  Bo       0.0000  1500      2  provisional
       3  Cy      -0.6931  1380      1  provisional
    """
    model = find_model(method, advantage=advantage, epsilon=epsilon)
    check_prior(model, prior)
    games = as_comparisons(data)
    if not games.names:
        raise InputError("there are no games to rate")
    check_covariates(model, games)
    names = model.parameters(games)
    groups = league_groups(wins_of(games)) if by_league else connected_groups(wins_of(games))
    (levels, effects), fitted_prior = fit(model, games, groups, prior)
    parameters = dict(zip(names, effects.tolist(), strict=True))
    return Ratings(model, games, levels, parameters, groups.labels, fitted_prior, by_league)
