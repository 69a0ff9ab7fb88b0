from sinkrank.results import Floats, Ints

def assemble(
    rows: Ints, cols: Ints, values: Floats, n_rows: int, n_cols: int, shares: Floats | None = None
) -> tuple[Ints, Ints, Floats]: ...
