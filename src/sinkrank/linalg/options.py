"""The options that the solvers share, and their checks."""

import math
from numbers import Integral, Real
from typing import NamedTuple

from sinkrank.errors import InputError

MARGIN = 0.7  # the share of a tolerance at which an iteration aims; the rest is for rounding when its result is used
MAX_FILLED = 3000  # rows of a sparse matrix to which a constant may be added explicitly


class Goal(NamedTuple):
    """The bounds on a root are to agree to ``tol``, and the vector to have ``accuracy`` unless that is None."""

    tol: float
    accuracy: float | None
    max_steps: float = math.inf

    def after(self, steps: int) -> "Goal":
        return self._replace(max_steps=self.max_steps - steps)


def check_tol(tol: float) -> None:
    if not ((type(tol) is float or isinstance(tol, Real)) and 1e-15 <= tol < 1):
        raise InputError(f"tol must be at least 1e-15, which is near float64's rounding, and below 1, not {tol!r}")


def step_limit(max_iter: int | None, default: float = math.inf) -> float:
    if max_iter is not None and not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise InputError(f"max_iter must be a positive integer or None, not {max_iter!r}")
    return default if max_iter is None else float(min(max_iter, 2**53))


def plain_step_limit(entries: int) -> int:
    """The default for the plain iterations: ten million steps, or fewer where those would take many minutes."""
    return int(min(1e7, max(1e3, 1e11 / (entries + 1))))
