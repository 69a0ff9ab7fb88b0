from sinkrank.matrix.storage import Sparse
from sinkrank.results import Floats, Ints

def transpose(matrix: Sparse) -> tuple[Ints, Ints, Floats]: ...
