"""The advantage, covariates, predictions and held-out scores."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq

import sinkrank as sr
from sinkrank.ratings.likelihood import _likelihood
from sinkrank.ratings.likelihood.objective import Likelihood, Terms
from sinkrank.reference import uncertainty as reference

from_games = sr.Comparisons.from_games


def season(rng, n=8, m=600, effects=(0.5, -0.3), advantage=0.4):
    a = rng.integers(n, size=m)
    b = (a + rng.integers(1, n, size=m)) % n
    strengths, covariates, neutral = rng.normal(0, 0.5, n), rng.normal(size=(m, len(effects))), rng.random(m) < 0.3
    lead = strengths[a] - strengths[b] + covariates @ effects + advantage * ~neutral
    result = np.where(rng.random(m) < 0.1, 0.5, rng.logistic(size=m) < lead)
    weight = rng.integers(1, 4, m)
    return {"a": a, "b": b, "result": result, "weight": weight, "neutral": neutral, "covariates": covariates}


def rows_of(games):
    design = np.column_stack([~games["neutral"], games["covariates"]])
    columns = games["a"], games["b"], games["result"], games["weight"], design
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.fixture
def baseball(data):
    table = pd.read_csv(data / "games" / "baseball_1987.csv")
    return sr.Comparisons.from_scores(*(table[name] for name in table.columns), rule="points")


def test_published_baseball_fit(baseball):
    ratings = sr.rate(baseball)
    found = ratings.intervals(anchor="Baltimore")
    assert_allclose(found.values, [0, 1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945], atol=5e-5)
    assert_allclose(found.standard_error, [0, 0.3339, 0.3319, 0.3396, 0.3433, 0.3359, 0.3367], atol=5e-5)
    assert ratings.deviance == pytest.approx(44.053, abs=5e-4)
    assert (ratings.advantage, ratings.advantage_standard_error, ratings.coefficients) == (None, None, {})


def test_published_baseball_fit_with_home_advantage(baseball):
    ratings = sr.rate(baseball, advantage=True)
    found = ratings.intervals(anchor="Baltimore")
    assert_allclose(found.values[1:], [1.1438027, 0.7046945, 1.4753572, 1.6195550, 1.2813404, 1.3271104], atol=1e-6)
    errors = [0.3378422, 0.3350014, 0.3445518, 0.3473653, 0.3404034, 0.3403222]
    assert_allclose(found.standard_error[1:], errors, atol=1e-6)
    assert_allclose([ratings.advantage, ratings.advantage_standard_error], [0.3023, 0.1309], atol=5e-5)
    assert found.advantage[:2] == (ratings.advantage, ratings.advantage_standard_error)
    assert ratings.deviance == pytest.approx(38.643, abs=5e-4)
    assert "Advantage: 0.3023 log-odds (standard error 0.1309)" in str(ratings)


def test_published_citation_deviance(data):
    assert sr.rate(data / "games" / "citations.csv").deviance == pytest.approx(4.293, abs=5e-4)


def test_the_kernel_matches_its_twin(rng, simd):
    games = season(rng, m=1300)
    model = Likelihood(Terms(from_games(**games).games, advantage=True), np.zeros(8, np.int32), 0)
    x, units = rng.normal(size=11), np.append(np.ones(8), model.units)
    gradients, hessian = reference.derivatives(8, rows_of(games), (x / units).tolist())
    assert_allclose(model.move_to(x) * units, np.sum(gradients, axis=0), atol=1e-10)
    assert_allclose(model.hessian.to_array() * units * units[:, None], hessian, atol=1e-10)
    pairs = model.design.pairing[0]
    assert_array_equal(_likelihood.locate(pairs.indptr, pairs.indices, pairs.entry_rows(), pairs.indices), range(28))


def test_the_fit_and_its_errors_match_the_twin(rng):
    games = season(rng)
    ratings = sr.rate(from_games(**games), advantage=True)
    found = [*ratings.values, ratings.advantage, *ratings.coefficients.values()]
    assert_allclose(found, reference.fit(8, rows_of(games)), atol=1e-9)
    fisher = ratings.intervals(method="fisher")
    errors = [effect.standard_error for effect in (fisher.advantage, *fisher.coefficients.values())]
    assert_allclose([*fisher.standard_error, *errors], np.sqrt(reference.variances(8, rows_of(games))))
    assert ratings.advantage_standard_error == ratings.intervals().advantage.standard_error


@pytest.mark.parametrize("prior", [0, 1.5])
def test_groups_share_the_effects_and_each_has_its_own_prior(rng, prior):
    one, other = season(rng, 6), season(rng, 4)
    other |= {"a": other["a"] + 6, "b": other["b"] + 6}
    games = {name: np.concatenate([one[name], other[name]]) for name in one}
    ratings = sr.rate(from_games(**games), prior=prior, advantage=True)
    a, b, neutral = games["a"], games["b"], games["neutral"]
    chances = ratings.win_probability(a, b, neutral=neutral, covariates=games["covariates"])
    surplus = games["weight"] * (games["result"] - chances)
    assert_allclose(surplus @ np.column_stack([~neutral, games["covariates"]]), 0, atol=1e-7)
    pulls = np.bincount(a, surplus) - np.bincount(b, surplus)
    for group in (slice(6), slice(6, 10)):
        assert ratings.values[group].sum() == pytest.approx(0, abs=1e-12)
        if prior:  # each player's surplus is spent against one virtual player
            assert np.ptp(ratings.values[group] - 2 * np.arctanh(pulls[group] / prior)) < 1e-6
        else:
            assert_allclose(pulls[group], 0, atol=1e-7)


@pytest.mark.parametrize("reach", [3, 3000])
def test_thousands_of_players_on_any_number_of_threads(rng, reach):
    a = rng.integers(3000, size=60_000)
    b, length = (a + rng.integers(1, reach, size=len(a))) % 3000, rng.normal(size=len(a))
    result = rng.logistic(size=len(a)) < 0.3 + length
    games, fits = from_games(a, b, result, covariates={"length": length}), []
    for threads in (1, 2):
        sr.set_threads(threads)
        fits.append(sr.rate(games, prior=0, advantage=True))
    assert_array_equal(fits[0].values, fits[1].values)
    surplus = result - fits[0].win_probability(a, b, covariates={"length": length})
    assert abs(np.bincount(a, surplus) - np.bincount(b, surplus)).max() < 1e-8
    assert abs(fits[0].coefficients["length"] - 1) < 0.15


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_units_of_a_covariate_do_not_matter(rng, unit):
    games = season(rng)
    plain, scaled = (sr.rate(from_games(**games | {"covariates": games["covariates"] * u})) for u in (1, unit))
    assert_allclose(scaled.values, plain.values, atol=1e-9)
    assert scaled.coefficient_standard_errors[0] * unit == pytest.approx(plain.coefficient_standard_errors[0])


def test_an_outlying_covariate_is_not_separation(rng):
    games = season(rng)
    games["covariates"][0, 0], games["result"][0] = 1e6, 1
    rest = {name: column[1:] for name, column in games.items()}
    assert_allclose(sr.rate(from_games(**games)).effects, sr.rate(from_games(**rest)).effects, atol=1e-8)


@pytest.mark.parametrize("prior", ["auto", 1])
def test_a_player_who_is_always_first_hides_the_advantage(data, prior):
    with pytest.raises(sr.NotUniqueError, match=r"the advantage.*always first"):
        sr.rate(data / "games" / "arena_hard_battles.jsonl", prior=prior, advantage=True)


@pytest.mark.parametrize("prior", [0, 1])
def test_collinear_effects_are_named(rng, prior):
    games, size = season(rng), rng.normal(size=8)
    x, y = games["covariates"].T
    for covariates, message in [
        ({"x": x, "y": y, "twice": 2 * x}, "covariate 'x' and covariate 'twice': one is a combination"),
        ({"x": x, "home": 3.0 * ~games["neutral"]}, "the advantage and covariate 'home'"),
        ({"x": x, "nothing": 0}, "identify covariate 'nothing': it is zero"),
        ({"x": x, "size": size[games["a"]] - size[games["b"]]}, "identify covariate 'size': a change in the players"),
    ]:
        with pytest.raises(sr.NotUniqueError, match=message):
            sr.rate(from_games(**games | {"covariates": covariates}), prior=prior, advantage=True)
    with pytest.raises(sr.NotUniqueError, match="the advantage: it is zero"):
        sr.rate(from_games(**games | {"neutral": True}), prior=prior, advantage=True)


@pytest.mark.parametrize("prior", [0, 1])
def test_separated_effects_are_named(rng, prior):
    games = season(rng)
    x, result = games["covariates"][:, 0], games["result"]
    forfeit = (result == 1) & (rng.random(len(x)) < 0.02)
    for change, name in [
        ({"covariates": {"x": x, "forfeit": forfeit}}, "covariate 'forfeit'"),
        ({"covariates": {"x": x, "margin": (result - 0.5) * rng.random(len(x))}}, "covariate 'margin'"),
        ({"covariates": {"x": x}, "result": x > 0}, "covariate 'x'"),
        ({"covariates": None, "result": np.where(games["neutral"], result, 1)}, "the advantage"),
    ]:
        with pytest.raises(sr.NoSolutionError, match=f"no finite estimate of .*{name}"):
            sr.rate(from_games(**games | change), prior=prior, advantage=True)


def test_an_effect_that_separates_only_with_the_ratings_yields_to_a_prior():
    games = from_games(list("AABB"), list("BBAA"), [1, 1, 1, 0])
    with pytest.raises(sr.NoSolutionError, match="give a prior"):
        sr.rate(games, prior=0, advantage=True)
    chosen = sr.rate(games, advantage=True)
    assert 0 < chosen.advantage == sr.rate(games, prior=1, advantage=True).advantage < 2
    assert (chosen.prior, chosen.reason) == (1, "the ratings and the effects together predict some games perfectly")


def test_methods_are_compared_on_games_with_covariates(rng):
    columns = season(rng)
    games, plain = from_games(**columns), from_games(**columns | {"covariates": None})
    both = sr.compare(games)
    assert both.ratings["bradley_terry"].coefficients == sr.rate(games).coefficients
    assert_allclose(both.ratings["sinkhorn"].values, sr.rate(plain, "sinkhorn").values)
    assert "and massey can allow for covariates" in str(both)
    assert "covariates;" not in str(sr.compare(plain))
    scores = sr.evaluate(games, ["sinkhorn", "bradley_terry"], 1, advantage=True)
    assert scores.best == ("bradley_terry", 1)
    assert np.isfinite(scores.log_loss).all()
    with pytest.raises(sr.InputError, match="and massey only"):
        sr.evaluate(games, "sinkhorn", advantage=True)


@pytest.mark.parametrize("call", [sr.compare, sr.evaluate])
@pytest.mark.parametrize("methods", [5, [5], [], [["score"]], "elo"])
def test_bad_methods(call, methods):
    with pytest.raises(sr.InputError, match="method"):
        call([[0, 2], [1, 0]], methods)


def test_effects_are_never_ignored(rng):
    games = season(rng)
    with pytest.raises(sr.InputError, match="and massey can fit the covariates"):
        sr.rate(from_games(**games), "sinkhorn")
    with pytest.raises(sr.InputError, match="advantage is for bradley_terry, "):
        sr.rate(from_games(games["a"], games["b"]), "score", advantage=True)
    with pytest.raises(sr.InputError, match="True or False"):
        sr.rate(from_games(**games), advantage=50)
    for sideless in ([[0, 2], [1, 0]], sr.Comparisons.from_ballots([[0, 1], [1, 0]])):
        with pytest.raises(sr.InputError, match="who was at home"):
            sr.rate(sideless, advantage=True)


def test_win_probability_with_the_venue(rng):
    games = season(rng)
    ratings = pickle.loads(pickle.dumps(sr.rate(from_games(**games), advantage=True)))
    home, neutral = ratings.win_probability(0, 1, neutral=[False, True])
    assert np.log(home / (1 - home) * (1 - neutral) / neutral) == pytest.approx(ratings.advantage)
    assert neutral == pytest.approx(1 - ratings.win_probability(1, 0, neutral=True))
    p = ratings.win_probability(games["a"], games["b"], neutral=games["neutral"], covariates=games["covariates"])
    logs = games["result"] * np.log(p) + (1 - games["result"]) * np.log(1 - p)
    assert ratings.log_likelihood == pytest.approx(games["weight"] @ logs)
    with pytest.raises(sr.InputError, match="those fitted are"):
        ratings.win_probability(0, 1, covariates={"length": 1})
    with pytest.raises(sr.InputError, match="lengths must be equal"):
        ratings.win_probability([0, 1], [1, 2], neutral=[True] * 3)


def test_evaluate_approaches_the_true_scores():
    scores = sr.evaluate([[0, 30_000], [10_000, 0]], ["score", "bradley_terry"], [0])
    assert scores.methods == ("bradley_terry", "score")
    assert_allclose(scores.log_loss, [-0.75 * np.log(0.75) - 0.25 * np.log(0.25), np.nan], atol=1e-3)
    assert_allclose(scores.brier, [3 / 16, np.nan], atol=1e-3)
    assert_allclose(scores.accuracy, 0.75)
    assert list(scores.to_frame("pandas").columns) == [
        "method",
        "prior",
        "log_loss",
        "brier",
        "accuracy",
        "standard_error",
    ]


def test_evaluate_holds_clusters_out_whole(rng):
    a, b = np.triu_indices(12, 1)
    columns = [column.repeat(10) for column in (a, b, rng.integers(2, size=66), np.arange(66))]
    leaky, honest = (sr.evaluate(from_games(*columns[:3], cluster=c), priors=1) for c in (None, columns[3]))
    assert leaky.log_loss[0] < honest.log_loss[0] - 0.1


def test_evaluate_reports_what_it_could_not_score():
    scores = sr.evaluate(from_games(list("AAAB"), list("BBBC")), priors=[0, 1], folds=4)
    assert scores.best == ("bradley_terry", 1)
    assert scores.n_unrated >= 1
    assert "prior 0 had no ratings" in str(scores)
    with pytest.raises(sr.NoSolutionError):
        sr.evaluate([[0, 50], [0, 0]], priors=0)
    for bad in ({"folds": 1}, {"seed": -1}, {"methods": []}, {"methods": "elo"}, {"priors": "laplace"}):
        with pytest.raises(sr.InputError):
            sr.evaluate([[0, 5], [5, 0]], **bad)


def test_evaluate_finds_the_home_advantage_and_the_better_prior(data):
    games = sr.read(data / "games" / "international_results.csv")
    assert sr.evaluate(games, priors=1, advantage=True).log_loss[0] < sr.evaluate(games, priors=1).log_loss[0] - 0.01
    assert sr.evaluate(games, "sinkhorn", [1, "laplace"]).best == ("sinkhorn", 1)


def test_a_prediction_is_on_neutral_ground_or_not(rng):
    with pytest.raises(sr.InputError, match="True or False"):
        sr.rate(from_games(**season(rng)), advantage=True).win_probability(0, 1, neutral=0.5)


def two_leagues(rng, size):
    a = np.arange(2 * size).repeat(30)
    return a, a // size * size + rng.integers(size, size=len(a)), 1.0 * (rng.random(len(a)) < 0.6)


@pytest.mark.parametrize("size", [4, 200])
@pytest.mark.parametrize("link", [1e-6, 1e-10, 1e-14, 1e-20, 1e-100])
def test_the_only_game_between_two_leagues_is_fitted_exactly_however_light(rng, size, link):
    a, b, result = two_leagues(rng, size)
    extras = {"weight": np.append(np.ones(len(a)), link), "covariates": {"x": np.append(rng.normal(size=len(a)), 2)}}
    ratings = sr.rate(from_games([*a, size], [*b, 0], [*result, 0.75], **extras), advantage=True)
    assert ratings.win_probability(size, 0, covariates={"x": 2}) == pytest.approx(0.75, abs=1e-9)


@pytest.mark.parametrize("prior", [1e-6, 1e-9, 1e-12])
def test_a_faint_prior_holds_an_unbeaten_league_where_it_balances_the_win(rng, prior):
    a, b, result = two_leagues(rng, 4)
    ratings = sr.rate(from_games([*a, 0], [*b, 4], [*result, 1]), prior=prior, advantage=True)
    hub = brentq(lambda level: np.tanh((ratings.levels - level) / 2).sum(), -50, 50)
    pull = prior * np.tanh((ratings.levels[:4] - hub) / 2).sum()
    assert ratings.levels[0] - ratings.levels[4] + ratings.advantage == pytest.approx(np.log(1 / pull - 1), abs=1e-8)


@pytest.mark.parametrize("method", ["fisher", "sandwich"])
@pytest.mark.parametrize("link", [1e-6, 1e-9])
def test_errors_within_a_league_do_not_depend_on_its_link_to_another(rng, method, link):
    a, b, result = two_leagues(rng, 20)

    def errors(weight):
        weights = [1] * len(a) + [3 * weight, weight]
        ratings = sr.rate(from_games([*a, 0, 0], [*b, 20, 20], [*result, 1, 0], weight=weights))
        return [ratings.intervals(method=method, anchor=k).standard_error[k : k + 20] for k in (0, 20)]

    np.testing.assert_allclose(errors(link), errors(1e-2), rtol=1e-4)


def test_a_link_that_only_the_effect_makes_weak(rng):
    a, b, _ = two_leagues(rng, 4)
    x = rng.normal(size=len(a))
    result = 1.0 * (rng.random(len(a)) < 1 / (1 + np.exp(-2 * x)))
    ratings = sr.rate(from_games([*a, 0, 0], [*b, 4, 4], [*result, 1, 0], covariates={"x": [*x, 12, -11]}))
    # The two foregone games pull equally when the gap lies half-way between them.
    assert ratings[0] - ratings[4] == pytest.approx(-ratings.coefficients["x"] / 2, abs=1e-8)
