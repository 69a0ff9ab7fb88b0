"""Perron vectors of large matrices, from the peak outwards.

On an uneven graph the vector gathers round one place and falls away from it by many orders of magnitude. Mixing in
logs cannot tell that place from its rivals, and Arnoldi's method cannot see the tails, so each does one part.
"""

from typing import NamedTuple

import numpy as np

from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration
from sinkrank.linalg.iteration._krylov import PolynomialFilter
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.iteration.arnoldi import Arnoldi
from sinkrank.linalg.options import MARGIN, Goal
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Sparse
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats, Ints

BRIEF, MIDDLING, LONG = 500, 4000, 20_000  # patience, in passes
FEWEST = 12  # passes that a search takes to begin, or may take beyond its limit
RESERVED = 100  # steps of a limit, or half of it, that are left for eliminations
NOISE = 2e-15  # Arnoldi's residual, beside the peak
LIFT = 3e-14  # a term in every entry that covers the noise, and moves the root by only a few times as much
SEEN = 1e-12  # entries above this have a correct digit or two
SMALLEST = 1e-270
MIXED = 160  # entries in a row, as far as Anderson mixing is told; it then remembers 20 vectors


class Estimate(NamedTuple):
    """A positive vector, and bounds on the root."""

    x: Floats
    low: float
    high: float
    exponents: Ints | None = None  # of the powers of two by which x is yet to be multiplied

    @classmethod
    def at(cls, iteration: Iteration, exponents: Ints | None = None) -> "Estimate":
        """The state of an iteration of a ``PowerMap``."""
        low, high = iteration.side_report[:2].tolist()
        return cls(iteration.point, low, high, exponents)

    def vector(self) -> WideVector:
        return WideVector.of(self.x, 0 if self.exponents is None else self.exponents)


class PeakSearch:
    """Improves on ``start``. Tails may leave float64's range if ``arcs`` holds the matrix exactly.

    Overflow merely makes an attempt fail, so callers silence NumPy's warnings.
    """

    def __init__(self, matrix: Operator, is_left: bool, arcs: Sparse | None, start: Estimate, goal: Goal) -> None:
        self._matrix, self._is_left, self._arcs = matrix, is_left, arcs
        self._tol, self._accuracy = MARGIN * goal.tol, goal.accuracy
        self._max_passes = goal.max_steps - max(FEWEST, min(goal.max_steps / 2, RESERVED))
        self._exponents: Ints | None = None
        n_passes = 4 if matrix.n_entries <= 200 * matrix.n_rows else 1  # enough to outweigh the work on the basis
        self._polynomial = PolynomialFilter(matrix, is_left, n_passes, start.high)
        x = start.x / start.x.max() + 1e-6  # in case the start has all but lost the right peak
        for _ in range(3):
            x = self._polynomial(x)
            self._polynomial.root *= x.max() ** (1 / n_passes)
            x /= x.max()
        self._arnoldi: Arnoldi | None = Arnoldi(self._polynomial, x)
        self._peak: Floats | None = None  # the vector, with noise in place of its tails
        self._ceiling: Floats | None = None
        self._front: Floats | None = None  # the vector, with tails that are still filling
        self._iteration: Iteration | None = None
        self._has_probed = False

    @property
    def passes(self) -> int:
        """As for any iteration, the probe's are not counted."""
        mixed_steps = 0 if self._iteration is None else self._iteration.steps
        return self._polynomial.passes_taken + 2 * self._polynomial.n_passes * mixed_steps

    def attempt(self, patience: float) -> Estimate | None:
        """Go on from where the last attempt ran out of patience."""
        if self._arnoldi is not None and (peak := self._arnoldi.run(NOISE, self._max_passes, patience)) is not None:
            self._arnoldi, image = None, self._product(peak)
            self._polynomial.root = root = float(image[peak.argmax()])
            if not (peak.min() > -1e-6 and abs(image - root * peak).max() < 1e-9 * root):
                return None  # entries of very unequal sizes have misled it
            self._peak, self._front = peak, np.where(peak > SEEN, peak, 0)
            if self._accuracy is None and (found := self._without_tails(peak)):
                return found
        self._fill_tails(min(self.passes + patience / 4, self._max_passes))
        return None if self._iteration is None or self._has_probed else self._settle(self._iteration, patience)

    def ceiling(self) -> Floats | None:
        """The peak with its tails lifted above the noise: a positive vector whose greatest ratio is nearly the root."""
        if self._peak is not None:
            self._polynomial.lift = LIFT / abs(self._peak).sum()
            max_passes = self._polynomial.passes_taken + self._max_passes - self.passes
            lifted = Arnoldi(self._polynomial, self._peak).run(NOISE, max_passes, 2 * self.passes + BRIEF)
            self._polynomial.lift, self._peak = 0, None
            if lifted is not None and lifted.min() > SMALLEST:
                is_tight = (self._product(lifted) < (1 + 1e-6) * self._polynomial.root * lifted).all()
                self._ceiling = lifted if is_tight else None
        return self._ceiling

    def _without_tails(self, peak: Floats) -> Estimate | None:
        """Collatz and Wielandt's lower bound allows zeros, so it can use the peak lowered as far as it was lifted."""
        if (ceiling := self.ceiling()) is None:
            return None
        floor = (2 * peak - ceiling).clip(min=0)
        low = float((self._product(floor)[floor > 0] / floor[floor > 0]).min())
        high = float((self._product(ceiling) / ceiling).max())
        return Estimate(ceiling, low, high) if high <= low * (1 + self._tol) else None

    def _fill_tails(self, max_passes: float) -> None:
        """Take plain steps from the peak alone. Tails that fill from below settle far sooner than any that drain."""
        polynomial = self._polynomial
        while self._front is not None and self.passes < max_passes:
            before, x = self._front, polynomial(self._front)
            if (x > 1.3**polynomial.n_passes * before + SMALLEST).any():
                self._front = x
            elif x.min() > SMALLEST:
                longer = PolynomialFilter(self._matrix, self._is_left, 2 * polynomial.n_passes, polynomial.root)
                self._iteration = Iteration(FunctionMap(longer, len(x), MIXED * len(x)), x / x.mean())
                self._front = None
            else:
                self._front = None if self._arcs is None else self._rescaled(self._arcs, x)

    def _rescaled(self, arcs: Sparse, x: Floats) -> Floats:
        """Move the exponents of x into the matrix, which rounds nothing, and return what is left of x."""
        self.ceiling()  # while it can still be found
        exponents = np.frexp(x.clip(min=SMALLEST))[1]
        self._exponents = total = exponents if self._exponents is None else self._exponents + exponents
        self._matrix = Operator(arcs.with_data(np.ldexp(arcs.data, total[arcs.indices] - total[arcs.entry_rows()])))
        self._polynomial.matrix = self._matrix
        rest: Floats = np.ldexp(x, -exponents)
        return rest

    def _settle(self, iteration: Iteration, patience: float) -> Estimate | None:
        n_passes = 2 * self._polynomial.n_passes
        max_steps = iteration.steps + (self._max_passes - self.passes) / n_passes
        if not iteration.run(self._tol / 2, max_steps, patience / n_passes):
            return None
        self._has_probed = True
        if not iteration.settle(self._tol / 2, self._accuracy, max_steps, 16 * self.passes / n_passes):
            return None
        check = Iteration(PowerMap(self._matrix, self._is_left, True), iteration.next_point, False)
        return Estimate.at(check, self._exponents) if check.run(self._tol, 20) else None

    def _product(self, x: Floats) -> Floats:
        return self._matrix.products(None, x)[1] if self._is_left else self._matrix.products(x, None)[0]
