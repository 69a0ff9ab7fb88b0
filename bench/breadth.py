"""Times each public function at three sizes and in each input form, against one read of its input.

Run it as ``python bench/breadth.py [words that a function's name must contain]``. Set SINKRANK_THREADS or
SINKRANK_SIMD to see the other configurations. A line that stands out from its neighbours is a gap to close.
"""

import sys
import time
from functools import partial

import numpy as np
from scipy import sparse

import sinkrank as sr
from sinkrank.ratings.models.table import MODELS

DENSE_ROWS, SPARSE_ROWS = (10, 600, 1900), (30, 30_000, 300_000)
NAMES = """balance perron spectral_radius stationary assignment hungarian_scaling max_cycle_mean max_balance
max_matching strong_components dulmage_mendelsohn is_irreducible period has_total_support is_fully_indecomposable
permanent_bounds contraction_ratio leagues bridge_players condorcet_winner"""
FUNCTIONS = {name: getattr(sr, name) for name in NAMES.split()} | {
    "balance factors": partial(sr.balance, converge="factors"),
    "balance matrix": lambda A: sr.balance(A).matrix(),
    "perron left": partial(sr.perron, side="left"),
    "hilbert_distance": lambda A: sr.hilbert_distance(A, A),
    "kl_divergence": lambda A: sr.kl_divergence(A, A),
    **{f"rate {method}": partial(sr.rate, method=method) for method in MODELS},
}


def with_indices(A, dtype):
    return sparse.csr_array((A.data, A.indices.astype(dtype), A.indptr.astype(dtype)), shape=A.shape)


def inputs(rng):
    """Row-stochastic matrices with total support, which every function accepts."""
    for n in DENSE_ROWS:
        A = rng.random((n, n))
        A /= A.sum(axis=1, keepdims=True)
        yield f"{n}^2", A
    yield "f32", A.astype(np.float32)
    yield "F order", np.asfortranarray(A)
    for n in SPARSE_ROWS:
        cols = np.concatenate([rng.permutation(n) for _ in range(10)])
        A = sparse.csr_array((rng.random(10 * n), (np.tile(np.arange(n), 10), cols)), shape=(n, n))
        A.data /= A.sum(axis=1).repeat(np.diff(A.indptr))
        yield f"{n}x10", with_indices(A, np.int32)
    yield "int64", with_indices(A, np.int64)
    yield "csc", with_indices(A, np.int32).tocsc()


def seconds(call):
    """The median of five calls or more, or of as many as two seconds allow."""
    times, total = [], 0
    while total < (2 if len(times) < 5 else 0.1):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
        total += times[-1]
    return np.median(times)


def main():
    cases = dict(inputs(np.random.default_rng(0)))
    reading = {"one read": lambda A: (A.data.sum(), A.indices.max()) if sparse.issparse(A) else A.sum()}
    chosen = {name: call for name, call in FUNCTIONS.items() if any(word in name for word in sys.argv[1:] or [""])}
    print(f"{'milliseconds':27}", *(f"{label:>9}" for label in cases))
    for name, function in (reading | chosen).items():
        print(f"{name:27}", *(f"{1e3 * seconds(partial(function, A)):9.3f}" for A in cases.values()), flush=True)


if __name__ == "__main__":
    main()
