"""Refusing integer weights whose rounding to float64 could change an answer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError
from sinkrank.matrix import validation
from sinkrank.results import Ints

_DWARFING = 2**26


def refuse_rounded(A: Any, name: str) -> None:
    """Raise ``InputError`` if float64 cannot hold an integer in ``A``, which has otherwise passed validation.

    A "big M" such as ``sys.maxsize`` is let through. While one magnitude dwarfs all the others, its last digits do
    not affect which sum is the greatest.
    """
    values, coordinates = _sparse_values(A.tocoo()) if validation.is_sparse(A) else (_dense_values(A), None)
    if values.dtype.kind not in "iuO" or not values.ndim:  # no axes: a matrix of this package's own
        return
    sizes = np.abs(values.astype(np.float64)).ravel()
    places = np.flatnonzero((sizes >= validation.EXACT_BELOW) & (sizes < np.inf))
    huge = values.ravel()[places]
    if huge.dtype.kind == "O":
        huge = np.array([int(value) for value in huge], object)
    is_rounded = abs(huge // (huge & -huge)) >= int(
        validation.EXACT_BELOW
    )  # what is left without the trailing zero bits
    if not is_rounded.any():
        return
    first = int(is_rounded.argmax())
    value = int(huge[first])
    is_big_m = huge == huge[first]
    if huge.dtype.kind != "u":
        is_big_m |= huge == -huge[first : first + 1]
    sizes[places[is_big_m]] = 0
    if sizes.max(where=sizes < np.inf, initial=0) * _DWARFING <= abs(value):
        return
    place = places[first]
    position = np.unravel_index(place, values.shape) if coordinates is None else [axis[place] for axis in coordinates]
    raise InputError(
        f"{name}[{', '.join(map(str, position))}] is {value}, which float64 cannot hold exactly, and rounding it could "
        f"change the answer; subtract a common offset, or convert {name} to float to accept the rounding"
    )


def _dense_values(A: Any) -> NDArray[Any]:
    """NumPy would round a list, or a frame, that mixes integers with floats."""
    if not hasattr(A, "columns"):
        return np.asarray(A, object if isinstance(A, list | tuple) else None)
    if hasattr(A, "iloc"):  # pandas, where names may repeat
        columns = [np.asarray(column) for _, column in A.items()]
    else:
        columns = [np.asarray(A[name]) for name in getattr(A, "column_names", A.columns)]
    is_mixed = len({column.dtype.kind for column in columns}) > 1
    return np.stack([column.astype(object) if is_mixed else column for column in columns], axis=1)


def _sparse_values(entries: Any) -> tuple[NDArray[Any], tuple[Ints, Ints]]:
    """The stored values, with repeated integers added up exactly, and their rows and columns."""
    if entries.dtype.kind in "iu" and entries.dtype.itemsize == 8:
        high, low = validation.summed_halves(entries.row, entries.col, entries.data, entries.shape)
        if high.size < entries.nnz:
            sums = [int(a) + int(b) for a, b in zip(high.data.tolist(), low.data.tolist(), strict=True)]
            return np.array(sums, object), (high.entry_rows(), high.indices)
    return entries.data, (entries.row, entries.col)
