import cmath
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sinkrank as sr
from sinkrank.ratings.inference import covariance, selected
from sinkrank.reference import models as reference

from_games = sr.Comparisons.from_games
LAWS = {"davidson": reference.davidson, "rao_kupper": reference.rao_kupper}
each_law = pytest.mark.parametrize("method", LAWS)


def season(rng, method="davidson", n=6, m=150):
    levels, a = rng.normal(size=n) * 0.6, rng.integers(n, size=m)
    b, wind = (a + rng.integers(1, n, m)) % n, rng.normal(size=m)
    leads = levels[a] - levels[b] + 0.3 + 0.2 * wind
    chances = np.real([LAWS[method](lead, 0.6) for lead in leads])
    result = 1 - (rng.random(m)[:, None] > chances.cumsum(axis=1)).sum(axis=1) / 2
    return {"a": a, "b": b, "result": result, "covariates": {"wind": wind}}, levels - levels.mean()


def terms_of(method, columns, n):
    """The log-likelihood of each game, at the levels, the advantage, the wind's coefficient and the shape."""
    rows = zip(*(columns[key].tolist() for key in ("a", "b", "result")), columns["covariates"]["wind"], strict=True)
    return [
        lambda x, a=a, b=b, y=y, wind=wind: cmath.log(
            LAWS[method](x[a] - x[b] + x[n] + wind * x[n + 1], x[n + 2])[int(2 - 2 * y)]
        )
        for a, b, y, wind in rows
    ]


@each_law
def test_the_fit_and_both_covariances_match_the_twin(rng, method):
    columns, _ = season(rng, method, m=90)
    terms = terms_of(method, columns, 6)
    x, inverse = reference.maximum(lambda x: sum(term(x) for term in terms), [0] * 8 + [0.5], 6)
    ratings = sr.rate(from_games(**columns), method, advantage=True)
    assert_allclose([*ratings.values, ratings.advantage, ratings.coefficients["wind"]], x[:8], atol=1e-9)
    assert ratings.draw_probability == pytest.approx(LAWS[method](0, x[8])[1].real, abs=1e-9)
    assert ratings.log_likelihood == pytest.approx(sum(term(x) for term in terms).real)
    expected = np.real(LAWS[method](x[0] - x[1] + x[6], x[8]))
    assert_allclose(ratings.outcome_probabilities(0, 1), expected, atol=1e-9)
    assert ratings.win_probability(0, 1) == pytest.approx(expected[0] + expected[1] / 2)

    found, errors = ratings.intervals(), np.sqrt(np.diag(inverse))
    (per_shape,) = reference.gradient(lambda shape: LAWS[method](0, shape[0])[1], x[8:])
    assert_allclose([*found.standard_error, found.advantage.standard_error], errors[:7], rtol=1e-6)
    assert found.draw_probability.standard_error == pytest.approx(errors[8] * per_shape, rel=1e-6)
    spread = np.array([reference.gradient(term, x) for term in terms]) @ inverse
    variances = covariance.Sandwich(ratings).of_levels(None, 0)[0]
    assert_allclose(variances, (spread**2).sum(axis=0)[:6], rtol=1e-6)
    clusters = np.arange(90) % 30
    clustered = sr.rate(from_games(**columns, cluster=clusters), method, advantage=True)
    sums = np.array([spread[clusters == k].sum(axis=0) for k in range(30)])
    assert_allclose(covariance.Sandwich(clustered).of_levels(None, 0)[0], (sums**2).sum(axis=0)[:6], rtol=1e-6)
    assert clustered.intervals().method == "sandwich"


@each_law
def test_two_players_get_their_own_frequencies(method):
    ratings = sr.rate(from_games([0] * 3, [1] * 3, [1, 0.5, 0], weight=[6, 3, 1]), method)
    assert_allclose(ratings.outcome_probabilities([0, 1], [1, 0]), [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], atol=1e-9)
    assert ratings.deviance == pytest.approx(0, abs=1e-9)


@each_law
def test_without_draws_it_is_bradley_terry(rng, method):
    wins = rng.integers(1, 9, (5, 5))
    ratings = sr.rate(wins, method)
    assert_allclose(ratings.values, sr.rate(wins).values)
    assert ratings.outcome_probabilities(0, 1)[1] == 0
    assert "No game is known to be drawn" in str(ratings)
    with pytest.raises(sr.InputError, match="a matrix does not tell"):
        sr.rate(wins + 0.5, method)
    with pytest.raises(sr.InputError, match=r"one is 0\.7"):
        sr.rate(from_games([0], [1], 0.7), method)


@each_law
@pytest.mark.parametrize("results", [[0.5, 0.5], [1, 0.5]])
def test_draws_that_could_be_certain_need_the_prior(method, results):
    games = from_games([0, 0], [1, 1], results)
    with pytest.raises(sr.NoSolutionError, match="chance of a draw"):
        sr.rate(games, method, prior=0)
    ratings = sr.rate(games, method)
    assert ratings.prior == 1
    assert 0.3 < ratings.draw_probability < 0.9
    assert np.isfinite(ratings.intervals().high).all()


@each_law
def test_a_newcomer_and_another_group_barely_move_the_rest(rng, method):
    columns, _ = season(rng, method, n=30, m=3000)
    del columns["covariates"]
    games = from_games(**columns)
    plain, more = sr.rate(games, method), sr.rate(games + from_games([30, 31], [0, 32], [1, 1]), method)
    assert_allclose(np.diff(more.values[:30]), np.diff(plain.values), atol=1e-3)
    assert more.provisional.tolist() == [False] * 30 + [True] * 3
    assert np.isnan(more.outcome_probabilities(0, 31)).all()


@each_law
def test_the_bootstrap_and_probing_agree_with_fisher(rng, method, monkeypatch):
    columns, _ = season(rng, method, n=8, m=1500)
    ratings = pickle.loads(pickle.dumps(sr.rate(from_games(**columns), method, advantage=True)))
    exact, resampled = ratings.intervals(), ratings.intervals(resamples=150)
    assert_allclose(resampled.standard_error, exact.standard_error, rtol=0.25)
    assert_allclose(resampled.draw_probability, exact.draw_probability, rtol=0.25)
    sandwich = ratings.intervals(method="sandwich")
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_FLOPS", 0)
    for known in exact, sandwich:
        probed = ratings.intervals(method=known.method)
        assert_allclose(probed.standard_error, known.standard_error, rtol=3 * probed.accuracy)
        assert_allclose(probed.draw_probability, known.draw_probability, rtol=1e-6)


def test_evaluate_scores_three_ways_and_finds_the_true_law(rng):
    columns, _ = season(rng, n=5, m=4000)
    scores = sr.evaluate(from_games(**columns), ["davidson", "bradley_terry"], ["auto"], advantage=True)
    three_way = dict(zip(scores.methods, scores.three_way_log_loss, strict=True))
    assert np.isnan(three_way["bradley_terry"])
    in_sample = -sr.rate(from_games(**columns), "davidson", advantage=True).log_likelihood / 4000
    assert in_sample < three_way["davidson"] < in_sample + 0.01


def test_bradley_terry_gives_no_chance_of_a_draw():
    with pytest.raises(sr.InputError, match="davidson"):
        sr.rate(from_games([0, 0], [1, 1], [1, 0.5])).outcome_probabilities(0, 1)


def test_ties_on_ballots_are_draws():
    ballots = sr.Comparisons.from_ballots([["A", "B"], [{"A", "B"}], ["B", "A"]], counts=[6, 3, 1])
    assert_allclose(sr.rate(ballots, "davidson").outcome_probabilities("A", "B"), [0.6, 0.3, 0.1])


def test_massey_is_least_squares_with_its_textbook_errors(rng):
    from scipy.stats import t

    a = rng.integers(7, size=40)
    b, scores = (a + rng.integers(1, 7, 40)) % 7, rng.integers(0, 50, (2, 40))
    ratings = sr.rate(sr.Comparisons.from_scores(a, b, *scores), "massey", advantage=True)
    design = np.column_stack([np.eye(7)[a] - np.eye(7)[b], np.ones(40)])
    x = np.linalg.pinv(design) @ (scores[0] - scores[1])
    assert_allclose([*ratings.values, ratings.advantage], x, atol=1e-9)
    variance = ((scores[0] - scores[1] - design @ x) ** 2).sum() / (40 - 7)
    errors, found = np.sqrt(variance * np.linalg.pinv(design.T @ design).diagonal()), ratings.intervals()
    assert_allclose([*found.standard_error, ratings.advantage_standard_error], errors)
    assert_allclose(found.high - found.values, t.ppf(0.975, 33) * errors[:7])
    assert_allclose(ratings.intervals(resamples=200).standard_error, errors[:7], rtol=0.5)
    assert_allclose(ratings.intervals(method="sandwich").standard_error, errors[:7], rtol=0.6)
    assert (ratings.win_probability(0, 1, neutral=True) > 0.5) == (x[0] > x[1])
    with pytest.raises(sr.InputError, match="not odds"):
        ratings.elo()


def test_massey_leaves_out_games_without_a_margin_and_says_so():
    ratings = sr.rate(from_games(["A", "B", "C"], ["B", "C", "D"], margin=[4, 2, np.nan]), "massey")
    assert_allclose(ratings.values, [10 / 3, -2 / 3, -8 / 3, np.nan])
    assert "Left out: 1 game with no margin" in ratings.notes()
    assert_allclose(sr.rate(from_games([0], [1], margin=[4e12]), "massey", prior=1).values, [1e12, -1e12])
    with pytest.raises(sr.InputError, match="scores or margins"):
        sr.rate([[0, 1], [1, 0]], "massey")
