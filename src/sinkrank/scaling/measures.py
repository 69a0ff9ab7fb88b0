"""The quantities in Smith's theorem 3: how fast Sinkhorn's iteration contracts, and what its limit minimises."""

import math
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NoSolutionError
from sinkrank.graph.structure.max_flow import scaling_blocks
from sinkrank.linalg._vectors import dot
from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.matrix.edges import shaped
from sinkrank.matrix.labels import like
from sinkrank.results import Floats
from sinkrank.scaling._diameter import diameter
from sinkrank.scaling.balance import balance


def hilbert_distance(x: Any, y: Any) -> float:
    """Return Hilbert's projective distance, ``log(max(x / y) / min(x / y))``, which ignores a common factor.

    Parameters
    ----------
    x, y : array_like or sparse matrix
        Nonnegative vectors or matrices of one shape. Places where both are zero do not count.

    Returns
    -------
    float
        It is infinite if only one of the two is zero at some place.

    Raises
    ------
    InputError
        If the shapes differ, or an entry is negative or not finite.

    Notes
    -----
    It takes time linear in the entries.

    References
    ----------
    Birkhoff, "Extensions of Jentzsch's theorem" (1957).

    Examples
    --------
    >>> round(hilbert_distance([1, 2], [20, 10]), 6) == round(math.log(4), 6)
    True
    """
    first, second, everywhere = _on_support(x, y, "x", "y")
    if len(first) != len(everywhere) or not second.all():
        return math.inf
    return float(np.ptp(_log_ratios(first, second))) if len(first) else 0.0


def kl_divergence(p: Any, q: Any) -> float:
    """Return the Kullback-Leibler divergence, the sum of ``p * log(p / q)``, after scaling each to sum to 1.

    Among doubly stochastic matrices S, ``balance(A).matrix()`` has the least ``kl_divergence(S, A)``.

    Parameters
    ----------
    p, q : array_like or sparse matrix
        Nonnegative vectors or matrices of one shape.

    Returns
    -------
    float
        It is infinite if ``q`` is zero where ``p`` is not.

    Raises
    ------
    InputError
        If the shapes differ, an entry is negative or not finite, or either has no positive entry.

    Notes
    -----
    It takes time linear in the entries.

    References
    ----------
    Kullback and Leibler, "On information and sufficiency" (1951).

    Examples
    --------
    >>> round(kl_divergence([1, 0], [3, 3]), 6) == round(math.log(2), 6)
    True
    """
    first, second, everywhere = _on_support(p, q, "p", "q")
    if not (len(first) and len(everywhere)):
        raise InputError("p and q must each have a positive entry, to be scaled to sum to 1")
    if not second.all():
        return math.inf
    shares = _shares_of_largest(first)
    mean_log_ratio = dot(shares, _log_ratios(first, second)) / float(shares.sum())
    return max(mean_log_ratio - _log_total(first) + _log_total(everywhere), 0.0)


def contraction_ratio(A: Any) -> float:
    """Return Birkhoff's K: a product with ``A`` shrinks Hilbert distances by this factor, and a Sinkhorn step by K**2.

    Parameters
    ----------
    A : array_like or sparse matrix
        A nonnegative matrix of shape (m, n).

    Returns
    -------
    float
        From 0 to 1. It is 1 if ``A`` has a zero outside its empty rows and columns.

    Raises
    ------
    InputError
        If an entry is negative or not finite.

    Notes
    -----
    It takes O(m n min(m, n)) time at worst.

    References
    ----------
    Birkhoff, "Extensions of Jentzsch's theorem" (1957).

    Examples
    --------
    >>> round(contraction_ratio([[1, 4], [1, 1]]), 6)
    0.333333
    """
    matrix = validation.nonnegative(A)
    if not (isinstance(matrix, Dense) and validation.extremes(matrix)[0] > 0):
        entries = matrix.to_sparse()
        shape = np.count_nonzero(np.diff(entries.indptr)), np.count_nonzero(np.bincount(entries.indices))
        if entries.size != shape[0] * shape[1]:
            return 1.0
        matrix = Dense(entries.data.reshape(shape))
    if not matrix.size:
        return 0.0
    logs = np.log(matrix.array if matrix.shape[0] <= matrix.shape[1] else matrix.array.T)
    logs -= logs.mean(axis=0)
    radii = np.ptp(logs, axis=1)
    order = np.argsort(-radii)
    return math.tanh(diameter(np.ascontiguousarray(logs[order]), radii[order]) / 4)


def permanent_bounds(A: Any) -> tuple[float, float]:
    """Return bounds on the log of the permanent of a matrix.

    Parameters
    ----------
    A : array_like or sparse matrix
        A square nonnegative matrix.

    Returns
    -------
    lower, upper : float
        Both are ``-inf`` if the permanent is 0.

    Raises
    ------
    InputError
        If ``A`` is not square, or an entry is negative or not finite.

    Notes
    -----
    A doubly stochastic block of k rows has a permanent from ``k! / k**k`` (van der Waerden's bound) to 1, and the
    scaling factors carry that back to ``A``. The cost is that of one ``balance``.

    References
    ----------
    Linial, Samorodnitsky and Wigderson, "A deterministic strongly polynomial algorithm for matrix scaling and
    approximate permanents" (2000).

    Examples
    --------
    >>> [round(math.exp(bound), 6) for bound in permanent_bounds([[1, 1], [1, 1]])]
    [2.0, 4.0]
    """
    matrix = validation.nonnegative(A, square=True, keep_float32=True)
    if matrix.shape[0] == 0:
        return 0.0, 0.0
    try:
        sizes, counts = np.unique(np.bincount(scaling_blocks(matrix).row_labels), return_counts=True)
    except NoSolutionError:
        return -math.inf, -math.inf
    scaling = balance(A, limit=True)
    upper = -float(scaling.log_row.sum() + scaling.log_col.sum())
    deficit = sum(
        count * (size * math.log(size) - math.lgamma(size + 1)) for size, count in zip(sizes, counts, strict=True)
    )
    log_size = float(abs(scaling.log_row).max() + abs(scaling.log_col).max())
    doubt = matrix.shape[0] * (2 * scaling.residual + 1e-15 * (log_size + 1))
    return float(upper - deficit - doubt), upper + doubt


def _entries(values: Any, name: str) -> Matrix:
    values = shaped(values)
    if not (isinstance(values, np.ndarray) or validation.is_sparse(values)):
        values = validation.real_array(values, name)
    return validation.nonnegative(values.reshape(1, -1) if len(values.shape) == 1 else values, name)


def _on_support(first: Any, second: Any, first_name: str, second_name: str) -> tuple[Floats, Floats, Floats]:
    """The positive entries of the first, the second's entries at those places, and all its positive ones."""
    ours, theirs = _entries(first, first_name), _entries(like(second, first, second_name, first_name), second_name)
    if ours.shape != theirs.shape:
        raise InputError(
            f"{first_name} has shape {np.shape(shaped(first))} and {second_name} {np.shape(shaped(second))};"
            " they must agree"
        )
    if isinstance(ours, Dense) and isinstance(theirs, Dense):
        present = ... if validation.extremes(ours)[0] > 0 else ours.array > 0
        return ours.array[present].ravel(), theirs.array[present].ravel(), _positive(theirs)
    parts = ours.to_sparse(), theirs.to_sparse()
    if np.array_equal(parts[0].indptr, parts[1].indptr) and np.array_equal(parts[0].indices, parts[1].indices):
        return parts[0].data, parts[1].data, parts[1].data
    return (
        parts[0].data,
        np.append(parts[1].data, 0)[parts[1].find(parts[0].entry_rows(), parts[0].indices)],
        parts[1].data,
    )


def _positive(matrix: Dense) -> Floats:
    return matrix.array.ravel() if validation.extremes(matrix)[0] > 0 else matrix.array[matrix.array > 0]


def _log_ratios(first: Floats, second: Floats) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        ratios = first / second
    least, greatest = validation.extremes(Dense(ratios[None]))
    logs: Floats = (
        np.log(ratios, out=ratios) if least > 1e-300 and greatest < np.inf else np.log(first) - np.log(second)
    )
    return logs


def _log_total(values: Floats) -> float:
    return math.log(values.max()) + math.log(_shares_of_largest(values).sum())


def _shares_of_largest(values: Floats) -> Floats:
    with np.errstate(under="ignore"):
        shares: Floats = values / values.max()
    return shares
