import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from schedules import drifting

import sinkrank as sr
from sinkrank.ratings.dynamic import settings
from sinkrank.reference import dynamic as reference

from_games = sr.Comparisons.from_games
POINTS = 400 / np.log(10)
each_method = pytest.mark.parametrize("method", ["auto", "elo", "glicko2"])


@pytest.fixture
def season(rng):
    columns, _ = drifting(rng, n=12, n_dates=40, per_date=8, draws=0.4, advantage=0.3)
    columns["margin"][::7] = np.nan
    return columns | {"context": rng.choice(["clay", "grass"], 320), "neutral": rng.random(320) < 0.2}


def rows_of(columns):
    return list(zip(*(columns[name].tolist() for name in ("date", "a", "b", "result")), strict=True))


def part(columns, rows):
    return from_games(**{name: column[rows] for name, column in columns.items()})


def shares(track):
    return track.forecasts @ [1, 0.5, 0]


def log_loss(results, p):
    return -np.mean(results * np.log(p) + (1 - results) * np.log(1 - p))


def test_the_filter_matches_its_twin(season):
    season["margin"][[50, 200]] *= 100
    t = sr.track(from_games(**season))
    in_points = ("deviation", "drift", "learning", "margin_worth")
    model = defaultdict(float, {k: v / POINTS if k.endswith(in_points) else v for k, v in t.parameters.items()})
    margins = season["margin"] / model["margin_unit"]
    expected = reference.gaussian(rows_of(season), model, margins, season["context"], (~season["neutral"]).tolist())
    assert_allclose(np.log(shares(t) / (1 - shares(t))), expected, atol=1e-10)


@pytest.mark.parametrize("simultaneous", [False, True])
def test_elo_matches_its_twin(season, simultaneous):
    ratings = sr.track(from_games(**season), "elo", k=30, advantage=False, simultaneous=simultaneous).ratings()
    expected = reference.elo(rows_of(season), 30 / POINTS, simultaneous=simultaneous)
    assert_allclose(ratings.elo(), [1500 + POINTS * expected[player] for player in ratings], atol=1e-9)


def test_elo_gives_evalicas_published_scores(data):
    golden = pd.read_csv(data / "games" / "llmfao-golden.csv").query("algorithm == 'elo'").set_index("item").score
    ratings = sr.track(data / "games" / "llmfao.csv", "elo", k=4, initial=1000).ratings()
    assert_allclose(ratings.elo(), golden[list(ratings.players)], rtol=1e-9)


@pytest.mark.parametrize("gap", [3, 3000])
def test_glicko_matches_its_twin(season, gap):
    season["date"] = gap * season["date"]
    history = sr.track(from_games(**season), "glicko2", advantage=False, deviation=300, volatility=0.1).history()
    expected = reference.glicko2(rows_of(season), 300 / POINTS, 0.1, 0.5)
    last = history.to_frame().groupby("player").last()
    assert_allclose(last.elo, [1500 + POINTS * expected[player][0] for player in last.index], atol=1e-6)
    assert_allclose(last.standard_error, [POINTS * expected[player][1] ** 0.5 for player in last.index], atol=1e-6)


def test_glickmans_worked_example():
    initial = {"me": (1500, 200, 0.06), "x": (1400, 30), "y": (1550, 100), "z": (1700, 300)}
    now = sr.track(from_games(["me"] * 3, list("xyz"), [1, 0, 0], date=1), "glicko2", initial=initial).ratings()
    assert (now.elo()[0], POINTS * now.standard_error[0]) == pytest.approx((1464.06, 151.52), abs=0.01)


@each_method
def test_no_forecast_depends_on_its_own_date_or_later_ones(rng, season, method):
    before = sr.track(from_games(**season), method, tune_until=20)
    is_late = season["date"] >= 25
    season["result"] = np.where(is_late, 1 - season["result"], season["result"])
    season["margin"] = np.where(is_late, -3 * season["margin"], season["margin"])
    after = sr.track(from_games(**season), method, tune_until=20)
    assert_array_equal(after.forecasts[season["date"] <= 25], before.forecasts[season["date"] <= 25])
    assert not np.allclose(after.forecasts[-1], before.forecasts[-1])


@each_method
def test_the_order_of_rows_the_sides_and_the_names_do_not_matter(rng, season, method):
    del season["neutral"]
    first = sr.track(from_games(**season), method)
    order, names, swaps = rng.permutation(320), rng.permutation(12) + 50, rng.random(320) < 0.5
    a, b = np.where(swaps, [season["b"], season["a"]], [season["a"], season["b"]])
    season |= {"a": names[a], "b": names[b], "result": abs(swaps - season["result"])}
    season["margin"] = np.where(swaps, -season["margin"], season["margin"])
    second = sr.track(part(season, order), method)
    assert_allclose(
        second.forecasts, np.where(swaps[:, None], first.forecasts[:, ::-1], first.forecasts)[order], atol=1e-7
    )


@each_method
@pytest.mark.parametrize("cuts", [[160], [163, 165, 300], [1], "late first"])
@pytest.mark.parametrize("is_dated", [True, False])
def test_update_equals_tracking_everything(season, method, cuts, is_dated):
    season["a"] = np.where(season["date"] > 30, season["a"] + 100, season["a"])
    if not is_dated:
        del season["date"]
    batches = [np.arange(100, 320), np.arange(100)] if cuts == "late first" else np.split(np.arange(320), cuts)
    whole = sr.track(part(season, np.concatenate(batches)), method)
    t = sr.track(part(season, batches[0]), method, **whole.parameters)
    for rows in batches[1:]:
        earlier, forecasts, t = t, t.forecasts.copy(), t.update(part(season, rows))
        assert_array_equal(earlier.forecasts, forecasts)
    assert_allclose(t.forecasts, whole.forecasts, atol=1e-12)
    assert t.ratings().players == whole.ratings().players
    assert_allclose(t.ratings().elo(), whole.ratings().elo(), atol=1e-9)
    assert_allclose(t.history().elo, whole.history().elo, atol=1e-9)


@each_method
def test_a_fixture_is_forecast_as_the_game_would_be(season, method):
    whole, is_last = sr.track(from_games(**season), method), season["date"] == 39
    t = sr.track(part(season, ~is_last), method, **whole.parameters)
    fixtures = {name: season[name][is_last] for name in ("a", "b", "neutral", "context", "date")}
    assert_allclose(t.outcome_probabilities(**fixtures), whole.forecasts[is_last], atol=1e-12)
    assert_allclose(t.win_probability(**fixtures), shares(whole)[is_last], atol=1e-12)
    assert_allclose(
        t.ratings(30).elo(), sr.track(part(season, season["date"] <= 30), method, **t.parameters).ratings().elo()
    )
    assert_array_equal(pickle.loads(pickle.dumps(t)).forecasts, t.forecasts)
    with pytest.raises(sr.InputError, match="'Zed' did not play"):
        t.win_probability(0, "Zed")
    assert t.win_probability("Yan", "Zed", neutral=True, newcomers=True) == pytest.approx(0.5)


@pytest.mark.parametrize("with_margins", [False, True])
def test_chances_and_bands_are_calibrated(rng, with_margins):
    columns, skills = drifting(rng, n=100, n_dates=300, per_date=60, draws=0.5)
    t = sr.track(from_games(**columns | ({} if with_margins else {"margin": None})), tune_until=150)
    is_late = columns["date"] >= 150
    for chances, happened in zip(t.forecasts[is_late].T, columns["result"][is_late] == [[1], [0.5], [0]], strict=True):
        for rows in np.array_split(np.argsort(chances), 5):
            assert happened[rows].mean() == pytest.approx(chances[rows].mean(), abs=0.035)
    history = t.history().to_frame().query("date >= 100")
    errors = history.elo - POINTS * skills[history.date.astype(int), history.player]
    errors -= errors.groupby(history.date).transform("mean")
    assert 0.92 < (abs(errors) < 1.96 * history.standard_error).mean() < 0.98


def test_on_little_data_it_is_no_worse_than_elo(rng):
    gaps = []
    for _ in range(60):
        columns, _ = drifting(rng, n=8, n_dates=24, per_date=2)
        games, is_late = from_games(**columns | {"margin": None}), columns["date"] >= 8
        ours, elo = sr.track(games, tune_until=8), sr.track(games, "elo", k=32)
        gaps.append(np.subtract(*(log_loss(columns["result"][is_late], shares(t)[is_late]) for t in (ours, elo))))
    assert np.mean(gaps) < 0
    assert max(gaps) < 0.12


@pytest.mark.parametrize("row", [100, 170])
def test_one_mistyped_score_does_little_harm(season, row):
    def later_loss():
        return log_loss(season["result"][171:], shares(sr.track(from_games(**season), tune_until=20))[171:])

    season["result"][row], season["margin"][row] = 1, 1
    clean = later_loss()
    season["margin"][row] = 1000
    assert later_loss() < clean + 0.02


def test_glicko_does_not_diverge(data):
    games = sr.read(data / "games" / "arena_hard_battles.jsonl")
    assert sr.evaluate(games, ["glicko2"], start=1000).log_loss[0] < np.log(2)


def test_a_long_match_on_one_date_does_not_overshoot():
    t = sr.track(from_games(["A", "A"], ["B", "B"], [1, 0], weight=[600, 400], date=1))
    assert t.win_probability("A", "B") == pytest.approx(0.6, abs=0.015)


def test_tuning_on_the_latest_games_alone(monkeypatch, rng):
    columns, _ = drifting(rng, n=300, n_dates=200, per_date=50)
    full = sr.track(from_games(**columns))
    monkeypatch.setattr(settings, "MOST_TUNED", 5000)
    assert (
        log_loss(columns["result"], shares(sr.track(from_games(**columns))))
        < log_loss(columns["result"], shares(full)) + 0.002
    )


def test_those_who_stopped_playing_are_not_ranked():
    days = np.datetime64("2020-01-01") + np.timedelta64(7, "D") * np.arange(300)
    games = from_games(["Old"] * 50 + ["Ann"] * 250, ["Bo"] * 300, [1] * 50 + [1, 0, 1, 0, 1] * 50, date=days)
    now = sr.track(games, "elo", k=20).ratings()
    assert (now.players, now.ranks.tolist(), str(now.last_played[2])) == (("Ann", "Bo", "Old"), [1, 2, 0], "2020-12-09")
    assert "Old" not in str(now)
    assert sr.track(games).ratings("2020-06-01").ranks.tolist() == [0, 2, 1]


def test_initial_ratings():
    t = sr.track(from_games(["Ann"], ["New"]), "elo", k=10, initial={"Ann": 1900, "Idle": 2000})
    assert_allclose(t.ratings().elo(), [1900 + 10 / 11, 2000, 1500 - 10 / 11])
    assert (
        sr.track(from_games(["Ann"], ["Bo"], 0.5), initial={"Ann": 2400, "Bo": 2400}).ratings().elo().tolist()
        == [2400] * 2
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "glicko"}, "did you mean 'glicko2'"),
        ({"k": 20}, 'method="auto" has no parameter k'),
        ({"drift": -1}, "drift must be a nonnegative number"),
        ({"draw": 1}, "draw must be a chance"),
        ({"advantage": 50}, "give its size as home="),
        ({"tune_until": "2015-01-01"}, "no calendar dates"),
        ({"initial": {"Ann": "high"}}, "must be a rating"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.track(from_games(["Ann"], ["Bo"]), **options)


def test_a_matrix_has_no_order():
    with pytest.raises(sr.InputError, match="time needs a list of games"):
        sr.track([[0, 1], [2, 0]])


@pytest.mark.no_sanitizer
@pytest.mark.parametrize(
    ("name", "options", "target"),
    [
        ("atp_singles.csv.gz", {"context": "surface"}, 0.606),
        ("international_results.csv", {}, 0.540),
        ("nfl_games.csv", {"advantage": True}, 0.632),
    ],
)
def test_forecasts_of_real_games(data, name, options, target):
    advantage = options.pop("advantage", "auto")
    games = sr.read(data / "games" / name, **options)
    assert sr.evaluate(games, "track", start="2015-01-01", advantage=advantage).log_loss[0] < target


def test_a_misspelt_side_is_not_taken_for_a_newcomer():
    tracked = sr.track(from_games(["Alder Quay"], ["Juniper Bay"]), "elo", k=20)
    with pytest.raises(sr.InputError, match="did you mean 'Juniper Bay'"):
        tracked.win_probability("Alder Quay", "Juniper By")
