"""The sums that ``balance`` is asked for, and the part of the matrix on which they are positive."""

from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, named
from sinkrank.linalg.options import MARGIN
from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.results import Bools, Floats, Ints
from sinkrank.scaling.factors import Factors
from sinkrank.scaling.newton import SAFE_SUM, power_for_sums


class Targets(NamedTuple):
    shape: tuple[int, int]
    rows: Ints  # those with a positive sum
    cols: Ints
    sums: tuple[Floats, Floats] | None  # of those rows and columns; None stands for 1 and m / n
    mismatch: float  # the relative amount by which one side's sums were changed, to make the totals agree
    power: int  # of two, by which ``sums`` have been multiplied to keep them away from the ends of float64's range

    @staticmethod
    def has_empty(matrix: Matrix) -> bool:
        return not all(side.all() for side in _entry_counts(matrix))

    def restrict(self, matrix: Matrix) -> Matrix:
        return matrix if (len(self.rows), len(self.cols)) == self.shape else matrix.take(self.rows, self.cols)

    def original(self, entries: Ints) -> Ints:
        return np.stack([self.rows[entries[:, 0]], self.cols[entries[:, 1]]], axis=1)

    def spread(self, factors: Factors) -> Factors:
        """Undo the ``power``, and give the other rows and columns a factor of 0."""
        (m, n), (row, col, log_row, log_col, rounding) = self.shape, factors
        if self.power:
            log_row, log_col = log_row - self.power * np.log(2) / 2, log_col - self.power * np.log(2) / 2
            with np.errstate(over="ignore", under="ignore"):
                row, col = np.exp(log_row), np.exp(log_col)
        return Factors(
            _placed(row, self.rows, m, 0),
            _placed(col, self.cols, n, 0),
            _placed(log_row, self.rows, m, -np.inf),
            _placed(log_col, self.cols, n, -np.inf),
            rounding and (_placed(rounding[0], self.rows, m, 0), _placed(rounding[1], self.cols, n, 0)),
        )


def checked_targets(matrix: Matrix, row_sums: Any, col_sums: Any, fewest: int, tol: float) -> Targets:
    """A side that is not given shares the other's total equally. Lines with under ``fewest`` entries get none."""
    m, n = matrix.shape
    in_rows, in_cols = _well_filled(matrix, fewest) if fewest else (np.ones(m, bool), np.ones(n, bool))
    is_default = row_sums is None and col_sums is None
    if (fewest > 1 or is_default) and not (in_rows.all() and in_cols.all()):
        _refuse_triangle(matrix)
    rows = None if row_sums is None else _sums(row_sums, "row_sums", m) * in_rows
    cols = None if col_sums is None else _sums(col_sums, "col_sums", n) * in_cols
    if rows is None:
        rows = np.where(in_rows, 1.0 if cols is None else _share(cols, int(in_rows.sum())), 0.0)
    if cols is None:
        cols = np.where(in_cols, _share(rows, int(in_cols.sum())), 0.0)
    row_total, col_total = float(rows.sum()), float(cols.sum())
    if row_total and not n:
        wanting = np.flatnonzero(rows)
        raise NoSolutionError(f"A has no columns for {named('row', wanting)}", rows=wanting, cols=wanting[:0])
    mismatch = abs(row_total - col_total) / max(row_total, col_total, 1e-320)
    row_rounding, col_rounding = validation.rounding_of_sum(row_sums, m), validation.rounding_of_sum(col_sums, n)
    if mismatch > max((1 - MARGIN) / 2 * tol, 4e-16, row_rounding + col_rounding):
        skipped = " without those left out" if fewest else ""
        raise InputError(
            f"the row sums total {row_total:.15g} and the column sums {col_total:.15g}{skipped}, but the totals must"
            " be equal; rescale one side in float64"
        )
    kept_rows, kept_cols = np.flatnonzero(rows), np.flatnonzero(cols)
    rows, cols = rows[kept_rows], cols[kept_cols]
    least, greatest = validation.extremes(Dense(np.concatenate([rows, cols])[None]))
    if power := 0 if least > 1 / SAFE_SUM and greatest < SAFE_SUM else power_for_sums(least, greatest):
        rows, cols = np.ldexp(rows, power), np.ldexp(cols, power)
    if mismatch > 4e-16 and row_rounding > col_rounding:
        rows *= col_total / row_total
    elif mismatch > 4e-16:
        cols *= row_total / col_total
    sums = None if is_default else (rows, cols)
    return Targets((m, n), kept_rows, kept_cols, sums, mismatch if mismatch > 4e-16 else 0.0, power)


def _placed(values: Floats, places: Ints, length: int, elsewhere: float) -> Floats:
    full = np.full(length, float(elsewhere))
    full[places] = values
    return full


def _refuse_triangle(matrix: Matrix) -> None:
    """One triangle of a symmetric matrix has thin first columns and last rows, and without those it may balance."""
    if is_triangle(matrix):
        raise InputError(
            "A has next to no entries on one side of its diagonal, so leaving out thin rows and columns would cut its "
            "corners; if this triangle is half of a symmetric matrix, mirror it first, or read it with symmetric=True"
        )


def is_triangle(matrix: Matrix) -> bool:
    """Whether a square matrix has its entries on one side of its diagonal, but for a few strays."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if isinstance(matrix, Dense):
        is_present = matrix.array != matrix.absent
        sides = np.triu(is_present, 1), np.tril(is_present, -1)
    else:
        rows = matrix.entry_rows()
        sides = rows < matrix.indices, rows > matrix.indices
    fewer, more = sorted(map(np.count_nonzero, sides))
    return bool(100 * fewer < more)


def _share(sums: Floats, count: int) -> float:
    """The total over ``count``, without the rounding that would make a symmetric problem slightly uneven."""
    positive = sums[sums > 0]
    if len(positive) == count > 0 and positive.min() == positive.max():
        return float(positive[0])
    return float(sums.sum()) / max(count, 1)


def _sums(values: Any, name: str, length: int) -> Floats:
    sums = validation.real_array(values, name)
    if sums.shape not in ((), (length,)):
        raise InputError(f"{name} must be one number or {length:,} of them, but its shape is {sums.shape}")
    sums = np.broadcast_to(sums, length)
    if (bad := np.flatnonzero(~((sums >= 0) & (sums <= 1e290)))).size:
        raise InputError(f"{name}[{bad[0]}] is {sums[bad[0]]}, but sums must be from 0 to 1e290")
    return sums


def _well_filled(matrix: Matrix, fewest: int) -> tuple[Bools, Bools]:
    """The rows and columns that have at least this many entries, and still have one when the others are left out."""
    in_rows, in_cols = (counts >= fewest for counts in _entry_counts(matrix))
    if fewest > 1:
        rows, cols = np.flatnonzero(in_rows), np.flatnonzero(in_cols)
        in_rows[rows], in_cols[cols] = _entry_counts(matrix.take(rows, cols))
    return in_rows, in_cols


def _entry_counts(matrix: Matrix) -> tuple[Ints, Ints]:
    if isinstance(matrix, Dense):
        is_present = matrix.array != matrix.absent
        return is_present.sum(axis=1, dtype=np.int32), is_present.sum(axis=0, dtype=np.int32)
    return np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=matrix.shape[1])
