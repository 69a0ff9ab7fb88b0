"""Davidson's model and Rao and Kupper's, which give a draw a chance of its own."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.data.groups import Groups
from sinkrank.data.rows import all_games, apart, lower_first, within_groups
from sinkrank.errors import InputError
from sinkrank.ratings.likelihood.draws import DrawLaw
from sinkrank.ratings.likelihood.laws import LOGISTIC, Law
from sinkrank.ratings.likelihood.objective import Terms
from sinkrank.ratings.models.model import DRAW, Parameter
from sinkrank.ratings.models.regression import Regression
from sinkrank.ratings.priors.automatic import Estimates, Prior

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

FEW_KINDS = 4  # games for each pair of players, beyond which it pays to sum the identical ones first


@dataclass(frozen=True)
class WithDraws(Regression):
    """Both laws are Bradley-Terry's when no game is drawn."""

    _: KW_ONLY
    interval_methods: tuple[str, ...] = ("fisher", "sandwich", "bootstrap")

    def suited_to(self, data: Comparisons) -> Self:
        games = data.games
        if (is_fraction := (games.result != 0) & (games.result != 0.5) & (games.result != 1)).any():
            raise InputError(
                f"{self.name} needs each result to be 1, 0.5 or 0, but one is {games.result[is_fraction][0]:g}; "
                "bradley_terry takes any share"
            )
        if data.is_matrix and (games.weight != games.weight.round()).any():
            raise InputError(
                f"{self.name} needs a list of games: a matrix does not tell two draws from a win and a loss"
            )
        model = super().suited_to(data)
        return model if _has_draws(all_games(data, with_ties=True)) else replace(model, law=LOGISTIC)

    def is_redundant(self, data: Comparisons) -> bool:
        return self.law == LOGISTIC

    def parameters(self, data: Comparisons) -> tuple[Parameter, ...]:
        return super().parameters(data) + (DRAW,) * isinstance(self.law, DrawLaw)

    def terms(self, data: Comparisons) -> Terms:
        return Terms(all_games(data, with_ties=True), self.law, self.advantage, anchors=self.anchors)

    def fit(self, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False) -> Estimates:
        if not isinstance(self.law, DrawLaw):
            return super().fit(data, groups, prior, is_resample=is_resample)
        games = within_groups(all_games(data, with_ties=True), groups.labels)
        if len(games) > FEW_KINDS * groups.wins.size and games.covariates is None:
            plain = replace(games.timeless(), cluster=None, margin=None)
            games = apart(plain if self.advantage else lower_first(plain), len(groups.labels), self.advantage)[0]
        summed = replace(data, games=games, ballots=())
        if not (prior or _has_draws(games)):  # as among some of the players, or in a resample
            levels, effects = replace(self, law=LOGISTIC).fit(summed, groups, prior, is_resample=is_resample)
            return levels, np.append(effects, 0.0)
        drawn = float(np.sum(games.weight * (games.result == 0.5)))
        start = self.law.of_draw((drawn + 1) / (games.total_weight() + 2))
        return Regression.fit(replace(self, law=start), summed, groups, prior, is_resample=is_resample)

    def fitted_law(self, ratings: "Ratings") -> Law:
        return self.law.of_draw(ratings.parameters[DRAW]) if isinstance(self.law, DrawLaw) else self.law

    def remarks(self, ratings: "Ratings") -> list[str]:
        if DRAW not in ratings.parameters:
            return ["No game is known to be drawn, so these are Bradley-Terry ratings"]
        # On Elo's own scale, the expected score between near equals rises by a quarter of the lead.
        worth = 4 * float(ratings.law.expected_shares(np.array(1e-4)) - 0.5) / 1e-4
        gap = f"Gaps are wider than in ordinary Elo ratings: 100 points here are like {100 * worth:.0f} there"
        caution = "For anchors from an ordinary Elo list, use bradley_terry, which has their scale"
        return [gap, caution] if self.anchors else [gap]


def _has_draws(games: Games) -> bool:
    return bool(((games.result == 0.5) & (games.weight > 0)).any())
