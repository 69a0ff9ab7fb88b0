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


def web(rng, n, degree=8):
    """Tails n u^2 and heads n u^3 for uniform u, renumbered at random, with a cycle through all the nodes."""
    order, count = rng.permutation(n).astype(np.int32), (degree - 1) * n
    tails, heads = (order[(n * rng.random(count) ** power).astype(int)] for power in (2, 3))
    cycle = rng.permutation(n).astype(np.int32)
    ends = np.append(tails, cycle), np.append(heads, np.roll(cycle, 1))
    return sparse.csr_array((np.ones(degree * n), ends), shape=(n, n))


def contacts(rng, n, count):
    """Like Hi-C: contacts fall off as 1 / distance, and each locus has its own visibility."""
    visibility = np.exp(0.5 * rng.normal(size=n))
    first = rng.choice(n, count, p=visibility / visibility.sum()).astype(np.int32)
    second = (first + np.exp(rng.random(count) * np.log(n / 10)).astype(np.int32)) % n
    upper = sparse.csr_array((visibility[second], (first, second)), shape=(n, n))
    return sparse.csr_array(upper + upper.T)


def squared_distances(rng, n):
    """Between two clouds of n uniform points in the unit square."""
    sources, sinks = rng.random((2, n, 2))
    return ((sources[:, None] - sinks) ** 2).sum(axis=2)


def tandem_queues(service, capacity, arrival=1.0):
    """The rates of queues in series that hold so many customers in all, and their equilibrium in product form."""
    states = np.zeros((1, 0), np.int64)
    for _ in service:
        room = capacity + 1 - states.sum(axis=1)
        states = np.column_stack(
            [states.repeat(room, axis=0), np.arange(room.sum()) - (room.cumsum() - room).repeat(room)]
        )
    places = (capacity + 1) ** np.arange(len(service))[::-1]
    keys, tails, heads, rates = states @ places, [], [], []
    moves = [(states.sum(axis=1) < capacity, places[0], arrival)]
    moves += [(states[:, k] > 0, np.append(places, 0)[k + 1] - places[k], rate) for k, rate in enumerate(service)]
    for is_possible, change, rate in moves:
        tails.append(np.flatnonzero(is_possible).astype(np.int32))
        heads.append(keys.searchsorted(keys[is_possible] + change).astype(np.int32))
        rates.append(np.full(len(tails[-1]), float(rate)))
    Q = sparse.csr_array((np.concatenate(rates), (np.concatenate(tails), np.concatenate(heads))))
    weights = np.exp(states @ np.log(arrival / np.asarray(service)))
    return sparse.csr_array(Q - sparse.diags(Q.sum(axis=1))), weights / weights.sum()
