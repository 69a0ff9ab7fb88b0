"""``Model``, the one extension point for rating methods.

A model is fitted to ``Comparisons`` and says what it can do. Intervals, the bootstrap, ``evaluate``, ``compare``, the
axioms and the command ask it, and never look at its name.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.games import games_of
from sinkrank.data.groups import Groups
from sinkrank.data.rows import all_games
from sinkrank.matrix import Sparse
from sinkrank.ratings.likelihood.laws import LOGISTIC, Law
from sinkrank.ratings.likelihood.objective import Terms
from sinkrank.ratings.priors.automatic import Estimates, Prior
from sinkrank.ratings.priors.conditions import CONNECTED, Condition
from sinkrank.results import Floats

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

ACCURACY = 1e-8  # of every level

_Value = TypeVar("_Value")


class Parameter(NamedTuple):
    """Names a fitted number that belongs to no player: the ``"advantage"``, the ``"coefficient"`` of a covariate, or
    the chance of a ``"draw"`` between equals."""

    kind: str
    covariate: Any = None


ADVANTAGE, DRAW = Parameter("advantage"), Parameter("draw")


def by_covariate(values: dict[Parameter, _Value]) -> dict[Any, _Value]:
    """Pick out what belongs to the coefficients."""
    return {parameter.covariate: value for parameter, value in values.items() if parameter.kind == "coefficient"}


def unchanged(levels: Floats) -> Floats:
    return levels


def mean_zero(levels: Floats) -> Floats:
    return levels - float(levels.sum()) / len(levels)


def exponentials_sum_to_one(logs: Floats) -> Floats:
    logs = logs - float(logs.max())
    return logs - math.log(np.exp(logs).sum())


def within_accuracy(ratings: "Ratings") -> float:
    return ACCURACY


@dataclass(frozen=True)
class Model:
    """A rating method, with its options. It gives each player a *level*: the rating, or its log if ``is_log``."""

    name: str
    title: str
    _: KW_ONLY
    normalise: Callable[[Floats], Floats] = mean_zero  # fixes the scale of one group's levels
    needs: Condition = CONNECTED  # for ratings to exist without a prior
    is_log: bool = False
    gives_odds: bool = False  # differences of levels are log-odds, so they convert to Elo points
    law: Law = LOGISTIC  # of a game's outcome, if the model ``predicts``
    anchors: dict[int, float] | None = None  # the levels at which some players are held
    level_alone: float = 0.0  # of the only member of a league
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the levels
    tie_tolerance: Callable[["Ratings"], float] = within_accuracy  # the gap below which two levels are equal
    is_total: bool = False  # the ratings grow in proportion to the games
    takes_laplace: bool = False  # accepts ``prior="laplace"``
    caveat: str = ""  # a line for the head of its table
    options: tuple[str, ...] = ()  # the keywords of ``rate`` that ``with_options`` accepts
    interval_methods: tuple[str, ...] = ("bootstrap",)

    fits_covariates: ClassVar[bool] = False
    fits_teams: ClassVar[bool] = False
    fits_rankings: ClassVar[bool] = False  # takes a ballot whole, and not as its pairs
    unit: ClassVar[str] = "log-odds"  # of the effects

    @property
    def predicts(self) -> bool:
        return self.gives_odds or self.law != LOGISTIC

    def with_options(self, **options: Any) -> Self:
        """This model with some of its ``options`` set. Raises ``InputError`` for a bad value."""
        return self

    def suited_to(self, data: Comparisons) -> Self:
        """This model as it applies to some data and to any resample of it. Raises ``InputError`` if it does not."""
        return self

    def is_redundant(self, data: Comparisons) -> bool:
        """Whether on this data it is the same as a simpler model."""
        return False

    def results(self, data: Comparisons) -> Sparse:
        """Who scored against whom, as far as this model hears of it. The groups and the leagues come from this."""
        return wins_of(data)

    def parameters(self, data: Comparisons) -> tuple[Parameter, ...]:
        """Name what a fit to this data has besides levels."""
        return ()

    def fit(self, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False) -> Estimates:
        """Return the normalised levels, with NaN for a player in no group, and the values of the ``parameters``.

        Only games within the ``groups`` count. A prior of 0 is given only where the model's ``needs`` are met. For a
        resample, parameters that the games do not settle are to be held near 0, where otherwise that is an error.
        """
        raise NotImplementedError

    def values(self, levels: Floats) -> Floats:
        if not self.is_log:
            return levels
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(levels)

    def fitted_law(self, ratings: "Ratings") -> Law:
        """The ``law``, with whatever the fit has found out about it."""
        return self.law

    def fitted_terms(self, ratings: "Ratings", *, may_sum: bool = True) -> Terms:
        """The likelihood of what was rated. With ``may_sum``, games may be summed where that leaves it the same."""
        data = ratings.comparisons
        is_summed = may_sum and not ratings.parameters and data.games.partners is None
        return Terms(games_of(wins_of(data)) if is_summed else all_games(data), advantage=ratings.has_advantage)

    def is_pairwise_logistic(self, data: Comparisons) -> bool:
        """Whether all that the model hears of this data is each side's share of games between two free players."""
        return True

    def remarks(self, ratings: "Ratings") -> list[str]:
        """Any more lines to head the table."""
        return [self.caveat] * bool(self.caveat)
