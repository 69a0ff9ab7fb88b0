"""Ratings from paired comparisons, and fast algorithms for nonnegative matrices."""

from sinkrank import _launch  # noqa: F401

import lazy_loader  # isort: skip

__version__ = "0.2.0"

# The names are listed in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
