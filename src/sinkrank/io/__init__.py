"""Files in: results as ``Comparisons``, and matrices."""

from sinkrank.io.contacts import reading as _contacts  # noqa: F401 (it lets balance_contacts take a path)
from sinkrank.io.games.reading import read, read_fixtures
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.io.matrices.reading import read_matrix

__all__ = ["MatrixFile", "read", "read_fixtures", "read_matrix"]
