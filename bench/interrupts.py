"""Measures the longest time for which each long call would keep Ctrl-C waiting. Run ``python bench/interrupts.py``."""

import signal
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import sinkrank as sr

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from families import band, grid, heavy_tailed, random_arcs


def jobs(rng):
    mesh, arcs, dense = grid(rng, 700), random_arcs(rng, 2_000_000, 5), heavy_tailed(rng, 3000, 9)
    a, b = rng.integers(500_000, size=(2, 10_000_000))
    cube, ring = grid(rng, 110, 2, dimensions=3), band(rng, 500_000, 2500, 20)
    points, answers = rng.random((2, 30_000, 8)), rng.integers(8, size=(6, 3_000_000))
    return {
        "balance, dense": lambda: sr.balance(dense, converge="factors"),
        "balance, mesh": lambda: sr.balance(mesh + sparse.eye(700**2)),
        "perron, dense": lambda: sr.perron(dense, method="smith"),
        "perron, squaring": lambda: sr.perron(dense, method="squaring"),
        "perron, mesh": lambda: sr.perron(mesh),
        "perron, uneven": lambda: sr.perron(cube),
        "spectral_radius": lambda: sr.spectral_radius(ring),
        "stationary, mesh": lambda: sr.stationary(mesh - sparse.diags(mesh.sum(axis=1))),
        "stationary, random": lambda: sr.stationary(arcs - sparse.diags(arcs.sum(axis=1))),
        "assignment, dense": lambda: sr.assignment(np.outer(np.arange(3000.0), np.arange(3000.0))),
        "assignment, sparse": lambda: sr.assignment(mesh),
        "max_cycle_mean": lambda: sr.max_cycle_mean(arcs),
        "max_balance": lambda: sr.max_balance(mesh),
        "dulmage_mendelsohn": lambda: sr.dulmage_mendelsohn(arcs),
        "contraction_ratio": lambda: sr.contraction_ratio(dense),
        "rate": lambda: sr.rate(sr.Comparisons.from_games(a, b), prior=1),
        "rate, row_sum": lambda: sr.rate(sr.Comparisons.from_games(a, b), "row_sum"),
        "intervals": lambda: sr.rate(sr.Comparisons.from_games(a[: 10**6] % 50_000, b[: 10**6] % 50_000)).intervals(),
        "track": lambda: sr.track(sr.Comparisons.from_games(a[: 10**6] % 50_000, 50_000 + b[: 10**6] % 50_000)),
        "whole_history": lambda: sr.whole_history(
            sr.Comparisons.from_games(a[: 10**6] % 999, 999 + b[: 10**6] % 999), 1
        ),
        "transport": lambda: sr.transport(sr.PointClouds(*points), eps=0.1).gradient(),
        "rake": lambda: sr.rake(dict(enumerate(answers)), dict.fromkeys(range(6), dict.fromkeys(range(8), 1 / 8))),
        "balance_contacts": lambda: sr.balance_contacts(ring + ring.T),
        "pagerank": lambda: sr.pagerank(arcs, 0.99),
        "hitting_times": lambda: sr.hitting_times(arcs - sparse.diags(arcs.sum(axis=1)), 0),
        "ballots": lambda: sr.Comparisons.from_ballots(np.tile(np.arange(200), (100_000, 1))).matrix(),
    }


def main():
    handled = []
    signal.signal(signal.SIGALRM, lambda *_: handled.append(time.perf_counter()))
    for name, job in jobs(np.random.default_rng(0)).items():
        if any(word in name for word in sys.argv[1:] or [""]):
            handled[:] = [time.perf_counter()]
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            job()
            signal.setitimer(signal.ITIMER_REAL, 0)
            waits = np.diff([*handled, time.perf_counter()])
            print(f"{name:22} ran {waits.sum():6.2f} s; longest wait {waits.max():.2f} s", flush=True)


if __name__ == "__main__":
    main()
