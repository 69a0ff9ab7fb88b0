"""The common shape of results: frozen, picklable, short when printed, and labelled like their input."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError, check_choice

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


class Labelled:
    """The base of a result that has ``labels``, and gives its vectors as a frame.

    A subclass names each column and the attribute that fills it, as in ``class Perron(Labelled, entry="vector")``.
    Where rows and columns each have a vector, it names both, as in ``factor=("row", "col")``. A result of another
    shape overrides ``_columns``.
    """

    _attributes: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, **attributes: str | tuple[str, str]) -> None:
        cls._attributes = attributes or getattr(cls, "_attributes", {"value": "vector"})

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the result as a table, with the input's labels or, if it had none, with positions.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of these that is installed.

        Returns
        -------
        DataFrame or Table
        """
        return frame_of(self._columns(), backend)

    def _columns(self) -> dict[str, Any]:
        labels = getattr(self, "labels", None)
        if all(isinstance(name, str) for name in self._attributes.values()):
            vectors = {heading: getattr(self, name) for heading, name in self._attributes.items()}
            return by_node(labels, vectors)
        pairs = {heading: [getattr(self, name) for name in names] for heading, names in self._attributes.items()}
        return by_side(labels, pairs)


def labels_at(labels: Sequence[Any] | None, positions: Ints) -> Any:
    """The labels at some positions, or the positions themselves if there are no labels."""
    return positions if labels is None else [labels[k] for k in positions.tolist()]


def by_node(labels: Sequence[Any] | None, vectors: dict[str, Any]) -> dict[str, Any]:
    """The columns of a table with a line for each node."""
    return {"node": _names(labels, next(iter(vectors.values()))), **vectors}


def by_side(labels: Sequence[Sequence[Any]] | None, pairs: dict[str, Any]) -> dict[str, Any]:
    """The columns of a table with a line for each row of a matrix, and then one for each column."""
    rows, cols = map(_names, labels or (None, None), next(iter(pairs.values())))
    vectors = {heading: np.concatenate(pair) for heading, pair in pairs.items()}
    return {"side": ["row"] * len(rows) + ["col"] * len(cols), "name": rows + cols, **vectors}


def _names(labels: Sequence[Any] | None, vector: NDArray[Any]) -> list[Any]:
    if vector.ndim != 1:
        raise InputError("to_frame takes the result for one matrix, not for a stack")
    return list(range(len(vector)) if labels is None else labels)


def frame_of(columns: dict[str, Any], backend: Any) -> Any:
    """Columns as a frame of the named library, or of the first that is installed."""
    import narwhals

    libraries = ("pandas", "polars", "pyarrow")
    if backend is None:
        backend = next((name for name in libraries if find_spec(name)), None)
        if backend is None:
            raise ImportError("a frame needs pandas, Polars or pyarrow: pip install pandas")
    check_choice("backend", backend, libraries)
    if backend != "pandas":  # a column of theirs has one type, so labels of mixed types are spelt out
        columns = {heading: _of_one_type(column) for heading, column in columns.items()}
    return narwhals.from_dict(columns, backend=backend).to_native()


def _of_one_type(column: Any) -> Any:
    kinds = set(map(type, column)) - {type(None)} if isinstance(column, list) else set()
    return [None if cell is None else str(cell) for cell in column] if len(kinds) > 1 else column
