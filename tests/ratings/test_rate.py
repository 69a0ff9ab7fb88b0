import csv
import math
import pickle

import numpy as np
import pytest
from datasets import known_answers
from families import random_arcs
from schedules import ON_MATRICES
from scipy import sparse
from scipy.special import expit

import sinkrank as sr
from sinkrank.matrix import validation
from sinkrank.ratings.models.hub import log_factors_by_hub, log_perron_by_hub
from sinkrank.ratings.models.table import MODELS
from sinkrank.reference import ratings as reference

EXAMPLES = known_answers("paper_examples")
PAPER_VALUES = [(example, name) for example in EXAMPLES for name in example["exact"] if name in MODELS]
ELO = 400 / math.log(10)


def wins(*results):
    """Each result is (winner, loser), or (a, b, a's wins, b's wins)."""
    a, b, won, lost = zip(*((*result, 1, 0)[:4] for result in results), strict=True)
    return sr.Comparisons.from_scores(a, b, won, lost, rule="points")


def line(n, won=2.0, lost=1.0):
    return sparse.diags([np.full(n - 1, lost), np.full(n - 1, won)], [-1, 1])


def random_results(rng, n):
    A = rng.integers(0, 4, (n, n)) * (rng.random((n, n)) < rng.uniform(0.3, 1)) / 2
    A[np.arange(n - 1), np.arange(1, n)] += 1
    return A


@pytest.mark.parametrize(("example", "method"), PAPER_VALUES, ids=[f"{e['id']}-{m}" for e, m in PAPER_VALUES])
def test_paper_examples(example, method):
    np.testing.assert_allclose(sr.rate(example["matrix"], method, 0).values, example["exact"][method], 1e-8, 1e-9)


@pytest.mark.parametrize("method", ON_MATRICES)
def test_against_the_reference_with_each_prior(rng, method):
    for _ in range(25):
        A = random_results(rng, rng.integers(2, 8))
        for prior in ["auto", 0.3] + ["laplace"] * MODELS[method].takes_laplace:
            rated = sr.rate(A, method, prior)
            np.testing.assert_allclose(rated.values, reference.rate(A.tolist(), method, rated.prior), 1e-8, 1e-8)


@pytest.mark.parametrize("epsilon", [1e-12, 0.01, 2, 1e9])
def test_row_sum_solves_its_system_for_any_epsilon(rng, epsilon):
    A = random_results(rng, 6)
    np.fill_diagonal(A, 0)
    expected = reference.rate(A.tolist(), "row_sum", 0, epsilon)
    np.testing.assert_allclose(sr.rate(A, "row_sum", epsilon=epsilon).values, expected, atol=1e-9)


def test_least_squares_is_twice_recursive_buchholz(rng):
    A = random_results(rng, 9)
    np.fill_diagonal(A, 0)
    M, x = A + A.T, sr.rate(A, "recursive_buchholz").values
    np.testing.assert_allclose(x, (M @ x + A.sum(axis=1)) / M.sum(axis=1) - 0.5, atol=1e-9)
    np.testing.assert_allclose(sr.rate(A, "least_squares").values, 2 * x, atol=1e-9)


@pytest.mark.parametrize("method", ["sinkhorn", "bradley_terry", "least_squares", "recursive_performance", "row_sum"])
def test_reversing_the_results_reverses_the_ratings(rng, method):
    for n in (2, 5, 30, 400):
        A = random_arcs(rng, n, 3)
        np.testing.assert_allclose(sr.rate(A.T, method).levels, -sr.rate(A, method).levels, atol=1e-8)


@pytest.mark.parametrize("method", ON_MATRICES)
def test_names_and_row_order_do_not_matter(rng, method):
    a, b, result = rng.integers(40, size=150), rng.integers(40, size=150), rng.choice([0, 0.5, 1], 150)
    first = sr.rate(sr.Comparisons.from_games(a, b, result), method)
    rows, names = rng.permutation(150), np.array([f"p{k}" for k in rng.permutation(40)])
    second = sr.rate(sr.Comparisons.from_games(names[b[rows]], names[a[rows]], 1 - result[rows]), method)
    same = [second.index(names[player]) for player in first.players]
    np.testing.assert_allclose(second.levels[same], first.levels, atol=1e-8)
    assert np.array_equal(second.ranks[same], first.ranks)


@pytest.mark.parametrize("method", [name for name in ON_MATRICES if name not in ("net_score", "colley")])
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_scale_of_the_results_does_not_matter(rng, method, factor):
    A = rng.random((5, 5))
    np.testing.assert_allclose(sr.rate(A * factor, method).levels, sr.rate(A, method).levels, atol=1e-8)


def test_a_chain_of_wins_takes_a_prior():
    rated = sr.rate(wins("AB", "BC"))
    assert (rated.prior, rated.ranks.tolist()) == (1, [1, 2, 3])
    assert rated["A"] - rated["B"] == pytest.approx(rated["B"] - rated["C"])
    assert "1 player never lost" in str(rated)
    with pytest.raises(sr.NoSolutionError, match=r"'A' never lost.*'C' never won") as caught:
        sr.rate(wins("AB", "BC"), prior=0)
    assert caught.value.players == ["A", "C"]


@pytest.mark.parametrize("n", [50, 3000, 200_000])
def test_a_long_line(n):
    levels = sr.rate(line(n)).levels
    np.testing.assert_allclose(levels, math.log(2) * ((n - 1) / 2 - np.arange(n)), rtol=0, atol=1e-8)
    assert n != 50 or ELO * np.ptp(levels) == pytest.approx(5900.19, abs=0.01)


def test_two_groups_share_no_scale():
    rated = sr.rate(wins(("A", "B", 2, 1), ("C", "D", 3, 1)))
    assert (rated.groups.tolist(), rated.ranks.tolist()) == ([0, 0, 1, 1], [1, 2, 1, 2])
    np.testing.assert_allclose(rated.elo()[::2] - rated.elo()[1::2], [120.41, 190.85], atol=0.01)
    assert math.isnan(rated.win_probability("A", "C"))
    np.testing.assert_allclose(rated.win_probability(["A", "D"], ["B", "C"]), [2 / 3, 1 / 4])
    np.testing.assert_allclose(rated.elo(("B", 1000)), [1120.41, 1000, np.nan, np.nan], atol=0.01)


def test_the_largest_group_is_first_and_an_idle_player_is_in_none():
    rated = sr.rate(wins("AB", "CD", "DE", "FF"), "score")
    assert rated.groups.tolist() == [1, 1, 0, 0, 0, -1]
    assert math.isnan(rated["F"])
    assert rated.to_frame()["player"].tolist() == list("CDEABF")
    assert "1 game against oneself left out" in str(rated)


def test_a_draw_is_half_a_win_each():
    games = sr.Comparisons.from_games(["A"] * 6, ["B"] * 6, [1, 1, 1, 0, 0.5, 0.5])
    assert np.ptp(sr.rate(games).elo()) == pytest.approx(120.41, abs=0.01)


def test_rounding_does_not_split_a_tie():
    rated = sr.rate(wins("AC", "BC"), "least_squares")
    np.testing.assert_allclose(rated.values, [1 / 3, 1 / 3, -2 / 3])
    assert rated.ranks.tolist() == [1, 1, 3]


def test_colley_is_laplaces_rule_with_opponents_at_their_ratings():
    assert sr.rate(wins("AB"), "colley").values.tolist() == pytest.approx([5 / 8, 3 / 8])


def test_keener_rewards_the_winner():
    games = wins(("A", "B", 3, 1), ("A", "C", 3, 1), ("B", "C", 3, 1))
    assert sr.rate(games, "keener").ranks.tolist() == [1, 2, 3]


def test_sinkhorn_odds_across_a_weak_link():
    rated = sr.rate([[1, 1e-6], [1e-12, 1]], "sinkhorn")
    assert rated[0] / rated[1] == pytest.approx(1e6, rel=1e-8)


def test_the_prior_is_laplaces_rule_for_two_players():
    assert sr.rate([[0, 3], [0, 0]], "sinkhorn", 1).win_probability(0, 1) == pytest.approx(4 / 5)


def test_a_three_cycle_has_no_unique_sinkhorn_ratings():
    with pytest.raises(sr.NotUniqueError):
        sr.rate(wins("AB", "BC", "CA"), "sinkhorn", 0)
    assert sr.rate(wins("AB", "BC", "CA"), "sinkhorn").ranks.tolist() == [1, 1, 1]


@pytest.mark.parametrize("method", ["bradley_terry", "fair_bets", "least_squares"])
@pytest.mark.parametrize("n", [3, 300])
def test_a_weak_link_alone_sets_the_gap_between_two_groups(rng, method, n):
    A = sparse.lil_array(sparse.block_diag([random_arcs(rng, n, 4), random_arcs(rng, n, 4)]))
    A[0, n], A[n, 0] = 3e-30, 1e-30
    levels = sr.rate(A, method).levels
    assert levels[0] - levels[n] == pytest.approx(0.5 if method == "least_squares" else math.log(3), abs=1e-8)


def test_a_player_who_beat_the_best_and_lost_to_the_worst_is_in_the_middle():
    A = sparse.lil_array(sparse.block_diag([line(201, 20.0), [[0]]]))
    A[201, 0] = A[200, 201] = 1
    levels = sr.rate(A).levels
    assert levels[201] == pytest.approx(levels[100], abs=1e-8)


@pytest.mark.parametrize("width", [2, 30, 20_000])
def test_bradley_terry_equations_on_large_schedules(rng, width):
    n, count = 20_000, 300_000
    a = rng.integers(n, size=count)
    b = (a + rng.integers(1, width + 1, count)) % n
    rated = sr.rate(sr.Comparisons.from_games(a, b, rng.uniform(0.05, 0.95, count)))
    A = rated.comparisons.matrix().tocoo()
    surprise = A.data * expit(rated.values[A.col] - rated.values[A.row])
    np.testing.assert_allclose(np.bincount(A.row, surprise), np.bincount(A.col, surprise), atol=1e-7)


def test_leagues_and_bridges():
    games = wins(("A", "B", 2, 1), "BC", ("C", "D", 1, 1), "EA", "FF")
    assert sr.leagues(games) == [["E"], ["A", "B"], ["C", "D"]]
    assert sr.bridge_players(games) == ["A", "B", "C"]
    rated = sr.rate(games, by_league=True)
    assert (rated.prior, rated.groups.tolist(), rated.ranks.tolist()) == (0, [1, 1, 2, 2, 0, -1], [1, 2, 1, 1, 1, 0])
    assert rated.win_probability("A", "B") == pytest.approx(2 / 3)


def test_compare_gives_spearmans_correlation(rng):
    from scipy.stats import spearmanr

    both = sr.compare(random_results(rng, 12))
    assert both.methods == ON_MATRICES
    np.testing.assert_allclose(both.correlations, spearmanr(both.ranks).statistic)
    assert both.to_frame("polars").shape == (12, len(ON_MATRICES) + 3)
    assert "Rank correlations" in str(both)


def test_names_stay_text():
    rated = pickle.loads(pickle.dumps(sr.rate(wins(("\x1b[2J\n", "<b>x</b>")))))
    assert "\x1b" not in str(rated)
    assert "<b>" not in rated._repr_html_()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "bradley-terry"}, "did you mean 'bradley_terry'"),
        ({"prior": -1}, "prior must be"),
        ({"prior": np.nan}, "prior must be"),
        ({"prior": "laplace"}, "sinkhorn and keener"),
        ({"epsilon": 1}, "row_sum only"),
        ({"method": "row_sum", "epsilon": 0}, "positive"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.rate([[0, 1], [1, 0]], **options)


def test_a_misspelt_keyword_and_an_unknown_player():
    with pytest.raises(TypeError):
        sr.rate([[0, 1], [1, 0]], priro=1)
    with pytest.raises(sr.InputError, match="7, who is not"):
        sr.rate([[0, 1], [1, 0]]).win_probability(0, 7)
    with pytest.raises(sr.InputError, match="not odds"):
        sr.rate([[0, 1], [1, 0]], "score").elo()


@pytest.mark.parametrize("name", ["llmfao", "food"])
def test_published_bradley_terry_scores(data, name):
    rated = sr.rate(data / "games" / f"{name}.csv")
    with open(data / "games" / f"{name}-golden.csv", encoding="utf-8") as file:
        golden = {
            row["item"]: float(row["score"]) for row in csv.DictReader(file) if row["algorithm"] == "bradley_terry"
        }
    strengths = np.exp(rated.values)
    np.testing.assert_allclose(strengths / strengths.sum(), [golden[player] for player in rated.players], rtol=1e-8)


def with_totals(games, won):
    """Results with so many games for each pair and wins for each player, on which alone the likelihood depends."""
    n = len(won)
    played = np.zeros((n, n))
    played[np.triu_indices(n, 1)] = games
    played += played.T
    lead = np.linalg.lstsq(np.diag(played.sum(axis=1)) - played, won - played.sum(axis=1) / 2, rcond=None)[0]
    return played * (0.5 + lead[:, None] - lead)


def test_published_baseball_abilities_from_the_standings():
    """The 1987 American League East, against Baltimore, as Turner and Firth's BradleyTerry2 gives them."""
    found = sr.rate(with_totals(13, np.array([18, 40, 31, 47, 50, 43, 44]))).intervals(anchor=0)
    np.testing.assert_allclose(found.values[1:], [1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945], atol=5e-5)
    np.testing.assert_allclose(found.standard_error[1:], [0.3339, 0.3319, 0.3396, 0.3433, 0.3359, 0.3367], atol=5e-5)


def test_published_citation_scores(data):
    rated = sr.rate(data / "games" / "citations.csv")
    gaps = [rated[journal] - rated["Biometrika"] for journal in ("Comm Statist", "JASA", "JRSS-B")]
    np.testing.assert_allclose(gaps, [-2.9491, -0.4796, 0.2690], atol=5e-5)


@pytest.mark.parametrize("method", ON_MATRICES)
@pytest.mark.parametrize(
    ("name", "n_groups"), [("atp_matches_2023", 21), ("flatlizards", 4), ("international_results", 2)]
)
def test_untidy_real_games_need_no_options(data, name, n_groups, method):
    rated = sr.rate(data / "games" / f"{name}.csv", method)
    assert np.isfinite(rated.values).all()
    assert rated.groups.max() + 1 == n_groups
    if name.startswith("atp") and method in ("bradley_terry", "sinkhorn"):
        assert rated.players[rated.order[0]] == "Novak Djokovic"


@pytest.mark.parametrize("prior", [1, 1e20])
def test_a_prior_leaves_net_scores_alone(prior):
    A = 1e-6 * np.array([[0, 3, 1], [1, 0, 4], [1, 2, 0]])
    assert np.array_equal(sr.rate(A, "net_score", prior).values, sr.rate(A, "net_score", 0).values)


def test_the_type_of_a_prior_does_not_matter():
    found, expected = (sr.rate(line(8, 1.0, 0.0), "sinkhorn", prior).levels for prior in (np.float32(0.5), 0.5))
    assert np.array_equal(found, expected)


def test_a_weak_prior_on_a_long_line():
    n, prior = 3100, 1e-3
    A = line(n, 2000.0, 1000.0)
    x = sr.rate(A, "keener", prior).values
    assert np.ptp(np.log((A @ x + prior / (n - 1) * x.sum()) / x)) < 1e-9
    levels = sr.rate(A, "sinkhorn", prior).levels
    np.testing.assert_allclose(levels, -levels[::-1], atol=1e-8)
    assert levels[0] > 0


def test_the_hub_agrees_with_a_stored_constant(rng):
    A = np.exp(3 * rng.standard_normal((30, 30))) * (rng.random((30, 30)) < 0.1) + np.eye(30)
    for constant in (1e-9, 1e-3, 10):
        matrix = validation.nonnegative(A).to_sparse()
        assert np.ptp(log_perron_by_hub(matrix, constant, 1e-9) - sr.perron(A + constant).log_vector) < 1e-9
        rough = sr.balance(A + constant, tol=0.1)
        log_col = log_factors_by_hub(matrix, constant, rough.log_row, rough.log_col, 1e-9)[1]
        assert np.ptp(log_col - sr.balance(A + constant, converge="factors").log_col) < 1e-9


def test_results_too_far_apart_to_scale_are_refused():
    with pytest.raises(sr.InputError, match="from 1e-250 to 1e\\+250, too wide"):
        sr.rate(np.array([[0, 1e250], [1e-250, 0]]))


@pytest.mark.parametrize("method", ON_MATRICES)
def test_underflow_is_not_an_error_whatever_numpy_was_told(method):
    def everything(games):
        ratings = sr.rate(games, method)
        intervals = ratings.intervals(resamples=10, method="bootstrap")
        found = [ratings.values, intervals.high, intervals.probability_better(0, [1, 2])]
        if MODELS[method].gives_odds:
            found += [ratings.elo(), ratings.win_probability(0, [1, 2]), ratings.log_likelihood, ratings.deviance]
        return np.hstack([*found, sr.evaluate(games, method, 1).accuracy])

    faint = sr.Comparisons.from_games([0, 1, 2, 0], [1, 2, 0, 2], [0.3, 0.5, 1e-200, 0.5], weight=[9, 9, 1e-200, 9])
    for games in faint, sr.Comparisons.from_matrix(line(800 if method in ("keener", "fair_bets") else 3, 100)):
        with np.errstate(all="raise"):
            strict = everything(games)
        np.testing.assert_array_equal(strict, everything(games))


def test_the_deviance_survives_a_share_that_underflows():
    ratings = sr.rate([[0, 1e-180], [1e150, 0]], "recursive_performance", prior=1e150)
    assert ratings.deviance == pytest.approx(-2 * ratings.log_likelihood)


@pytest.mark.parametrize("games", [wins("AA"), wins("AA", "BB"), wins(("A", "B", 0, 0)), [[3]]])
def test_players_without_games_are_in_no_league_and_sweep_nobody(games):
    assert (sr.leagues(games), sr.condorcet_winner(games), sr.condorcet_loser(games)) == ([], None, None)
    assert (sr.rate(games, by_league=True).groups == -1).all()


@pytest.mark.parametrize("method", ON_MATRICES)
def test_rounding_does_not_order_candidates_who_always_tie(rng, method):
    for _ in range(5):
        ballots = [[[{"a", "b"}, "c", "d", "e"][k] for k in rng.permutation(4)] for _ in range(50)]
        intervals = sr.rate(sr.Comparisons.from_ballots(ballots), method).intervals(resamples=10)
        assert intervals.probability_better("a", "b") == 0.5


def test_rounding_does_not_split_rank_ranges(rng):
    for won in rng.integers(2, 30, 20):
        intervals = sr.rate([[0, won], [7, 0]], "buchholz", prior=1e-9).intervals(resamples=10)  # all 1, always
        assert (intervals.rank_low.tolist(), intervals.rank_high.tolist()) == ([1, 1], [2, 2])


def test_evaluate_finds_the_favourite_on_the_scale_of_the_ranks():
    games = sr.Comparisons.from_games([0] * 10, [1] * 10, weight=1e-12, cluster=range(10))
    assert sr.evaluate(games, "net_score", 0).accuracy == pytest.approx([1])


@pytest.mark.parametrize("kind", [tuple, frozenset, bytes, lambda pair: range(*pair)])
def test_names_that_can_be_iterated_are_still_names(kind):
    one, other = kind([1, 2]), kind([3, 5])
    ratings = sr.rate(wins((one, other, 3, 1)))
    assert ratings.win_probability(one, other) == pytest.approx(0.75)
    assert ratings.win_probability([one, other], other) == pytest.approx([0.75, 0.5])
    assert ratings.elo(one)[ratings.index(one)] == ratings.elo((one, 1500))[ratings.index(one)] == 1500
    assert ratings.intervals().probability_better(one, other) > 0.5
    with pytest.raises(sr.InputError):
        ratings.win_probability((one, [other]), other)


@pytest.mark.parametrize(("method", "gap"), [("least_squares", 1), ("recursive_buchholz", 0.5)])
def test_each_win_on_a_chain_is_one_gap_however_uneven_the_weights(rng, method, gap):
    A = np.diag(10 ** rng.uniform(-12, 12, 9), 1)
    for values in sr.rate(A, method).values, reference.rate(A.tolist(), method):
        np.testing.assert_allclose(np.diff(values), -gap, rtol=1e-9)


def test_recursive_performance_across_a_weak_link_whatever_the_unit(rng):
    for _ in range(10):
        A = np.kron(np.eye(2), 1 - np.eye(3)) * rng.uniform(1, 1.001, (6, 6))
        A[0, 3] = A[3, 0] = 3e-6
        small, large = (sr.rate(unit * A, "recursive_performance").values for unit in (1, 2.0**60))
        np.testing.assert_allclose(large, small, rtol=0, atol=1e-10)


def test_upsets_of_many_sizes_do_not_swamp_a_weak_link():
    """The counts are in exact proportion to the chances, so the fit is the truth. Only 2 and 3 join the halves."""
    truth, A = np.array([-6.0, -28, 53, -43, -27, 12]), np.zeros((6, 6))
    for i, j in (0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5):
        A[i, j], A[j, i] = 1 / (1 + np.exp([truth[j] - truth[i], truth[i] - truth[j]]))
    found = sr.rate(sr.Comparisons.from_matrix(A), prior=0).values
    np.testing.assert_allclose(found, truth - truth.mean(), rtol=0, atol=1e-8)
