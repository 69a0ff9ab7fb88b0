"""How a game's outcome depends on its *lead*: the levels of one side less the other's, plus any effects."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sinkrank.data.games import Games
from sinkrank.ratings.likelihood import _likelihood, logistic
from sinkrank.results import Floats

CERTAIN = 40  # log-odds at which a chance rounds to 1


class Slopes(NamedTuple):
    """For each game, the first derivatives of its log-likelihood and minus the second, in the lead and the shape."""

    flow: Floats
    curvature: Floats
    shape_flow: Floats = np.empty(0)  # the last three are empty if the law has no shape
    cross: Floats = np.empty(0)
    shape_curvature: Floats = np.empty(0)


@dataclass(frozen=True)
class Law:
    """The logistic law, from which the others derive. A draw is half a win and half a loss.

    Another law may have a *shape*: one more unknown, which is fitted with the levels.
    """

    has_shape: ClassVar[bool] = False
    has_draws: ClassVar[bool] = False  # gives a draw a chance of its own
    reads_margins: ClassVar[bool] = False

    @property
    def dispersion(self) -> float:
        """The variance of a game's flow over its curvature."""
        return 1.0

    @property
    def freedom(self) -> float:
        """The degrees of freedom with which the dispersion is known."""
        return math.inf

    @property
    def of_virtual_games(self) -> "Law":
        return LOGISTIC

    def outcomes(self, games: Games) -> Floats:
        return games.result

    def slopes(self, outcomes: Floats, leads: Floats) -> Slopes:
        outcomes = np.ascontiguousarray(np.broadcast_to(outcomes, leads.shape), np.float64)
        return Slopes(*_likelihood.logistic_slopes(outcomes, np.ascontiguousarray(leads)))

    def log_losses(self, outcomes: Floats, leads: Floats) -> Floats:
        return logistic.log_losses(outcomes, leads)

    def chances(self, leads: Floats) -> Floats:
        """Of a win, a draw and a loss, along a new last axis."""
        return np.stack([logistic.chances(leads), 0 * leads, logistic.chances(-leads)], axis=-1)

    def expected_shares(self, leads: Floats) -> Floats:
        chances = self.chances(leads)
        return chances[..., 0] + chances[..., 1] / 2

    def reach(self, outcomes: Floats, leads: Floats, changes: Floats) -> float:
        """Bound the log of the factor by which these changes alter any game's curvature."""
        # A result that is already likely only loses curvature by becoming more so, and a certain one has none to lose.
        sides = (outcomes == 1) * 1.0 - (outcomes == 0)
        ahead = leads * sides
        fall = np.minimum(ahead, CERTAIN) - (ahead + changes * sides)
        return float(np.where(ahead > 0, fall, abs(changes)).max(initial=0))

    def harm(self, outcomes: Floats, changes: Floats, shape_change: float) -> Floats:
        """Positive for the games that going on for ever in this direction would make impossible."""
        return np.maximum(-changes * (outcomes > 0), changes * (outcomes < 1))


LOGISTIC = Law()


@dataclass(frozen=True)
class Normal(Law):
    """The margin is the lead plus normal noise. The fit is least squares, whatever the noise's ``variance``."""

    variance: float = 1.0
    residual_games: float = math.inf  # the games less the unknowns

    reads_margins: ClassVar[bool] = True

    @property
    def dispersion(self) -> float:
        return self.variance

    @property
    def freedom(self) -> float:
        return self.residual_games

    @property
    def of_virtual_games(self) -> Law:
        return self

    def outcomes(self, games: Games) -> Floats:
        return np.zeros(1) if games.margin is None else games.margin

    def slopes(self, outcomes: Floats, leads: Floats) -> Slopes:
        return Slopes(outcomes - leads, np.ones(len(leads)))

    def log_losses(self, outcomes: Floats, leads: Floats) -> Floats:
        return ((outcomes - leads) ** 2 / self.variance + math.log(2 * math.pi * self.variance)) / 2

    def chances(self, leads: Floats) -> Floats:
        from scipy.special import ndtr

        scores = leads / math.sqrt(self.variance)
        return np.stack([ndtr(scores), 0 * leads, ndtr(-scores)], axis=-1)

    def reach(self, outcomes: Floats, leads: Floats, changes: Floats) -> float:
        return 0.0

    def harm(self, outcomes: Floats, changes: Floats, shape_change: float) -> Floats:
        return abs(changes)


NORMAL = Normal()
