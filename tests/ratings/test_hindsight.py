"""Whole-history ratings, decayed weights and backtests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from schedules import ON_MATRICES, drifting

import sinkrank as sr
from sinkrank.ratings.dynamic import whole_history as module
from sinkrank.reference import dynamic as reference

from_games = sr.Comparisons.from_games
POINTS = 400 / np.log(10)


@pytest.mark.parametrize(("drift", "prior"), [(20, 1), (0.01, 0.3), (500, 2)])
def test_whole_history_matches_its_twin(rng, drift, prior):
    columns, _ = drifting(rng, n=7, n_dates=14, per_date=3, draws=0.5)
    order = rng.permutation(42)
    history = sr.whole_history(from_games(**{name: column[order] for name, column in columns.items()}), drift, prior)
    rows = list(zip(*(columns[name].tolist() for name in ("date", "a", "b", "result")), strict=True))
    expected = reference.whole_history(rows, drift / POINTS, prior)
    assert len(history) == len(expected)
    assert_allclose(
        history.levels, [expected[node] for node in zip(history.player, history.date, strict=True)], atol=1e-7
    )


def test_whole_history_finds_the_drift_and_covers_the_truth(rng):
    columns, skills = drifting(rng, n=80, n_dates=200, per_date=60)
    history = sr.whole_history(from_games(**columns))
    assert history.drift == pytest.approx(0.08 * POINTS, rel=0.25)
    errors = history.elo - 1500 - POINTS * skills[history.date.astype(int), history.indices]
    assert 0.92 < np.mean(abs(errors) < 1.96 * history.standard_error) < 0.985
    assert_allclose(history.at(100).elo()[0], history.elo[(history.indices == 0) & (history.date <= 100)][-1])


def test_estimated_errors_see_weakly_linked_leagues(monkeypatch, rng):
    one, other = (drifting(rng, n=10, n_dates=60, per_date=30)[0] for _ in range(2))
    other["a"], other["b"] = other["a"] + 10, other["b"] + 10
    games = from_games(**one) + from_games(**other) + from_games([0], [10], date=[30])
    exact = sr.whole_history(games, 14).standard_error
    monkeypatch.setattr(module, "MAX_EXACT", 0)
    ratios = sr.whole_history(games, 14).standard_error / exact
    assert abs(ratios.mean() - 1) < 0.01
    assert abs(ratios - 1).max() < 0.03


@pytest.mark.parametrize("method", ON_MATRICES)
def test_a_half_life_is_a_weight_and_games_are_still_counted(rng, method):
    columns, _ = drifting(rng, n=6, n_dates=50, per_date=10, draws=0.3)
    weights = 0.5 ** ((49 - columns["date"]) / 20)
    columns["date"] = np.datetime64("2024-01-01") + columns["date"].astype("timedelta64[D]")
    ratings = sr.rate(from_games(**columns), method, half_life="20d")
    assert_allclose(ratings.values, sr.rate(from_games(**columns, weight=weights), method).values, atol=1e-8)
    assert ratings.games.sum() == 1000
    assert ratings.notes()[:2] == [
        f"{ratings.model.title} ratings: 6 players, 500 games",
        "A game's weight halves for every 20 days before 2024-02-19",
    ]


def test_under_a_half_life_a_past_champion_fades(rng):
    columns, _ = drifting(rng, n=6, n_dates=50, per_date=10)
    games = from_games(**columns) + from_games([99, 99], [0, 0], [1, 0], weight=[200, 1], date=[-500, -500])
    assert sr.rate(games).ranks[-1] == 1
    assert "All games from -500 to 49 count alike; track says who is best now" in sr.rate(games).notes()
    faded = sr.rate(games, half_life=30)
    assert faded.ranks[-1] > 1
    assert faded.provisional.tolist() == [False] * 6 + [True]


def test_a_backtest_scores_each_game_from_earlier_dates(rng):
    columns, _ = drifting(rng, n=8, n_dates=70, per_date=10, draws=0.3)
    games, is_late = from_games(**columns), columns["date"] >= 30
    scores = sr.evaluate(games, ["track", "elo", "bradley_terry", "score", "whole_history"], start=30)
    results, losses = columns["result"][is_late], {}
    forecasts = {"track": sr.track(games, tune_until=30).forecasts[is_late] @ [1, 0.5, 0], "bradley_terry": []}
    for date in range(30, 70):
        rows = columns["date"] == date
        forecasts["bradley_terry"] += list(
            sr.rate(games.between(None, date)).win_probability(columns["a"][rows], columns["b"][rows])
        )
    table = scores.to_frame().set_index("method")
    for method, p in forecasts.items():
        losses[method] = -(results * np.log(p) + (1 - results) * np.log(1 - np.array(p)))
        assert table.log_loss[method] == pytest.approx(losses[method].mean())
        assert table.brier[method] == pytest.approx(np.mean((results - p) ** 2))
    assert scores.methods[-1] == "score"
    by_date = (losses["bradley_terry"] - losses["track"]).reshape(40, 10).mean(axis=1)
    errors = sr.evaluate(games, ["track", "bradley_terry"], start=30).standard_error
    assert_allclose(errors, [0, by_date.std() / 40**0.5])
    assert_allclose(scores.calibration.games.sum(axis=1), [400] * 4 + [0])


def test_ratings_over_time_are_not_cross_validated():
    games = from_games(["A", "B"], ["B", "A"], date=[1, 2])
    with pytest.raises(sr.InputError, match="give start="):
        sr.evaluate(games, "track")
    with pytest.raises(sr.InputError, match="leaves no games before"):
        sr.evaluate(games, start=1)
