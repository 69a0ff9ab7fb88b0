"""Laws in which a draw is an outcome of its own. Each is known by ``draw``, the chance of one between equals."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sinkrank.ratings.likelihood import logistic
from sinkrank.ratings.likelihood.laws import Law, Slopes
from sinkrank.results import Floats


@dataclass(frozen=True)
class DrawLaw(Law):
    """The log-likelihood is concave in the leads and the ``shape`` together."""

    shape: float = 0.0

    has_shape: ClassVar[bool] = True
    has_draws: ClassVar[bool] = True
    band: ClassVar[float]  # as the shape grows without end, games with a lead within band * shape become sure draws

    @classmethod
    def of_draw(cls, draw: float) -> Self:
        raise NotImplementedError

    @property
    def draw(self) -> float:
        return float(self.chances(np.zeros(1))[0, 1])

    @property
    def shape_per_draw(self) -> float:
        """The derivative of the shape with respect to ``draw``."""
        raise NotImplementedError

    def shape_reach(self, change: float) -> float:
        """As ``reach``, for a change in the shape."""
        return abs(change)

    def log_losses(self, outcomes: Floats, leads: Floats) -> Floats:
        chances = self.chances(leads)
        observed = np.where(outcomes == 1, chances[:, 0], np.where(outcomes == 0, chances[:, 2], chances[:, 1]))
        losses: Floats = -np.log(observed.clip(min=1e-300))
        return losses

    def reach(self, outcomes: Floats, leads: Floats, changes: Floats) -> float:
        return float(abs(changes).max(initial=0))

    def harm(self, outcomes: Floats, changes: Floats, shape_change: float) -> Floats:
        edge = self.band * shape_change
        if edge < 0:  # there are draws, and they would all become impossible
            return np.full(len(changes), -edge)
        return np.where(outcomes == 0.5, abs(changes) - edge, edge - changes * (2 * outcomes - 1))


@dataclass(frozen=True)
class Davidson(DrawLaw):
    """A win, a draw and a loss are as exp(d / 2) to exp(shape) to exp(-d / 2), for the lead d (Davidson 1970).

    This is a multinomial logit, so the slopes are the surprises in two statistics, half the sign of the result and
    whether it was a draw, and the curvatures are their covariances.
    """

    band: ClassVar[float] = 2

    @classmethod
    def of_draw(cls, draw: float) -> Self:
        return cls(math.log(2 * draw / (1 - draw)) if draw else -math.inf)

    @property
    def shape_per_draw(self) -> float:
        return 1 / (self.draw * (1 - self.draw))

    def chances(self, leads: Floats) -> Floats:
        return np.stack(self._chances(leads), axis=-1)

    def slopes(self, outcomes: Floats, leads: Floats) -> Slopes:
        win, draw, loss = self._chances(leads)
        is_draw, decisive = outcomes == 0.5, win + loss
        # Written as sums over the other outcomes, so that nothing cancels when the observed one is nearly certain.
        flow = outcomes * loss + (outcomes - 0.5) * draw + (outcomes - 1) * win
        shape_flow = np.where(is_draw, decisive, -draw)
        return Slopes(flow, win * loss + draw * decisive / 4, shape_flow, draw * (loss - win) / 2, draw * decisive)

    def _chances(self, leads: Floats) -> tuple[Floats, Floats, Floats]:
        odds = np.exp(leads.clip(-1000, 1000) / 2)
        against, drawn = 1 / odds, math.exp(min(self.shape, 500))
        per_unit = 1 / (odds + against + drawn)
        return odds * per_unit, drawn * per_unit, against * per_unit


@dataclass(frozen=True)
class RaoKupper(DrawLaw):
    """A side wins if its lead, plus logistic noise, passes a threshold t: the ``shape`` (Rao and Kupper 1967).

    A draw has the chance (exp(2 t) - 1) P(win) P(loss). So it counts as a win and a loss, each against the threshold,
    and adds log(exp(2 t) - 1).
    """

    band: ClassVar[float] = 1

    @classmethod
    def of_draw(cls, draw: float) -> Self:
        return cls(2 * math.atanh(draw))

    @property
    def shape_per_draw(self) -> float:
        return 2 / (1 - self.draw**2)

    def shape_reach(self, change: float) -> float:
        """The curvature 1 / sinh(t)^2 has a pole at 0."""
        return abs(change) * (2 + 3 / self.shape)

    def chances(self, leads: Floats) -> Floats:
        t = self.shape
        draw = -math.expm1(-2 * t) * logistic.chances(t - leads) * logistic.chances(t + leads)
        return np.stack([logistic.chances(leads - t), draw, logistic.chances(-leads - t)], axis=-1)

    def slopes(self, outcomes: Floats, leads: Floats) -> Slopes:
        t = min(self.shape, 300) if self.shape > 0 else math.nan  # a step that goes so far is then shortened
        no_win, no_loss = (outcomes > 0) * logistic.chances(t - leads), (outcomes < 1) * logistic.chances(t + leads)
        of_win, of_loss = no_win * logistic.chances(leads - t), no_loss * logistic.chances(-leads - t)
        is_draw = outcomes == 0.5
        shape_flow = is_draw * (-2 / math.expm1(-2 * t)) - no_win - no_loss
        curvature = of_win + of_loss
        return Slopes(
            no_win - no_loss, curvature, shape_flow, of_loss - of_win, curvature + is_draw / math.sinh(t) ** 2
        )
