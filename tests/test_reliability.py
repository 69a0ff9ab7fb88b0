"""What holds for every function: odd input, threads, forks, interrupts, exhausted memory and a light import."""

import dataclasses
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from families import grid, random_arcs
from schedules import ON_MATRICES
from scipy import sparse

import sinkrank as sr

MATRIX_FUNCTIONS = {
    name: getattr(sr, name)
    for name in """balance perron spectral_radius stationary stationary_classes assignment hungarian_scaling
    max_cycle_mean max_balance max_matching strong_components dulmage_mendelsohn is_irreducible is_primitive period
    has_support has_total_support is_fully_indecomposable contraction_ratio permanent_bounds leagues bridge_players
    condorcet_winner""".split()  # noqa: SIM905
} | {
    "balance-smith": lambda A: sr.balance(A, method="smith", limit=True, skip_empty=True).matrix(),
    "balance-factors": lambda A: sr.balance(A, converge="factors", limit=True).matrix(),
    "balance-log": lambda A: sr.balance(A, log=True).matrix(),
    "perron-smith": lambda A: sr.perron(A, method="smith", side="left"),
    "perron-squaring": lambda A: sr.perron(A, method="squaring"),
    "perron-log": lambda A: sr.perron(A, log=True),
    "karp": lambda A: sr.max_cycle_mean(A, method="karp"),
    "hilbert_distance": lambda A: sr.hilbert_distance(A, A),
    "kl_divergence": lambda A: sr.kl_divergence(A, A),
    **{f"rate-{method}": lambda A, method=method: sr.rate(A, method).values for method in ON_MATRICES},
}
each_function = pytest.mark.parametrize("function", MATRIX_FUNCTIONS.values(), ids=MATRIX_FUNCTIONS)
CHAIN = np.array([[0.5, 0.25, 0.25], [0.125, 0.125, 0.75], [0.5, 0.375, 0.125]])


def numbers(answer):
    """Every number in an answer, as one vector."""
    if sparse.issparse(answer):
        answer = answer.toarray()
    if dataclasses.is_dataclass(answer):
        names = [field.name for field in dataclasses.fields(answer) if field.name[0] != "_"] + ["vector"]
        answer = [getattr(answer, name, None) for name in names if name not in ("iterations", "residual", "bounds")]
    if isinstance(answer, list | tuple):
        return np.concatenate([[], *map(numbers, answer)])
    return np.ravel(np.asarray(np.nan if answer is None else answer, float))


def unique_part(answer):
    """The numbers that every right answer shares. Duals, and choices among equals, are checked and summed up."""
    if isinstance(answer, sr.Assignment):
        return numbers([answer.total, answer.row_duals.sum() + answer.col_duals.sum(), answer.cols])
    if isinstance(answer, sr.HungarianScaling):
        scaled = CHAIN * np.exp(answer.log_row[:, None] + answer.log_col)
        return numbers([scaled.max(), scaled[range(3), answer.cols], answer.cols])
    if isinstance(answer, sr.Matching):
        return numbers([answer.size, answer.rows, sorted(answer.cols), len(answer.cover_rows) + len(answer.cover_cols)])
    if isinstance(answer, sr.BlockForm):
        orders = [sorted(answer.row_order), sorted(answer.col_order)]
        return numbers([answer.count, answer.rank, answer.row_bounds, answer.col_bounds, *orders])
    return numbers(answer)


def unaligned(A):
    view = np.zeros(A.nbytes + 1, np.uint8)[1:].view(A.dtype).reshape(A.shape)
    view[...] = A
    return view


def read_only(A):
    A = A.copy()
    for array in (A.data, A.indices, A.indptr) if sparse.issparse(A) else (A,):
        array.flags.writeable = False
    return A


def wide_indices(A):
    A = sparse.csr_array(A)
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    return A


def broken(**arrays):
    A = sparse.csr_array(CHAIN)
    for name, values in arrays.items():
        setattr(A, name, np.array(values, getattr(A, name).dtype))
    return A


@each_function
def test_the_form_of_the_input_does_not_show(function):
    expected = function(CHAIN)
    pickle.loads(pickle.dumps(expected))
    assert len(repr(expected)) < 400
    for A in (
        CHAIN.tolist(),
        CHAIN.astype(np.float32),
        CHAIN.astype(">f8"),
        CHAIN.astype(object),
        np.asfortranarray(CHAIN),
        CHAIN.repeat(2, axis=1)[:, ::2],
        CHAIN[::-1].copy()[::-1],
        np.ma.array(CHAIN),
        CHAIN.view(np.matrix),
        unaligned(CHAIN),
        read_only(CHAIN),
        read_only(sparse.csr_array(CHAIN)),
        wide_indices(CHAIN),
        sparse.csc_matrix(CHAIN),
    ):
        np.testing.assert_allclose(unique_part(function(A)), unique_part(expected), atol=1e-9)


@each_function
def test_what_is_no_matrix_is_refused(function):
    for A in (
        None,
        [["a"]],
        [[1, 2], [3]],
        np.ones((2, 2, 2, 2)),
        np.where(CHAIN > 0.7, np.nan, CHAIN),
        sparse.csr_array(np.where(CHAIN > 0.7, np.nan, CHAIN)),
        np.ma.masked_greater(CHAIN, 0.7),
        broken(indices=[0, 1, 2, 0, 1, 3, 0, 1, 2]),
        broken(indices=[0, 1, 2, 0, -1, 2, 0, 1, 2]),
        broken(indptr=[0, 6, 3, 9]),
        broken(indptr=[0, 3, 6, 900]),
        broken(data=[1.0]),
        sparse.coo_array((2**40, 2**40)),
        np.broadcast_to(1.0, (2**29, 2**29)),
    ):
        with pytest.raises(sr.InputError):
            function(A)


@pytest.mark.parametrize("name", MATRIX_FUNCTIONS)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_only_functions_of_the_pattern_take_complex_entries(name, form):
    function = MATRIX_FUNCTIONS[name]
    if function.__module__.startswith("sinkrank.graph.structure"):
        np.testing.assert_array_equal(numbers(function(form(CHAIN * 1j))), numbers(function(form(CHAIN))))
    else:
        with pytest.raises(sr.InputError):
            function(form(CHAIN * 1j))


@each_function
def test_extreme_values_give_one_answer_or_one_named_error_in_either_storage(rng, function):
    values = [0, 0, 1, 1, 0.5, 5e-324, 1e-310, 1e-300, 1e300, 1.7e308, -1, np.inf, -np.inf, -0.0]
    shapes = [(0, 0), (0, 2), (2, 0), (1, 1), (1, 1), (1, 3), (3, 1)] + [(2, 2), (3, 3), (5, 5)] * 40

    def outcome(A):
        try:
            answer = function(A)
        except sr.SinkrankError as error:
            return type(error)
        return answer.matrix() if isinstance(answer, sr.Balance) else answer  # sums alone leave the factors loose

    for shape in shapes:
        A = rng.choice(values[: rng.integers(4, len(values) + 1)], shape)
        if is_ordinary := shape[0] == shape[1] > 1 and rng.random() < 0.1:
            A = np.full(shape, 1 / shape[0])
        everywhere = np.nonzero(np.ones(shape))  # stored zeros are weights or absent, as they are in an array
        dense, stored = outcome(A), outcome(sparse.coo_array((A[everywhere], everywhere), shape=shape))
        if isinstance(dense, type) or isinstance(stored, type):
            assert not is_ordinary
            assert dense is stored or sr.ConvergenceError in (dense, stored), A
        else:
            assert np.array_equal(np.isnan(numbers(dense)), np.isnan(numbers(stored))), A
            if not isinstance(dense, sr.Assignment | sr.HungarianScaling | sr.Matching | sr.BlockForm | sr.Components):
                np.testing.assert_allclose(numbers(dense), numbers(stored), rtol=1e-6, atol=1e-7, err_msg=str(A))


def large_jobs(rng):
    dense, arcs, mesh = rng.random((1200, 1200)), random_arcs(rng, 40_000, 10), grid(rng, 110)
    a, b = rng.integers(20_000, size=(2, 300_000))
    games = lambda: sr.Comparisons.from_games(a, b, (a + b) % 3 / 2)  # noqa: E731
    return [
        lambda: sr.balance(dense),
        lambda: sr.balance(mesh + sparse.eye(110**2)),
        lambda: sr.perron(dense, side="left"),
        lambda: sr.perron(arcs),
        lambda: sr.perron(mesh),
        lambda: sr.stationary(mesh - sparse.diags(mesh.sum(axis=1))),
        lambda: sr.assignment(dense),
        lambda: sr.max_cycle_mean(dense),
        lambda: sr.max_balance(dense),
        lambda: sr.max_matching(arcs),
        lambda: sr.strong_components(arcs),
        lambda: sr.rate(games()).values,
        lambda: sr.rate(games(), "sinkhorn").values,
    ]


def test_results_are_identical_on_any_number_of_threads_and_from_several_at_once(rng):
    jobs = large_jobs(rng)
    sr.set_threads(1)
    expected = [numbers(job()) for job in jobs]
    sr.set_threads(5)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda job: numbers(job()), jobs * 2))
    for answer, wanted in zip(answers, expected * 2, strict=True):
        np.testing.assert_array_equal(answer, wanted)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads(rng):
    A = rng.random((1500, 1500))
    sr.set_threads(2)
    value = sr.perron(A).value
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(sr.perron(A).value != value))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_a_signal_ends_a_long_call():
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            sr.balance([[1, 1], [1e-30, 1]], method="sinkhorn", tol=1e-14, max_iter=10**15)
    finally:
        signal.signal(signal.SIGALRM, before)


def run_python(code):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.no_sanitizer
@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_under_a_memory_cap_calls_finish_or_raise_memory_error():
    outcomes = run_python("""
        import resource, numpy as np, sinkrank as sr
        from sinkrank import *  # the cap is for the calls, and not for loading their code
        from scipy import sparse
        rng = np.random.default_rng(0)
        path = sparse.diags([np.ones(199)] * 2, [-1, 1])
        mesh = sparse.csr_array(sparse.kronsum(path, path))
        mesh.data = rng.uniform(0.5, 1, mesh.nnz)
        rates, dense = mesh - sparse.diags(mesh.sum(axis=1)), np.exp(9 * rng.normal(size=(500, 500)))
        uneven = mesh.power(4)
        names = np.array([f"p{k}" for k in rng.integers(50_000, size=200_000)])
        jobs = [
            lambda: sr.stationary(rates), lambda: sr.rate(mesh), lambda: sr.balance(dense, method="smith"),
            lambda: sr.perron(dense, method="smith"), lambda: sr.assignment(mesh), lambda: sr.max_cycle_mean(mesh),
            lambda: sr.dulmage_mendelsohn(mesh), lambda: sr.Comparisons.from_games(names, names[::-1]).matrix(),
            lambda: sr.perron(uneven), lambda: sr.perron(dense[:100, :100], method="squaring"),
            lambda: sr.rate(dense[:200, :200] > 1).intervals(), lambda: sr.compare(dense[:200, :200] > 1),
        ]
        for spare in (1, 3, 8, 20, 50, 2000):
            for job in jobs:
                in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (in_use + spare * 2**20, resource.RLIM_INFINITY))
                try:
                    job()
                    print("done")
                except MemoryError:
                    print("exhausted")
                try:
                    sr.balance(sparse.coo_array((10**9, 10**9)))
                except sr.InputError:
                    print("refused")
    """)
    assert set(outcomes) == {"done", "exhausted", "refused"}
    assert outcomes[-24:] == ["done", "refused"] * 12


@pytest.mark.no_sanitizer
def test_the_import_and_a_rating_load_no_heavy_library():
    loaded = run_python("""
        import sys, sinkrank as sr
        assert "numpy" not in sys.modules
        print(sr.rate(sr.Comparisons.from_games(["A", "B"], ["B", "C"])).prior, sr.balance([[1, 2], [3, 4]]).iterations)
        print(*{name.partition(".")[0] for name in sys.modules})
    """)
    assert not {"scipy", "narwhals", "pandas", "polars", "pyarrow", "matplotlib"} & set(loaded)


def test_every_public_function_has_an_example():
    functions = [
        item for item in (getattr(sr, name) for name in sr.__all__) if callable(item) and not isinstance(item, type)
    ]
    assert [function.__name__ for function in functions if ">>>" not in function.__doc__] == []
