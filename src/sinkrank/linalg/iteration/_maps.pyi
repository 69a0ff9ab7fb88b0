from typing import Any

from numpy.typing import NDArray

from sinkrank.linalg.iteration._iteration import Iteration, Map
from sinkrank.matrix._operator import Operator
from sinkrank.results import Floats

class SinkhornMap(Map):
    def __init__(self, matrix: Operator, sums: tuple[Floats, Floats] | None, is_symmetric: bool) -> None: ...
    def factors(self, state: Iteration) -> tuple[Floats, Floats, Floats, Floats]: ...
    def run_stack(self, stack: Floats, tol: float, max_steps: float) -> list[NDArray[Any]]: ...

class PowerMap(Map):
    def __init__(
        self, matrix: Operator, is_transposed: bool, is_lazy: bool = False, divisors: Floats | None = None
    ) -> None: ...
