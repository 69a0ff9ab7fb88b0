"""The assignment problem, against SciPy, lapx and OR-Tools."""

import numpy as np
from contest import Entry, Row
from cost_families import DENSE, SPARSE, check_assignment, check_gated, overlaps
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from sinkrank.graph.assignment.linear_sum import assignment
from sinkrank.reference import assignment as reference


class AssignmentRow(Row):
    """Each contender is read as its rows and columns, whose total must match one that the duals have proved."""

    family: str
    size: int

    def __init__(self, rng, scale):
        self.costs = (DENSE | SPARSE)[self.family](rng, max(3, round(self.size * scale)))

    def ours(self):
        return Entry(lambda: assignment(self.costs), lambda best: (best.rows, best.cols))

    def check(self, answer):
        best, (rows, cols) = assignment(self.costs), answer
        check_assignment(self.costs, best)
        assert len(set(rows)) == len(set(cols)) == min(self.costs.shape)
        assert self.costs[rows, cols].sum() <= best.total + 1e-12 * abs(best.total)


class SparseRow(AssignmentRow):
    def peer_scipy(self):
        return Entry(lambda: min_weight_full_bipartite_matching(self.costs), may_hang=True)

    def peer_ortools(self):
        """It takes integers, so the costs are rounded to nine digits beforehand. Only square problems are allowed."""
        from ortools.graph.python.linear_sum_assignment import SimpleLinearSumAssignment

        arcs, n = self.costs.tocoo(), self.costs.shape[0]
        if self.costs.shape != (n, n):
            raise ImportError("OR-Tools needs a square matrix")
        is_whole = (arcs.data == arcs.data.round()).all()
        whole = (
            (arcs.data * (1 if is_whole else min(1e9, 2**60 / n**2) / abs(arcs.data).max())).round().astype(np.int64)
        )

        def call():
            solver = SimpleLinearSumAssignment()
            solver.add_arcs_with_cost(arcs.row, arcs.col, whole)
            assert solver.solve() == solver.OPTIMAL
            return solver

        return Entry(
            call, lambda solver: (np.arange(n), np.array([solver.right_mate(i) for i in range(n)])), may_hang=True
        )


class DenseRow(AssignmentRow):
    def peer_scipy(self):
        return Entry(lambda: linear_sum_assignment(self.costs))


class SquareRow(DenseRow):
    """lapx has several solvers for finite square matrices, and each is the quickest on some."""

    def peer_lapx_lapjv(self):
        from lap import lapjv

        return Entry(lambda: lapjv(self.costs, return_cost=False), self.with_rows, may_hang=True)

    def peer_lapx_lapjvh(self):
        from lap import lapjvh

        return Entry(lambda: lapjvh(self.costs, return_cost=False), may_hang=True)

    def peer_lapx_lapjvr(self):
        from lap import lapjvr

        return Entry(lambda: lapjvr(self.costs, return_cost=False), may_hang=True)

    @staticmethod
    def with_rows(answer):
        return np.arange(len(answer[0])), answer[0]


class Uniform(SquareRow):
    name, target, family, size, reference_scale = "graph-assign-uniform", 20, "uniform", 4000, 0.05

    def reference(self):
        costs = self.costs.tolist()
        return Entry(lambda: reference.assignment(costs), lambda answer: answer[:2])


class Geometric(SquareRow):
    name, target, family, size = "graph-assign-geometric", 10, "geometric", 2000


class Small(SquareRow):
    name, target, family, size = "graph-assign-small", 1.5, "uniform", 60


class Scattered(SparseRow):
    name, target, family, size = "graph-assign-sparse", 5, "scattered", 50_000


class Stack(Row):
    """Many tiny problems: one call of ours, and a loop for the peer."""

    name, target = "family-assign-stack", 1

    def __init__(self, rng, scale):
        self.costs = rng.random((max(1, round(10_000 * scale)), 5, 5))

    def ours(self):
        return Entry(lambda: assignment(self.costs), lambda best: best.cols.tolist())

    def peer_scipy(self):
        matrices = list(self.costs)
        return Entry(lambda: [linear_sum_assignment(C) for C in matrices], lambda found: [c.tolist() for _, c in found])

    def check(self, answer):
        assert answer == [reference.assignment(C)[1] for C in self.costs.tolist()]


class InTurn(Row):
    """Different small problems. On one repeated matrix, the processor learns the branches of a scalar solver."""

    name, target = "family-assign-60-in-turn", 1

    def __init__(self, rng, scale):
        self.matrices = list(rng.random((max(1, round(40 * scale)), 60, 60)))

    def ours(self):
        return Entry(lambda: [assignment(C).cols for C in self.matrices])

    def peer_lap(self):
        from lap import lapjv

        return Entry(lambda: [lapjv(C, return_cost=False)[0] for C in self.matrices])

    def check(self, answer):
        assert np.array_equal(answer, [linear_sum_assignment(C)[1] for C in self.matrices])


def add_family(base, family, size, suffix=""):
    name = f"family-assign-{family}{suffix}"
    type(name, (base,), {"name": name, "target": 1, "family": family, "size": size})


for family, build in DENSE.items():
    sample = build(np.random.default_rng(0), 20)
    add_family(SquareRow if sample.shape == (20, 20) and np.isfinite(sample).all() else DenseRow, family, 1000)
for family in ("uniform", "geometric", "products"):
    add_family(SquareRow, family, 200, "-200")
for size in (3, 10):
    add_family(SquareRow, "uniform", size, f"-{size}")
for family in SPARSE:
    if family != Scattered.family:
        add_family(SparseRow, family, 20_000)


class Tracking(Row):
    """A tracker's frames, one call for each. An answer is each row's column, or -1, in each frame."""

    name, target, reference_scale = "net-tracking", 10, 0.1
    max_cost = 0.7

    def __init__(self, rng, scale):
        self.frames = [overlaps(rng, max(3, round(200 * scale)), max(2, round(190 * scale))) for _ in range(50)]

    def partners(self, pairs):
        table = np.full((len(self.frames), len(self.frames[0])), -1)
        for line, (rows, cols, *_) in zip(table, pairs, strict=True):
            line[rows] = cols
        return table

    def ours(self):
        return Entry(lambda: [assignment(C, max_cost=self.max_cost) for C in self.frames], self.partners)

    def reference(self):
        frames = [C.tolist() for C in self.frames]
        return Entry(lambda: [reference.gated_assignment(C, self.max_cost) for C in frames], self.partners)

    def peer_lapx(self):
        from lap import lapjv

        return Entry(lambda: [lapjv(C, extend_cost=True, cost_limit=self.max_cost)[1] for C in self.frames])

    def script_clipped(self):
        def solve(C):
            rows, cols = linear_sum_assignment(np.minimum(C, self.max_cost))
            is_kept = C[rows, cols] < self.max_cost
            return rows[is_kept], cols[is_kept]

        return Entry(lambda: list(map(solve, self.frames)), self.partners)

    def check(self, answer):
        proved = [assignment(C, max_cost=self.max_cost) for C in self.frames]
        for C, best in zip(self.frames, proved, strict=True):
            check_gated(C, best)
        assert np.array_equal(answer, self.partners(proved))
