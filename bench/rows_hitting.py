"""Hitting times, against a sparse direct solver on a grid and a Krylov method on a lattice."""

import numpy as np
from contest import Entry, Row
from families import grid
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu, spsolve

import sinkrank as sr


class GridWalk(Row):
    """The time to reach one corner. The rivals are given the system ready made."""

    name, target, side, dimensions = "net-hitting", 2.5, 400, 2

    def __init__(self, rng, scale):
        W = grid(rng, max(2, int(self.side * scale ** (1 / self.dimensions))), 0, self.dimensions)
        self.P = sparse.csr_array(sparse.diags(1 / W.sum(axis=1)) @ W).sorted_indices()
        self.system = sparse.csc_array((sparse.eye(W.shape[0]) - self.P)[1:, 1:])
        self.ones, self.return_time = np.ones(W.shape[0] - 1), W.sum() / W[[0]].sum()

    def check(self, times):
        """The equations, and Kac's formula for the time to return to the corner."""
        assert abs(self.system @ times - 1).max() < 1e-6
        assert abs((1 + (self.P[[0]][:, 1:] @ times)[0]) / self.return_time - 1) < 1e-8

    def ours(self):
        return Entry(lambda: sr.hitting_times(self.P, 0).vector[1:])

    def peer_superlu(self):
        return Entry(lambda: spsolve(self.system, self.ones))

    def peer_superlu_symmetric(self):
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        return Entry(lambda: splu(self.system, **options).solve(self.ones))


class LatticeWalk(GridWalk):
    """Ours proves twelve digits of every entry. The rival stops at a residual of 1e-10, with no bound on its error."""

    name, target, side, dimensions = "net-hitting-lattice", 1, 50, 3
    peer_superlu = peer_superlu_symmetric = None

    def peer_bicgstab(self):
        system = self.system.tocsr()
        return Entry(lambda: bicgstab(system, self.ones, rtol=1e-10)[0])
