from sinkrank.matrix import Sparse
from sinkrank.results import Floats

class RestartSweeps:
    flows: Floats
    def __init__(self, matrix: Sparse, scales: Floats, restart: Floats, is_exact: bool) -> None: ...
    def step(self, restarting: float) -> tuple[float, float, float]: ...
