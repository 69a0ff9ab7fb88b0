"""Fisher, sandwich and bootstrap intervals."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from schedules import ON_MATRICES
from scipy.special import stdtrit

import sinkrank as sr
from sinkrank.ratings.inference import _resample, bootstrap, covariance, selected
from sinkrank.ratings.models.table import MODELS
from sinkrank.reference import uncertainty as reference

from_games = sr.Comparisons.from_games
KINDS = ["fisher", "sandwich", "bootstrap"]


def league(rng, n=6, m=400, draws=0.0):
    """The true levels, and games under the Bradley-Terry model. Draws leave each expected share as it is."""
    truth, a = np.linspace(-0.8, 0.8, n), rng.integers(n, size=m)
    b = (a + rng.integers(1, n, size=m)) % n
    chances, luck = 1 / (1 + np.exp(truth[b] - truth[a])), rng.random(m)
    return truth, (a, b, ((luck < chances - draws / 2) * 1.0 + (luck < chances + draws / 2)) / 2)


def coverage(kind, simulate, runs):
    hits = []
    for seed in range(runs):
        truth, games = simulate()
        found = sr.rate(games).intervals(method=kind, resamples=200, seed=seed)
        hits.append((found.low < truth) & (truth < found.high))
    return np.mean(hits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("draws", [0, 0.3])
def test_coverage(rng, kind, draws):
    def simulate():
        truth, columns = league(rng, draws=draws)
        return truth, from_games(*columns)

    assert 0.93 <= coverage(kind, simulate, 400) <= (1 if draws and kind == "fisher" else 0.97)


@pytest.mark.parametrize(("kind", "least", "most"), [("fisher", 0, 0.8), *((k, 0.93, 0.97) for k in KINDS[1:])])
def test_coverage_when_a_prompt_suits_some_players(rng, kind, least, most):
    """Each player performs once on a prompt, with Gumbel noise, so each verdict alone follows Bradley-Terry."""
    truth, (a, b), prompt = np.linspace(-0.8, 0.8, 10), np.tile(np.triu_indices(10, 1), 40), np.arange(40).repeat(45)

    def simulate():
        form = truth + rng.gumbel(size=(40, 10))
        return truth, from_games(a, b, form[prompt, a] > form[prompt, b], cluster=prompt)

    assert least <= coverage(kind, simulate, 250) <= most


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("n_ballots", [1, 2, 3, 6])
def test_few_ballots_are_not_overconfident(rng, kind, n_ballots):
    truth = np.linspace(-0.8, 0.8, 5)

    def simulate():
        return truth, sr.Comparisons.from_ballots(np.argsort(-truth - rng.gumbel(size=(n_ballots, 5))))

    assert coverage(kind, simulate, 200 if kind == "sandwich" else 12) >= 0.93


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("n_clusters", [1, 5, 400])
def test_repeating_verdicts_within_clusters_changes_nothing(rng, kind, n_clusters):
    columns = (*league(rng)[1], np.arange(400) % n_clusters)
    once, often = (
        sr.rate(from_games(a, b, result, cluster=cluster)).intervals(method=kind, resamples=50)
        for a, b, result, cluster in (columns, [column.repeat(7) for column in columns])
    )
    assert_allclose([often.low, often.high], [once.low, once.high], atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_summed_rows_give_the_same_intervals(rng, kind):
    columns = league(rng, draws=0.2)[1]
    cells, counts = np.unique(columns, axis=1, return_counts=True)
    summed = from_games(*cells[:2, ::-1].astype(int), cells[2, ::-1], weight=counts[::-1])
    one, other = (sr.rate(games).intervals(method=kind) for games in (from_games(*columns), summed))
    assert_allclose([one.low, one.high], [other.low, other.high], atol=1e-8)


def test_the_sandwich_matches_its_twin(rng):
    (a, b, result), length, cluster = league(rng, draws=0.2)[1], rng.normal(size=400), np.arange(400) // 8
    rows = [(*row, 1, [x]) for *row, x in zip(a.tolist(), b.tolist(), result.tolist(), length.tolist(), strict=True)]
    mixed = from_games(a[:200], b[:200], result[:200], covariates=length[:200], cluster=cluster[:200])
    mixed += from_games(a[200:], b[200:], result[200:], covariates=length[200:])
    for games, units in [
        (from_games(a, b, result, covariates=length), np.arange(400)),
        (from_games(a, b, result, covariates=length, cluster=cluster), cluster),
        (mixed, np.append(cluster[:200], np.arange(200, 400))),
    ]:
        sizes = np.array([*(np.bincount(units, (a == i) | (b == i)) for i in range(6)), np.bincount(units)])
        effective = sizes.sum(axis=1) ** 2 / (sizes**2).sum(axis=1)
        variances, count = np.array(reference.variances(6, rows, units.tolist())), len(set(units))
        expected = np.sqrt(variances * count / (count - 1))
        found = sr.rate(games).intervals(method="sandwich")
        assert_allclose([*found.standard_error, found.coefficients[0].standard_error], expected)
        if games.games.cluster is not None:
            arms = np.sqrt(variances * effective / (effective - 1)) * stdtrit(effective - 1, 0.975)
            assert_allclose(found.high - found.values, arms[:6])


def test_a_player_seen_mostly_on_one_prompt(rng):
    """The usual sandwich is too narrow for that player, but the usual bootstrap is not."""
    truth, pairs = np.linspace(-0.8, 0.8, 10), np.array(np.triu_indices(10, 1))
    a, b = np.hstack([np.tile(pairs, 20), np.tile(pairs[:, :9], 20)])
    prompt, hits = np.append(np.arange(20).repeat(45), np.zeros(180, int)), []
    for _ in range(300):
        ratings = sr.rate(from_games(a, b, rng.logistic(size=len(a)) < truth[a] - truth[b], cluster=prompt))
        found = ratings.intervals()
        hits.append(abs(found.values[0] - truth[0]) < [found.high[0] - found.values[0], 1.96 * found.standard_error[0]])
    widened, usual = np.mean(hits, axis=0)
    assert usual < 0.9 < 0.93 <= widened
    assert (found.in_doubt, found.concentrated) == (0, 1)
    assert "Widened for 1 player with most games in a few clusters" in found.notes()
    found = ratings.intervals(method="bootstrap")
    assert_allclose(found.standard_error, found._draws.std(axis=0, ddof=1))
    plain = np.ptp(np.quantile(found._draws, [0.025, 0.975], axis=0, method="weibull"), axis=0)
    assert_allclose(found.high - found.low, plain * np.sqrt(20 / 19) * 2.093024 / 1.959964, rtol=1e-6)


def test_independent_games_are_not_widened_past_fisher():
    ratings = sr.rate([[0, 2], [1, 0]])
    fisher, sandwich = ratings.intervals(), ratings.intervals(method="sandwich")
    assert_allclose([sandwich.low, sandwich.high], [fisher.low, fisher.high])
    assert_allclose(sandwich.probability_better([0, 1], [1, 0]), fisher.probability_better([0, 1], [1, 0]))


def test_a_ballot_is_a_cluster(rng):
    ballots, counts = np.argsort(rng.random((30, 4))), rng.integers(1, 4, 30)
    each, (i, j) = ballots.repeat(counts, axis=0), np.triu_indices(4, 1)
    games = from_games(each[:, i].ravel(), each[:, j].ravel(), cluster=np.arange(len(each)).repeat(6))
    ratings = sr.rate(sr.Comparisons.from_ballots(ballots, counts))
    assert ratings.intervals().method == "sandwich"
    assert_allclose(ratings.intervals().low, sr.rate(games).intervals().low)
    assert_allclose(ratings.intervals(method="bootstrap").standard_error, ratings.intervals().standard_error, rtol=0.1)


@pytest.mark.parametrize("options", [{"anchor": (0, 2000)}, {"scale": 100}, {"scale": "wide", "elo": True}])
def test_elo_options_are_never_ignored(options):
    with pytest.raises(sr.InputError, match="points"):
        sr.rate([[0, 2], [1, 0]]).intervals(**options)


@pytest.mark.filterwarnings("error")
def test_a_vanishing_prior_gives_an_answer_or_an_error_and_no_warning():
    games = from_games(list("AC"), list("BD"))
    assert_allclose(sr.rate(games, prior=1e-200).values, np.log(1e100) * np.array([1, -1, 1, -1]))
    with pytest.raises(sr.ConvergenceError, match="float64"):
        sr.rate(games, prior=1e-300)


def test_two_wins_to_one():
    found = sr.rate([[0, 2], [1, 0]]).intervals(elo=True, anchor=(1, 0))
    assert_allclose([found.values, found.standard_error], [[120.41, 0], [212.76, 0]], atol=5e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "games",
    [
        from_games(["A"], ["B"]),
        from_games(["A"], ["B"], 0.5),
        from_games(["A"], ["B"], weight=10),
        from_games(list("AB"), list("BA")),
        from_games(list("AB"), list("BA"), cluster=["one", "one"], weight=[60, 40]),
        sr.Comparisons.from_ballots([["A", "B"]] * 5),
    ],
)
def test_little_evidence_gives_wide_intervals(kind, games):
    found = sr.rate(games).intervals(method=kind, resamples=200, elo=True, anchor="B")
    least = 50 if kind == "fisher" and games.games.cluster is not None else 200
    assert least < found.high[0] - found.values[0] < 5000
    assert least < found.values[0] - found.low[0] < 5000


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_bridge_of_one_draw_is_not_certain(kind):
    games = from_games(list("ABCDB"), list("BADCC"), [1, 1, 1, 1, 0.5], weight=[500, 500, 500, 500, 1])
    found = sr.rate(games).intervals(method=kind, resamples=200, anchor="A")
    assert found.high[1] < 0.2
    assert found.high[2] > 2
    assert found.in_doubt == 4


@pytest.mark.parametrize("kind", KINDS[1:])
def test_one_cluster_says_little_about_an_effect(rng, kind):
    games = from_games(*league(rng)[1], cluster=np.zeros(400, int))
    assert sr.rate(games, advantage=True).intervals(method=kind, resamples=20).advantage.standard_error > 1


def test_a_player_too_light_to_resample_is_unbounded():
    games = from_games(list("ABC"), list("BAA"), weight=[30, 30, 0.001])
    found = sr.rate(games).intervals(method="bootstrap", resamples=50)
    assert np.isinf(found.high).tolist() == [False, False, True]
    assert (found.rank_low[2], found.rank_high[2], found.probability_better("C", "A")) == (1, 3, 0.5)


def test_a_third_of_the_resamples_of_four_to_one_need_the_prior():
    found = sr.rate([[0, 4], [1, 0]]).intervals(method="bootstrap")
    assert found.needed_prior == pytest.approx(1000 * (0.8**5 + 0.2**5), abs=45)
    assert np.isfinite([found.low, found.high]).all()
    assert f"{found.needed_prior} resamples had no finite fit, and used the automatic prior" in str(found)


@pytest.mark.parametrize("kind", KINDS)
def test_rank_ranges_and_the_chance_of_being_better(kind):
    games = sr.Comparisons.from_matrix([[0, 5, 90], [5, 0, 90], [10, 10, 0]], list("ABC"))
    found = pickle.loads(pickle.dumps(sr.rate(games).intervals(method=kind, anchor="A")))
    assert (found.rank_low.tolist(), found.rank_high.tolist()) == ([1, 1, 3], [2, 2, 3])
    assert_allclose(found.probability_better(list("AACA"), list("BCAA")), [0.5, 1, 0, 0.5], atol=1e-4)
    assert found.to_frame("pandas").rank_high.tolist() == [2, 2, 3]
    assert "1-2" in found._repr_html_()


@pytest.mark.parametrize("kind", KINDS)
def test_groups_are_kept_apart(kind):
    wins = np.zeros((5, 5))
    wins[0, 1], wins[1, 0], wins[2, 3], wins[3, 2] = 90, 10, 50, 50
    ratings = sr.rate(wins)
    found = ratings.intervals(method=kind, resamples=400)
    assert_allclose(found.standard_error, [1 / 6, 1 / 6, 0.1, 0.1, np.nan], rtol=0.2)
    assert (found.rank_low.tolist(), found.rank_high.tolist()) == ([1, 2, 1, 1, 0], [1, 2, 2, 2, 0])
    assert np.isnan(found.probability_better(0, 2))
    assert np.isnan(ratings.intervals(method=kind, resamples=10, anchor=0).low).tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("method", ON_MATRICES)
def test_every_method_survives_resamples_that_lose_players(method):
    games = from_games(list("AABBCCDF"), list("BBACADEG"), [1, 1, 1, 1, 0.5, 1, 1, 0], weight=[9, 1, 4, 5, 6, 1, 1, 1])
    ratings = sr.rate(games, method)
    found = ratings.intervals(method="bootstrap", resamples=60)
    assert_array_equal(found.values, ratings.values)
    assert ((found.low < found.values + 1e-12) & (found.values < found.high + 1e-12)).all()
    widths = np.log(found.high / found.low) if MODELS[method].is_log else found.high - found.low
    assert (widths[: 5 if method == "buchholz" else None] > 0.1).all()  # two players alone always have 1


def test_the_bootstrap_refits_effects(rng):
    a, b, result = league(rng)[1]
    rare = np.isin(range(400), [np.argmax(result), np.argmin(result)])
    ratings = sr.rate(from_games(a, b, result, covariates={"rare": rare}), advantage=True)
    found = ratings.intervals(method="bootstrap", resamples=100)
    assert found.advantage.standard_error == pytest.approx(ratings.advantage_standard_error, rel=0.2)
    assert 40 < found.needed_prior < 80


def test_a_resample_may_lose_a_whole_group_of_a_fit_with_effects(rng):
    games = from_games(*league(rng)[1]) + from_games([8], [9])
    ratings = sr.rate(games, advantage=True)
    found = ratings.intervals(method="bootstrap", resamples=60)
    assert found.advantage.standard_error == pytest.approx(ratings.advantage_standard_error, rel=0.3)


def test_draws_match_the_twin_and_are_multinomial():
    tickets = np.array([0, 0, 0, 1, 2], np.int32)
    counts = _resample.draw(tickets, 4, 2**64 - 5, 3, 20_003)
    assert counts[:50].tolist() == [reference.draw(tickets.tolist(), 4, 2**64 - 5, k) for k in range(3, 53)]
    chances = np.array([0.6, 0.2, 0.2, 0])
    assert_allclose(np.cov(counts.T), 5 * (np.diag(chances) - np.outer(chances, chances)), atol=0.03)
    assert_allclose(counts.mean(axis=0), 5 * chances, atol=0.03)


@pytest.mark.parametrize("prior", [0, 2])
@pytest.mark.parametrize("n_games", [40, 2000])
def test_the_shared_hessian_changes_no_refit(rng, monkeypatch, simd, prior, n_games):
    ratings = sr.rate(from_games(*league(rng, m=n_games, draws=0.1)[1]), prior=prior)
    quick = ratings.intervals(method="bootstrap", resamples=100)
    monkeypatch.setattr(bootstrap, "MAX_SHARED_HESSIAN", 0)
    slow = ratings.intervals(method="bootstrap", resamples=100)
    assert_allclose(quick._draws, slow._draws, atol=2e-8)
    assert quick.needed_prior == slow.needed_prior


def test_the_bootstrap_matches_its_twin():
    rows = [(0, 1, 0, 9), (0, 1, 1, 20), (0, 2, 0, 12), (0, 2, 1, 15), (1, 2, 0, 30), (1, 2, 1, 11)]
    a, b, result, weight = zip(*rows, strict=True)
    found = sr.rate(from_games(a, b, result, weight=weight)).intervals(method="bootstrap", resamples=20, seed=3)
    key = int(np.random.SeedSequence(3).generate_state(1, np.uint64)[0])
    assert_allclose(found._draws, reference.bootstrap(3, [(*row, []) for row in rows], 20, key), atol=1e-8)


@pytest.mark.parametrize("weight", [0.37, 1e6, 1e12])
def test_the_bootstrap_of_any_weights_agrees_with_fisher(rng, weight):
    ratings = sr.rate(from_games(*league(rng, m=2000)[1], weight=weight))
    assert_allclose(ratings.intervals(method="bootstrap").standard_error, ratings.intervals().standard_error, rtol=0.1)


@pytest.mark.parametrize("method", ["bradley_terry", "sinkhorn"])
def test_threads_and_executors_change_nothing(rng, method):
    ratings = sr.rate(from_games(*league(rng, 20, 5000)[1]), method)

    def ends(**options):
        found = ratings.intervals(method="bootstrap", resamples=130, **options)
        return [found.low, found.high]

    expected = ends()
    sr.set_threads(1)
    assert_array_equal(ends(), expected)
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        assert_array_equal(ends(executor=threads), expected)
        assert_array_equal(ends(executor=processes), expected)
    assert not np.array_equal(ends(seed=1), expected)


def test_a_dask_cluster(rng):
    distributed = pytest.importorskip("distributed")
    ratings = sr.rate(from_games(*league(rng)[1]))
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "protocol": "tcp://"}
    with (
        distributed.LocalCluster(processes=False, dashboard_address="127.0.0.1:0", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        found = ratings.intervals(method="bootstrap", executor=client.get_executor())
    assert_array_equal(found.low, ratings.intervals(method="bootstrap").low)


def test_ratings_that_arrive_at_odd_addresses_are_realigned(rng):
    ratings, buffers = sr.rate(from_games(*league(rng)[1])), []
    header = pickle.dumps(ratings, 5, buffer_callback=buffers.append)
    arrived = pickle.loads(header, buffers=[memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers])
    assert arrived.levels.flags.aligned
    assert arrived.comparisons.games.a.flags.aligned
    for method in ("sandwich", "bootstrap"):
        assert_array_equal(arrived.intervals(method=method).low, ratings.intervals(method=method).low)


def test_progress(capsys):
    ratings, calls = sr.rate([[0, 40], [30, 0]], "score"), []
    ratings.intervals(resamples=25, progress=lambda *call: calls.append(call))
    assert calls == [(10, 25), (20, 25), (25, 25)]
    ratings.intervals(resamples=25)
    assert capsys.readouterr().err == ""
    ratings.intervals(resamples=25, progress=True)
    assert capsys.readouterr().err.endswith("\rResampled 25 of 25\n")


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(("reach", "anchor"), [(300, None), (300, 7), (3, None), (3, 7)])
def test_estimated_errors_are_as_close_as_they_claim(rng, monkeypatch, kind, reach, anchor):
    a = np.arange(4500) % 300
    b, result = (a + rng.integers(1, reach, size=4500)) % 300, rng.integers(2, size=4500)
    games = from_games(a, b, result, cluster=rng.integers(2000, size=4500), covariates=rng.normal(size=4500))
    ratings = sr.rate(games, prior=0.01)
    exact = ratings.intervals(method=kind, anchor=anchor)
    chance = exact.probability_better(3, 150)
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_FLOPS", 0)
    monkeypatch.setattr(covariance, "PROBE_BUDGET", 0)
    found = ratings.intervals(method=kind, anchor=anchor)
    assert exact.accuracy == 0 < found.accuracy < 0.15
    assert_allclose(found.standard_error, exact.standard_error, rtol=3.5 * found.accuracy)
    assert found.probability_better(3, 150) == pytest.approx(chance)
    assert_allclose(found.coefficients[0], exact.coefficients[0])
    assert "estimated, to about" in str(found)


def scattered_games(rng, kind):
    """Two leagues and a pair, with an unbeaten newcomer. Covariates and clusters reach across them."""
    a = np.append(np.arange(2400) % 200, [200, 200, 202])
    b = np.append(a[:-3] // 100 * 100 + (a[:-3] + rng.integers(1, 5, 2400)) % 100, [201, 201, 0])
    result = np.append(rng.choice([0, 0.5, 1], 2400), [0, 1, 1])
    if kind == "teams":
        sides = ([[x, x // 100 * 100 + (x + 50) % 100][: 1 + (x % 3 > 0)] for x in c[:-3].tolist()] for c in (a, b))
        return sr.Comparisons.from_teams(*sides, result[:-3])
    if kind == "races":
        runners = (np.arange(600)[:, None] + np.arange(4)) % 200
        return sr.Comparisons.from_places(np.arange(600).repeat(4), runners.ravel(), rng.random(2400).argsort() + 1)
    cluster = {"games": None, "few clusters": rng.integers(9, size=len(a)), "many clusters": rng.permutation(a)}[kind]
    return from_games(a, b, result, cluster=cluster, covariates=rng.normal(size=(len(a), 2)))


@pytest.mark.parametrize(
    ("kind", "options"),
    [("games", {}), ("games", {"advantage": True, "prior": 1}), ("games", {"anchors": {3: 1500, 40: 1600}}),
     ("games", {"method": "davidson", "advantage": True}), ("few clusters", {"advantage": True}),
     ("many clusters", {}), ("many clusters", {"method": "rao_kupper"}), ("teams", {"advantage": True, "prior": 1}),
     ("races", {"method": "plackett_luce"})],
)  # fmt: skip
def test_selected_inversion_agrees_with_the_whole_matrix(rng, monkeypatch, kind, options):
    ratings = sr.rate(scattered_games(rng, kind), **options)
    methods = [method for method in ratings.model.interval_methods if method != "bootstrap"]
    calls = [{"method": method, "anchor": anchor} for method in methods for anchor in (None, 7)]
    expected = [ratings.intervals(**call) for call in calls]
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    for call, known in zip(calls, expected, strict=True):
        found = ratings.intervals(**call)
        assert found.accuracy == 0
        assert_allclose([found.standard_error, found.high], [known.standard_error, known.high], rtol=1e-8, atol=1e-10)


def test_clusters_that_would_fill_the_factor_are_solved_for(rng, monkeypatch):
    ratings = sr.rate(scattered_games(rng, "many clusters"))
    expected = ratings.intervals().standard_error
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_PAIRS", 0)
    assert_allclose(ratings.intervals().standard_error, expected, rtol=1e-8)
    monkeypatch.setattr(selected, "SOLVE_BUDGET", 0)
    assert ratings.intervals().accuracy > 0


def test_a_long_chain_has_the_variances_of_resistors_in_series():
    a = np.arange(20_000).repeat(2)
    found = sr.rate(from_games(a, a + 1, np.arange(len(a)) % 2)).intervals(anchor=0)
    assert found.accuracy == 0
    assert_allclose(found.standard_error**2, 2 * np.arange(20_001), rtol=1e-10)


def test_a_hundred_thousand_players(rng):
    a = np.arange(600_000) % 100_000
    ratings = sr.rate(from_games(a, (a + rng.integers(1, 100_000, len(a))) % 100_000, rng.integers(2, size=len(a))))
    found = ratings.intervals()
    model = covariance.Information(ratings).model
    contrast = np.append(np.full(100_000, -1e-5), 0)
    contrast[5] += 1
    assert found.accuracy < 0.03
    assert found.standard_error[5] == pytest.approx(np.sqrt(contrast @ model.solve(contrast)), rel=found.accuracy)


@pytest.mark.parametrize(
    "bad",
    [{"level": 95}, {"level": "high"}, {"method": "wald"}, {"method": "fisher"}, {"resamples": 1}, {"seed": -1},
     {"elo": True}, {"anchor": "nobody"}, {"executor": 4}, {"progress": "yes"}],
)  # fmt: skip
def test_bad_options(bad):
    with pytest.raises(sr.InputError):
        sr.rate([[0, 2], [1, 0]], "score").intervals(**bad)


def test_the_sandwich_of_many_small_clusters_matches_its_twin(rng):
    """Each cluster holds few of the players, so its scores are multiplied as a sparse matrix."""
    (a, b, result), cluster = league(rng, n=40, m=1200)[1], np.arange(1200) // 2
    rows = [(*row, 1, []) for row in zip(a.tolist(), b.tolist(), result.tolist(), strict=True)]
    expected = np.sqrt(np.array(reference.variances(40, rows, cluster.tolist())) * 600 / 599)
    assert_allclose(sr.rate(from_games(a, b, result, cluster=cluster)).intervals().standard_error, expected)


def test_the_sandwich_covers_an_effect_when_each_player_has_few_games(rng):
    hits = []
    for _ in range(400):
        games = from_games(*league(rng, n=40, m=160, draws=0.3)[1])
        found = sr.rate(games, advantage=True).intervals(method="sandwich").advantage
        hits.append(found.low < 0 < found.high)
    assert 0.93 <= np.mean(hits) <= 0.98


def test_the_confidence_in_each_place_is_that_against_the_next(rng, monkeypatch):
    a = np.arange(21_000) % 700
    games = from_games(a, (a + rng.integers(1, 700, len(a))) % 700, rng.integers(2, size=len(a)))
    found = sr.rate(games + from_games([700], [701], 0.5)).intervals()
    order = found.ratings.order
    assert_allclose(found.better_than_next[order[:-1]], found.probability_better(order[:-1], order[1:]))
    assert np.isnan(found.better_than_next[order[[699, 701]]]).all()
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    assert_allclose(found.ratings.intervals().better_than_next, found.better_than_next, atol=0.02)
