"""Counting the steps of long work, on standard error or for a function of the caller's."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sinkrank.errors import InputError

Progress = Callable[[int, int], object] | bool | None

PATIENCE_SECONDS = 2


@contextmanager
def reporter(progress: Progress, verb: str, total: int = 0) -> Iterator[Callable[..., None]]:
    """Yield a function that takes the number done, or else counts its calls. A ``total`` of 0 is not known.

    ``progress`` is a function of the number done and the total, or says whether to count on standard error. By default
    that is done on a terminal, once the work has proved long.
    """
    if not (callable(progress) or progress in (None, True, False)):
        raise InputError(f"progress must be True, False, None or a function of two numbers, not {progress!r}")
    is_wanted = sys.stderr is not None and sys.stderr.isatty() if progress is None else progress is True
    due, calls, has_printed = time.monotonic() + PATIENCE_SECONDS * (progress is None), itertools.count(1), False

    def report(done: int | None = None) -> None:
        nonlocal has_printed
        done = next(calls) if done is None else done
        if callable(progress):
            progress(done, total)
        elif is_wanted and time.monotonic() >= due:
            has_printed = True
            print(f"\r{verb} {done:,}" + f" of {total:,}" * bool(total), end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if has_printed:
            print(file=sys.stderr, flush=True)
