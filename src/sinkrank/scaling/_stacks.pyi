from typing import Any

from numpy.typing import NDArray

from sinkrank.results import Floats, Ints

def iterate(
    stack: NDArray[Any], is_log: bool, row_sums: Floats, col_sums: Floats, tol: float, max_steps: int
) -> tuple[Floats, Floats, Floats, Floats, Ints]: ...
