"""Raking a table of any number of dimensions, whose cells are its positive entries."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from sinkrank.errors import InputError, joined
from sinkrank.matrix import validation
from sinkrank.results import Floats, Ints
from sinkrank.scaling.raking.dense import fit_dense
from sinkrank.scaling.raking.problem import Constraint, Problem, Settings, common_total
from sinkrank.scaling.raking.result import Margin, RakedTable
from sinkrank.scaling.raking.solving import solve


def rake_table(data: Any, targets: Mapping[Any, Any], settings: Settings) -> RakedTable:
    if validation.is_sparse(data):
        raise InputError("rake takes a dense table; for the rows and columns of a sparse matrix, use balance")
    if any(isinstance(key, str) for key in targets):
        raise InputError(f"targets by name need a data frame or a dict of columns, not a {type(data).__name__}")
    table = nonnegative_array(data, "data")
    axes = {key: _axes(key, table.ndim) for key in targets}
    names = {key: f"axis {own[0]}" if len(own) == 1 else f"axes {own}" for key, own in axes.items()}
    wanted = {key: nonnegative_array(target, f"targets[{key!r}]") for key, target in targets.items()}
    for key, target in wanted.items():
        if target.shape != (shape := tuple(table.shape[axis] for axis in axes[key])):
            raise InputError(f"the target for {names[key]} must have the shape {shape}, not {target.shape}")
    total = common_total({names[key]: float(target.sum()) for key, target in wanted.items()}, settings)

    _check_overlaps([(names[key], axes[key], target) for key, target in wanted.items()], settings.tol)
    is_bounded = settings.low > 0 or settings.high < np.inf
    if not is_bounded and (fitted := fit_dense(table, axes, wanted, total, settings.tol)) is not None:
        return fitted

    is_cell = table > 0
    seed = table[is_cell]
    base = seed / seed.max(initial=0)
    base /= base.sum()
    if base.min(initial=1) < np.finfo(float).tiny:
        raise InputError(
            f"the entries run from {seed.min():g} to {seed.max():g}, which is too wide a range for float64"
        )
    constraints = [
        Constraint(
            names[key], _levels(is_cell, axes[key]), target.ravel() / target.sum(), partial(_index, target.shape)
        )
        for key, target in wanted.items()
    ]
    fit = solve(Problem(base, constraints, "cells"), settings)
    raked = np.zeros(table.shape)
    raked[is_cell] = entries = total * base * fit.ratios
    margins = {}
    for (key, target), own in zip(wanted.items(), constraints, strict=True):
        goal, before, after = np.reshape([total * own.shares, own.sums(seed), own.sums(entries)], (3, *target.shape))
        margins[key] = Margin(None, goal, before, after)
    return RakedTable(raked, fit.residual, fit.steps, margins)


def nonnegative_array(values: Any, name: str) -> Floats:
    array: Floats = validation.real_array(values, name)
    if array.size and not 0 <= array.min() <= array.max() < np.inf:
        at = np.argwhere(~((array >= 0) & (array < np.inf)))[0].tolist()
        raise InputError(f"{name}{at or ''} is {array[tuple(at)]}, but must be finite and nonnegative")
    return array


def _axes(key: Any, n_axes: int) -> tuple[int, ...]:
    given = key if isinstance(key, tuple) else (key,)
    if not given or not all(isinstance(axis, Integral) and -n_axes <= int(axis) < n_axes for axis in given):
        raise InputError(f"a target must be for one of the table's {n_axes} axes, or a tuple of them, not {key!r}")
    axes = tuple(int(axis) % n_axes for axis in given)
    if len(set(axes)) < len(axes):
        raise InputError(f"the target for {key!r} names an axis twice")
    return axes


def _check_overlaps(margins: list[tuple[str, tuple[int, ...], Floats]], tol: float) -> None:
    """Two margins that share some axes must give the same shares along them."""
    for pair in combinations(margins, 2):
        (name, axes, _), (other_name, other_axes, _) = pair
        shared = sorted(set(axes) & set(other_axes))
        if not shared:
            continue
        ours, theirs = (np.einsum(target / target.sum(), list(own), shared) for _, own, target in pair)
        if (differs := abs(ours - theirs) > max(2 * tol, 1e-13) * ours).any():
            at = tuple(np.argwhere(differs)[0].tolist())
            place = joined([f"{index} on axis {axis}" for index, axis in zip(at, shared, strict=True)])
            sums = (f"{own[at] * target.sum():,.14g}" for own, (*_, target) in zip((ours, theirs), pair, strict=True))
            raise InputError(
                f"the targets for {name} and for {other_name} must agree where they overlap, but at {place} they "
                f"total {' and '.join(sums)}"
            )


def _levels(is_cell: Any, axes: tuple[int, ...]) -> Ints:
    """The position of each cell in the flattened margin over these axes, taken in this order."""
    shape = [is_cell.shape[axis] for axis in axes]
    positions = np.arange(math.prod(shape), dtype=np.int32).reshape(shape).transpose(np.argsort(axes))
    others = tuple(axis for axis in range(is_cell.ndim) if axis not in axes)
    levels: Ints = np.broadcast_to(np.expand_dims(positions, others), is_cell.shape)[is_cell]
    return levels


def _index(shape: tuple[int, ...], level: int) -> int | tuple[int, ...]:
    index = tuple(map(int, np.unravel_index(level, shape)))
    return index if len(index) > 1 else index[0]
