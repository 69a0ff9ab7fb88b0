"""Seeded families of nonnegative matrices."""

import numpy as np
from scipy import sparse


def random_arcs(rng, n, degree, spread=1.0):
    """A cycle through all the nodes and ``degree - 1`` random arcs from each, with log-normal weights."""
    heads = rng.integers(n, size=(n, degree))
    order = rng.permutation(n)
    heads[order, 0] = np.roll(order, 1)
    weights = np.exp(spread * rng.normal(size=n * degree))
    return sparse.csr_array((weights, (np.arange(n).repeat(degree), heads.ravel())), shape=(n, n))


def grid(rng, side, spread=1.0):
    """Arcs both ways between the neighbours of a square grid, with log-normal weights."""
    path = sparse.diags([np.ones(side - 1)] * 2, [-1, 1])
    A = sparse.csr_array(sparse.kronsum(path, path))
    A.eliminate_zeros()
    A.data = np.exp(spread * rng.normal(size=A.nnz))
    return A


def heavy_tailed(rng, n, spread):
    return np.exp(spread * rng.normal(size=(n, n)))
