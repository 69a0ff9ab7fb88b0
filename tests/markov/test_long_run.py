import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import sinkrank as sr
from sinkrank.markov.long_run import class_chances
from sinkrank.markov.states import start_distribution
from sinkrank.matrix import validation


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [12, 400])
def test_chances_match_the_fundamental_matrix(rng, form, n):
    W = rng.random((n, n)) * (rng.random((n, n)) < 5 / n)
    W[np.arange(6, n), np.arange(5, n - 1)] = 1
    W[:6], W[:, 0] = 0, 0
    W[1, 2] = W[2, 1] = 1
    np.fill_diagonal(W, 0)
    classes, start = [np.array(states) for states in ([0], [1, 2], [3], [4], [5])], rng.dirichlet(np.ones(n))
    start[0] = 0
    start /= start.sum()
    ends = start[:6] + start[6:] @ np.linalg.solve(np.diag(W[6:].sum(axis=1)) - W[6:, 6:], W[6:, :6])
    found = class_chances(validation.nonnegative(form(W)), classes, start, 1e-12)[0]
    assert_allclose(found.floats(), [ends[states].sum() for states in classes], rtol=1e-11)


def test_a_chance_below_the_range_of_floats():
    """A gambler with one coin, who loses 50 times as often as he wins, and stops at 300."""
    W = sparse.diags([np.append(np.full(299, 0.5), 0), np.append(0, np.full(299, 0.01))], [-1, 1])
    found = class_chances(validation.nonnegative(W), [np.array([0]), np.array([300])], np.eye(301)[1], 1e-12)[0]
    assert_allclose(found.log(), [0, np.log(49) - 300 * np.log(50)], atol=1e-11)


@pytest.mark.parametrize("start", [1, -2, "b", np.array(1), {"b": 1}, [0, 1, 0], pd.Series({"b": 1, "c": 0, "a": 0})])
def test_forms_of_a_start(start):
    assert start_distribution(start, 3, ("a", "b", "c")).tolist() == [0, 1, 0]


@pytest.mark.parametrize("start", [3, "d", 1.5, True, [1, 1, 0], [2, -1, 0], [0.5, 0.5], {"a": np.nan}, {}])
def test_bad_starts(start):
    with pytest.raises(sr.InputError, match="start"):
        start_distribution(start, 3, ("a", "b", "c"))
