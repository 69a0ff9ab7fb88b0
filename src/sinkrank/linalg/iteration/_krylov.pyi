from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

class PolynomialFilter:
    matrix: Operator
    n: int
    n_passes: int
    passes_taken: int
    root: float
    lift: float
    def __init__(self, matrix: Operator, is_transposed: bool, n_passes: int, root: float) -> None: ...
    def __call__(self, x: Floats) -> Floats: ...

class Basis:
    vectors: Floats
    def __init__(self, n_vectors: int, n: int) -> None: ...
    def extend(self, polynomial: PolynomialFilter, count: int) -> Floats: ...
    def recombine(self, mixtures: Floats) -> None: ...
