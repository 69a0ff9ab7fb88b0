from collections.abc import Callable

from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints

def howard(
    graph: Sparse, get_reverse: Callable[[], Sparse], labels: Ints, n_components: int, max_rounds: int
) -> tuple[float, Ints, Floats] | None: ...
