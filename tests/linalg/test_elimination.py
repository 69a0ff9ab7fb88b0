import numpy as np
import pytest
from families import grid, random_arcs
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sinkrank import set_threads
from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.matrix import Dense, Sparse, validation


def patterns(rng):
    yield from (random_arcs(rng, n, degree) for n in (1, 2, 13, 70, 230, 700) for degree in (1, 3, 40))
    yield grid(rng, 37)
    star = sparse.lil_array(random_arcs(rng, 900, 1))
    star[5, :] = star[:, 7] = 1
    yield star.tocsr()
    yield sparse.block_diag([grid(rng, 9), random_arcs(rng, 90, 2), sparse.eye(30)], "csr")


def test_solutions_match_superlu(rng, simd):
    for W in patterns(rng):
        n, graph = W.shape[0], validation.nonnegative(W)
        ground, b = rng.random(n), rng.random(n)
        M = sparse.csc_array(sparse.diags(np.ravel(W.sum(axis=1)) + ground) - W)
        for symbolic, weights in [
            (SymbolicFactor.within(graph), graph.data),
            (SymbolicFactor.within(Dense(W.toarray())), W.toarray()),
        ]:
            for left in (False, True):
                expected = spsolve(M.T.tocsc() if left else M, b)
                np.testing.assert_allclose(symbolic.directed(weights, ground).solve(b, left=left), expected, rtol=1e-11)
                if n < 300 or symbolic.fronts.n_fronts > 1:
                    wide = symbolic.directed(weights, ground, wide=True).solve_wide(b, left=left)
                    np.testing.assert_allclose(wide.floats(), expected, rtol=1e-11)


def test_flows_give_the_solution_for_their_net_outflow(rng, simd):
    for W in patterns(rng):
        n, graph = W.shape[0], validation.nonnegative(W)
        symbolic, flows = SymbolicFactor.within(graph), rng.normal(size=graph.size)
        outflow = np.bincount(graph.entry_rows(), flows, n) - np.bincount(graph.indices, flows, n)
        x = symbolic.with_flows(graph.data, flows).potentials()
        np.testing.assert_allclose(x, symbolic.undirected(graph.data, None).solve(outflow), atol=1e-10)
        edges = sparse.csr_array(W + W.T)
        np.testing.assert_allclose(edges.sum(axis=1) * x - edges @ x, outflow, atol=1e-9)


def test_a_grid_and_a_tree_fill_in_little(rng):
    assert SymbolicFactor.within(validation.nonnegative(grid(rng, 100))).fronts.size < 65 * 100**2
    children = np.arange(1, 50_000)
    tree = Sparse.from_triples(children, rng.integers(children), np.ones(1), (50_000, 50_000))
    assert SymbolicFactor.within(tree).fronts.size < 12 * 50_000


def test_a_symbolic_that_would_cost_too_much_is_refused(rng):
    assert SymbolicFactor.within(validation.nonnegative(random_arcs(rng, 20_000, 5)), 1e9) is None


@pytest.mark.parametrize("make", [lambda rng: grid(rng, 120), lambda rng: random_arcs(rng, 600, 200)])
def test_threads_do_not_show(rng, make):
    graph = validation.nonnegative(make(rng))
    answers = []
    for count in (1, 3):
        set_threads(count)
        answers.append(SymbolicFactor.within(graph).directed(graph.data).solve(np.zeros(graph.shape[0]), left=True))
    assert np.array_equal(*answers)


def test_selected_inversion_and_its_derivative_match_the_dense_inverse(rng, simd):
    def laplacian(W, ground):
        edges = (W + W.T).toarray()
        return np.diag(edges.sum(axis=1) + ground) - edges

    for W in patterns(rng):
        graph = validation.nonnegative(W)
        (ground, ground_slopes), slopes = rng.random((2, W.shape[0])), rng.random(graph.size)
        symbolic, inverse = SymbolicFactor.within(graph), np.linalg.inv(laplacian(W, ground))
        found = symbolic.undirected(graph.data, ground).inverse_diagonal()
        np.testing.assert_allclose(found, inverse.diagonal(), rtol=1e-11)
        change = laplacian(graph.with_data(slopes).to_scipy(), ground_slopes)
        found = symbolic.with_slopes(graph.data, ground, slopes, ground_slopes).inverse_diagonal()
        np.testing.assert_allclose(found, -(inverse @ change * inverse).sum(axis=1), rtol=1e-10)
