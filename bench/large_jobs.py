"""Times whole jobs that have no peer on the scoreboard. Run ``python bench/large_jobs.py [words in a job's name]``.

Each runs in a process of its own, so that its peak memory, which includes its input, is its own.
"""

import multiprocessing
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import sinkrank as sr
from sinkrank.ratings.models.table import MODELS

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from cost_families import SPARSE
from families import grid, heavy_tailed, random_arcs, tandem_queues
from rows_ratings import play


def rating(rng, n_players, method, reach=None):
    a, b, result = play(rng, n_players, 20 * n_players, reach)
    return lambda: sr.rate(sr.Comparisons.from_games(a, b, result), method)


def intervals(rng):
    return sr.rate(sr.Comparisons.from_games(*play(rng, 100_000, 2_000_000))).intervals


def pairs(rng):
    a = 2 * rng.integers(100_000, size=300_000)
    return lambda: sr.rate(sr.Comparisons.from_games(a, a + 1, rng.integers(2, size=len(a))))


def ballots(rng):
    orders = rng.permuted(np.tile(np.arange(20), (1_000_000, 1)), axis=1)
    return lambda: sr.rate(sr.Comparisons.from_ballots(orders))


def joined_chains(rng, n=40_000):
    link = sparse.coo_array(([1e-14, 3e-14], ([0, n], [n, 0])), shape=(2 * n, 2 * n))
    rates = sparse.csr_array(sparse.block_diag([random_arcs(rng, n, 8), random_arcs(rng, n, 8)]) + link)
    return partial(sr.stationary, rates - sparse.diags(rates.sum(axis=1)))


def sharp_transport(rng):
    sources, sinks = rng.random((2, 1000, 2))
    return partial(sr.balance, -((sources[:, None] - sinks) ** 2).sum(axis=2) / 1e-4, log=True)


def tracking(rng):
    a, b, result = play(rng, 1_000_000, 10_000_000)
    return lambda: sr.track(sr.Comparisons.from_games(a, b, result, date=np.arange(len(a)) // 10_000), progress=False)


def clouds(rng):
    return partial(sr.transport, sr.PointClouds(*rng.random((2, 100_000, 3), np.float32)), eps=0.02, tol=1e-3)


def queues(rng, count, capacity):
    return partial(sr.stationary, tandem_queues(rng.uniform(1, 1.3, count), capacity)[0])


def assigning(rng, family, n):
    return partial(sr.assignment, SPARSE[family](rng, n))


METHODS = [name for name in MODELS if name not in ("davidson", "rao_kupper", "massey")]  # these need draws or margins
JOBS = {
    "rate 1M players, 20M games": lambda rng: rating(rng, 1_000_000, "bradley_terry"),
    **{f"rate 100,000 players, 2M games, {m}": partial(rating, n_players=100_000, method=m) for m in METHODS},
    **{f"the same in a band, {m}": partial(rating, n_players=100_000, method=m, reach=500) for m in METHODS},
    "track 1M players, 10M games": tracking,
    "transport, 100,000 points in space": clouds,
    "stationary, 3 queues of at most 130 (383,000 states)": partial(queues, count=3, capacity=130),
    "stationary, 4 queues of at most 55 (455,000 states)": partial(queues, count=4, capacity=55),
    "stationary, 3 queues of at most 230 (2.1M states)": partial(queues, count=3, capacity=230),
    "intervals for 100,000 players": intervals,
    "rate 100,000 groups of two": pairs,
    "rate 1M ballots of 20": ballots,
    "stationary, two chains of 40,000 joined at 1e-14": joined_chains,
    "balance, 1,000 x 1,000 exp(30 N(0,1))": lambda rng: partial(sr.balance, heavy_tailed(rng, 1000, 30)),
    "balance, transport on 1,000 points at 1e-4": sharp_transport,
    "balance, 1,000-row Hessenberg": lambda rng: partial(sr.balance, np.triu(np.ones((1000, 1000)), -1)),
    "balance, 100,000 matrices of 5 x 5": lambda rng: partial(sr.balance, rng.random((100_000, 5, 5))),
    "perron, 1,000 x 1,000 exp(30 N(0,1))": lambda rng: partial(sr.perron, heavy_tailed(rng, 1000, 30)),
    **{
        f"assignment, {family}, {n:,} rows": partial(assigning, family=family, n=n)
        for family in ("web", "grid-few-costs", "twenty-nearest")
        for n in (5000, 50_000, 500_000)
    },
    "max_balance, 316 x 316 grid": lambda rng: partial(sr.max_balance, grid(rng, 316)),
}


def run(name):
    call = JOBS[name](np.random.default_rng(0))
    times = []
    while len(times) < 3 and sum(times) < 2:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"| {name} | {np.median(times):.3f} s | {megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    for name in JOBS:
        if any(word in name for word in sys.argv[1:] or [""]):
            child = multiprocessing.get_context("fork").Process(target=run, args=(name,))
            child.start()
            child.join()
