"""What the library takes from the machine: threads, vector instructions, and the memory that BLAS works in."""

import os
from functools import cache
from numbers import Integral

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.matrix import _native

MAX_THREADS = 64
BLAS_BYTES = 2**27 + 2**20  # OpenBLAS maps from 32 to 128 MB, as it was built
SIMD_LEVELS = ("baseline", "avx2", "avx512")[: _native.best_target() + 1]


def set_threads(count: int | None) -> None:
    """Use at most ``count`` threads in each call; ``None`` means one for each CPU that the process may use.

    The environment variable ``SINKRANK_THREADS`` sets this at import. No result depends on it. Takes constant time.

    >>> set_threads(1)
    >>> get_threads()
    1
    >>> set_threads(None)
    """
    if count is not None and not (isinstance(count, Integral) and count >= 1):
        raise InputError(f"the number of threads must be a positive integer, not {count!r}")
    _native.limit_threads(0 if count is None else min(count, MAX_THREADS))


def get_threads() -> int:
    """Return the most threads that a call will use, in constant time.

    >>> get_threads() >= 1
    True
    """
    return min(_native.thread_count(), MAX_THREADS)


def set_simd(level: str) -> None:
    """Choose one of ``SIMD_LEVELS``, as ``SINKRANK_SIMD`` does at import. The default is the last."""
    check_choice("SINKRANK_SIMD", level, SIMD_LEVELS)
    _native.choose_target(SIMD_LEVELS.index(level))


def get_simd() -> str:
    """Return the vector instructions in use."""
    return SIMD_LEVELS[_native.current_target()]


@cache
def reserve_blas_memory() -> None:
    """Have BLAS take its working memory now, or raise ``MemoryError``. If OpenBLAS finds none, it ends the process."""
    np.empty(BLAS_BYTES, np.uint8)
    np.linalg.solve(np.eye(2), np.ones(2))


if _threads := os.environ.get("SINKRANK_THREADS"):
    if not _threads.isdecimal():
        raise InputError(f"SINKRANK_THREADS must be a positive integer, not {_threads!r}")
    set_threads(int(_threads))
if _level := os.environ.get("SINKRANK_SIMD"):
    set_simd(_level)
