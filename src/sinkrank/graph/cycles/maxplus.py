"""What cycle means and max-balancing share: their input, and the way that dense input is made sparse.

Inside these modules each node has a *bias* x, as in policy iteration, under which an arc from i to j has the reduced
weight ``W[i, j] + x[j] - x[i]``. Biases are *feasible* at a level if no reduced weight exceeds it, and are a max-plus
eigenvector if each node also has an arc that attains it. The potentials that the user sees are -x.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sinkrank.errors import InputError
from sinkrank.graph.cycles import _pricing
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.edges import EdgeList, best_arcs
from sinkrank.matrix.rounding import refuse_rounded
from sinkrank.results import Floats, Ints

_SAFE_EXPONENT = 900  # sums along any path neither overflow nor become subnormal
_FEW_NODES = 128
_MAX_PRICING_ROUNDS = 24

_Solution = TypeVar("_Solution")


def check_weights(W: Any, sign: float = 1) -> tuple[Matrix, float, int]:
    """Check ``W``. Return ``sign * W`` divided by a power of two, its greatest weight (or -inf), and that power."""
    W = best_arcs(W, sign) if isinstance(W, EdgeList) else W
    matrix = validation.unchecked(W, "W", square=True, absent=-sign * np.inf)
    validation.refuse_repeats(W, matrix, "W")
    least, greatest = validation.extremes(matrix)
    if not (least > -np.inf and greatest < np.inf):  # finite weights need no second reading
        matrix = validation.weights(matrix, "W", -sign * np.inf)
    if sign < 0:
        matrix = Dense(-matrix.array, -np.inf) if isinstance(matrix, Dense) else matrix.with_data(-matrix.data)
        least, greatest = -greatest, -least
    if greatest == -np.inf:
        return matrix, greatest, 0
    values = matrix.array if isinstance(matrix, Dense) else matrix.data
    if least == -np.inf:
        least = _pricing.least_finite(values.ravel())
    size = max(-least, greatest)
    if size >= validation.EXACT_BELOW:
        refuse_rounded(W, "W")
    if size == 0 or 2.0**-_SAFE_EXPONENT < size < 2.0**_SAFE_EXPONENT:
        return matrix, greatest, 0
    power = 1024 - _SAFE_EXPONENT if size > 1 else -_SAFE_EXPONENT
    with np.errstate(under="ignore"):
        divided = np.ldexp(values, -power)
    if len(lost := values[np.ldexp(divided, power) != values]):
        raise InputError(
            f"W has weights as large as {size:.3g} and as small as {abs(lost[0]):.3g} in magnitude, too wide a range "
            "to add up in float64; mark an absent arc with {-sign * np.inf}, or round the smallest weights to 0"
        )
    scaled = Dense(divided, -np.inf) if isinstance(matrix, Dense) else matrix.with_data(divided)
    return scaled, greatest * 2.0**-power, power


def in_given_units(potentials: Floats, power: int) -> Floats:
    """Undo the division by a power of two that ``check_weights`` made."""
    if power > 0 and np.abs(potentials).max() >= 2.0 ** (1024 - power):
        raise InputError("W is so large that its potentials overflow float64; divide it by a constant")
    return np.ldexp(potentials, power) if power else potentials


def is_swamped(deepest: float, n: int, typical: float) -> bool:
    """Whether arcs such as -1e30 have sunk some nodes so far that rounding may hide the cycles among them."""
    return deepest > 1024 * n * typical


def mean_of(weights: Floats) -> float:
    """The mean, from an exact sum. A second one recovers what the division rounded away."""
    terms = weights.tolist()
    rough = math.fsum(terms) / len(terms)
    return rough + math.fsum(terms + [-rough] * len(terms)) / len(terms)


def reduced_weights(graph: Sparse, tails: Ints, biases: Floats) -> Floats:
    """The weight of each arc under the biases. ``tails`` is ``graph.entry_rows()``."""
    weights: Floats = graph.data + (biases.take(graph.indices) - biases.take(tails))
    return weights


def solve_on_few_arcs(
    matrix: Matrix,
    solve: Callable[[Sparse], _Solution],
    price: Callable[[Floats, Sparse, _Solution], tuple[Ints, Ints]],
    *,
    by_column: bool,
) -> _Solution:
    """Solve a dense problem on each node's few best arcs, adding those that ``price`` finds would change the answer.

    This is column generation. ``price`` returns tails and heads. The first choice has each node's best outgoing arcs,
    its best incoming ones if ``by_column``, and two trees that make it strongly connected. All the arcs are used if the
    matrix is sparse, small or reducible, or if the choice does not settle.
    """
    n = matrix.shape[0]
    if isinstance(matrix, Sparse) or n <= _FEW_NODES:
        return solve(matrix.to_sparse())
    array, nodes = matrix.array, np.arange(1, n, dtype=np.int32)
    before, after = _pricing.search_tree(array, False)[1:], _pricing.search_tree(array, True)[1:]
    if before.min() < 0 or after.min() < 0:
        return solve(matrix.to_sparse())
    tails, heads = _pricing.arcs_above(array, np.zeros(n), -np.inf, by_column)
    graph = _subgraph(array, [tails, before, nodes], [heads, nodes, after])
    for _ in range(_MAX_PRICING_ROUNDS):
        solution = solve(graph)
        tails, heads = price(array, graph, solution)
        if not len(tails):
            return solution
        larger = _subgraph(array, [tails, graph.entry_rows()], [heads, graph.indices])
        if larger.size == graph.size:  # the worst offenders were in the solution already, so they are rounding
            return solution
        graph = larger
    return solve(matrix.to_sparse())


def _subgraph(array: Floats, tails: list[Ints], heads: list[Ints]) -> Sparse:
    n = len(array)
    pattern = Sparse.from_triples(np.concatenate(tails), np.concatenate(heads), np.ones(sum(map(len, tails))), (n, n))
    return pattern.with_data(array[pattern.entry_rows(), pattern.indices])
