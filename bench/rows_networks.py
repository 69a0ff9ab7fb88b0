"""PageRank on a large graph."""

import numpy as np
from contest import Entry, Row
from families import web

import sinkrank as sr
from sinkrank.reference import pagerank as reference


def pagerank_loop(A, damping, tol):
    """Until the change bounds the error's 1-norm by tol. The rows are scaled through the vector, so A is not copied."""
    transposed, sums, x = A.T, A.sum(axis=1), np.full(A.shape[0], 1 / A.shape[0])
    scales = damping / np.where(sums > 0, sums, np.inf)
    while True:
        previous, x = x, transposed @ (scales * x)
        x += (1 - x.sum()) / len(x)
        if abs(x - previous).sum() * damping / (1 - damping) <= tol:
            return x


class WebPageRank(Row):
    name, target, tol, reference_scale = "net-pagerank", 2.5, 1e-8, 1e-4

    def __init__(self, rng, scale):
        self.A = web(rng, int(1_000_000 * scale), 10)

    def check(self, vector):
        if not hasattr(self, "expected"):
            self.expected = pagerank_loop(self.A, 0.85, 1e-11)
        assert abs(vector - self.expected).sum() <= self.tol

    def ours(self):
        return Entry(lambda: sr.pagerank(self.A, tol=self.tol).vector)

    def script_power(self):
        return Entry(lambda: pagerank_loop(self.A, 0.85, self.tol))

    def peer_igraph(self):
        import igraph

        arcs = self.A.tocoo()
        graph = igraph.Graph(self.A.shape[0], np.column_stack([arcs.row, arcs.col]), directed=True)
        weights = arcs.data.tolist()
        return Entry(lambda: graph.pagerank(weights=weights), np.array)

    def reference(self):
        rows = self.A.toarray().tolist()
        return Entry(lambda: reference.pagerank(rows), np.array)
