from typing import Any

from sinkrank.results import Floats, Ints

class Pass:
    def __init__(self, timeline: Any, skills: Floats, log_odds: Floats, trace: Floats | None) -> None: ...

def repeats_within_dates(starts: Ints, a: Ints, b: Ints, weights: Floats, n_players: int) -> Floats: ...
