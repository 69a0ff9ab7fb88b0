from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints

def howard(
    graph: Sparse,
    labels: Ints,
    n_components: int,
    max_rounds: int,
    times: Floats | None = None,
    out_arcs: Ints | None = None,
) -> tuple[float, Ints, Floats] | None: ...
