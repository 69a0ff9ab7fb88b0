"""``rate``: fit any method to any data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.coercion import as_comparisons, as_games, as_games_in_order
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError
from sinkrank.ratings.likelihood.laws import Normal
from sinkrank.ratings.lookup import held_levels
from sinkrank.ratings.models.fitting import check_prior
from sinkrank.ratings.models.model import Model
from sinkrank.ratings.models.table import find_model
from sinkrank.ratings.priors.automatic import Prior
from sinkrank.ratings.result import Ratings, fitted
from sinkrank.underflow import allow_underflow

MOST_HALVINGS = 40


@allow_underflow
def rate(
    data: Any,
    method: str = "bradley_terry",
    prior: Prior = "auto",
    *,
    advantage: bool = False,
    by_league: bool = False,
    epsilon: float | None = None,
    half_life: Any = None,
    anchors: Mapping[Any, float] | None = None,
) -> Ratings:
    """Rate the players from their results.

    Parameters
    ----------
    data : Comparisons, matrix, frame or path
        The results. In a matrix, row beats column.
    method : str
        The model or formula. Bradley-Terry, ``"davidson"`` and ``"rao_kupper"`` (for draws) and ``"massey"`` (on
        margins) take teams and fit the games' covariates. ``"plackett_luce"`` takes rankings whole.
    prior : float, "auto" or "laplace"
        A number k gives each player k virtual wins and k virtual losses. ``"auto"`` gives 1 to the provisional
        players, who have no finite rating without it, and to the others only as far as the data is sparse.
        ``"laplace"`` adds one to every entry, for ``sinkhorn`` and ``keener``.
    advantage : bool
        Fit the worth of being a (at home, or White) in the games that are not neutral.
    by_league : bool
        Rate each league on its own, and not each connected group.
    epsilon : float, optional
        The parameter of ``row_sum``.
    half_life : str, timedelta or float, optional
        A length of time such as ``"2y"``. A game counts half as much for each such time before the latest game.
    anchors : dict, optional
        The Elo points at which some players are held, while the others are fitted around them.

    Returns
    -------
    Ratings
        Accurate to within 1e-8. Its ``str`` is the leaderboard.

    Raises
    ------
    InputError
        If the data cannot be read, or does not suit the method or its options.

    Notes
    -----
    Memory is linear in the games, and the time is that of some dozens of passes over the pairs who have met. An
    advantage, covariates or teams take about ten passes over the games themselves.

    References
    ----------
    R. A. Bradley and M. E. Terry (1952). Rank analysis of incomplete block designs: I. The method of paired
    comparisons. Biometrika 39, 324-345.

    Examples
    --------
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
    games = games_for(data, [model]) if half_life is None else as_games_in_order(data)
    if not games.names:
        raise InputError("there are no games to rate")
    if anchors is not None:
        model = find_model(method, advantage=advantage, anchors=held_levels(anchors, games.players))
    if half_life is None:
        return fitted(model, games, prior, by_league)
    half_life = dates.duration(half_life, games.has_calendar, "half_life")
    return fitted(model, decayed(games, half_life), prior, by_league, half_life, games)


def games_for(data: Any, models: Iterable[Model]) -> Comparisons:
    """The games for static fits. Those of a file or a lazy frame are summed, unless some model reads their margins."""
    return as_games(data) if any(isinstance(model.law, Normal) for model in models) else as_comparisons(data)


def decayed(data: Comparisons, half_life: float) -> Comparisons:
    """The games with their weights halved for each half-life before the latest. None fades away altogether."""
    times = data.times()
    of_games, *of_events = data.by_part(np.exp2(np.maximum((times - times.max()) / half_life, -MOST_HALVINGS)))
    events = (replace(part, counts=part.counts * own) for part, own in zip(data.ballots, of_events, strict=True))
    return replace(data, games=replace(data.games, weight=data.games.weight * of_games), ballots=tuple(events))
