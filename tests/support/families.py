"""Seeded families of nonnegative matrices."""

from functools import reduce

import numpy as np
from scipy import sparse


def random_arcs(rng, n, degree, spread=1.0):
    """A cycle through all the nodes and ``degree - 1`` random arcs from each, with log-normal weights."""
    heads = rng.integers(n, size=(n, degree))
    order = rng.permutation(n)
    heads[order, 0] = np.roll(order, 1)
    weights = np.exp(spread * rng.normal(size=n * degree))
    return sparse.csr_array((weights, (np.arange(n).repeat(degree), heads.ravel())), shape=(n, n))


def band(rng, n, reach, degree=10):
    """A path both ways, and ``degree`` random arcs of weight 1 from each node to those within ``reach`` of it."""
    tails = np.arange(n).repeat(degree)
    heads = (tails + rng.integers(1, reach + 1, len(tails)) * rng.choice([-1, 1], len(tails))) % n
    arcs = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))
    return sparse.csr_array(arcs + sparse.diags([np.ones(n - 1)] * 2, [-1, 1]))


def grid(rng, side, spread=1.0, dimensions=2):
    """Arcs both ways between the neighbours of a square or cubic grid, with log-normal weights."""
    path = sparse.diags([np.ones(side - 1)] * 2, [-1, 1])
    A = sparse.csr_array(reduce(sparse.kronsum, [path] * dimensions))
    A.eliminate_zeros()
    A.data = np.exp(spread * rng.normal(size=A.nnz))
    return A


def heavy_tailed(rng, n, spread):
    return np.exp(spread * rng.normal(size=(n, n)))
