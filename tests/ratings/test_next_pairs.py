import numpy as np
import pytest
from numpy.testing import assert_array_equal
from schedules import misordered_after

import sinkrank as sr
from sinkrank.data.records import head_to_head

from_games = sr.Comparisons.from_games


def test_close_players_are_paired_before_a_foregone_game():
    games = from_games(list("ABC"), list("BCD"), [0.5, 0.99, 0.5], weight=[10, 400, 1000])
    assert sr.rate(games).suggest_pairs(3) == [("A", "B")] * 3


@pytest.mark.parametrize("method", ["bradley_terry", "davidson", "massey"])
def test_groups_are_linked_first(method):
    games = from_games(list("AAACCC"), list("BBBDDD"), [1, 0.5, 0] * 2, weight=20, margin=[1, 0, -1] * 2)
    ((first, second),) = sr.rate(games, method).suggest_pairs(1)
    assert (first in "AB") != (second in "AB")


def test_those_who_stopped_playing_are_not_paired():
    games = from_games(["Old"] + ["A"] * 40, ["A"] + ["B"] * 40, 0.5, date=np.append(0, 1000 + np.arange(40)))
    games = from_games(["Old"], ["Gone"], 0.5, date=[0]) + games.between(1)
    assert {*sr.track(games).ratings().suggest_pairs(1)[0]} == {"A", "B"}
    with pytest.raises(sr.InputError, match="no covariance"):
        sr.rate(games, "score").suggest_pairs()


def test_suggested_games_order_the_players_better_than_random_ones():
    suggested, random = (np.mean([misordered_after(seed, 20, 2.0, [600], way) for seed in range(12)]) for way in (1, 0))
    assert suggested < 0.85 * random


def test_the_record_counts_each_outcome():
    games = from_games(list("AABC"), list("BBCA"), [1, 0.5, 0.25, 0], weight=[2, 3, 1, 1])
    assert_array_equal(sr.rate(games).record, [[3, 0, 1], [3, 3, 0], [0, 3, 1], [4.5, 1.75, 0.75]])
    wins, draws = head_to_head(games)
    assert_array_equal(wins.to_array(), [[0, 2, 1], [0, 0, 0], [0, 1, 0]])
    assert_array_equal(draws.to_array(), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("method", ["buchholz", "neustadtl"])
def test_a_namesake_of_a_tie_break_says_that_it_is_not_one(method):
    assert "not FIDE's tie-break" in str(sr.rate([[0, 1], [2, 0]], method))
