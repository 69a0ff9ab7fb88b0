from sinkrank.matrix import Sparse
from sinkrank.results import Floats

def first_estimate(wins: Sparse) -> tuple[Floats, Floats]: ...
