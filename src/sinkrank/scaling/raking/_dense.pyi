from sinkrank.linalg.iteration._iteration import Map
from sinkrank.results import Floats, Ints

class DenseFittingMap(Map):
    total: float
    before: Floats
    def __init__(self, table: Floats, levels: Ints, offsets: Ints, shares: Floats, n_outer: int) -> None: ...
    def fitted(self, x: Floats, total: float) -> tuple[Floats, Floats]: ...
