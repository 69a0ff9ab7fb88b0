"""Families of assignment problems, each a function of a generator and a size, and the check of an answer."""

import math

import numpy as np
from families import web
from scipy.sparse import csr_array, eye, issparse, kron
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def check_assignment(C, best, *, maximize=False, tolerance=1e-14):
    """Assert that the duals prove the assignment optimal, to ``tolerance`` times the size of the chosen costs."""
    sign = -1 if maximize else 1
    row_duals, col_duals = sign * best.row_duals, sign * best.col_duals
    assert len(set(best.cols.tolist())) == len(best.cols) == len(best.rows) == min(C.shape)
    assert (np.diff(best.rows) > 0).all()
    if issparse(C):
        entries = C.tocoo()
        slack = sign * entries.data - row_duals[entries.row] - col_duals[entries.col]
        col_of = np.full(C.shape[0], -1)
        col_of[best.rows] = best.cols
        assert (col_of[entries.row] == entries.col).sum() == len(best.rows)
    else:
        slack = sign * C - row_duals[:, None] - col_duals
    chosen = sign * C[best.rows, best.cols]
    rounding = tolerance * abs(chosen).sum()
    assert np.isfinite(chosen).all()
    assert slack.min() >= -rounding
    assert abs(chosen - row_duals[best.rows] - col_duals[best.cols]).max() <= rounding
    assert abs(math.fsum(chosen) - sign * best.total) <= rounding
    if C.shape[0] != C.shape[1]:
        duals, used = (col_duals, best.cols) if C.shape[0] < C.shape[1] else (row_duals, best.rows)
        assert duals.max() <= 0
        assert not np.delete(duals, used).any()


def check_gated(C, best, *, maximize=False, tolerance=1e-14):
    """Assert that the duals prove that no pairs have a lower sum of ``C - max_cost``."""
    sign = -1 if maximize else 1
    entries = (C if issparse(C) else stored(C)).tocoo()
    row_duals, col_duals = sign * best.row_duals, sign * best.col_duals
    slack = sign * (entries.data - best.max_cost) - row_duals[entries.row] - col_duals[entries.col]
    col_of = np.full(C.shape[0], -1)
    col_of[best.rows] = best.cols
    is_chosen = col_of[entries.row] == entries.col
    rounding = tolerance * (abs(entries.data[is_chosen]).sum() + abs(best.max_cost) * len(best.rows))
    assert is_chosen.sum() == len(best.rows) == len(set(best.cols.tolist()))
    assert (np.diff(best.rows) > 0).all()
    assert (sign * entries.data[is_chosen] <= sign * best.max_cost).all()
    assert max(-slack.min(initial=0), slack[is_chosen].max(initial=0)) <= rounding
    assert abs(math.fsum(entries.data[is_chosen]) - best.total) <= rounding
    for duals, spare in (row_duals, best.unassigned_rows), (col_duals, best.unassigned_cols):
        assert duals.max(initial=0) <= 0
        assert not duals[spare].any()


def overlaps(rng, m, n):
    """One less the intersection over union of m tracked boxes and n detections, most of which are the same objects."""
    count = max(m, n) * 21 // 20
    corners, sizes = rng.random((count, 2)) * [1920, 1080], rng.uniform(30, 120, (count, 2))
    tracks, seen = rng.permutation(count)[:m], rng.permutation(count)[:n]
    moved = corners[seen] + rng.normal(0, 5, (n, 2))
    ends = np.minimum((corners + sizes)[tracks, None], moved + sizes[seen])
    shared = np.maximum(ends - np.maximum(corners[tracks, None], moved), 0).prod(axis=2)
    return 1 - shared / (sizes[tracks].prod(axis=1)[:, None] + sizes[seen].prod(axis=1) - shared)


def stored(C):
    """The finite entries of a dense matrix, zeros included, in CSR form."""
    rows, cols = np.nonzero(np.isfinite(C))
    return csr_array((C[rows, cols], (rows, cols)), shape=C.shape)


def clouds(rng, m, n, *, shift=0.5, dimensions=2, metric="sqeuclidean"):
    return cdist(rng.random((m, dimensions)), rng.random((n, dimensions)) + shift, metric)


def products(m, n):
    return np.outer(np.arange(1.0, m + 1), np.arange(1.0, n + 1))


def gated(C, limit, big):
    return np.where(limit < C, big, C)


def scattered(rng, m, n, per_row):
    """A hidden assignment and ``per_row - 1`` more entries in each row."""
    cols = rng.integers(0, n, (m, per_row))
    cols[:, 0] = rng.permutation(n)[:m]
    return csr_array((np.ones(cols.size), (np.arange(m).repeat(per_row), cols.ravel())), shape=(m, n))


def banded(n, offsets):
    return csr_array(sum(eye(n, k=offset) for offset in offsets))


def grid(n):
    side = max(2, math.isqrt(n) // 2 * 2)
    path = banded(side, [-1, 1])
    return csr_array(kron(path, eye(side), "csr") + kron(eye(side), path, "csr"))


def neighbours(rng, n):
    """The distances to each point's ten nearest in another cloud, and a costly way out for each row."""
    distances, cols = KDTree(rng.random((n, 2))).query(rng.random((n, 2)), 10)
    return csr_array(csr_array((distances.ravel(), (np.arange(n).repeat(10), cols.ravel())), shape=(n, n)) + eye(n))


def nearest_or_partner(rng, n, count=20):
    """The distances to each point's nearest in another cloud, and to one partner anywhere in it."""
    sources, sinks = rng.random((2, n, 2))
    cols = np.column_stack([KDTree(sinks).query(sources, min(count, n))[1], rng.permutation(n)])
    pattern = csr_array((np.ones(cols.size), (np.arange(n).repeat(cols.shape[1]), cols.ravel())), shape=(n, n)).tocoo()
    distances = np.linalg.norm(sources[pattern.row] - sinks[pattern.col], axis=1)
    return csr_array((distances, (pattern.row.astype(np.int32), pattern.col.astype(np.int32))), shape=(n, n))


def tardiness(rng, n):
    """Job j, finished at time t, costs its weight for each unit by which it is late."""
    weights, due = rng.integers(1, 10, n), rng.integers(max(n // 2, 1), size=n)
    return weights * np.maximum(0.0, np.arange(1, n + 1)[:, None] - due)


def weighted(rng, pattern, levels=None):
    """The pattern with uniform costs, or with integers from 1 to ``levels``."""
    costs = rng.integers(1, levels + 1, pattern.nnz).astype(float) if levels else rng.random(pattern.nnz)
    return csr_array((costs, pattern.indices.astype(np.int32), pattern.indptr.astype(np.int32)), shape=pattern.shape)


DENSE = {
    "uniform": lambda rng, n: rng.random((n, n)),
    "geometric": lambda rng, n: clouds(rng, n, n),
    "geometric-wide": lambda rng, n: clouds(rng, n, n + n // 10),
    "scaled-rows": lambda rng, n: clouds(rng, n, n + n // 10) * np.exp(20 * rng.normal(size=(n, 1))),
    "close-clouds": lambda rng, n: clouds(rng, n, n, shift=0),
    "tardiness": tardiness,
    "tardiness-by-job": lambda rng, n: np.ascontiguousarray(tardiness(rng, n).T),
    "tardiness-in-tenths": lambda rng, n: 0.1 * tardiness(rng, n),
    "pixels": lambda rng, n: cdist(*rng.integers(30, size=(2, n, 2)), "cityblock"),
    "power-law": lambda rng, n: -np.floor(np.outer(*rng.pareto(1.5, (2, n))) * rng.exponential(size=(n, n))),
    "manhattan": lambda rng, n: clouds(rng, n, n, metric="cityblock"),
    "line": lambda rng, n: clouds(rng, n, n, shift=0, dimensions=1, metric="cityblock"),
    "products": lambda rng, n: products(n, n),
    "products-wide": lambda rng, n: products(n, 2 * n),
    "few-products": lambda rng, n: np.outer(rng.integers(1, 6, n), rng.integers(1, 6, n)).astype(float),
    "low-rank": lambda rng, n: rng.random((n, 3)) @ rng.random((3, n)),
    "sums": lambda rng, n: rng.random((n, 1)) + rng.random(n),
    "few-costs": lambda rng, n: rng.integers(0, 5, (n, n)).astype(float),
    "constant": lambda rng, n: np.ones((n, n)),
    "wild": lambda rng, n: np.exp(30 * rng.normal(size=(n, n))),
    "gated": lambda rng, n: gated(clouds(rng, n, n, shift=0), 1 / n, 1e6),
    "triangular": lambda rng, n: np.where(np.tri(n, dtype=bool), rng.random((n, n)), np.inf),
    "wide": lambda rng, n: rng.random((n // 10 + 1, 10 * n)),
    "tall": lambda rng, n: rng.random((10 * n, n // 10 + 1)),
}

SPARSE = {
    "twenty-nearest": nearest_or_partner,
    "twenty-nearest-squared": lambda rng, n: nearest_or_partner(rng, n).power(2),
    "web": web,
    "web-greatest": lambda rng, n: -web(rng, n),
    "web-uniform": lambda rng, n: weighted(rng, web(rng, n)),
    "band": lambda rng, n: weighted(rng, banded(n, range(-10, 11))),
    "scattered": lambda rng, n: weighted(rng, scattered(rng, n, n, 10)),
    "scattered-wide": lambda rng, n: weighted(rng, scattered(rng, n, n + n // 50, 10)),
    "scattered-few-costs": lambda rng, n: weighted(rng, scattered(rng, n, n, 10), 4),
    "scattered-constant": lambda rng, n: weighted(rng, scattered(rng, n, n, 4), 1),
    "grid": lambda rng, n: weighted(rng, grid(n)),
    "grid-few-costs": lambda rng, n: weighted(rng, grid(n), 3),
    "path": lambda rng, n: weighted(rng, banded(n, [-1, 0, 1])),
    "forced-path": lambda rng, n: weighted(rng, banded(n, [0, 1])),
    "neighbours": neighbours,
}
