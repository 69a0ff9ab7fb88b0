"""``Model``, the one extension point for rating methods.

A model is fitted to ``Comparisons`` and says what it can do. Intervals, the bootstrap, ``evaluate``, ``compare``, the
axioms and the command ask it, and never look at its name.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.groups import Groups
from sinkrank.ratings.models import logistic
from sinkrank.ratings.priors.automatic import Estimates, Prior
from sinkrank.ratings.priors.conditions import CONNECTED, Condition
from sinkrank.results import Floats

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

ACCURACY = 1e-8  # of every level

_Value = TypeVar("_Value")


class Parameter(NamedTuple):
    """Names a fitted number that belongs to no player: the ``"advantage"``, or the ``"coefficient"`` of a covariate."""

    kind: str
    covariate: Any = None


ADVANTAGE = Parameter("advantage")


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
    gives_odds: bool = False  # differences of levels are log-odds, so it predicts games
    level_alone: float = 0.0  # of the only member of a league
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the levels
    tie_tolerance: Callable[["Ratings"], float] = within_accuracy  # the gap below which two levels are equal
    is_total: bool = False  # the ratings grow in proportion to the games
    takes_laplace: bool = False  # accepts ``prior="laplace"``
    options: tuple[str, ...] = ()  # the keywords of ``rate`` that ``with_options`` accepts
    interval_methods: tuple[str, ...] = ("bootstrap",)

    fits_covariates: ClassVar[bool] = False

    def with_options(self, **options: Any) -> Self:
        """This model with some of its ``options`` set. Raises ``InputError`` for a bad value."""
        return self

    def parameters(self, data: Comparisons) -> tuple[Parameter, ...]:
        """Name what a fit to this data has besides levels. Raises ``InputError`` if the data cannot support it."""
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

    def expected_shares(self, predictor: Floats) -> Floats:
        """The first player's mean result, given the linear predictor: their level less the other's, plus effects."""
        return logistic.chances(predictor)

    def log_losses(self, results: Floats, predictor: Floats) -> Floats:
        return logistic.log_losses(results, predictor)
