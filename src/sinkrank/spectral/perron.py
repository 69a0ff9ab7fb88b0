"""``perron`` and ``spectral_radius``: the dominant eigenpair of a nonnegative matrix (Smith, sections 3 and 10)."""

from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.graph.structure.components import Components, components_of
from sinkrank.linalg.options import Goal, check_tol, step_limit
from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.matrix.labels import by_nodes
from sinkrank.matrix.machine import holding_threads
from sinkrank.spectral.problem import Perron, PerronProblem
from sinkrank.spectral.reducible import ROOT_ALONE, eigenvector_support, leading_components

METHODS = ("auto", "power", "squaring", "smith")
VECTOR_SLACK = 100  # the entries of the vector are accurate to this many times tol


@holding_threads
def perron(
    A: Any,
    *,
    side: str = "right",
    tol: float = 1e-12,
    method: str = "auto",
    log: bool = False,
    max_iter: int | None = None,
) -> Perron:
    """Return the largest eigenvalue of a nonnegative matrix, periodic or not, and its nonnegative eigenvector.

    Parameters
    ----------
    A : array-like, sparse matrix, frame, EdgeList or graph
        A square matrix with no negative entry.
    side : {"right", "left"}, default "right"
        Whether ``A @ vector`` or ``vector @ A`` is a multiple of the vector.
    tol : float, default 1e-12
        The Collatz-Wielandt ``bounds`` on the root agree to this, and each entry of the vector is accurate to
        ``100 * tol``, both relatively.
    method : {"auto", "power", "squaring", "smith"}, default "auto"
        ``"power"`` is the plain iteration, ``"squaring"`` squares the matrix until its columns agree, and ``"smith"``
        is max-balancing followed by Noda's iteration. ``"auto"`` starts with power steps, and changes to Arnoldi's
        method or Noda's iteration if they are slow.
    log : bool, default False
        Whether ``A`` holds the logs of the entries.
    max_iter : int, optional
        The most passes and solves to take.

    Returns
    -------
    Perron
        With ``value``, ``vector``, their logs, ``bounds``, ``iterations`` and ``labels``.

    Raises
    ------
    InputError
        If ``A`` is empty, is not square, or has an entry that is negative or not finite.
    NotUniqueError
        If ``A`` is reducible and has several such eigenvectors. It carries the strong ``components``.
    ConvergenceError
        If the accuracy is not reached. It carries the best ``result``.

    See Also
    --------
    spectral_radius, stationary, pagerank

    Notes
    -----
    An easy matrix costs a few passes over its entries, and a hard one a few eliminations.

    References
    ----------
    Noda, Note on the computation of the maximal eigenvalue of a non-negative irreducible matrix, Numerische
    Mathematik 17, 1971.

    Examples
    --------
    >>> perron([[1, 4], [1, 1]]).vector.round(6)
    array([0.666667, 0.333333])
    >>> round(perron([[0, 4], [1, 0]]).value, 9)
    2.0
    """
    check_tol(tol)
    check_choice("side", side, ("right", "left"))
    check_choice("method", method, METHODS)
    A, labels = by_nodes(A, "A")
    if not log and validation.is_column_major(A):
        matrix, is_left = validation.deferred(A.T, square=True, original=A), side == "right"
    else:
        matrix, is_left = (
            validation.logs(A, square=True) if log else validation.deferred(A, square=True),
            side == "left",
        )
    if matrix.shape[0] == 0:
        raise InputError("A is empty, so it has no eigenvalue")
    problem, goal = PerronProblem(matrix, is_left, log), Goal(tol, VECTOR_SLACK * tol, step_limit(max_iter))
    least = problem.least_entry() if isinstance(matrix, Dense) else 0
    if not least > 0:
        if not (log or least == 0):
            validation.nonnegative(matrix, keep_float32=True, original=A)
        if (components := components_of(matrix)).count > 1:
            return replace(_of_reducible(matrix, components, is_left, log, method, goal), labels=labels)
    found = problem.solve(method, goal)
    return found if labels is None else replace(found, labels=labels)


@holding_threads
def spectral_radius(A: Any) -> float:
    """Return the largest modulus of an eigenvalue of any square nonnegative matrix, to 1e-12 relatively.

    Parameters
    ----------
    A : array-like, sparse matrix, frame, EdgeList or graph
        A square matrix with no negative entry. It may be reducible.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If ``A`` is not square, or has an entry that is negative or not finite.

    Notes
    -----
    It costs one search for strong components, and ``perron`` on those whose row sums leave them a chance.

    Examples
    --------
    >>> spectral_radius([[2, 5], [0, 3]])
    3.0
    """
    A, _ = by_nodes(A, "A")
    matrix = validation.nonnegative(
        A.T if validation.is_column_major(A) else A, square=True, keep_float32=True, original=A
    )
    if matrix.shape[0] == 0:
        return 0.0
    components = components_of(matrix)
    if components.count == 1:
        return PerronProblem(matrix, False, False).solve("auto", ROOT_ALONE).value
    arcs = matrix.to_sparse()
    return max(
        [float(arcs.diagonal().max()), *(found.value for _, found in leading_components(arcs, components, False))]
    )


def _of_reducible(
    matrix: Matrix, components: Components, is_left: bool, is_log: bool, method: str, goal: Goal
) -> Perron:
    """Solve on the nodes where the eigenvector is positive. There the root is simple, and the usual bounds hold."""
    arcs = matrix.to_sparse().transposed() if is_left else matrix.to_sparse()
    support = eigenvector_support(arcs, components, is_log)
    found = PerronProblem(arcs.take(support, support), False, is_log).solve(method, goal)
    vector, log_vector = np.zeros(arcs.shape[0]), np.full(arcs.shape[0], -np.inf)
    vector[support], log_vector[support] = found.vector, found.log_vector
    return replace(found, vector=vector, log_vector=log_vector)
