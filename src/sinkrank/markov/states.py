"""States as a user gives them: by position, by label, by mask or as a distribution.

Where a chain's labels include whole numbers, a whole number is a label and never a position.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.matrix import validation
from sinkrank.matrix.labels import Names, in_order_of, series_labels
from sinkrank.results import Bools, Floats, Ints

SUM_TOLERANCE = 1e-6  # allows for a file with seven digits


def state_mask(states: Any, n: int, labels: Names | None, name: str) -> Bools:
    """Mark one state, a collection of states, or those of a Boolean mask."""
    if _is_one_state(states, labels):
        states = [states]
    elif isinstance(states, Mapping):
        raise InputError(f"{name} must be a state, a list of states or a Boolean mask, not a dict")
    elif getattr(states, "ndim", 1) != 1:
        raise InputError(f"{name} must have one dimension, but its shape is {states.shape}")
    items = states if isinstance(states, np.ndarray) and states.dtype != object else list(states)
    if len(items) and all(isinstance(item, bool | np.bool_) for item in _sample(items)):
        if len(items) != n:
            raise InputError(f"{name} is a mask of length {len(items):,}, but the chain has {n:,} states")
        return np.array(in_order_of(states, labels, name, "the states") if series_labels(states) else items, bool)
    mask = np.zeros(n, bool)
    mask[_positions(items, n, labels, name)] = True
    if len(items) == n > 2 and all(item in (0, 1) for item in items):
        raise InputError(f"{name} has a 0 or 1 for each state; if it is a mask, give it as Booleans")
    return mask


def start_distribution(start: Any, n: int, labels: Names | None) -> Floats:
    """The chance of starting in each state, from one state, a vector, a series, or a dict of some states' chances."""
    if _is_one_state(start, labels):
        start = {start.item() if isinstance(start, np.ndarray) else start: 1.0}
    if isinstance(start, Mapping):
        given = validation.real_array(list(start.values()), "start")
        if given.ndim != 1:
            raise InputError("start must give one chance for each of its states")
        chances = np.zeros(n)
        np.add.at(chances, _positions(list(start), n, labels, "start"), given)
    else:
        chances = validation.real_array(in_order_of(start, labels, "start", "the states"), "start")
    if chances.shape != (n,):
        raise InputError(f"start must be one state, or {n:,} chances, but its shape is {chances.shape}")
    if not (is_valid := (chances >= 0) & (chances < np.inf)).all():
        raise InputError(f"start holds {chances[is_valid.argmin()]}, but chances must be finite and nonnegative")
    total = float(chances.sum())
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(f"start sums to {total:.10g}, but a distribution must sum to 1")
    return chances / total


def _is_one_state(value: Any, labels: Names | None) -> bool:
    if isinstance(value, tuple | frozenset):  # as the nodes of a NetworkX grid are
        return labels is not None and value in labels
    return isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0


def _sample(items: Any) -> Any:
    """Enough of the items to show every type among them."""
    return items[:1] if isinstance(items, np.ndarray) else items


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _positions(items: Any, n: int, labels: Names | None, name: str) -> Ints:
    items = items if isinstance(items, np.ndarray) else [_scalar(item) for item in items]
    if all(map(_is_whole, _sample(items))) and not any(
        _is_whole(label) or type(label) is float for label in labels or ()
    ):
        positions = np.asarray(items)
        if len(outside := positions[(positions < -n) | (positions >= n)]):
            raise InputError(f"{name} has {listing(outside)}, but the states are numbered from 0 to {n - 1:,}")
        return positions.astype(np.intp)
    if labels is None:
        strays = [item for item in map(_scalar, items) if not _is_whole(item)]
        raise InputError(f"{name} has {listing(strays)}, but the states have no labels; give whole numbers")
    places: dict[Any, int] = {}
    for place, label in enumerate(labels):
        places[label] = -1 if label in places else place
    try:
        found = np.array([places.get(item, n) for item in items], np.intp)
    except TypeError:
        raise InputError(f"{name} must be a state or a flat list of states") from None
    for flaw, problem in ((n, "no state has"), (-1, "several states have")):
        if strays := [_scalar(items[k]) for k in np.flatnonzero(found == flaw)]:
            raise InputError(f"{name} has {listing(strays)}, which {problem} as a label; they are {listing(labels)}")
    return found


def _scalar(item: Any) -> Any:
    return item.item() if isinstance(item, np.number | np.str_ | np.ndarray) and item.ndim == 0 else item
