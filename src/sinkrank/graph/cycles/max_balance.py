"""Max-balancing: the potentials under which the heaviest arcs into and out of every set of nodes are equal.

Source: Schneider and Schneider, Max-balancing weighted directed graphs and matrix scaling, Mathematics of Operations
Research 16, 1991.
"""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.graph.cycles import _parametric, _potentials, _pricing
from sinkrank.graph.cycles.cycle_mean import solve_sparse
from sinkrank.graph.cycles.maxplus import check_weights, in_given_units, reduced_weights, solve_on_few_arcs
from sinkrank.graph.structure.components import components_of, require_irreducible
from sinkrank.matrix import Sparse
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.results import Floats, Ints, Labelled, result

_PASSES_PER_RUN = 16  # a run of parametric paths may scan each arc this many times,
_NODES_PER_MERGE = 64  # and then the arcs of this many typical nodes for each node that it merges
_STALLED = 0.9  # the share of the nodes left by a run that was too short to be of use
_SMALL_GRAPH = 4000  # arcs
_ROUNDING = 4 * np.finfo(np.float64).eps


@result
class MaxBalance(Labelled, potential="potentials"):
    """The potentials that max-balance a graph. ``to_frame`` gives a line for each node.

    Attributes
    ----------
    potentials : ndarray of float
        The numbers ``p``, with mean 0, for which ``W[i, j] + p[i] - p[j]`` is max-balanced.
    labels : tuple or None
        The labels of the nodes, if the input was a frame or a graph.

    Examples
    --------
    >>> max_balance([[0, 4], [2, 0]])
    MaxBalance(potentials=[-0.5, 0.5])
    """

    potentials: Floats
    labels: Names | None = field(default=None, repr=False)


def max_balance(W: Any) -> MaxBalance:
    """Find p such that ``W[i, j] + p[i] - p[j]`` has equal maxima into and out of every subset of the nodes.

    Parameters
    ----------
    W : matrix or graph
        ``W[i, j]`` is the weight of the arc from i to j. An absent arc is ``-inf``, or an entry that a sparse matrix
        does not store; zero is a weight. The diagonal plays no part, and of parallel arcs the heaviest counts.

    Returns
    -------
    MaxBalance
        The ``potentials``, which are unique up to a constant.

    Raises
    ------
    NotUniqueError
        If the graph is not strongly connected. It holds the ``components``.
    InputError
        If ``W`` is not square, has a NaN or ``inf``, or is a sparse matrix that stores an entry twice.

    Notes
    -----
    Contracts best cycles, which it finds by parametric longest paths. That typically takes a few dozen passes over
    the arcs, and at worst polynomial time.

    References
    ----------
    Schneider and Schneider, Max-balancing weighted directed graphs and matrix scaling, Mathematics of Operations
    Research 16, 1991.

    Examples
    --------
    >>> W = np.array([[0, 7, -np.inf], [1, 0, 0], [-np.inf, 2, 0]])
    >>> p = max_balance(W).potentials
    >>> (W + p[:, None] - p).round(9).tolist()
    [[0.0, 4.0, -inf], [4.0, 0.0, 1.0], [-inf, 1.0, 0.0]]
    """
    W, labels = by_nodes(W, "W")
    matrix, _, power = check_weights(W)
    n = matrix.shape[0]
    if n <= 1:
        return MaxBalance(np.zeros(n), labels)
    biases = solve_on_few_arcs(matrix, _balance_sparse, _price, by_column=True)
    return MaxBalance(in_given_units(biases.sum() / n - biases, power), labels)


def _balance_sparse(graph: Sparse) -> Floats:
    """Contract the graph to one node. Return the biases that the contractions fix.

    Parametric paths slow down when they grow long, as each pivot then moves a large subtree. So their runs are cut
    short, and alternate with a step that leaves no long tight paths. Where the cycles themselves are long, a short
    run only builds paths and loses them, so the next is given twice as long.
    """
    require_irreducible(graph, "W")
    steps: list[tuple[Ints, Floats]] = []
    count = graph.shape[0]
    is_parametric = graph.size < _SMALL_GRAPH
    passes = _PASSES_PER_RUN
    while count > 1:
        if is_parametric:
            count, labels, biases = _contract_by_parametric_paths(graph, passes)
            if count > _STALLED * graph.shape[0]:
                passes *= 2
        else:
            count, labels, biases = _contract_best_cycles(graph)
        steps.append((labels, biases))
        is_parametric = not is_parametric
        if count > 1:
            graph = Sparse.from_triples(*_potentials.quotient(graph, labels, count, biases), (count, count))
    total = steps.pop()[1]
    for labels, biases in reversed(steps):
        total = biases + total.take(labels)
    return total


def _contract_by_parametric_paths(graph: Sparse, passes: int) -> tuple[int, Ints, Floats]:
    budget = passes * max(graph.size, _SMALL_GRAPH)
    credit = _NODES_PER_MERGE * graph.size // graph.shape[0]
    return _parametric.contract_cycles(graph, graph.transposed(), budget, credit)


def _contract_best_cycles(graph: Sparse) -> tuple[int, Ints, Floats]:
    """Schneider and Schneider's step, for all cycles that tie for the best mean.

    The biases lie halfway between the right and left eigenvectors. An arc is then tight only if it leads both
    towards and away from the best cycle.
    """
    graph = graph.without_diagonal()
    mean, cycle, right = solve_sparse(graph)
    left = _potentials.eigenvector(graph, cycle, mean, -right)
    biases, tails = (right - left) / 2, graph.entry_rows()
    rounding = _ROUNDING * (np.abs(right) + np.abs(left) + abs(mean))
    is_tight = reduced_weights(graph, tails, biases) >= mean - (rounding.take(tails) + rounding.take(graph.indices))
    successor = np.full(len(biases), -1, np.int32)
    successor[cycle] = np.roll(cycle, -1)
    parts = components_of(graph.where(is_tight | (successor.take(tails) == graph.indices)))
    return parts.count, parts.labels, biases


def _price(array: Floats, graph: Sparse, biases: Floats) -> tuple[Ints, Ints]:
    """An arc changes nothing if it weighs no more than the level at which its ends were contracted together.

    In a max-balanced graph each arc lies on a cycle of arcs at least as heavy, so direction does not affect that level.
    """
    tails = graph.entry_rows()
    order, gaps = _pricing.bottlenecks(len(biases), tails, graph.indices, reduced_weights(graph, tails, biases))
    return _pricing.arcs_above(array, biases, 0.0, True, order, gaps)
