from sinkrank.matrix.products._operator import Operator
from sinkrank.matrix.storage import Dense

class Mixed(Operator):
    def __init__(self, matrix: Dense) -> None: ...
