"""Columns of names, in any container, as integer codes into one tuple of distinct names."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinkrank.data import _names, _strings
from sinkrank.errors import InputError, counted
from sinkrank.results import Bools, Ints

Names = tuple[Any, ...]

_FEWEST_TO_PRESORT = 100
_SHORT = 64


class Coded(NamedTuple):
    """A column whose row k holds ``names[codes[k]]``. It is accepted wherever a column of names is."""

    codes: Ints
    names: Sequence[Any]


def encode(columns: Mapping[str, Any]) -> tuple[Names | range, list[Ints]]:
    """Return the distinct names of all the columns, and each column's int32 codes. A missing name raises.

    The names are sorted where they can be compared, so that the order of the rows does not show in a result.
    Consecutive integers come as a range.
    """
    plain = [_plain(column, label) for label, column in columns.items()]
    if (by_value := _encode_close_integers(plain)) is not None:
        return by_value
    distinct, coded = _numbered(plain, columns)
    if not _names.are_ordinary(distinct):
        is_blank = np.array(list(map(is_missing, distinct)))
        for label, codes in zip(columns, coded, strict=True):
            if is_blank.any() and is_blank[codes].any():
                row = int(is_blank[codes].argmax())
                raise InputError(f"{label}[{row}] is {distinct[codes[row]]!r}, but every row needs a name")
    return in_order(distinct, coded), coded


def one_name_each(players: Any, n: int) -> Names:
    """The names of the n rows of a matrix, in their own order."""
    distinct, (codes,) = encode({"players": players})
    if len(codes) != n:
        raise InputError(f"players has {counted(len(codes), 'name')}, but the matrix has {counted(n, 'row')}")
    if len(distinct) != n:
        raise InputError(f"players lists {distinct[np.bincount(codes).argmax()]!r} more than once")
    return tuple(map(distinct.__getitem__, codes.tolist()))


def factorize(columns: Mapping[str, Any]) -> list[Coded]:
    """Encode each column on its own, unsorted. Missing values are names here; a null is ``None``."""
    return [_factorized(_plain(column, label), label) for label, column in columns.items()]


def factorize_jointly(columns: Mapping[str, Any]) -> tuple[list[Any], list[Ints]]:
    """As ``factorize``, with one list of names for all the columns."""
    return _numbered([_plain(column, label) for label, column in columns.items()], columns)


class LabelEncoder:
    """Encodes the batches of a column as int32 codes, given the ``codes_of`` a list of distinct cells.

    The codes of Arrow text and of the items of arrays are remembered from one batch to the next.
    """

    def __init__(self, codes_of: Callable[[list[Any]], Ints]) -> None:
        self.codes_of = codes_of
        self.known: dict[str, tuple[_strings.Table, Ints]] = {}  # for each type of cell

    def encode(self, column: Any, label: str) -> Ints:
        column = _plain(column, label)
        if isinstance(column, list | Coded):
            codes, cells = _factorized(column, label)
            meanings = self.codes_of(_as_list(cells))
        else:
            kind = column.dtype.str if isinstance(column, np.ndarray) else "text"
            table, meanings = self.known.get(kind) or (_strings.Table(), np.empty(0, np.int32))
            codes, new = _added(table, column, len(meanings))
            meanings = np.append(meanings, self.codes_of(_as_list(new))) if len(new) else meanings
            self.known[kind] = table, meanings
        _names.renumber(codes, meanings)
        return codes


def merge(groups: Sequence[Sequence[Any]]) -> tuple[Names, list[Ints]]:
    """Return the names in any of the groups, sorted if possible, and where each group's names stand in them."""
    distinct: list[Any] = []
    codes = _names.number(list(map(_as_list, groups)), {}, distinct)
    return in_order(distinct, codes), codes


def in_order(distinct: list[Any], codes: list[Ints]) -> Names:
    """Return the names in order, with NumPy's scalars as Python's, and change the codes to match."""
    order: Ints = np.arange(len(distinct), dtype=np.int64)
    if len(distinct) > _FEWEST_TO_PRESORT:
        with suppress(TypeError, UnicodeError):
            keys = _names.leading_bytes(distinct) if (integers := _names.as_integers(distinct)) is None else integers
            order = keys.argsort()  # often in order, or near enough to sort quickly
    ordered = _names.take(distinct, order)
    try:
        if not _names.are_increasing(ordered):
            order = order[sorted(range(len(ordered)), key=ordered.__getitem__)]
    except TypeError:
        order = order[sorted(range(len(ordered)), key=lambda k: (type(ordered[k]).__name__, repr(ordered[k])))]
    ordered = _names.take(distinct, order)
    new_code = np.empty(len(order), np.int32)
    new_code[order] = np.arange(len(order))
    for column in codes:
        _names.renumber(column, new_code)
    if not _names.are_ordinary(distinct):
        ordered = [name.item() if isinstance(name, np.number | np.character) else name for name in ordered]
    return tuple(ordered)


def used_codes(columns: Iterable[Ints], n_codes: int, least: int = 0) -> Bools:
    """Which codes the columns hold, after ``least`` has been subtracted from them in place."""
    is_used = np.zeros(n_codes, bool)
    for codes in columns:
        _names.mark(codes, least, is_used.view(np.uint8))
    return is_used


def as_strings(column: Any, label: str) -> _strings.Strings | None:
    """A column as the compiled code takes it, if it is Arrow text or a list of short strings."""
    plain = column if isinstance(column, Coded) else _plain(column, label)
    if isinstance(plain, list) and set(map(type, plain)) - {type(None)} == {str}:
        if max(map(len, filter(None, plain)), default=0) > _SHORT:
            return None
        cells = np.array([(cell or "").encode(errors="replace") for cell in plain])
        return _strings.Strings.from_cells(cells.view(np.uint8).reshape(len(cells), -1))
    return plain if isinstance(plain, _strings.Strings) else None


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
        column = column if isinstance(column, pyarrow.ChunkedArray) else pyarrow.chunked_array([column])
        is_coded = pyarrow.types.is_dictionary(column.type) and not column.null_count
        if is_coded and not any(chunk.dictionary.null_count for chunk in column.chunks):  # which Arrow cannot unify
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
    names, codes = [None, *column.names], np.array(column.codes, np.int32)
    is_used = used_codes([codes], len(names), -1)
    _names.renumber(codes, is_used.cumsum(dtype=np.int32) - 1)
    return Coded(codes, list(compress(names, is_used.tolist())))


def _encode_close_integers(columns: list[Any]) -> tuple[Names | range, list[Ints]] | None:
    """Integers that span little more than their number need no hashing: they index a table."""
    if not all(isinstance(column, np.ndarray) and np.can_cast(column.dtype, np.int64) for column in columns):
        return None
    codes, lows, highs = zip(*(_names.narrow(column.astype(np.int64, copy=False)) for column in columns), strict=True)
    least, greatest = min(lows), max(highs)
    if greatest - least > min(4 * sum(map(len, codes)) + 1024, 2**30):
        return None
    if (is_used := used_codes(codes, greatest - least + 1, least)).all():
        return range(least, greatest + 1), list(codes)
    new_code = is_used.cumsum(dtype=np.int32) - 1
    for column_codes in codes:
        _names.renumber(column_codes, new_code)
    return tuple((np.flatnonzero(is_used) + least).tolist()), list(codes)


def _numbered(columns: list[Any], labels: Iterable[str]) -> tuple[list[Any], list[Ints]]:
    """The distinct names in plain columns, and each column's codes into them."""
    if all(isinstance(column, _strings.Strings) for column in columns):
        coded = (table := _strings.Table()).add(columns)
        return table.texts(), coded
    row_codes, groups = zip(*map(_condensed, columns), strict=True)
    distinct, coded = _union(groups, labels)
    for k, rows in enumerate(row_codes):
        if rows is not None:
            _names.renumber(rows, coded[k])
            coded[k] = rows
    return distinct, coded


def _factorized(column: Any, label: str) -> Coded:
    codes, names = _condensed(column)
    if codes is None:
        names, (codes,) = _union([names], [label])
    return Coded(codes, _as_list(names))


def _condensed(column: Any) -> tuple[Ints | None, Any]:
    """Give a plain column as codes and the names that they index; a list stays as it is, with None for its codes."""
    if isinstance(column, list):
        return None, column
    if isinstance(column, Coded):
        return column
    return _added(_strings.Table(), column, 0)


def _added(table: _strings.Table, column: Any, n_known: int) -> tuple[Ints, Any]:
    """The codes of Arrow text or of an array's items in a table, and the names that were new to it."""
    if isinstance(column, np.ndarray):
        (codes,) = table.add([_strings.Strings.from_cells(column.view(np.uint8).reshape(len(column), -1))])
        return codes, np.frombuffer(table.joined(n_known), column.dtype)
    return table.add([column])[0], table.texts(n_known)


def _union(groups: Sequence[Any], labels: Iterable[str]) -> tuple[list[Any], list[Ints]]:
    """The distinct names in the groups, and each group's codes into them."""
    if all(isinstance(group, np.ndarray) and group.dtype == groups[0].dtype for group in groups):
        distinct, codes = np.unique(np.concatenate(groups), return_inverse=True)
        return distinct.tolist(), np.split(codes.astype(np.int32), np.cumsum(list(map(len, groups[:-1])), dtype=int))
    try:
        names: list[Any] = []
        return names, _names.number(list(map(_as_list, groups)), {}, names)
    except TypeError as error:
        places = (
            f"{label}[{row}]"
            for label, group in zip(labels, groups, strict=True)
            for row, name in enumerate(group)
            if not isinstance(name, Hashable)
        )
        where = next(places, f"something in {' or '.join(labels)}")
        raise InputError(f"{where} cannot be a name ({error}); use a string, a number or a tuple") from None


def _as_list(names: Any) -> list[Any]:
    return names if type(names) is list else names.tolist() if isinstance(names, np.ndarray) else list(names)
