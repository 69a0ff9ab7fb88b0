import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sinkrank as sr
from sinkrank.ratings.inference import covariance, selected
from sinkrank.reference import models as reference

from_ballots, from_places = sr.Comparisons.from_ballots, sr.Comparisons.from_places


def rankings(rng, n, count, lengths, ties=0.0, levels=None):
    """Lists of ties, drawn from the model."""
    levels, found = rng.normal(size=n) * 0.5 if levels is None else levels, []
    for _ in range(count):
        field = rng.permutation(n)[: rng.integers(lengths[0], lengths[1] + 1)]
        order = field[np.argsort(-levels[field] - rng.gumbel(size=len(field)))]
        cuts = np.flatnonzero(rng.random(len(order) - 1) >= ties) + 1
        found.append([tie.tolist() for tie in np.split(order, cuts if len(cuts) else [1]) if len(tie)])
    return found


def as_ballots(lists, **options):
    return from_ballots([[set(tie) for tie in ranking] for ranking in lists], **options)


@pytest.mark.parametrize("ties", [0, 0.3])
@pytest.mark.parametrize("unranked", ["unseen", "last"])
def test_the_fit_and_its_errors_match_the_twin(rng, ties, unranked, monkeypatch):
    lists, counts = rankings(rng, 6, 40, (2, 6), ties), rng.integers(1, 4, 40)
    left_off = [[k for k in range(6) if not any(k in tie for tie in ranking)] for ranking in lists]
    whole = [r + [rest] * (unranked == "last" and bool(rest)) for r, rest in zip(lists, left_off, strict=True)]

    def log_likelihood(x):
        return sum(count * reference.plackett_luce(r, x) for r, count in zip(whole, counts.tolist(), strict=True))

    x, inverse = reference.maximum(log_likelihood, [0] * 6, 6)
    ratings = sr.rate(as_ballots(lists, counts=counts, unranked=unranked), "plackett_luce")
    assert_allclose(ratings.values, x, atol=1e-9)
    assert ratings.log_likelihood == pytest.approx(log_likelihood(x).real)
    found = ratings.intervals()
    assert found.method == "fisher"
    assert_allclose(found.standard_error, np.sqrt(np.diag(inverse)), rtol=1e-6)
    assert_allclose(ratings.intervals(resamples=100).standard_error, found.standard_error, rtol=0.5)
    monkeypatch.setattr(covariance, "MAX_EXACT", 0)
    monkeypatch.setattr(selected, "MAX_FLOPS", 0)
    assert_allclose(ratings.intervals().standard_error, found.standard_error, rtol=0.08)


def test_a_winner_among_all_gets_their_share_of_the_votes():
    ratings = sr.rate(from_ballots([["A"], ["B"], ["C"]], counts=[6, 3, 1]), "plackett_luce")
    assert_allclose(np.exp(ratings.values) / np.exp(ratings.values).sum(), [0.6, 0.3, 0.1])


@pytest.mark.parametrize("prior", ["auto", 0.5])
def test_rankings_of_two_are_bradley_terry_games(rng, prior):
    a = rng.integers(8, size=200)
    b, result = (a + rng.integers(1, 8, 200)) % 8, rng.choice([0, 0.5, 1], 200)
    events = from_places(np.tile(np.arange(200), 2), np.append(a, b), np.append(1 - result, result))
    games = sr.Comparisons.from_games(a, b, result)
    assert_allclose(sr.rate(events, "plackett_luce", prior).values, sr.rate(games, prior=prior).values, atol=1e-8)
    assert_allclose(
        sr.rate(events + games, "plackett_luce", 1).values, sr.rate(games + games, prior=1).values, atol=1e-8
    )


@pytest.mark.parametrize("unranked", ["unseen", "last"])
def test_a_candidate_who_always_wins_is_provisional_and_moves_nobody(rng, unranked):
    lists = rankings(rng, 20, 600, (3, 6), 0.1)
    plain = sr.rate(as_ballots(lists, unranked="unseen"), "plackett_luce")
    if unranked == "last":
        plain, lists = sr.rate(as_ballots(lists, unranked="last"), "plackett_luce"), [[[20], *r] for r in lists]
    else:
        lists[0] = [[20], *lists[0]]
    ballots = as_ballots(lists, unranked=unranked)
    with pytest.raises(sr.NoSolutionError, match="20 never lost"):
        sr.rate(ballots, "plackett_luce", prior=0)
    assert sr.rate(ballots, "plackett_luce").provisional.tolist() == [False] * 20 + [True]
    assert_allclose(sr.rate(ballots, "plackett_luce", by_league=True).values[:20], plain.values, atol=1e-8)
    if unranked == "unseen":
        assert_allclose(np.diff(sr.rate(ballots, "plackett_luce").values[:20]), np.diff(plain.values), atol=1e-3)


def test_a_ladder_of_races_is_fitted_closely(rng):
    n = 300
    lists = [[[k] for k in first + rng.permutation(3)] for first in range(n - 2) for _ in range(12)]
    levels = sr.rate(as_ballots(lists), "plackett_luce", prior=0).values
    slope = reference.gradient(lambda x: sum(reference.plackett_luce(r, x) for r in lists[:60]), levels[:7].tolist())
    assert_allclose(slope[:5], 0, atol=1e-10)
    backwards = as_ballots([[[n - 1 - tie[0]] for tie in r] for r in lists[::-1]])
    assert_allclose(sr.rate(backwards, "plackett_luce", prior=0).values[::-1], levels, atol=1e-8)


def test_a_race_is_one_event_and_who_did_not_finish_is_last():
    races = from_places(list("xxxyyyy"), list("ABCABCD"), [2, 1, np.nan, 1, np.nan, np.nan, 2])
    assert repr(races) == "Comparisons(4 players, 2 events)"
    assert races.n_games == 2
    assert_array_equal(races.matrix().toarray(), [[0, 1, 2, 1], [1, 0, 1.5, 0], [0, 0.5, 0, 0], [0, 1, 1, 0]])
    for ratings in sr.rate(races), sr.rate(races, "plackett_luce"), sr.track(races).ratings():
        assert_array_equal(ratings.games, [2, 2, 2, 1])
        assert "2 events" in ratings.notes()[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1, 1], ["A", "A"], [1, 2]), "'A' has two places in the event 1"),
        (([1, None], ["A", "B"], [1, 2]), r"event\[1\] is blank"),
        (([1, 1], ["A", "B"], [1]), "place has length 1"),
        (([1, 1], ["A", "B"], ["1", "DNF"]), "place"),
    ],
)
def test_bad_places_are_refused(columns, message):
    with pytest.raises(sr.InputError, match=message):
        from_places(*columns)


def season_of_races(rng, n, size, count):
    levels = rng.normal(size=n)
    players = np.concatenate([rng.permutation(n)[:size] for _ in range(count)])
    event = np.arange(count).repeat(size)
    return (event, players, -levels[players] - rng.gumbel(size=len(players))), levels


@pytest.mark.parametrize("size", [2, 5, 80])
def test_tracking_races_learns_the_order_and_forecasts_fairly(rng, size):
    columns, levels = season_of_races(rng, 100, size, 6000 // size)
    tracked = sr.track(from_places(*columns, date=columns[0]))
    assert np.corrcoef(tracked.ratings().values, levels)[0, 1] > 0.93
    assert 0.8 < np.polyfit(levels, tracked.ratings().values, 1)[0] < 1.15
    assert tracked.ratings().games.sum() == pytest.approx(6000)
    rows = columns[0] < 30
    first, rest = (from_places(*(column[part] for column in columns)) for part in (rows, ~rows))
    updated = sr.track(first, **tracked.parameters).update(rest)
    assert_allclose(updated.ratings().values, tracked.ratings().values, atol=1e-10)


def test_dated_races_can_be_cut_decayed_and_backtested(rng):
    columns, _ = season_of_races(rng, 12, 5, 120)
    races = from_places(*columns, date=columns[0])
    assert races.between(100).n_games == 20
    lists = columns[1][np.lexsort((columns[2], columns[0]))].reshape(-1, 5)
    weighted = from_ballots(lists, counts=0.5 ** ((119 - np.arange(120)) / 40), unranked="unseen")
    assert_allclose(sr.rate(races, "plackett_luce", half_life=40).values, sr.rate(weighted, "plackett_luce").values)
    assert sr.evaluate(races, ["track", "plackett_luce"], start=100).log_loss.max() < 0.65
    assert sr.evaluate(races, ["plackett_luce", "bradley_terry"], ["auto"]).log_loss.max() < 0.65
    with pytest.raises(sr.InputError, match="more than one date"):
        from_places([1, 1], ["A", "B"], [1, 2], date=[1, 2])
