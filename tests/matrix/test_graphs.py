"""Edge lists and the graphs of other libraries stand for their adjacency matrices."""

import pickle
import subprocess
import sys

import narwhals
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sinkrank as sr
from sinkrank.matrix import validation

nx = pytest.importorskip("networkx")
igraph = pytest.importorskip("igraph")

NAMES = ("d", "a", "c", "b")
P = sparse.coo_array(np.array([[0.25, 0.75, 0, 0], [0, 0.25, 0.5, 0.25], [0.5, 0, 0, 0.5], [0.25, 0, 0.75, 0]]))
FUNCTIONS = {
    "perron": lambda A: sr.perron(A, side="left").vector,
    "perron of logs": lambda A: sr.perron(A, log=True).vector,
    "spectral_radius": sr.spectral_radius,
    "stationary": lambda A: sr.stationary(A).vector,
    "balance": lambda A: sr.balance(A).matrix().toarray(),
    "balance of logs": lambda A: sr.balance(A, log=True).row,
    "permanent_bounds": sr.permanent_bounds,
    "kl_divergence": lambda A: sr.kl_divergence(A, 2 * P),
    "hilbert_distance": lambda A: sr.hilbert_distance(A, A),
    "pagerank": lambda A: sr.pagerank(A).vector,
    "min_cycle_mean": lambda A: sr.min_cycle_mean(A).potentials,
    "contraction_ratio": sr.contraction_ratio,
    "strong_components": lambda A: sr.strong_components(A).labels,
    "period": sr.period,
    "has_total_support": sr.has_total_support,
    "max_matching": lambda A: sr.max_matching(A).cols,
    "dulmage_mendelsohn": lambda A: sr.dulmage_mendelsohn(A).col_order,
    "assignment": lambda A: sr.assignment(A).cols,
    "hungarian_scaling": lambda A: sr.hungarian_scaling(A).log_row,
    "max_cycle_mean": lambda A: sr.max_cycle_mean(A).potentials,
    "max_balance": lambda A: sr.max_balance(A).potentials,
    "from_matrix": lambda A: sr.Comparisons.from_matrix(A).matrix().toarray(),
}


def as_edges():
    return sr.EdgeList([NAMES[i] for i in P.row], [NAMES[j] for j in P.col], P.data, nodes=NAMES)


def as_networkx():
    return nx.relabel_nodes(nx.from_scipy_sparse_array(P, create_using=nx.DiGraph), dict(enumerate(NAMES)))


def as_igraph():
    arcs = list(zip(P.row.tolist(), P.col.tolist(), strict=True))
    return igraph.Graph(4, arcs, directed=True, vertex_attrs={"name": NAMES}, edge_attrs={"weight": P.data.tolist()})


def matrix_of(graph):
    return validation.unchecked(graph).to_array()


@pytest.mark.parametrize("make", [as_edges, as_networkx, as_igraph])
def test_every_function_takes_a_graph_and_keeps_its_labels(make):
    graph = make()
    for name, call in FUNCTIONS.items():
        assert_allclose(call(graph), call(P), err_msg=name)
    assert sr.perron(graph).labels == sr.strong_components(graph).node_labels == NAMES
    assert sr.balance(graph).labels == sr.assignment(graph).labels == (NAMES, NAMES)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_loops_parallel_edges_and_missing_weights_are_read_as_networkx_reads_them(kind):
    rng = np.random.default_rng(0)
    graph = kind()
    graph.add_nodes_from([(0, 1), "alone", *rng.permutation(6).tolist()])
    for i, j, weight in rng.integers(0, 6, (40, 3)).tolist():
        graph.add_edge(i, j, **({"weight": weight} if weight else {}))
    graph.add_edge((0, 1), 2)
    expected = nx.to_numpy_array(graph)
    assert_array_equal(matrix_of(graph), expected)
    assert_array_equal(matrix_of(igraph.Graph.from_networkx(graph)), expected)
    assert_array_equal(matrix_of(sr.EdgeList.from_graph(graph, weight=None)), nx.to_numpy_array(graph, weight=None))
    view = graph.subgraph([4, 2, 1])
    assert_array_equal(matrix_of(view), nx.to_numpy_array(view))
    assert matrix_of(kind()).shape == matrix_of(igraph.Graph()).shape == (0, 0)


def test_parallel_arcs_add_up_as_entries_and_compete_as_weights():
    edges = sr.EdgeList([0, 0, 1], [1, 1, 0], [2, 6, 0])
    assert matrix_of(edges).tolist() == [[0, 8], [0, 0]]
    assert sr.max_cycle_mean(edges).mean == 3
    assert (sr.assignment(edges).total, sr.assignment(edges, maximize=True).total) == (2, 6)
    assert sr.is_irreducible(edges)  # an arc of weight 0 is still an arc
    with pytest.raises(sr.InputError, match="parallel arcs"):
        sr.perron(edges, log=True)


def test_whole_numbers_are_positions_and_anything_else_is_a_label():
    assert sr.EdgeList([3.0], [1.0]).labels == (0, 1, 2, 3)
    assert sr.EdgeList([3], [1], nodes=6).shape == (6, 6)
    assert sr.EdgeList([30], [10], nodes=np.array([10, 30])).tails.tolist() == [1]
    assert sr.EdgeList([-1], [5]).labels == (-1, 5)
    assert sr.EdgeList(pd.Series(["y"]), pd.Series(["x"], dtype="category")).labels == ("x", "y")
    assert sr.EdgeList([(0, 1), 1], ["1", 1]).labels == ((0, 1), 1, "1")
    assert sr.EdgeList([], []).shape == (0, 0)
    assert pickle.loads(pickle.dumps(as_edges())).labels == NAMES


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [0]), {}, "2 tails but 1 head"),
        ((np.eye(2), np.eye(2)), {}, "one node for each arc"),
        (([0], [1], [1, 2]), {}, "a number for each of 1 arc"),
        (([0], [1], [np.nan]), {}, r"weights\[0\] is nan"),
        (([0], [1], [1], ["soon"]), {}, "times must hold real numbers"),
        (([0], [1], [2**53 + 1]), {}, "cannot hold exactly"),
        (([0], [10**12]), {}, "union1d"),
        (([0], [np.nan]), {}, "lack an end"),
        ((["x"], [None]), {}, "lack an end"),
        (([0], [3]), {"nodes": 3}, "need from 4"),
        ((["x"], ["y"]), {"nodes": 2}, "whole numbers"),
        ((["x"], ["y"]), {"nodes": ["x"]}, "'y', which is not among"),
        ((["x"], ["x"]), {"nodes": ["x", "x"]}, "more than once"),
        (([[0]], [[1]]), {}, "must be labels"),
    ],
)
def test_bad_edge_lists(arguments, options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.EdgeList(*arguments, **options)


def test_an_attribute_that_was_named_must_be_there():
    for graph in as_networkx(), as_igraph():
        with pytest.raises(sr.InputError, match="attribute 'cost'"):
            sr.EdgeList.from_graph(graph, weight="cost")
        with pytest.raises(sr.InputError, match="from 'd' to 'd' has no attribute 'delay'"):
            sr.EdgeList.from_graph(graph, time="delay")


@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame, sparse.csr_array, sparse.csc_array, sparse.lil_array])
def test_pattern_functions_take_complex_matrices(form):
    A = form(np.array([[0, 1j, 0], [1 - 1j, 0, 0], [2, 0, 0]]))
    assert sr.strong_components(A).labels.tolist() == [1, 1, 0]
    assert sr.max_matching(A).size == 2


@pytest.mark.no_sanitizer
def test_neither_library_is_imported():
    code = (
        "import sys, sinkrank as sr; sr.perron(sr.EdgeList([0], [0])); print({'networkx', 'igraph'} & {*sys.modules})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_results_give_labelled_frames(backend):
    def table(found):
        return narwhals.from_native(found.to_frame(backend)).to_dict(as_series=False)

    edges = sr.EdgeList(["x", "y", "z"], ["y", "x", "x"], [4, 2, 1], [1, 2, 1])
    assert table(sr.strong_components(edges)) == {"node": ["x", "y", "z"], "component": [1, 1, 0]}
    assert table(sr.max_cycle_ratio(edges)) == {"node": ["x", "y"], "potential": [0, 2], "arc": [0, 1]}
    assert table(sr.max_balance([[0, 4], [2, 0]])) == {"node": [0, 1], "potential": [-0.5, 0.5]}
    frame = pd.DataFrame([[1, 0], [1, 1]], ["a", "b"], ["c", "d"])
    assert table(sr.max_matching(frame)) == {"row": ["a", "b"], "col": ["c", "d"]}
    sides = {"side": ["row", "row", "col", "col"], "name": ["a", "b", "c", "d"]}
    assert table(sr.dulmage_mendelsohn(frame)) == sides | {"block": [1, 0, 1, 0], "position": [1, 0, 1, 0]}
    assert table(sr.hungarian_scaling(frame)) == sides | {"log_factor": [0, 0, 0, 0]}
    assert len(table(sr.strong_components(sr.EdgeList([1], ["x"])))["node"]) == 2
    assert len(table(sr.max_balance(nx.grid_2d_graph(2, 3)))["node"]) == 6
