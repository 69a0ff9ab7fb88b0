from sinkrank.matrix import Sparse
from sinkrank.results import Floats

def refined(wins: Sparse, start: Floats) -> Floats: ...
