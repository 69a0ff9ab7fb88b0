from collections.abc import Callable

from sinkrank.results import Floats, Ints

class Map:
    n: int

class FunctionMap(Map):
    def __init__(self, function: Callable[[Floats], Floats], n: int, entries: float) -> None: ...

class Iteration:
    steps: int
    residual: float
    history: list[float] | None
    point: Floats
    next_point: Floats
    side_report: Floats
    def __init__(
        self, map: Map, start: Floats | None = None, accelerate: bool = True, record: bool = False
    ) -> None: ...
    def run(self, tol: float, max_steps: float = ..., patience: float = ...) -> bool: ...
    def settle(
        self,
        tol: float,
        wanted_accuracy: float | None,
        max_steps: float = ...,
        patience: float = ...,
        labels: Ints | None = None,
    ) -> bool: ...
