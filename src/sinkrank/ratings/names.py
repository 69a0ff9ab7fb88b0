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
    coded = _factorize_plain(plain, columns)
    for label, (codes, names) in zip(columns, coded, strict=True):
        if _names.may_be_missing(names) and any(map(is_missing, names)):
            row = int(np.array(list(map(is_missing, names)))[codes].argmax())
            raise InputError(f"{label}[{row}] is {names[codes[row]]!r}, but every row needs a name")
    everyone, new_codes = merge([names for _, names in coded])
    for column, new_code in zip(coded, new_codes, strict=True):
        _names.renumber(column.codes, new_code)
    return everyone, [column.codes for column in coded]


def factorize(columns: Mapping[str, Any]) -> list[Coded]:
    """Encode each column on its own. Missing values are names here; a null is ``None``."""
    return _factorize_plain([_plain(column, label) for label, column in columns.items()], columns)


def merge(groups: Sequence[Sequence[Any]]) -> tuple[Names, list[Ints]]:
    """Return the names in any of the groups, sorted if possible, and where each group's names stand in them."""
    distinct = list({name: None for group in groups for name in group})
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct.sort(key=lambda name: (type(name).__name__, repr(name)))
    position = dict(zip(distinct, range(len(distinct)), strict=True))
    if not set(map(type, distinct)) <= {str, int}:
        distinct = [name.item() if isinstance(name, np.number | np.character) else name for name in distinct]
    return tuple(distinct), [np.fromiter(map(position.get, group), np.int32, len(group)) for group in groups]


def is_missing(name: Any) -> bool:
    """None, a blank string, or a value that differs from itself, as NaN, NaT and pandas' NA do."""
    if isinstance(name, str):
        return not name.strip()
    is_itself = name == name
    return name is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def _plain(column: Any, label: str) -> Coded | _strings.Strings | NDArray[Any] | Names:
    """Reduce any container to one of the four forms that have a kernel, without a copy where possible."""
    if isinstance(column, Coded):
        return _without_unused(column)
    if isinstance(column, list | tuple):
        return tuple(column)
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
    if hasattr(column, "__arrow_c_stream__") and (text := _strings.Strings.from_arrow(column.__arrow_c_stream__())):
        return text
    if not hasattr(column, "__array__"):
        return tuple(column)
    array = np.asanyarray(column)
    if array.ndim != 1:
        raise InputError(f"{label} must have one name for each row, but its shape is {array.shape}")
    if type(array) is np.ndarray and array.dtype.kind in "iuUS" and array.size and array.itemsize:
        return np.require(array, requirements=["C", "A"])
    return tuple(array if array.dtype.kind in "mM" else array.tolist())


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


def _factorize_plain(columns: list[Any], labels: Iterable[str]) -> list[Coded]:
    hashed = [
        _strings.Strings.from_cells(column.view(np.uint8).reshape(len(column), -1))
        if isinstance(column, np.ndarray)
        else column
        for column in columns
    ]
    if strings := [column for column in hashed if isinstance(column, _strings.Strings)]:
        _strings.encode(strings)
    return [_finish(*parts) for parts in zip(hashed, columns, labels, strict=True)]


def _finish(column: Any, source: Any, label: str) -> Coded:
    if isinstance(column, Coded):
        return column
    if isinstance(source, np.ndarray):
        return Coded(column.codes, np.frombuffer(b"".join(column.distinct()), source.dtype).tolist())
    if isinstance(column, _strings.Strings):
        coded = Coded(column.codes, [text.decode() for text in column.distinct()])
        return _without_unused(coded) if coded.codes.min(initial=0) < 0 else coded
    try:
        return Coded(*_names.encode_objects(column))
    except TypeError as error:
        rows = [row for row, name in enumerate(column) if not isinstance(name, Hashable)]
        where = f"{label}[{rows[0]}]" if rows else label
        raise InputError(f"{where} cannot be a name ({error}); use a string, a number or a tuple") from None
