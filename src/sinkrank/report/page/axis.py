"""The scale on which a table's bars are drawn, in percent of their column's width."""

import math
from typing import NamedTuple

import numpy as np

from sinkrank.results import Floats

MOST_TICKS = 6
MARGIN = 0.04  # of the range, at each end
FARTHEST = 1e150  # beyond which a number is left off the scale, whose arithmetic would overflow


class Axis(NamedTuple):
    """It runs from ``left`` to ``right``, with a tick at each multiple of ``step``."""

    left: float
    right: float
    step: float

    def positions(self, values: Floats) -> Floats:
        """Values beyond an end are placed at it, and NaN stays NaN."""
        positions: Floats = 100 * (values.clip(self.left, self.right) - self.left) / (self.right - self.left)
        return positions

    @property
    def spacing(self) -> float:
        """The distance between ticks."""
        return 100 * self.step / (self.right - self.left)

    def ticks(self) -> list[tuple[str, float]]:
        """Each tick's label and position."""
        first, last = math.ceil(self.left / self.step), math.floor(self.right / self.step)
        values = self.step * np.arange(first, last + 1).astype(np.float64)
        labels = [f"{value:z.10g}" for value in values.tolist()]
        return list(zip(labels, self.positions(values).tolist(), strict=True))


def axis_over(values: Floats) -> Axis:
    """An axis that holds the finite values, with ticks at 1, 2 or 5 times a power of ten."""
    values = values[abs(values) <= FARTHEST]
    least, greatest = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    size = max(abs(least), abs(greatest))
    is_spread = greatest - least > max(1e-7 * size, 1 / FARTHEST)
    margin = MARGIN * (greatest - least if is_spread else max(size, 1))
    left, right = least - margin, greatest + margin
    shortest = (right - left) / MOST_TICKS
    power = 10.0 ** math.floor(math.log10(shortest))
    return Axis(left, right, next(factor * power for factor in (1, 2, 5, 10) if factor * power >= shortest))
