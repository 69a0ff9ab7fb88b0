import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError

NAMES = ["", "a", "bc", "def", "four", "seven 7", "eight 88", "twelve bytes", "thirteen byte", "Curaçao"]
NAMES = [*NAMES[1:], *(f"same head {k} and the same tail" for k in range(700))]
CONTAINERS = [
    list,
    iter,
    np.array,
    lambda x: np.array(x, object),
    pd.Series,
    lambda x: pd.Series(x, dtype=object),
    lambda x: pd.Series(x, dtype="category"),
    pl.Series,
    pa.array,
    lambda x: pa.chunked_array([pa.array(x[:1] + x)[1:2], pa.array(x)[1:]]),
    lambda x: pa.array(x).dictionary_encode(),
]


def dense(games):
    return games.matrix().toarray()


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("names", [NAMES, list(range(-5, 400, 3)), [k * 10**15 for k in range(-50, 50)]])
def test_every_container_gives_the_same_games(rng, container, names):
    a, b = ([names[k] for k in rng.integers(len(names), size=3000)] for _ in "ab")
    result, weight = rng.choice([0, 0.25, 0.5, 1], 3000), rng.integers(0, 3, 3000)
    games = Comparisons.from_games(container(a), container(b), result, weight=weight)
    assert games.players == tuple(sorted({*a, *b}))
    index = {name: k for k, name in enumerate(games.players)}
    expected = np.zeros((len(index), len(index)))
    for first, second, share, count in zip(a, b, result, weight, strict=True):
        expected[index[first], index[second]] += count * share
        expected[index[second], index[first]] += count * (1 - share)
    assert games.self_games == expected.trace()
    np.fill_diagonal(expected, 0)
    assert np.array_equal(dense(games), expected)
    assert games.matrix().nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_missing_name_is_located(container):
    with pytest.raises(InputError, match=r"b\[2\]"):
        Comparisons.from_games(["x", "y", "z"], container(["y", "z", None]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"b": ["y"]}, "b has length 1"),
        ({"a": ["x", " "]}, r"a\[1\]"),
        ({"a": ["x", np.nan]}, r"a\[1\] is nan"),
        ({"a": ["x", pd.NA]}, r"a\[1\]"),
        ({"a": ["x", ["y"]]}, r"a\[1\] cannot be a name"),
        ({"a": "xy"}, "sequence"),
        ({"result": [1, 1.5]}, r"result\[1\] is 1.5"),
        ({"result": [np.nan, 1]}, r"result\[0\] is nan"),
        ({"result": [1]}, "result has length 1"),
        ({"weight": [1, -2]}, r"weight\[1\] is -2"),
        ({"weight": np.inf}, "weight is inf"),
        ({"neutral": [0, 0.5]}, r"neutral\[1\]"),
        ({"covariates": {"length": [0, np.nan]}}, r"covariates\['length'\]\[1\]"),
    ],
)
def test_bad_games_say_where_and_what(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Comparisons.from_games(**{"a": ["x", "y"], "b": ["y", "z"], **arguments})


def test_later_changes_to_the_input_do_not_show():
    result, A = np.ones(1), np.array([[0.0, 2], [1, 0]])
    games, table = Comparisons.from_games([0], [1], result), Comparisons.from_matrix(A)
    result[0] = A[0, 1] = 0
    assert dense(games)[0, 1] == 1
    assert dense(table)[0, 1] == 2


def test_scores_by_result_and_by_points():
    columns = ["A", "A", "B"], ["B", "B", "A"], [3, 1, 2], [1, 1, 0]
    assert dense(Comparisons.from_scores(*columns)).tolist() == [[0, 1.5], [1.5, 0]]
    assert dense(Comparisons.from_scores(*columns, rule="points")).tolist() == [[0, 4], [4, 0]]
    with pytest.raises(InputError, match="did you mean 'points'"):
        Comparisons.from_scores(*columns, rule="point")


def test_sums_join_players_clusters_and_sources():
    first = Comparisons.from_games(["B"], [7], cluster=["p"])
    total = first + Comparisons.from_games(["A", "B"], ["B", "A"], cluster=["q", "p"])
    assert total.players == (7, "A", "B")
    assert total.games.cluster.tolist() == [0, 1, 0]
    total = total + Comparisons.from_ballots([["A", 7]]) + Comparisons.from_matrix([[5, 1], [0, 0]], ["B", "A"])
    assert dense(pickle.loads(pickle.dumps(total))).tolist() == [[0, 0, 0], [1, 0, 1], [1, 2, 5]]


@pytest.mark.parametrize("unranked", ["unseen", "last"])
@pytest.mark.parametrize("n", [3, 6, 60])
def test_ballots_against_a_count_of_each_pair(rng, unranked, n):
    counts, ballots, expected = rng.choice([0, 0.1, 1, 3], 12), [], np.zeros((n, n))
    for count in counts:
        level = np.full(n, np.inf)
        level[rng.permutation(n)[:3]] = rng.choice([0, 1, 2, np.inf], 3)
        ballots.append([set(np.flatnonzero(level == k)) for k in range(3)])
        seen = np.isfinite(level) | (unranked == "last")
        expected += count * np.outer(seen, seen) * ((level[:, None] < level) + 0.5 * (level[:, None] == level))
    np.fill_diagonal(expected, 0)
    votes = Comparisons.from_ballots(ballots, counts, unranked, players=range(n))
    np.testing.assert_allclose(dense(votes), expected, rtol=1e-12)
    by_pairs = sum(games.tally(n).to_array() for games, _ in votes.ballots[0].batches())
    np.testing.assert_allclose(by_pairs, expected, rtol=1e-12)


def test_an_integer_array_of_ballots_may_be_padded():
    votes = Comparisons.from_ballots(np.array([[2, 0, 1], [1, 2, -1]]))
    assert np.array_equal(dense(votes), dense(Comparisons.from_ballots([[2, 0, 1], [1, 2]])))


@pytest.mark.parametrize(
    ("ballots", "cause"),
    [([["A"], ["B", {"A", "B"}]], r"ballots\[1\] lists 'B' twice"), (["AB"], "list of names"), ([["A", None]], "None")],
)
def test_bad_ballots_are_located(ballots, cause):
    with pytest.raises(InputError, match=cause):
        Comparisons.from_ballots(ballots)


@pytest.mark.parametrize(("many", "few"), [(1, 1e-13), (1e17, 1)])
def test_small_ballot_counts_survive_beside_large_ones(many, few):
    games = Comparisons.from_ballots([["A", "B", "C"], ["C"]], [many, few], "last")
    expected = [[0, many + few / 2, many], [few / 2, 0, many], [few, few, 0]]
    np.testing.assert_allclose(games.matrix().toarray(), expected, rtol=1e-14)


def test_counts_that_would_overflow_are_refused():
    with pytest.raises(InputError, match=r"counts\[0\]"):
        Comparisons.from_ballots([["A", "B"], ["B"]], [1e308, 1e308], "last")
    with pytest.raises(InputError, match="row 0"):
        Comparisons.from_scores(["A"], ["B"], [1], [1e200], "points", weight=1e200)


@pytest.mark.parametrize("container", [list, iter, np.array, pd.Series, pl.Series, pa.array])
def test_scores_beyond_the_integers_of_a_float_are_compared_exactly(container):
    first, second = [2**53 + 1, -(2**62) - 1, 2**60, 3], [2**53, -(2**62), 2**60, 3]
    games = Comparisons.from_scores(list("AAAA"), list("BCDE"), container(first), container(second))
    assert games.matrix().toarray()[0].tolist() == [0, 1, 0, 0.5, 0.5]


def test_large_scores_of_mixed_kinds():
    games = Comparisons.from_scores(list("AAA"), list("BCD"), [10**30 + 1, 0.5, 10**30], 10**30)
    assert games.matrix().toarray()[0].tolist() == [0, 1, 0, 0.5]


@pytest.mark.parametrize("other", [np.array, list, lambda names: np.array(names, np.float32)])
def test_floats_as_names(other):
    games = Comparisons.from_games(np.array([0.0, 2.5, -0.0]), other([2.5, 1, 1]))
    assert (games.players, games.matrix().toarray().tolist()) == ((0, 1, 2.5), [[0, 1, 1], [0, 0, 0], [0, 1, 0]])
    with pytest.raises(InputError, match=r"b\[1\] is nan"):
        Comparisons.from_games(np.array([1.0, 2.0]), other([2.0, np.nan]))


def test_a_list_of_integers_may_end_with_any_name():
    for last in (2**70, True, "x"):
        assert last in Comparisons.from_games([5, 6, last], [6, 5, 5]).players


@pytest.mark.parametrize(("rows", "columns"), [("AB", "BA"), ([1, 0], [0, 1])])
def test_a_matrix_whose_labels_are_out_of_line_is_matched(rows, columns):
    games = Comparisons.from_matrix(pd.DataFrame([[3, 0], [0, 1]], list(rows), list(columns)))
    assert (games.players, dense(games).tolist()) == (tuple(rows), [[0, 3], [1, 0]])


@pytest.mark.parametrize(("rows", "columns"), [("AB", "AB"), ([0, 1], [1, 2])])
def test_a_matrix_whose_labels_do_not_conflict_goes_by_position(rows, columns):
    frame = pd.DataFrame([[0, 3], [1, 0]], list(rows), list(columns))
    assert dense(Comparisons.from_matrix(frame)).tolist() == [[0, 3], [1, 0]]


def test_a_list_of_games_in_place_of_a_matrix_is_pointed_to_from_games():
    with pytest.raises(InputError, match=r"a list is taken for a matrix.*from_games"):
        as_comparisons([("Ann", "Bo"), ("Bo", "Cy")])
