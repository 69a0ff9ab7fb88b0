from sinkrank.matrix.storage import Matrix
from sinkrank.results import Floats

class Operator:
    n_rows: int
    n_cols: int
    n_entries: int
    smallest: float
    error: float
    def __init__(self, matrix: Matrix, constant: float = 0, diagonal: float = 0) -> None: ...
    def products(self, x: Floats | None, u: Floats | None) -> tuple[Floats, Floats]: ...
    def sums(self) -> tuple[Floats, Floats]: ...
