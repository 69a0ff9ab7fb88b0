"""Entropic transport between point clouds, cost included."""

import numpy as np
import scripts
from contest import Entry, Row

import sinkrank as sr


class Clouds(Row):
    name, target = "mass-clouds", 2
    n_points, dimensions, eps, relax, tol = 2000, 2, 0.02, None, 1e-3

    def __init__(self, rng, scale):
        self.x, self.y = rng.random((2, int(self.n_points * scale), self.dimensions), np.float32)

    def solve(self, tol):
        return sr.transport(sr.PointClouds(self.x, self.y), eps=self.eps, relax=self.relax, tol=tol)

    def check(self, cost):
        if not hasattr(self, "expected"):
            self.expected = self.solve(1e-7).cost
        assert abs(cost / self.expected - 1) <= self.tol

    def ours(self):
        return Entry(lambda: self.solve(self.tol).cost)

    def script_anderson(self):
        return Entry(lambda: scripts.transport_cost(self.x, self.y, self.eps, self.relax, self.tol))

    def peer_pot(self):
        import ot

        even = np.full(len(self.x), 1 / len(self.x), np.float32)
        limit = self.tol / len(even) ** 0.5  # POT stops on the 2-norm of the errors
        return Entry(lambda: ot.sinkhorn2(even, even, ot.dist(self.x, self.y), self.eps, stopThr=limit))


class LargeClouds(Clouds):
    name, target, n_points, peer_pot = "mass-clouds-large", 6, 20_000, None


class WideClouds(Clouds):
    name, target, n_points, dimensions, eps = "mass-clouds-wide", 2, 4000, 50, 0.3


class Unbalanced(Clouds):
    name, target, relax = "mass-unbalanced", 3, 1

    def peer_pot(self):
        import ot

        even = np.full(len(self.x), 1 / len(self.x), np.float32)
        options = {"reg_type": "kl", "stopThr": self.tol, "method": "sinkhorn_translation_invariant"}
        return Entry(lambda: ot.sinkhorn_unbalanced2(even, even, ot.dist(self.x, self.y), self.eps, 1.0, **options))
