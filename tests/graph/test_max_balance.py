import itertools

import numpy as np
import pytest
from datasets import load_matrix, matrix_files
from scipy import sparse
from weighted_graphs import (
    arcs_of,
    check_max_balanced,
    count_components,
    dense_families,
    from_arcs,
    largest_component,
    log_sizes,
    ring,
    sparse_families,
    to_sparse,
)

from sinkrank.errors import InputError, NoSolutionError
from sinkrank.graph.cycles import _parametric
from sinkrank.graph.cycles.max_balance import max_balance
from sinkrank.matrix import set_threads
from sinkrank.reference import max_balance as reference

NO = -np.inf


@pytest.fixture(params=["default", "runs only", "short runs", "no runs"])
def schedule(request, monkeypatch):
    """The answer must not depend on where the runs of parametric paths are cut short."""
    budget = {"runs only": 2**60, "short runs": 60, "no runs": 0}.get(request.param)
    if budget is not None:
        contract = _parametric.contract_cycles
        monkeypatch.setattr(
            _parametric, "contract_cycles", lambda graph, reverse, *_: contract(graph, reverse, budget, 0)
        )


def small_graphs(rng, count):
    while count:
        n = rng.integers(2, 8)
        weights = rng.standard_normal((n, n)) if rng.random() < 0.5 else rng.integers(-2, 3, (n, n))
        W = np.where(rng.random((n, n)) < rng.uniform(0.3, 1), weights, NO)
        if count_components(n, *arcs_of(W)[:2]) == 1:
            count -= 1
            yield W


def worst_cut(W, p):
    balanced = W + np.subtract.outer(p, p)
    inside = np.array(list(itertools.product([False, True], repeat=len(W)))[1:-1])
    leaving = inside[:, :, None] & ~inside[:, None, :]
    out, into = (np.where(leaving, arcs, NO).max(axis=(1, 2)) for arcs in (balanced, balanced.T))
    return np.abs(out - into).max()


def test_every_cut_is_balanced_and_the_reference_agrees(rng, schedule):
    for W in small_graphs(rng, 150):
        expected = reference.max_balance(W.tolist())
        assert worst_cut(W, expected) < 1e-13
        for form in (W, to_sparse(W)):
            p = max_balance(form).potentials
            assert worst_cut(W, p) < 1e-13
            np.testing.assert_allclose(p, expected, rtol=0, atol=1e-13)


def test_the_check_for_large_graphs_notices_any_unbalanced_cut(rng):
    for W in small_graphs(rng, 30):
        p = max_balance(W).potentials
        check_max_balanced(W, p)
        with pytest.raises(AssertionError):
            check_max_balanced(W, p + 1e-9 * (rng.permutation(len(W)) < rng.integers(1, len(W))))


@pytest.mark.parametrize("family", sparse_families(np.random.default_rng(), 0))
def test_sparse_families(rng, family, schedule):
    W = sparse_families(rng, 120)[family]()
    check_max_balanced(W, max_balance(W).potentials)


@pytest.mark.parametrize("family", sparse_families(np.random.default_rng(), 0))
def test_larger_sparse_families(rng, family):
    W = sparse_families(rng, 4000)[family]()
    check_max_balanced(W, max_balance(W).potentials)


@pytest.mark.parametrize("family", dense_families(np.random.default_rng(), 0))
def test_dense_families(rng, family, simd):
    W = dense_families(rng, 133)[family]()
    p = max_balance(W).potentials
    check_max_balanced(W, p)
    np.testing.assert_allclose(p, max_balance(to_sparse(W)).potentials, rtol=0, atol=1e-12 * (1 + np.abs(p).max()))


def test_long_ring_and_path_have_known_answers(rng):
    n = 200_000
    weights = np.sort(rng.standard_normal(n))[::-1]
    p = max_balance(ring(weights)).potentials
    np.testing.assert_allclose(np.diff(p), (weights - weights.mean())[:-1], rtol=0, atol=1e-9)
    W = sparse_families(rng, n)["path-with-drift"]()
    np.testing.assert_allclose(np.diff(max_balance(W).potentials), (W.diagonal(1) - W.diagonal(-1)) / 2, atol=1e-9)


def test_only_arcs_that_cross_a_cut_count():
    p = max_balance(np.log([[9, 4], [1, 9]])).potentials
    assert p[1] - p[0] == pytest.approx(np.log(2))


@pytest.mark.parametrize("scale", [2.0**-1000, 1e-12, 1e12, 2.0**1020])
@pytest.mark.parametrize("n", [9, 140])
def test_any_scale(rng, scale, n):
    W = rng.standard_normal((n, n))
    np.testing.assert_allclose(max_balance(scale * W).potentials / scale, max_balance(W).potentials, atol=1e-13)


@pytest.mark.parametrize("n", [9, 140])
def test_huge_negative_weights_act_as_absent_arcs(rng, n):
    W, is_present = rng.standard_normal((n, n)), (rng.random((n, n)) < 0.3) | np.roll(np.eye(n, dtype=bool), 1, 0)
    absent, huge = (max_balance(np.where(is_present, W, filler)).potentials for filler in (NO, -1e30))
    np.testing.assert_allclose(huge, absent, rtol=0, atol=1e-13)


def test_thread_count_changes_nothing(rng):
    W = rng.standard_normal((800, 800))
    set_threads(1)
    alone = max_balance(W).potentials
    set_threads(3)
    np.testing.assert_array_equal(max_balance(W).potentials, alone)


@pytest.mark.parametrize("W", [np.empty((0, 0)), [[NO]], [[3]], sparse.csr_array((1, 1))], ids=np.shape)
def test_no_cuts(W):
    assert max_balance(W).potentials.tolist() == [0] * np.shape(W)[0]


def test_a_graph_that_is_not_strongly_connected_raises_with_its_components():
    W = np.array([[NO, 0, 1], [0, NO, NO], [NO, NO, 0]])
    for form in (W, to_sparse(W)):
        with pytest.raises(NoSolutionError) as caught:
            max_balance(form)
        assert [list(nodes) for nodes in caught.value.components] == [[0, 1], [2]]
    with pytest.raises(ValueError, match="strongly connected"):
        reference.max_balance(W.tolist())


def test_zero_is_a_weight():
    assert max_balance(from_arcs(2, [0, 1], [1, 0], [0, 2])).potentials.tolist() == [0.5, -0.5]


def test_bad_input():
    with pytest.raises(InputError, match=r"W\[1, 0\] is inf"):
        max_balance([[0, 0], [np.inf, 0]])


def test_logs_of_real_matrices(data):
    for file in matrix_files(data):
        W = largest_component(log_sizes(load_matrix(file)))
        check_max_balanced(W, max_balance(W).potentials)
