import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from datasets import load_matrix
from families import grid, random_arcs, tandem_queues, web
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import spsolve
from shell import TRIPS, column, refusal, report, run, written

import sinkrank as sr
from sinkrank.markov import hitting_system
from sinkrank.reference import hitting as reference

FORMS = [np.asarray, sparse.csr_array]
COIN = [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]]


def generator(W):
    return sparse.csr_array(W - sparse.diags(np.ravel(W.sum(axis=1))))


def climb(steps):
    W = sparse.diags([np.full(steps, 0.5), np.full(steps, 0.01)], [-1, 1])
    return (generator(W) + sparse.eye(steps + 1)).toarray()


def time_to_climb(steps):
    """From each level, as the sum of the times t[k] = (1 + fall t[k - 1]) / climb to gain one more."""
    gains = [Fraction(0)]
    for _ in range(steps):
        gains.append((1 + gains[-1] / 2) / Fraction(0.01))
    return np.cumsum(gains[:0:-1])[::-1]


@pytest.fixture
def without_elimination(monkeypatch):
    return lambda: monkeypatch.setattr(hitting_system.SymbolicFactor, "within", lambda *_: None)


@pytest.mark.parametrize("form", FORMS)
def test_reducible_chains_match_exact_fractions(rng, form):
    for _ in range(60):
        n = rng.integers(2, 12)
        W = 10 ** rng.uniform(-30, 0, (n, n)) * (rng.random((n, n)) < 2 / n) * (1 - np.eye(n))
        Q, exact = form(generator(W).toarray()), [list(map(Fraction, row)) for row in W]
        roles = np.append(0, rng.integers(7, size=n - 1))
        target, avoid = (np.flatnonzero(roles == role).tolist() for role in (0, 1))
        times = np.array(reference.hitting_times(exact, target), float)
        assert_allclose(sr.hitting_times(Q, target).vector, times, rtol=1e-14)
        chances, found = (
            reference.hitting_probabilities(exact, target, avoid),
            sr.hitting_probabilities(Q, target, avoid),
        )
        assert_allclose(found.vector, np.array(chances, float), rtol=1e-14)
        assert found.vector.max() == 1
        assert found.is_certain.tolist() == [chance == 1 for chance in chances]
        assert found.is_possible.tolist() == [chance > 0 for chance in chances]


@pytest.mark.parametrize("form", FORMS)
def test_a_rare_climb(form):
    times = sr.hitting_times(form(climb(60)), 60).vector
    assert 1e102 < times[0] < 1e103
    assert_allclose(times[:-1], time_to_climb(60).astype(float), rtol=1e-13)
    chances = sr.hitting_probabilities(form(climb(60)), 60, avoid=0).vector
    assert_allclose(chances, (50.0 ** np.arange(61) - 1) / (50.0**60 - 1), rtol=1e-13)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("steps", [175, 185, 400])
def test_logs_are_right_near_and_beyond_the_range_of_floats(form, steps):
    P = form(climb(steps))
    logs = sr.hitting_probabilities(P, steps, avoid=0).log_vector
    levels = np.arange(1, steps + 1)
    assert_allclose(logs[1:], (levels - steps) * np.log(50) + np.log1p(-(0.02**levels)), atol=1e-11)
    found = sr.hitting_times(P, steps)
    assert found.log_vector[0] == pytest.approx(steps * np.log(50) + np.log(100 * 50 / 49**2), abs=1e-11)
    if steps > 180:
        with pytest.warns(RuntimeWarning, match="log_vector"):
            assert found.vector[0] == np.inf


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_rates_give_time_in_their_own_unit(unit):
    assert_allclose(sr.hitting_times((np.array(COIN) - np.eye(3)) * unit, 2).vector * unit, [6, 4, 0])


def test_a_grid_obeys_kacs_formula(rng):
    W = grid(rng, 100, 0)
    P = sparse.csr_array(sparse.diags(1 / W.sum(axis=1)) @ W)
    found = sr.hitting_times(P, 0)
    assert (found.error, found.iterations) == (0, 0)
    assert 1 + (P @ found.vector)[0] == pytest.approx(W.sum() / 2, rel=1e-13)


@pytest.mark.parametrize("tol", [1e-3, 1e-12])
def test_iteration_is_as_accurate_as_it_claims(rng, without_elimination, tol):
    queues = tandem_queues([30, 40, 50], 16)[0]  # full once in 1e23 units of time
    chains = [queues, *map(generator, (random_arcs(rng, 500, 3, 2), web(rng, 500), grid(rng, 9, 1, 3)))]
    questions = [
        lambda Q: sr.hitting_times(Q, -1, tol=tol),
        lambda Q: sr.hitting_times(Q, 0, tol=tol),
        lambda Q: sr.hitting_probabilities(Q, -1, 0, tol=tol),
        lambda Q: sr.hitting_probabilities(Q, -1, 16, tol=tol),
    ]
    exact = [ask(Q).vector for Q in chains for ask in questions]
    without_elimination()
    for found, expected in zip([ask(Q) for Q in chains for ask in questions], exact, strict=True):
        assert 0 < found.error <= tol
        assert_allclose(found.vector, expected, rtol=found.error + 2e-14)


def test_a_large_random_graph_is_never_ordered(rng, monkeypatch):
    W = random_arcs(rng, 30_000, 4)
    W = W + W.T
    monkeypatch.delattr(hitting_system.SymbolicFactor, "within")
    times = sr.hitting_times(sparse.diags(1 / W.sum(axis=1)) @ W, 0).vector
    assert (W @ times)[0] + W[[0]].sum() == pytest.approx(W.sum(), rel=1e-12)


def test_what_cannot_be_proved_is_refused(without_elimination):
    """Two deep wells lie between the start and the target."""
    up = np.tile(np.repeat([1e-3, 1], 15), 2)
    Q = generator(sparse.diags([1e-3 / up, up], [-1, 1]))
    without_elimination()
    with pytest.raises(sr.ConvergenceError, match="too large to eliminate"):
        sr.hitting_times(Q, -1)


def test_the_model_checkers_files(data):
    P = load_matrix(data / "matrices" / "leader4_8.tra")
    elected = P.diagonal() == 1
    assert (sr.hitting_probabilities(P, elected).vector == 1).all()
    Q = generator(load_matrix(data / "matrices" / "cluster.sm.tra"))
    for chain, minus_rates, target in (P, sparse.eye(len(elected)) - P, elected), (Q, -Q, np.arange(276) == 275):
        expected = spsolve(sparse.csc_array(minus_rates)[~target][:, ~target], np.ones((~target).sum()))
        assert_allclose(sr.hitting_times(chain, target).vector[~target], expected, rtol=1e-9)
    twin = reference.hitting_times(Q.toarray().tolist(), [0])  # total failure, which is too rare for SuperLU
    assert_allclose(sr.hitting_times(Q, 0).vector, twin, rtol=1e-12)
    assert 1 + (Q @ twin)[0] == pytest.approx(1 / sr.stationary(Q).vector[0], rel=1e-11)
    found = report("hitting", data / "matrices" / "cluster.sm.tra", "--rates", "--target", 0, "--start", 275)
    assert column(found, "time") == pytest.approx(twin[275:])


@pytest.mark.parametrize(
    "target",
    [2, -1, [2, 2], {2}, range(2, 3), np.array([2]), np.int8(2), "c", ["c"], np.array(["c"]), pd.Index(["c"]),
     [False, False, True], np.arange(3) == 2, pd.Series({"c": True, "a": False, "b": False})],
)  # fmt: skip
def test_forms_of_a_target(target):
    found = pickle.loads(pickle.dumps(sr.hitting_times(pd.DataFrame(COIN, list("abc"), list("abc")), target)))
    assert found.to_frame("pandas").to_numpy().tolist() == [["a", 6], ["b", 4], ["c", 0]]


def test_labels_that_are_numbers_or_tuples():
    assert sr.hitting_times(pd.DataFrame(COIN, [2, 1, 0], [2, 1, 0]), 0).vector.tolist() == [6, 4, 0]
    arcs = sr.EdgeList([(0, 0), (0, 0), (0, 1)], [(0, 0), (0, 1), (0, 1)], [0.5, 0.5, 1])
    assert sr.hitting_times(arcs, (0, 1)).vector.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("target", "message"),
    [([], "no state"), (3, "from 0 to 2"), (10**30, "from 0 to 2"), ("c", "no labels"), (1.5, "whole"), (None, "whole"),
     ([True], "length 1"), ([0, 0, 1], "Booleans"), (np.eye(3), "one dimension"), ({2: 1}, "dict"), ([[2]], "whole")],
)  # fmt: skip
def test_bad_targets(target, message):
    with pytest.raises(sr.InputError, match=message):
        sr.hitting_times(COIN, target)


def test_other_bad_input():
    with pytest.raises(sr.InputError, match="share state 2"):
        sr.hitting_probabilities(COIN, 2, [0, 2])
    with pytest.raises(sr.InputError, match="transpose"):
        sr.hitting_times(np.transpose(COIN), 2)
    with pytest.raises(sr.InputError, match="several states"):
        sr.hitting_times(pd.DataFrame(COIN, list("aab"), list("aab")), "a")


def test_the_command(tmp_path):
    counts = pd.read_csv(TRIPS, index_col=0)
    found = report("hitting", TRIPS, "--normalise", "--target", "Uplands")
    assert_allclose(column(found, "time"), sr.hitting_times(counts.div(counts.sum(axis=1), axis=0), 2).vector)
    ruin = written(tmp_path, "from,to,p\n0,0,1\n1,0,.5\n1,2,.5\n2,1,.5\n2,3,.5\n3,3,1\n")
    assert column(report("hitting", ruin, "--target", "2-3", "--probabilities"), "probability") == [0, 0.5, 1, 1]
    assert column(report("hitting", ruin, "--target", 3, "--avoid", 1, "--start", 2), "probability") == [0.5]
    assert column(report("hitting", ruin, "--target", "0,3"), "time") == [0, 2, 2, 0]
    assert "the time is infinite" in run("hitting", ruin, "--target", 3).out
    assert "not a state" in refusal("hitting", ruin, "--target", 4)
    assert "share" in refusal("hitting", ruin, "--target", 3, "--avoid", "1-3")
    assert "--normalise" in refusal("hitting", TRIPS, "--target", "Uplands")


def test_a_target_from_np_where():
    P = [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]]
    assert sr.hitting_times(P, np.where([False, False, True])).vector.tolist() == [6, 4, 0]
