"""The adapter that makes a ``Model`` of a formula on the matrix of summed results."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.groups import Groups, group_sizes
from sinkrank.errors import InputError
from sinkrank.matrix import Sparse
from sinkrank.ratings.models.model import Model
from sinkrank.ratings.priors.automatic import Estimates, Prior
from sinkrank.results import Floats

MAX_REMEMBERED = 8  # groups this small often have identical results, and are then solved once


@dataclass(frozen=True)
class Formula(Model):
    """``formula(wins)`` gives the levels of one connected group. Its options are positive numbers, given as keywords.

    A prior is one more player, who is dropped afterwards. But a method that ``takes_laplace`` uses the diagonal, and
    is called as ``formula(matrix, constant, diagonal)`` with its prior as what to add everywhere and on the diagonal.
    """

    formula: Callable[..., Floats]

    def with_options(self, **options: Any) -> Self:
        for name, value in options.items():
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"{name} must be a positive finite number, not {value!r}")
        return replace(self, formula=partial(self.formula, **{name: float(value) for name, value in options.items()}))

    def fit(self, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False) -> Estimates:
        wins, labels = groups.wins, groups.labels
        if self.takes_laplace and data.diagonal is not None:
            wins = wins + Sparse.from_diagonal(data.diagonal)
        if groups.n_groups == 1 and labels.min() == 0:
            return self._of_group(wins, prior), np.empty(0)
        levels = np.where(labels >= 0, self.level_alone, np.nan)
        rated = np.flatnonzero(group_sizes(labels) > 1)
        consecutive_labels = np.unique(labels[rated], return_inverse=True)[1]
        known: dict[bytes, Floats] = {}
        for positions, block in wins.take(rated, rated).diagonal_blocks(consecutive_labels):
            if len(positions) > MAX_REMEMBERED:
                levels[rated[positions]] = self._of_group(block, prior)
                continue
            key = block.indptr.tobytes() + block.indices.tobytes() + block.data.tobytes()
            if key not in known:
                known[key] = self._of_group(block, prior)
            levels[rated[positions]] = known[key]
        return levels, np.empty(0)

    def _of_group(self, wins: Sparse, prior: Prior) -> Floats:
        n = wins.shape[0]
        if prior == "laplace":
            levels = self.formula(wins, 1.0, 0.0)
        elif self.takes_laplace:
            constant = float(prior) / (n - 1)
            levels = self.formula(wins, constant, float(prior) - constant)
        elif prior and not self.is_total:  # in a total, virtual wins and losses would leave only their rounding
            levels = self.formula(wins.with_hub(float(prior)))[:n]
        else:
            levels = self.formula(wins)
        return self.normalise(levels)
