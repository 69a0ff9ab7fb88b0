"""The pure-Python solvers and ratings, against the papers' examples and their defining equations."""

import numpy as np
import pytest
from datasets import known_answers
from numpy.testing import assert_allclose

from sinkrank.reference.balance import balance, sinkhorn
from sinkrank.reference.elimination import solve_flows, solve_laplacian
from sinkrank.reference.perron import perron, power, squaring
from sinkrank.reference.ratings import bradley_terry_games, rate
from sinkrank.reference.stationary import stationary

EXAMPLES = known_answers("paper_examples")


def scaled(A, log_row, log_col):
    return A * np.exp(np.add.outer(log_row, log_col))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["id"])
def test_paper_example(example):
    A, exact = example["matrix"], example["exact"]
    for name, expected in exact.items():
        if name == "stationary":
            assert_allclose(stationary(np.transpose(A).tolist()), expected, rtol=1e-10)
        elif name != "perron_root":
            assert_allclose(rate(A, name), expected, rtol=1e-9, atol=1e-12, err_msg=name)
    for method in (perron, squaring):
        if "keener" in exact:
            assert_allclose(method(A)[0], exact["perron_root"], rtol=1e-11)
        else:
            with pytest.raises(ValueError, match="reducible"):
                method(A)


def test_laplacian_solvers_meet_their_equations(rng):
    weights, flows = rng.random((2, 7, 7))
    weights, flows = weights + weights.T, flows - flows.T
    laplacian = np.diag(weights.sum(1)) - weights
    expected = np.linalg.pinv(laplacian) @ flows.sum(1)
    assert_allclose(solve_flows(weights.tolist(), flows.tolist()), expected, atol=1e-13)
    assert_allclose(solve_laplacian(weights.tolist(), flows.sum(1).tolist()), expected, atol=1e-13)


def test_sinkhorn_reaches_given_sums(rng):
    A, rows, cols = rng.random((2, 3)), [1, 5], [1, 2, 3]
    S = scaled(A, *sinkhorn(A.tolist(), rows, cols))
    assert_allclose([*S.sum(1), *S.sum(0)], rows + cols, rtol=1e-10)
    assert_allclose(scaled(A, *sinkhorn(A.tolist())).sum(0), 2 / 3)


def test_balance_finds_even_the_tiny_entries_from_any_scaling(rng):
    for _ in range(3):
        A = np.exp(60 * rng.normal(size=(7, 7)))
        B = scaled(A, *20 * rng.normal(size=(2, 7)))
        S = scaled(A, *balance(A.tolist()))
        assert_allclose([S.sum(0), S.sum(1)], 1, rtol=1e-12)
        assert_allclose(scaled(B, *balance(B.tolist())), S, rtol=1e-10)


def test_perron_methods_agree(rng):
    A = rng.random((6, 6)).tolist()
    for method in (power, squaring):
        assert_allclose(np.hstack(method(A)), np.hstack(perron(A)), rtol=1e-11)


def test_perron_on_wide_ranges(rng):
    for _ in range(5):
        A = np.exp(30 * rng.normal(size=(12, 12)))
        value, vector = perron(A.tolist())
        assert_allclose(A @ vector / vector, value, rtol=1e-12)
    cycle = np.roll(np.eye(30), 1, axis=1)
    cycle[0, 1] = 1e-30
    assert perron(cycle.tolist())[0] == pytest.approx(0.1, rel=1e-12)


def test_stationary_across_a_valley_deeper_than_a_float():
    up = [0.005] * 165 + [0.5] * 165
    vector = stationary((np.diag(up, 1) + np.diag(up[::-1], -1)).tolist())
    assert_allclose([vector[0], vector[-1]], 0.495, rtol=1e-10)
    with pytest.raises(ValueError, match="closed class"):
        stationary([[1, 0], [0, 1]])


@pytest.mark.parametrize("prior", [0, 1.5])
def test_minorisation_agrees_with_newton(rng, prior):
    games = [(a, b, rng.random()) for a in range(5) for b in range(a)]
    A = np.zeros((5, 5))
    for a, b, share in games:
        A[a, b], A[b, a] = share, 1 - share
    assert_allclose(bradley_terry_games(5, games, prior), rate(A.tolist(), "bradley_terry", prior), atol=1e-8)


def test_priors():
    line = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert_allclose(rate(line, "score", prior=1), [2 / 3, 1 / 2, 1 / 3])
    assert_allclose(rate(line, "keener", "laplace"), rate((np.array(line) + 1).tolist(), "keener"))
    assert_allclose(rate(line, "sinkhorn", 2), rate((np.array(line) + 1 + np.eye(3)).tolist(), "sinkhorn"))
    for method in ("bradley_terry", "fair_bets", "keener", "recursive_performance"):
        with pytest.raises(ValueError, match=r"never|reducible"):
            rate(line, method)


def test_sinkhorn_ratings_that_are_missing_or_not_unique():
    with pytest.raises(ValueError, match="no perfect matching"):
        rate([[0, 4, 5], [1, 0, 25], [0, 1, 0]], "sinkhorn")
    with pytest.raises(ValueError, match="not unique"):
        rate([[0, 1, 0], [0, 0, 1], [1, 0, 0]], "sinkhorn")
