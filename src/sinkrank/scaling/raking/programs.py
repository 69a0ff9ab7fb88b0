"""Linear programs that Ctrl-C can stop. HiGHS heeds no signal, so any but a brief one gets a process of its own."""

import pickle
import subprocess
import sys
import time
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

import numpy as np

from sinkrank.results import Floats

SOLVED, UNFINISHED, INFEASIBLE = 0, 1, 2  # as linprog numbers them
BRIEF_ENTRIES, BRIEF_SECONDS = 30_000, 1.0

# The child looks for SciPy where this process does. Its own time limit ends it if this process is killed.
_CHILD = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
from scipy.optimize import linprog
pickle.dump(linprog(**pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
"""


class Optimum(NamedTuple):
    """The ``value`` and the equations' dual ``prices`` mean something only if the ``status`` is ``SOLVED``."""

    status: int
    value: float = np.nan
    prices: Floats = np.empty(0)


def maximise(A: Any, column: Floats, wanted: Floats, limits: Floats, deadline: float) -> Optimum:
    """Maximise s, where A u + s * column = wanted and 0 <= u <= limits, by a ``deadline`` on the monotonic clock."""
    from scipy import optimize, sparse

    def program(seconds: float) -> dict[str, Any]:
        return {
            "c": np.append(np.zeros(len(limits)), -1),
            "A_eq": sparse.hstack([A, sparse.csc_array(column[:, None])]),
            "b_eq": wanted,
            "bounds": np.column_stack([np.append(np.zeros(len(limits)), -np.inf), np.append(limits, np.inf)]),
            "method": "highs-ipm",
            "options": {"time_limit": seconds, "presolve": False},
        }

    found = optimize.linprog(**program(BRIEF_SECONDS)) if A.nnz <= BRIEF_ENTRIES else None
    if (found is None or found.status == UNFINISHED) and (seconds := deadline - time.monotonic()) > 0:
        found = _in_child(program(seconds), seconds)
    if found is None:
        return Optimum(UNFINISHED)
    return Optimum(SOLVED, found.x[-1], found.eqlin.marginals) if found.status == SOLVED else Optimum(found.status)


def _in_child(program: dict[str, Any], seconds: float) -> Any:
    """What ``linprog`` returns, or ``None``. The child is killed at the time limit, and by any exception here."""
    if not sys.executable or getattr(sys, "frozen", False):  # there is no interpreter to start
        return None
    command, request = [sys.executable, "-P", "-c", _CHILD], pickle.dumps(sys.path) + pickle.dumps(program)
    try:
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
            try:
                return pickle.loads(child.communicate(request, seconds)[0])
            finally:
                child.kill()
                child.wait()
    except (OSError, EOFError, subprocess.TimeoutExpired, pickle.UnpicklingError):
        return None
