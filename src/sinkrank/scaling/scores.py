"""What a Gibbs kernel is made from: a dense table of logs or costs, or the distances between two clouds of points."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.results import Floats
from sinkrank.scaling._gibbs import Gibbs

PANEL = 64  # as in singles.h
UNIT = 2.0**-23  # of rounding in single precision
FEWEST_ROUGH = 10_000  # entries
CACHED = 32e6  # bytes of kernel that are quicker to read than to make again, however cheap that is
FEW_DIMENSIONS = 6  # beyond which making an entry is slower than reading it from memory
ROOM_PER_DIMENSION = 16e6


class Scores:
    """A kernel is kept if it fits in ``room`` bytes."""

    shape: tuple[int, int]
    table: NDArray[Any] | None = None
    room: float

    def kernel(self, scale: float, log_row: Floats, log_col: Floats) -> Gibbs:
        """The operator exp(scale * scores + log_row + log_col)."""
        # A score that matters is about as large as the shifts that cancel it.
        largest = float(abs(log_row).max() + abs(log_col).max()) + 40
        rounding = self._rounding(abs(scale), largest) if math.prod(self.shape) >= FEWEST_ROUGH else math.inf
        with np.errstate(over="ignore", under="ignore"):
            return Gibbs(self, scale, log_row, log_col, rounding)

    def extremes(self) -> tuple[float, float]:
        """Bounds on the finite scores."""
        raise NotImplementedError

    def _rounding(self, scale: float, largest: float) -> float:
        """Of a log in single precision, if the scaled scores that matter are at most ``largest``."""
        raise NotImplementedError


class Table(Scores):
    def __init__(self, table: NDArray[Any], extremes: tuple[float, float] = (-math.inf, math.inf)) -> None:
        self.table, self.shape, self._extremes = table, table.shape, extremes
        self._is_float32 = table.itemsize == 4
        self.room = 1.05 * (min(table.nbytes, CACHED) if self._is_float32 else table.nbytes) + 16 * PANEL * len(table)

    def extremes(self) -> tuple[float, float]:
        return self._extremes

    def _rounding(self, scale: float, largest: float) -> float:
        return UNIT * largest * (self._is_float32 and (scale != 1 or largest > 2**15))  # shifts on the grid are exact


class Distances(Scores):
    """Squared Euclidean ones, or their roots."""

    def __init__(self, x: Floats, y: Floats, takes_root: bool) -> None:
        self.shape, self.takes_root, dimensions = (len(x), len(y)), takes_root, x.shape[1]
        self.x, self.y = np.asfortranarray(x), np.asfortranarray(y)  # NumPy is slow along short rows
        centre = (self.y.min(axis=0) + self.y.max(axis=0)) / 2
        # Only the copies in single precision are centred, so the others' differences are as exact as they can be.
        centred = self.x - centre, self.y - centre
        with np.errstate(over="ignore", under="ignore"):
            self.points = np.ascontiguousarray(x, np.float64), centred[0].astype(np.float32, order="C")
            self.panels = _in_panels(self.y, np.float64), _in_panels(centred[1], np.float32)
            self._radius = math.sqrt(max(float((side * side).sum(axis=1).max()) for side in centred))
        self.room = CACHED if dimensions <= FEW_DIMENSIONS else min(ROOM_PER_DIMENSION * dimensions, 2e9)

    def extremes(self) -> tuple[float, float]:
        return 0.0, 2 * self._radius if self.takes_root else 4 * self._radius**2

    def _rounding(self, scale: float, largest: float) -> float:
        if not 1e-12 < self._radius < 1e12:
            return math.inf
        of_sums = UNIT * largest * (1 + math.sqrt(self.points[0].shape[1]) / 4)
        return of_sums + UNIT * self._radius * (scale if self.takes_root else 2 * math.sqrt(largest * scale))


def _in_panels(points: Floats, dtype: type) -> NDArray[Any]:
    """As [panel, dimension, place], padded with copies of the last point."""
    padded: NDArray[Any] = np.empty((points.shape[1], -(-len(points) // PANEL) * PANEL), dtype)
    padded[:, : len(points)], padded[:, len(points) :] = points.T, points[-1, :, None]
    return np.ascontiguousarray(padded.reshape(len(padded), -1, PANEL).transpose(1, 0, 2))
