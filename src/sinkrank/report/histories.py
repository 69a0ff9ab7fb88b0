"""What the page and the pictures both draw of a ``History``: unbroken spells of play, and the band around them."""

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from sinkrank.results import Bools

if TYPE_CHECKING:
    from sinkrank.ratings.dynamic.history import History

BAND_LEVEL = 0.95


def starts_spell(history: "History", longest_absence: float) -> Bools:
    """Mark each player's first entry, and the first after each longer absence than this."""
    is_new_player = np.diff(history.indices, prepend=-1) != 0
    is_return = np.diff(history.times, prepend=0) > longest_absence
    starts: Bools = is_new_player | is_return
    return starts


def band_in_errors(level: float = BAND_LEVEL) -> float:
    """How many standard errors a band reaches to each side."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def time_label(history: "History") -> str:
    """What the times are, where they are not days of the calendar."""
    return "Game" if history.comparisons.games.date is None else "Date"
