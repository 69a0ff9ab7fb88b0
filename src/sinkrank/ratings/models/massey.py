"""Massey's method: the ratings whose differences come closest to the margins, by least squares."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.data.rows import within_groups
from sinkrank.errors import InputError, counted
from sinkrank.matrix import Sparse
from sinkrank.ratings.likelihood.laws import NORMAL, Law, Normal
from sinkrank.ratings.likelihood.objective import Terms
from sinkrank.ratings.models.regression import Regression
from sinkrank.ratings.priors.conditions import CONNECTED, Condition

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings


@dataclass(frozen=True)
class Massey(Regression):
    """A rating is in the unit of the margins. A virtual game has the margin 0."""

    _: KW_ONLY
    needs: Condition = CONNECTED
    law: Law = NORMAL
    gives_odds: bool = False
    options: tuple[str, ...] = ("advantage",)
    interval_methods: tuple[str, ...] = ("fisher", "sandwich", "bootstrap")

    unit: ClassVar[str] = "in the margin"

    def suited_to(self, data: Comparisons) -> Self:
        if data.ballots or data.games.margin is None or np.isnan(data.games.margin).all():
            raise InputError("massey needs the games' scores or margins; least_squares is the same method on results")
        return super().suited_to(data)

    def terms(self, data: Comparisons) -> Terms:
        return Terms(_with_margins(data.games), NORMAL, self.advantage)

    def fitted_law(self, ratings: "Ratings") -> Law:
        """The variance is that of the residuals or, if the fit leaves none, of the margins themselves."""
        games = within_groups(_with_margins(ratings.comparisons.games), ratings.groups).in_full()
        margins, labels = np.asarray(games.margin), ratings.groups
        n_unknowns = int(np.count_nonzero(labels >= 0)) - int(labels.max()) - 1 + len(ratings.parameters)
        if (freedom := games.total_weight() - n_unknowns) >= 1:
            variance = float(games.weight @ (margins - ratings.linear_predictor(games)) ** 2) / freedom
        else:
            freedom, variance = 1, float(np.average(margins**2, weights=games.weight)) if len(games) else 1.0
        return Normal(max(variance, 1e-300), freedom)

    def remarks(self, ratings: "Ratings") -> list[str]:
        games = ratings.comparisons.games
        notes = [
            f"A margin differs from its prediction by about {ratings.law.dispersion**0.5:.3g}",
        ]
        n_unknown = games.total_weight() - _with_margins(games).total_weight()
        return notes + [f"Left out: {counted(n_unknown, 'game')} with no margin"] * (n_unknown > 0)

    def _results(self, data: Comparisons) -> Sparse:
        return _with_margins(data.games).tally(len(data.names))


def _with_margins(games: Games) -> Games:
    is_known = ~np.isnan(np.asarray(games.margin))
    return games if is_known.all() else games.select(is_known)
