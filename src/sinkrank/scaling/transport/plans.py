"""``Transport``: a plan that is held by its potentials, and built from the costs only as it is needed."""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError
from sinkrank.matrix import Dense, validation
from sinkrank.matrix.labels import Labels, in_order_of, labels_of, matching_order
from sinkrank.results import Floats, Ints, Labelled, result
from sinkrank.scaling.scores import Table
from sinkrank.scaling.transport.clouds import PointClouds

BLOCK = 500_000  # entries of a plan that are made at a time
EVERY = slice(None)


class CostTable:
    """A matrix of costs, which this checks."""

    def __init__(self, table: NDArray[Any]) -> None:
        self.table, self.shape, self.dtype = table, table.shape, table.dtype
        least, greatest = validation.extremes(Dense(table))
        if not least > -math.inf:
            validation.weights(Dense(table, math.inf), "M", math.inf)
        self.has_forbidden = greatest == math.inf
        if self.has_forbidden:
            least, greatest = min(least, 0), float(table.max(where=table < math.inf, initial=0))
        self._extremes = least, greatest

    def scores(self, rows: Ints | slice, cols: Ints | slice) -> Table:
        return Table(np.ascontiguousarray(self.table[rows][:, cols]), self._extremes)


Costs = CostTable | PointClouds


@result
class Transport(Labelled, potential=("f", "g")):
    """An entropic transport plan, ``P[i, j] = a[i] * b[j] * exp((f[i] + g[j] - M[i, j]) / eps)``.

    For a stack, each attribute and each result has one more axis in front. The methods read a matrix of costs again,
    so it must not have been changed.

    Attributes
    ----------
    cost : float
        The sum of the plan times the costs.
    value : float
        What the plan minimises: ``cost + eps * KL(P | a b')``, plus ``relax`` times the KL divergence of each side's
        sums from its weights.
    f, g : ndarray
        The potentials, in the unit of the costs.
    residual : float
        A bound on the relative error in each row's and column's sum.
    iterations : int
    labels : Labels or None
        Those of the costs or the points, if they had any.

    Examples
    --------
    >>> from sinkrank import PointClouds, transport
    >>> found = transport(PointClouds([0.0, 1.0], [2.0, 4.0]), eps=0.01)
    >>> found.plan().round(3).tolist(), found.apply([2.0, 4.0]).round(3).tolist()
    ([[0.5, 0.0], [0.0, 0.5]], [1.0, 2.0])
    >>> found.gradient().round(3).tolist()
    [-2.0, -3.0]
    """

    cost: Any
    value: Any
    f: Floats = field(repr=False)
    g: Floats = field(repr=False)
    residual: Any
    iterations: Any
    eps: float
    _costs: Any = field(repr=False)
    # The plan is diag(row) exp(row offset + col offset - M / eps) diag(col), which rounds less than f and g do.
    _row_offsets: Floats = field(repr=False)
    _col_offsets: Floats = field(repr=False)
    _row: Floats = field(repr=False)
    _col: Floats = field(repr=False)
    labels: Labels | None = field(default=None, repr=False)

    def plan(self) -> Any:
        """Return the plan as an array in the precision of the costs, in one pass over them."""
        plan = np.empty((*self.f.shape, self.g.shape[-1]), self._costs.dtype)
        for rows, block in self._blocks():
            with np.errstate(under="ignore"):
                plan[rows] = block
        return plan

    def apply(self, v: Any) -> Floats:
        """Return ``plan() @ v`` for a vector or a matrix, in one pass over the costs, without holding the plan.

        ``apply(y) / a[:, None]`` is where each point of x is sent, on average. For a stack, ``v`` is shared, or has
        the shape (count, n, k).
        """
        cols = self.labels.cols if self.labels else None
        v = in_order_of(v, cols, "v", "the columns of the plan")
        if cols and (own := labels_of(v)):
            order = matching_order(own.rows, cols, "the rows of v", "the columns of the plan")
            v = v if order is None else np.asarray(v)[order]
        values, n = validation.real_array(v, "v"), self.g.shape[-1]
        is_for_each = values.ndim == 3 and self.f.ndim == 2 and len(values) == len(self.f)
        if values.shape[is_for_each : is_for_each + 1] != (n,) or values.ndim > 2 + is_for_each:
            raise InputError(
                f"v must have {n:,} rows, one for each column of the plan, but its shape is {values.shape}"
            )
        with np.errstate(under="ignore"):
            return np.concatenate([block @ (values[rows] if is_for_each else values) for rows, block in self._blocks()])

    def gradient(self) -> Any:
        """Return the gradient of ``value`` with respect to the points ``x``, in one pass over the pairs.

        For a matrix of costs, the gradient with respect to those is the plan.
        """
        if not isinstance(clouds := self._costs, PointClouds):
            return self.plan()
        x, y = clouds.embedded(clouds.x), clouds.embedded(clouds.y)
        x, y, gradient = x - y.mean(axis=0), y - y.mean(axis=0), np.empty(x.shape)
        distances = clouds.scores(EVERY, EVERY).kernel(1, np.zeros(len(x)), np.zeros(len(y)))
        # The gradient of a squared distance is 2 (x - y), and that of a distance is (x - y) over the distance.
        for rows, weights in self._blocks():
            with np.errstate(under="ignore"):
                if clouds.metric == "euclidean":
                    lengths = distances.block(rows.start, rows.stop, is_log=True)
                    weights /= np.where(lengths > 0, 2 * lengths, np.inf)
                gradient[rows] = 2 * (weights.sum(axis=1, keepdims=True) * x[rows] - weights @ y)
        return clouds.pulled_back(gradient)

    def _put(self, places: int | slice, members: "Transport") -> None:
        """Fill in some members of a stack."""
        for name in "cost", "value", "f", "g", "residual", "iterations", "_row_offsets", "_col_offsets", "_row", "_col":
            getattr(self, name)[places] = getattr(members, name)

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield some rows of the plan at a time, or some members of a stack."""
        with np.errstate(divide="ignore"):
            logs = np.log(self._row), np.log(self._col)
        count, per_row = len(self.f), self.g.shape[-1] * math.prod(self.f.shape[1:])
        size = max(BLOCK // per_row, 1 if self.f.ndim == 2 else 16)
        parts = (slice(first, min(first + size, count)) for first in range(0, count, size))
        if self.f.ndim == 2:
            for part in parts:
                block = np.multiply(self._costs[part], -1 / self.eps, dtype=np.float64)
                for rows, cols in (self._row_offsets, self._col_offsets), logs:
                    block += rows[part, :, None] + cols[part, None, :]
                with np.errstate(under="ignore"):
                    np.exp(block, out=block)
                yield part, block
            return
        sides = zip((self._row_offsets, self._col_offsets), (self._row, self._col), strict=True)
        offsets = (np.where(factors > 0, offset, -np.inf) for offset, factors in sides)
        kernel = self._costs.scores(EVERY, EVERY).kernel(-1 / self.eps, *offsets)
        for part in parts:
            yield part, kernel.block(part.start, part.stop, row=self._row, col=self._col)


def stacked(table: NDArray[Any], eps: float) -> Transport:
    """A result for a stack, none of whose members has been solved."""
    count, m, n = table.shape
    f, g, row_offsets, col_offsets, row, col = (np.zeros((count, size)) for size in (m, n) * 3)
    residuals, steps = np.full(count, np.inf), np.zeros(count, np.intp)
    return Transport(
        np.zeros(count), np.zeros(count), f, g, residuals, steps, eps, table, row_offsets, col_offsets, row, col
    )
