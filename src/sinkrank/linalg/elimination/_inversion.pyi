from sinkrank.linalg.elimination._fronts import Fronts
from sinkrank.results import Floats

def diagonal(symbolic: Fronts, storage: Floats, pivots: Floats) -> Floats: ...
