from collections.abc import Callable

from sinkrank.results import Floats, Ints

SPRING: int
SQUARED_ERROR: int
LOGISTIC: int
EXPONENTIAL: int

class Incidence:
    def __init__(self, indptr: Ints, indices: Ints) -> None: ...
    def linearise(
        self, law: int, coefficients: Floats, x: Floats, weights: Floats, flows: Floats | None
    ) -> tuple[Floats, Floats]: ...
    def steepest(self, x: Floats) -> float: ...
    def conjugate_gradients(
        self,
        weights: Floats,
        ground: Floats | None,
        degrees: Floats | None,
        scale: Floats,
        x: Floats,
        residual: Floats,
        goal: float,
        max_steps: int,
        coarse_correction: Callable[[Floats], Floats] | None,
        path: Floats | None = None,
    ) -> tuple[int, float]: ...
