"""Pictures. Each function returns a matplotlib ``Figure``, or draws on the axes given, and none touches pyplot."""

from sinkrank.plot.forecasts import MOST_LINES, calibration, history
from sinkrank.plot.matrices import balancing, block_form
from sinkrank.plot.ratings import MOST_PLAYERS, head_to_head, leaderboard, ranks
from sinkrank.plot.weights import contact_weights, raking

__all__ = [
    "MOST_LINES",
    "MOST_PLAYERS",
    "balancing",
    "block_form",
    "calibration",
    "contact_weights",
    "head_to_head",
    "history",
    "leaderboard",
    "raking",
    "ranks",
]
