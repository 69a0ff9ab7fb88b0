"""Models in which an outcome follows a law of the lead: one side's levels less the other's, plus any effects."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.groups import Groups
from sinkrank.data.rows import all_games
from sinkrank.errors import InputError
from sinkrank.matrix import Sparse
from sinkrank.ratings.likelihood.fit import anchor_links, maximise
from sinkrank.ratings.likelihood.laws import LOGISTIC
from sinkrank.ratings.likelihood.objective import Terms
from sinkrank.ratings.models import formulas
from sinkrank.ratings.models.formula import Formula
from sinkrank.ratings.models.model import ADVANTAGE, Model, Parameter, unchanged
from sinkrank.ratings.priors.automatic import Estimates, Prior
from sinkrank.ratings.priors.conditions import ONE_LEAGUE, Condition, anchored

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

RIDGE = 0.5  # the curvature of one virtual win and one virtual loss
_PAIRWISE = Formula("bradley_terry", "Bradley-Terry", formulas.bradley_terry)


@dataclass(frozen=True)
class Regression(Model):
    """Fitted by maximum likelihood. As it stands this is Bradley-Terry; a subclass changes the law or the terms."""

    _: KW_ONLY
    advantage: bool = False
    needs: Condition = ONE_LEAGUE
    gives_odds: bool = True
    options: tuple[str, ...] = ("advantage", "anchors")
    interval_methods: tuple[str, ...] = ("fisher", "quasi", "sandwich", "bootstrap")

    fits_covariates: ClassVar[bool] = True
    fits_teams: ClassVar[bool] = True

    def with_options(self, **options: Any) -> Self:
        if not isinstance(advantage := options.get("advantage", self.advantage), bool | np.bool_):
            raise InputError(f"advantage must be True or False, not {advantage!r}; its size is estimated")
        model = replace(self, advantage=bool(advantage))
        if anchors := options.get("anchors"):
            return replace(model, anchors=anchors, needs=anchored(next(iter(anchors))), normalise=unchanged)
        return model

    def suited_to(self, data: Comparisons) -> Self:
        if self.advantage and (data.ballots or not data.games.has_sides):
            raise InputError(
                "advantage=True needs games that say who was at home or first; matrices, ballots, lists of winners and "
                "losers, and logs of opponents with no venue do not"
            )
        # A side with more players gains from a shift in everybody's level, so then the levels have a true zero.
        return replace(self, normalise=unchanged) if len(data.games.uneven_rows()) else self

    def results(self, data: Comparisons) -> Sparse:
        wins = self._results(data)
        return wins + anchor_links(self.anchors, wins.shape[0]) if self.anchors else wins

    def parameters(self, data: Comparisons) -> tuple[Parameter, ...]:
        return (ADVANTAGE,) * self.advantage + tuple(Parameter("coefficient", c) for c in data.games.covariate_names)

    def terms(self, data: Comparisons) -> Terms:
        """What the likelihood of this data is made of, with every game apart."""
        return Terms(all_games(data), self.law, self.advantage, anchors=self.anchors)

    def fitted_terms(self, ratings: "Ratings", *, may_sum: bool = True) -> Terms:
        if self.is_pairwise_logistic(ratings.comparisons):
            return super().fitted_terms(ratings, may_sum=may_sum)
        return self.terms(ratings.comparisons)._replace(law=ratings.law)

    def fit(self, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False) -> Estimates:
        if self.is_pairwise_logistic(data):
            start, no_effects = _PAIRWISE.fit(data, groups, prior)
            if not self.parameters(data):
                return start, no_effects
        else:
            start = np.full(len(groups.labels), np.mean(list(self.anchors.values())) if self.anchors else 0.0)
        return maximise(self.terms(data), groups.labels, float(prior), start, data.names, RIDGE * is_resample)

    def is_pairwise_logistic(self, data: Comparisons) -> bool:
        return self.law == LOGISTIC and data.games.partners is None and not self.anchors

    def _results(self, data: Comparisons) -> Sparse:
        return wins_of(data)
