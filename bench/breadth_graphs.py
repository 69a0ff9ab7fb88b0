"""Race assignment, matching and components against libraries on other families, and on the public matrices.

Times are milliseconds of the processor, on one thread. The worst ratios come last, and calls of under a tenth of a
millisecond are left out. Arguments choose among the problems. A rival runs in a child, which is ended at a time limit.
"""

import multiprocessing
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import structural_rank

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from cost_families import SPARSE
from datasets import PUBLIC_DATA, load_matrix
from rows_assignment import SparseRow
from rows_structure import FAMILIES, ComponentsRow, MatchingRow

import sinkrank as sr

PATIENCE = 5  # a rival may take so many times as long as sinkrank


def seconds(call):
    """The least processor time of a few runs."""
    times = []
    while len(times) < 7 and sum(times) < 0.2:
        started = time.thread_time()
        call()
        times.append(time.thread_time() - started)
    return min(times)


def seconds_within(call, limit):
    processes = multiprocessing.get_context("fork")
    receiver, sender = processes.Pipe(duplex=False)
    child = processes.Process(target=lambda: sender.send(seconds(call)))
    child.start()
    taken = receiver.recv() if receiver.poll(0.4 + limit) else np.inf
    child.kill()
    child.join()
    return taken


def public_matrices():
    for path in sorted((PUBLIC_DATA / "matrices").glob("*.mtx*")):
        matrix = abs(sparse.csr_array(load_matrix(path), dtype=float))
        matrix.eliminate_zeros()
        yield path.name.partition(".")[0], matrix


def patterns(rng, as_graph):
    yield from public_matrices()
    for name, (size, make) in FAMILIES.items():
        if size >= 50_000:
            yield name, sparse.csr_array(make(rng, size // 2, as_graph))


def costs(rng):
    """A public matrix gets the costs that put its largest entries on the diagonal."""
    for name, matrix in public_matrices():
        if structural_rank(matrix) == matrix.shape[0]:
            matrix.data = 1 + np.log(matrix.data.max()) - np.log(matrix.data)
            yield name, matrix
    for name, make in SPARSE.items():
        yield name, make(rng, 10_000)


def race(kind, matrix):
    """Our time, and the quickest rival's time and name."""
    row = object.__new__(kind)
    row.A = row.csr = row.costs = matrix
    ours, rivals = seconds(row.ours().call), [(np.inf, "none in time")]
    for name in dir(row):
        if name.startswith("peer_"):
            with suppress(ImportError):
                rivals.append((seconds_within(getattr(row, name)().call, PATIENCE * ours), name.removeprefix("peer_")))
    return ours, *min(rivals)


def main():
    sr.set_threads(1)
    rng = np.random.default_rng(11)
    problems = {
        "assignment": (SparseRow, costs(rng)),
        "matching": (MatchingRow, patterns(rng, as_graph=False)),
        "components": (ComponentsRow, patterns(rng, as_graph=True)),
    }
    results = []
    for problem in sys.argv[1:] or problems:
        kind, inputs = problems[problem]
        for name, matrix in inputs:
            ours, best, rival = race(kind, matrix)
            if ours > 1e-4:
                results.append((best / ours, f"{problem:11}{name:24}{1e3 * ours:9.2f}{1e3 * best:9.2f}  {rival}"))
    for ratio, line in sorted(results, reverse=True):
        print(f"{ratio:7.2f}x  {line}")


if __name__ == "__main__":
    main()
