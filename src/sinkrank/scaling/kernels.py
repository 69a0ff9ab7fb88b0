"""The matrix that is to be scaled, whether it is given by its entries or by their logs."""

import numpy as np

from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.matrix.logs import exponential, logarithm, shifted
from sinkrank.matrix.products._operator import Operator
from sinkrank.matrix.products.choice import for_iteration
from sinkrank.results import Floats, max_by
from sinkrank.scaling.scores import Table

NARROW = 45  # logs that span no more than this are all within the range of float32, once the greatest is 0
FEWEST_SAMPLED = 66_000  # entries


class Kernel:
    """Entries, plus ``constant`` and ``diagonal`` as for ``Operator``. A dense matrix may not have been checked yet."""

    is_log = False

    def __init__(self, matrix: Matrix, constant: float = 0, diagonal: float = 0) -> None:
        self.matrix, self.shape, self.constant, self._diagonal = matrix, matrix.shape, constant, diagonal

    def operator(self) -> Operator:
        if self.constant or self._diagonal:
            return Operator(self.matrix, self.constant, self._diagonal)
        return for_iteration(self.matrix)

    def in_logs(self) -> "LogKernel":
        if not self.constant:
            return LogKernel(logarithm(self.matrix))
        filled = self.matrix.to_array() + self.constant + self._diagonal * np.eye(self.shape[0])
        return LogKernel(logarithm(Dense(filled)))

    def is_positive(self, used: Operator) -> bool:
        """Whether no entry is absent, given an operator that may have read them all."""
        if isinstance(self.matrix, Dense):
            return (used.smallest if used.smallest < np.inf else validation.extremes(self.matrix)[0]) > 0
        return self.constant > 0 or self.matrix.size == self.shape[0] * self.shape[1]

    def seems_symmetric(self) -> bool:
        """A large matrix is judged by a sample, since to compare all its entries takes as long as several steps."""
        return self.matrix.is_symmetric() if self.is_judged_in_full else self.matrix.seems_symmetric()

    @property
    def is_judged_in_full(self) -> bool:
        return self.matrix.size < FEWEST_SAMPLED


class LogKernel(Kernel):
    """Logs, which this checks."""

    is_log = True

    def __init__(self, logs: Matrix) -> None:
        logs, self.least, self.greatest = validation.logs_with_extremes(logs)
        super().__init__(logs)

    def in_logs(self) -> "LogKernel":
        return self

    def is_positive(self, used: Operator) -> bool:
        return self.matrix.size == self.shape[0] * self.shape[1] and self.least > -np.inf

    def scaled(self, log_row: Floats, log_col: Floats) -> Operator:
        """The operator of the entries with these factors applied."""
        if isinstance(self.matrix, Dense):
            return Table(self.matrix.array).kernel(1, log_row, log_col)
        return Operator(exponential(shifted(self.matrix, log_row, log_col)))

    def row_peaks(self, log_col: Floats) -> Floats:
        """For each row, about the greatest log with these column factors, or 0 if it is empty."""
        logs, m = self.matrix, self.shape[0]
        if self.greatest - self.least + np.ptp(log_col) <= NARROW:
            return np.full(m, self.greatest + log_col.max())
        if isinstance(logs, Dense):
            return Table(logs.array).kernel(1, np.zeros(m), log_col).peaks()[0]
        peaks = max_by(logs.entry_rows(), logs.data + log_col[logs.indices], m)
        return np.where(peaks > -np.inf, peaks, 0)
