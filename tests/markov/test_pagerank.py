from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from families import grid, random_arcs, web
from scipy import sparse
from scipy.sparse.linalg import spsolve
from shell import refusal, report

import sinkrank as sr
from sinkrank.reference import pagerank as reference

LINKS = pd.DataFrame([[0, 2, 1], [0, 0, 0], [1, 0, 1]], index=list("abc"), columns=list("abc"))


def solved(A, damping, restart):
    sums = A.sum(axis=1)
    P = sparse.diags(1 / np.where(sums > 0, sums, 1)) @ A
    x = spsolve(sparse.csc_array(sparse.eye(len(sums)) - damping * P.T), restart)
    return x / x.sum()


def with_dangling(rng, A):
    return sparse.csr_array(sparse.diags(1.0 * (rng.random(A.shape[0]) > 0.2)) @ A)


@pytest.mark.parametrize("damping", [0, 0.3, 0.85, 0.99])
def test_against_the_reference(rng, damping):
    for n in (1, 2, 3, 7, 20):
        for share in (0, 0.2, 1):
            A, weights = rng.lognormal(size=(n, n)) * (rng.random((n, n)) < share), rng.integers(3, size=n) * 1.0
            weights[0] += 1
            expected = reference.pagerank(A.tolist(), damping, weights.tolist())
            for given in (A, A.astype(np.longdouble), sparse.csr_array(A), sparse.csc_array(A)):
                found = sr.pagerank(given, damping, weights)
                assert abs(found.vector - expected).sum() <= found.error_bound + 1e-15 <= 1e-10


@pytest.mark.parametrize("tol", [0.1, 1e-4, 1e-8, 1e-12])
@pytest.mark.parametrize("family", ["web", "grid", "path"])
def test_the_bound_holds(rng, family, tol):
    A = {"web": web(rng, 800), "grid": grid(rng, 30), "path": sparse.eye_array(900, k=-1, format="csr")}[family]
    A, restart = with_dangling(rng, A), rng.random(A.shape[0]) ** 9
    found = sr.pagerank(A, 0.9, restart, tol=tol)
    assert abs(found.vector - solved(A, 0.9, restart)).sum() <= found.error_bound <= tol


@pytest.mark.parametrize("tol", [1e-6, 1e-13])
def test_a_large_graph_satisfies_the_equations_on_any_number_of_threads(rng, tol):
    A, vectors = with_dangling(rng, web(rng, 100_000)), []
    try:
        for threads in (1, 2, 5):
            sr.set_threads(threads)
            vectors.append(sr.pagerank(A, tol=tol).vector)
    finally:
        sr.set_threads(None)
    x, sums = vectors[0], A.sum(axis=1)
    assert all(np.array_equal(x, other) for other in vectors)
    followed = 0.85 * (x / np.where(sums > 0, sums, 1)) @ A
    assert abs(followed + (1 - followed.sum()) / len(x) - x).sum() < tol


def test_rounding_does_not_pile_up_at_a_hub():
    n, d = 300_001, Fraction(0.85)
    leaves, hub = np.arange(1, n), np.zeros(n - 1, int)
    star = sparse.csr_array((np.ones(2 * n - 2), (np.append(leaves, hub), np.append(hub, leaves))))
    centre = (d + (1 - d) / n) / (1 + d)
    expected = np.append(float(centre), np.full(n - 1, float((1 - centre) / (n - 1))))
    found = sr.pagerank(star, tol=1e-13)
    assert abs(found.vector - expected).sum() <= found.error_bound


def test_against_networkx(rng):
    nx = pytest.importorskip("networkx")
    graph = nx.relabel_nodes(
        nx.from_scipy_sparse_array(with_dangling(rng, web(rng, 200)), create_using=nx.DiGraph), hex
    )
    for each in (graph, graph.to_undirected(), nx.MultiDiGraph([*graph.edges, *list(graph.edges)[:99]])):
        for restart in (None, {"0x3": 2, "0x10": 1}):
            expected, found = nx.pagerank(each, 0.8, restart, 1000, 1e-15), sr.pagerank(each, 0.8, restart)
            assert abs(found.vector - [expected[node] for node in found.labels]).sum() < 1e-10


def test_personalization_goes_by_label():
    expected = sr.pagerank(LINKS.to_numpy(), personalization=[1, 0, 3]).vector
    for given in ({"c": 6, "a": 2}, pd.Series({"c": 3, "b": 0, "a": 1}), pd.Series({"c": 3e307, "a": 1e307})):
        found = sr.pagerank(LINKS[["c", "a", "b"]], personalization=given)
        np.testing.assert_allclose(found.vector, expected, atol=1e-10)
    assert found.to_frame("pandas")["node"].tolist() == ["a", "b", "c"]
    assert sr.pagerank(LINKS, personalization="b").vector.tolist() == [0, 1, 0]


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_the_scale_of_a_row_does_not_matter(rng, convert):
    A = rng.integers(1, 8, (4, 4))
    scaled = convert(np.ldexp(A, np.array([[-1070], [1021], [0], [-700]])))
    np.testing.assert_allclose(sr.pagerank(scaled).vector, sr.pagerank(A).vector, atol=1e-10)


def test_a_looser_tolerance_takes_fewer_sweeps(rng):
    A = random_arcs(rng, 2000, 6)
    assert 2 * sr.pagerank(A, tol=1e-3).iterations < sr.pagerank(A, tol=1e-10).iterations < 25


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"A": [[0, -1], [1, 0]]}, r"A\[0, 1\] is -1"),
        ({"A": sparse.csr_array([[-1, 2], [1, 0]])}, r"A\[0, 0\] is -1"),
        ({"A": [[0, 1], [np.nan, 0]]}, r"A\[1, 0\] is nan"),
        ({"A": sparse.csr_array([[0, np.inf], [1, 0]])}, r"A\[0, 1\] is inf"),
        ({"A": sparse.csr_array([[np.nan, 1], [1, 0]])}, r"A\[0, 0\] is nan"),
        ({"A": np.ones((2, 3))}, "square"),
        ({"A": np.empty((0, 0))}, "no nodes"),
        ({"damping": 1}, "use stationary"),
        ({"damping": np.nan}, "damping must"),
        ({"damping": 1 - 1e-9}, "no tol below"),
        ({"personalization": [0, 0, 0]}, "nowhere to restart"),
        ({"personalization": [1, -1, 1]}, "nonnegative"),
        ({"personalization": [1, 1]}, "shape"),
        ({"personalization": {"z": 1}}, "'z'"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.pagerank(**{"A": LINKS, **options})


def test_as_a_rating_the_loser_links_to_the_winner(rng):
    wins = rng.integers(1, 5, (6, 6)) * (1 - np.eye(6))
    np.testing.assert_allclose(sr.rate(wins, "pagerank").values, sr.pagerank(wins.T).vector, atol=1e-9)


def test_the_command(tmp_path):
    path = tmp_path / "links.csv"
    path.write_text("from,to,weight\na,b,2\na,c,1\nc,a,1\nc,c,1\n")
    flags = "--restart", "a", "--restart", "c=3", "--damping", "0.5", "--top", "2"
    rows = report("pagerank", path, *flags)["rows"]
    a, _, c = sr.pagerank(LINKS, 0.5, [1, 0, 3]).vector
    assert [(row["node"], row["pagerank"]) for row in rows] == [("c", pytest.approx(c)), ("a", pytest.approx(a))]
    assert "--restart names 'z'" in refusal("pagerank", path, "--restart", "z")
    assert "not a number" in refusal("pagerank", path, "--restart", "a=x")
