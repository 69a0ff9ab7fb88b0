"""States as a user gives them: by position, by label, by mask or as a distribution.

Where a chain's labels include whole numbers, a whole number is a label and never a position.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.markov.chain import SUM_TOLERANCE
from sinkrank.matrix import validation
from sinkrank.matrix.labels import Names, in_order_of, series_labels
from sinkrank.results import Bools, Floats, Ints


def state_mask(states: Any, n: int, labels: Names | None, name: str) -> Bools:
    """Mark one state, a collection of states, or those of a Boolean mask."""
    if isinstance(states, tuple) and len(states) == 1 and isinstance(states[0], np.ndarray):  # from np.where
        states = states[0]
    elif _is_one_state(states, labels):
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


def state_weights(values: Any, n: int, labels: Names | None, name: str) -> Floats:
    """A nonnegative number for each state, from one state, a vector, a series, or a dict of some states' numbers."""
    if _is_one_state(values, labels):
        values = {values.item() if isinstance(values, np.ndarray) else values: 1.0}
    if isinstance(values, Mapping):
        given = validation.real_array(list(values.values()), name)
        if given.ndim != 1:
            raise InputError(f"{name} must give one number for each of its states")
        weights = np.zeros(n)
        np.add.at(weights, _positions(list(values), n, labels, name), given)
    else:
        weights = validation.real_array(in_order_of(values, labels, name, "the states"), name)
    if weights.shape != (n,):
        raise InputError(f"{name} must be one state, or {n:,} numbers, but its shape is {weights.shape}")
    if not (is_valid := (weights >= 0) & (weights < np.inf)).all():
        raise InputError(f"{name} holds {weights[is_valid.argmin()]}, but its numbers must be finite and nonnegative")
    return weights


def start_distribution(start: Any, n: int, labels: Names | None) -> Floats:
    """The chance of starting in each state, given in any form that ``state_weights`` takes."""
    chances = state_weights(start, n, labels, "start")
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
