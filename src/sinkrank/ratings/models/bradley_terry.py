"""The Bradley-Terry model: a's log-odds against b are ``level[a] - level[b]``, plus any effects."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.groups import Groups
from sinkrank.data.rows import all_games
from sinkrank.errors import InputError
from sinkrank.ratings.models.formula import Formula
from sinkrank.ratings.models.likelihood import fit_effects
from sinkrank.ratings.models.model import ADVANTAGE, Parameter
from sinkrank.ratings.priors.automatic import Estimates, Prior

RIDGE = 0.5  # the curvature of one virtual win and one virtual loss


@dataclass(frozen=True)
class BradleyTerry(Formula):
    """Without effects the likelihood depends on the summed results alone. With them, that fit is the start."""

    advantage: bool = False
    interval_methods: tuple[str, ...] = field(default=("fisher", "quasi", "sandwich", "bootstrap"), kw_only=True)

    fits_covariates: ClassVar[bool] = True

    def with_options(self, **options: Any) -> Self:
        if not isinstance(advantage := options["advantage"], bool | np.bool_):
            raise InputError(f"advantage must be True or False, not {advantage!r}; its size is estimated")
        return replace(self, advantage=bool(advantage))

    def parameters(self, data: Comparisons) -> tuple[Parameter, ...]:
        if self.advantage and (data.ballots or not data.games.has_sides):
            raise InputError(
                "advantage=True needs games that say who was at home or first; matrices, ballots, lists of winners and "
                "losers, and logs of a team and its opponents do not"
            )
        return (ADVANTAGE,) * self.advantage + tuple(Parameter("coefficient", c) for c in data.games.covariate_names)

    def fit(self, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False) -> Estimates:
        levels, no_effects = super().fit(data, groups, prior)
        if not (n_effects := self.advantage + len(data.games.covariate_names)):
            return levels, no_effects
        start = levels, np.zeros(n_effects)
        return fit_effects(all_games(data), groups.labels, float(prior), self.advantage, start, RIDGE * is_resample)
