import exact
import numpy as np
import pytest
from datasets import known_answers, load_matrix
from families import grid, heavy_tailed, random_arcs, tandem_queues, web
from scipy import sparse

import sinkrank as sr
from sinkrank.linalg import memory
from sinkrank.markov import equilibrium
from sinkrank.markov.aggregation import by_aggregation
from sinkrank.markov.chain import checked_chain
from sinkrank.reference import stationary as reference

EXAMPLES = known_answers("paper_examples")


def generator(rates):
    rates = sparse.csr_array(rates)
    return sparse.csr_array(rates - sparse.diags(rates.sum(axis=1)))


def birth_and_death(up, down):
    return generator(sparse.diags([down, up], [-1, 1])) + sparse.eye(len(up) + 1)


@pytest.mark.parametrize("example", [e for e in EXAMPLES if "stationary" in e["exact"]], ids=lambda e: e["id"])
def test_paper_examples_need_transposing(example):
    with pytest.raises(sr.InputError, match="transpose"):
        sr.stationary(example["matrix"])
    found = sr.stationary(np.transpose(example["matrix"]))
    np.testing.assert_allclose(found.vector, example["exact"]["stationary"], rtol=1e-11)


@pytest.mark.parametrize("spread", [1, 5, 9, 30])
def test_against_the_reference_and_mpmath(rng, simd, spread):
    for n in (2, 3, 6, 14):
        P = heavy_tailed(rng, n, spread)
        P /= P.sum(axis=1, keepdims=True)
        for found in (sr.stationary(P), sr.stationary(sparse.csc_array(P))):
            np.testing.assert_allclose(found.vector, reference.stationary(P.tolist()), rtol=1e-11)
        np.testing.assert_allclose(found.log_vector, exact.log_stationary_vector(P), rtol=0, atol=1e-12)


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda P: P.toarray()])
def test_probabilities_beyond_the_range_of_floats(convert):
    found = sr.stationary(convert(birth_and_death([0.005] * 159, [0.5] * 159)))
    np.testing.assert_allclose(found.log_vector, np.log(0.99) + np.arange(160) * np.log(0.01), rtol=0, atol=1e-12)
    found = sr.stationary(convert(birth_and_death([0.005] * 165 + [0.5] * 165, [0.5] * 165 + [0.005] * 165)))
    np.testing.assert_allclose(found.vector[[0, -1]], 0.495, rtol=1e-12)


@pytest.mark.parametrize("drift", [0, 0.01, 30])
def test_a_reversible_walk_on_a_grid(rng, drift):
    edges = grid(rng, 50)
    edges = sparse.coo_array(edges + edges.T)
    height = drift * abs(np.arange(2500) % 50 - 30.0)
    edges.data *= np.exp((height[edges.col] - height[edges.row]) / 2)
    assert np.ptp(sr.stationary(generator(edges)).log_vector - height) < 1e-11


@pytest.mark.parametrize(("n", "link"), [(20, 1e-15), (400, 1e-15), (40_000, 1e-14), (10_000, 1e-200), (10_000, 1e-4)])
def test_the_mass_of_two_weakly_joined_chains(rng, n, link):
    halves = [random_arcs(rng, n, 8) for _ in range(2)]
    first, second = (sr.stationary(generator(half)).vector for half in halves)
    joint = sparse.coo_array(([3 * link, link], ([5, n + 7], [n + 7, 5])), shape=(2 * n, 2 * n))
    # The one link is a cut, so its two flows are equal, and neither half changes shape.
    expected = np.concatenate([first / (3 * first[5]), second / second[7]])
    found = sr.stationary(generator(sparse.block_diag(halves) + joint))
    np.testing.assert_allclose(found.vector, expected / expected.sum(), rtol=1e-10)


def test_a_dense_chain_of_weakly_coupled_blocks(rng):
    weights = rng.random((400, 400)) * (np.kron(np.eye(8), np.ones((50, 50))) + 1e-13)
    weights += weights.T
    found = sr.stationary(weights / weights.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(found.vector, weights.sum(axis=1) / weights.sum(), rtol=1e-12)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_transient_states_and_several_classes(convert):
    P = np.array([[0, 0, 1, 0], [0.2, 0.3, 0, 0.5], [1, 0, 0, 0], [0, 0, 0, 1]])
    with pytest.raises(sr.NotUniqueError, match="2 closed classes"):
        sr.stationary(convert(P))
    assert [found.vector.tolist() for found in sr.stationary_classes(convert(P))] == [[0.5, 0, 0.5, 0], [0, 0, 0, 1]]
    P[3] = [0, 1, 0, 0]
    assert sr.stationary(convert(P)).log_vector[[1, 3]].tolist() == [-np.inf, -np.inf]


@pytest.mark.parametrize(
    ("P", "cause"),
    [
        ([[0.5, 0.5], [0.3, 0.6]], "row 1 of P sums to 0.9"),
        ([[1.5, -0.5], [0, 1]], r"P\[0, 1\]"),
        ([[np.nan, 1], [1, 0]], "row 0"),
        ([[-1, 1], [2, -1]], "row 1"),
        (np.empty((0, 0)), "no states"),
    ],
)
def test_what_is_not_a_chain(P, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.stationary(P)


def test_real_chains(data):
    courtois = [0.08928265, 0.09275764, 0.04048831, 0.15853319, 0.11893821, 0.12038548, 0.27779525, 0.10181927]
    found = sr.stationary(load_matrix(data / "matrices" / "Courtois_matrix.csv"))
    np.testing.assert_allclose(found.vector, courtois, atol=5e-9)
    rates = sparse.csr_array(load_matrix(data / "matrices" / "cluster.sm.tra"))
    found = sr.stationary(generator(rates))
    np.testing.assert_allclose(found.vector @ rates, found.vector * rates.sum(axis=1), rtol=1e-12)
    assert np.count_nonzero(sr.stationary(load_matrix(data / "matrices" / "leader4_8.tra")).vector) == 1


@pytest.mark.parametrize("tol", [1e-3, 1e-12])
@pytest.mark.parametrize(("service", "capacity"), [([1.05, 1.3, 1], 50), ([1.2, 1, 1.1, 1.25], 22), ([3, 20, 0.5], 50)])
def test_queues_in_tandem_have_their_product_form(service, capacity, tol):
    Q, expected = tandem_queues(service, capacity)
    np.testing.assert_allclose(sr.stationary(Q, tol=tol).vector, expected, rtol=tol)


@pytest.mark.parametrize("capacity", [20, 70])
def test_aggregation_takes_few_cycles_at_any_size(capacity):
    Q, expected = tandem_queues([1.05, 1.3, 1], capacity)
    x, n_cycles, has_converged = by_aggregation(checked_chain(Q), np.ones(len(expected)), 1e-12)
    np.testing.assert_allclose(x / x.sum(), expected, rtol=1e-12)
    assert has_converged
    assert n_cycles < 70


@pytest.mark.parametrize("tol", [1e-2, 1e-7, 1e-12])
@pytest.mark.parametrize("family", ["web", "clusters", "bipartite", "dense", "float32"])
def test_an_undirected_walk_visits_by_degree(rng, simd, family, tol):
    if family in ("dense", "float32"):
        A = np.ceil(rng.lognormal(size=(203, 203))) * (rng.random((203, 203)) < 0.5)
    elif family == "clusters":
        A = sparse.block_diag([random_arcs(rng, 500, 8) for _ in range(6)]) + 0.02 * random_arcs(rng, 3000, 1)
    else:
        A = web(rng, 3000)
        A = sparse.kron([[0, 1], [0, 0]], A + sparse.eye(3000)) if family == "bipartite" else A
    A = A + A.T
    degrees = np.asarray(A.sum(axis=1)).ravel()
    if family == "float32":  # whole numbers, as rates, are exact in it
        P, degrees = (A - np.diag(degrees)).astype(np.float32), np.ones(len(A))
    else:
        P = sparse.diags(1 / degrees) @ A
    np.testing.assert_allclose(sr.stationary(P, tol=tol).vector, degrees / degrees.sum(), rtol=tol)


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda P: P.toarray()])
def test_the_diagonal_is_never_subtracted(rng, convert):
    Q = generator(random_arcs(rng, 301, 30))
    lazy = sr.stationary(convert(sparse.eye(301) + 2.0**-70 * Q))
    np.testing.assert_allclose(lazy.vector, sr.stationary(convert(Q)).vector, rtol=1e-12)
    assert 0 < lazy.iterations < 30


@pytest.mark.parametrize("bad", [-1e-9, np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 200), (200, 199), (3, 54), (54, 3)])
def test_a_bad_entry_of_a_large_matrix_is_named(simd, bad, place):
    P = np.full((201, 201), 1 / 201)
    P[place[0], place[0]] += 1 / 201
    P[place] = bad
    for given in (P, sparse.csr_array(P)):
        with pytest.raises(sr.InputError, match=rf"P\[{place[0]}, {place[1]}\]"):
            sr.stationary(given)


@pytest.mark.parametrize("hub", [0, 150_000, 299_999])
def test_rounding_does_not_pile_up_at_a_hub(hub):
    n = 300_000
    leaves, hubs = np.delete(np.arange(n), hub), np.full(n - 1, hub)
    rates = np.repeat([0.1, 0.3], n - 1), (np.append(leaves, hubs), np.append(hubs, leaves))
    expected = np.where(np.arange(n) == hub, 1, 3) / (3 * n - 2)
    np.testing.assert_allclose(sr.stationary(generator(sparse.coo_array(rates))).vector, expected, rtol=1e-12)


def test_a_stored_zero_joins_nothing():
    with pytest.raises(sr.NotUniqueError):
        sr.stationary(sparse.csr_array(([1.0, 0, 0, 1], [0, 1, 0, 1], [0, 2, 4])))


def test_threads_do_not_show(rng):
    Q, vectors = generator(web(rng, 100_000)), []
    try:
        for threads in (1, 2, 5):
            sr.set_threads(threads)
            vectors.append(sr.stationary(Q).vector)
    finally:
        sr.set_threads(None)
    assert all(np.array_equal(vectors[0], other) for other in vectors)
    assert (abs(vectors[0] @ Q) < -1e-12 * vectors[0] * Q.diagonal()).all()


def test_an_elimination_that_does_not_fit_is_not_started(rng, monkeypatch):
    edges = grid(rng, 40)
    Q = generator(edges + edges.T)
    monkeypatch.setattr(memory, "ALWAYS_THERE", 250_000)
    monkeypatch.setattr(memory, "free_memory", lambda: 0)
    monkeypatch.setattr(equilibrium, "by_elimination", None)
    np.testing.assert_allclose(sr.stationary(Q).vector, 1 / 1600, rtol=1e-12)
    with pytest.raises(sr.ConvergenceError, match="memory"):  # this one leaves the range of float64
        sr.stationary(birth_and_death([1e-4] * 20_000, [0.5] * 20_000))


def test_free_memory_is_the_tightest_limit(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return memory.free_memory(tmp_path)

    assert memory.free_memory(tmp_path) == np.inf
    assert write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 500 kB\n") == 512_000
    assert write("sys/fs/cgroup/memory.max", "max\n") == 512_000
    assert write("sys/fs/cgroup/memory.max", "400000\n") == 400_000
    assert write("sys/fs/cgroup/memory.stat", "anon 100000\nanon_thp 7\nfile 250000\n") == 300_000
    assert write("proc/self/limits", "Max address space   200000   unlimited   bytes\n") == 200_000


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_the_long_run_from_a_start_is_the_limit_of_the_lazy_chain(rng, convert):
    for _ in range(40):
        n = rng.integers(1, 12)
        A = rng.uniform(0.3, 1, (n, n)) * (rng.random((n, n)) < 1.3 / n) + np.eye(n)
        P, start = A / A.sum(axis=1, keepdims=True), rng.dirichlet(np.ones(n))
        limit = np.linalg.matrix_power(P, 2**14)
        np.testing.assert_allclose(sr.stationary(convert(P), start=start).vector, start @ limit, atol=1e-10)
        found = sr.stationary(convert(P), start=0)
        np.testing.assert_allclose(found.vector, limit[0], atol=1e-10)
        assert found.states.tolist() == np.flatnonzero(limit[0] > 1e-10).tolist()


def test_a_rare_ending_keeps_its_digits():
    P = sparse.lil_array(birth_and_death([0] + [0.001] * 199, [0.5] * 199 + [0]))
    found = sr.stationary(P, start=1)
    assert found.log_vector[-1] == pytest.approx(np.log(499) - 200 * np.log(500), abs=1e-11)


@pytest.mark.parametrize("coupling", [1, 1e-9, 0], ids=["steps", "elimination", "classes"])
def test_float32_gives_the_answer_for_the_same_numbers_in_float64(rng, coupling):
    P = rng.random((600, 600))
    P[:250, 250:] *= coupling
    P[250:, :250] *= coupling
    P = (P / P.sum(axis=1, keepdims=True)).astype(np.float32)
    rates = P.astype(float) - np.diag(P.sum(axis=1, dtype=float))
    np.testing.assert_allclose(sr.stationary(P, start=0).vector, sr.stationary(rates, start=0).vector, rtol=1e-11)


@pytest.mark.parametrize(("leak", "tol"), [(1e-14, 1e-12), (1e-9, 1e-6), (1e-6, 1e-3)])
def test_a_state_that_floods_two_clusters_does_not_hide_their_weak_link(leak, tol):
    """From an even start, nearly all that reaches either cluster comes from state 0. The chain is reversible."""
    n, half = 301, 150
    rates = np.zeros((n, n))
    rates[1:half, 1:half] = rates[half:, half:] = 1 / half
    rates[1:half, 0], rates[half:, 0], rates[0, 1:] = leak, 5 * leak, 1e6 / (n - 1)
    weights = np.append(1, rates[0, 1:] / rates[1:, 0])
    np.fill_diagonal(rates, 0)
    np.fill_diagonal(rates, -rates.sum(axis=1))
    for Q in rates, sparse.csr_array(rates):
        np.testing.assert_allclose(sr.stationary(Q, tol=tol).vector, weights / weights.sum(), rtol=tol)


@pytest.mark.parametrize(("leak", "tol"), [(1e-14, 1e-12), (1e-6, 1e-4)])
def test_nor_does_a_pool_that_drains_through_a_hub(leak, tol):
    """Hub 0 feeds the cycles 1-2 and 3-4 equally. The second leaks to the first, and that to the pool."""
    n = 50_000
    pool = np.arange(5, n)
    tails, heads = np.r_[0, 0, 1, 2, 3, 4, 4, 0 * pool + 2, pool], np.r_[1, 3, 2, 1, 4, 3, 1, pool, 0 * pool]
    chances = np.r_[0.5, 0.5, 1, 1 - leak, 1, 1 - 3 * leak, 3 * leak, 0 * pool + leak / len(pool), 0 * pool + 1]
    found = sr.stationary(sparse.csr_array((chances, (tails, heads))), tol=tol)
    np.testing.assert_allclose(found.vector[1:5], np.array([6, 6, 1, 1]) / 14, rtol=tol + 2 * leak)


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-12])
@pytest.mark.parametrize("odd_one", [1, 1.5, 1 + 1e-9, 200], ids=["counts", "halves", "nearly", "large"])
def test_a_walk_on_an_undirected_graph_follows_the_degrees(rng, tol, odd_one):
    """Rows of small counts are swept as such, and a single entry that is none rules that out."""
    A = sparse.lil_array(web(rng, 20_000) + sparse.eye(20_000))
    A[19_999, 17] += odd_one
    A = sparse.csr_array(A + A.T)
    degrees = A.sum(axis=1)
    P = sparse.csr_array(sparse.diags(1 / degrees) @ A)
    assert (checked_chain(P).per_unit is not None) == (odd_one in (1, 1.5))
    np.testing.assert_allclose(sr.stationary(P, tol=tol).vector, degrees / degrees.sum(), rtol=tol)


@pytest.mark.parametrize("unit", [1e-60, 1e-35, 1e-20, 1e20, 1e35, 1e60])
def test_a_loose_tolerance_does_not_need_the_range_of_single_precision(rng, unit):
    Q = generator(random_arcs(rng, 3000, 8))
    expected = sr.stationary(Q).vector
    np.testing.assert_allclose(sr.stationary(Q * unit, tol=1e-3).vector, expected, rtol=1e-3)
    speeds = np.where(np.arange(3000) % 2, unit, 1)
    found = sr.stationary(sparse.diags(speeds) @ Q, tol=1e-3).vector
    np.testing.assert_allclose(found, expected / speeds / (expected / speeds).sum(), rtol=1e-3)


def test_a_looser_tolerance_takes_fewer_sweeps(rng):
    Q = generator(random_arcs(rng, 20_000, 6))
    loose, middling, tight = (sr.stationary(Q, tol=tol).iterations for tol in (1e-3, 1e-7, 1e-12))
    assert loose < middling < tight
    assert loose <= tight / 2
