"""Files in: results as ``Comparisons``."""

from sinkrank.io.reading import read

__all__ = ["read"]
