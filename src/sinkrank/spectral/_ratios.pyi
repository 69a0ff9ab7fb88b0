from sinkrank.results import Floats, Ints

def scaled_ratios(
    indptr: Ints, indices: Ints, mantissa: Floats, exponent: Ints, x_mantissa: Floats, x_exponent: Ints
) -> tuple[int, Floats, float, Floats, Floats]: ...
