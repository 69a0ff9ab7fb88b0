"""Easy, common inputs at ordinary tolerances, on which a short script is the rival to beat."""

import numpy as np
import schedules
import scripts
from contest import Entry, Row
from families import contacts, random_arcs, squared_distances, tandem_queues, web
from rows_assignment import SparseRow, SquareRow
from rows_ratings import NamedGames, SparseBradleyTerry
from rows_solvers import Balancing, Eigenvector, SymmetricBalancing
from scipy import sparse
from scipy.sparse.linalg import eigs

import sinkrank as sr


class EverydayChain(Row):
    tol: float

    def check(self, vector):
        if not hasattr(self, "expected"):
            self.expected = sr.stationary(self.P, tol=1e-13).vector
            assert abs(self.expected @ self.P / self.expected - 1).max() < 1e-11
        assert abs(vector / self.expected - 1).max() <= 2 * self.tol

    def ours(self):
        return Entry(lambda: sr.stationary(self.P, tol=self.tol).vector)

    def script_power(self):
        return Entry(lambda: scripts.stationary_loop(self.P, self.tol))

    def peer_arpack(self):
        def call():
            vector = abs(eigs(self.P.T, 1, tol=self.tol, ncv=8, v0=np.ones(self.P.shape[0]))[1][:, 0])
            return vector / vector.sum()

        return Entry(call)


class DenseChain(EverydayChain):
    name, target, tol = "day-stationary-dense", 1, 1e-8

    def __init__(self, rng, scale):
        self.P = rng.lognormal(size=(int(3000 * scale),) * 2)
        self.P /= self.P.sum(axis=1, keepdims=True)


class WebChain(EverydayChain):
    name, target, tol = "day-stationary-web", 2, 1e-6

    def __init__(self, rng, scale):
        A = web(rng, int(300_000 * scale))
        self.P = sparse.csr_array(sparse.diags(1 / A.sum(axis=1)) @ A).sorted_indices()


class ExactWebChain(WebChain):
    name, target, tol = "day-stationary-exact", 2, 1e-12


class Queues(EverydayChain):
    name, target, tol, peer_arpack, script_power = "day-stationary-queues", 2, 1e-6, None, None

    def __init__(self, rng, scale):
        self.P, self.expected = tandem_queues(rng.uniform(1, 1.3, 4), round(30 * scale**0.25))

    def script_bicgstab(self):
        """It stops on a norm of the residual, so it gets the loosest threshold that meets our tolerance."""
        for limit in 10.0 ** -np.arange(6, 16):
            if abs(scripts.stationary_by_bicgstab(self.P, limit) / self.expected - 1).max() <= self.tol:
                break
        return Entry(lambda: scripts.stationary_by_bicgstab(self.P, limit))


class DensePerron(Eigenvector):
    name, target, tol, reference = "day-perron-dense", 1.2, 1e-10, None

    def __init__(self, rng, scale):
        self.A = rng.lognormal(size=(int(4000 * scale),) * 2)

    def script_power(self):
        return Entry(lambda: scripts.power_loop(self.A, self.tol))


class WebPerron(DensePerron):
    name, target, tol = "day-perron-web", 2, 1e-6

    def __init__(self, rng, scale):
        self.A = web(rng, int(300_000 * scale))


class Symmetric(SymmetricBalancing):
    name, target, tol, reference = "day-balance-symmetric", 1.3, 1e-6, None

    def __init__(self, rng, scale):
        half = rng.random((int(4000 * scale),) * 2)
        self.A = half + half.T


class ContactMap(SymmetricBalancing):
    name, target, tol, reference, script_loop = "day-balance-contacts", 2, 1e-6, None, None

    def __init__(self, rng, scale):
        self.A = contacts(rng, int(50_000 * scale), int(3_000_000 * scale))


class Scattered(Balancing):
    name, target, tol, reference = "day-balance-sparse", 4, 1e-3, None

    def __init__(self, rng, scale):
        n = int(200_000 * scale)
        self.A = sparse.csr_array(random_arcs(rng, n, 9) + sparse.eye(n))


class Kernel(Balancing):
    name, target, tol, reference = "day-balance-kernel", 3, 1e-3, None

    def __init__(self, rng, scale):
        self.costs, self.regularisation = squared_distances(rng, int(2000 * scale)), 0.002
        self.A = np.exp(-self.costs / self.regularisation)

    def peer_pot(self):
        return self.by_pot()


class Logs(Kernel):
    name, target = "day-balance-logs", 1.5

    def __init__(self, rng, scale):
        self.costs, self.regularisation = squared_distances(rng, int(2000 * scale)).astype(np.float32), 0.05
        self.logs = -self.costs / np.float32(self.regularisation)
        self.A = np.exp(self.logs.astype(np.float64))

    def ours(self):
        return Entry(lambda: sr.balance(self.logs, log=True, tol=self.tol), lambda found: (found.row, found.col))

    def script_loop(self):
        return Entry(lambda: scripts.sinkhorn_loop(np.exp(self.logs), self.tol))

    def script_anderson(self):
        return Entry(lambda: scripts.sinkhorn_anderson(np.exp(self.logs), self.tol))


class Stack(Row):
    name, target, tol = "day-balance-stack", 4, 1e-3

    def __init__(self, rng, scale):
        self.A = np.exp(-rng.random((int(1000 * scale), 32, 32), np.float32) / np.float32(0.05))

    def check(self, factors):
        scaled = factors[0][:, :, None].astype(float) * self.A * factors[1][:, None, :]
        assert max(abs(scaled.sum(axis=axis) - 1).max() for axis in (1, 2)) <= self.tol

    def ours(self):
        return Entry(lambda: sr.balance(self.A, tol=self.tol), lambda found: (found.row, found.col))

    def script_loop(self):
        return Entry(lambda: scripts.stacked_sinkhorn_loop(self.A, self.tol))


class Ids(NamedGames):
    name, target, n_players, n_games, reference = "day-rate-ids", 2.5, 150, 1_500_000, None

    def ours(self):
        return Entry(lambda: sr.rate(sr.Comparisons.from_games(self.a, self.b, self.result)), lambda r: r.values)

    def script_newton(self):
        return Entry(
            lambda: scripts.bradley_terry_newton(scripts.wins_by_bincount(self.a, self.b, self.result, self.n))
        )


class Names(NamedGames):
    name, target, n_players, n_games, reference = "day-rate-names", 4, 150, 1_500_000, None


class Many(SparseBradleyTerry):
    name, target, reference, peer_sklearn = "day-rate-many", 12, None, None


class LadderIntervals(Row):
    """The baseline is our own fit alone, so the target of a tenth means ten fits."""

    name, target = "day-intervals-ladder", 0.1

    def __init__(self, rng, scale):
        skill, self.a, self.b = schedules.ladder(rng, int(20_000 * scale), reach=10, games=20)
        self.result = schedules.outcomes(rng, skill, self.a, self.b)

    def fit(self):
        return sr.rate(sr.Comparisons.from_games(self.a, self.b, self.result))

    def check(self, answer):
        assert getattr(answer, "accuracy", 0) == 0

    def ours(self):
        return Entry(lambda: self.fit().intervals())

    def script_our_fit_alone(self):
        return Entry(self.fit)


class Planar(SquareRow):
    name, target, family, size = "day-assign-dense", 8, "close-clouds", 2000


class Tardy(SquareRow):
    name, target, family, size = "day-assign-tardy", 5, "tardiness", 3000


class Neighbours(SparseRow):
    name, target, family, size = "day-assign-neighbours", 3, "twenty-nearest", 60_000
