"""Frames and series are matched by their labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import sinkrank as sr

NAMES = list("abcde")
OF_NODES = {
    "perron": lambda A: sr.perron(A).vector,
    "left": lambda A: sr.perron(A, side="left").vector,
    "spectral_radius": sr.spectral_radius,
    "stationary": lambda A: sr.stationary(A).vector,
    "stationary_classes": lambda A: sr.stationary_classes(A)[0].vector,
    "strong_components": lambda A: sr.strong_components(A).labels,
    "is_irreducible": sr.is_irreducible,
    "is_primitive": sr.is_primitive,
    "period": sr.period,
    "find_obstacle": lambda A: sr.find_obstacle(A, "primitive").classes,
    "max_cycle_mean": lambda A: sr.max_cycle_mean(A).cycle,
    "max_balance": lambda A: sr.max_balance(A).potentials,
    "from_matrix": lambda A: sr.Comparisons.from_matrix(A).matrix().toarray(),
}
PERIODIC = np.array([[0, 0.2, 0.8, 0, 0], [0, 0, 0, 0.5, 0.5], [0, 0, 0, 0.9, 0.1], [1, 0, 0, 0, 0], [1, 0, 0, 0, 0]])


@pytest.mark.parametrize("call", OF_NODES.values(), ids=OF_NODES)
def test_columns_follow_the_rows_or_are_refused(call):
    frame = pd.DataFrame(PERIODIC, NAMES, NAMES)
    assert_allclose(call(frame[list("daecb")]), call(PERIODIC))
    with pytest.raises(sr.InputError, match="only one of them has 'e' and 'x'"):
        call(frame.rename(columns={"e": "x"}))


def test_a_chain_with_its_columns_swapped():
    found = sr.stationary(pd.DataFrame([[0.1, 0.9], [0.5, 0.5]], index=["a", "b"], columns=["b", "a"]))
    assert (found.labels, found.vector[0]) == (("a", "b"), pytest.approx(5 / 6))


def test_default_positions_and_numbers_read_as_text():
    expected = sr.stationary(PERIODIC).vector
    shuffled = [3, 0, 4, 2, 1]
    for frame, labels in [
        (pd.DataFrame(PERIODIC, columns=NAMES), tuple(NAMES)),
        (pl.DataFrame(PERIODIC, schema=NAMES, orient="row"), tuple(NAMES)),
        (pd.DataFrame(PERIODIC)[shuffled], tuple(range(5))),
        (pd.DataFrame(PERIODIC, range(1, 6), list("12345")).iloc[:, shuffled], (1, 2, 3, 4, 5)),
    ]:
        found = sr.stationary(frame)
        assert_allclose(found.vector, expected)
        assert found.labels == labels


@pytest.mark.parametrize("kind", [pd.Series, dict])
def test_sums_are_matched_by_label(kind):
    table = pd.DataFrame(np.ones((2, 3)), ["F", "M"], ["x", "y", "z"])
    found = sr.balance(table, kind({"M": 8, "F": 2}), kind({"z": 1, "x": 6, "y": 3}))
    assert_allclose(found.matrix(), np.outer([2, 8], [0.6, 0.3, 0.1]))
    assert found.labels == (("F", "M"), ("x", "y", "z"))
    with pytest.raises(sr.InputError, match=r"row_sums and the rows of A .* 'F' and 'W'"):
        sr.balance(table, kind({"M": 8, "W": 2}))


def test_a_repeated_label_is_refused_only_where_it_must_be_matched():
    table = pd.DataFrame(np.ones((3, 3)), ["a", "a", "b"])
    assert_allclose(sr.balance(table, pd.Series([1, 2, 3], ["a", "a", "b"])).matrix().sum(axis=1), [1, 2, 3])
    with pytest.raises(sr.InputError, match="a label repeats"):
        sr.balance(table, pd.Series([1, 2, 3], ["b", "a", "a"]))


def test_a_start_is_matched_by_label(rng):
    table = pd.DataFrame(rng.random((5, 5)), columns=NAMES)
    earlier = sr.balance(table)
    for start in earlier, pd.Series(earlier.col, NAMES):
        assert sr.balance(table[NAMES[::-1]], start=start).iterations == 1


@pytest.mark.parametrize("measure", [sr.hilbert_distance, sr.kl_divergence])
def test_measures_line_up_their_arguments(rng, measure):
    frame = pd.DataFrame(rng.random((5, 5)), NAMES, NAMES)
    assert measure(frame, frame.iloc[::-1, ::-1]) == pytest.approx(0, abs=1e-14)
    assert measure(frame.a, frame.a[::-1]) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("call", [sr.assignment, sr.hungarian_scaling, sr.max_matching, sr.dulmage_mendelsohn])
def test_results_carry_both_sides(call):
    assert call(pd.DataFrame(np.eye(2) + 1, ["r", "s"], ["x", "y"])).labels == (("r", "s"), ("x", "y"))
    assert call(np.eye(2) + 1).labels is None


def test_results_name_their_nodes():
    frame = pd.DataFrame(PERIODIC, NAMES, NAMES)
    for call in sr.perron, sr.max_cycle_mean, sr.max_balance:
        assert call(frame).labels == tuple(NAMES)
    assert sr.strong_components(frame).node_labels == sr.Comparisons.from_matrix(frame).players == tuple(NAMES)


def test_columns_of_games_in_different_orders_are_refused():
    games = pd.DataFrame({"a": ["x", "y", "z"], "b": ["y", "z", "x"], "result": [1, 0, 0.5]})
    with pytest.raises(sr.InputError, match="a and result have the same index in different orders"):
        sr.Comparisons.from_games(games.a, games.b, games.result.sort_values())
    with pytest.raises(sr.InputError, match="a and score_b"):
        sr.Comparisons.from_scores(games.a, games.b, games.result, games.result[::-1])
