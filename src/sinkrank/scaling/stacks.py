"""Stacks of matrices: the compiled ways through those that have the same sums, and errors in a member."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import SinkrankError
from sinkrank.linalg.iteration._maps import SinkhornMap
from sinkrank.matrix import Dense
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats, Ints
from sinkrank.scaling import _stacks

MOST_IN_LANES = 10_000  # entries of a matrix; a bundle of larger ones would overflow the second cache
FEWEST_IN_LANES = 8  # matrices
MOST_PLAIN_STEPS = 300
AT_ONCE = 20_000_000  # entries, between which Ctrl-C gets through


class Solved(NamedTuple):
    """A row of each for each matrix. Where the residual is infinite, the rest means nothing."""

    row: Floats
    col: Floats
    log_row: Floats
    log_col: Floats
    residuals: Floats
    steps: Ints

    @classmethod
    def nothing(cls, count: int, m: int, n: int) -> "Solved":
        row, col, log_row, log_col = (np.empty((count, width)) for width in (m, n, m, n))
        return cls(row, col, log_row, log_col, np.full(count, np.inf), np.zeros(count, np.intp))


def solve_easy_members(
    stack: NDArray[Any], is_log: bool, sums: tuple[Floats, Floats] | None, tol: float, max_steps: float
) -> Solved:
    """Balance the positive matrices that plain steps suit, and then those that Anderson's mixing does."""
    (count, m, n), parts = stack.shape, []
    size = max(1, AT_ONCE // (m * n))
    for part in (stack[first : first + size] for first in range(0, count, size)):
        if m * n <= MOST_IN_LANES and count >= FEWEST_IN_LANES:
            solved = _in_lanes(part, is_log, sums or (np.ones(m), np.full(n, m / n)), tol, max_steps)
        else:
            solved = Solved.nothing(len(part), m, n)
        if len(left := np.flatnonzero(solved.residuals == np.inf)):
            rest = part if len(left) == len(part) else part[left]
            with np.errstate(over="ignore", under="ignore"):
                rest = np.exp(rest, dtype=np.float64) if is_log else rest
            found = SinkhornMap(Operator(Dense(rest[0])), sums).run_stack(rest, tol, max_steps)
            for column, values in zip(solved, found, strict=True):
                column[left] = values
        parts.append(solved)
    return parts[0] if len(parts) == 1 else Solved(*map(np.concatenate, zip(*parts, strict=True)))


@contextmanager
def in_member(k: int) -> Iterator[None]:
    """Make any error say which matrix it is about."""
    try:
        yield
    except SinkrankError as error:
        error.args = (f"in matrix {k} of the stack, {error}",)
        raise


def symmetric_members(stack: NDArray[Any]) -> Ints:
    if stack.shape[1] != stack.shape[2]:
        return np.empty(0, np.intp)
    likely = np.flatnonzero(stack[:, 0, -1] == stack[:, -1, 0])
    return likely.compress((stack[likely].transpose(0, 2, 1) == stack[likely]).all(axis=(1, 2)))


def _in_lanes(stack: NDArray[Any], is_log: bool, sums: tuple[Floats, Floats], tol: float, max_steps: float) -> Solved:
    row, col, lowered, residuals, steps = _stacks.iterate(
        stack, is_log, *sums, tol, int(min(max_steps, MOST_PLAIN_STEPS))
    )
    with np.errstate(all="ignore"):
        log_row, log_col = np.log(row), np.log(col)
        shift = (log_col.mean(axis=1) - log_row.mean(axis=1)) / 2  # to equal geometric means
        row_shift, col_shift = (shift - lowered / 2)[:, None], (-shift - lowered / 2)[:, None]
        row *= np.exp(row_shift)
        col *= np.exp(col_shift)
        log_row += row_shift
        log_col += col_shift
    return Solved(row, col, log_row, log_col, residuals, steps)
