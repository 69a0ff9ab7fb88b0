"""What tables and respondents are both reduced to: cells, each with a base weight and a level in every margin."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, joined
from sinkrank.results import Bools, Floats, Ints, sum_by

MOST_NAMED = 5


class Settings(NamedTuple):
    """The bounds are on a cell's weight over its base weight, where both kinds of weight have the same total."""

    low: float
    high: float
    tol: float
    rescale: bool


class Constraint(NamedTuple):
    """One margin: the level of each cell, and for each level its share of the total and, for messages, its label."""

    name: str
    levels: Ints
    shares: Floats
    label: Callable[[int], Any]

    def worded(self, levels: Ints) -> str:
        """Word some levels as ``'old' and 'young' of 'age'``."""
        words = [repr(self.label(level)) for level in levels[:MOST_NAMED].tolist()]
        rest = [f"{len(levels) - MOST_NAMED:,} more"] * (len(levels) > MOST_NAMED)
        return f"{joined(words + rest)} of {self.name}"

    def sums(self, weights: Floats) -> Floats:
        return sum_by(self.levels, weights, len(self.shares))

    def on(self, is_live: Bools) -> "Constraint":
        """The margin on the marked cells, without the levels whose share is zero, which have none of them."""
        kept = np.flatnonzero(self.shares)
        new_level = (self.shares > 0).cumsum(dtype=np.int32) - 1
        return Constraint(self.name, new_level[self.levels[is_live]], self.shares[kept], lambda k: self.label(kept[k]))


class Problem(NamedTuple):
    """The ``base`` weights total 1, as do each margin's shares. Messages call what is weighted ``members``."""

    base: Floats
    margins: Sequence[Constraint]
    members: str

    def offsets(self) -> Ints:
        """Where each margin's levels begin, when those of all are numbered in turn."""
        return np.cumsum([0, *(len(margin.shares) for margin in self.margins)], dtype=np.int64)

    def levels(self) -> Ints:
        """The level in that numbering, for each margin and cell."""
        return np.stack([margin.levels for margin in self.margins], dtype=np.int32) + np.int32(
            self.offsets()[:-1, None]
        )

    def shares(self) -> Floats:
        return np.concatenate([margin.shares for margin in self.margins])

    def incidence(self) -> Any:
        """The sparse matrix that takes the cells' weights to the levels' sums."""
        from scipy.sparse import csc_array

        levels, shape = self.levels(), (self.offsets()[-1], len(self.base))
        starts: Ints = np.arange(0, levels.size + 1, len(levels), dtype=np.int32 if levels.size < 2**31 else np.int64)
        return csc_array((np.ones(levels.size), levels.T.ravel(), starts), shape)

    def worded(self, levels: Ints) -> str:
        """Word some levels, in the numbering of ``offsets``."""
        offsets = self.offsets()
        owners = offsets.searchsorted(levels, "right") - 1
        return ", and ".join(
            self.margins[k].worded(levels[owners == k] - offsets[k]) for k in np.unique(owners).tolist()
        )

    def worded_cell(self, cell: int) -> str:
        return joined([margin.worded(margin.levels[cell : cell + 1]) for margin in self.margins])

    def live(self) -> tuple["Problem", Bools]:
        """The problem on the cells that can have weight, and which those are."""
        is_live = self.base > 0
        for margin in self.margins:
            if not margin.shares.all():
                is_live &= margin.shares[margin.levels] > 0
        for margin in self.margins:
            if len(empty := np.flatnonzero((margin.shares > 0) & (margin.sums(is_live.astype(float)) == 0))):
                cause = "zero from the start" if not margin.sums(self.base)[empty].any() else "zero by another target"
                raise NoSolutionError(
                    f"the target for {margin.worded(empty)} is positive, but the weight of all its {self.members} is "
                    f"{cause}; merge it with another level, or give it a target of 0"
                )
        if is_live.all() and all(margin.shares.all() for margin in self.margins):
            return self, is_live
        return Problem(self.base[is_live], [margin.on(is_live) for margin in self.margins], self.members), is_live


def checked_bounds(bounds: Any) -> tuple[float, float]:
    try:
        low, high = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        low = high = "neither"
    low, high = 0 if low is None else low, np.inf if high is None else high
    if not (isinstance(low, Real) and isinstance(high, Real) and 0 <= float(low) <= 1 <= float(high)):
        raise InputError(
            f"bounds must be a pair such as (0.3, 3), from 0 to 1 and from 1 up, not {bounds!r}; they limit a weight "
            "over its base weight, whose mean is 1 whatever the targets' total"
        )
    return float(low), float(high)


def common_total(totals: Mapping[str, float], settings: Settings) -> float:
    """The first total. The others must equal it, but for a quarter of ``tol``, unless they are to be rescaled."""
    for name, total in totals.items():
        if not 0 < total < np.inf:
            raise InputError(f"the targets for {name} total {total:g}, but the total must be positive and finite")
    first = next(iter(totals.values()))
    if not settings.rescale and any(abs(total / first - 1) > max(settings.tol / 4, 1e-14) for total in totals.values()):
        raise InputError(
            f"every margin must have the same total, but it is "
            f"{joined([f'{total:,.14g} for {name}' for name, total in totals.items()])}; "
            "if that is only rounding, rescale=True scales each margin to one total"
        )
    return first
