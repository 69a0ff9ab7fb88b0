from sinkrank.results import Floats, Ints

def draw(draw_table: Ints, n_units: int, key: int, first: int, last: int) -> Floats: ...
def refit(
    indptr: Ints,
    indices: Ints,
    a: Ints,
    b: Ints,
    places: Ints,
    units: Ints,
    results: Floats,
    weights: Floats,
    inverse: Floats,
    start: Floats,
    counts: Floats,
    n_players: int,
) -> Floats: ...
