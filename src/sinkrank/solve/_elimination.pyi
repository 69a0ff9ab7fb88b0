from sinkrank.results import Floats, Ints
from sinkrank.solve._fronts import Fronts

PLAIN: int
WIDE: int
FLOW: int

def eliminate(plan: Fronts, kind: int, storage: Floats) -> Floats: ...
def scatter(storage: Floats, places: Ints, values: Floats, part: int, sign: float) -> None: ...
def solve(plan: Fronts, kind: int, storage: Floats, pivots: Floats, x: Floats, is_left: bool) -> None: ...
