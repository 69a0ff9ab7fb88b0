"""Cycle ratios and least means: their certificates, exact arithmetic, and published answers."""

import csv
from fractions import Fraction

import numpy as np
import pytest
from weighted_graphs import check_cycle_ratio

import sinkrank as sr
from sinkrank.graph.cycles import cycle_ratio
from sinkrank.reference import cycle_mean as reference

INF = np.inf


def random_edges(rng, n, m, *, instant=True):
    """Whole weights and times. Only arcs that lead upwards take no time, so every cycle takes some."""
    tails, heads = rng.integers(n, size=(2, m))
    times = rng.integers(1, 5, m) * ~(instant & (tails < heads) & (rng.random(m) < 0.5))
    return sr.EdgeList(tails, heads, rng.integers(-9, 10, m), times, nodes=n)


def arcs_of(edges, sign=1):
    return list(zip(edges.tails.tolist(), edges.heads.tolist(), sign * edges.weights, edges.times, strict=True))


@pytest.fixture(params=[1000, 0], ids=["howard", "dinkelbach"])
def _either_method(request, monkeypatch):
    monkeypatch.setattr(cycle_ratio, "_MAX_ROUNDS", request.param)


@pytest.mark.usefixtures("_either_method")
def test_small_multigraphs_agree_with_exact_arithmetic():
    rng = np.random.default_rng(0)
    for _ in range(200):
        n = int(rng.integers(1, 9))
        edges = random_edges(rng, n, int(rng.integers(3 * n)))
        for sign, solve in (1, sr.max_cycle_ratio), (-1, sr.min_cycle_ratio):
            exact, found = reference.max_cycle_ratio(n, arcs_of(edges, sign)), solve(edges)
            assert sign * found.ratio == (-INF if exact is None else float(exact))
            check_cycle_ratio(edges, found, sign)


@pytest.mark.usefixtures("_either_method")
@pytest.mark.parametrize("degree", [1.2, 2, 8])
@pytest.mark.parametrize("spread", [0.1, 4])
def test_large_graphs_have_certificates(degree, spread):
    rng = np.random.default_rng(1)
    m = int(5000 * degree)
    edges = sr.EdgeList(*rng.integers(5000, size=(2, m)), rng.normal(size=m), np.exp(spread * rng.normal(size=m)))
    check_cycle_ratio(edges, sr.max_cycle_ratio(edges))
    check_cycle_ratio(edges, sr.min_cycle_ratio(edges), -1)


def test_against_every_cycle_that_networkx_lists():
    nx = pytest.importorskip("networkx")
    rng = np.random.default_rng(2)
    graph = nx.gnp_random_graph(9, 0.35, seed=2, directed=True)
    for *_, record in graph.edges(data=True):
        record.update(weight=rng.normal(), time=rng.random())
    walks = [[*cycle, cycle[0]] for cycle in nx.simple_cycles(graph)]
    ratios = [nx.path_weight(graph, walk, "weight") / nx.path_weight(graph, walk, "time") for walk in walks]
    assert sr.max_cycle_ratio(graph).ratio == pytest.approx(max(ratios), rel=1e-14)
    assert sr.min_cycle_ratio(graph).ratio == pytest.approx(min(ratios), rel=1e-14)


def test_published_circuits(data):
    with (data / "matrices" / "cycle_answers.csv").open() as stream:
        for row in csv.DictReader(stream):
            edges = sr.read_matrix(data / "matrices" / row["file"]).edges
            for side, sign in ("max", 1), ("min", -1):
                found = getattr(sr, f"{side}_cycle_ratio")(edges)
                check_cycle_ratio(edges, found, sign)
                assert found.ratio == float(Fraction(row[f"computed_{side}_ratio"]))
                assert abs(found.ratio - float(row[f"published_{side}_ratio"])) <= 0.02
                assert getattr(sr, f"{side}_cycle_mean")(edges).mean == float(Fraction(row[f"computed_{side}_mean"]))


def test_without_times_the_ratio_is_the_mean():
    edges = random_edges(np.random.default_rng(3), 50, 200)
    assert (
        sr.max_cycle_ratio(sr.EdgeList(edges.tails, edges.heads, edges.weights)).ratio == sr.max_cycle_mean(edges).mean
    )


@pytest.mark.parametrize("method", ["auto", "howard", "karp"])
def test_the_least_mean_agrees_with_its_twin(method):
    rng = np.random.default_rng(4)
    for _ in range(40):
        W = np.where(rng.random((6, 6)) < 0.3, rng.integers(-9, 10, (6, 6)), INF)
        found = sr.min_cycle_mean(W, method=method)
        assert found.mean == pytest.approx(reference.min_cycle_mean(W.tolist())[0], abs=1e-14)
        if len(found.cycle):
            assert (W + found.potentials[:, None] - found.potentials).min() >= found.mean - 1e-13
    with pytest.raises(sr.InputError, match="inf for an absent"):
        sr.min_cycle_mean([[-INF]])


@pytest.mark.parametrize("absent", [-INF, -1e30])
def test_absent_arcs_hide_no_cycle(absent):
    rng = np.random.default_rng(5)
    for _ in range(60):
        edges = random_edges(rng, 12, 40, instant=False)
        is_kept = rng.random(40) < 0.5
        exact = reference.max_cycle_ratio(12, [arc for arc, kept in zip(arcs_of(edges), is_kept, strict=True) if kept])
        found = sr.max_cycle_ratio(
            sr.EdgeList(edges.tails, edges.heads, np.where(is_kept, edges.weights, absent), edges.times)
        )
        assert found.ratio < -1e25 if exact is None else found.ratio == float(exact)
        assert exact is None or is_kept[found.arcs].all()


@pytest.mark.parametrize(("weight_unit", "time_unit"), [(2.0**-300, 1), (2.0**300, 2.0**-300), (1, 2.0**300)])
def test_units_do_not_matter(weight_unit, time_unit):
    edges = random_edges(np.random.default_rng(6), 40, 150)
    scaled = sr.EdgeList(edges.tails, edges.heads, edges.weights * weight_unit, edges.times * time_unit)
    assert sr.max_cycle_ratio(scaled).ratio == sr.max_cycle_ratio(edges).ratio * weight_unit / time_unit


@pytest.mark.parametrize(
    ("weights", "times", "message"),
    [
        ([1, 1, 1, 1], [1, 0, 0, 1], "the cycle through 'b' and 'c' takes no time"),
        ([1, 1, 1, 1], [1, 1, 1, 0], "the cycle through 'c' takes no time"),
        ([1, 1, 1, 1], [1, -2, 1, 1], "the arc from 'b' to 'c' takes -2.0"),
        ([1, 1, 1, 1], [INF, 1, 1, 1], "the arc from 'a' to 'b' takes inf"),
        ([1, 1, INF, 1], 1, "the arc from 'c' to 'b' weighs inf"),
        (1e200, 1e-200, "change their units"),
    ],
)
def test_refusals_name_the_cause(weights, times, message):
    with pytest.raises(sr.InputError, match=message):
        sr.max_cycle_ratio(sr.EdgeList(list("abcc"), list("bcbc"), weights, times))


def test_a_matrix_is_not_taken_for_arcs_with_times():
    with pytest.raises(sr.InputError, match="holds no times"):
        sr.max_cycle_ratio(np.eye(2))
