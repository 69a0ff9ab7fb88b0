"""``perron`` and ``spectral_radius``: the dominant eigenpair of a nonnegative matrix (Smith, sections 3 and 10)."""

from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.graph.structure.components import components_of, require_irreducible
from sinkrank.matrix import Dense
from sinkrank.matrix import validation
from sinkrank.matrix._operator import Operator
from sinkrank.results import max_by
from sinkrank.linalg.options import Goal, check_tol, step_limit
from sinkrank.spectral.problem import Perron, PerronProblem

METHODS = ("auto", "power", "squaring", "smith")
VECTOR_SLACK = 100  # the entries of the vector are accurate to this many times tol
ROOT_ALONE = Goal(1e-12, None)


def perron(
    A: Any,
    *,
    side: str = "right",
    tol: float = 1e-12,
    method: str = "auto",
    log: bool = False,
    max_iter: int | None = None,
) -> Perron:
    """Return the largest eigenvalue of an irreducible nonnegative matrix, periodic or not, and its eigenvector.

    The Collatz-Wielandt ``bounds`` agree to ``tol``, and each entry of the vector is accurate to ``100 * tol``, both
    relatively. With ``log=True``, ``A`` holds the logs of the entries. ``method`` is ``"auto"``, ``"power"`` (the plain
    iteration), ``"squaring"`` or ``"smith"`` (max-balancing, then Noda's iteration). An easy matrix costs a few passes
    over its entries, and a hard one a few eliminations. A reducible one raises ``NotUniqueError``.

    >>> perron([[1, 4], [1, 1]]).vector.round(6)
    array([0.666667, 0.333333])
    >>> round(perron([[0, 4], [1, 0]]).value, 9)
    2.0
    """
    check_tol(tol)
    check_choice("side", side, ("right", "left"))
    check_choice("method", method, METHODS)
    if not log and validation.is_column_major(A):
        matrix, is_left = validation.deferred(A.T, square=True, original=A), side == "right"
    else:
        matrix, is_left = validation.logs(A, square=True) if log else validation.deferred(A, square=True), side == "left"
    if matrix.shape[0] == 0:
        raise InputError("A is empty, so it has no eigenvalue")
    problem = PerronProblem(matrix, is_left, log)
    if not problem.is_positive():
        if not log and isinstance(matrix, Dense):
            validation.nonnegative(matrix, keep_float32=True, original=A)
        if components_of(matrix).count > 1:
            require_irreducible(validation.logs(A) if log else validation.nonnegative(A), "A")
    return problem.solve(method, Goal(tol, VECTOR_SLACK * tol, step_limit(max_iter)))


def spectral_radius(A: Any) -> float:
    """Return the largest modulus of an eigenvalue of any square nonnegative matrix, to 1e-12 relatively.

    It costs one search for strong components, and ``perron`` on those whose row sums leave them a chance.

    >>> spectral_radius([[2, 5], [0, 3]])
    3.0
    """
    matrix = validation.nonnegative(A.T if validation.is_column_major(A) else A, square=True, keep_float32=True, original=A)
    if matrix.shape[0] == 0:
        return 0.0
    components = components_of(matrix)
    if components.count == 1:
        return PerronProblem(matrix, False, False).solve("auto", ROOT_ALONE).value
    arcs, labels = matrix.to_sparse(), components.labels
    arcs = arcs.where(labels[arcs.entry_rows()] == labels[arcs.indices])
    radius = float(arcs.diagonal().max())
    ceilings = max_by(labels, Operator(arcs).sums()[0], components.count)
    order = np.argsort(-ceilings)
    for nodes, block in arcs.diagonal_blocks(order.argsort()[labels]):
        if ceilings[labels[nodes[0]]] <= radius * (1 + 1e-13):
            break
        radius = max(radius, PerronProblem(block, False, False).solve("auto", ROOT_ALONE).value)
    return radius
