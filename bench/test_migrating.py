"""Each line of docs/migrating.md, run against the library that it names."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigs

import sinkrank as sr

N = 8


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def games(rng):
    a = rng.integers(N, size=400)
    b = (a + rng.integers(1, N, 400)) % N
    return a, b, np.where(rng.random(400) < 0.2, 0.5, 1.0 * (rng.logistic(size=400) < (a - b) / 4))


def shares(values):
    return np.asarray(values) / np.sum(values)


def test_evalica(rng, games):
    evalica = pytest.importorskip("evalica")
    a, b, result = games
    winners = [{1: evalica.Winner.X, 0.5: evalica.Winner.Draw, 0: evalica.Winner.Y}[share] for share in result]
    weights, exact = rng.random(len(a)), {"tolerance": 1e-13, "limit": 10_000}
    theirs = evalica.bradley_terry(a, b, winners, weights=weights, **exact).scores.sort_index()
    ours = sr.rate(sr.Comparisons.from_games(a, b, result, weight=weights))
    assert_allclose(shares(theirs), shares(np.exp(ours.values)), rtol=1e-7)
    assert_allclose(evalica.pairwise_scores(theirs.to_numpy())[0], ours.win_probability(0, range(N)), rtol=1e-7)

    comparisons = sr.Comparisons.from_games(a, b, result)
    eigen = evalica.eigen(a, b, winners, **exact).scores.sort_index()
    assert_allclose(shares(eigen), sr.rate(comparisons.matrix().T, "keener").values, rtol=1e-7)

    running = evalica.elo(a, b, winners, k=20).scores.sort_index()
    assert np.ptp(running - sr.track(comparisons, "elo", k=20).ratings().elo()) < 1e-9

    options = {"n_resamples": 400, "bootstrap_method": "percentile", "random_state": 0}
    logs = np.log(evalica.bootstrap(evalica.bradley_terry, a, b, winners, **options).distribution.sort_index(axis=1))
    errors = logs.sub(logs.mean(axis=1), axis=0).std()
    assert_allclose(errors, sr.rate(comparisons).intervals(method="bootstrap").standard_error, rtol=0.2)


def test_choix(rng, games):
    choix = pytest.importorskip("choix")
    pairs = [(a, b) if share else (b, a) for a, b, share in zip(*games, strict=True)]
    comparisons = sr.Comparisons.from_games(*zip(*pairs, strict=True))
    values = sr.rate(comparisons).values
    assert_allclose(choix.ilsr_pairwise(N, pairs), values, atol=1e-6)
    assert_allclose(choix.mm_pairwise(N, pairs), values, atol=1e-6)
    assert_allclose(choix.opt_pairwise(N, pairs), values, atol=1e-4)
    A = comparisons.matrix().toarray()
    assert_allclose(choix.ilsr_pairwise_dense(A), sr.rate(A).values, atol=1e-6)
    levels = sr.rate(comparisons, "fair_bets").levels
    assert_allclose(choix.lsr_pairwise(N, pairs), levels - levels.mean(), atol=1e-8)
    rankings = [rng.permutation(N)[:4].tolist() for _ in range(100)]
    ballots = sr.Comparisons.from_ballots(rankings, unranked="unseen")
    assert_allclose(choix.ilsr_rankings(N, rankings), sr.rate(ballots, "plackett_luce").values, atol=1e-6)


def test_pot(rng):
    ot = pytest.importorskip("ot")
    a, b, M, reg = shares(rng.random(5)), shares(rng.random(7)), rng.random((5, 7)), 0.1
    found, exact = sr.transport(M, a, b, eps=reg, tol=1e-11), {"stopThr": 1e-14}
    assert_allclose(found.plan(), ot.sinkhorn(a, b, M, reg, method="sinkhorn_log", **exact), rtol=1e-8)
    assert found.cost == pytest.approx(ot.sinkhorn2(a, b, M, reg, **exact))
    assert found.value == pytest.approx(ot.solve(M, a, b, reg=reg).value)
    relaxed = ot.sinkhorn_unbalanced(a, b, M, reg, 0.5, reg_type="kl", **exact)
    assert_allclose(sr.transport(M, a, b, eps=reg, relax=0.5, tol=1e-11).plan(), relaxed, rtol=1e-8)
    x, y = rng.random((5, 2)), rng.random((7, 2))
    assert_allclose(sr.transport(sr.PointClouds(x, y), eps=reg).plan(), ot.bregman.empirical_sinkhorn(x, y, reg), 1e-5)
    xy, xx, yy = (sr.transport(sr.PointClouds(*pair), eps=reg).cost for pair in ((x, y), (x, x), (y, y)))
    assert ot.bregman.empirical_sinkhorn_divergence(x, y, reg) == pytest.approx(xy - (xx + yy) / 2, rel=1e-4)


def test_ipfn(rng):
    ipfn = pytest.importorskip("ipfn.ipfn").ipfn
    seed, other = rng.random((2, 3, 4, 5))
    ab, c = other.sum(axis=2), other.sum(axis=(0, 1))
    theirs = ipfn(seed.copy(), [ab, c], [[0, 1], [2]], convergence_rate=1e-12, rate_tolerance=0).iteration()
    assert_allclose(sr.rake(seed, {(0, 1): ab, 2: c}).table, theirs, rtol=1e-7)


def test_networkx_and_igraph(rng):
    nx, igraph = pytest.importorskip("networkx"), pytest.importorskip("igraph")
    G, reset = nx.gnp_random_graph(30, 0.08, seed=0, directed=True), rng.random(30)
    found = sr.pagerank(G, 0.7, dict(enumerate(reset)))
    theirs = nx.pagerank(G, alpha=0.7, personalization=dict(enumerate(reset)), tol=1e-14)
    assert_allclose(found.vector, [theirs[node] for node in found.labels], atol=1e-10)
    g = igraph.Graph.from_networkx(G)
    assert_allclose(sr.pagerank(g, 0.7, reset).vector, g.personalized_pagerank(damping=0.7, reset=reset), atol=1e-10)


def test_lap(rng):
    C = rng.random((20, 15))
    mates = pytest.importorskip("lap").lapjv(C, extend_cost=True, cost_limit=0.1)[1]
    assert_array_equal(tuple(sr.assignment(C, max_cost=0.1)), (np.flatnonzero(mates >= 0), mates[mates >= 0]))


def test_scipy(rng):
    C = rng.random((30, 30))
    found = sr.assignment(C)
    assert_array_equal((found.rows, found.cols), optimize.linear_sum_assignment(C))
    assert_array_equal((found.rows, found.cols), csgraph.min_weight_full_bipartite_matching(sparse.csr_array(C)))
    A = sparse.csr_array(C * (C < 0.05))
    size = np.count_nonzero(csgraph.maximum_bipartite_matching(A) >= 0)
    assert sr.max_matching(A).size == size == csgraph.structural_rank(A)
    count, labels = csgraph.connected_components(A, connection="strong")
    components = sr.strong_components(A)
    assert components.count == count == len(set(zip(labels, components.labels, strict=True)))
    (root,), vector = eigs(C, 1)
    assert sr.spectral_radius(C) == pytest.approx(root.real)
    assert_allclose(sr.perron(C).vector, shares(vector[:, 0].real))
    P = C / C.sum(axis=1, keepdims=True)
    assert_allclose(sr.stationary(P).vector, shares(eigs(P.T, 1)[1][:, 0].real))
    assert_allclose(sr.hitting_times(P, 0).vector[1:], np.linalg.solve(np.eye(29) - P[1:, 1:], np.ones(29)))
