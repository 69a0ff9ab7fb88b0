"""Nonnegative vectors beyond the range of float64, with none of the rounding that logarithms would add."""

from typing import NamedTuple

import numpy as np

from sinkrank.results import Floats, Ints

# log 2 in two parts. The first has 24 significant bits, so its product with any likely exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42ep-1")
_LN2_LOW = float.fromhex("0x1.efa39ef35793cp-25")


class WideVector(NamedTuple):
    """The numbers ``mantissa * 2**exponent``, each mantissa being 0 or from 0.5 to 1."""

    mantissa: Floats
    exponent: Ints

    @classmethod
    def of(cls, values: Floats, exponent: Ints | int = 0) -> "WideVector":
        mantissa, own_exponent = np.frexp(values)
        return cls(mantissa, np.add(own_exponent, exponent, dtype=np.int64))

    @classmethod
    def exp(cls, logs: Floats) -> "WideVector":
        exponent = np.rint(logs / np.log(2))
        return cls.of(np.exp(logs - exponent * _LN2_HIGH - exponent * _LN2_LOW), exponent.astype(np.int64))

    def times(self, other: "WideVector") -> "WideVector":
        return WideVector.of(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def log(self) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = self.exponent * _LN2_HIGH + (self.exponent * _LN2_LOW + np.log(self.mantissa))
        return logs

    def floats(self) -> Floats:
        """The nearest float64 values, which may be 0 or infinite."""
        with np.errstate(over="ignore", under="ignore"):
            values: Floats = np.ldexp(self.mantissa, self.exponent.clip(-2000, 2000).astype(np.int32))
        return values

    def normalised(self) -> "WideVector":
        """Scale positive numbers to sum to 1."""
        exponent = self.exponent - self.exponent.max()
        return WideVector.of(self.mantissa / WideVector(self.mantissa, exponent).floats().sum(), exponent)
