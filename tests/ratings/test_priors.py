"""The automatic prior, provisional players, and intervals that allow for draws."""

import numpy as np
import pytest
import schedules
from numpy.testing import assert_allclose
from scipy.special import expit
from shell import report, run

import sinkrank as sr

from_games = sr.Comparisons.from_games
NEEDING_A_PRIOR = ["bradley_terry", "sinkhorn", "keener", "fair_bets", "recursive_performance"]
ELO = 400 / np.log(10)


def played(rng, schedule, draws=0.3):
    skill, a, b = schedule(rng)
    return from_games(a, b, schedules.outcomes(rng, skill, a, b, draws))


@pytest.mark.parametrize("method", NEEDING_A_PRIOR)
@pytest.mark.parametrize("schedule", [schedules.divisions, schedules.round_robin])
@pytest.mark.parametrize("result", [0, 1])
def test_a_newcomer_barely_moves_the_rest(rng, method, schedule, result):
    games = played(rng, schedule)
    before, after = sr.rate(games, method), sr.rate(games + from_games([999], [3], result), method)
    assert (before.prior, after.prior) == (0, 1)
    assert after.provisional.tolist() == [False] * len(before) + [True]
    assert ELO * np.ptp(after.levels[:-1] - before.levels) < 1


@pytest.mark.parametrize("method", NEEDING_A_PRIOR)
def test_the_grand_swiss_with_a_newcomer(data, method):
    games = sr.read(data / "chess" / "fide_grand_swiss_2021_riga.pgn")
    before = sr.rate(games, method)
    after = sr.rate(games + from_games([before.players[before.order[-1]]], ["~New"]), method)
    assert ELO * np.ptp(after.levels[:-1] - before.levels) < 1


@pytest.mark.parametrize("method", ["bradley_terry", "sinkhorn", "fair_bets", "recursive_performance"])
def test_a_newcomer_is_pulled_to_the_middle_however_large_the_league(rng, method):
    a, b = rng.integers(3000, size=(2, 60_000))
    games = from_games([*a, 3000, 3001], [*b, 0, 0], [*rng.integers(2, size=len(a)), 1, 0])
    automatic, stated = (sr.rate(games, method, prior).win_probability([3000, 3001], 0) for prior in ("auto", 1))
    assert_allclose(automatic, stated, atol=0.02)


def test_a_newcomer_who_drew_blocks_only_their_own_sinkhorn_rating(rng):
    games = played(rng, schedules.round_robin)
    before, after = sr.rate(games, "sinkhorn"), sr.rate(games + from_games([99], [3], 0.5), "sinkhorn")
    assert np.flatnonzero(after.provisional).tolist() == [10]
    assert ELO * np.ptp(after.levels[:-1] - before.levels) < 1


def test_the_ratings_are_the_stated_mean_of_two_fits(rng):
    games = played(rng, lambda rng: schedules.round_robin(rng, 8, 2), draws=0.8)
    more = games + from_games([8], [0])
    weight = (1 / 9 * 1 / 57 / 0.005) ** 2
    expected = weight * sr.rate(more, prior=1).values[:8] + (1 - weight) * sr.rate(games, prior=0).values
    assert np.ptp(sr.rate(more).values[:8] - expected) < 1e-8


def test_a_group_in_one_league_keeps_plain_maximum_likelihood_beside_sparse_ones(rng):
    games = played(rng, schedules.round_robin)
    ratings = sr.rate(games + from_games(range(100, 160), range(200, 260)))
    assert_allclose(ratings.values[:10], sr.rate(games, prior=0).values, atol=1e-9)
    assert_allclose(ratings.values[10:70], sr.rate([[0, 1], [0, 0]], prior=1).values[0])
    assert ratings.provisional.tolist() == [False] * 10 + [True] * 120


def test_a_newcomer_leaves_the_advantage_alone(rng):
    skill, a, b = schedules.divisions(rng)
    games = from_games(a, b, 1.0 * (rng.random(len(a)) < expit(0.4 + skill[a] - skill[b])))
    before, after = sr.rate(games, advantage=True), sr.rate(games + from_games([99], [3], 0), advantage=True)
    assert after.advantage == pytest.approx(before.advantage, abs=1e-5)
    assert np.ptp(after.levels[:-1] - before.levels) < 1e-3


@pytest.mark.parametrize("method", ["bradley_terry", "least_squares"])
def test_a_resample_that_loses_a_newcomer_does_not_flatten_the_rest(rng, method):
    games = played(rng, schedules.divisions)
    plain, more = (
        sr.rate(data, method).intervals(method="bootstrap", resamples=200, anchor=0)
        for data in (games, games + from_games([99], [3], 0))
    )
    assert np.median(more.standard_error[60:80] / plain.standard_error[60:80]) == pytest.approx(1, abs=0.2)


def test_sparse_data_is_predicted_as_well_as_with_a_prior_of_1(data):
    scores = sr.evaluate(data / "games" / "atp_matches_2023.csv", priors=["auto", 1])
    assert np.ptp(scores.log_loss) < 0.003


@pytest.mark.parametrize("prior", ["auto", 2])
def test_provisional_players_are_marked_in_every_output(rng, tmp_path, prior):
    skill, a, b = schedules.round_robin(rng, 4)
    rows = [*zip(a, b, schedules.outcomes(rng, skill, a, b), strict=True), ("New", 0, 1)]
    path = tmp_path / "games.csv"
    path.write_text("a,b,result\n" + "".join(f"p{x},p{y},{share}\n" for x, y, share in rows))
    ratings = sr.rate(path, prior=prior)
    for table in ratings, ratings.intervals(), sr.compare(path, ["bradley_terry"], prior):
        assert table.to_frame().query("provisional").player.tolist() == ["pNew"]
        assert [line.split()[-1] == "provisional" for line in str(table).splitlines() if "pNew" in line] == [True]
        assert table._repr_html_().count("<td>provisional") == 1
    for command in "rate", "compare":
        rows = report(command, path, "--prior", prior)["rows"]
        assert [row["player"] for row in rows if row["provisional"]] == ["pNew"]
    assert run("predict", path, "p0", "pNew").out.rstrip().endswith("provisional")
    for draw in sr.plot.leaderboard, sr.plot.head_to_head, sr.plot.ranks:
        labels = [label.get_text() for label in draw(ratings).axes[0].get_yticklabels()]
        assert ["pNew" in label for label in labels] == ["(provisional)" in label for label in labels]


@pytest.mark.parametrize(
    ("schedule", "repeats", "draws", "newcomers"),
    [
        (schedules.divisions, 300, 0, 1),
        (schedules.ladder, 100, 0, 1),
        (schedules.power_law, 20, 0, 8),
        (schedules.round_robin, 150, 0, 1),
        (schedules.round_robin, 150, 0.25, 0),
        (schedules.round_robin, 150, 0.6, 0),
        (schedules.round_robin, 150, 0.85, 0),
        (schedules.divisions, 200, 0.85, 0),
    ],
)
@pytest.mark.no_sanitizer
def test_default_intervals_cover_93_to_97_percent(rng, schedule, repeats, draws, newcomers):
    assert 0.93 <= schedules.coverage(rng, schedule, repeats, draws, newcomers) <= 0.97


def test_an_engine_match_of_mostly_draws():
    ratings = sr.rate(from_games(["A"] * 3, ["B"] * 3, [1, 0, 0.5], weight=[70, 30, 900]))
    for method, expected in (None, [14, 7, 21]), ("fisher", [14, -8, 35]):
        found = ratings.intervals(method=method, elo=True, anchor=("B", 0))
        assert [round(ends[0]) for ends in (found.values, found.low, found.high)] == expected


def test_without_draws_the_allowance_changes_nothing(rng):
    ratings = sr.rate(played(rng, schedules.round_robin, draws=0))
    assert ratings.intervals().method == "fisher"
    assert_allclose(ratings.intervals(method="quasi").high, ratings.intervals().high)


def test_neither_a_run_of_draws_nor_mean_shares_look_certain():
    drawn = sr.rate(from_games(["A"], ["B"], 0.5, weight=10)).intervals(anchor="B")
    assert drawn.high[0] > 0.3
    means = sr.rate(from_games(["A", "B"], ["B", "C"], [0.5, 0.7], weight=100))
    assert means.intervals().method == "fisher"


def test_effects_print_significant_digits_and_their_unit(rng):
    length = 1e5 * rng.normal(size=4000)
    result = 1.0 * (rng.random(4000) < expit(1e-5 * length))
    ratings = sr.rate(from_games(["A"] * 4000, ["B"] * 4000, result, covariates={"length": length}))
    value, unit = ratings.intervals(elo=True).notes()[-1].removeprefix("Coefficient of length: ").split(" ", 1)
    assert float(value) == pytest.approx(ELO * ratings.coefficients["length"], rel=1e-3)
    assert unit.startswith("Elo points per unit (0.001")
