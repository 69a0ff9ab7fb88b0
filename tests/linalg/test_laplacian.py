import numpy as np
import pytest
from families import grid, random_arcs
from scipy import sparse

from sinkrank.linalg.laplacian.solver import Laplacian
from sinkrank.matrix import validation
from sinkrank.matrix.products._operator import Operator
from sinkrank.reference.elimination import solve_laplacian


def solver(arcs):
    graph = validation.nonnegative(arcs).without_diagonal()
    degrees = np.add(*Operator(graph).sums())
    laplacian = Laplacian(graph, degrees)
    laplacian.set_weights(graph.data, degrees)
    return laplacian


def band(rng, n, width, degree):
    tails = np.arange(n).repeat(degree)
    heads = (tails + rng.integers(1, width, len(tails))) % n
    return sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))


@pytest.mark.parametrize("n", [2, 9, 40, 110])
def test_against_the_reference(rng, simd, n):
    arcs, b = random_arcs(rng, n, 3), rng.normal(size=n)
    b -= b.mean()
    expected = solve_laplacian((arcs + arcs.T).toarray().tolist(), b.tolist())
    np.testing.assert_allclose(solver(arcs).solve(b, 1e-12), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("make", "is_direct"),
    [
        (lambda rng: random_arcs(rng, 30_000, 6), False),
        (lambda rng: random_arcs(rng, 30_000, 10, 5), False),
        (lambda rng: band(rng, 30_000, 300, 12), False),
        (lambda rng: band(rng, 30_000, 2, 1), True),
        (lambda rng: grid(rng, 150, 3), True),
    ],
    ids=["well mixed", "wide weights", "band", "ring", "grid"],
)
def test_each_kind_of_graph_gets_a_method_that_solves_it(rng, make, is_direct):
    arcs = make(rng)
    laplacian, x = solver(arcs), rng.normal(size=arcs.shape[0])
    edges = arcs + arcs.T
    b = edges.sum(axis=1) * x - edges @ x
    np.testing.assert_allclose(laplacian.solve(b, 1e-11), x - x.mean(), atol=1e-5)
    assert laplacian.is_direct == is_direct


def test_the_gap_of_a_ring_is_estimated(rng):
    gap, growth = solver(band(rng, 2000, 2, 1)).conditioning()
    true_gap = 1 - np.cos(2 * np.pi / 2000)
    assert true_gap <= gap <= 5 * true_gap
    assert growth > 1000
