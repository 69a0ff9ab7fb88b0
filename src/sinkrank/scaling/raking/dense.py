"""Fitting a table where it lies. That settles the usual case, and leaves bounds and diagnoses to the list of cells."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.options import MARGIN
from sinkrank.results import Floats, Ints
from sinkrank.scaling.raking._dense import DenseFittingMap
from sinkrank.scaling.raking.result import Margin, RakedTable
from sinkrank.scaling.raking.solving import MOST_DRIFT, PATIENCE, ROUGH

LONG_ROW = 16  # a last axis that is shorter is worth a copy of the table, to put the longest in its place
SAFE = 1e60  # totals within this factor of 1 leave the range that the factors need

Axes = tuple[int, ...]


def fit_dense(
    table: Floats, axes: Mapping[Any, Axes], wanted: Mapping[Any, Floats], total: float, tol: float
) -> RakedTable | None:
    """The fitted table, or ``None`` unless the factors came to rest."""
    kept = sorted({axis for own in axes.values() for axis in own})
    inner = max(kept, key=lambda axis: (axis == table.ndim - 1 and table.shape[axis] >= LONG_ROW, table.shape[axis]))
    order = [axis for axis in range(table.ndim) if axis != inner] + [inner]
    shape = [table.shape[axis] for axis in order]
    # The margins that sum over the inner axis come first, and each has its axes in the new order of the table's.
    keys = sorted(axes, key=lambda key: inner in axes[key])
    places = {key: [order.index(axis) for axis in axes[key]] for key in keys}
    turns = {key: sorted(range(len(own)), key=own.__getitem__) for key, own in places.items()}
    targets = [wanted[key].transpose(turns[key]) for key in keys]
    offsets = np.cumsum([0, *(target.size for target in targets)], dtype=np.int64)
    if not table.size or offsets[-1] > np.iinfo(np.int32).max:
        return None
    shares = np.concatenate([target.ravel() / target.sum() for target in targets])
    rows = np.ascontiguousarray(table.transpose(order)).reshape(-1, shape[-1])
    levels = _first_levels(shape, list(places.values()), offsets)
    fitting = DenseFittingMap(rows, levels, offsets, shares, sum(inner not in own for own in axes.values()))
    if not all(1 / SAFE < own < SAFE for own in (total, fitting.total)):
        return None

    iteration = Iteration(fitting)
    if not iteration.run(max(ROUGH, MARGIN * tol), patience=PATIENCE):
        return None
    early = iteration.next_point.copy()
    if not iteration.run(MARGIN * tol, patience=PATIENCE):
        return None
    # No entry has fallen by more than the product of each margin's greatest fall.
    if np.maximum.reduceat(early / iteration.next_point, offsets[:-1]).prod() >= MOST_DRIFT:
        return None
    raked, after = fitting.fitted(iteration.next_point, total)
    goal, is_live = total * shares, shares > 0
    if not (residual := float(abs(after[is_live] / goal[is_live] - 1).max())) <= tol:
        return None

    margins = {}
    for key, target, first in zip(keys, targets, offsets.tolist(), strict=False):
        parts = (sums[first : first + target.size].reshape(target.shape) for sums in (goal, fitting.before, after))
        own_goal, own_before, own_after = (part.transpose(_inverse(turns[key])) for part in parts)
        margins[key] = Margin(None, own_goal, own_before, own_after)
    raked = np.ascontiguousarray(raked.reshape(shape).transpose(_inverse(order)))
    return RakedTable(raked, residual, iteration.steps, {key: margins[key] for key in axes})


def _first_levels(shape: list[int], margins: list[list[int]], offsets: Ints) -> Ints:
    """For each margin, given by its axes, the level of the first entry of each row."""
    levels = np.empty((len(margins), *shape[:-1], 1), np.int32)
    for k, axes in enumerate(margins):
        own = [length if axis in axes else 1 for axis, length in enumerate(shape)]
        levels[k] = np.arange(offsets[k], offsets[k] + math.prod(own), dtype=np.int32).reshape(own)[..., :1]
    return levels.reshape(len(margins), -1)


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
