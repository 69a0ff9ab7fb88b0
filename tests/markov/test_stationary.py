import exact
import numpy as np
import pytest
from datasets import known_answers, load_matrix
from families import grid, heavy_tailed, random_arcs
from scipy import sparse

import sinkrank as sr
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
