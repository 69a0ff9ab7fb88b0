"""Refusing integer weights whose rounding to float64 could change an answer."""

from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.matrix import gate

_DWARFING = 2**26


def refuse_rounded(A: Any, name: str) -> None:
    """Raise ``InputError`` if float64 cannot hold an integer in ``A``, which has otherwise passed the gate.

    A "big M" such as ``sys.maxsize`` is let through. While one magnitude dwarfs all the others, its last digits do
    not affect which sum is the greatest.
    """
    entries = A.tocoo() if gate.is_sparse(A) else None
    # NumPy would round a list that mixes integers with infinities.
    values = np.asarray(A if entries is None else entries.data, object if isinstance(A, list | tuple) else None)
    if values.dtype.kind not in "iuO" or not values.ndim:  # no axes: a matrix of this package's own
        return
    sizes = np.abs(values.astype(np.float64)).ravel()
    places = np.flatnonzero((sizes >= gate.EXACT_BELOW) & (sizes < np.inf))
    huge = values.ravel()[places]
    if huge.dtype.kind == "O":
        huge = np.array([int(value) for value in huge], object)
    is_rounded = abs(huge // (huge & -huge)) >= int(gate.EXACT_BELOW)  # what is left without the trailing zero bits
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
    position = np.unravel_index(place, values.shape) if entries is None else (entries.row[place], entries.col[place])
    raise InputError(
        f"{name}[{', '.join(map(str, position))}] is {value}, which float64 cannot hold exactly, and rounding it could "
        f"change the answer; subtract a common offset, or convert {name} to float to accept the rounding"
    )
