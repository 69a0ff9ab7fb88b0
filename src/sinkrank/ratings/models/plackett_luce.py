"""The Plackett-Luce model of whole rankings. On games between two it is Bradley-Terry."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from sinkrank.data.comparisons import Comparisons
from sinkrank.matrix import Sparse
from sinkrank.ratings.likelihood.objective import Terms
from sinkrank.ratings.likelihood.rankings import preferences
from sinkrank.ratings.models.regression import Regression


@dataclass(frozen=True)
class PlackettLuce(Regression):
    """A ballot is one observation, so Fisher's intervals already keep it whole."""

    _: KW_ONLY
    options: tuple[str, ...] = ("anchors",)
    interval_methods: tuple[str, ...] = ("fisher", "bootstrap")

    fits_covariates: ClassVar[bool] = False
    fits_rankings: ClassVar[bool] = True

    def is_redundant(self, data: Comparisons) -> bool:
        return not data.ballots

    def terms(self, data: Comparisons) -> Terms:
        return Terms(data.games, ballots=data.ballots, anchors=self.anchors)

    def is_pairwise_logistic(self, data: Comparisons) -> bool:
        return not data.ballots and super().is_pairwise_logistic(data)

    def _results(self, data: Comparisons) -> Sparse:
        n = len(data.names)
        parts = [preferences(ballots, n) for ballots in data.ballots]
        parts += [data.games.tally(n)] * (len(data.games) > 0 or not parts)
        return sum(parts[1:], parts[0])
