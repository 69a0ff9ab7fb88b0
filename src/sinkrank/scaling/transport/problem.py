"""``transport``: entropic optimal transport between two sets of weights, balanced or not."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, counted
from sinkrank.graph.structure.max_flow import scaling_blocks
from sinkrank.linalg.options import MARGIN, check_tol
from sinkrank.matrix import Dense, validation
from sinkrank.matrix._native import HeldThreads
from sinkrank.matrix.labels import Labels, in_order_of, labels_of
from sinkrank.results import Floats, result
from sinkrank.scaling.entropic import Entropic, log_products
from sinkrank.scaling.scores import Distances
from sinkrank.scaling.stacks import AT_ONCE, in_member, solve_easy_members
from sinkrank.scaling.transport.clouds import PointClouds
from sinkrank.scaling.transport.coarse import coarse_start
from sinkrank.scaling.transport.plans import Costs, CostTable, Transport, stacked

ROUGH_ENOUGH = 1e-4  # a tolerance at which every pass may be in single precision
FAINT = 1e-10  # a share of its weight, below which a point's potential may rest on those of negligible points
FAINTEST_COSTS = 1e-10  # over eps
ROUNDING = 4e-15  # of a potential over eps


def transport(
    M: Any, a: Any = None, b: Any = None, *, eps: float, relax: float | None = None, tol: float = 1e-6
) -> Transport:
    """Find the plan P that moves the weights ``a`` to ``b`` with the least ``sum(P * M) + eps * KL(P | a b')``.

    Parameters
    ----------
    M : array_like or PointClouds
        The costs, of shape (m, n) or a stack of those. ``inf`` forbids a pair. float32 is not copied.
    a, b : array_like, optional
        Nonnegative weights for the rows and the columns, with equal totals. By default they are even, with the other
        side's total or else 1. For a stack they may have a row for each matrix.
    eps : float
        The regularisation, in the unit of the costs. It may be from 1e-12 to 1e10 times the largest.
    relax : float, optional
        Let the plan's sums differ from the weights, at a price of ``relax`` times the KL divergence of each.
    tol : float
        The largest relative error in any row's or column's sum.

    Returns
    -------
    Transport

    Raises
    ------
    InputError
        If the totals differ without ``relax``, or a cost is NaN or ``-inf``.
    NoSolutionError
        If forbidden pairs leave no plan.
    ConvergenceError
        If the sums cannot be made that accurate.

    Notes
    -----
    A step is one pass over the costs, and a usual ``eps`` takes ten to thirty. Point clouds take memory in proportion
    to the points. A very small ``eps`` is reached in stages, by Newton's method on the entries that are not negligible.

    References
    ----------
    Cuturi, "Sinkhorn distances" (2013). Chizat, Peyré, Schmitzer and Vialard, "Scaling algorithms for unbalanced
    optimal transport problems" (2018).

    Examples
    --------
    >>> found = transport([[0, 1], [1, 0]], [0.7, 0.3], [0.4, 0.6], eps=0.01)
    >>> found.plan().round(3).tolist(), round(found.cost, 3)
    ([[0.4, 0.3], [0.0, 0.3]], 0.3)
    """
    check_tol(tol)
    eps, relax = _positive(eps, "eps"), math.inf if relax in (None, math.inf) else _positive(relax, "relax")
    if validation.is_sparse(M):
        raise InputError("M is sparse, where an absent cost could mean 0 or no route; give an array, with inf for none")
    labels = M.labels if isinstance(M, PointClouds) else labels_of(M)
    a, b = _in_order(a, b, labels)
    if isinstance(M, PointClouds):
        with HeldThreads():
            return replace(_solved(M, *_weights(a, b, M.shape, relax, tol), eps, relax, tol), labels=labels)
    table = validation.real_array(M, "M", keep_float32=True)
    if table.ndim not in (2, 3) or not table.size:
        raise InputError(f"M must be a matrix of costs, a stack of them or PointClouds, but its shape is {table.shape}")
    if table.ndim == 3:
        return _of_stack(table, a, b, eps, relax, tol)
    return replace(_solved(CostTable(table), *_weights(a, b, table.shape, relax, tol), eps, relax, tol), labels=labels)


@result
class Divergence:
    """The Sinkhorn divergence of two clouds.

    Attributes
    ----------
    value : float
    between : Transport
        The transport from ``x`` to ``y``.

    Examples
    --------
    >>> round(sinkhorn_divergence([0.0, 1.0], [0.0, 1.0], eps=0.1).value, 9)
    0.0
    """

    value: float
    between: Transport
    _within_x: Transport

    def gradient(self) -> Any:
        """Return the gradient of the value with respect to ``x``, in its shape, for two passes over the pairs."""
        return self.between.gradient() - self._within_x.gradient()

    def __repr__(self) -> str:
        return f"Divergence(value={self.value!r})"


def sinkhorn_divergence(
    x: Any, y: Any, a: Any = None, b: Any = None, *, eps: float, tol: float = 1e-6, metric: str = "sqeuclidean"
) -> Divergence:
    """Measure how far apart two weighted clouds are: ``T(x, y) - T(x, x) / 2 - T(y, y) / 2``.

    T is the ``value`` of ``transport``. Unlike T, the divergence is 0 for equal clouds, so it makes a good loss.

    Parameters
    ----------
    x, y, metric
        As for ``PointClouds``.
    a, b, eps, tol
        As for ``transport``, which raises the same errors.

    Returns
    -------
    Divergence

    Notes
    -----
    It costs about twice as much as one transport.

    References
    ----------
    Feydy et al., "Interpolating between optimal transport and MMD using Sinkhorn divergences" (2019).

    Examples
    --------
    >>> found = sinkhorn_divergence([[0.0, 0.0]], [[3.0, 4.0]], eps=0.1)
    >>> round(found.value, 6), found.gradient().round(6).tolist()
    (25.0, [[-6.0, -8.0]])
    """
    check_tol(tol)
    clouds, eps = PointClouds(x, y, metric), _positive(eps, "eps")
    a, b = _weights(*_in_order(a, b, clouds.labels), clouds.shape, math.inf, tol)
    between = _solved(clouds, a, b, eps, math.inf, tol)
    of_x, of_y = (
        _solved(PointClouds(side, side, metric), weights, weights, eps, math.inf, tol, is_symmetric=True)
        for side, weights in ((x, a), (y, b))
    )
    return Divergence(between.value - (of_x.value + of_y.value) / 2, replace(between, labels=clouds.labels), of_x)


def _solved(
    costs: Costs, a: Floats, b: Floats, eps: float, relax: float, tol: float, *, is_symmetric: bool = False
) -> Transport:
    rows, cols = (slice(None) if weights.all() else np.flatnonzero(weights) for weights in (a, b))
    scores, softness = costs.scores(rows, cols), eps / relax
    least, greatest = scores.extremes()
    if max(-least, greatest) > validation.MAX_LOG * eps:
        raise InputError(
            f"eps={eps:g} is below {1 / validation.MAX_LOG:g} of the largest cost, where rounding would decide the"
            " plan; use assignment for an exact one, and inf to forbid a pair"
        )
    if 0 < max(-least, greatest) < FAINTEST_COSTS * eps:
        raise InputError(
            f"eps={eps:g} is over {1 / FAINTEST_COSTS:g} times the largest cost, which rounding would bury"
        )
    if isinstance(costs, CostTable) and costs.has_forbidden and not softness:
        scaling_blocks(Dense(costs.table, math.inf).take(np.flatnonzero(a), np.flatnonzero(b)), a[rows], b[cols])
    solver = Entropic(scores, a[rows], b[cols], is_symmetric=is_symmetric)
    rounding = ROUNDING * softness  # the targets depend on the potentials times the softness
    goal = min(tol, _tol_for_value(tol, greatest - least, eps) + 10 * rounding)
    start = (
        coarse_start(scores, a[rows], b[cols], eps, softness, is_symmetric) if isinstance(scores, Distances) else None
    )
    if start is not None and tol >= ROUGH_ENOUGH:
        scores.room = 0  # too few passes remain to repay storing the kernel
    if not solver.solve(-1 / eps, (least, greatest), softness, MARGIN * goal, start):
        raise ConvergenceError(
            f"the sums were not accurate to {tol:g} after {counted(solver.steps, 'step')}; the residual is"
            f" {solver.residual:.3g}. Raise tol or eps"
        )
    f, g = np.full(len(a), np.nan), np.full(len(b), np.nan)
    f[rows], g[cols] = solver.potentials()
    value = _dual_value(f[rows], g[cols], a[rows], b[cols], softness) - solver.excess_mass
    allowed = tol / 10 if 1e-10 < eps < 1e10 else 0  # the costs must be within the range of single precision
    cost = float((solver.row * solver.kernel.weighted_products(solver.col, allowed)).sum())
    (row_offsets, row), (col_offsets, col) = np.zeros((2, len(a))), np.zeros((2, len(b)))
    row_offsets[rows], col_offsets[cols], row[rows], col[cols] = *solver.offsets, solver.row, solver.col
    _fill_in(costs, eps, softness, (f, g), (a, b))
    residual = solver.residual * (1 + solver.residual * (softness > 0)) + rounding  # a relaxed step's is first-order
    plan = costs, row_offsets, col_offsets, row, col
    return Transport(cost, eps * value, eps * f, eps * g, residual, solver.steps, eps, *plan)


def _tol_for_value(tol: float, spread: float, eps: float) -> float:
    """An error in the plan's mass puts eps times as much in the value. Where eps is large, digits come cheaply."""
    return min(tol, max(tol * spread / eps, 1e-13))


def _dual_value(f: Floats, g: Floats, a: Floats, b: Floats, softness: float) -> Any:
    """The value over eps, from the potentials over eps. Its error is the square of theirs."""
    sides = [(a, f), (b, g)]
    if softness:
        gains = sum((weights * -np.expm1(-softness * side)).sum(axis=-1) for weights, side in sides) / softness
    else:
        gains = sum((weights * side).sum(axis=-1) for weights, side in sides)
    with np.errstate(under="ignore"):
        mass = (a * np.exp(-softness * f)).sum(axis=-1)
    value = gains - mass + a.sum(axis=-1) * b.sum(axis=-1)
    return value if value.ndim else float(value)


def _fill_in(
    costs: Costs, eps: float, softness: float, potentials: tuple[Floats, Floats], weights: tuple[Floats, Floats]
) -> None:
    """Give a point that sends next to nothing the potential that the other side implies for it."""
    is_settled = [softness * side < -math.log(FAINT) for side in potentials]
    for own, other in (0, 1), (1, 0):
        if not is_settled[own].all():
            unknown, known = np.flatnonzero(~is_settled[own]), np.flatnonzero(weights[other])
            scores = costs.scores(known, unknown) if own else costs.scores(unknown, known)
            logs = potentials[other][known] + np.log(weights[other][known])
            potentials[own][unknown] = -log_products(scores, -1 / eps, logs, own) / (1 + softness)


def _of_stack(table: Any, a: Any, b: Any, eps: float, relax: float, tol: float) -> Transport:
    count, m, n = table.shape
    given = [
        None if w is None else validation.real_array(w, name, keep_float32=True) for w, name in ((a, "a"), (b, "b"))
    ]
    for weights, name in zip(given, "ab", strict=True):
        if weights is not None and weights.ndim == 2 and len(weights) != count:
            raise InputError(f"{name} has {counted(len(weights), 'row')}, but the stack has {count:,} matrices")
    found = stacked(table, eps)
    if relax == math.inf and all(weights is None or weights.ndim < 2 for weights in given):
        a, b = _weights(given[0], given[1], (m, n), relax, tol)
        size = max(1, AT_ONCE // (20 * m * n))
        for first in range(0, count if a.all() and b.all() else 0, size):
            _solve_together(found, slice(first, first + size), table, a, b, eps, tol)
    for k in np.flatnonzero(found.residual == np.inf).tolist():
        with in_member(k):
            a, b = (w[k] if w is not None and w.ndim == 2 else w for w in given)
            found._put(k, _solved(CostTable(table[k]), *_weights(a, b, (m, n), relax, tol), eps, relax, tol))
    return found


def _solve_together(found: Transport, part: slice, table: Any, a: Floats, b: Floats, eps: float, tol: float) -> None:
    costs = table[part]
    with np.errstate(all="ignore"):
        spreads = np.ptp(costs, axis=(1, 2))
        tol = _tol_for_value(tol, float(spreads.min()), eps)
        kernels = np.exp(np.multiply(costs, -1 / eps, dtype=costs.dtype if tol >= ROUGH_ENOUGH else np.float64))
        row, col, log_row, log_col, residuals, steps = solve_easy_members(
            kernels, False, (a, b), MARGIN * tol, math.inf
        )
        # The least kernel entries that single precision holds in full are about exp(-87).
        residuals[kernels.min(axis=(1, 2)) < np.finfo(kernels.dtype).tiny] = np.inf
        residuals[abs(costs[:, 0, 0]) + spreads < FAINTEST_COSTS * eps] = np.inf
        kernels *= costs
        cost = np.einsum("km,km->k", row, (kernels @ col.astype(kernels.dtype)[:, :, None])[:, :, 0])
        f, g = log_row - np.log(a), log_col - np.log(b)
        value = eps * _dual_value(f, g, a, b, 0)
    found._put(part, Transport(cost, value, eps * f, eps * g, residuals, steps, eps, costs, 0 * f, 0 * g, row, col))


def _in_order(a: Any, b: Any, labels: Labels | None) -> tuple[Any, Any]:
    rows, cols = labels or (None, None)
    return in_order_of(a, rows, "a", "the rows of the plan"), in_order_of(b, cols, "b", "the columns of the plan")


def _positive(value: Any, name: str) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def _weights(a: Any, b: Any, shape: tuple[int, ...], relax: float, tol: float) -> tuple[Floats, Floats]:
    """Both sides' weights. Totals that differ by rounding are made to agree."""
    given = [None if w is None else _side(w, name, size) for w, name, size in zip((a, b), "ab", shape, strict=True)]
    totals = [float(w.sum()) for w in given if w is not None]
    total = totals[0] if totals and relax == math.inf else 1.0
    first, second = (np.full(size, total / size) if w is None else w for w, size in zip(given, shape, strict=True))
    if len(totals) < 2 or relax < math.inf:
        return first, second
    rounding = validation.rounding_of_sum(a, shape[0]) + validation.rounding_of_sum(b, shape[1])
    if abs(totals[0] - totals[1]) > max((1 - MARGIN) / 2 * tol, 1e-15, rounding) * max(totals):
        raise InputError(
            f"a totals {totals[0]:.15g} and b totals {totals[1]:.15g}, but they must be equal; divide each by its"
            " total, or give relax= for unbalanced transport"
        )
    return first, second * (totals[0] / totals[1])


def _side(values: Any, name: str, size: int) -> Floats:
    weights = validation.real_array(values, name)
    if weights.shape != (size,):
        raise InputError(f"{name} must have {counted(size, 'weight')}, but its shape is {weights.shape}")
    if not (is_fine := (weights >= 0) & (weights < 1e100)).all():
        raise InputError(f"{name}[{is_fine.argmin()}] is {weights[~is_fine][0]}, but weights must be from 0 to 1e100")
    if not weights.any():
        raise InputError(f"{name} is all zeros, so there is nothing to move")
    return np.where(weights < 1e-100 * weights.max(), 0, weights)
