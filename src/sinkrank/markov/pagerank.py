"""``pagerank``: the long run of a walk that follows arcs and now and then starts afresh.

With P the arcs' weights over their row sums (and rows of 0 for dangling nodes), d the damping and v the restart
distribution, PageRank is in proportion to the y with ``y = d y P + t v``, whatever t > 0 is. A sweep finds an x that
satisfies this, except that some arcs carry the previous x. So its residual is at most ``d |x - previous|`` in the
1-norm, and it is within 1 / (1 - d) times that of y. Scaling both to sum to 1 at most doubles their relative distance.

Each sweep takes for t what the one before did not pass on along arcs. That conserves the total, so that the sweeps
converge as quickly as the walk mixes, which is often far sooner than the damping alone would have it.
"""

from dataclasses import field
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.errors import ConvergenceError, InputError
from sinkrank.linalg.options import check_tol, plain_step_limit
from sinkrank.markov._off_diagonal import sparse_sums
from sinkrank.markov._restarts import RestartSweeps
from sinkrank.markov.states import state_weights
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.labels import Names, by_nodes, series_labels
from sinkrank.matrix.machine import holding_threads
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats, Labelled, max_by, result
from sinkrank.underflow import allow_underflow

UNIT = 2.0**-53  # the relative error of one rounding
OWN_ROUNDINGS = 12  # of each flow in a sweep, besides those of a long sum
RUN = 32  # terms of a sparse sum that are added plainly
FINAL_ROUNDINGS = 40  # in the total of the flows and the division by it
MAX_STALLED = 50  # sweeps in a row that bring no better bound


@result
class PageRank(Labelled, pagerank="vector"):
    """The share of its time that a random surfer spends at each node.

    Attributes
    ----------
    vector : ndarray
        The shares, which sum to 1, in the order of the input's rows or nodes.
    error_bound : float
        A proved bound on the sum of the absolute errors of ``vector``, rounding included.
    iterations : int
        The sweeps over the arcs.
    labels : tuple or None
        The names of the nodes, if the input had any.

    Examples
    --------
    >>> found = pagerank([[0, 1], [0, 0]], damping=0.5)
    >>> found.vector.round(6).tolist(), found.error_bound <= 1e-10
    ([0.4, 0.6], True)
    """

    vector: Floats
    error_bound: float
    iterations: int
    labels: Names | None = field(default=None, repr=False)


@allow_underflow
def pagerank(A: Any, damping: float = 0.85, personalization: Any = None, *, tol: float = 1e-10) -> PageRank:
    """Return the PageRank of each node of a weighted, directed graph.

    A surfer follows an arc with chance ``damping``, choosing in proportion to the weights, and otherwise restarts at a
    node drawn from ``personalization``. From a node with no arcs the surfer always restarts, as in NetworkX.

    Parameters
    ----------
    A : array-like, sparse matrix, frame, EdgeList or graph
        ``A[i, j]`` is the nonnegative weight of the arc from i to j. Loops count, and parallel arcs add up.
    damping : float, default 0.85
        The chance of following an arc: at least 0, and below 1.
    personalization : array-like, dict, Series or one node, optional
        Nonnegative weights of the nodes at which to restart, on any scale. A dict or a series goes by label, and a
        node that it leaves out gets 0. By default all nodes have the same weight.
    tol : float, default 1e-10
        The most that the absolute errors of the entries may add up to.

    Returns
    -------
    PageRank
        With ``vector``, ``error_bound``, ``iterations`` and ``labels``.

    Raises
    ------
    InputError
        If an argument is unusable, or ``tol`` is below ``6e-15 / (1 - damping) + 1e-14`` or so, where rounding allows
        no proof.
    ConvergenceError
        If ``damping`` is so near 1 that the sweeps would take many minutes. It carries the best result.

    See Also
    --------
    stationary : The long run with no restarts, and with a small relative error in every entry.

    Notes
    -----
    Each Gauss-Seidel sweep reads a transposed copy of the arcs once. A graph that mixes well takes one or two sweeps
    for each digit. Any other takes up to about ``2.3 / (1 - damping)`` for each.

    References
    ----------
    Page, Brin, Motwani and Winograd, The PageRank citation ranking: bringing order to the web, Stanford InfoLab, 1999.

    Examples
    --------
    >>> links = [[0, 1, 1], [0, 0, 1], [1, 0, 0]]
    >>> pagerank(links).vector.round(4)
    array([0.3878, 0.2148, 0.3974])
    >>> pagerank(links, personalization={1: 1}).vector.round(4)
    array([0.3267, 0.2889, 0.3844])
    """
    check_tol(tol)
    if not (isinstance(damping, Real) and 0 <= damping < 1):
        advice = "; for a walk that never restarts, use stationary" * (isinstance(damping, Real) and damping == 1)
        raise InputError(f"damping must be at least 0 and below 1, not {damping!r}{advice}")
    if tol < (least := 2 * _bound(0, OWN_ROUNDINGS, float(damping))):
        raise InputError(f"at a damping of {damping}, rounding allows no tol below {1.05 * least:.2g}, but it is {tol}")
    A, labels = by_nodes(A, "A")
    matrix = validation.unchecked(A, square=True)
    if matrix.shape[0] == 0:
        raise InputError("A has no nodes")
    return solve_pagerank(matrix, float(damping), _restart(personalization, matrix.shape[0], labels), tol, labels)


@holding_threads
def solve_pagerank(
    matrix: Matrix, damping: float, restart: Floats, tol: float, labels: Names | None = None
) -> PageRank:
    """As ``pagerank``, for a square matrix whose entries are yet to be checked, and options that have been."""
    n = matrix.shape[0]
    # A dense sum of n terms may be rounded n times. A sparse one is taken in runs, which are added with compensation.
    # Whichever would use up much of tol gives way to the next: sparse for dense, and single terms for runs.
    roundings: float = OWN_ROUNDINGS + 2 * n
    matrix, sums = _with_row_sums(matrix if 4 * _bound(0, roundings, damping) <= tol else matrix.to_sparse())
    scales = np.divide(damping, sums, out=sums, where=sums > 0)
    if isinstance(matrix, Dense):
        sweeps: _DenseSteps | RestartSweeps = _DenseSteps(matrix, scales, restart)
    else:
        is_exact = 4 * _bound(0, OWN_ROUNDINGS + RUN, damping) > tol
        sweeps = RestartSweeps(matrix, scales, restart, is_exact)
        roundings = OWN_ROUNDINGS + (0 if is_exact else RUN - 1) + 2 * n * n * UNIT

    restarting, best, last_gain = 1.0, np.inf, 0
    for steps in range(1, plain_step_limit(matrix.size) + 1):
        distance, total, stranded = sweeps.step(restarting)
        bound = _bound(distance / total, roundings, damping)
        if bound < best:
            best, last_gain = bound, steps
        if bound <= tol or (steps - last_gain > MAX_STALLED and distance < 1000 * roundings * UNIT * total):
            break
        restarting = (1 - damping) * total + damping * stranded
    found = PageRank(sweeps.flows / total, bound, steps, labels)
    if not bound <= tol:
        message = f"after {steps:,} sweeps the error is proved only to be below {bound:.2g}; lower damping or raise tol"
        raise ConvergenceError(message, result=found)
    return found


def _bound(change: float, roundings: float, damping: float) -> float:
    """The error of x over its total, after a sweep that changed x by this share of that total."""
    return 2.000001 * (damping * change + roundings * UNIT) / (1 - damping) + FINAL_ROUNDINGS * UNIT


class _DenseSteps:
    """Jacobi's steps, in which every arc carries the previous flow. They are used as ``RestartSweeps`` are."""

    def __init__(self, matrix: Dense, scales: Floats, restart: Floats) -> None:
        self._matrix, self._scales, self._restart = Operator(matrix), scales, restart
        self.flows = np.zeros(len(scales))

    def step(self, restarting: float) -> tuple[float, float, float]:
        before = self.flows
        with np.errstate(under="ignore"):
            arriving = self._matrix.products(None, before * self._scales)[1] if before.any() else 0
            self.flows = flows = arriving + restarting * self._restart
        return float(abs(flows - before).sum()), float(flows.sum()), float(flows[self._scales == 0].sum())


def _with_row_sums(matrix: Matrix) -> tuple[Matrix, Floats]:
    """Check the entries and add up each row, having scaled any rows whose sums are near the ends of the range."""
    with np.errstate(all="ignore"):
        if isinstance(matrix, Sparse):
            sums, diagonal, least, _ = sparse_sums(matrix)
            sums, least = np.add(sums, diagonal, out=sums), min(least, diagonal.min())
        else:
            operator = Operator(matrix)
            sums, least = operator.products(np.ones(matrix.shape[0]), None)[0], operator.smallest
        if least >= 0 and sums.max() < 1e200 and (sums.min() > 1e-200 or sums.min(where=sums > 0, initial=1) > 1e-200):
            return matrix, sums
        arcs = validation.nonnegative(matrix).to_sparse()
        tails = arcs.entry_rows()
        powers = np.frexp(max_by(tails, arcs.data, arcs.shape[0]).clip(min=0))[1]
        return _with_row_sums(arcs.with_data(np.ldexp(arcs.data, -powers[tails])))


def _restart(personalization: Any, n: int, labels: Names | None) -> Floats:
    if personalization is None:
        return np.full(n, 1 / n)
    if (index := series_labels(personalization)) and len(index) < n:
        if len(set(index)) < len(index):
            raise InputError("personalization gives a label more than once")
        personalization = dict(zip(index, personalization.tolist(), strict=True))
    weights = state_weights(personalization, n, labels, "personalization")
    if not weights.any():
        raise InputError("personalization gives every node a weight of 0, so there is nowhere to restart")
    with np.errstate(under="ignore"):
        weights = np.ldexp(weights, -np.frexp(weights.max())[1])
        shares: Floats = weights / weights.sum()
    return shares
