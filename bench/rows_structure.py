"""Matchings, strong components and full indecomposability, on random patterns and on families that are hard."""

import ctypes
import ctypes.util

import numpy as np
import pytest
from contest import Entry, Row
from datasets import PUBLIC_DATA, load_matrix
from families import web
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from sinkrank.graph.structure.components import strong_components
from sinkrank.graph.structure.matching import max_matching
from sinkrank.graph.structure.properties import is_fully_indecomposable
from sinkrank.reference import components, matching, structure


def from_entries(rows, cols, shape):
    entries = (np.asarray(rows, np.int32).ravel(), np.asarray(cols, np.int32).ravel())
    return sparse.coo_array((np.ones(entries[0].size), entries), shape=shape).tocsr()


def random_rows(rng, n_rows, n_cols, degree):
    return from_entries(np.arange(n_rows).repeat(degree), rng.integers(n_cols, size=n_rows * degree), (n_rows, n_cols))


def shuffled(rng, matrix, *, as_graph):
    """Renumber the rows and the columns at random: together for a graph, otherwise separately."""
    new_rows = rng.permutation(matrix.shape[0])
    new_cols = new_rows if as_graph else rng.permutation(matrix.shape[1])
    rows, cols = matrix.nonzero()
    return from_entries(new_rows[rows], new_cols[cols], matrix.shape)


def band(n, offsets):
    return sparse.csr_array(sparse.diags([1.0] * len(offsets), offsets, shape=(n, n)))


def grid(n):
    line = band(2 * max(int(n**0.5) // 2, 1), [-1, 1])
    return sparse.csr_array(sparse.kronsum(line, line))


def nearest(rng, n, degree):
    """Each point in the plane has an entry for its nearest others."""
    points = rng.random((n, 2))
    cols = KDTree(points).query(points, min(degree + 1, n))[1][:, 1:]
    return from_entries(np.arange(n).repeat(cols.shape[1]), cols, (n, n))


def thinned(rng, matrix, share):
    rows, cols = matrix.nonzero()
    is_kept = rng.random(len(rows)) < share
    return from_entries(rows[is_kept], cols[is_kept], matrix.shape)


def layers(rng, n, width, degree):
    """Each row has random entries in its own layer of columns, or in the next."""
    rows = np.arange(n).repeat(degree)
    return from_entries(rows, np.minimum(rows - rows % width + rng.integers(2 * width, size=len(rows)), n - 1), (n, n))


def public_matrix(name):
    path = PUBLIC_DATA / "matrices" / name
    if not path.exists():
        pytest.skip("the public data sets are not beside this checkout")
    matrix = load_matrix(path)
    return from_entries(*matrix.nonzero(), matrix.shape)


def btf(function, matrix, arguments):
    """A call of SuiteSparse's BTF on ready-made arrays. It reads columns, so it sees the transpose."""
    if (name := ctypes.util.find_library("btf")) is None:
        raise ImportError("SuiteSparse BTF is not installed")
    routine = getattr(ctypes.CDLL(name), function)
    values = arguments(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))
    passed = [value.ctypes.data_as(ctypes.c_void_p) if isinstance(value, np.ndarray) else value for value in values]
    return lambda: routine(*passed)


def integers(count):
    return np.zeros(count, np.int32)


class PatternRow(Row):
    """``A`` is what sinkrank is given. The peers take only sparse input, and get it ready-made."""

    def __init__(self, rng, scale):
        self.A = self.build(rng, scale)
        self.csr = sparse.csr_array(self.A)

    def build(self, rng, scale):
        raise NotImplementedError

    def lists(self):
        return [row.tolist() for row in np.split(self.csr.indices, self.csr.indptr[1:-1])]


class MatchingRow(PatternRow):
    def ours(self):
        return Entry(lambda: max_matching(self.A), lambda found: found.size)

    def peer_scipy(self):
        return Entry(
            lambda: csgraph.maximum_bipartite_matching(self.csr), lambda mates: (mates >= 0).sum(), may_hang=True
        )

    def peer_btf(self):
        m, n = self.csr.shape
        no_limit, work = ctypes.c_double(0), np.zeros(1)
        call = btf("btf_maxtrans", self.csr, lambda *csr: (n, m, *csr, no_limit, work, integers(n), integers(5 * m)))
        return Entry(call, may_hang=True)

    def check(self, size):
        found = max_matching(self.A)
        rows, cols = self.csr.nonzero()
        assert self.csr[found.rows, found.cols].all()
        assert (np.isin(rows, found.cover_rows) | np.isin(cols, found.cover_cols)).all()
        assert size == len(set(found.rows)) == len(set(found.cols)) == len(found.cover_rows) + len(found.cover_cols)


class ComponentsRow(PatternRow):
    def ours(self):
        return Entry(lambda: strong_components(self.A), self.count_if_ordered)

    def count_if_ordered(self, found):
        rows, cols = self.csr.nonzero()
        assert (found.labels[rows] <= found.labels[cols]).all()
        return len(np.unique(found.labels))

    def peer_scipy(self):
        return Entry(lambda: csgraph.connected_components(self.csr, connection="strong")[0])

    def peer_btf(self):
        n = self.csr.shape[0]
        outputs = (None, integers(n), integers(n + 1), integers(4 * n))
        return Entry(btf("btf_strongcomp", self.csr, lambda *csr: (n, *csr, *outputs)))

    def check(self, count):
        assert count == self.peer_scipy().call()


class RandomMatching(MatchingRow):
    name, target = "graph-matching", 4

    def build(self, rng, scale):
        return random_rows(rng, int(200_000 * scale), int(200_000 * scale), 4)

    def reference(self):
        lists = self.lists()
        return Entry(lambda: matching.max_matching(lists), lambda found: len(found[0]))


class RandomComponents(ComponentsRow):
    name, target = "graph-components", 2

    def build(self, rng, scale):
        return random_rows(rng, int(2_000_000 * scale), int(2_000_000 * scale), 5)

    def reference(self):
        lists = self.lists()
        return Entry(lambda: components.strong_components(lists), lambda labels: max(labels) + 1)


class Indecomposable(PatternRow):
    name, target = "graph-indecomposable", 3

    def build(self, rng, scale):
        n = int(200_000 * scale)
        return random_rows(rng, n, n, 3) + from_entries(np.arange(n), rng.permutation(n), (n, n))

    def ours(self):
        return Entry(lambda: is_fully_indecomposable(self.A))

    def peer_scipy(self):
        def call():
            row_of = csgraph.maximum_bipartite_matching(self.csr)
            return row_of.min() >= 0 and csgraph.connected_components(self.csr[row_of], connection="strong")[0] == 1

        return Entry(call)

    def reference(self):
        lists = self.lists()
        return Entry(lambda: structure.is_fully_indecomposable(lists))

    def check(self, answer):
        assert answer == self.peer_scipy().call()


# Each takes a generator, a number of rows, and whether rows and columns are the nodes of one graph.
FAMILIES = {
    "grid": (250_000, lambda rng, n, as_graph: grid(n)),
    "shuffled-grid": (90_000, lambda rng, n, as_graph: shuffled(rng, grid(n), as_graph=as_graph)),
    "directed-grid": (250_000, lambda rng, n, as_graph: sparse.triu(grid(n), format="csr")),
    "power-law": (200_000, lambda rng, n, as_graph: web(rng, n)),
    "nearest": (200_000, lambda rng, n, as_graph: nearest(rng, n, 6)),
    "thinned-band": (200_000, lambda rng, n, as_graph: thinned(rng, band(n, range(-5, 6)), 0.6)),
    "path": (1_000_000, lambda rng, n, as_graph: band(n, [1] if as_graph else [-1, 1])),
    "shuffled-path": (500_000, lambda rng, n, as_graph: shuffled(rng, band(n, [0, 1]), as_graph=as_graph)),
    "layers": (50_000, lambda rng, n, as_graph: layers(rng, n, 100, 4)),
    "acyclic": (200_000, lambda rng, n, as_graph: sparse.triu(random_rows(rng, n, n, 8), 1, format="csr")),
    "dense": (2_000, lambda rng, n, as_graph: 1.0 * (rng.random((n, n)) < 0.5)),
    "dense-triangle": (2_000, lambda rng, n, as_graph: shuffled(rng, np.tri(n), as_graph=as_graph).toarray()),
    "small": (60, lambda rng, n, as_graph: 1.0 * (rng.random((n, n)) < 0.3)),
    "bayer10": (1, lambda rng, n, as_graph: public_matrix("bayer10.mtx.gz")),
    "s38417": (1, lambda rng, n, as_graph: public_matrix("s38417.d")),
    "wiki-vote": (1, lambda rng, n, as_graph: public_matrix("wiki-Vote.txt")),
}
RECTANGLES = {
    "wide": (1_000_000, lambda rng, n, as_graph: random_rows(rng, n // 500 + 1, n, 500)),
    "tall": (1_000_000, lambda rng, n, as_graph: random_rows(rng, n, n // 500 + 1, 2)),
}


def add_family(base, name, size, make):
    def build(self, rng, scale):
        return make(rng, max(int(size * scale), 2), base is ComponentsRow)

    type(name, (base,), {"name": name, "target": 1, "build": build})


for label, family in (FAMILIES | RECTANGLES).items():
    add_family(MatchingRow, f"family-matching-{label}", *family)
for label, family in FAMILIES.items():
    add_family(ComponentsRow, f"family-components-{label}", *family)
