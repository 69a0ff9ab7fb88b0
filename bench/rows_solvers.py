"""Balancing, Perron vectors and Markov chains."""

import numpy as np
import scripts
from contest import Entry, Row
from families import band, contacts, grid, random_arcs, squared_distances
from scipy import sparse
from scipy.sparse.linalg import eigs, splu

import sinkrank as sr
from sinkrank.reference import balance, perron, stationary


class Balancing(Row):
    tol, depth = 1e-9, 8

    def check(self, factors):
        row, col = factors
        assert max(abs(row * (self.A @ col) - 1).max(), abs(col * (row @ self.A) - 1).max()) <= self.tol

    def ours(self):
        return Entry(lambda: sr.balance(self.A, tol=self.tol), lambda found: (found.row, found.col))

    def script_loop(self):
        return Entry(lambda: scripts.sinkhorn_loop(self.A, self.tol))

    def script_anderson(self):
        return Entry(lambda: scripts.sinkhorn_anderson(self.A, self.tol, self.depth), may_hang=True)

    def by_pot(self):
        """POT stops on the 2-norm of the columns' errors, so it gets the loosest threshold that meets our tolerance."""
        import ot

        ones = np.ones(len(self.costs), self.costs.dtype)

        def call():
            log = ot.sinkhorn(ones, ones, self.costs, self.regularisation, numItermax=10**6, stopThr=limit, log=True)[1]
            return log["u"], log["v"]

        limit = self.tol * len(ones) ** 0.5
        while abs((factors := call())[1] * (factors[0] @ self.A) - 1).max() > self.tol:
            limit /= 2
        return Entry(call)

    def reference(self):
        lists = sparse.csr_array(self.A).toarray().tolist()
        return Entry(lambda: self.by_reference(lists), lambda logs: tuple(np.exp(logs)))

    def by_reference(self, lists):
        return balance.balance(lists)


class SymmetricBalancing(Balancing):
    script_anderson = None

    def script_symmetric_loop(self):
        return Entry(lambda: scripts.symmetric_loop(self.A, self.tol))

    def script_symmetric_anderson(self):
        return Entry(lambda: scripts.symmetric_anderson(self.A, self.tol))


class BalanceDense(Balancing):
    name, target, rows, reference_scale = "balance-dense", 1.7, 6000, 0.05

    def __init__(self, rng, scale):
        self.A = rng.random((int(self.rows * scale),) * 2)

    def by_reference(self, lists):
        return balance.sinkhorn(lists, tol=self.tol)


class BalanceSmall(BalanceDense):
    name, target, rows, reference_scale = "balance-small", 3, 30, 1


class Transport(Balancing):
    name, target, reference_scale = "hard-balance-transport", 30, 0.02

    def __init__(self, rng, scale):
        self.costs, self.regularisation, self.depth = squared_distances(rng, int(2000 * scale)), 0.002, 30
        self.A = np.exp(-self.costs / self.regularisation)

    def peer_pot(self):
        return self.by_pot()


class Contacts(SymmetricBalancing):
    name, target, reference_scale = "hard-balance-contacts", 2, 0.002

    def __init__(self, rng, scale):
        self.A = contacts(rng, int(30_000 * scale), int(1_000_000 * scale))


class BalanceMesh(Balancing):
    name, target, reference_scale = "hard-balance-mesh", 20, 0.005

    def __init__(self, rng, scale):
        side = int(100 * scale**0.5)
        self.A, self.depth = sparse.csr_array(grid(rng, side) + sparse.eye(side * side)), 20


class Eigenvector(Row):
    tol, basis = 1e-12, 8  # ARPACK is quickest with a short basis on easy matrices, and a longer one on meshes

    def check(self, vector):
        ratios = (self.A @ vector) / vector
        assert np.ptp(ratios) <= self.tol * ratios.min()

    def ours(self):
        return Entry(lambda: sr.perron(self.A, tol=self.tol), lambda found: found.vector)

    def peer_arpack(self):
        options = {"which": "LR", "tol": self.tol, "v0": np.ones(self.A.shape[0]), "ncv": self.basis}
        return Entry(lambda: eigs(self.A, 1, **options), lambda pair: abs(pair[1][:, 0]))

    def reference(self):
        lists = sparse.csr_array(self.A).toarray().tolist()
        return Entry(lambda: self.by_reference(lists), lambda pair: np.array(pair[1]))

    def by_reference(self, lists):
        return perron.power(lists, self.tol / 2)


class PerronDense(Eigenvector):
    name, target, tol, reference_scale = "perron-dense", 3, 1e-10, 0.05

    def __init__(self, rng, scale):
        self.A = rng.random((int(6000 * scale),) * 2)

    def script_power(self):
        return Entry(lambda: scripts.power_loop(self.A, self.tol))


class PerronSparse(Eigenvector):
    name, target, reference_scale = "perron-sparse", 2, 0.0002

    def __init__(self, rng, scale):
        A = random_arcs(rng, int(1_000_000 * scale), 10)
        self.A = sparse.csr_array((rng.random(A.nnz), A.indices.astype(np.int32), A.indptr.astype(np.int32)))

    def script_power(self):
        return Entry(lambda: scripts.power_loop(self.A, self.tol))


class PerronMesh(Eigenvector):
    name, target, reference_scale = "hard-perron-mesh", 2, 0.0005
    basis = 20

    def __init__(self, rng, scale):
        self.A = grid(rng, int(300 * scale**0.5))
        self.A.data = rng.uniform(0.9, 1.1, self.A.nnz)

    def by_reference(self, lists):
        return perron.perron(lists)


class Chain(Row):
    """A walk on symmetric weights, whose stationary vector is known exactly."""

    def set_weights(self, weights):
        totals = weights.sum(axis=1)
        self.P, self.expected = sparse.diags(1 / totals) @ weights, totals / totals.sum()

    def check(self, vector):
        assert abs(vector / self.expected - 1).max() < 1e-11

    def ours(self):
        return Entry(lambda: sr.stationary(self.P).vector)

    def reference(self):
        lists = sparse.csr_array(self.P).toarray().tolist()
        return Entry(lambda: stationary.stationary(lists), np.array)


class CoupledBlocks(Chain):
    name, target, reference_scale = "hard-markov-dense", 15, 0.05

    def __init__(self, rng, scale):
        size = int(250 * scale)
        weights = rng.random((8 * size,) * 2) * (np.kron(np.eye(8), np.ones((size, size))) + 1e-13)
        self.set_weights(weights + weights.T)

    def peer_quantecon(self):
        from quantecon import gth_solve

        return Entry(lambda: gth_solve(self.P))


class GridWalk(Chain):
    name, target, reference_scale = "hard-markov-mesh", 1, 0.0007

    def __init__(self, rng, scale):
        weights = grid(rng, int(400 * scale**0.5), 0.3)
        self.set_weights(sparse.csr_array(weights + weights.T))

    def script_superlu(self):
        system = sparse.csc_array(sparse.eye(len(self.expected)) - self.P.T)
        matrix, rhs = system[1:, 1:], -system[1:, [0]].toarray().ravel()

        def call():
            factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            vector = np.append(1, factor.solve(rhs))
            return vector / vector.sum()

        return Entry(call)


class UnevenVector(Eigenvector):
    """Graphs on which the vector gathers round one place. ARPACK gets its small entries wrong."""

    target, reference_scale, basis = 1, 0.0003, 20

    def __init__(self, rng, scale):
        self.A = self.build(rng, 100_000 * scale)

    def check(self, logs):
        arcs = self.A.tocoo()
        ratios = np.bincount(arcs.row, arcs.data * np.exp(logs[arcs.col] - logs[arcs.row]))
        assert np.ptp(ratios) <= 2 * self.tol * ratios.min()

    def ours(self):
        return Entry(lambda: sr.perron(self.A), lambda found: found.log_vector)

    def peer_arpack(self):
        return Entry(super().peer_arpack().call, lambda pair: np.log(abs(pair[1][:, 0]) + 1e-300))

    def reference(self):
        lists = self.A.toarray().tolist()
        return Entry(lambda: perron.perron(lists), lambda pair: np.log(pair[1]))


class UnevenRoot(Row):
    target = 1

    def __init__(self, rng, scale):
        self.A = self.build(rng, 100_000 * scale)

    def check(self, root):
        assert abs(root / self.peer_arpack().call() - 1) < 2e-12

    def ours(self):
        return Entry(lambda: sr.spectral_radius(self.A))

    def peer_arpack(self):
        return Entry(lambda: eigs(self.A, 1, which="LR", tol=1e-12, return_eigenvectors=False)[0].real)


UNEVEN = {
    "band": lambda rng, n: band(rng, int(n), int(n / 200) + 1, 20),
    "grid": lambda rng, n: grid(rng, int(n**0.5)),
    "cube": lambda rng, n: grid(rng, round(n ** (1 / 3)), dimensions=3),
    "even-cube": lambda rng, n: grid(rng, round(n ** (1 / 3)), 0.1, dimensions=3),
    "random": lambda rng, n: random_arcs(rng, int(n), 5, 3),
}
for shape, build in UNEVEN.items():
    for kind, row in (("perron", UnevenVector), ("radius", UnevenRoot)):
        type(shape, (row,), {"name": f"family-{kind}-{shape}", "build": staticmethod(build)})
