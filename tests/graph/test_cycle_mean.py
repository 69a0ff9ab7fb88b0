import csv
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from datasets import load_arcs, load_matrix, matrix_files
from scipy import sparse
from weighted_graphs import (
    check_cycle_mean,
    dense_families,
    from_arcs,
    log_sizes,
    path,
    ring,
    sparse_families,
    to_sparse,
)

import sinkrank as sr
from sinkrank.errors import InputError
from sinkrank.graph.cycles import cycle_mean, karp, maxplus
from sinkrank.graph.cycles.cycle_mean import max_cycle_mean
from sinkrank.matrix import set_threads
from sinkrank.reference import cycle_mean as reference

NO = -np.inf


@pytest.fixture(params=["auto", "howard", "karp", "parametric"])
def method(request, monkeypatch):
    """Each public method, and parametric paths alone, which they reach only on hard graphs."""
    monkeypatch.setitem(cycle_mean._SCHEDULES, "parametric", ((cycle_mean._by_parametric_paths, 2**62),))
    return request.param


def brute_force(W):
    cycles = (c for size in range(1, len(W) + 1) for c in itertools.permutations(range(len(W)), size) if c[0] == min(c))
    return max(sum(W[c[k - 1]][c[k]] for k in range(len(c))) / len(c) for c in cycles)


def small_graphs(rng, count):
    for _ in range(count):
        n = rng.integers(1, 7)
        weights = rng.standard_normal((n, n)) if rng.random() < 0.5 else rng.integers(-2, 3, (n, n))
        yield np.where(rng.random((n, n)) < rng.uniform(0.1, 0.9), weights, NO)


def test_small_graphs_match_brute_force(rng, method):
    for W in small_graphs(rng, 250):
        expected = brute_force(W.tolist())
        for form in (W, to_sparse(W)):
            found = max_cycle_mean(form, method=method)
            assert found.mean == pytest.approx(expected, abs=1e-14)
            if expected > NO:
                check_cycle_mean(W, found)


def test_reference_matches_brute_force(rng):
    for W in small_graphs(rng, 250):
        mean, cycle, p = reference.max_cycle_mean(W.tolist())
        assert mean == pytest.approx(brute_force(W.tolist()), abs=1e-14)
        if cycle:
            assert W[cycle, np.roll(cycle, -1)].mean() == pytest.approx(mean, abs=1e-14)
            assert (W + np.subtract.outer(p, p)).max() <= mean + 1e-13


def test_every_pattern_of_three_nodes(method):
    weights = np.array([[0.0, 3, 1], [-2, 1, 4], [2, 0, -1]])
    for pattern in itertools.product([False, True], repeat=9):
        W = np.where(np.reshape(pattern, (3, 3)), weights, NO)
        assert max_cycle_mean(W, method=method).mean == pytest.approx(brute_force(W.tolist()), abs=1e-15)


@pytest.mark.parametrize("n", [5, 41, 47, 64])
def test_matches_reference_with_every_instruction_set(rng, simd, monkeypatch, n):
    monkeypatch.setattr(maxplus, "_FEW_NODES", 1)
    W = np.where(rng.random((n, n)) < 0.8, rng.standard_normal((n, n)), NO)
    mean, cycle, _ = reference.max_cycle_mean(W.tolist())
    for method in ("auto", "karp"):
        found = max_cycle_mean(W, method=method)
        assert (found.mean, found.cycle.tolist()) == (pytest.approx(mean, abs=1e-13), cycle)
        check_cycle_mean(W, found)


@pytest.mark.parametrize("family", sparse_families(np.random.default_rng(), 0))
def test_sparse_families(rng, family, method):
    W = sparse_families(rng, 600)[family]()
    check_cycle_mean(W, max_cycle_mean(W, method=method))


@pytest.mark.parametrize("family", dense_families(np.random.default_rng(), 0))
def test_dense_families(rng, family, method):
    W = dense_families(rng, 150)[family]()
    check_cycle_mean(W, max_cycle_mean(W, method=method))


def test_dense_choice_of_arcs_that_does_not_settle(rng, monkeypatch):
    monkeypatch.setattr(maxplus, "_MAX_PRICING_ROUNDS", 1)
    W = dense_families(rng, 150)["band-with-drift"]()
    check_cycle_mean(W, max_cycle_mean(W))


@pytest.mark.parametrize("scale", [1e-310, 1e-200, 1e-12, 1e-6, 1, 1e8, 1e12, 1e200, 1e308])
def test_near_tie_at_any_scale(method, scale):
    found = max_cycle_mean(scale * np.array([[1, 0.999], [1.003, NO]]), method=method)
    assert found.mean / scale == pytest.approx(1.001, rel=1e-12)
    assert found.cycle.tolist() == [0, 1]


@pytest.mark.parametrize("gap", [1e-13, -1e-13])
def test_near_tie_close_to_rounding(method, gap):
    found = max_cycle_mean([[1, 0.5, NO], [NO, NO, 1.25], [1.25 + gap, NO, NO]], method=method)
    assert found.cycle.tolist() == ([0, 1, 2] if gap > 0 else [0])


def test_mean_of_weights_that_cancel(method):
    assert max_cycle_mean(ring(np.array([1e16, 1, -1e16])), method=method).mean == 1 / 3


def test_ties_blurred_by_rounding(rng, method):
    for n in (5, 30, 150):
        p = rng.standard_normal(n)
        W = 0.1 + np.subtract.outer(p, p)
        found = max_cycle_mean(W, method=method)
        assert found.mean == pytest.approx(0.1, abs=1e-14)
        check_cycle_mean(W, found)


@pytest.mark.parametrize("huge", [1e300, np.finfo(float).max])
def test_tiny_weights_beside_huge_ones_are_kept_or_refused(method, huge):
    assert max_cycle_mean([[1e-260, -huge], [-huge, 3e-260]], method=method).mean == 3e-260
    with pytest.raises(InputError, match="as small as 1e-300"):
        max_cycle_mean([[1e-300, -huge], [-huge, 3e-300]], method=method)


@pytest.mark.parametrize("huge", [1e18, 1e30, 1e300])
@pytest.mark.parametrize("n", [6, 140])
def test_huge_weights_off_the_best_cycle_hide_nothing(rng, method, huge, n):
    half = n // 2
    for _ in range(10):
        W = rng.standard_normal((n, n)) + 5 * rng.standard_normal(n)
        expected = max(max_cycle_mean(W[:half, :half]).mean, max_cycle_mean(W[half:, half:]).mean)
        for there, back in [(-huge, -huge), (huge, NO)]:
            W[:half, half:], W[half:, :half] = there, back
            assert max_cycle_mean(W, method=method).mean == pytest.approx(expected, abs=1e-13)


def test_huge_weights_hide_nothing_in_a_component_that_leads_to_another(method):
    W = [[-3, NO, -1e30, NO], [NO, -2, NO, NO], [-1e30, -3, -3, -3], [NO, NO, 1, NO]]
    found = max_cycle_mean(W, method=method)
    assert (found.mean, found.cycle.tolist()) == (-1, [2, 3])


def test_a_huge_weight_that_leaves_the_policy_blurs_nothing(method):
    rows = [
        [0, -3],
        [3, 3, -2],
        [0, 2, 2, -2],
        [0, 0, -3, 1],
        [-2, -2, -1e30, -2, 1],
        [1, -1e30, -3, 1, 3, -3, -2],
        [2, 0, 3, -2, -1, -3, -3, -2],
        [-1, -1, -3, -2, -2, -1e30, -2, 0],
    ]
    assert max_cycle_mean([row + [-1e30] * (8 - len(row)) for row in rows], method=method).mean == 3


def test_potentials_that_overflow():
    with pytest.raises(InputError, match="overflow"):
        max_cycle_mean(path(np.full(5, 1e308), np.full(5, -1e308)))


def test_graphs_with_many_components(rng, method):
    for n, n_arcs in [(300, 350), (300, 600), (2000, 3000)]:
        W = from_arcs(n, rng.integers(n, size=n_arcs), rng.integers(n, size=n_arcs), rng.standard_normal(n_arcs))
        check_cycle_mean(W, max_cycle_mean(W, method=method))
    W = np.where(np.tri(80, k=2, dtype=bool), rng.standard_normal((80, 80)), NO)
    W[:40, 40:] = NO
    check_cycle_mean(W, max_cycle_mean(W, method=method))


@pytest.mark.parametrize(
    "W", [np.empty((0, 0)), [[NO]], sparse.csr_array((3, 3)), np.where(np.tri(50, k=-1), 1.0, NO)], ids=np.shape
)
def test_no_cycle(method, W):
    found = max_cycle_mean(W, method=method)
    assert (found.mean, found.cycle.tolist(), found.potentials.tolist()) == (NO, [], [0] * np.shape(W)[0])


def test_zero_is_a_weight(method):
    assert max_cycle_mean([[0]], method=method).mean == 0
    assert max_cycle_mean(from_arcs(2, [0, 1, 1], [1, 0, 1], [0, 0, -1]), method=method).cycle.tolist() == [0, 1]


@pytest.mark.parametrize("name", ["auto", "howard"])
def test_millions_of_nodes(rng, name):
    n = 2_000_000
    weights = 5 + rng.standard_normal(n)
    found = max_cycle_mean(ring(weights), method=name)
    assert len(found.cycle) == n
    assert np.abs(weights + found.potentials - np.roll(found.potentials, -1) - weights.mean()).max() < 1e-11
    weights[-1] = NO
    assert max_cycle_mean(ring(weights), method=name).mean == NO


@pytest.mark.parametrize("family", ["path-with-drift", "path-all-ties", "path-rising", "ring-falling"])
def test_long_thin_graphs(rng, family):
    W = sparse_families(rng, 200_000)[family]()
    check_cycle_mean(W, max_cycle_mean(W))


def test_karp_refuses_a_table_that_is_too_large(rng, monkeypatch):
    monkeypatch.setattr(karp, "MAX_TABLE_ENTRIES", 10_000)
    with pytest.raises(InputError, match=r"table.*method='auto'"):
        max_cycle_mean(ring(rng.standard_normal(500)), method="karp")


def test_thread_count_changes_nothing(rng):
    W = rng.standard_normal((1100, 1100))
    answers = []
    for count in (1, 3):
        set_threads(count)
        answers.append([pickle.dumps(max_cycle_mean(W, method=name)) for name in ("auto", "karp")])
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("W", "options", "message"),
    [
        ([[0, np.nan], [0, 0]], {}, r"W\[0, 1\] is nan"),
        ([[0, 0], [np.inf, 0]], {}, r"W\[1, 0\] is inf"),
        ([[0, 0]], {}, "square"),
        ([[0]], {"method": "carp"}, "did you mean 'karp'"),
    ],
)
def test_bad_input(W, options, message):
    with pytest.raises(InputError, match=message):
        max_cycle_mean(W, **options)


@pytest.mark.parametrize(("column", "sign"), [("computed_max_mean", 1), ("computed_min_mean", -1)])
def test_circuit_graphs(data, method, column, sign):
    for row in csv.DictReader((data / "matrices" / "cycle_answers.csv").read_text().splitlines()):
        n, tails, heads, weights = load_arcs(data / "matrices" / row["file"])
        order = np.argsort(-sign * weights)
        W = from_arcs(n, tails[order], heads[order], sign * weights[order])
        found = max_cycle_mean(W, method=method)
        assert sign * found.mean == pytest.approx(float(Fraction(row[column])), rel=1e-15)
        check_cycle_mean(W, found)


def test_logs_of_real_matrices(data):
    for file in matrix_files(data):
        W = log_sizes(load_matrix(file))
        check_cycle_mean(W, max_cycle_mean(W))


@pytest.mark.parametrize("solve", [max_cycle_mean, sr.max_balance])
def test_parallel_arcs_are_not_added(solve):
    listed = sparse.coo_array(([3, 5, 3], ([0, 0, 1], [1, 1, 0])))
    for W in listed, sparse.csr_array((listed.data, listed.col, [0, 2, 3])):
        with pytest.raises(sr.InputError, match=r"W\[0, 1\] is stored 2 times"):
            solve(W)
