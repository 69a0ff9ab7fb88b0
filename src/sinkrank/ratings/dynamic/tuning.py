"""Choosing a tracker's parameters by the log-loss of its forecasts, each of which uses only earlier dates.

The loss is that of a logistic regression whose predictor is nonlinear in the parameters, so Gauss-Newton steps on
finite differences converge in about ten rounds. A weak normal prior keeps the parameters sensible on little data.
"""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sinkrank.matrix import get_threads
from sinkrank.ratings.likelihood import logistic
from sinkrank.results import Floats

DIFFERENCE = 1e-4  # in standard deviations of the prior
WORTH_A_THREAD = 5000  # games


class Belief(NamedTuple):
    """A parameter's usual value, and the standard deviation of its log or, if it ``is_signed``, of itself."""

    usual: float
    spread: float
    is_signed: bool = False

    def at(self, deviations: float) -> float:
        shift = self.spread * deviations
        return self.usual + shift if self.is_signed else self.usual * math.exp(shift)


def tune(
    beliefs: Mapping[str, Belief],
    forecast: Callable[[dict[str, float]], Floats],
    outcomes: Floats,
    weights: Floats,
    max_rounds: int = 25,
) -> dict[str, float]:
    """Return the parameters of greatest posterior density. ``forecast`` gives the log-odds of the ``outcomes``."""

    def named(point: Floats) -> dict[str, float]:
        return {name: belief.at(z) for (name, belief), z in zip(beliefs.items(), point.tolist(), strict=True)}

    def loss(point: Floats, log_odds: Floats) -> float:
        return float(np.einsum("g,g", weights, logistic.log_losses(outcomes, log_odds)) + (point * point).sum() / 2)

    point, total = np.zeros(len(beliefs)), float(weights.sum())
    if not beliefs or not total:
        return named(point)
    log_odds = forecast(named(point))
    best = loss(point, log_odds)
    with ThreadPoolExecutor(get_threads() if len(outcomes) > WORTH_A_THREAD else 1) as pool:
        for _ in range(max_rounds):
            shares, slopes = logistic.chances(log_odds), np.empty((len(point), len(outcomes)))
            trials = map(named, point + DIFFERENCE * np.eye(len(point)))
            for row, nearby in zip(slopes, pool.map(forecast, trials), strict=True):
                np.subtract(nearby, log_odds, out=row)
            gradient = np.einsum("pg,g", slopes, weights * (shares - outcomes)) / DIFFERENCE + point
            slopes *= np.sqrt(weights * shares * (1 - shares)) / DIFFERENCE
            step = -np.linalg.solve(np.einsum("pg,qg", slopes, slopes) + np.eye(len(point)), gradient)
            promised = -(gradient @ step) / 2
            if promised < max(0.02, 1e-5 * total):
                break
            step /= max(1.0, abs(step).max())
            for _ in range(8):
                trial = forecast(named(point + step))
                if (trial_loss := loss(point + step, trial)) < best:
                    break
                step /= 3
            else:
                break
            point, log_odds, best = point + step, trial, trial_loss
    return named(point)
