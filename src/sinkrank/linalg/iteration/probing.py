"""Plain steps of a linear map that mixes quickly, with a probe that shares their passes.

A small change from step to step proves nothing, for a nearly decomposable problem hardly moves however far off it is.
So vectors of noise take the same steps. Any given slow mode has a part of about 1 in each, in the 2-norm and relative
to the vector, and those parts stay. The chance that d of them are all below ``HIDDEN**(1 / d)`` is about ``HIDDEN``.
So if the noise dies down a little below that in k steps, no mode keeps more than about its k-th root in a step.
"""

import math
from functools import cache
from typing import Protocol

from sinkrank.matrix.machine import holding_threads

HIDDEN = 1e-4  # the chance that a given slow mode gets too little of the noise to be seen
DENSITY = 0.5**0.5  # bounds the density of the part of uniform noise along a unit vector (Ball, Cube slicing, 1986)
PROVEN_GAP = 1e-3  # a proof of a wider spectral gap asks for fewer steps than a probe takes
ROUNDING = 4e-16  # no change or residual shows less than this
SAFETY = 2  # times the sum of the changes still to come
WARM_UP = 10  # steps before which the rate of convergence says little
WINDOW = 4  # the fewest steps over which that rate is measured


class Stepper(Protocol):
    """Holds a positive vector and some probes, which start as noise from -1 to 1 relative to it."""

    @property
    def n_probes(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def probe_age(self) -> int:
        """The steps since the probe was last seeded."""

    def step(self) -> tuple[float, float]:
        """Return the relative spread of the changes in the vector, and the size of the probe (see ``_probe``)."""

    def end_probe(self) -> None:
        """Later steps need not carry the probe."""


@cache
def _settled_size(n_probes: int) -> float:
    """The parts of so many probes along a given mode lie within this radius with a chance of at most ``HIDDEN``."""
    unit_ball = math.pi ** (n_probes / 2) / math.gamma(n_probes / 2 + 1)
    return math.pow(HIDDEN / unit_ball, 1 / n_probes) / DENSITY


@holding_threads
def run_probed(stepper: Stepper, accuracy: float, patience: float, tol: float = math.inf) -> bool:
    """Step until each entry has the relative ``accuracy``, up to a common factor, and the change is at most ``tol``.

    Returns whether that was reached. Gives up when the recent rate would need more than ``patience`` further steps,
    and after three times that many in all.
    """
    slowest, first_judged = None, WARM_UP  # the share of itself that any mode can keep, once the probe has shown that
    change = math.inf
    excesses: list[float] = []  # how many times too large the probe was after each step, and then the error
    while True:
        previous, (change, size) = change, stepper.step()
        steps, excess = stepper.steps, size / _settled_size(stepper.n_probes)
        if slowest is None and excess <= 1:
            slowest, first_judged = HIDDEN ** (1 / stepper.n_probes / max(stepper.probe_age, 1)), steps + WINDOW + 1
            stepper.end_probe()
        if slowest is not None:
            rate = max(slowest, min(change / previous, 0.99)) if change > 10 * ROUNDING and previous else slowest
            excess = max((SAFETY * max(change, ROUNDING) * rate / (1 - rate) + ROUNDING) / accuracy, change / tol)
        if not 1 < excess < math.inf:
            return excess <= 1 and change < math.inf
        excesses.append(excess)
        if slowest is None and stepper.probe_age == 0 and steps < 2 * WARM_UP:  # a fresh probe has no rate yet
            first_judged = max(first_judged, steps + WINDOW + 1)
        if steps >= first_judged:
            window = WINDOW + (steps - first_judged) // 3
            gain = math.log(excesses[-1 - window] / excess) / window
            if math.log(excess) >= gain * patience or steps >= 3 * patience:
                return False
