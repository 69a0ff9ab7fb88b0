"""Race the solvers against short scripts on other families of input, at three tolerances. The worst ratios come last.

A script that stops on the size of its step may be far less accurate than it was asked to be, and is then marked.
"""

import signal
import sys
import time
from pathlib import Path

import numpy as np
import scripts
from scipy import sparse, spatial

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from families import band, grid, random_arcs, web

import sinkrank as sr

LIMIT_SECONDS = 1.0
TOLERANCES = 1e-3, 1e-6, 1e-10


def inputs(rng):
    points = rng.random((20_000, 2))
    tree = spatial.KDTree(points)
    yield "geometric", sparse.csr_array(tree.sparse_distance_matrix(tree, 0.018) + sparse.eye(len(points)) / 100)
    for name, A in (
        ("power-law", web(rng, 30_000)),
        ("random", random_arcs(rng, 50_000, 6)),
        ("random, small", random_arcs(rng, 5000, 20)),
        ("band", band(rng, 5000, 10)),
        ("grid", grid(rng, 100)),
    ):
        yield name, sparse.csr_array(A + sparse.eye(A.shape[0]) / 2)
    yield "dense, heavy tails", rng.lognormal(0, 2, (1500, 1500))
    yield "dense, mostly zeros", rng.random((1500, 1500)) * (rng.random((1500, 1500)) < 0.1)
    yield "dense, kernel", np.exp(-spatial.distance.cdist(points[:1500], points[-1500:]) / 0.2)


def seconds(call):
    """The best of a few runs and the answer, or infinity and None past the limit."""
    best, answer, deadline = np.inf, None, time.perf_counter() + 0.15
    try:
        while answer is None or time.perf_counter() < deadline:
            signal.setitimer(signal.ITIMER_REAL, LIMIT_SECONDS)
            started = time.perf_counter()
            answer = call()
            best = min(best, time.perf_counter() - started)
    except TimeoutError:
        pass
    signal.setitimer(signal.ITIMER_REAL, 0)
    return best, answer


def races(A, tol):
    """Each solver's name, our call, the script's, and whether their answers are vectors to compare."""
    P = sparse.diags(1 / A.sum(axis=1)) @ A
    P = sparse.csr_array(P).sorted_indices() if sparse.issparse(A) else P
    yield "stationary", lambda: sr.stationary(P, tol=tol).vector, lambda: scripts.stationary_loop(P, tol), True
    yield "perron", lambda: sr.perron(A, tol=tol).vector, lambda: scripts.power_loop(A, tol), True
    yield "balance", lambda: sr.balance(A, tol=tol), lambda: scripts.sinkhorn_anderson(A, tol), False


def time_out(*_):
    raise TimeoutError


def main():
    signal.signal(signal.SIGALRM, time_out)
    lines = []
    for family, A in inputs(np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)):
        for tol in TOLERANCES:
            for solver, ours, script, is_vector in races(A, tol):
                (own, answer), (theirs, other) = seconds(ours), seconds(script)
                is_off = is_vector and answer is not None and other is not None
                is_off = is_off and (abs(other - answer) > 100 * tol * answer).any()
                times = f"{own * 1e3:8.1f} ms {theirs * 1e3:8.1f} ms"
                lines.append((theirs / own, f"{solver:11}{family:21}{tol:<7g}{times}", " (inaccurate)" * bool(is_off)))
                time.sleep(0.1)  # BLAS threads spin for a while
    for ratio, line, remark in sorted(lines, reverse=True):
        print(f"{line} {ratio:6.2f}x{remark}")


if __name__ == "__main__":
    main()
