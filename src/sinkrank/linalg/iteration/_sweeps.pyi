from sinkrank.matrix import Matrix
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

class ProbedSteps:
    steps: int
    n_probes: int
    probe_age: int
    @property
    def vector(self) -> Floats: ...
    def end_probe(self) -> None: ...

class PowerSteps(ProbedSteps):
    low: float
    high: float
    def __init__(self, matrix: Operator, tol: float) -> None: ...
    def step(self) -> tuple[float, float]: ...

class ChainSweeps(ProbedSteps):
    def __init__(self, rates: Matrix, outflows: Floats, per_unit: Floats | None, tol: float) -> None: ...
    def step(self) -> tuple[float, float]: ...
