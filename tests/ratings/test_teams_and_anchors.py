import cmath

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import sinkrank as sr
from sinkrank.ratings.inference import covariance, selected
from sinkrank.reference import models as reference

from_games, from_teams = sr.Comparisons.from_games, sr.Comparisons.from_teams
POINTS = 400 / np.log(10)


def matches(rng, n=7, m=120, sizes=(2, 2)):
    levels, a, b = rng.normal(size=n) * 0.5, [], []
    for _ in range(m):
        order, (ours, theirs) = rng.permutation(n).tolist(), rng.integers(sizes[0], sizes[1] + 1, 2)
        a.append(order[:ours])
        b.append(order[ours : ours + theirs])
    leads = np.array([levels[ours].sum() - levels[theirs].sum() for ours, theirs in zip(a, b, strict=True)])
    return a, b, 1.0 * (rng.random(m) < expit(leads + 0.2))


def logistic(a, b, results):
    def log_likelihood(x):
        leads = (sum(x[k] for k in ours) - sum(x[k] for k in theirs) + x[-1] for ours, theirs in zip(a, b, strict=True))
        return sum(y * d - cmath.log(1 + cmath.exp(d)) for d, y in zip(leads, results.tolist(), strict=True))

    return log_likelihood


@pytest.mark.parametrize("sizes", [(2, 2), (1, 3)])
def test_the_fit_and_its_errors_match_the_twin(rng, sizes, monkeypatch):
    a, b, results = matches(rng, sizes=sizes)
    x, inverse = reference.maximum(logistic(a, b, results), [0] * 8, 7 * (sizes == (2, 2)))
    ratings = sr.rate(from_teams(a, b, results), advantage=True)
    assert_allclose([*ratings.values, ratings.advantage], x, atol=1e-9)
    assert ratings.win_probability([0, 1], [2]) == pytest.approx(expit(x[0] + x[1] - x[2] + x[7]))
    assert_allclose(ratings.win_probability([[0, 1], [3]], [2], neutral=True), expit([x[0] + x[1] - x[2], x[3] - x[2]]))
    centring = np.eye(7) - 1 / 7
    errors = np.sqrt(np.diag(centring @ np.array(inverse)[:7, :7] @ centring))
    assert_allclose(ratings.intervals().standard_error, errors, rtol=1e-6)
    assert_allclose(ratings.intervals(method="sandwich").standard_error, errors, rtol=0.25)
    assert_allclose(ratings.intervals(resamples=100).standard_error, errors, rtol=0.5)
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_FLOPS", 0)
    assert_allclose(ratings.intervals().standard_error, errors, rtol=0.08)


def test_the_form_of_the_sides_does_not_matter():
    lists = from_teams([["Bo", "Ann"], ["Cy"]], [["Cy", "Di"], ("Ann", "Bo")])
    frame = from_teams(pd.DataFrame({"p": ["Ann", None], "q": ["Bo", "Cy"]}), [{"Di", "Cy"}, ["Bo", "Ann"]])
    numbers = from_teams(np.array([[0, 1], [2, -1]]), np.array([[3, 2], [0, 1]]))
    for games in frame, numbers:
        assert_array_equal(games.games.sides(), lists.games.sides())
    assert_array_equal(lists.games_of_players(), [2, 2, 2, 1])
    assert from_teams(["Ann", ["Bo"]], [["Bo"], "Cy"]).games.partners is None
    assert from_teams([["Ann", "Bo"]], [["Bo", "Cy"]]).self_games == 1


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([["A", "A"]], [["B"]], r"a\[0\] lists 'A' twice"),
        ([["A"]], [[]], r"b\[0\] has no names"),
        ([["A"]], [], "equal"),
    ],
)
def test_bad_sides_are_refused(a, b, message):
    with pytest.raises(sr.InputError, match=message):
        from_teams(a, b)


def test_players_who_always_play_together_are_named(rng):
    a, b, results = matches(rng, m=200)
    a, b = (
        [[*side, 7] if 6 in side else [*side, 8 + rng.integers(4) + 4 * k] for side in sides]
        for k, sides in enumerate((a, b))
    )
    games = from_teams(a, b, results)
    with pytest.raises(sr.NotUniqueError, match="always play together") as error:
        sr.rate(games, prior=0)
    assert {6, 7} <= set(error.value.players)
    ratings = sr.rate(games)
    assert ratings[6] == pytest.approx(ratings[7], abs=1e-8)
    assert "cannot tell them apart: 6 and 7" in str(ratings)
    assert "cannot tell them apart: 6 and 7" in str(sr.track(games))


def test_a_larger_side_that_always_wins_needs_the_prior():
    games = from_teams([[0, 1], [1, 2], [0, 2]], [[2], [0], [1]])
    with pytest.raises(sr.NoSolutionError):
        sr.rate(games, prior=0)
    assert 0.7 < sr.rate(games).win_probability([0, 1], 2) < 0.9


def test_other_laws_take_teams_and_formulas_refuse_them(rng):
    a, b, results = matches(rng, m=400)
    results[::4] = 0.5
    margins = (2 * results - 1) * rng.integers(1, 9, 400)
    games = from_teams(a, b, results, margin=margins)
    design = np.array(
        [np.eye(7)[ours].sum(axis=0) - np.eye(7)[theirs].sum(axis=0) for ours, theirs in zip(a, b, strict=True)]
    )
    assert_allclose(sr.rate(games, "massey").values, np.linalg.pinv(design) @ margins, atol=1e-9)
    chances = sr.rate(games, "davidson").outcome_probabilities(a, b)
    assert_allclose(design.T @ (chances[:, 0] + chances[:, 1] / 2 - results), 0, atol=1e-7)
    assert chances[:, 1].sum() == pytest.approx(100)
    assert sr.compare(games).methods == ("bradley_terry", "davidson", "rao_kupper", "massey")
    assert sr.rate(games).intervals().method == "quasi"
    assert sr.evaluate(games, ["rao_kupper", "massey"], [1]).log_loss.max() < 0.7
    with pytest.raises(sr.InputError, match="members of teams"):
        sr.rate(games, "keener")


def test_doubles_are_forecast_well(data):
    table = pd.read_csv(data / "games" / "atp_doubles.csv.gz")
    games = from_teams(table[["winner1", "winner2"]], table[["loser1", "loser2"]], date=table["date"])
    assert sr.evaluate(games, "track", start="2015-01-01").log_loss[0] < 0.6345
    tracked = sr.track(games, "elo", k=20)
    first, second = table.iloc[-1, 1:3].tolist(), table.iloc[-1, 3:].tolist()
    assert tracked.win_probability(first, second) == pytest.approx(1 - tracked.win_probability([second], [first])[0])


@pytest.mark.parametrize("n", [6, 400])
def test_anchors_stay_put_and_everyone_else_scores_as_expected(rng, n):
    a = np.arange(40 * n) % n
    b, result = (a + rng.integers(1, 3, len(a))) % n, rng.choice([0, 0.5, 1], len(a))
    games, anchors = from_games(a, b, result), {0: 2800, 3: 2500, 4: 2510}
    points = sr.rate(games).elo(anchors)
    assert_allclose(points[list(anchors)], list(anchors.values()), rtol=1e-14)
    surprises = result - expit((points[a] - points[b]) / POINTS)
    assert_allclose(np.delete(np.bincount(a, surprises) - np.bincount(b, surprises), list(anchors)), 0, atol=1e-8)
    assert_allclose(sr.rate(games, anchors=anchors).elo(), points)


def test_intervals_are_measured_against_the_anchors(monkeypatch):
    games = from_games(["New", "New"], ["Top", "Low"], [0.25, 0.75], weight=200)
    anchors = {"Top": 2000 + POINTS * np.log(3), "Low": 2000 - POINTS * np.log(3)}
    found = sr.rate(games).intervals(elo=True, anchor=anchors)
    assert_allclose(found.values, [anchors["Low"], 2000, anchors["Top"]])
    assert_allclose(found.standard_error, [0, POINTS / np.sqrt(400 * 3 / 16), 0])
    assert "Held at their given points" in str(found)
    games = from_games(["New"] * 4, ["Top", "Low"] * 2, [1, 1, 0, 0], weight=[50, 150, 150, 50])
    resampled = sr.rate(games, anchors=anchors).intervals(resamples=200, elo=True)
    assert_allclose(resampled.standard_error, found.standard_error, rtol=0.2)
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_FLOPS", 0)
    assert_allclose(sr.rate(games, anchors=anchors).intervals(elo=True).standard_error, found.standard_error, atol=0.1)


@pytest.mark.parametrize("method", ["bradley_terry", "davidson", "plackett_luce"])
def test_anchors_link_their_groups_and_no_others(method):
    games = from_games(list("AACCEEG"), list("BBDDFFA"), [1, 0, 1, 0, 0.5, 0.5, 1])
    ratings = sr.rate(games, method, anchors={"A": 1000, "C": 2000})
    points = dict(zip(ratings.players, ratings.elo(), strict=True))
    assert (points["A"], points["C"]) == pytest.approx((1000, 2000))
    assert points["B"] < points["D"]
    assert np.isnan(points["E"])
    assert ratings.provisional.tolist() == [False] * 6 + [True]
    with pytest.raises(sr.InputError, match="not among the players"):
        sr.rate(games, anchors={"Z": 1})
    with pytest.raises(sr.InputError, match="several anchors are for"):
        sr.rate(games, "fair_bets").elo({"A": 1, "B": 2})
