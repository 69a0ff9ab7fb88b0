from typing import Any

from numpy.typing import NDArray

from sinkrank.results import Floats

class DenseSteps:
    steps: int
    n_probes: int
    probe_age: int
    least: float
    low: float
    high: float
    row_sums: Floats
    def __init__(self, array: NDArray[Any], is_left: bool, is_chain: bool = False) -> None: ...
    @property
    def vector(self) -> Floats: ...
    def step(self) -> tuple[float, float]: ...
    def end_probe(self) -> None: ...
