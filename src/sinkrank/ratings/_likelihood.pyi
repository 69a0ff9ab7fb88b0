from sinkrank.results import Floats, Ints

def locate(indptr: Ints, indices: Ints, a: Ints, b: Ints) -> Ints: ...
def derivatives(
    a: Ints,
    b: Ints,
    places: Ints,
    results: Floats,
    weights: Floats,
    design: Floats,
    x: Floats | None,
    n_nodes: int,
    n_pairs: int,
) -> tuple[Floats, Floats, Floats, Floats]: ...
