"""Row and column factors whose logs may be too large to hold in one float64 each."""

from typing import NamedTuple

import numpy as np

from sinkrank.results import Floats


def on_grid(logs: Floats | float) -> Floats:
    """Round to multiples of 2**-8. These add up exactly, and so do their sum and a log entry that it nearly cancels."""
    return np.asarray(np.rint(logs * 256) / 256)


class Factors(NamedTuple):
    """Logs of size L are rounded by L * 1e-16. Where they may be large, ``rounding`` is what each side's logs lack."""

    row: Floats
    col: Floats
    log_row: Floats
    log_col: Floats
    rounding: tuple[Floats, Floats] | None = None

    def after(self, row_offsets: Floats, col_offsets: Floats) -> "Factors":
        """These factors on top of some whose logs are on the grid, with equal geometric means on the two sides."""
        shift = (col_offsets.mean() - row_offsets.mean()) / 2
        coarse_shift = on_grid(shift)
        coarse_row, fine_row = row_offsets + coarse_shift, self.log_row + (shift - coarse_shift)
        coarse_col, fine_col = col_offsets - coarse_shift, self.log_col - (shift - coarse_shift)
        log_row, log_col = coarse_row + fine_row, coarse_col + fine_col
        rounding = fine_row - (log_row - coarse_row), fine_col - (log_col - coarse_col)
        with np.errstate(over="ignore", under="ignore"):
            return Factors(np.exp(log_row), np.exp(log_col), log_row, log_col, rounding)
