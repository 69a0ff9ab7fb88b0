"""Cycle means and max-balancing, against LEMON. The ``family-`` rows are the inputs that are known to be hard."""

import ctypes
import functools
import subprocess
import tempfile
import weakref
from pathlib import Path

import numpy as np
import weighted_graphs as graphs
from contest import Entry, Row
from datasets import PUBLIC_DATA, load_matrix, matrix_files

from sinkrank import CycleRatio, EdgeList, max_cycle_ratio, read_matrix
from sinkrank.graph.cycles.cycle_mean import max_cycle_mean
from sinkrank.graph.cycles.max_balance import max_balance
from sinkrank.matrix.edges import best_arcs
from sinkrank.reference import cycle_mean as reference_cycle_mean
from sinkrank.reference import max_balance as reference_max_balance


@functools.cache
def lemon():
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("lemon_cycles.cpp"), Path(folder, "lemon_cycles.so")
        try:
            command = ["c++", "-std=c++14", "-O3", "-DNDEBUG", "-shared", "-fPIC", source, "-llemon", "-o", built]
            subprocess.run(command, check=True, capture_output=True)
            library = ctypes.CDLL(str(built))
        except (OSError, subprocess.CalledProcessError) as error:
            raise ImportError(f"LEMON needs a C++ compiler and liblemon-dev: {error}") from None
    library.build.restype, library.build.argtypes = ctypes.c_void_p, [ctypes.c_int] * 2 + [ctypes.c_void_p] * 3
    library.release.restype, library.release.argtypes = None, [ctypes.c_void_p]
    for solver in (library.howard, library.karp):
        solver.restype, solver.argtypes = ctypes.c_double, [ctypes.c_void_p]
    return library


def lemon_entry(algorithm, W):
    tails, heads, weights = graphs.arcs_of(W)
    arrays = [np.ascontiguousarray(tails, np.intc), np.ascontiguousarray(heads, np.intc), np.ascontiguousarray(weights)]
    problem = lemon().build(W.shape[0], len(tails), *(array.ctypes.data for array in arrays))
    call = functools.partial(getattr(lemon(), algorithm), problem)
    weakref.finalize(call, lemon().release, problem)
    return Entry(call, may_hang=True)


def as_lists(W):
    tails, heads, weights = graphs.arcs_of(W)
    array = np.full(W.shape, -np.inf)
    array[tails, heads] = weights
    return array.tolist()


class CycleRow(Row):
    """Each answer is a mean. It is compared with one whose certificate has been checked."""

    def ours(self):
        return Entry(lambda: max_cycle_mean(self.W), lambda found: found.mean)

    def peer_lemon_howard(self):
        return lemon_entry("howard", self.W)

    def check(self, answer):
        proved = max_cycle_mean(self.W)
        graphs.check_cycle_mean(self.W, proved)
        assert abs(answer - proved.mean) <= 1e-12 * np.abs(graphs.arcs_of(self.W)[2]).max()


class CycleRowWithReference(CycleRow):
    def reference(self):
        W = as_lists(self.W)
        return Entry(lambda: reference_cycle_mean.max_cycle_mean(W), lambda found: found[0])


class CycleDense(CycleRowWithReference):
    name, target, reference_scale = "graph-cycle-dense", 10, 0.03

    def __init__(self, rng, scale):
        self.W = rng.standard_normal((round(2000 * scale),) * 2)


class CycleSparse(CycleRowWithReference):
    name, target, reference_scale = "graph-cycle-sparse", 4, 0.0002

    def __init__(self, rng, scale):
        n = round(300_000 * scale)
        self.W = graphs.from_arcs(n, np.arange(n).repeat(5), rng.integers(n, size=5 * n), rng.standard_normal(5 * n))


class CycleKarp(CycleRowWithReference):
    name, target, reference_scale = "graph-cycle-karp", 6, 0.1
    peer_lemon_howard = None

    def __init__(self, rng, scale):
        self.W = rng.standard_normal((round(600 * scale),) * 2)

    def ours(self):
        return Entry(lambda: max_cycle_mean(self.W, method="karp"), lambda found: found.mean)

    def peer_lemon_hartmann_orlin(self):
        return lemon_entry("karp", self.W)


class Balance(Row):
    """No other library max-balances. The baseline is one cycle mean, the first of up to n - 1 steps."""

    name, target, reference_scale = "graph-max-balance", 1, 0.02

    def __init__(self, rng, scale):
        self.W = rng.standard_normal((round(1500 * scale),) * 2)

    def ours(self):
        return Entry(lambda: max_balance(self.W), lambda found: found.potentials)

    def reference(self):
        W = as_lists(self.W)
        return Entry(lambda: reference_max_balance.max_balance(W), np.array)

    def peer_one_lemon_howard(self):
        return lemon_entry("howard", self.W)

    def check(self, answer):
        if np.ndim(answer):
            graphs.check_max_balanced(self.W, answer)
        else:
            CycleRow.check(self, answer)


def add_family(name, build):
    def __init__(self, rng, scale):
        self.W = build(rng, scale)

    type(name, (CycleRow,), {"name": f"family-cycle-{name}", "target": 1, "__init__": __init__})


def add_generated(prefix, families, size):
    for name in families(np.random.default_rng(), 0):
        add_family(prefix + name, lambda rng, scale, name=name: families(rng, round(size * scale))[name]())


add_generated("", graphs.sparse_families, 100_000)
add_generated("dense-", graphs.dense_families, 1000)
for size in (10, 30, 100):
    add_family(f"tiny-{size}", lambda rng, _, size=size: rng.standard_normal((size, size)))
for file in matrix_files(PUBLIC_DATA) if PUBLIC_DATA.is_dir() else ():
    read = load_matrix if file.suffix == ".d" else lambda file: graphs.log_sizes(load_matrix(file))
    add_family(file.name.partition(".")[0], lambda *_, read=read, file=file: read(file))


class RatioRow(Row):
    """The rival is our own cycle mean of the same arcs, of whose time a ratio may take one and a half times."""

    target = 1 / 1.5

    def ours(self):
        return Entry(lambda: max_cycle_ratio(self.edges))

    def script_cycle_mean(self):
        return Entry(lambda: max_cycle_mean(self.edges))

    def check(self, answer):
        if isinstance(answer, CycleRatio):
            graphs.check_cycle_ratio(self.edges, answer)
        else:
            graphs.check_cycle_mean(best_arcs(self.edges, 1).to_scipy(), answer)


class RatioRandom(RatioRow):
    name = "cycle-ratio-random"

    def __init__(self, rng, scale):
        n = max(10, round(100_000 * scale))
        tails, heads = np.append([np.arange(n), np.roll(np.arange(n), 1)], rng.integers(n, size=(2, 4 * n)), axis=1)
        self.edges = EdgeList(tails, heads, rng.integers(1, 3001, 5 * n), rng.integers(1, 31, 5 * n))


if PUBLIC_DATA.is_dir():

    class RatioCircuit(RatioRow):
        name = "cycle-ratio-circuit"

        def __init__(self, rng, scale):
            self.edges = read_matrix(PUBLIC_DATA / "matrices" / "s38417.d").edges
