"""Families of weighted graphs, and checks of the max-plus certificates that use nothing from the package."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

EPSILON = np.finfo(float).eps


def from_arcs(n, tails, heads, weights):
    """A CSR array with the first of any parallel arcs. Zero weights stay stored.

    The indices have 32 bits. Given 64, the csgraph of SciPy 1.11 only warns, and finds no components.
    """
    _, first = np.unique(np.asarray(tails, np.int64) * n + heads, return_index=True)
    tails, heads = (np.asarray(ends, np.int32)[first] for ends in (tails, heads))
    return sparse.csr_array((np.asarray(weights, float)[first], (tails, heads)), shape=(n, n))


def arcs_of(W):
    if sparse.issparse(W):
        W = W.tocoo()
        return W.row, W.col, W.data
    W = np.asarray(W, float)
    tails, heads = np.nonzero(-np.inf < W)
    return tails, heads, W[tails, heads]


def to_sparse(W):
    return from_arcs(len(W), *arcs_of(W))


def log_sizes(A):
    tails, heads, values = arcs_of(A)
    kept = values != 0
    return from_arcs(A.shape[0], tails[kept], heads[kept], np.log(np.abs(values[kept])))


def largest_component(W):
    tails, heads, weights = arcs_of(W)
    labels = connected_components(from_arcs(W.shape[0], tails, heads, np.ones(len(tails))), connection="strong")[1]
    is_inside = labels == np.bincount(labels).argmax()
    names, kept = is_inside.cumsum() - 1, is_inside[tails] & is_inside[heads]
    return from_arcs(is_inside.sum(), names[tails[kept]], names[heads[kept]], weights[kept])


def shuffled(rng, W):
    tails, heads, weights = arcs_of(W)
    names = rng.permutation(W.shape[0])
    return from_arcs(W.shape[0], names[tails], names[heads], weights)


def with_potentials(W, p):
    tails, heads, weights = arcs_of(W)
    return from_arcs(len(p), tails, heads, (weights + 0.1 + p[tails]) - p[heads])


def ring(weights):
    n = len(weights)
    return sparse.csr_array((weights, np.roll(np.arange(n, dtype=np.int32), -1), np.arange(n + 1)), shape=(n, n))


def two_way(n, low, high, forward, backward):
    return from_arcs(n, np.r_[low, high], np.r_[high, low], np.r_[forward, backward])


def path(forward, backward):
    n = len(forward) + 1
    return two_way(n, np.arange(n - 1), np.arange(1, n), forward, backward)


def grid(height, width, draw, drift=0.0):
    nodes = np.arange(height * width).reshape(height, width)
    low, high = np.r_[nodes[:-1].ravel(), nodes[:, :-1].ravel()], np.r_[nodes[1:].ravel(), nodes[:, 1:].ravel()]
    return two_way(nodes.size, low, high, draw(len(low)) + drift, draw(len(low)) - drift)


def random_arcs(rng, n, degree, draw):
    """Strongly connected: each node's first arc follows a hidden ring."""
    names = rng.permutation(n)
    tails = np.r_[names, np.arange(n).repeat(degree - 1)]
    return from_arcs(n, tails, np.r_[np.roll(names, 1), rng.integers(n, size=n * (degree - 1))], draw(n * degree))


def layers(count, width, draw):
    """Each layer has all the arcs to the next, and the last to the first."""
    n = count * width
    tails = np.arange(n).repeat(width)
    return from_arcs(n, tails, ((tails // width + 1) * width + np.tile(np.arange(width), n)) % n, draw(len(tails)))


def necklace(count, length, draw):
    """Rings with different means, whose first nodes are joined in a path of light arcs."""
    nodes = np.arange(count * length).reshape(count, length)
    tails = np.r_[nodes.ravel(), nodes[:-1, 0], nodes[1:, 0]]
    heads = np.r_[np.roll(nodes, -1, axis=1).ravel(), nodes[1:, 0], nodes[:-1, 0]]
    return from_arcs(nodes.size, tails, heads, np.r_[draw(nodes.size), np.full(2 * max(count - 1, 0), -5.0)])


def sparse_families(rng, n):
    """Functions that build strongly connected graphs of about n nodes, by name."""
    normal, side = rng.standard_normal, round(n**0.5)

    def few(size):
        return rng.integers(3, size=size).astype(float)

    return {
        "random": lambda: random_arcs(rng, n, 5, normal),
        "random-few-weights": lambda: random_arcs(rng, n, 3, few),
        "grid": lambda: grid(side, side, normal),
        "grid-few-weights": lambda: grid(side, side, few),
        "grid-with-drift": lambda: grid(side, side, normal, 3.0),
        "grid-all-ties": lambda: grid(side, side, np.zeros, 0.1),
        "grid-blurred-ties": lambda: with_potentials(grid(side, side, np.zeros), normal(side * side)),
        "ladder-with-drift": lambda: grid(n // 3, 3, normal, 3.0),
        "path": lambda: path(normal(n - 1), normal(n - 1)),
        "path-with-drift": lambda: path(normal(n - 1) + 3, normal(n - 1) - 3),
        "path-all-ties": lambda: path(np.full(n - 1, np.log(0.25)), np.zeros(n - 1)),
        "path-rising": lambda: path(np.arange(n - 1.0), np.zeros(n - 1)),
        "ring": lambda: ring(normal(n)),
        "ring-falling": lambda: ring(-np.arange(n) / 7),
        "ring-shuffled": lambda: shuffled(rng, ring(normal(n))),
        "necklace": lambda: necklace(side, side, normal),
        "layers": lambda: layers(n // 3, 3, normal),
        "star": lambda: two_way(n, np.zeros(n - 1, int), np.arange(1, n), normal(n - 1), normal(n - 1)),
    }


def dense_families(rng, n):
    """Functions that build strongly connected n x n arrays, by name."""
    index, normal = np.arange(n, dtype=float), rng.standard_normal

    def distances():
        points = rng.random((n, 2))
        return -((points[:, None] - points) ** 2).sum(axis=2)

    def without_loops(W):
        np.fill_diagonal(W, -np.inf)
        return W

    return {
        "normal": lambda: 30 * normal((n, n)),
        "products": lambda: np.outer(index, index),
        "negative-products": lambda: without_loops(-np.outer(index + 1, index + 1)),
        "low-rank": lambda: normal((n, 3)) @ normal((3, n)),
        "few-weights": lambda: rng.integers(3, size=(n, n)).astype(float),
        "all-ties": lambda: np.full((n, n), 0.1),
        "blurred-ties": lambda: with_potentials(np.zeros((n, n)), normal(n)).toarray(),
        "hidden-potentials": lambda: normal((n, n)) + np.subtract.outer(*[100 * normal(n)] * 2),
        "distances": lambda: without_loops(distances()),
        "band-with-drift": lambda: without_loops(-((index[:, None] - index + 20) ** 2) + normal((n, n))),
        "half-absent": lambda: np.where(rng.random((n, n)) < 0.5, normal((n, n)), -np.inf),
    }


def count_components(n, tails, heads):
    return connected_components(from_arcs(n, tails, heads, np.ones(len(tails))), connection="strong")[0]


def rounding(weights, potentials):
    """A few roundings of the largest number, and the typical sum of the weights' own along a path."""
    largest = np.abs(weights).max()
    return EPSILON * (64 * (largest + np.abs(potentials).max()) + np.size(potentials) ** 0.5 * largest)


def check_cycle_ratio(edges, found, sign=1):
    """Assert that the arcs make a cycle with the ratio, and that the potentials allow no greater one (or no less)."""
    arcs, p = found.arcs, found.potentials
    if not len(arcs):
        assert found.ratio == -sign * np.inf
        return
    assert edges.tails[arcs].tolist() == found.cycle.tolist() == np.roll(edges.heads[arcs], 1).tolist()
    assert (found.cycle[0], p[found.cycle[0]], len(set(found.cycle))) == (found.cycle.min(), 0, len(arcs))
    assert found.ratio == math.fsum(edges.weights[arcs]) / math.fsum(edges.times[arcs])
    excess = edges.weights - found.ratio * edges.times
    rounding = 1e-14 * (abs(p).max() + abs(edges.weights).max() + abs(excess))
    assert (sign * (excess + p[edges.tails] - p[edges.heads]) <= rounding).all()


def check_cycle_mean(W, found):
    """The cycle has the stated mean, no arc exceeds it, and in a strongly connected graph each node attains it."""
    tails, heads, weights = arcs_of(W)
    n, cycle, p = len(found.potentials), found.cycle, found.potentials
    successor = np.full(n, -1)
    successor[cycle] = np.roll(cycle, -1)
    on_cycle = weights[successor[tails] == heads]
    assert len(on_cycle) == len(cycle) > 0
    assert cycle[0] == cycle.min()
    assert p[cycle[0]] == 0
    assert abs(on_cycle.mean() - found.mean) <= rounding(on_cycle, 0)
    best = np.full(n, -np.inf)
    np.maximum.at(best, tails, weights + (p[tails] - p[heads]))
    assert best.max() <= found.mean + rounding(weights, p)
    if best.min() < found.mean - rounding(weights, p):
        assert count_components(n, tails, heads) > 1


def check_max_balanced(W, p):
    """Every arc lies on a cycle of arcs at least as heavy, which is the same as every cut being balanced.

    The arcs are added from the heaviest down, and one bisection finds when each comes to lie on a cycle.
    """
    tails, heads, weights = arcs_of(W)
    n, tolerance = len(p), 16 * rounding(weights, p)
    balanced = weights + (p[tails] - p[heads])
    order = np.argsort(-balanced)
    tails, heads, balanced = tails[order], heads[order], balanced[order]
    joined = balanced[_strong_joining_times(n, tails, heads)]
    assert (balanced - joined).max() <= tolerance


def _strong_joining_times(n, tails, heads):
    """For each arc, the index of the first arc whose addition puts it on a cycle."""
    time = np.zeros(len(tails), np.int64)
    ends, live = np.stack([tails, heads]).astype(np.int64), np.arange(len(tails))
    for bit in reversed(range(len(tails).bit_length())):
        # Arcs whose times agree so far form a graph of their own, in which all earlier cycles are contracted.
        names, ends = np.unique(ends + time * 2 * max(n, len(tails)), return_inverse=True)
        ends = ends.reshape(2, -1)
        is_early = live < time + (1 << bit)
        graph = from_arcs(len(names), *ends[:, is_early], np.ones(is_early.sum()))
        labels = connected_components(graph, connection="strong")[1][ends]
        is_late = ~is_early | (labels[0] != labels[1])
        ends = np.where(is_late, labels, ends)
        time += is_late << bit
    return time
