"""What the library takes from the machine: threads, vector instructions, and the memory that BLAS works in."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from numbers import Integral
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.matrix import _native

MAX_THREADS = 64
BLAS_BYTES = 2**27 + 2**20  # OpenBLAS maps from 32 to 128 MB, as it was built
SIMD_LEVELS = ("baseline", "avx2", "avx512")[: _native.best_target() + 1]

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def holding_threads(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """For a call that makes many short passes. To start and end a thread for each would add 0.1 ms to each."""

    @wraps(function)
    def holding(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        with _native.HeldThreads():
            return function(*arguments, **options)

    return holding


def set_threads(count: int | None) -> None:
    """Set the most threads that one call may use. No result depends on it.

    Parameters
    ----------
    count : int or None
        A number above 64 counts as 64. ``None`` restores the default, which is ``SINKRANK_THREADS`` or else
        ``OMP_NUM_THREADS``. Without those it is one thread for each CPU that the process may use, within its
        container's quota.

    Raises
    ------
    InputError
        If ``count`` is not a positive integer.

    Notes
    -----
    The setting holds for the whole process. It starts no thread, for threads begin and end within each call.

    Examples
    --------
    >>> set_threads(1)
    >>> get_threads()
    1
    >>> set_threads(None)
    """
    if count is not None and not (isinstance(count, Integral) and count >= 1):
        raise InputError(f"the number of threads must be a positive integer, not {count!r}")
    _native.limit_threads(min(count or _threads_in_environment(), MAX_THREADS))


def get_threads() -> int:
    """Return the most threads that one call may use.

    Returns
    -------
    int

    Notes
    -----
    It takes constant time. Small problems use fewer threads.

    Examples
    --------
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


def cpu_quota(root: Path = Path("/")) -> int:
    """The CPUs' worth of time that Linux's control groups allow this process, rounded up, and at most MAX_THREADS.

    A limit on any ancestor applies too. Inside a container the hierarchy may be mounted from the process's own group
    down, and then the limit is at the top.
    """
    quota = float(MAX_THREADS)
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="replace").splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # versions 1 and 2
            group = Path(path.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)):
                with suppress(OSError):
                    allowed, period = " ".join((folder / name).read_text() for name in names).split()
                    if allowed.isdecimal():  # no limit is "max" or -1
                        quota = min(quota, int(allowed) / int(period))
    return math.ceil(quota)


def _threads_in_environment() -> int:
    """0 if neither variable is set. OpenMP's may list a count for each level of nesting, and is not ours to refuse."""
    if own := os.environ.get("SINKRANK_THREADS"):
        if not (own.isdecimal() and int(own)):
            raise InputError(f"SINKRANK_THREADS must be a positive integer, not {own!r}")
        return int(own)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


_native.set_cpu_quota(cpu_quota())
set_threads(None)
if _level := os.environ.get("SINKRANK_SIMD"):
    set_simd(_level)
