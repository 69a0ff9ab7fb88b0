from sinkrank.matrix import Sparse
from sinkrank.results import Floats

class PairedSteps:
    low: float
    high: float
    vector: Floats
    def __init__(self, matrix: Sparse) -> None: ...
    def step(self) -> tuple[float, float]: ...
