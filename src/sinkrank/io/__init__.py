"""Files in: results as ``Comparisons``, and matrices."""

from sinkrank.io.entries import MatrixFile
from sinkrank.io.matrices import read_matrix
from sinkrank.io.reading import read

__all__ = ["MatrixFile", "read", "read_matrix"]
