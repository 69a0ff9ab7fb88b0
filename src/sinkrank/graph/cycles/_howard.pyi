from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints

def howard(graph: Sparse, labels: Ints, n_components: int, max_rounds: int) -> tuple[float, Ints, Floats] | None: ...
