from sinkrank.results import Floats, Ints

def moments_of_games(a: Ints, b: Ints, results: Floats, weights: Floats, scale: float, sums: Floats) -> None: ...
def moments_of_clusters(
    a: Ints,
    b: Ints,
    results: Floats,
    weights: Floats,
    order: Ints,
    bounds: Ints,
    counts: Floats,
    scale: float,
    sums: Floats,
) -> None: ...
