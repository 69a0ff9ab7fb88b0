"""The logistic link between log-odds and chances."""

import math

import numpy as np

from sinkrank.results import Floats

ELO_SCALE = 400  # points for odds of ten to one
ELO_MEAN = 1500.0


def points_per_log_odds(scale: float = ELO_SCALE) -> float:
    return scale / math.log(10)


def chances(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        values: Floats = 1 / (1 + np.exp(-log_odds))
    return values


def log_losses(results: Floats, log_odds: Floats) -> Floats:
    """The favourite's loss, log(1 + exp(-lead)), and the lead again for whatever share the other side scored."""
    leads = abs(log_odds)
    losses: Floats = np.log1p(np.exp(-leads)) + leads * abs((log_odds > 0) - results)
    return losses
