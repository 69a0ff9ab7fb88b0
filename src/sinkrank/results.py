"""The common shape of results: frozen, picklable, and short when printed."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_Class = TypeVar("_Class")


def sum_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The total of the values with each label."""
    return np.bincount(labels, values, count).astype(np.float64, copy=False)


def max_by(labels: Ints, values: Floats, count: int) -> Floats:
    """The greatest of the values with each label, or -inf where there is none."""
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, labels, values)
    return greatest


def restore_aligned(self: object, state: Any) -> None:
    """A ``__setstate__``. Arrays that were pickled out of band, as Dask sends them, may lie at any address."""
    for name, value in (state[1] if isinstance(state, tuple) else state).items():  # a tuple holds slots
        object.__setattr__(self, name, np.require(value, requirements="A") if isinstance(value, np.ndarray) else value)


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        if value.ndim == 1 and value.size <= 6:
            return f"[{', '.join(map(_brief, value.tolist()))}]"
        return f"<{' x '.join(map(str, value.shape))} values>"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_brief, value))})" if len(value) <= 6 else f"<{len(value)} items>"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def _short_repr(self: Any) -> str:
    shown = (f"{item.name}={_brief(getattr(self, item.name))}" for item in fields(self) if item.repr)
    return f"{type(self).__name__}({', '.join(shown)})"


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def result(cls: type[_Class]) -> type[_Class]:
    """Make a frozen dataclass whose ``repr`` abbreviates arrays, unless the class has its own."""
    if "__repr__" not in vars(cls):
        cls.__repr__ = _short_repr  # type: ignore[method-assign]
    cls.__setstate__ = restore_aligned  # type: ignore[attr-defined]
    return dataclass(frozen=True, eq=False, repr=False)(cls)
