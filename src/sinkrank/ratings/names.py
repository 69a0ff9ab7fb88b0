"""Columns of names, in any container, as integer codes into one tuple of distinct names."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError
from sinkrank.ratings import _names, _strings
from sinkrank.results import Ints

Names = tuple[Any, ...]


class Coded(NamedTuple):
    """A column whose row k holds ``names[codes[k]]``. It is accepted wherever a column of names is."""

    codes: Ints
    names: Sequence[Any]


def encode(columns: Mapping[str, Any]) -> tuple[Names, list[Ints]]:
    """Return the distinct names of all the columns, and each column's int32 codes. A missing name raises.

    The names are sorted where they can be compared, so that the order of the rows does not show in a result.
    """
    plain = [_plain(column, label) for label, column in columns.items()]
    if (by_value := _encode_close_integers(plain)) is not None:
        return by_value
    row_codes, groups = zip(*_condensed(plain), strict=True)
    distinct, group_codes = _union(groups, columns)
    if not (is_ordinary := _names.are_ordinary(distinct)):
        is_blank = np.array(list(map(is_missing, distinct)))
        for label, rows, codes in zip(columns, row_codes, group_codes, strict=True):
            if is_blank[codes].any():
                each = codes if rows is None else codes[rows]
                row = int(is_blank[each].argmax())
                raise InputError(f"{label}[{row}] is {distinct[each[row]]!r}, but every row needs a name")
    everyone, coded = _sort(distinct, group_codes, is_ordinary), []
    for rows, codes in zip(row_codes, group_codes, strict=True):
        if rows is not None:
            _names.renumber(rows, codes)
        coded.append(codes if rows is None else rows)
    return everyone, coded


def factorize(columns: Mapping[str, Any]) -> list[Coded]:
    """Encode each column on its own. Missing values are names here; a null is ``None``."""
    plain, found = [_plain(column, label) for label, column in columns.items()], []
    for label, (codes, names) in zip(columns, _condensed(plain), strict=True):
        if codes is None:
            names, (codes,) = _union([names], [label])
        found.append(Coded(codes, _as_list(names)))
    return found


def merge(groups: Sequence[Sequence[Any]]) -> tuple[Names, list[Ints]]:
    """Return the names in any of the groups, sorted if possible, and where each group's names stand in them."""
    distinct, codes = _names.number(list(map(_as_list, groups)))
    return _sort(distinct, codes, _names.are_ordinary(distinct)), codes


def is_missing(name: Any) -> bool:
    """None, a blank string, or a value that differs from itself, as NaN, NaT and pandas' NA do."""
    if isinstance(name, str):
        return not name.strip()
    is_itself = name == name
    return name is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def _plain(column: Any, label: str) -> Coded | _strings.Strings | NDArray[Any] | list[Any]:
    """Reduce any container to one of the four forms that have a kernel, without a copy where possible."""
    if isinstance(column, Coded):
        return _without_unused(column)
    if isinstance(column, list | tuple):
        column = _as_list(column)
        return column if (integers := _names.as_integers(column)) is None else integers
    if isinstance(column, str | bytes | set | frozenset | Mapping) or not isinstance(column, Iterable):
        raise InputError(f"{label} must be a sequence with one name for each row, not {type(column).__name__}")
    if (pandas := sys.modules.get("pandas")) and isinstance(column, pandas.Series | pandas.Index | pandas.Categorical):
        values = getattr(column, "array", column)
        if isinstance(values, pandas.Categorical):
            return _without_unused(Coded(values.codes, values.categories.tolist()))
        if not isinstance(values, pandas.arrays.ArrowExtensionArray):
            column = np.asarray(values)
        else:
            column = values.__arrow_array__()
    if (pyarrow := sys.modules.get("pyarrow")) and isinstance(column, pyarrow.Array | pyarrow.ChunkedArray):
        column = pyarrow.chunked_array(column if isinstance(column, pyarrow.ChunkedArray) else [column])
        if pyarrow.types.is_dictionary(column.type) and not column.null_count:
            merged = column.unify_dictionaries().combine_chunks()
            return _without_unused(Coded(merged.indices.to_numpy(), merged.dictionary.to_pylist()))
        if pyarrow.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
    if (polars := sys.modules.get("polars")) and isinstance(column, polars.Series):
        column = column.cast(polars.String) if column.dtype in (polars.Categorical, polars.Enum) else column
    if hasattr(column, "__arrow_c_stream__") and (text := _strings.Strings.from_arrow(column.__arrow_c_stream__())):
        return text
    if not hasattr(column, "__array__"):
        return _plain(list(column), label)
    array = np.asanyarray(column)
    if array.ndim != 1:
        raise InputError(f"{label} must have one name for each row, but its shape is {array.shape}")
    if type(array) is np.ndarray and array.dtype.kind in "iufUS" and array.size and array.itemsize:
        return np.require(array, requirements=["C", "A"])
    return _plain(list(array) if array.dtype.kind in "mM" else array.tolist(), label)


def _without_unused(column: Coded) -> Coded:
    """Copy the codes, dropping the names that no row uses and reading code -1 as ``None``."""
    names = [None, *column.names]
    is_used = np.zeros(len(names), np.uint8)
    codes = np.array(column.codes, np.int32)
    _names.mark(codes, -1, is_used)
    _names.renumber(codes, is_used.cumsum(dtype=np.int32) - 1)
    return Coded(codes, [names[k] for k in np.flatnonzero(is_used).tolist()])


def _encode_close_integers(columns: list[Any]) -> tuple[Names, list[Ints]] | None:
    """Integers that span little more than their number need no hashing: they index a table."""
    if not all(isinstance(column, np.ndarray) and np.can_cast(column.dtype, np.int64) for column in columns):
        return None
    codes, lows, highs = zip(*(_names.narrow(column.astype(np.int64, copy=False)) for column in columns), strict=True)
    least, greatest = min(lows), max(highs)
    if greatest - least > min(4 * sum(map(len, codes)) + 1024, 2**30):
        return None
    is_used = np.zeros(greatest - least + 1, np.uint8)
    for column_codes in codes:
        _names.mark(column_codes, least, is_used)
    if not is_used.all():
        new_code = is_used.cumsum(dtype=np.int32) - 1
        for column_codes in codes:
            _names.renumber(column_codes, new_code)
    return tuple((np.flatnonzero(is_used) + least).tolist()), list(codes)


def _condensed(columns: list[Any]) -> list[tuple[Ints | None, Any]]:
    """Give each column as codes and the names that they index; a list stays as it is, with None for its codes."""
    hashed = [
        _strings.Strings.from_cells(column.view(np.uint8).reshape(len(column), -1))
        if isinstance(column, np.ndarray)
        else column
        for column in columns
    ]
    if strings := [column for column in hashed if isinstance(column, _strings.Strings)]:
        _strings.encode(strings)
    return list(map(_codes_and_names, hashed, columns))


def _codes_and_names(column: Any, source: Any) -> tuple[Ints | None, Any]:
    if isinstance(column, list):
        return None, column
    if isinstance(column, Coded):
        return column
    if isinstance(source, np.ndarray):
        return column.codes, source[column.first_rows()]
    coded = Coded(column.codes, column.distinct())
    return _without_unused(coded) if coded.codes.min(initial=0) < 0 else coded


def _union(groups: Sequence[Any], labels: Iterable[str]) -> tuple[list[Any], list[Ints]]:
    """The distinct names in the groups, and each group's codes into them."""
    if all(isinstance(group, np.ndarray) and group.dtype == groups[0].dtype for group in groups):
        distinct, codes = np.unique(np.concatenate(groups), return_inverse=True)
        return distinct.tolist(), np.split(codes.astype(np.int32), np.cumsum(list(map(len, groups[:-1])), dtype=int))
    try:
        return _names.number(list(map(_as_list, groups)))
    except TypeError as error:
        places = (
            f"{label}[{row}]"
            for label, group in zip(labels, groups, strict=True)
            for row, name in enumerate(group)
            if not isinstance(name, Hashable)
        )
        where = next(places, f"something in {' or '.join(labels)}")
        raise InputError(f"{where} cannot be a name ({error}); use a string, a number or a tuple") from None


def _sort(distinct: list[Any], codes: list[Ints], is_ordinary: bool) -> Names:
    """Return the names in order, with NumPy's scalars as Python's, and change the codes to match."""
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError:
        order = sorted(range(len(distinct)), key=lambda k: (type(distinct[k]).__name__, repr(distinct[k])))
    new_code = np.empty(len(order), np.int32)
    new_code[order] = np.arange(len(order))
    for column in codes:
        _names.renumber(column, new_code)
    if not is_ordinary:
        distinct = [name.item() if isinstance(name, np.number | np.character) else name for name in distinct]
    return tuple(map(distinct.__getitem__, order))


def _as_list(names: Any) -> list[Any]:
    return names if type(names) is list else names.tolist() if isinstance(names, np.ndarray) else list(names)
