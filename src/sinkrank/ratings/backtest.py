"""Forecasts of later games from earlier ones, by any method: what ``evaluate(start=...)`` scores."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.ratings.dynamic.track import track
from sinkrank.ratings.result import Ratings
from sinkrank.results import Bools, Floats, Ints

TRACKED = {"track": "auto", "elo": "elo", "glicko2": "glicko2"}
MAX_REFITS = 2000
REFIT_WORK = 2e8  # games, summed over the refits of one method


class Forecasts(NamedTuple):
    """For each game: the first side's expected share, if the method gives odds, and the sign of its lead."""

    shares: Floats
    favourites: Floats
    is_unrated: Bools
    draws: Floats  # the chance of one, if the method gives that


def by_tracking(data: Comparisons, rows: Ints, method: str, start: Any, advantage: bool | str) -> Forecasts:
    """Tuned on the games before the start, and updated after each date."""
    chances = track(data, TRACKED[method], advantage=advantage, tune_until=start).forecasts[rows]
    shares = chances[:, 0] + chances[:, 1] / 2
    return Forecasts(shares, np.sign(chances[:, 0] - chances[:, 2]), np.zeros(len(rows), bool), chances[:, 1])


def by_refitting(
    data: Comparisons, rows: Ints, fit: Callable[[Comparisons], Ratings], cost: float, report: Callable[[], Any]
) -> Forecasts:
    """Fit afresh before each date or, where that would take too long, before each of some runs of dates.

    ``cost`` is that of a fit, against a static one's.
    """
    scored = data.as_games()
    times = scored.times()
    later = times[rows]
    n_refits = int(min(MAX_REFITS, max(10, REFIT_WORK / (cost * len(times)))))
    refit_dates = np.unique(later)
    if len(refit_dates) > n_refits:
        refit_dates = np.unique(np.sort(later)[np.arange(n_refits) * len(later) // n_refits])
    found = Forecasts(np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows), bool), np.empty(len(rows)))
    run_of = refit_dates.searchsorted(later, "right") - 1
    for run, date in enumerate(refit_dates.tolist()):
        report()
        places = np.flatnonzero(run_of == run)
        ratings = fit(data.within(-math.inf, date))
        for column, values in zip(found, forecasts_of(ratings, scored.games.select(rows[places])), strict=True):
            column[places] = values
    return found


def forecasts_of(ratings: Ratings, games: Any) -> Forecasts:
    """Players whom the ratings do not link get even chances."""
    members = games.members()[0]
    group = ratings.groups.take(games.a)
    is_rated = np.logical_and.reduce([(ratings.groups.take(column) == group) | (column < 0) for column in members])
    is_rated &= group >= 0
    lead = ratings.linear_predictor(games)
    lead = np.where(is_rated & (abs(lead) > ratings.model.tie_tolerance(ratings)), lead, 0)
    unknown = np.full(len(games), np.nan)
    shares = ratings.law.expected_shares(lead) if ratings.model.predicts else unknown
    return Forecasts(
        shares, np.sign(lead), ~is_rated, ratings.law.chances(lead)[:, 1] if ratings.law.has_draws else unknown
    )
