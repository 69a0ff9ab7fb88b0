from typing import Any

from numpy.typing import NDArray

from sinkrank.linalg.iteration._iteration import Iteration, Map
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

class SinkhornMap(Map):
    def __init__(
        self, matrix: Operator, sums: tuple[Floats, Floats] | None, is_preconditioned: bool = False
    ) -> None: ...
    def factors(self, state: Iteration) -> tuple[Floats, Floats, Floats, Floats]: ...
    def run_stack(self, stack: NDArray[Any], tol: float, max_steps: float) -> list[NDArray[Any]]: ...

class SymmetricMap(SinkhornMap):
    def __init__(
        self,
        matrix: Operator,
        sums: tuple[Floats, Floats] | None,
        *,
        is_sure: bool,
        is_quick: bool = False,
        is_bold: bool = False,
    ) -> None: ...

class RelaxedMap(Map):
    def __init__(
        self, matrix: Operator, row_targets: Floats, col_targets: Floats, power: float, floors: Floats
    ) -> None: ...

class PowerMap(Map):
    def __init__(
        self, matrix: Operator, is_transposed: bool, is_lazy: bool = False, divisors: Floats | None = None
    ) -> None: ...
