"""Checked matrices, and the primitives that the algorithms above are written over."""

from sinkrank.matrix.machine import get_threads, set_threads
from sinkrank.matrix.storage import Dense, Matrix, Sparse

__all__ = ["Dense", "Matrix", "Sparse", "get_threads", "set_threads"]
