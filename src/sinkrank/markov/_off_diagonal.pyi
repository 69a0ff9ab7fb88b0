from sinkrank.matrix import Sparse
from sinkrank.results import Floats

def sparse_sums(matrix: Sparse) -> tuple[Floats, Floats, float, Floats | None]: ...
