"""Files in: results as ``Comparisons``, and matrices."""

from sinkrank.io.games.reading import read, read_fixtures
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.io.matrices.reading import read_matrix

__all__ = ["MatrixFile", "read", "read_fixtures", "read_matrix"]
