"""Any array-like of real numbers as a float64 array, and the limits of the types that the kernels use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError

MAX_SIDE = 500_000_000  # rows and columns together, and a few sentinels, must fit a 32-bit index
EXACT_BELOW = 2.0**53  # from here on, float64 may round two integers to one

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def real_array(values: Any, name: str, *, keep_float32: bool = False) -> NDArray[Any]:
    """Return an aligned C-ordered float64 array of any shape, refusing what would lose meaning on the way."""
    if type(values) is not np.ndarray:
        has_rows = isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray)
        if any(map(_is_masked, values)) if has_rows else _is_masked(values):
            raise InputError(f"{name} has masked entries; say what they stand for with {name}.filled(value)")
        try:
            values = as_array(values)
        except ValueError as error:
            raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    array: NDArray[Any] = values
    if array.dtype == _FLOAT64 or (keep_float32 and array.dtype == _FLOAT32):
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()
    if not array.ndim and hasattr(values := array.item(), "matrix"):
        raise InputError(f"{name} must hold real numbers, not a {type(values).__name__}; give its matrix")
    if array.dtype.kind not in "biufO":
        kind = {"c": "complex numbers", "U": "text", "S": "text"}.get(array.dtype.kind, str(array.dtype))
        raise InputError(f"{name} must hold real numbers, not {kind}")
    try:
        with np.errstate(over="raise", under="raise"):
            return array.astype(np.float64, order="C")
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{name} must hold real numbers within the range of float64: {error}") from None


def as_array(values: Any) -> NDArray[Any]:
    """PyTorch hands over a tensor's numbers only once it has been detached from its gradient."""
    return np.asarray(values.detach() if hasattr(type(values), "requires_grad") else values)


def _is_masked(values: Any) -> bool:
    return hasattr(values, "_mask") and isinstance(values, np.ma.MaskedArray) and bool(np.ma.is_masked(values))
