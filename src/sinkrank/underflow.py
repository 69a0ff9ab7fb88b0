"""Chances and weights that round to zero are expected, whatever the caller has told NumPy to do about them."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def allow_underflow(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Before NumPy 2, ``errstate`` as a decorator shares one saved state among threads and nested calls."""

    @wraps(function)
    def allowing(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        with np.errstate(under="ignore"):
            return function(*arguments, **options)

    return allowing
