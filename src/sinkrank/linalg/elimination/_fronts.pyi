from sinkrank.results import Ints

class Fronts:
    n_nodes: int
    n_fronts: int
    size: int
    flops: float
    order: Ints | None
    rank: Ints
    def __init__(self, n_nodes: int) -> None: ...
    @staticmethod
    def from_tree(front_of: Ints, parents: Ints, n_descendants: Ints, indptr: Ints, indices: Ints) -> Fronts: ...
    def places(self, indptr: Ints, indices: Ints, is_reversed: bool) -> Ints: ...
    def ground_places(self) -> Ints: ...
